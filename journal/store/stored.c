#include "journal/store/stored.h"

#include <errno.h>
#include <math.h>
#include <string.h>

struct reading {
    object_visitor *visit;
    void *context;
};

static bool visit_fact(void *context, const struct fact *fact, struct fault *fault)
{
    const struct reading *reading = context;
    cJSON *value;
    bool ok;

    /* Only errno tells a failed allocation from bad text, in cJSON and in the visitors. */
    errno = 0;
    value = cJSON_ParseWithLength(fact->value, fact->len);
    ok = cJSON_IsObject(value) && reading->visit(reading->context, &fact->key, value);
    if (!ok && errno == ENOMEM)
        (void)FAULT_NO_MEMORY(fault);
    cJSON_Delete(value);
    return ok || FAULT(fault, FAULT_DAMAGED, "a stored fact of kind \"%s\" cannot be read",
                       fact->key.kind);
}

bool stored_objects(struct store *store, int64_t run, struct fact_key query, object_visitor *visit,
                    void *context, struct fault *fault)
{
    return store_read_facts(store, run, query, visit_fact, &(struct reading){visit, context},
                            fault);
}

const char *stored_string(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
}

int64_t stored_int(const cJSON *object, const char *name, int64_t otherwise)
{
    double value = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, name));

    return fabs(value) <= 0x1p53 ? (int64_t)value : otherwise;
}

bool stored_flag(const cJSON *object, const char *name)
{
    return cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, name));
}

struct digest stored_digest(const cJSON *object, const char *name)
{
    const char *text = stored_string(object, name);
    struct digest digest;

    return text != NULL && digest_parse(text, strlen(text), &digest) ? digest : (struct digest){0};
}
