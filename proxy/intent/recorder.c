#include "proxy/intent/recorder.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/signer.h"
#include "proxy/base/text.h"
#include "proxy/intent/order.h"
#include "proxy/intent/trust.h"
#include "verifier/base/base64.h"
#include "verifier/base/instant.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

char *timestamp_format(int64_t at, char out[TIMESTAMP_SIZE])
{
    char seconds[INSTANT_TEXT_SIZE];

    snprintf(out, TIMESTAMP_SIZE, "%.19s.%03uZ", instant_format(at / 1000, seconds),
             (unsigned)((uint64_t)at % 1000));
    return out;
}

static void add_signature(struct buf *record, const char *parent, const char *name,
                          const uint8_t signature[SIGNATURE_BYTES])
{
    struct buf text = {0};

    base64_add(&text, signature, SIGNATURE_BYTES);
    record->failed |= text.failed;
    order_insert(record, parent, name, buf_text(&text));
    buf_free(&text);
}

/* Closes the record's text, and makes it the canonical bytes of the signed record. The agent, if
 * there is one, signs the record's digest; the oracle signs that and what the agent made. */
static void sign(struct buf *record, const struct key *agent, const struct key *oracle,
                 struct digest *hash)
{
    uint8_t message[DIGEST_BYTES + SIGNATURE_BYTES], signature[SIGNATURE_BYTES];
    char text[DIGEST_TEXT_SIZE];

    emit_close(record, '}');
    order_members(record);
    memcpy(message, digest_of(record->data, record->len).bytes, DIGEST_BYTES);
    if ((agent != NULL && !signer_sign(agent, message, DIGEST_BYTES, message + DIGEST_BYTES)) ||
        !signer_sign(oracle, message, agent != NULL ? sizeof message : DIGEST_BYTES, signature)) {
        record->failed = true;
        return;
    }
    if (agent != NULL)
        add_signature(record, NULL, "agent_signature", message + DIGEST_BYTES);
    add_signature(record, agent != NULL ? "oracle_attestation" : NULL, "oracle_signature",
                  signature);
    *hash = digest_of(record->data, record->len);
    order_insert(record, NULL, "record_hash", digest_format(hash, text));
}

void recorder_store(struct intents *intents, struct fact_key key, struct buf *record)
{
    struct buf value = {.failed = record->failed};

    emit_int(&value, NULL, walk_count(intents->journal->walk) - 1);
    buf_add_text(&value, " ");
    buf_add(&value, record->data, record->len);
    queue_put(&intents->journal->queue, key, &value);
    buf_free(record);
}

void recorder_save(struct intents *intents)
{
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_int(&value, "records", intents->flight_records);
    emit_digest(&value, "head", &intents->flight_head);
    emit_int(&value, "swarms", intents->swarm_events);
    emit_int(&value, "holds", intents->last_hold);
    emit_close(&value, '}');
    queue_put(&intents->journal->queue, (struct fact_key){.kind = FACT_RECORDER}, &value);
}

bool recorder_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct intents *intents = context;

    (void)key;
    intents->flight_records = stored_int(value, "records", 0);
    intents->flight_head = stored_digest(value, "head");
    intents->swarm_events = stored_int(value, "swarms", 0);
    intents->last_hold = stored_int(value, "holds", 0);
    return true;
}

static void emit_previous(struct buf *record, int64_t sequence, const struct digest *head)
{
    if (sequence > 0)
        emit_digest(record, "previous_hash", head);
    else
        emit_string(record, "previous_hash", NULL);
}

/* Ties a record to its run, and to the entry that was the last when it was made. */
static void emit_place(struct buf *record, const struct journal *journal)
{
    emit_open(record, "journal", '{');
    emit_string(record, "runId", journal->header.run_id);
    emit_int(record, "seq", walk_count(journal->walk) - 1);
    emit_digest(record, "entry", walk_head(journal->walk));
    emit_close(record, '}');
}

void flight_begin(struct buf *record, const char *type, const char *agent, int64_t now)
{
    char time[TIMESTAMP_SIZE];

    emit_open(record, NULL, '{');
    emit_string(record, "event_type", type);
    emit_string(record, "timestamp", timestamp_format(now, time));
    if (agent != NULL)
        emit_string(record, "agent_id", agent);
}

void flight_end(struct intents *intents, struct buf *record)
{
    const struct key *oracle = signer_current();
    char id[32];

    snprintf(id, sizeof id, "fr-%" PRId64, intents->flight_records);
    emit_string(record, "record_id", id);
    emit_int(record, "sequence_number", intents->flight_records);
    emit_previous(record, intents->flight_records, &intents->flight_head);
    emit_place(record, intents->journal);
    emit_string(record, "oracle_id", oracle != NULL ? oracle->id : NULL);
    sign(record, NULL, oracle, &intents->flight_head);
    recorder_store(intents, (struct fact_key){FACT_FLIGHT, "", intents->flight_records++}, record);
    recorder_save(intents);
}

static void emit_states(struct buf *record, const struct intents *intents, struct intent *intent,
                        const struct trust *trust)
{
    struct trajectory *chain = &intent->trajectory;
    struct buf *state = &chain->state;

    if (chain->sequence > 0)
        emit_raw(record, "previous_state", state->data, state->len);
    else
        emit_string(record, "previous_state", NULL);
    buf_clear(state);
    emit_open(state, NULL, '{');
    emit_figure(state, "e_base", intent->terms.e_base);
    emit_figure(state, "e_trust", trust->value);
    emit_string(state, "location", intents->rules.zone);
    emit_string(state, "tier", tier_names[trust->tier]);
    emit_string(state, "lineage", "tethered");
    emit_int(state, "generation", chain->generation);
    emit_close(state, '}');
    emit_raw(record, "current_state", buf_text(state), state->len);
    record->failed |= state->failed;
}

void trajectory_append(struct intents *intents, struct intent *intent, struct buf *record,
                       int64_t now)
{
    const struct trust trust = trust_of(&intents->rules, intent, now);
    const char *name = intents_name(intents, intent->agent);
    const struct key *oracle = signer_current();
    struct trajectory *chain = &intent->trajectory;
    int64_t at = now > chain->at ? now : chain->at + 1;
    char id[64], time[TIMESTAMP_SIZE];

    snprintf(id, sizeof id, "tr-%s-%" PRId64, chain->id, chain->sequence);
    emit_string(record, "record_id", id);
    emit_string(record, "chain_id", chain->id);
    emit_string(record, "agent_id", name);
    emit_int(record, "sequence", chain->sequence);
    emit_string(record, "timestamp", timestamp_format(at, time));
    emit_previous(record, chain->sequence, &chain->head);
    emit_place(record, intents->journal);
    emit_states(record, intents, intent, &trust);
    emit_figure(record, "friction", trust.friction);
    emit_figure(record, "velocity", chain->sequence > 0 ? 1000.0 / (double)(at - chain->at) : 0);
    emit_open(record, "oracle_attestation", '{');
    emit_string(record, "oracle_id", oracle != NULL ? oracle->id : NULL);
    emit_string(record, "attestation_time", time);
    emit_open(record, "context_tensor", '{');
    emit_figure(record, "goal_stability", trust.stress);
    buf_add_text(record, "}}");
    sign(record, &intent->key, oracle, &chain->head);
    chain->sequence++;
    chain->at = at;
    recorder_store(intents, (struct fact_key){FACT_TRAJECTORY, name, chain->stored++}, record);
}

void trajectory_begin(struct intents *intents, struct intent *intent, int64_t now)
{
    struct trajectory *chain = &intent->trajectory;
    struct buf record = {.failed = !text_random(chain->id, NONCE_SIZE / 2)};

    chain->generation += chain->stored > 0;
    chain->sequence = 0;
    chain->sealed = false;
    emit_open(&record, NULL, '{');
    emit_string(&record, "ta_attestation", NULL);
    emit_open(&record, "action", '{');
    emit_string(&record, "action_type", "GENESIS");
    emit_int(&record, "action_risk", 0);
    emit_string(&record, "target", NULL);
    emit_string(&record, "result", "success");
    emit_open(&record, "details", '{');
    emit_string(&record, "key_custody", "proxy");
    emit_base64(&record, "agent_public_key", intent->key.public, KEY_BYTES);
    buf_add_text(&record, "}}");
    trajectory_append(intents, intent, &record, now);
}

void trajectory_seal(struct intents *intents, struct intent *intent, const char *why, int64_t now)
{
    struct trajectory *chain = &intent->trajectory;
    struct buf record = {0};

    if (chain->sealed)
        return;
    chain->sealed = true;
    flight_begin(&record, "chain_sealed", intents_name(intents, intent->agent), now);
    emit_string(&record, "reason", why);
    emit_string(&record, "chain_id", chain->id);
    emit_digest(&record, "chain_head", &chain->head);
    flight_end(intents, &record);
}
