#include "proxy/run/intents.h"

#include "proxy/intent/governance.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/recorder.h"
#include "proxy/run/component.h"

#include <inttypes.h>

struct intents *intents_of(const struct run *run)
{
    return run->intents;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    intents_init(run->intents, &run->journal, run->lineages, in, input_get(settings, "intent"));
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    static const struct {
        const char *kind;
        object_visitor *load;
        bool taken_over;
    } facts[] = {
        {FACT_CONTRACT, contract_load, false}, {FACT_CONDUCT, conduct_load, false},
        {FACT_HOLD, holds_load, false},        {FACT_SWARM_SEEN, governance_load, true},
        {FACT_RECORDER, recorder_load, false},
    };

    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (facts[i].taken_over && run_takes_over(run))
            continue;
        if (!stored_objects(store, run_row(run)->key, (struct fact_key){.kind = facts[i].kind},
                            facts[i].load, run->intents, fault))
            return false;
    }
    return true;
}

static void plan_inheritance(struct run *next, const struct run *old, struct problem *problem)
{
    const struct hold *hold;

    TAILQ_FOREACH (hold, &old->intents->holds, link) {
        if (hold->kind == HOLD_SWARM && hold->status == HOLD_PENDING &&
            !agent_stays(next, old, hold->agent))
            problem_set(problem, PROBLEM_AGENT_NEEDED,
                        "\"%s\" cannot leave while hold %" PRId64
                        " asks about its swarm: answer that first",
                        run_agent_name(old, hold->agent), hold->id);
    }
}

static void inherit(struct run *next, struct run *old)
{
    const struct hold *hold;
    uint32_t kept;

    TAILQ_FOREACH (hold, &old->intents->holds, link) {
        if (!agent_stays(next, old, hold->agent))
            queue_erase(run_queue(next), (struct fact_key){FACT_HOLD, NULL, hold->id});
    }
    if ((next->intents->last_hold = old->intents->last_hold) > 0)
        recorder_save(next->intents);
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        const struct intent *intent = intent_of(old->intents, agent);

        if (intent != NULL && successor_agent(next, old, agent, &kept))
            intent_inherit(next->intents, kept, old->intents, intent);
    }
}

static void take_over(struct run *next, struct run *old)
{
    const struct hashmap none = next->intents->swarms_seen;

    next->intents->swarms_seen = old->intents->swarms_seen;
    old->intents->swarms_seen = none;
    holds_move_words(next->intents, old->intents);
}

static void sweep(struct run *run)
{
    holds_drop_words(run->intents, journal_clock_ms());
}

static void free_state(struct run *run)
{
    intents_free(run->intents);
}

const struct component intents_component = {
    .size = sizeof(struct intents),
    .configure = configure,
    .load = load,
    .sweep = sweep,
    .plan_inheritance = plan_inheritance,
    .inherit = inherit,
    .take_over = take_over,
    .free = free_state,
};
