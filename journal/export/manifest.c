#include "journal/export/manifest.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "journal/withdrawals.h"

#include <string.h>

struct manifest {
    struct store *store;
    int64_t run;
    struct buf *out;
    struct fault *fault;
    int64_t entries;
    const char *const *types; /* The types of note that are being listed. */
};

static bool add_note(void *context, const struct fact_key *key, const cJSON *note)
{
    const char *type = stored_string(note, "type");
    struct manifest *manifest = context;

    (void)key;
    if (type != NULL && vocabulary_find(manifest->types, type) >= 0 &&
        stored_int(note, "seq", 0) < manifest->entries)
        emit_canonical(manifest->out, NULL, note);
    return type != NULL;
}

/* Only policies are copied, because the rest of the settings holds credentials for upstreams. */
static bool add_policies(void *context, const struct fact_key *key, const cJSON *config)
{
    const cJSON *agents = cJSON_GetObjectItemCaseSensitive(config, "agents");
    struct manifest *manifest = context;
    cJSON *policies = cJSON_CreateObject(), *agent;
    bool ok = policies != NULL;

    (void)key;
    cJSON_ArrayForEach (agent, agents) {
        cJSON *policy = cJSON_GetObjectItemCaseSensitive(agent, "policy");

        ok = ok && (!cJSON_IsObject(policy) ||
                    cJSON_AddItemReferenceToObject(policies, agent->string, policy));
    }
    if (ok)
        emit_canonical(manifest->out, "policies", policies);
    cJSON_Delete(policies);
    return ok;
}

static bool add_throttled(void *context, const struct fact_key *key, const cJSON *usage)
{
    if (stored_int(usage, "throttled", 0) > 0)
        emit_int(((struct manifest *)context)->out, key->name, stored_int(usage, "throttled", 0));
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

static bool add_principal(void *out, const struct fact_key *key, const cJSON *config)
{
    (void)key;
    if (stored_string(config, "principal") != NULL)
        emit_string(out, "principal", stored_string(config, "principal"));
    return true;
}

static bool add_roles(void *out, const struct fact_key *key, const cJSON *config)
{
    const cJSON *roles = cJSON_GetObjectItemCaseSensitive(config, "roles");

    (void)key;
    if (cJSON_IsObject(roles))
        emit_canonical(out, "roles", roles);
    return true;
}

static bool add_stores(void *out, const struct fact_key *key, const cJSON *config)
{
    const cJSON *tools = cJSON_GetObjectItemCaseSensitive(config, "tools"), *tool;
    size_t count = 0;

    (void)key;
    cJSON_ArrayForEach (tool, tools) {
        if (!stored_flag(tool, "shared"))
            continue;
        if (count++ == 0)
            emit_open(out, "stores", '[');
        emit_string(out, NULL, tool->string);
    }
    if (count > 0)
        emit_close(out, ']');
    return true;
}

bool manifest_emit_stores(struct store *store, int64_t run, struct buf *out, struct fault *fault)
{
    return stored_objects(store, run, (struct fact_key){.kind = FACT_CONFIG}, add_stores, out,
                          fault);
}

struct unposted {
    struct buf *out;
    int64_t entries;
    struct buf last; /* The name of the last fact that was listed. */
};

static bool add_unposted(void *context, const struct fact_key *key, const cJSON *pair)
{
    struct unposted *unposted = context;

    if (key->number >= unposted->entries || strcmp(key->name, buf_text(&unposted->last)) == 0)
        return true;
    if (unposted->last.len == 0)
        emit_open(unposted->out, "unpostedResults", '[');
    emit_canonical(unposted->out, NULL, pair);
    buf_clear(&unposted->last);
    buf_add_text(&unposted->last, key->name);
    unposted->out->failed |= unposted->last.failed;
    return true;
}

bool manifest_emit_unposted(struct store *store, int64_t run, int64_t entries, struct buf *out,
                            struct fault *fault)
{
    struct unposted unposted = {out, .entries = entries};
    const bool ok = stored_objects(store, run, (struct fact_key){.kind = FACT_UNPOSTED},
                                   add_unposted, &unposted, fault);

    if (unposted.last.len > 0)
        emit_close(out, ']');
    buf_free(&unposted.last);
    return ok;
}

#define TYPES(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool read_facts(struct manifest *manifest, const char *kind, object_visitor *add)
{
    return stored_objects(manifest->store, manifest->run, (struct fact_key){.kind = kind}, add,
                          manifest, manifest->fault);
}

static bool emit_notes(struct manifest *manifest, const char *key, const char *const *types)
{
    manifest->types = types;
    emit_open(manifest->out, key, '[');
    bool ok = read_facts(manifest, FACT_NOTE, add_note);

    emit_close(manifest->out, ']');
    return ok;
}

static bool emit_policies(struct manifest *manifest)
{
    const size_t before = manifest->out->len;
    bool ok = read_facts(manifest, FACT_CONFIG, add_policies);

    if (manifest->out->len == before)
        emit_raw(manifest->out, "policies", "{}", 2);
    return ok;
}

static bool emit_throttled(struct manifest *manifest)
{
    emit_open(manifest->out, "throttled", '{');
    bool ok = read_facts(manifest, FACT_USAGE, add_throttled);

    emit_close(manifest->out, '}');
    return ok;
}

/* The text is canonical as it is written: members come in the order of their names, and the store
 * gives documents and agents in that order too. */
bool manifest_write(struct store *store, const struct run_row *row,
                    const struct export_outline *outline, const struct buf *files, struct buf *out,
                    struct fault *fault)
{
    struct manifest manifest = {store, row->key, out, fault, .entries = (int64_t)outline->log.size};
    struct withdrawals withdrawals = {0};
    bool ok = withdrawals_read(&withdrawals, store, row->key, fault);

    emit_open(out, NULL, '{');
    emit_key(out, "claimsDeclared");
    claims_write(&outline->declared, out);
    withdrawals_emit(out, "claimsWithdrawn", &withdrawals, manifest.entries);
    emit_open(out, "documents", '{');
    ok = ok && store_read_facts(store, row->key, (struct fact_key){.kind = FACT_DOCUMENT},
                                add_document, out, fault);
    emit_close(out, '}');
    emit_int(out, "entries", manifest.entries);
    if (files->len > 0)
        buf_printf(out, ",\"files\":{%s}", files->data);
    ok = ok && emit_notes(&manifest, "outages", TYPES("outage", "outage-ended", "fallback")) &&
         emit_policies(&manifest) && emit_notes(&manifest, "policyChanges", TYPES("policy")) &&
         emit_predecessor(out, store, row->key, fault) &&
         stored_objects(store, row->key, (struct fact_key){.kind = FACT_CONFIG}, add_principal, out,
                        fault);
    emit_string(out, "producer", "cordon " CORDON_VERSION);
    emit_string(out, "revision", "1.2");
    ok = ok && stored_objects(store, row->key, (struct fact_key){.kind = FACT_CONFIG}, add_roles,
                              out, fault);
    emit_string(out, "runId", row->run_id);
    emit_bool(out, "sealed", row->sealed && manifest.entries == row->entries);
    ok = ok && manifest_emit_stores(store, row->key, out, fault) && emit_throttled(&manifest) &&
         emit_notes(&manifest, "tokenChanges", TYPES("token-replaced", "token-revoked")) &&
         manifest_emit_unposted(store, row->key, manifest.entries, out, fault) &&
         emit_notes(&manifest, "upstreamChanges", TYPES("upstream"));
    emit_close(out, '}');
    return ok && (!out->failed || FAULT_NO_MEMORY(fault));
}
