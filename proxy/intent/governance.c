#include "proxy/intent/governance.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/recorder.h"
#include "proxy/intent/swarm.h"
#include "verifier/base/instant.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS = 1024 /* In an event's lineage chain. */
};

static const char *const outcome_names[] = {"partial", "authorized", "uncertain", "denied"};

static bool remember(struct intents *intents, const struct digest *key)
{
    if (!hashmap_reserve(&intents->swarms_seen, 1))
        return false;
    hashmap_put(&intents->swarms_seen, key);
    return true;
}

bool governance_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct digest digest;

    (void)value;
    return digest_parse(key->name, strlen(key->name), &digest) && remember(context, &digest);
}

/* A swarm is known by its members' contracts, in any order, so that it is reported again after a
 * restoration. */
static bool is_unreported(struct intents *intents, const struct swarm *swarm)
{
    struct digest key = {{(uint8_t)swarm->criteria, (uint8_t)swarm->outcome}};
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    for (size_t i = 0; i < swarm->count; i++) {
        const struct digest member =
            digest_of(swarm->members[i]->contract.id, strlen(swarm->members[i]->contract.id));

        for (size_t byte = 0; byte < DIGEST_BYTES; byte++)
            key.bytes[byte] ^= member.bytes[byte];
    }
    if (hashmap_find(&intents->swarms_seen, &key) != NULL)
        return false;
    value.failed = !remember(intents, &key);
    buf_add_text(&value, "{}");
    queue_put(&intents->journal->queue,
              (struct fact_key){FACT_SWARM_SEEN, digest_format(&key, name), 0}, &value);
    return true;
}

static void emit_lineage(struct buf *out, const struct swarm *swarm, int64_t now)
{
    char from[DIGEST_TEXT_SIZE], to[DIGEST_TEXT_SIZE], step[2 * DIGEST_TEXT_SIZE + 4];
    size_t steps = 0;

    emit_open(out, "lineage_chain", '[');
    for (size_t i = 0; i < swarm->count; i++) {
        for (size_t j = 0;
             j < footprint_link_count(swarm->members[i]->footprint) && steps < MOST_STEPS; j++) {
            const struct data_use *link = footprint_link(swarm->members[i]->footprint, j);

            if (!lineage_lasts(link->at, now))
                continue;
            snprintf(step, sizeof step, "%s -> %s", digest_format(&link->via, from),
                     digest_format(&link->hash, to));
            emit_string(out, NULL, step);
            steps++;
        }
    }
    emit_close(out, ']');
}

static void emit_evidence(struct buf *out, const struct swarm *swarm, int64_t now)
{
    emit_open(out, "binding_evidence", '{');
    emit_open(out, "criteria_met", '[');
    for (int criterion = 0; criterion < 5; criterion++) {
        if ((swarm->criteria >> criterion & 1) != 0)
            emit_int(out, NULL, criterion + 1);
    }
    emit_close(out, ']');
    emit_string(out, "common_sponsor",
                (swarm->criteria & CRITERION_SPONSOR) != 0 ? swarm->members[0]->terms.sponsor
                                                           : NULL);
    emit_lineage(out, swarm, now);
    emit_int(out, "temporal_window_start", swarm->members[0]->footprint->acted_at / 1000);
    emit_int(out, "temporal_window_end",
             swarm->members[swarm->count - 1]->footprint->acted_at / 1000);
    emit_string(out, "domain_overlap", swarm->domain);
    emit_string(out, "destination_pattern",
                zone_names[swarm->crossing != NULL ? swarm->crossing->destination : ZONE_INTERNAL]);
    emit_close(out, '}');
}

static void emit_composite_intent(struct buf *out, const struct intents *intents,
                                  const struct swarm *swarm)
{
    struct buf purposes = {0}, path = {0};

    if (swarm->crossing != NULL)
        buf_printf(&path, "%s -> ", swarm->crossing->source);
    for (size_t i = 0; i < swarm->count; i++) {
        buf_printf(&purposes, "%s%s", i > 0 ? "; " : "", swarm->members[i]->terms.purpose);
        buf_printf(&path, "%s%s", i > 0 ? " -> " : "",
                   intents_name(intents, swarm->members[i]->agent));
    }
    if (swarm->crossing != NULL)
        buf_printf(&path, " -> %s", swarm->crossing->target);
    emit_open(out, "candidate_composite_intent", '{');
    emit_string(out, "inferred_purpose", buf_text(&purposes));
    emit_string(out, "data_flow_summary",
                (swarm->criteria & CRITERION_LINEAGE) != 0 ? buf_text(&path) : NULL);
    emit_figure(out, "reconstruction_confidence", __builtin_popcount(swarm->criteria) / 5.0);
    emit_close(out, '}');
    out->failed |= purposes.failed || path.failed;
    buf_free(&purposes);
    buf_free(&path);
}

static void write_event(struct buf *out, const struct intents *intents, const struct swarm *swarm,
                        int64_t now)
{
    char id[LABEL_SIZE], nonce[NONCE_SIZE] = "", time[INSTANT_TEXT_SIZE];

    out->failed = !text_random(nonce, NONCE_SIZE / 2);
    snprintf(id, sizeof id, "swarm://%s/%s/%s", intents->rules.zone,
             instant_format(now / 1000, time), nonce);
    emit_open(out, NULL, '{');
    emit_string(out, "swarm_binding_event_id", id);
    emit_open(out, "bound_agent_set", '[');
    for (size_t i = 0; i < swarm->count; i++)
        emit_string(out, NULL, intents_name(intents, swarm->members[i]->agent));
    emit_close(out, ']');
    emit_evidence(out, swarm, now);
    emit_composite_intent(out, intents, swarm);
    emit_string(out, "governance_outcome", outcome_names[swarm->outcome]);
    emit_close(out, '}');
}

/* The agent's lineage links are dropped too, or the first member to be restored would be suspended
 * for them again. */
static void suspend(struct intents *intents, struct intent *intent, int64_t now)
{
    intent->contract.status = CONTRACT_SUSPENDED;
    buf_free(&intent->footprint->links);
    intent_mark_violator(intents, intent, "its swarm was suspended", now);
}

static void act_on(struct intents *intents, const struct swarm *swarm, uint32_t actor, int64_t now)
{
    struct buf event = {0}, record = {0};
    int64_t question = 0;

    write_event(&event, intents, swarm, now);
    flight_begin(&record, swarm->outcome == OUTCOME_PARTIAL ? "swarm_partial" : "swarm_binding",
                 NULL, now);
    emit_raw(&record, "swarm", buf_text(&event), event.len);
    if (swarm->outcome != OUTCOME_PARTIAL) {
        struct buf copy = {.failed = event.failed};

        buf_add_text(&copy, buf_text(&event));
        recorder_store(intents, (struct fact_key){FACT_SWARM, "", intents->swarm_events++}, &copy);
    }
    flight_end(intents, &record);
    if (swarm->outcome == OUTCOME_UNCERTAIN)
        question =
            holds_open(intents, (struct hold){.kind = HOLD_SWARM, .agent = actor}, &event, now);
    buf_free(&event);
    for (size_t i = 0; swarm->outcome >= OUTCOME_UNCERTAIN && i < swarm->count; i++) {
        struct intent *member = intent_of(intents, swarm->members[i]->agent);

        member->swarm_hold = question;
        if (swarm->outcome == OUTCOME_DENIED)
            suspend(intents, member, now);
        intent_save(intents, member, now);
    }
}

void governance_review(struct intents *intents, const struct intent *actor, int64_t now)
{
    struct swarm swarm = swarm_weigh(intents, actor, now);

    if (swarm.count > 0 && is_unreported(intents, &swarm))
        act_on(intents, &swarm, actor->agent, now);
    free(swarm.members);
}

void governance_answer(struct intents *intents, const struct hold *hold, int64_t now)
{
    const cJSON *members = input_get(hold->subject, "bound_agent_set");
    const cJSON *name;

    cJSON_ArrayForEach (name, members) {
        struct intent *member;
        uint32_t agent;

        if (!cJSON_IsString(name) ||
            !names_find(intents_agents(intents), name->valuestring, &agent) ||
            (member = intent_of(intents, agent)) == NULL)
            continue;
        if (member->swarm_hold == hold->id)
            member->swarm_hold = 0;
        if (hold->status == HOLD_REJECTED)
            suspend(intents, member, now);
        intent_save(intents, member, now);
    }
}
