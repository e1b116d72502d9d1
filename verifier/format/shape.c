#include "verifier/format/shape.h"

#include "verifier/base/plain.h"
#include "verifier/base/quote.h"
#include "verifier/format/vocabulary.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct shape_block {
    struct shape_block *next;
    max_align_t bytes[];
};

enum rule shape_scan(struct scanner *scanner, const char *text, size_t len, struct finding *finding)
{
    if (scan_document(scanner, text, len, scan_canonical()))
        return finding_clear(finding);
    if (scanner->status == SCAN_NO_MEMORY)
        return finding_no_memory(finding);
    return finding_set(finding, RULE_RECORD_MALFORMED, FINDING_NO_ENTRY,
                       "cannot be read as JSON: %s", scanner->problem);
}

bool shape_names_second_host(const struct node *value, const char *contract_id)
{
    const size_t first = sizeof FIRST_HOST - 1, second = sizeof SECOND_HOST - 1;

    return value->type == NODE_STRING && strncmp(contract_id, FIRST_HOST, first) == 0 &&
           value->len == second + strlen(contract_id + first) &&
           memcmp(value->text, SECOND_HOST, second) == 0 &&
           memcmp(value->text + second, contract_id + first, value->len - second) == 0;
}

enum rule shape_check_contract(const struct node *document, const char *contract_id,
                               struct finding *finding)
{
    const struct node *stated = node_member(document, "contractId");

    if (stated == NULL)
        return finding_set(finding, RULE_CONTRACT_ID_MISSING, FINDING_NO_ENTRY,
                           "the document should be an object whose \"contractId\" is %s",
                           contract_id);
    if (!node_is(stated, contract_id) && !shape_names_second_host(stated, contract_id))
        return finding_set(finding, RULE_CONTRACT_ID_UNKNOWN, FINDING_NO_ENTRY,
                           "\"contractId\" should be %s", contract_id);
    return finding_clear(finding);
}

bool shape_begin(struct shaper *shaper, const struct scanner *scanner, struct finding *finding)
{
    shaper_free(shaper);
    shaper->finding = finding;
    shaper->parent = NULL;
    if (scanner->flaw != FLAW_NONE) {
        finding_set(finding, RULE_RECORD_NOT_CANONICAL, FINDING_NO_ENTRY, "%s", scanner->flaw_text);
        return false;
    }
    finding_clear(finding);
    return true;
}

void shaper_free(struct shaper *shaper)
{
    while (shaper->blocks != NULL) {
        struct shape_block *block = shaper->blocks;
        shaper->blocks = block->next;
        free(block);
    }
}

void *shape_alloc(struct shaper *shaper, size_t count, size_t size)
{
    struct shape_block *block = calloc(1, sizeof *block + count * size);

    if (block == NULL) {
        finding_no_memory(shaper->finding);
        return NULL;
    }
    block->next = shaper->blocks;
    shaper->blocks = block;
    return block->bytes;
}

/* Keeps the first finding of the lowest rule. */
bool shape_find(struct shaper *shaper, enum rule rule, const char *name, const char *fault)
{
    const char *parent = shaper->parent;

    if (shaper->finding->rule == RULE_NONE || rule < shaper->finding->rule)
        finding_set(shaper->finding, rule, FINDING_NO_ENTRY, "\"%s%s%s\" %s",
                    parent != NULL ? parent : "", parent != NULL ? "." : "", name, fault);
    return false;
}

bool shape_fail(struct shaper *shaper, const struct member *member, const char *format, ...)
{
    char fault[sizeof shaper->finding->detail];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(fault, sizeof fault, format, args);
    va_end(args);
    return shape_find(shaper, RULE_RECORD_MALFORMED, member->name, fault);
}

int shape_word(struct shaper *shaper, const struct member *member, const char *const *words,
               const struct node *value)
{
    int index = vocabulary_find_bytes(words, value->text, value->len);
    struct buf fault = {0};

    if (index >= 0)
        return index;
    buf_printf(&fault,
               "has \"%s\", which is not one of: ", quote_bytes(value->text, value->len).text);
    for (index = 0; words[index + 1] != NULL; index++)
        buf_printf(&fault, "%s, ", words[index]);
    buf_add_text(&fault, words[index]);
    shape_find(shaper, RULE_CLOSED_VOCABULARY_VIOLATION, member->name, buf_text(&fault));
    buf_free(&fault);
    return index;
}

static inline bool is_named(const struct member *member, const struct node *key)
{
    return member->name_len == key->len && bytes_equal(member->name, key->text, key->len);
}

/* Tries `likely` first: in canonical order that is nearly always the one. */
static const struct member *find_member(const struct member *members, const struct member *likely,
                                        const struct node *key)
{
    if (likely->name != NULL && is_named(likely, key))
        return likely;
    for (const struct member *member = members; member->name != NULL; member++) {
        if (is_named(member, key))
            return member;
    }
    return NULL;
}

static bool refuse_unknown(struct shaper *shaper, const struct member *members,
                           const struct node *key)
{
    struct buf fault = {0};

    buf_add_text(&fault, "is not a member here; the members are: ");
    for (const struct member *member = members; member->name != NULL; member++) {
        if (member->since <= shaper->revision)
            buf_printf(&fault, "%s%s", member == members ? "" : ", ", member->name);
    }
    shape_find(shaper, RULE_RECORD_MALFORMED, quote_bytes(key->text, key->len).text,
               buf_text(&fault));
    buf_free(&fault);
    return false;
}

/* Done once all values are read, since a condition may depend on any of them. */
static bool check_presence(struct shaper *shaper, const struct member *members, uint32_t seen,
                           const void *base)
{
    for (const struct member *member = members; member->name != NULL; member++, seen >>= 1) {
        bool there = (seen & 1) != 0;
        if (member->when != NULL && there != member->when->holds(base))
            return shape_fail(shaper, member, "%s with %s",
                              there ? "belongs only" : "is missing; it is required",
                              member->when->text);
        if (!there && member->when == NULL && !member->optional && !shaper->partial)
            return shape_fail(shaper, member, "is missing; it should be %s",
                              member->kind->expected);
    }
    return true;
}

static bool read_object(struct shaper *shaper, const struct member *members,
                        const struct node *object, void *base, bool closed)
{
    const struct member *likely = members;
    const struct node *key = object + 1;
    uint32_t seen = 0;

    for (uint32_t i = 0; i < object->len; i++, key = node_next(key + 1)) {
        const struct member *member = find_member(members, likely, key);
        if (member != NULL && member->since > shaper->revision)
            member = NULL;
        if (member == NULL && closed)
            return refuse_unknown(shaper, members, key);
        if (member == NULL)
            continue;
        if (!member->kind->read(shaper, member, key + 1, base))
            return shape_fail(shaper, member, "should be %s", member->kind->expected);
        if (member->optional)
            *(bool *)((char *)base + member->flag_offset) = true;
        seen |= 1U << (member - members);
        likely = member + 1;
    }
    return check_presence(shaper, members, seen, base);
}

bool shape_read(struct shaper *shaper, const struct member *members, const struct node *object,
                void *base)
{
    return read_object(shaper, members, object, base, true);
}

bool shape_read_some(struct shaper *shaper, const struct member *members, const struct node *object,
                     void *base)
{
    return read_object(shaper, members, object, base, false);
}

/* Whether the text goes on with this mark, the member's name in quotes and a colon. */
static inline bool leads_to(const struct member *member, char mark, const char *at, const char *end)
{
    const size_t len = member->name_len;

    return (size_t)(end - at) >= len + 4 && at[0] == mark && at[1] == '"' &&
           memcmp(at + 2 + len, "\":", 2) == 0 && bytes_equal(at + 2, member->name, len);
}

const char *shape_read_plain(struct shaper *shaper, const struct member *members, const char *at,
                             const char *end, void *base)
{
    bool has_conditions = false;
    uint32_t seen = 0, bit = 1;
    struct finding finding;
    struct node value;

    shaper_free(shaper);
    shaper->finding = &finding;
    shaper->parent = NULL;
    finding.rule = RULE_NONE;
    for (const struct member *member = members; at != NULL && member->name != NULL;
         member++, bit <<= 1) {
        has_conditions |= member->when != NULL;
        if (!leads_to(member, seen == 0 ? '{' : ',', at, end)) {
            at = member->optional || member->when != NULL ? at : NULL;
            continue;
        }
        at = plain_value(at + member->name_len + 4, end, &value);
        if (at != NULL &&
            (member->since > shaper->revision || !member->kind->read(shaper, member, &value, base)))
            at = NULL;
        if (member->optional)
            *(bool *)((char *)base + member->flag_offset) = true;
        seen |= bit;
    }
    bool good = at != NULL && at < end && *at == '}' && seen != 0 && finding.rule == RULE_NONE &&
                (!has_conditions || check_presence(shaper, members, seen, base));
    shaper->finding = NULL;
    return good ? at + 1 : NULL;
}

static bool is_there(const struct member *member, const void *base)
{
    if (member->optional)
        return *(const bool *)((const char *)base + member->flag_offset);
    return member->when == NULL || member->when->holds(base);
}

void shape_write_rows(const struct header *header, const struct member *first,
                      const struct member *end, const void *base, struct buf *out)
{
    bool follows = false;

    for (const struct member *member = first; member != end && member->name != NULL; member++) {
        if (!is_there(member, base))
            continue;
        buf_add(out, follows ? ",\"" : "\"", follows ? 2 : 1);
        buf_add(out, member->name, member->name_len);
        buf_add(out, "\":", 2);
        member->kind->write(header, member, base, out);
        follows = true;
    }
}

void shape_write(const struct header *header, const struct member *members, const void *base,
                 struct buf *out)
{
    buf_add(out, "{", 1);
    shape_write_rows(header, members, NULL, base, out);
    buf_add(out, "}", 1);
}
