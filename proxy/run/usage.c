#include "proxy/run/usage.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/limits.h"

enum {
    ATTEMPT = 1000 /* So that a rate for each second is also the rate for each millisecond. */
};

bool usage_allows_attempt(struct run *run, uint32_t agent, struct problem *problem)
{
    struct usage *usage = &run->agents[agent].usage;
    int64_t repaid =
        usage->debt > 0 ? (loop_now() - usage->debt_at) * (int64_t)limits.denied_rate : 0;

    usage->debt = usage->debt > repaid ? usage->debt - repaid : 0;
    usage->debt_at = loop_now();
    if (usage->debt + ATTEMPT <= (int64_t)limits.denied_burst * ATTEMPT) {
        usage->debt += ATTEMPT;
        return true;
    }
    usage->throttled++;
    usage->unsaved = true;
    return PROBLEM(problem, PROBLEM_THROTTLED,
                   "too many denied or repeated attempts: the limit is %zu at once "
                   "(--denied-burst), then %zu a second (--denied-rate)",
                   limits.denied_burst, limits.denied_rate);
}

void usage_emit(struct buf *out, const char *key, const struct usage *usage)
{
    emit_open(out, key, '{');
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        emit_int(out, resource_names[i], usage->used[i]);
    emit_close(out, '}');
}

static void save(struct run *run, struct agent *agent)
{
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_int(&value, "throttled", agent->usage.throttled);
    usage_emit(&value, "used", &agent->usage);
    emit_close(&value, '}');
    queue_put(&run->journal.queue, (struct fact_key){FACT_USAGE, agent->name, 0}, &value);
    agent->usage.unsaved = false;
}

bool usage_affords(const struct run *run, uint32_t agent, const int64_t cost[RESOURCE_COUNT])
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        if (cost[i] > 0 && run->agents[agent].policy.limited[i] &&
            run->agents[agent].usage.used[i] + cost[i] > run->agents[agent].policy.budget[i])
            return false;
    }
    return true;
}

void usage_charge(struct run *run, uint32_t agent, const int64_t cost[RESOURCE_COUNT])
{
    struct agent *payer = &run->agents[agent];
    bool limited = false;

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        payer->usage.used[i] += cost[i];
        payer->usage.unsaved |= cost[i] > 0;
        limited |= cost[i] > 0 && payer->policy.limited[i];
    }
    if (limited)
        save(run, payer);
}

void usage_save_pending(struct run *run)
{
    for (size_t i = 0; i < run_names(run)->count; i++) {
        if (run->agents[i].usage.unsaved)
            save(run, &run->agents[i]);
    }
}

bool usage_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return false;
    run->agents[agent].usage.throttled = stored_int(value, "throttled", 0);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        run->agents[agent].usage.used[i] =
            stored_int(input_get(value, "used"), resource_names[i], 0);
    return true;
}
