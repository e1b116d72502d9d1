#include "proxy/run/usage.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/limits.h"
#include "proxy/run/component.h"
#include "proxy/run/policy.h"

#include <string.h>

enum {
    UNIT = 1000 /* Debts are in thousandths, so a rate a second is also a rate a millisecond. */
};

static const struct {
    const size_t *burst, *rate;
    const char *excess, *flag;
} rations[RATION_COUNT] = {
    [RATION_DENIED] = {&limits.denied_burst, &limits.denied_rate, "denied or repeated attempts",
                       "denied"},
    [RATION_UNRECORDED] = {&limits.unrecorded_burst, &limits.unrecorded_rate,
                           "bytes in requests that make no entry", "unrecorded"},
};

struct agent_usage {
    int64_t used[RESOURCE_COUNT];
    int64_t throttled;
    bool unsaved;
    struct {
        int64_t amount; /* What is taken of the burst, as of `at`. */
        int64_t at;
    } debts[RATION_COUNT];
};

static int64_t debt_of(const struct agent_usage *usage, enum ration ration)
{
    const int64_t amount = usage->debts[ration].amount, rate = (int64_t)*rations[ration].rate;
    const int64_t elapsed = loop_now() - usage->debts[ration].at;

    return elapsed <= amount / rate ? amount - elapsed * rate : 0;
}

bool usage_has_ration(const struct run *run, uint32_t agent, enum ration ration, size_t amount,
                      struct problem *problem)
{
    return debt_of(&run->usage[agent], ration) + (int64_t)amount * UNIT <=
               (int64_t)*rations[ration].burst * UNIT ||
           PROBLEM(problem, PROBLEM_THROTTLED,
                   "too many %s: the limit is %zu at once (--%s-burst), then %zu a second "
                   "(--%s-rate)",
                   rations[ration].excess, *rations[ration].burst, rations[ration].flag,
                   *rations[ration].rate, rations[ration].flag);
}

void usage_take_ration(struct run *run, uint32_t agent, enum ration ration, int64_t amount)
{
    struct agent_usage *usage = &run->usage[agent];
    const int64_t debt = debt_of(usage, ration) + amount * UNIT;

    usage->debts[ration].amount = debt > 0 ? debt : 0;
    usage->debts[ration].at = loop_now();
}

void usage_count_throttled(struct run *run, uint32_t agent)
{
    run->usage[agent].throttled++;
    run->usage[agent].unsaved = true;
}

bool usage_allows_attempt(struct run *run, uint32_t agent, struct problem *problem)
{
    const bool allowed = usage_has_ration(run, agent, RATION_DENIED, 1, problem);

    if (allowed)
        usage_take_ration(run, agent, RATION_DENIED, 1);
    else
        usage_count_throttled(run, agent);
    return allowed;
}

int64_t usage_throttled(const struct run *run, uint32_t agent)
{
    return run->usage[agent].throttled;
}

void usage_emit(struct buf *out, const char *key, const struct run *run, uint32_t agent)
{
    emit_open(out, key, '{');
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        emit_int(out, resource_names[i], run->usage[agent].used[i]);
    emit_close(out, '}');
}

static void save(struct run *run, uint32_t agent)
{
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_int(&value, "throttled", run->usage[agent].throttled);
    usage_emit(&value, "used", run, agent);
    emit_close(&value, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_USAGE, run_agent_name(run, agent), 0}, &value);
    run->usage[agent].unsaved = false;
}

bool usage_affords(const struct run *run, uint32_t agent, const int64_t cost[RESOURCE_COUNT])
{
    const struct policy *policy = policy_of(run, agent);

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        if (cost[i] > 0 && policy->limited[i] &&
            run->usage[agent].used[i] + cost[i] > policy->budget[i])
            return false;
    }
    return true;
}

void usage_charge(struct run *run, uint32_t agent, const int64_t cost[RESOURCE_COUNT])
{
    const struct policy *policy = policy_of(run, agent);
    struct agent_usage *usage = &run->usage[agent];
    bool limited = false;

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        usage->used[i] += cost[i];
        usage->unsaved |= cost[i] > 0;
        limited |= cost[i] > 0 && policy->limited[i];
    }
    if (limited)
        save(run, agent);
}

void usage_save_pending(struct run *run)
{
    for (uint32_t i = 0; i < run_names(run)->count; i++) {
        if (run->usage[i].unsaved)
            save(run, i);
    }
}

static bool load_usage(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return false;
    run->usage[agent].throttled = stored_int(value, "throttled", 0);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        run->usage[agent].used[i] = stored_int(input_get(value, "used"), resource_names[i], 0);
    return true;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_USAGE, load_usage, fault);
}

static void inherit(struct run *next, struct run *old)
{
    uint32_t kept;

    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        if (!successor_agent(next, old, agent, &kept))
            continue;
        next->usage[kept] = old->usage[agent];
        next->usage[kept].throttled = 0; /* That counts the attempts that one journal lacks. */
        save(next, kept);
    }
}

/* Debts are not stored. They pass on here, or an agent would regain its bursts by filling a run
 * until that rolls over. */
static void take_over(struct run *next, struct run *old)
{
    for (uint32_t agent = 0, kept; agent < run_names(old)->count; agent++) {
        if (successor_agent(next, old, agent, &kept))
            memcpy(next->usage[kept].debts, old->usage[agent].debts, sizeof old->usage->debts);
    }
}

const struct component usage_component = {
    .agent_size = sizeof(struct agent_usage),
    .load = load,
    .sweep = usage_save_pending,
    .seal = usage_save_pending,
    .inherit = inherit,
    .take_over = take_over,
};
