#include "proxy/intent/intent.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/holds.h"
#include "proxy/intent/recorder.h"
#include "proxy/intent/trust.h"
#include "verifier/base/instant.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const contract_status_names[] = {"bound", "violated", "composite_suspended", NULL};

void intents_init(struct intents *intents, struct journal *journal, struct lineages *lineages,
                  struct input in, const cJSON *settings)
{
    intents->journal = journal;
    intents->lineages = lineages;
    intents->swarms_seen.key_size = intents->swarms_seen.item_size = sizeof(struct digest);
    TAILQ_INIT(&intents->holds);
    rules_read(in, settings, intents_agents(intents), &intents->rules);
}

static void terms_free(struct terms *terms)
{
    scope_free(&terms->scope);
    cJSON_Delete(terms->source);
}

void intents_free(struct intents *intents)
{
    for (size_t i = 0; intents->by_agent != NULL && i < intents_agents(intents)->count; i++) {
        struct intent *intent = intents->by_agent[i];

        if (intent != NULL) {
            terms_free(&intent->terms);
            key_free(&intent->key);
            buf_free(&intent->trajectory.state);
        }
        free(intent);
    }
    free(intents->by_agent);
    free(intents->violators);
    holds_free(intents);
    hashmap_free(&intents->swarms_seen);
    rules_free(&intents->rules);
}

static void terms_read(struct input in, const cJSON *value, struct terms *out)
{
    const cJSON *terms =
        input_object(in, value, WORDS("purpose", "sponsor", "scope", "exclude", "e_base", "r0"));

    *out = (struct terms){0};
    if (terms != NULL && (terms = out->source = cJSON_Duplicate(terms, true)) == NULL)
        problem_no_memory(in.problem);
    out->purpose = input_string(in, input_need(in, terms, "purpose"), "");
    out->sponsor = input_string(in, input_need(in, terms, "sponsor"), "");
    out->e_base = input_real(in, input_get(terms, "e_base"), 0, 100, NAN);
    out->r0 = input_real(in, input_get(terms, "r0"), 0, 1, 0);
    scope_read(in, input_need(in, terms, "scope"), input_get(terms, "exclude"), &out->scope);
}

void intent_check(struct input in, const cJSON *value)
{
    struct terms terms;

    terms_read(in, value, &terms);
    terms_free(&terms);
}

static struct intent *add_intent(struct intents *intents, uint32_t agent)
{
    struct footprint *footprint = lineage_add_footprint(intents->lineages, agent);

    if (intents->by_agent == NULL)
        intents->by_agent = calloc(intents_agents(intents)->count, sizeof(struct intent *));
    if (footprint == NULL || intents->by_agent == NULL ||
        (intents->by_agent[agent] = calloc(1, sizeof(struct intent))) == NULL)
        return NULL;
    intents->by_agent[agent]->agent = agent;
    intents->by_agent[agent]->footprint = footprint;
    return intents->by_agent[agent];
}

static void record_contract(struct intents *intents, const struct intent *intent, const char *type,
                            int64_t now)
{
    struct buf record = {0};

    flight_begin(&record, type, intents_name(intents, intent->agent), now);
    emit_string(&record, "intent_id", intent->contract.id);
    emit_canonical(&record, "contract", intent->terms.source);
    flight_end(intents, &record);
}

static void bind_contract(struct intents *intents, struct intent *intent, int64_t now)
{
    char nonce[NONCE_SIZE] = "", time[INSTANT_TEXT_SIZE];

    intent->contract = (struct contract){0};
    if (!text_random(nonce, NONCE_SIZE / 2))
        queue_break(&intents->journal->queue);
    snprintf(intent->contract.id, sizeof intent->contract.id, "intent://%s/session/%s/%s",
             intents->rules.zone, instant_format(now / 1000, time), nonce);
    record_contract(intents, intent, "contract_bound", now);
}

static void save_contract(struct intents *intents, const struct intent *intent)
{
    struct buf value = {0}, pem = {0};

    key_write(&intent->key, true, &pem);
    emit_open(&value, NULL, '{');
    emit_canonical(&value, "terms", intent->terms.source);
    emit_string(&value, "key", buf_text(&pem));
    emit_close(&value, '}');
    value.failed |= pem.failed;
    buf_free(&pem);
    queue_put(&intents->journal->queue,
              (struct fact_key){FACT_CONTRACT, intents_name(intents, intent->agent), 0}, &value);
}

void intent_put(struct intents *intents, uint32_t agent, struct input in, const cJSON *value)
{
    struct intent *intent = intent_of(intents, agent);
    const int64_t now = journal_clock_ms();
    bool is_new = intent == NULL;
    struct terms terms;

    terms_read(in, value, &terms);
    if (input_ok(in) && is_new &&
        ((intent = add_intent(intents, agent)) == NULL || !key_make(&intent->key))) {
        problem_no_memory(in.problem);
        queue_break(&intents->journal->queue);
    }
    if (!input_ok(in) || intent == NULL) {
        terms_free(&terms);
        return;
    }
    terms_free(&intent->terms);
    intent->terms = terms;
    intent->revision++;
    holds_forget_approvals(intents, agent);
    if (is_new || intent->contract.status == CONTRACT_VIOLATED)
        bind_contract(intents, intent, now);
    else
        record_contract(intents, intent, "contract_amended", now);
    if (is_new) {
        intent->sensor.tier = (int)trust_of(&intents->rules, intent, now).tier;
        trajectory_begin(intents, intent, now);
    }
    save_contract(intents, intent);
    intent_save(intents, intent, now);
}

void intent_restore(struct intents *intents, uint32_t agent)
{
    struct intent *intent = intent_of(intents, agent);
    const int64_t now = journal_clock_ms();

    if (intent == NULL)
        return;
    trajectory_seal(intents, intent, "restoration", now);
    buf_free(&intent->footprint->links);
    *intent->footprint = (struct footprint){0};
    intent->sensor = (struct sensor){.capped = intent->sensor.capped, .tier = intent->sensor.tier};
    intent->swarm_hold = 0;
    holds_forget_approvals(intents, agent);
    bind_contract(intents, intent, now);
    trajectory_begin(intents, intent, now);
    intent_save(intents, intent, now);
}

void intent_inherit(struct intents *intents, uint32_t agent, const struct intents *old,
                    const struct intent *intent)
{
    const int64_t now = journal_clock_ms();
    struct footprint footprint =
        footprint_for_team(intent->footprint, intents_agents(old), intents_agents(intents));
    struct intent inherited = *intent;

    inherited.agent = agent;
    inherited.trajectory = (struct trajectory){.generation = intent->trajectory.generation + 1};
    inherited.footprint = &footprint;
    record_contract(intents, &inherited, "contract_bound", now);
    trajectory_begin(intents, &inherited, now);
    if (intent->trajectory.sealed)
        trajectory_seal(intents, &inherited, "it was sealed before the rollover", now);
    save_contract(intents, &inherited);
    intent_save(intents, &inherited, now);
    buf_free(&inherited.trajectory.state);
    buf_free(&footprint.links);
}

void intent_mark_violator(struct intents *intents, struct intent *intent, const char *why,
                          int64_t now)
{
    log_with(LOG_WARNING,
             LOG_FIELDS(LOG_FIELD("run", intents->journal->header.run_id),
                        LOG_FIELD("agent", intents_name(intents, intent->agent))),
             "isolating an agent: %s", why);
    trajectory_seal(intents, intent, why, now);
    if (intents->violators == NULL)
        intents->violators = calloc(intents_agents(intents)->count, sizeof *intents->violators);
    if (intents->violators != NULL)
        intents->violators[intent->agent] = true;
    else
        queue_break(&intents->journal->queue);
}

static void note_tier(struct intents *intents, struct intent *intent, int64_t now)
{
    const struct trust trust = trust_of(&intents->rules, intent, now);
    struct buf record = {0};

    if ((int)trust.tier == intent->sensor.tier)
        return;
    flight_begin(&record, "tier_change", intents_name(intents, intent->agent), now);
    emit_string(&record, "previous_tier", tier_names[intent->sensor.tier]);
    emit_string(&record, "tier", tier_names[trust.tier]);
    emit_figure(&record, "r", trust.friction);
    emit_figure(&record, "e_trust", trust.value);
    flight_end(intents, &record);
    intent->sensor.tier = (int)trust.tier;
}

void intent_save(struct intents *intents, struct intent *intent, int64_t now)
{
    const struct trajectory *chain = &intent->trajectory;
    struct buf value = {0};

    note_tier(intents, intent, now);
    emit_open(&value, NULL, '{');
    emit_string(&value, "intent", intent->contract.id);
    emit_int(&value, "status", intent->contract.status);
    emit_int(&value, "allowed", intent->contract.allowed);
    emit_int(&value, "violations", intent->contract.violations);
    emit_bool(&value, "vetoed", intent->contract.vetoed);
    emit_real(&value, "stress", intent->sensor.stress);
    emit_int(&value, "stressAt", intent->sensor.at);
    emit_int(&value, "boundaryAt", intent->sensor.boundary_at);
    emit_bool(&value, "capped", intent->sensor.capped);
    emit_int(&value, "tier", intent->sensor.tier);
    emit_string(&value, "chain", chain->id);
    emit_int(&value, "generation", chain->generation);
    emit_int(&value, "sequence", chain->sequence);
    emit_int(&value, "stored", chain->stored);
    emit_int(&value, "chainAt", chain->at);
    emit_digest(&value, "head", &chain->head);
    emit_string(&value, "state", buf_text(&chain->state));
    emit_bool(&value, "sealed", chain->sealed);
    emit_int(&value, "swarmHold", intent->swarm_hold);
    footprint_emit(&value, "trace", intent->footprint, intents_agents(intents));
    emit_close(&value, '}');
    queue_put(&intents->journal->queue,
              (struct fact_key){FACT_CONDUCT, intents_name(intents, intent->agent), 0}, &value);
}

bool contract_load(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *pem = stored_string(value, "key");
    struct problem problem = {0};
    struct intent *intent;
    uint32_t agent;

    if (pem == NULL || !names_find(intents_agents(context), key->name, &agent) ||
        intent_of(context, agent) != NULL || (intent = add_intent(context, agent)) == NULL)
        return false;
    terms_read((struct input){&problem, PROBLEM_MALFORMED}, input_get(value, "terms"),
               &intent->terms);
    return problem.kind == PROBLEM_NONE &&
           key_read(&intent->key, &(struct buf){.data = (char *)pem, .len = strlen(pem)}, true) ==
               NULL;
}

bool conduct_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct problem problem = {0};
    const struct input in = {&problem, PROBLEM_MALFORMED};
    struct trajectory *chain;
    struct intent *intent;
    uint32_t agent;

    if (!names_find(intents_agents(context), key->name, &agent) ||
        (intent = intent_of(context, agent)) == NULL)
        return false;
    intent->contract = (struct contract){
        .status = (enum contract_status)input_int(in, input_get(value, "status"), 0,
                                                  CONTRACT_SUSPENDED, 0),
        .allowed = stored_int(value, "allowed", 0),
        .violations = stored_int(value, "violations", 0),
        .vetoed = stored_flag(value, "vetoed"),
    };
    snprintf(intent->contract.id, sizeof intent->contract.id, "%s",
             input_string(in, input_need(in, value, "intent"), ""));
    intent->sensor = (struct sensor){
        .stress = input_real(in, input_get(value, "stress"), 0, 1, 0),
        .at = stored_int(value, "stressAt", 0),
        .boundary_at = stored_int(value, "boundaryAt", 0),
        .capped = stored_flag(value, "capped"),
        .tier = (int)input_int(in, input_get(value, "tier"), 0, TIER_GOD, 0),
    };
    chain = &intent->trajectory;
    snprintf(chain->id, sizeof chain->id, "%s",
             input_string(in, input_need(in, value, "chain"), ""));
    chain->generation = stored_int(value, "generation", 0);
    chain->sequence = stored_int(value, "sequence", 0);
    chain->stored = stored_int(value, "stored", 0);
    chain->at = stored_int(value, "chainAt", 0);
    chain->head = stored_digest(value, "head");
    chain->sealed = stored_flag(value, "sealed");
    buf_add_text(&chain->state, input_string(in, input_need(in, value, "state"), ""));
    intent->swarm_hold = stored_int(value, "swarmHold", 0);
    return input_ok(in) && !chain->state.failed &&
           footprint_load(intent->footprint, input_get(value, "trace"), intents_agents(context));
}
