#include "journal/export/manifest.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "journal/withdrawals.h"

#include <string.h>

struct manifest {
    struct buf text;
    int64_t entries;
    const char *const *types; /* Of the notes in hand. */
};

static bool add_note(void *context, const struct fact_key *key, const cJSON *note)
{
    const char *type = stored_string(note, "type");
    struct manifest *manifest = context;

    (void)key;
    if (type != NULL && vocabulary_find(manifest->types, type) >= 0 &&
        stored_int(note, "seq", 0) < manifest->entries)
        emit_canonical(&manifest->text, NULL, note);
    return type != NULL;
}

/* The rest of the settings holds the credentials for upstreams. */
static bool add_policies(void *context, const struct fact_key *key, const cJSON *config)
{
    const cJSON *agents = cJSON_GetObjectItemCaseSensitive(config, "agents");
    const cJSON *agent;

    (void)key;
    cJSON_ArrayForEach (agent, agents) {
        const cJSON *policy = cJSON_GetObjectItemCaseSensitive(agent, "policy");

        if (cJSON_IsObject(policy))
            emit_canonical(&((struct manifest *)context)->text, agent->string, policy);
    }
    return true;
}

static bool add_throttled(void *context, const struct fact_key *key, const cJSON *usage)
{
    if (stored_int(usage, "throttled", 0) > 0)
        emit_int(&((struct manifest *)context)->text, key->name, stored_int(usage, "throttled", 0));
    return true;
}

static bool add_document(void *text, const struct fact *document, struct fault *fault)
{
    const struct digest digest = digest_of(document->value, document->len);
    char name[DIGEST_TEXT_SIZE];

    emit_raw(text, document->key.name, document->value, document->len);
    return strcmp(digest_format(&digest, name), document->key.name) == 0 ||
           FAULT(fault, FAULT_DAMAGED, "a stored document does not have its digest");
}

static bool add_predecessor(void *text, const struct fact_key *key, const cJSON *predecessor)
{
    (void)key;
    emit_canonical(text, "predecessor", predecessor);
    return true;
}

static bool emit_predecessor(struct buf *out, struct store *store, int64_t run, struct fault *fault)
{
    const size_t before = out->len;
    bool ok = stored_objects(store, run, (struct fact_key){FACT_PREDECESSOR, "", 0},
                             add_predecessor, out, fault);

    if (out->len == before)
        emit_string(out, "predecessor", NULL);
    return ok;
}

#define TYPES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct section {
    const char *name;
    const char *brackets;
    const char *kind;
    object_visitor *add;
    const char *const *types;
} sections[] = {
    {"outages", "[]", FACT_NOTE, add_note, TYPES("outage", "outage-ended", "fallback")},
    {"policies", "{}", FACT_CONFIG, add_policies, NULL},
    {"policyChanges", "[]", FACT_NOTE, add_note, TYPES("policy")},
    {"tokenChanges", "[]", FACT_NOTE, add_note, TYPES("token-replaced", "token-revoked")},
    {"upstreamChanges", "[]", FACT_NOTE, add_note, TYPES("upstream")},
    {"throttled", "{}", FACT_USAGE, add_throttled, NULL},
};

static bool write_members(struct manifest *manifest, struct store *store, const struct run_row *row,
                          const struct export_outline *outline, struct fault *fault)
{
    struct withdrawals withdrawals = {0};
    struct buf *out = &manifest->text;

    emit_string(out, "producer", "cordon " CORDON_VERSION);
    emit_string(out, "revision", "1.2");
    emit_string(out, "runId", row->run_id);
    emit_int(out, "entries", manifest->entries);
    emit_bool(out, "sealed", row->sealed && manifest->entries == row->entries);
    if (!emit_predecessor(out, store, row->key, fault))
        return false;
    emit_key(out, "claimsDeclared");
    claims_write(&outline->declared, out);
    if (!withdrawals_read(&withdrawals, store, row->key, fault))
        return false;
    withdrawals_emit(out, "claimsWithdrawn", &withdrawals, manifest->entries);
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        manifest->types = section->types;
        emit_open(out, section->name, section->brackets[0]);
        if (!stored_objects(store, row->key, (struct fact_key){.kind = section->kind}, section->add,
                            manifest, fault))
            return false;
        emit_close(out, section->brackets[1]);
    }
    emit_open(out, "documents", '{');
    if (!store_read_facts(store, row->key, (struct fact_key){.kind = FACT_DOCUMENT}, add_document,
                          out, fault))
        return false;
    emit_close(out, '}');
    return true;
}

bool manifest_write(struct store *store, const struct run_row *row,
                    const struct export_outline *outline, const struct buf *files, struct buf *out,
                    struct fault *fault)
{
    struct manifest manifest = {.entries = (int64_t)outline->log.size};
    cJSON *value = NULL;
    bool ok;

    emit_open(&manifest.text, NULL, '{');
    ok = write_members(&manifest, store, row, outline, fault);
    if (files->len > 0)
        buf_printf(&manifest.text, ",\"files\":{%s}", files->data);
    emit_close(&manifest.text, '}');
    ok = ok && ((value = cJSON_ParseWithLength(manifest.text.data, manifest.text.len)) != NULL ||
                FAULT_NO_MEMORY(fault));
    if (ok)
        emit_canonical(out, NULL, value);
    cJSON_Delete(value);
    buf_free(&manifest.text);
    return ok;
}
