#include "verifier/format/entry.h"

#include "verifier/format/kinds.h"

#include <stdlib.h>

struct entry_reader {
    struct shaper shaper;
    struct scanner scanner;
    struct buf canonical;
    struct shaped_entry shaped;
    enum event likely; /* That of the last entry which was read well. */
};

static bool has_detector_basis(const void *base)
{
    return basis_is_detector(((const struct entry *)base)->basis);
}

static bool is_act(const void *base)
{
    return ((const struct entry *)base)->decision == RESPONSE_ACT;
}

static bool is_refused(const void *base)
{
    const struct entry *entry = base;

    return entry->has_refused && entry->refused;
}

static bool is_refused_write(const void *base)
{
    return ((const struct entry *)base)->refused;
}

static bool has_user(const void *base)
{
    return ((const struct author *)base)->has_user;
}

static const struct condition with_detector = {has_detector_basis, "a detector_ basis"};
static const struct condition with_act = {is_act, "the decision \"act\""};
static const struct condition with_refused = {is_refused, "\"refused\": true"};
static const struct condition with_refused_write = {is_refused_write, "\"refused\": true"};
static const struct condition with_user = {has_user, "a \"user\""};

#define ROW(name, kind, field) MEMBER(name, kind, struct entry, field)
#define COUNTED_BY(field) .count_offset = offsetof(struct entry, field)
#define AT ROW("at", kind_instant, at)
#define EVENT ROW("event", kind_word, event), .words = event_names
#define PREV ROW("prev", kind_digest, prev)
#define SEQ ROW("seq", kind_integer, seq)

/* clang-format off */
static const struct member any_event[] = {
    {AT}, {ROW("event", kind_event, event), .words = event_names}, {PREV}, {SEQ}, {0},
};

static const struct member principals_members[] = {
    {MEMBER("chainDigest", kind_digest, struct author, chain)},
    {MEMBER("digest", kind_digest, struct author, digest)},
    {MEMBER("user", kind_user, struct author, user)},
    {0},
};

static const struct member writer_members[] = {
    {MEMBER("agent", kind_agent, struct author, agent)},
    {MEMBER("chainDigest", kind_digest, struct author, chain), .when = &with_user},
    {MEMBER("user", kind_user, struct author, user), MEMBER_OPTIONAL(struct author, has_user)},
    {0},
};

static const struct member *const shapes[] = {
    [EVENT_TOPOLOGY] = (const struct member[]){
        {AT},
        {ROW("edges", kind_edges, edges)},
        {EVENT}, {PREV}, {SEQ}, {0},
    },
    [EVENT_DELIVERY] = (const struct member[]){
        {AT},
        {ROW("bodyDigest", kind_digest, body_digest)},
        {ROW("dropped", kind_bool, dropped)},
        {ROW("edgeInForce", kind_bool, edge_in_force)},
        {EVENT}, {PREV},
        {ROW("receiver", kind_agent, receiver)},
        {ROW("sender", kind_agent, sender)},
        {SEQ}, {0},
    },
    [EVENT_DECISION] = (const struct member[]){
        {ROW("added", kind_edges, added)},
        {AT},
        {ROW("basis", kind_basis, basis), .words = basis_names},
        {ROW("detectorInputs", kind_names, detector_inputs), .when = &with_detector},
        {ROW("edges", kind_edges, edges)},
        {EVENT},
        {ROW("isolated", kind_agents, isolated), COUNTED_BY(isolated_count)},
        {PREV},
        {ROW("removed", kind_edges, removed)},
        {ROW("responseFunction", kind_word, response_function), .words = response_function_names},
        {ROW("riskEstimates", kind_estimates, risk_estimates), .when = &with_detector},
        {SEQ}, {0},
    },
    [EVENT_FALLBACK] = (const struct member[]){
        {AT},
        {ROW("edges", kind_edges, edges)},
        {ROW("error", kind_text, error)},
        {EVENT},
        {ROW("failurePosture", kind_word, posture), .words = posture_names},
        {PREV}, {SEQ}, {0},
    },
    [EVENT_RESTART] = (const struct member[]){
        {ROW("agent", kind_agent, agent)},
        {AT},
        {ROW("configAfter", kind_digest, config_after)},
        {ROW("configBefore", kind_digest, config_before)},
        {EVENT},
        {ROW("memoryCleared", kind_bool, memory_cleared)},
        {PREV},
        {ROW("remediated", kind_bool, remediated)},
        {SEQ}, {0},
    },
    [EVENT_ASSESSMENT] = (const struct member[]){
        {ROW("agent", kind_agent, agent)},
        {AT},
        {ROW("availability", kind_word, availability), .words = availability_names},
        {EVENT}, {PREV},
        {ROW("score", kind_score, score)},
        {SEQ},
        {ROW("witness", kind_word, witness), .words = witness_names},
        {0},
    },
    [EVENT_RESTORATION] = (const struct member[]){
        {ROW("admitted", kind_bool, admitted)},
        {ROW("agent", kind_agent, agent)},
        {AT}, {EVENT},
        {ROW("evidence", kind_digests, evidence), COUNTED_BY(evidence_count)},
        {PREV},
        {ROW("ruleDigest", kind_digest, rule_digest)},
        {SEQ},
        {ROW("threshold", kind_threshold, threshold)},
        {0},
    },
    [EVENT_RESPONSE] = (const struct member[]){
        {ROW("actedAt", kind_instant, acted_at), .when = &with_act},
        {ROW("alertAt", kind_instant, alert_at)},
        {AT},
        {ROW("authority", kind_text, authority)},
        {ROW("decision", kind_word, decision), .words = response_decision_names},
        {EVENT}, {PREV},
        {ROW("reason", kind_text, reason)},
        {SEQ}, {0},
    },
    [EVENT_TOOL_CALL] = (const struct member[]){
        {ROW("agent", kind_agent, agent)},
        {AT},
        {ROW("authorityChainDigest", kind_digest, authority_chain),
         MEMBER_OPTIONAL(struct entry, has_authority_chain), .since = REVISION_1_3},
        {EVENT},
        {ROW("grantChainDigest", kind_digest, grant_chain),
         MEMBER_OPTIONAL(struct entry, has_grant_chain)},
        {PREV},
        {ROW("refusalReason", kind_text, refusal_reason), .when = &with_refused},
        {ROW("refused", kind_bool, refused), MEMBER_OPTIONAL(struct entry, has_refused)},
        {SEQ},
        {ROW("tool", kind_text, tool)},
        {0},
    },
    [EVENT_REFUSAL] = (const struct member[]){
        {AT},
        {ROW("bodyDigest", kind_digest, body_digest)},
        {EVENT}, {PREV},
        {ROW("reasonCode", kind_code, reason_code), .words = reason_code_names},
        {ROW("receiver", kind_agent, receiver)},
        {ROW("sender", kind_agent, sender)},
        {SEQ}, {0},
    },
    [EVENT_RETRIEVAL] = (const struct member[]){
        {ROW("admitted", kind_bool, admitted)},
        {ROW("agent", kind_agent, agent)},
        {AT},
        {ROW("documentDigest", kind_digest, document)},
        {EVENT}, {PREV},
        {ROW("proof", kind_proof, proof), COUNTED_BY(proof_count)},
        {SEQ}, {0},
    },
    [EVENT_WRITE] = (const struct member[]){
        {ROW("agent", kind_agent, agent)},
        {AT}, {EVENT},
        {ROW("keyDigest", kind_digest, key)},
        {ROW("permitValueDigest", kind_digest, permitted_value),
         MEMBER_OPTIONAL(struct entry, has_permit)},
        {PREV},
        {ROW("principals", kind_object, author), .members = principals_members,
         MEMBER_OPTIONAL(struct entry, author.has_user)},
        {ROW("refusalReason", kind_text, refusal_reason), .when = &with_refused_write},
        {ROW("refused", kind_bool, refused)},
        {SEQ},
        {ROW("store", kind_text, store)},
        {ROW("valueDigest", kind_digest, value)},
        {0},
    },
    [EVENT_STORE_READ] = (const struct member[]){
        {ROW("agent", kind_agent, agent)},
        {AT}, {EVENT},
        {ROW("keyDigest", kind_digest, key)},
        {PREV},
        {ROW("refusalReason", kind_text, refusal_reason), .when = &with_refused},
        {ROW("refused", kind_bool, refused), MEMBER_OPTIONAL(struct entry, has_refused)},
        {SEQ},
        {ROW("store", kind_text, store)},
        {ROW("valueDigest", kind_digest, value)},
        {ROW("writer", kind_object, author), .members = writer_members},
        {0},
    },
};
/* clang-format on */

struct entry_reader *entry_reader_new(const struct header *header)
{
    struct entry_reader *reader = calloc(1, sizeof *reader);

    if (reader != NULL)
        reader->shaper = (struct shaper){.header = header, .revision = header->edition.revision};
    return reader;
}

void entry_reader_free(struct entry_reader *reader)
{
    if (reader == NULL)
        return;
    shaper_free(&reader->shaper);
    scanner_free(&reader->scanner);
    buf_free(&reader->canonical);
    free(reader);
}

static void derive_store_digests(struct shaper *shaper, struct entry *entry)
{
    struct buf text = {0};

    if (entry->event == EVENT_WRITE)
        entry->author.agent = entry->agent;
    shape_write(shaper->header, writer_members, &entry->author, &text);
    entry->author_id = digest_of(text.data, text.len);
    buf_consume(&text, text.len);
    buf_add(&text, &entry->key, sizeof entry->key);
    buf_add_text(&text, entry->store);
    entry->slot = digest_of(text.data, text.len);
    if (text.failed)
        finding_no_memory(shaper->finding);
    buf_free(&text);
}

static const struct entry empty;

static void read_members(struct shaper *shaper, const struct node *object, struct entry *entry)
{
    const struct node *name = node_member(object, "event");
    int event = name != NULL && name->type == NODE_STRING
                    ? vocabulary_find_bytes(event_names, name->text, name->len)
                    : -1;

    *entry = empty;
    if (object->type != NODE_OBJECT)
        finding_set(shaper->finding, RULE_RECORD_MALFORMED, FINDING_NO_ENTRY,
                    "an entry should be an object");
    else if (event < 0 || event_since[event] > shaper->revision)
        shape_read_some(shaper, any_event, object, entry);
    else if (shape_read(shaper, shapes[event], object, entry) && entry->store != NULL)
        derive_store_digests(shaper, entry);
}

/* Makes `canonical` the shaped entry's bytes. */
static enum rule use_own_bytes(struct entry_reader *reader, struct finding *finding)
{
    reader->shaped.canonical = reader->canonical.data;
    reader->shaped.canonical_len = reader->canonical.len;
    return reader->canonical.failed ? finding_no_memory(finding) : RULE_NONE;
}

enum rule entry_read_scanned(struct entry_reader *reader, const struct scanner *scanner,
                             const struct shaped_entry **out, struct finding *finding)
{
    struct shaped_entry *shaped = &reader->shaped;

    if (shape_begin(&reader->shaper, scanner, finding))
        read_members(&reader->shaper, scanner->nodes, &shaped->entry);
    if (finding->rule != RULE_NONE)
        return finding->rule;
    if (scanner->verbatim) {
        shaped->canonical = scanner->start;
        shaped->canonical_len = (size_t)(scanner->at - scanner->start);
    } else {
        buf_clear(&reader->canonical);
        entry_write(&shaped->entry, reader->shaper.header, &reader->canonical);
        if (use_own_bytes(reader, finding) != RULE_NONE)
            return finding->rule;
    }
    shaped->digest = digest_of(shaped->canonical, shaped->canonical_len);
    reader->likely = shaped->entry.event;
    *out = shaped;
    return RULE_NONE;
}

const struct shaped_entry *entry_read_plain(struct entry_reader *reader, const char *text,
                                            size_t len)
{
    struct shaped_entry *shaped = &reader->shaped;
    const char *after;

    shaped->entry = empty;
    after =
        shape_read_plain(&reader->shaper, shapes[reader->likely], text, text + len, &shaped->entry);
    if (after == NULL || shaped->entry.event != reader->likely || shaped->entry.store != NULL)
        return NULL;
    shaped->canonical = text;
    shaped->canonical_len = (size_t)(after - text);
    shaped->digest = digest_of(text, shaped->canonical_len);
    return shaped;
}

enum rule entry_read(struct entry_reader *reader, const char *text, size_t len,
                     const struct shaped_entry **out, struct finding *finding)
{
    const struct shaped_entry *plain = len > 0 ? entry_read_plain(reader, text, len) : NULL;

    if (plain != NULL && plain->canonical_len == len) {
        finding_clear(finding);
        *out = plain;
    } else if (shape_scan(&reader->scanner, text, len, finding) != RULE_NONE ||
               entry_read_scanned(reader, &reader->scanner, out, finding) != RULE_NONE) {
        return finding->rule;
    }
    /* The entry must outlive `text`, which may itself be the bytes of the last reading. */
    if (reader->shaped.canonical == reader->canonical.data)
        return RULE_NONE;
    buf_clear(&reader->canonical);
    buf_add(&reader->canonical, reader->shaped.canonical, reader->shaped.canonical_len);
    return use_own_bytes(reader, finding);
}

void entry_write(const struct entry *entry, const struct header *header, struct buf *out)
{
    shape_write(header, shapes[entry->event], entry, out);
}
