#include "verifier/format/header.h"

#include "verifier/format/kinds.h"

#include <stdlib.h>
#include <string.h>

enum enforcement {
    ADVISORY,
    ENFORCED
};

/* A header as its table sees it. It owns nothing. */
struct header_view {
    struct header header;
    enum enforcement enforcement;
};

static const char *const enforcement_names[] = {"advisory", "enforced", NULL};

#define CLAIM(claim, name, kind, field, revision)                                                  \
    [claim] = {MEMBER(name, kind, struct claims, field),                                           \
               MEMBER_OPTIONAL(struct claims, stated[claim]), .since = (revision)}
#define BOOL_CLAIM(claim, name) CLAIM(claim, name, kind_bool, made[claim], REVISION_1_2)
#define STORE_CLAIM(claim, name) CLAIM(claim, name, kind_bool, made[claim], REVISION_2_0)

static const struct member claim_members[CLAIM_ANY_COUNT + 1] = {
    BOOL_CLAIM(CLAIM_AUTHORITY_CHAIN_CHECKED, "authorityChainChecked"),
    BOOL_CLAIM(CLAIM_CHANNELS_CLOSED, "channelsClosed"),
    BOOL_CLAIM(CLAIM_DEFENDED_THROUGHOUT, "defendedThroughout"),
    BOOL_CLAIM(CLAIM_DETECTOR_DRIVEN, "detectorDriven"),
    CLAIM(CLAIM_RESPONSE_BOUND_SECONDS, "responseBoundSeconds", kind_count, response_bound_seconds,
          REVISION_1_2),
    BOOL_CLAIM(CLAIM_RESTORATION_GATED, "restorationGated"),
    BOOL_CLAIM(CLAIM_RETRIEVAL_ATTESTED, "retrievalAttested"),
    STORE_CLAIM(CLAIM_WRITES_ATTRIBUTED, "writesAttributed"),
    STORE_CLAIM(CLAIM_WRITES_BOUND, "writesBound"),
};

#define ROW(name, kind, field) MEMBER(name, kind, struct header_view, field)

enum {
    ROWS_BEFORE_ENTRIES = 5
};

static const struct member header_members[] = {
    {ROW("agents", kind_names, header.agents)},
    {ROW("claims", kind_object, header.claims), .members = claim_members},
    {ROW("componentProfileDigest", kind_digest, header.component_profile),
     MEMBER_OPTIONAL(struct header_view, header.has_component_profile)},
    {ROW("contractId", kind_contract, header.second_host), .constant = JOURNAL_CONTRACT_ID},
    {ROW("enforcement", kind_word, enforcement), .words = enforcement_names},
    [ROWS_BEFORE_ENTRIES] = {ROW("messageFields", kind_names, header.message_fields)},
    {ROW("runId", kind_string, header.run_id)},
    {ROW("snapshotRoot", kind_digest, header.snapshot_root),
     MEMBER_OPTIONAL(struct header_view, header.has_snapshot_root)},
    {0},
};

const char *claim_name(enum claim claim)
{
    return claim_members[claim].name;
}

void claims_write(const struct claims *claims, struct buf *out)
{
    shape_write(NULL, claim_members, claims, out);
}

bool names_find(const struct names *names, const char *name, uint32_t *index)
{
    return names_find_bytes(names, name, strlen(name), index);
}

bool names_find_bytes(const struct names *names, const char *name, size_t len, uint32_t *index)
{
    size_t low = 0;
    size_t high = names->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const char *item = names->items[middle];
        size_t same = 0;

        while (same < len && item[same] != '\0' && item[same] == name[same])
            same++;
        if (same == len && item[same] == '\0') {
            *index = (uint32_t)middle;
            return true;
        }
        if (same < len && (uint8_t)item[same] < (uint8_t)name[same])
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* Leaves `items` NULL where the member was absent. */
static bool copy_names(const struct names *names, struct names *out)
{
    if (names->items == NULL)
        return true;
    if ((out->items = calloc(names->count + 1, sizeof *out->items)) == NULL)
        return false;
    for (; out->count < names->count; out->count++) {
        if ((out->items[out->count] = strdup(names->items[out->count])) == NULL)
            return false;
    }
    return true;
}

static bool copy_header(const struct header_view *view, struct header *out)
{
    const struct header *read = &view->header;

    *out = *read;
    out->agents = out->message_fields = (struct names){0};
    out->run_id = NULL;
    out->enforced = view->enforcement == ENFORCED;
    out->claims.made[CLAIM_RESPONSE_BOUND_SECONDS] =
        read->claims.stated[CLAIM_RESPONSE_BOUND_SECONDS];
    if (copy_names(&read->agents, &out->agents) &&
        copy_names(&read->message_fields, &out->message_fields) &&
        (read->run_id == NULL || (out->run_id = strdup(read->run_id)) != NULL))
        return true;
    header_free(out);
    return false;
}

/* Fills *out whenever the members are well shaped, even with a word outside its vocabulary. */
static bool read_members(struct edition edition, const struct scanner *scanner, bool partial,
                         struct header *out, struct finding *finding)
{
    struct shaper shaper = {.partial = partial, .revision = edition.revision};
    struct header_view view = {.header.edition = edition};
    bool good = shape_begin(&shaper, scanner, finding) &&
                shape_read(&shaper, header_members, scanner->nodes, &view);

    if (good && view.header.agents.count < 2)
        good = !finding_set(finding, RULE_RECORD_MALFORMED, FINDING_NO_ENTRY,
                            "\"agents\" should name at least two agents");
    if (good && !copy_header(&view, out))
        good = !finding_no_memory(finding);
    shaper_free(&shaper);
    return good;
}

enum rule header_read_shaped(struct edition edition, const char *text, size_t len,
                             struct header *out, struct finding *finding)
{
    struct scanner scanner = {0};

    *out = (struct header){0};
    if (shape_scan(&scanner, text, len, finding) == RULE_NONE &&
        shape_check_contract(scanner.nodes, JOURNAL_CONTRACT_ID, finding) == RULE_NONE)
        read_members(edition, &scanner, false, out, finding);
    scanner_free(&scanner);
    return finding->rule;
}

enum rule header_read(const char *text, size_t len, struct header *out, struct finding *finding)
{
    if (header_read_shaped((struct edition){0}, text, len, out, finding) != RULE_NONE)
        header_free(out);
    return finding->rule;
}

bool header_read_early(struct edition edition, const char *text, size_t len, struct header *out)
{
    struct scanner scanner = {0};
    struct finding finding;

    *out = (struct header){0};
    bool good = shape_scan(&scanner, text, len, &finding) == RULE_NONE &&
                node_member(scanner.nodes, "claims") != NULL &&
                node_member(scanner.nodes, "enforcement") != NULL &&
                read_members(edition, &scanner, true, out, &finding);
    scanner_free(&scanner);
    return good;
}

static void write_rows(const struct header *header, const struct member *first,
                       const struct member *end, struct buf *out)
{
    struct header_view view = {*header, header->enforced ? ENFORCED : ADVISORY};

    shape_write_rows(header, first, end, &view, out);
}

void header_write_opening(const struct header *header, struct buf *out)
{
    buf_add_text(out, "{");
    write_rows(header, header_members, header_members + ROWS_BEFORE_ENTRIES, out);
    buf_add_text(out, ",\"entries\":[");
}

void header_write_closing(const struct header *header, struct buf *out)
{
    buf_add_text(out, "],");
    write_rows(header, header_members + ROWS_BEFORE_ENTRIES, NULL, out);
    buf_add_text(out, "}");
}

static void free_names(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}

void header_free(struct header *header)
{
    free(header->run_id);
    free_names(&header->agents);
    free_names(&header->message_fields);
    *header = (struct header){0};
}
