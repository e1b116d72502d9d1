/* The signed records: each agent's trajectory chain, of actions that ran, and the run's flight
 * recorder, of all else. The proxy signs as the oracle with its signing key, and holds the agents'.
 */
#ifndef CORDON_PROXY_INTENT_RECORDER_H
#define CORDON_PROXY_INTENT_RECORDER_H

#include "proxy/intent/state.h"

enum {
    TIMESTAMP_SIZE = 25
};

/* To the millisecond. Returns `out`. */
char *timestamp_format(int64_t at, char out[TIMESTAMP_SIZE]);

/* Between these two the caller emits the record's own members. `agent` may be NULL. */
void flight_begin(struct buf *record, const char *type, const char *agent, int64_t now);
void flight_end(struct intents *intents, struct buf *record);
/* Stores a record for the routes that page through them, and frees it. */
void recorder_store(struct intents *intents, struct fact_key key, struct buf *record);
/* Stores the counts in struct intents. */
void recorder_save(struct intents *intents);
/* An object_visitor for FACT_RECORDER, with the intents as its context. */
bool recorder_load(void *context, const struct fact_key *key, const cJSON *value);

/* Starts the agent's next chain, with its GENESIS record. */
void trajectory_begin(struct intents *intents, struct intent *intent, int64_t now);
/* The caller has opened the record and emitted "action" and "ta_attestation". Frees it. */
void trajectory_append(struct intents *intents, struct intent *intent, struct buf *record,
                       int64_t now);
void trajectory_seal(struct intents *intents, struct intent *intent, const char *why, int64_t now);

#endif
