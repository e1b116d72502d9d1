#include "proxy/run/heritage.h"

#include "proxy/base/tree.h"
#include "proxy/intent/holds.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/recorder.h"
#include "proxy/run/assurances.h"
#include "proxy/run/bindings.h"
#include "proxy/run/inbox.h"
#include "proxy/run/standing.h"
#include "proxy/run/succession.h"
#include "proxy/run/tokens.h"
#include "proxy/run/usage.h"

#include <inttypes.h>

struct heritage {
    struct run *next;
    const struct run *old;
    struct problem *problem;
};

static bool stays(const struct heritage *heritage, uint32_t agent)
{
    return successor_agent(heritage->next, heritage->old, agent, &agent);
}

void heritage_prune(cJSON *names, const struct names *team)
{
    uint32_t agent;

    for (cJSON *name = cJSON_IsArray(names) ? names->child : NULL, *next; name != NULL;
         name = next) {
        next = name->next;
        if (cJSON_IsString(name) && !names_find(team, name->valuestring, &agent))
            cJSON_Delete(cJSON_DetachItemViaPointer(names, name));
    }
}

static void take_token(void *item, void *context)
{
    const struct heritage *heritage = context;
    struct token token = *(const struct token *)item;

    if (token.role != ROLE_AGENT ||
        successor_agent(heritage->next, heritage->old, token.agent, &token.agent))
        tokens_add(heritage->next, &token, heritage->problem);
}

static void check_messages(const struct heritage *heritage, uint32_t leaver)
{
    const struct run *old = heritage->old;

    for (uint32_t other = 0; other < run_names(old)->count; other++) {
        const struct edge sent = {leaver, other};
        const struct edge edge = inbox_holds(old, sent) ? sent : (struct edge){other, leaver};

        if (inbox_holds(old, edge))
            problem_set(heritage->problem, PROBLEM_AGENT_NEEDED,
                        "\"%s\" cannot leave while a message from \"%s\" waits for \"%s\": have it "
                        "acknowledged, or cut that edge, first",
                        old->agents[leaver].name, old->agents[edge.from].name,
                        old->agents[edge.to].name);
    }
}

/* Any other safeguard only keeps its target from its requester. */
static void check_safeguards(const struct heritage *heritage, const struct assurance *assurance)
{
    const struct agent *agents = heritage->old->agents;

    if (stays(heritage, assurance->requester) || !stays(heritage, assurance->target))
        return;
    for (const struct safeguard *each = assurance->safeguards;
         each < assurance->safeguards + assurance->count; each++) {
        if (each->binds && each->choice.by_operator && each->type != SAFEGUARD_CHOOSE_ANOTHER_AGENT)
            problem_set(heritage->problem, PROBLEM_AGENT_NEEDED,
                        "\"%s\" cannot leave while a safeguard of its decision %.100s binds "
                        "\"%s\": keep it, and revoke its token",
                        agents[assurance->requester].name, assurance->id,
                        agents[assurance->target].name);
    }
}

void heritage_plan(struct run *next, const struct run *old, struct problem *problem)
{
    struct heritage heritage = {next, old, problem};
    const struct hold *hold;

    tree_each(&old->tokens, take_token, &heritage);
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        if (!stays(&heritage, agent))
            check_messages(&heritage, agent);
    }
    for (const struct assurance *each = old->assurances; each != NULL; each = each->older)
        check_safeguards(&heritage, each);
    TAILQ_FOREACH (hold, &old->intents.holds, link) {
        if (hold->kind == HOLD_SWARM && hold->status == HOLD_PENDING &&
            !stays(&heritage, hold->agent))
            problem_set(problem, PROBLEM_AGENT_NEEDED,
                        "\"%s\" cannot leave while hold %" PRId64
                        " asks about its swarm: answer that first",
                        old->agents[hold->agent].name, hold->id);
    }
}

static void take_kind(struct run *next, const char *kind, bool move)
{
    queue_write(&next->journal.queue,
                &(struct write){move ? WRITE_MOVE_KIND : WRITE_COPY_KIND, .fact.key.kind = kind});
}

static void take_agent(struct run *next, uint32_t heir, const struct run *old, uint32_t agent)
{
    const struct intent *intent = intent_of(&old->intents, agent);
    struct usage *usage = &next->agents[heir].usage;

    *usage = old->agents[agent].usage;
    usage->throttled = 0; /* It counts what one journal lacks. */
    usage->unsaved = true;
    if (intent != NULL)
        intent_inherit(&next->intents, heir, &old->intents, intent);
}

static void take_holds(const struct heritage *heritage)
{
    struct run *next = heritage->next;
    const struct hold *hold;

    take_kind(next, FACT_HOLD, false);
    TAILQ_FOREACH (hold, &heritage->old->intents.holds, link) {
        if (!stays(heritage, hold->agent))
            queue_erase(&next->journal.queue, (struct fact_key){FACT_HOLD, NULL, hold->id});
    }
    if ((next->intents.last_hold = heritage->old->intents.last_hold) > 0)
        recorder_save(&next->intents);
}

static void take_choice(struct run *next, struct safeguard *safeguard, const struct choice *old)
{
    struct choice *choice = &safeguard->choice;

    *choice = (struct choice){.made = true,
                              .by_operator = old->by_operator,
                              .status = old->status,
                              .parameters = cJSON_Duplicate(old->parameters, true),
                              .used = old->used,
                              .released = old->released};
    if (choice->parameters == NULL) {
        queue_break(&next->journal.queue);
        return;
    }
    if (safeguard->type == SAFEGUARD_LIMIT_DELEGATION)
        heritage_prune(cJSON_GetObjectItemCaseSensitive(choice->parameters, "agents"),
                       run_names(next));
    safeguard_save(next, safeguard);
}

static void take_assurance(struct run *next, const struct assurance *old)
{
    struct problem problem = {0};
    struct assurance *assurance = assurances_add(next, (struct input){&problem, PROBLEM_MALFORMED},
                                                 old->decision, old->by_operator);

    if (assurance == NULL)
        queue_break(&next->journal.queue);
    for (size_t i = 0; assurance != NULL && i < old->count; i++) {
        if (old->safeguards[i].choice.made)
            take_choice(next, &assurance->safeguards[i], &old->safeguards[i].choice);
    }
}

/* Oldest first, since a later decision overrules an earlier one. */
static void take_assurances(const struct heritage *heritage)
{
    for (const struct assurance *taken = NULL; taken != heritage->old->assurances;) {
        const struct assurance *each = heritage->old->assurances;

        while (each->older != taken)
            each = each->older;
        if (stays(heritage, each->requester) && stays(heritage, each->target))
            take_assurance(heritage->next, each);
        taken = each;
    }
}

void heritage_queue(struct run *next, struct run *old)
{
    const struct heritage heritage = {next, old, NULL};
    uint32_t heir;

    take_kind(next, FACT_INBOX_MESSAGE, true);
    take_kind(next, FACT_INBOX_BODY, true);
    run_save_counter(next, COUNTER_MESSAGE, old->last_message);
    take_kind(next, FACT_SNAPSHOT, false);
    take_kind(next, FACT_BINDING, false);
    bindings_disown(next, old);
    take_kind(next, FACT_MARK, false);
    take_kind(next, FACT_SWARM_SEEN, false);
    take_holds(&heritage);
    take_assurances(&heritage);
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        if (successor_agent(next, old, agent, &heir))
            take_agent(next, heir, old, agent);
        inbox_free(&old->agents[agent].inbox);
    }
    for (heir = 0; heir < run_names(next)->count; heir++) {
        if (run_isolates(next, heir))
            standing_save(next, heir);
    }
    usage_save_pending(next);
}
