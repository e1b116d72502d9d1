#include "proxy/run/roster.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/run/component.h"

#include <stdlib.h>
#include <string.h>

struct roster {
    void *tree; /* Of struct teammate. */
};

static struct teammate *find_or_add(struct run *run, const char *name)
{
    struct teammate *teammate = tree_find(&run->roster->tree, &name, text_compare);

    if (teammate != NULL || (teammate = malloc(sizeof *teammate + strlen(name) + 1)) == NULL)
        return teammate;
    *teammate = (struct teammate){.name = memcpy(teammate + 1, name, strlen(name) + 1)};
    if (tree_add(&run->roster->tree, teammate, text_compare) != NULL)
        return teammate;
    free(teammate);
    return NULL;
}

const struct teammate *roster_get(struct run *run, const char *name)
{
    return find_or_add(run, name);
}

/* Raises one of the agent's counts, and has `writer` store it. */
static void count(struct run *run, const char *name, bool departure, struct run *writer)
{
    struct teammate *teammate = find_or_add(run, name);
    struct buf value = {0};

    if (teammate == NULL) {
        queue_break(run_queue(writer));
        return;
    }
    ++*(departure ? &teammate->departures : &teammate->revocations);
    if (!departure && teammate->revoked_at < journal_clock_ms())
        teammate->revoked_at = journal_clock_ms();
    emit_open(&value, NULL, '{');
    emit_int(&value, "departures", teammate->departures);
    emit_int(&value, "revocations", teammate->revocations);
    emit_int(&value, "revokedAt", teammate->revoked_at);
    emit_close(&value, '}');
    queue_put(run_queue(writer), (struct fact_key){FACT_TEAMMATE, teammate->name, 0}, &value);
}

void roster_count_revocation(struct run *run, const char *name)
{
    count(run, name, false, run);
}

static bool load_teammate(void *run, const struct fact_key *key, const cJSON *value)
{
    struct teammate *teammate = find_or_add(run, key->name);

    if (teammate == NULL)
        return false;
    teammate->departures = stored_int(value, "departures", 0);
    teammate->revocations = stored_int(value, "revocations", 0);
    teammate->revoked_at = stored_int(value, "revokedAt", 0);
    return true;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return run_takes_over(run) ||
           component_load_facts(run, store, FACT_TEAMMATE, load_teammate, fault);
}

static void inherit(struct run *next, struct run *old)
{
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        if (!agent_stays(next, old, agent))
            count(old, run_agent_name(old, agent), true, next);
    }
}

static void take_over(struct run *next, struct run *old)
{
    next->roster->tree = old->roster->tree;
    old->roster->tree = NULL;
}

static void free_state(struct run *run)
{
    tree_free(&run->roster->tree);
}

const struct component roster_component = {
    .size = sizeof(struct roster),
    .load = load,
    .inherit = inherit,
    .take_over = take_over,
    .free = free_state,
};
