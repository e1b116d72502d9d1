/* Reading facts whose value is a JSON object. */
#ifndef CORDON_JOURNAL_STORE_STORED_H
#define CORDON_JOURNAL_STORE_STORED_H

#include "journal/store/store.h"

#include <cJSON.h>

/* Borrows the value for the call. False means that it makes no sense: the store is damaged. */
typedef bool object_visitor(void *context, const struct fact_key *key, const cJSON *value);

MUST_USE bool stored_objects(struct store *store, int64_t run, struct fact_key query,
                             object_visitor *visit, void *context, struct fault *fault);
/* NULL when the member is absent or is not a string. */
const char *stored_string(const cJSON *object, const char *name);
int64_t stored_int(const cJSON *object, const char *name, int64_t otherwise);
bool stored_flag(const cJSON *object, const char *name);
/* All zeros when the member is no digest. */
struct digest stored_digest(const cJSON *object, const char *name);

#endif
