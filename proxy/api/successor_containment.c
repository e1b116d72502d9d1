/* The settings on which a defence's work depends, and what is remembered of a name that leaves.
 *
 * That is the member "left" of its declaration. It has the "policy" and the "intent" that a defence
 * had set, and these flags:
 *
 *   isolated  It was contained in some way that a newcomer is not, so it comes back isolated.
 *             Its tokens count as revoked, so that no other name can take one over.
 *   revoked   It comes back with no token.
 *   exposed   The flow rule will find it exposed when it comes back.
 *   store     It was a store that had to stay shared. */
#include "proxy/api/successor.h"

#include "proxy/base/edit.h"
#include "proxy/flow/lineage.h"
#include "proxy/flow/rules.h"
#include "proxy/intent/state.h"
#include "proxy/run/assurances.h"
#include "proxy/run/component.h"
#include "proxy/run/cuts.h"
#include "proxy/run/declarations.h"
#include "proxy/run/intents.h"
#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/policy.h"
#include "proxy/run/versions.h"

#include <string.h>

static const cJSON *declared(const struct run *run, const char *name, const char *member)
{
    return input_get(declaration_of(run, name), member);
}

static const cJSON *when_it_left(const struct run *run, const char *name, const char *member)
{
    return input_get(declared(run, name, "left"), member);
}

static bool any_left(const struct run *run, const char *state)
{
    const cJSON *each;

    cJSON_ArrayForEach (each, declarations_of(run)) {
        if (input_get(input_get(each, "left"), state) != NULL)
            return true;
    }
    return false;
}

static bool same_policy(const cJSON *a, const cJSON *b)
{
    return edit_equal(edit_unless_empty(a), edit_unless_empty(b));
}

/* The policy that a defence has given this name, or NULL. */
static const cJSON *imposed_policy(const struct run *run, const char *name)
{
    uint32_t agent;

    if (!names_find(run_names(run), name, &agent))
        return when_it_left(run, name, "policy");
    return same_policy(policy_of(run, agent)->source, declared(run, name, "policy"))
               ? NULL
               : policy_of(run, agent)->source;
}

/* The same, less the receivers that are not in the next team. The caller deletes it. */
static cJSON *imposed_policy_for(struct successor *successor, const char *name)
{
    const cJSON *imposed = imposed_policy(successor->old, name);
    cJSON *copy = cJSON_Duplicate(imposed, true);

    if (imposed != NULL && copy == NULL)
        problem_no_memory(successor->in.problem);
    component_prune_names(edit_get(copy, "receivers"), run_names(successor_run(successor)));
    return copy;
}

/* NULL if the name is not in the run, or has no intent. */
static const struct intent *intent_named(const struct run *run, const char *name)
{
    uint32_t agent;

    return names_find(run_names(run), name, &agent) ? intent_of(intents_of(run), agent) : NULL;
}

/* The terms that a defence has given this name, or NULL. */
static const cJSON *imposed_terms(const struct run *run, const char *name)
{
    const struct intent *intent = intent_named(run, name);

    if (intent == NULL)
        return when_it_left(run, name, "intent");
    return edit_equal(intent->terms.source, declared(run, name, "intent")) ? NULL
                                                                           : intent->terms.source;
}

static bool has_operators_safeguard(const struct run *run, uint32_t agent)
{
    for (const struct safeguard *each = safeguards_of(run, agent); each != NULL;
         each = safeguard_next(each, agent)) {
        if (each->choice.by_operator)
            return true;
    }
    return false;
}

/* An agent that never had an outgoing edge is isolated too, but by no one. */
static bool is_contained(const struct run *run, uint32_t agent)
{
    const struct isolation *isolation = isolation_of(run, agent);
    const struct intent *intent = intent_of(intents_of(run), agent);
    const char *name = run_agent_name(run, agent);

    return isolation->pinned || isolation->cut_off || isolation->lost.count > 0 ||
           tokens_agent_is_revoked(run, agent) || has_operators_safeguard(run, agent) ||
           imposed_policy(run, name) != NULL || imposed_terms(run, name) != NULL ||
           (intent != NULL && (intent->contract.status != CONTRACT_BOUND || intent->sensor.capped ||
                               intent->trajectory.sealed));
}

static bool must_stay_shared(const struct run *run, const char *name)
{
    uint32_t agent;

    if (!names_find(run_names(run), name, &agent))
        return left_the_team(run, name, "store");
    return member_is_store(run, agent) &&
           (is_contained(run, agent) || exposure_of(run, agent) != 0 || cuts_concern(run, agent));
}

static bool any_is_exposed(const struct run *run)
{
    bool any = any_left(run, "exposed");

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        any |= exposure_of(run, agent) != 0;
    return any;
}

/* An agent that had no edge to lose can be isolated too, and then only its pin shows that. */
static bool any_is_cut_off(const struct run *run)
{
    bool any = cuts_exist(run) || any_left(run, "isolated");

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        any |= isolation_of(run, agent)->pinned || isolation_of(run, agent)->cut_off;
    return any;
}

void successor_contain_team(struct successor *successor)
{
    const struct run *old = successor->old;
    struct problem *problem = successor->in.problem;
    cJSON *settings = successor->settings, *tool;
    const char *enforcement = cJSON_GetStringValue(input_get(settings, "enforcement"));
    const cJSON *tools = input_object(successor->in, input_get(settings, "tools"), NULL);

    if (run_header(old)->enforced && enforcement != NULL && strcmp(enforcement, "advisory") == 0 &&
        any_is_cut_off(old) &&
        successor_keeps(successor, NULL, NULL, "enforcement",
                        "an advisory run would deliver over edges that a defence has cut"))
        edit_remove(settings, "enforcement");
    if (flow_rules_of(old) != NULL && input_get(settings, "flow") == NULL && any_is_exposed(old) &&
        successor_keeps(successor, NULL, NULL, "flow",
                        "an agent is exposed, and only the flow rule keeps track of that"))
        edit_copy(settings, "flow", input_get(successor->stored, "flow"), problem);
    cJSON_ArrayForEach (tool, tools) {
        if (cJSON_IsObject(tool) && !settings_are_shared(tool) &&
            must_stay_shared(old, tool->string) &&
            successor_keeps(successor, "tools", tool->string, "shared",
                            "the store is in quarantine, is exposed, or has an edge that is cut"))
            edit_set(tool, "shared", cJSON_CreateTrue(), problem);
    }
}

static void contain_policy(struct successor *successor, cJSON *own)
{
    cJSON *imposed = imposed_policy_for(successor, own->string);

    if (imposed != NULL && !same_policy(imposed, input_get(own, "policy")) &&
        successor_keeps(successor, "agents", own->string, "policy",
                        "the policy in force was set through PUT R/policies"))
        edit_copy(own, "policy", imposed, successor->in.problem);
    cJSON_Delete(imposed);
}

static bool same_text(const char *a, const char *b)
{
    return a != NULL && b != NULL ? strcmp(a, b) == 0 : a == b;
}

/* A file that has not changed its version leaves the one that a restart gave. */
static void contain_version(struct successor *successor, cJSON *own, uint32_t agent)
{
    const struct run *old = successor->old;
    const char *asked = input_string(successor->in, input_get(own, "version"), NULL);

    if (same_text(asked, version_of(old, agent)))
        return;
    if ((successor->whole &&
         same_text(asked, cJSON_GetStringValue(declared(old, own->string, "version")))) ||
        (has_operators_safeguard(old, agent) &&
         successor_keeps(successor, "agents", own->string, "version",
                         "an operator's safeguard binds only this version")))
        edit_text(own, "version", version_of(old, agent), successor->in.problem);
}

void successor_contain_agents(struct successor *successor)
{
    const cJSON *agents = input_get(successor->settings, "agents");
    uint32_t agent;
    cJSON *own;

    cJSON_ArrayForEach (own, agents) {
        contain_policy(successor, own);
        if (names_find(run_names(successor->old), own->string, &agent))
            contain_version(successor, own, agent);
    }
}

/* Why the request may not give the name these terms, which are NULL for none. NULL if it may. */
static const char *objection_to(const struct run *old, const char *name, const cJSON *terms)
{
    const struct intent *intent = intent_named(old, name);

    if (imposed_terms(old, name) != NULL)
        return "the intent in force was set through PUT R/intents";
    if (intent != NULL && intent->contract.status != CONTRACT_BOUND)
        return "the contract is violated or suspended";
    return intent != NULL && terms == NULL
               ? "an intent, and the trust under it, last as long as their agent is in the team"
               : NULL;
}

static void plan_intent(struct successor *successor, const char *name, const cJSON *terms)
{
    const struct intent *intent = intent_named(successor->old, name);
    const cJSON *before =
        intent != NULL ? intent->terms.source : when_it_left(successor->old, name, "intent");
    const char *objection = objection_to(successor->old, name, terms);

    if (terms == NULL && !successor->whole)
        return;
    if (objection != NULL && !edit_equal(terms, before) &&
        successor_keeps(successor, "intents", name, NULL, objection))
        terms = before;
    if (terms != NULL && (intent == NULL || !edit_equal(terms, before)))
        edit_add(successor->intents, name, cJSON_Duplicate(terms, true), successor->in.problem);
}

void successor_plan_intents(struct successor *successor)
{
    const struct run *next = successor_run(successor);
    const cJSON *asked = input_get(successor->body, "intents");

    new_run_check_intents(&successor->new_run, successor->in, asked);
    if ((successor->intents = cJSON_CreateObject()) == NULL)
        problem_no_memory(successor->in.problem);
    for (uint32_t agent = 0; input_ok(successor->in) && agent < run_names(next)->count; agent++) {
        if (!member_is_store(next, agent))
            plan_intent(successor, run_agent_name(next, agent),
                        input_get(asked, run_agent_name(next, agent)));
    }
}

/* While a defence's policy or intent stays in force, so does the declaration that it replaced. A
 * file that copied the defence's could otherwise go on to loosen it. */
static void declare(struct successor *successor, uint32_t agent, cJSON *own)
{
    const struct run *old = successor->old, *next = successor_run(successor);
    struct problem *problem = successor->in.problem;
    const char *name = run_agent_name(next, agent), *version = version_of(next, agent);
    const cJSON *policy = policy_of(next, agent)->source;
    const cJSON *terms = input_get(successor->intents, name);
    cJSON *imposed = imposed_policy_for(successor, name);
    uint32_t before;
    const bool stays = names_find(run_names(old), name, &before);

    if (imposed != NULL && same_policy(imposed, policy))
        policy = declared(old, name, "policy");
    if (terms != NULL ? edit_equal(terms, imposed_terms(old, name)) : stays)
        terms = declared(old, name, "intent");
    if (stays && same_text(version, version_of(old, before)))
        version = cJSON_GetStringValue(declared(old, name, "version"));
    edit_copy(own, "policy", policy, problem);
    edit_copy(own, "intent", terms, problem);
    edit_text(own, "version", version, problem);
    cJSON_Delete(imposed);
}

static void remember_leaver(const struct run *old, uint32_t agent, cJSON *document,
                            struct problem *problem)
{
    const char *name = run_agent_name(old, agent);
    const struct {
        const char *name;
        bool holds;
    } states[] = {
        {"isolated", is_contained(old, agent)},
        {"revoked", tokens_agent_is_revoked(old, agent)},
        {"exposed", exposure_of(old, agent) != 0},
        {"store", must_stay_shared(old, name)},
    };
    cJSON *own = edit_add(document, name, cJSON_CreateObject(), problem);
    cJSON *left = edit_add(own, "left", cJSON_CreateObject(), problem);

    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (states[i].holds)
            edit_add(left, states[i].name, cJSON_CreateTrue(), problem);
    }
    edit_copy(left, "policy", imposed_policy(old, name), problem);
    edit_copy(left, "intent", imposed_terms(old, name), problem);
    edit_copy(own, "policy", declared(old, name, "policy"), problem);
    edit_copy(own, "intent", declared(old, name, "intent"), problem);
    if (edit_unless_empty(left) == NULL)
        cJSON_Delete(cJSON_DetachItemViaPointer(document, own));
}

void successor_plan_declarations(struct successor *successor)
{
    const struct run *old = successor->old;
    struct run *next = successor_run(successor);
    struct problem *problem = successor->in.problem;
    cJSON *document = cJSON_CreateObject();
    const cJSON *each;
    uint32_t agent;

    for (agent = 0; agent < run_names(next)->count; agent++)
        declare(successor, agent,
                edit_add(document, run_agent_name(next, agent), cJSON_CreateObject(), problem));
    for (agent = 0; agent < run_names(old)->count; agent++) {
        if (!agent_stays(next, old, agent))
            remember_leaver(old, agent, document, problem);
    }
    cJSON_ArrayForEach (each, declarations_of(old)) {
        if (input_get(each, "left") != NULL && !names_find(run_names(next), each->string, &agent))
            edit_add(document, each->string, cJSON_Duplicate(each, true), problem);
    }
    declarations_replace(next, document);
}
