#include "proxy/run/assurances.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/intent/recorder.h"
#include "proxy/run/component.h"
#include "proxy/run/members.h"
#include "proxy/run/versions.h"

#include <stdlib.h>
#include <string.h>

struct assurances {
    struct assurance *newest;
    bool making;                 /* A worker is making a decision for an agent. */
    struct safeguard *binding[]; /* By agent: the first safeguard that binds what it does. */
};

const char *assurance_version_of(const struct run *run, uint32_t agent)
{
    const char *version = version_of(run, agent);

    return version != NULL ? version : ASSURE_UNSPECIFIED;
}

bool assurances_is_making(const struct run *run)
{
    return run->assurances->making;
}

void assurances_set_making(struct run *run, bool making)
{
    run->assurances->making = making;
}

struct assurance *assurances_newest(const struct run *run)
{
    return run->assurances->newest;
}

struct assurance *assurances_find(const struct run *run, const char *id)
{
    struct assurance *assurance = run->assurances->newest;

    while (assurance != NULL && strcmp(assurance->id, id) != 0)
        assurance = assurance->older;
    return assurance;
}

static void release(struct assurance *assurance)
{
    for (size_t i = 0; i < assurance->count; i++)
        choice_free(&assurance->safeguards[i].choice);
    cJSON_Delete(assurance->decision);
    free(assurance);
}

static const char *need_text(struct input in, const cJSON *object, const char *name)
{
    return input_string(in, input_need(in, object, name), "");
}

static void read_decision(const struct run *run, struct input in, struct assurance *out)
{
    const cJSON *decision = out->decision;
    cJSON *item;

    out->id = need_text(in, decision, "assessmentId");
    out->contract_hash = need_text(in, decision, "contractHash");
    out->version = need_text(in, decision, "targetAgentVersion");
    out->requester =
        input_agent(in, input_need(in, decision, "generatedForAgentId"), run_names(run));
    out->target = input_agent(in, input_need(in, decision, "targetAgentId"), run_names(run));
    if (input_ok(in) && member_can_have(run, out->requester, "assurance decisions", in.problem) &&
        member_can_have(run, out->target, "assurance decisions", in.problem) &&
        out->requester == out->target)
        problem_set(in.problem, in.invalid, "a decision advises one agent about another");
    cJSON_ArrayForEach (item, input_get(decision, "safeguards")) {
        if (out->count < ASSURE_MOST_LISTED)
            out->safeguards[out->count++] = (struct safeguard){
                .assurance = out,
                .source = item,
                .id = need_text(in, item, "safeguardId"),
                .type = input_word(in, input_need(in, item, "type"), safeguard_type_names, 0)};
    }
}

static struct assurance *keep(struct run *run, struct input in, const cJSON *decision,
                              bool by_operator)
{
    struct assurance *assurance = calloc(1, sizeof *assurance);

    if (assurance == NULL || (assurance->decision = cJSON_Duplicate(decision, true)) == NULL) {
        problem_no_memory(in.problem);
        free(assurance);
        return NULL;
    }
    read_decision(run, in, assurance);
    if (input_ok(in) && assurances_find(run, assurance->id) != NULL)
        problem_set(in.problem, PROBLEM_ASSURANCE_EXISTS, "this run has the decision %s already",
                    assurance->id);
    if (!input_ok(in)) {
        release(assurance);
        return NULL;
    }
    assurance->by_operator = by_operator;
    assurance->older = run->assurances->newest;
    assurance->number = assurance->older != NULL ? assurance->older->number + 1 : 0;
    return run->assurances->newest = assurance;
}

static void save(struct run *run, const struct assurance *assurance)
{
    struct buf text = {0};

    emit_open(&text, NULL, '{');
    emit_bool(&text, "byOperator", assurance->by_operator);
    emit_canonical(&text, "decision", assurance->decision);
    emit_close(&text, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_ASSURANCE, NULL, assurance->number}, &text);
}

/* The pair's latest decision names their contract, but an agent's decision does not overrule an
 * operator's choice. */
bool assurance_is_current(const struct run *run, const struct assurance *assurance,
                          bool by_operator)
{
    const struct assurance *latest = assurance;

    for (const struct assurance *each = run->assurances->newest; each != NULL && each != assurance;
         each = each->older) {
        if (each->requester == assurance->requester && each->target == assurance->target &&
            (each->by_operator || !by_operator)) {
            latest = each;
            break;
        }
    }
    return strcmp(latest->contract_hash, assurance->contract_hash) == 0 &&
           strcmp(assurance_version_of(run, assurance->target), assurance->version) == 0;
}

static void bind_safeguard(struct run *run, struct safeguard *safeguard)
{
    const struct assurance *assurance = safeguard->assurance;
    const struct choice *choice = &safeguard->choice;
    const bool widens = safeguard->type == SAFEGUARD_EXTEND_DEADLINE ||
                        safeguard->type == SAFEGUARD_GRANT_TOOL_ACCESS;

    safeguard->binds = choice->made && choice->status != CHOICE_REJECTED && !choice->released &&
                       !widens && assurance_is_current(run, assurance, choice->by_operator);
    if (!safeguard->binds)
        return;
    safeguard->next_of_target = run->assurances->binding[assurance->target];
    run->assurances->binding[assurance->target] = safeguard;
    if (safeguard->type == SAFEGUARD_CHOOSE_ANOTHER_AGENT) {
        safeguard->next_of_requester = run->assurances->binding[assurance->requester];
        run->assurances->binding[assurance->requester] = safeguard;
    }
}

/* Works out which safeguards bind: after a load, and after any change. */
static void rebind(struct run *run)
{
    for (struct assurance *each = run->assurances->newest; each != NULL; each = each->older)
        run->assurances->binding[each->target] = run->assurances->binding[each->requester] = NULL;
    for (struct assurance *each = run->assurances->newest; each != NULL; each = each->older) {
        for (size_t i = 0; i < each->count; i++)
            bind_safeguard(run, &each->safeguards[i]);
    }
}

struct assurance *assurances_add(struct run *run, struct input in, const cJSON *decision,
                                 bool by_operator)
{
    struct assurance *assurance = keep(run, in, decision, by_operator);

    if (assurance != NULL) {
        save(run, assurance);
        rebind(run);
    }
    return assurance;
}

static void save_choice(struct run *run, struct fact_key key, const struct choice *choice)
{
    struct buf text = {0};

    emit_open(&text, NULL, '{');
    emit_bool(&text, "byOperator", choice->by_operator);
    emit_string(&text, "status", choice_status_names[choice->status]);
    emit_canonical(&text, "parameters", choice->parameters);
    emit_int(&text, "used", choice->used);
    emit_bool(&text, "released", choice->released);
    emit_close(&text, '}');
    queue_put(run_queue(run), key, &text);
}

void safeguard_save(struct run *run, const struct safeguard *safeguard)
{
    const struct assurance *assurance = safeguard->assurance;

    save_choice(run,
                (struct fact_key){FACT_SAFEGUARD, assurance->id, safeguard - assurance->safeguards},
                &safeguard->choice);
}

static bool set_text(cJSON *object, const char *name, const char *text)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    return text == NULL || cJSON_AddStringToObject(object, name, text) != NULL;
}

void safeguard_decide(struct run *run, struct safeguard *safeguard, const struct choice *choice,
                      const char *reason)
{
    char now[TIMESTAMP_SIZE];

    safeguard->choice = *choice;
    if (!set_text(safeguard->source, "status", choice_status_names[choice->status]) ||
        !set_text(safeguard->source, "decidedAt", timestamp_format(journal_clock_ms(), now)) ||
        !set_text(safeguard->source, "decisionReason", reason))
        queue_break(run_queue(run));
    save(run, safeguard->assurance);
    safeguard_save(run, safeguard);
    rebind(run);
}

struct digest safeguard_identity(const struct safeguard *safeguard)
{
    const struct digest ids[] = {
        digest_of(safeguard->assurance->id, strlen(safeguard->assurance->id)),
        digest_of(safeguard->id, strlen(safeguard->id))};

    return digest_of(ids, sizeof ids);
}

void assurances_release(struct run *run, const struct digest *identity)
{
    for (struct assurance *each = run->assurances->newest; each != NULL; each = each->older) {
        for (struct safeguard *at = each->safeguards; at < each->safeguards + each->count; at++) {
            const struct digest own = safeguard_identity(at);

            if (at->choice.made && digest_equal(&own, identity)) {
                at->choice.released = true;
                safeguard_save(run, at);
            }
        }
    }
    rebind(run);
}

static bool load_assurance(void *context, const struct fact_key *key, const cJSON *value)
{
    struct problem problem = {0};
    struct assurance *assurance =
        keep(context, (struct input){&problem, PROBLEM_MALFORMED}, input_get(value, "decision"),
             stored_flag(value, "byOperator"));

    if (assurance != NULL) /* A rollover leaves a gap for each decision that it drops. */
        assurance->number = key->number;
    return assurance != NULL;
}

static bool load_safeguard(void *context, const struct fact_key *key, const cJSON *value)
{
    struct assurance *assurance = assurances_find(context, key->name);
    struct problem problem = {0};
    struct safeguard *safeguard;

    if (assurance == NULL || key->number < 0 || (size_t)key->number >= assurance->count)
        return false;
    safeguard = &assurance->safeguards[key->number];
    choice_read(run_names(context), (struct input){&problem, PROBLEM_MALFORMED}, safeguard->type,
                value, &safeguard->choice);
    safeguard->choice.by_operator = stored_flag(value, "byOperator");
    safeguard->choice.used = stored_int(value, "used", 0);
    safeguard->choice.released = stored_flag(value, "released");
    return problem.kind == PROBLEM_NONE;
}

struct safeguard *safeguards_of(const struct run *run, uint32_t agent)
{
    return run->assurances->binding[agent];
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    if (!(component_load_facts(run, store, FACT_ASSURANCE, load_assurance, fault) &&
          component_load_facts(run, store, FACT_SAFEGUARD, load_safeguard, fault)))
        return false;
    rebind(run);
    return true;
}

/* A remediated restart changes the version that decisions are about. */
static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (entry->event == EVENT_RESTART && entry->remediated)
        rebind(run);
    return true;
}

static void follow_versions(struct run *run, struct keeper *keeper)
{
    if (keeper_restores(keeper))
        rebind(run);
}

/* A requester cannot leave while an operator's safeguard limits a target that stays. Any other
 * safeguard only keeps its target from its requester. */
static void plan_inheritance(struct run *next, const struct run *old, struct problem *problem)
{
    for (const struct assurance *each = old->assurances->newest; each != NULL; each = each->older) {
        if (agent_stays(next, old, each->requester) || !agent_stays(next, old, each->target))
            continue;
        for (const struct safeguard *at = each->safeguards; at < each->safeguards + each->count;
             at++) {
            if (at->binds && at->choice.by_operator && at->type != SAFEGUARD_CHOOSE_ANOTHER_AGENT)
                problem_set(problem, PROBLEM_AGENT_NEEDED,
                            "\"%s\" cannot leave while a safeguard of its decision %.100s binds "
                            "\"%s\": keep it, and revoke its token",
                            run_agent_name(old, each->requester), each->id,
                            run_agent_name(old, each->target));
        }
    }
}

/* Takes those that have left out of a safeguard's list of agents. */
static void prune_choice(struct run *next, const struct safeguard *safeguard)
{
    const struct fact_key key = {FACT_SAFEGUARD, safeguard->assurance->id,
                                 safeguard - safeguard->assurance->safeguards};
    struct choice choice = safeguard->choice;

    if ((choice.parameters = cJSON_Duplicate(choice.parameters, true)) == NULL) {
        queue_break(run_queue(next));
        return;
    }
    component_prune_names(cJSON_GetObjectItemCaseSensitive(choice.parameters, "agents"),
                          run_names(next));
    save_choice(next, key, &choice);
    cJSON_Delete(choice.parameters);
}

/* Each run lists the decisions that it had, so the store copies them, of which there is a fixed
 * most. Only what names an agent that leaves is written here. */
static void inherit(struct run *next, struct run *old)
{
    bool any_leaves = false;

    component_copy_facts(next, FACT_ASSURANCE);
    component_copy_facts(next, FACT_SAFEGUARD);
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++)
        any_leaves |= !agent_stays(next, old, agent);
    for (const struct assurance *each = old->assurances->newest; any_leaves && each != NULL;
         each = each->older) {
        const bool stays =
            agent_stays(next, old, each->requester) && agent_stays(next, old, each->target);

        if (!stays)
            queue_erase(run_queue(next), (struct fact_key){FACT_ASSURANCE, NULL, each->number});
        for (size_t i = 0; i < each->count; i++) {
            const struct safeguard *safeguard = &each->safeguards[i];

            if (safeguard->choice.made && !stays)
                queue_erase(run_queue(next),
                            (struct fact_key){FACT_SAFEGUARD, each->id, (int64_t)i});
            else if (safeguard->choice.made && safeguard->type == SAFEGUARD_LIMIT_DELEGATION)
                prune_choice(next, safeguard);
        }
    }
}

static void free_state(struct run *run)
{
    for (struct assurance *each = run->assurances->newest, *older; each != NULL; each = older) {
        older = each->older;
        release(each);
    }
}

const struct component assurances_component = {
    .size = sizeof(struct assurances),
    .agent_size = sizeof(struct safeguard *),
    .load = load,
    .observe = observe,
    .keep = follow_versions,
    .plan_inheritance = plan_inheritance,
    .inherit = inherit,
    .free = free_state,
};
