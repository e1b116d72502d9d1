#include "proxy/run/standing.h"

#include "journal/emit.h"
#include "journal/store/stored.h"

void standing_save(struct run *run, uint32_t agent)
{
    const struct standing *standing = &run->agents[agent].standing;
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_bool(&value, "collateral", standing->collateral);
    emit_bool(&value, "pinned", standing->pinned);
    emit_bool(&value, "pinnedInbound", standing->pinned_inbound);
    emit_edges(&value, "lost", &standing->lost, run_names(run));
    emit_close(&value, '}');
    queue_put(&run->journal.queue, (struct fact_key){FACT_STANDING, run->agents[agent].name, 0},
              &value);
}

bool standing_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};
    struct standing *standing;
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return false;
    standing = &run->agents[agent].standing;
    standing->collateral = stored_flag(value, "collateral");
    standing->pinned = stored_flag(value, "pinned");
    standing->pinned_inbound = stored_flag(value, "pinnedInbound");
    input_edge_list((struct input){&problem, PROBLEM_MALFORMED}, input_get(value, "lost"),
                    run_names(run), &standing->lost);
    return problem.kind == PROBLEM_NONE;
}
