#include "verifier/evidence/attested.h"

#include "verifier/base/base64.h"
#include "verifier/base/quote.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    /* A record wraps an agent's parameters, which may be as deep as any request. */
    MOST_DEPTH = SCAN_MAX_DEPTH + 8
};

/* A member in an object's text: from its key, and from its value, to its end. */
struct place {
    const char *key;
    const char *value;
    const char *end;
};

bool attested_deny(struct attested *record, enum rule rule, const char *format, ...)
{
    char cause[sizeof record->finding->detail];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    finding_set(record->finding, rule, FINDING_NO_ENTRY, "line %" PRId64 ": %s", record->line,
                cause);
    return false;
}

static bool malformed(struct attested *record, const char *path)
{
    return attested_deny(record, RULE_ATTESTATION_MALFORMED, "\"%s\" is missing or ill-formed",
                         path);
}

static bool no_memory(struct attested *record)
{
    finding_no_memory(record->finding);
    return false;
}

const struct node *attested_find(const struct attested *record, const char *path)
{
    const struct node *node = record->scanner.nodes;

    while (node != NULL && *path != '\0') {
        size_t len = strcspn(path, ".");
        char name[32];

        (void)snprintf(name, sizeof name, "%.*s", (int)len, path);
        node = node_member(node, name);
        path += len + (path[len] == '.');
    }
    return node;
}

const struct node *attested_need(struct attested *record, const char *path, enum node_type type)
{
    const struct node *node = attested_find(record, path);

    if (node != NULL && node->type == type)
        return node;
    malformed(record, path);
    return NULL;
}

bool attested_digest(struct attested *record, const char *path, struct digest *out)
{
    const struct node *node = attested_need(record, path, NODE_STRING);

    return node != NULL && (digest_parse(node->text, node->len, out) || malformed(record, path));
}

bool attested_base64(struct attested *record, const char *path, uint8_t *out, size_t len)
{
    const struct node *node = attested_need(record, path, NODE_STRING);
    struct buf *bytes = &record->decoded;

    if (node == NULL)
        return false;
    buf_clear(bytes);
    buf_add(bytes, node->text, node->len);
    if (bytes->failed)
        return no_memory(record);
    if (node->len == 0 || !base64_decode(bytes) || bytes->len != len)
        return malformed(record, path);
    memcpy(out, bytes->data, len);
    return true;
}

/* Finds a member in the object that starts at `at`, which is known to be JSON. */
static bool locate(struct attested *record, const char *at, const char *end, const char *name,
                   struct place *out)
{
    const struct scan_options options = {.max_depth = MOST_DEPTH, .discard = true};
    struct scanner *probe = &record->probe;

    for (char before = '{'; at < end && *at == before; before = ',') {
        bool found;

        out->key = at + 1;
        if (!scan_value(probe, out->key, (size_t)(end - out->key), options) || *probe->at != ':')
            break;
        found = node_is(probe->nodes, name);
        out->value = probe->at + 1;
        if (!scan_value(probe, out->value, (size_t)(end - out->value), options))
            break;
        at = out->end = probe->at;
        if (found)
            return true;
    }
    if (probe->status == SCAN_NO_MEMORY)
        no_memory(record);
    else
        attested_deny(record, RULE_ATTESTATION_MALFORMED,
                      "\"%s\" is missing, or the record is not in canonical form", name);
    return false;
}

bool attested_fingerprint(struct attested *record, const char *name, struct digest *out)
{
    struct place place;

    if (!locate(record, record->text, record->text + record->len, name, &place))
        return false;
    *out = digest_of(place.value, (size_t)(place.end - place.value));
    return true;
}

/* Takes a member and one comma out of `covered`. `parent` is NULL at the top. */
static bool cut(struct attested *record, const char *parent, const char *name)
{
    struct buf *text = &record->covered;
    const char *end = text->data + text->len;
    struct place place = {.value = text->data};

    if ((parent != NULL && !locate(record, place.value, end, parent, &place)) ||
        !locate(record, place.value, end, name, &place))
        return false;
    if (place.key[-1] == ',')
        place.key--;
    else if (*place.end == ',')
        place.end++;
    memmove(text->data + (place.key - text->data), place.end, (size_t)(end - place.end) + 1);
    text->len -= (size_t)(place.end - place.key);
    return true;
}

bool attested_read(struct attested *record, const char *text, size_t len)
{
    const struct scan_options options = {.flaws = FLAW_REPEATED_KEY, .max_depth = MOST_DEPTH};
    struct scanner *scanner = &record->scanner;
    struct digest found;

    record->line++;
    record->text = text;
    record->len = len;
    buf_clear(&record->covered);
    buf_add(&record->covered, text, len);
    if (!scan_document(scanner, text, len, options) && scanner->status != SCAN_NO_MEMORY)
        return attested_deny(record, RULE_ATTESTATION_MALFORMED, "%s", scanner->problem);
    if (scanner->status == SCAN_NO_MEMORY || record->covered.failed)
        return no_memory(record);
    if (scanner->flaw != FLAW_NONE)
        return attested_deny(record, RULE_ATTESTATION_MALFORMED, "%s", scanner->flaw_text);
    if (!attested_digest(record, "record_hash", &record->hash) || !cut(record, NULL, "record_hash"))
        return false;
    found = digest_of(record->covered.data, record->covered.len);
    return digest_equal(&found, &record->hash) ||
           attested_deny(record, RULE_ATTESTATION_HASH_MISMATCH,
                         "record_hash is not the digest of the rest of the record");
}

static const struct key *find_oracle(struct attested *record, const char *path, struct keys keys)
{
    const struct node *id = attested_need(record, path, NODE_STRING);

    if (id == NULL)
        return NULL;
    for (size_t i = 0; i < keys.count; i++) {
        if (node_is(id, keys.items[i].id))
            return &keys.items[i];
    }
    attested_deny(record, RULE_ATTESTATION_KEY_UNKNOWN,
                  "it names the signing key %s, which was not given: if that is an earlier key of "
                  "the operator's, add it with another --key",
                  quote_bytes(id->text, id->len).text);
    return NULL;
}

bool attested_check_signatures(struct attested *record, const struct key *agent,
                               struct keys oracles)
{
    const bool dual = agent != NULL;
    const char *id = dual ? "oracle_attestation.oracle_id" : "oracle_id";
    const struct key *oracle = oracles.waived ? NULL : find_oracle(record, id, oracles);
    uint8_t message[DIGEST_BYTES + SIGNATURE_BYTES], signature[SIGNATURE_BYTES];
    struct digest digest;

    if ((oracle == NULL && !oracles.waived) ||
        !attested_base64(record, dual ? "oracle_attestation.oracle_signature" : "oracle_signature",
                         signature, sizeof signature) ||
        !cut(record, dual ? "oracle_attestation" : NULL, "oracle_signature"))
        return false;
    if (dual &&
        (!attested_base64(record, "agent_signature", message + DIGEST_BYTES, SIGNATURE_BYTES) ||
         !cut(record, NULL, "agent_signature")))
        return false;
    digest = digest_of(record->covered.data, record->covered.len);
    memcpy(message, digest.bytes, DIGEST_BYTES);
    if (dual && !key_verifies(agent, message, DIGEST_BYTES, message + DIGEST_BYTES))
        return attested_deny(record, RULE_ATTESTATION_SIGNATURE_INVALID,
                             "the agent's signature is not by the key in its GENESIS record");
    return oracles.waived ||
           key_verifies(oracle, message, dual ? sizeof message : DIGEST_BYTES, signature) ||
           attested_deny(record, RULE_ATTESTATION_SIGNATURE_INVALID,
                         "the oracle's signature is not by the key %s", oracle->id);
}

void attested_free(struct attested *record)
{
    scanner_free(&record->scanner);
    scanner_free(&record->probe);
    buf_free(&record->covered);
    buf_free(&record->decoded);
}
