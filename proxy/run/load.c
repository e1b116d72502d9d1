#include "proxy/run/load.h"

#include "journal/replay.h"
#include "journal/stored.h"
#include "proxy/run/config.h"
#include "proxy/run/inbox.h"
#include "proxy/run/standing.h"
#include "proxy/run/tokens.h"
#include "proxy/run/usage.h"

#include <string.h>

static bool load_config(void *run, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return ((struct run *)run)->agents == NULL && config_apply(run, value, &(struct problem){0});
}

static bool load_counter(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;

    if (strcmp(key->name, COUNTER_LETTER) == 0)
        run->last_letter = stored_int(value, "last", 0);
    if (strcmp(key->name, COUNTER_NOTE) == 0)
        run->last_note = stored_int(value, "last", 0);
    return true;
}

/* In order: the first makes the agents that the others speak of. */
static const struct {
    const char *kind;
    object_visitor *load;
} loaders[] = {
    {FACT_CONFIG, load_config}, {FACT_TOKEN, tokens_load},    {FACT_STANDING, standing_load},
    {FACT_USAGE, usage_load},   {FACT_COUNTER, load_counter}, {FACT_LETTER, inbox_load},
};

static bool observe(void *run, const struct shaped_entry *shaped, struct fault *fault)
{
    (void)fault;
    run_observe(run, shaped);
    return true;
}

bool load_run(struct run *run, struct store *store, const char *name, struct fault *fault)
{
    struct run_row row;

    if (!store_find_run(store, name, &row, fault) ||
        !replay_begin(&run->journal, store, &row, row.entries, fault))
        return false;
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        if (!stored_objects(store, row.key, (struct fact_key){.kind = loaders[i].kind},
                            loaders[i].load, run, fault))
            return false;
        if (run->agents == NULL)
            return FAULT(fault, FAULT_DAMAGED, "the stored settings of run %s are missing", name);
    }
    return replay_entries(&run->journal, store, row.entries, observe, run, fault);
}
