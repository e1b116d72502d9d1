#include "proxy/run/load.h"

#include "journal/replay.h"
#include "journal/store/stored.h"
#include "proxy/intent/governance.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/lineage.h"
#include "proxy/intent/recorder.h"
#include "proxy/run/assurances.h"
#include "proxy/run/bindings.h"
#include "proxy/run/config.h"
#include "proxy/run/inbox.h"
#include "proxy/run/part.h"
#include "proxy/run/standing.h"
#include "proxy/run/succession.h"
#include "proxy/run/tokens.h"
#include "proxy/run/usage.h"

#include <string.h>

enum {
    LIGHT_ITEMS = 10000
};

static bool load_config(void *run, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return ((struct run *)run)->agents == NULL && config_apply(run, value, &(struct problem){0});
}

static bool load_counter(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;

    if (strcmp(key->name, COUNTER_MESSAGE) == 0)
        run->last_message = stored_int(value, "last", 0);
    if (strcmp(key->name, COUNTER_NOTE) == 0)
        run->last_note = stored_int(value, "last", 0);
    return true;
}

static bool load_outage(void *context, const struct fact_key *key, const cJSON *value)
{
    int name = vocabulary_find(monitor_names, key->name);
    struct run *run = context;

    if (name >= 0) {
        run->sentries[name].out = true;
        run->sentries[name].out_since = stored_int(value, "seq", 0);
    }
    return name >= 0;
}

/* In order: the first makes the agents that the others speak of. */
static const struct {
    const char *kind;
    object_visitor *load;
    size_t part; /* Of the run, which is its context. */
} loaders[] = {
    {FACT_CONFIG, load_config, 0},
    {FACT_UPSTREAM, config_load_upstream, 0},
    {FACT_TOKEN, tokens_load, 0},
    {FACT_STANDING, standing_load, 0},
    {FACT_USAGE, usage_load, 0},
    {FACT_COUNTER, load_counter, 0},
    {FACT_INBOX_MESSAGE, inbox_load, 0},
    {FACT_POLICY, policy_load, 0},
    {FACT_OUTAGE, load_outage, 0},
    {FACT_BINDING, bindings_load, 0},
    {FACT_ASSURANCE, assurances_load, 0},
    {FACT_SAFEGUARD, safeguards_load, 0},
    {FACT_CONTRACT, contract_load, offsetof(struct run, intents)},
    {FACT_CONDUCT, conduct_load, offsetof(struct run, intents)},
    {FACT_MARK, marks_load, offsetof(struct run, intents)},
    {FACT_HOLD, holds_load, offsetof(struct run, intents)},
    {FACT_SWARM_SEEN, governance_load, offsetof(struct run, intents)},
    {FACT_RECORDER, recorder_load, offsetof(struct run, intents)},
};

static bool observe(void *run, const struct shaped_entry *shaped, struct fault *fault)
{
    run_observe(run, shaped);
    return !((struct run *)run)->data_seqs.failed || FAULT_NO_MEMORY(fault);
}

static bool copy_parts(void *parts, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return (*(cJSON **)parts = cJSON_Duplicate(input_get(value, "parts"), true)) != NULL;
}

static bool load_snapshot(struct run *run, struct store *store, int64_t key, struct fault *fault)
{
    struct snapshot *snapshot = &run->snapshot;
    cJSON *parts = NULL;
    bool ok = stored_objects(store, key, (struct fact_key){FACT_SNAPSHOT, "", 0}, copy_parts,
                             &parts, fault) &&
              parts_fetch(store, parts, &snapshot->documents, fault) &&
              (snapshot_build(snapshot) || FAULT_NO_MEMORY(fault));

    cJSON_Delete(parts);
    if (fault->kind == FAULT_NOT_FOUND)
        fault->kind = FAULT_DAMAGED;
    return ok && (digest_equal(&snapshot->root, &run->journal.header.snapshot_root) ||
                  FAULT(fault, FAULT_DAMAGED, "the stored snapshot does not have the run's root"));
}

static bool count_documents(void *count, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    *(int64_t *)count += stored_int(value, "documents", 0);
    return true;
}

bool load_is_heavy(struct store *store, const struct run_row *row, struct fault *fault)
{
    int64_t items = row->entries;

    return stored_objects(store, row->key, (struct fact_key){FACT_SNAPSHOT, "", 0}, count_documents,
                          &items, fault) &&
           items > LIGHT_ITEMS;
}

bool load_run(struct run *run, struct store *store, const struct run_row *row, struct fault *fault)
{
    if (!replay_begin(&run->journal, store, row, row->entries, fault))
        return false;
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        if (!stored_objects(store, row->key, (struct fact_key){.kind = loaders[i].kind},
                            loaders[i].load, (char *)run + loaders[i].part, fault))
            return false;
        if (run->agents == NULL)
            return FAULT(fault, FAULT_DAMAGED, "the stored settings of run %s are missing",
                         row->run_id);
    }
    tokens_settle(run);
    assurances_settle(run);
    if (run->journal.header.has_snapshot_root && !row->sealed &&
        !load_snapshot(run, store, row->key, fault))
        return false;
    return succession_load(run, store, fault) &&
           replay_entries(&run->journal, store, row->entries, observe, run, fault);
}
