/* The kinds that hold one value. */
#include "verifier/format/kinds.h"

#include "verifier/base/decimal.h"
#include "verifier/base/instant.h"
#include "verifier/base/quote.h"
#include "verifier/format/entry.h"
#include "verifier/format/kinds_shared.h"

#include <stdio.h>
#include <string.h>

enum {
    SCORE_MAX = 10
};

_Static_assert(sizeof(enum event) == sizeof(int), "kind_word stores an enum as an int");

/* Pieces that the lists use too */

/* A byte that the format forbids is written as an escape, which a reader then refuses. */
void kind_put_string(struct buf *out, const char *text)
{
    buf_add(out, "\"", 1);
    while (text != NULL && *text != '\0') {
        size_t plain = 0;
        while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
               text[plain] != '\\')
            plain++;
        buf_add(out, text, plain);
        text += plain;
        if (*text == '"' || *text == '\\')
            buf_printf(out, "\\%c", *text++);
        else if (*text != '\0')
            buf_printf(out, "\\u%04x", (uint8_t)*text++);
    }
    buf_add(out, "\"", 1);
}

void kind_put_digest(struct buf *out, const struct digest *digest)
{
    char text[1 + DIGEST_TEXT_SIZE] = "\"";

    digest_format(digest, text + 1);
    text[DIGEST_TEXT_SIZE] = '"';
    buf_add(out, text, sizeof text);
}

bool kind_get_digest(const struct node *value, struct digest *out)
{
    return value->type == NODE_STRING && digest_parse(value->text, value->len, out);
}

bool kind_get_string(struct shaper *shaper, const struct node *value, char **out)
{
    if (value->type != NODE_STRING || (*out = shape_alloc(shaper, value->len + 1, 1)) == NULL)
        return false;
    memcpy(*out, value->text, value->len);
    return true;
}

bool kind_get_agent(struct shaper *shaper, const struct member *member, const struct node *value,
                    uint32_t *out)
{
    if (value->type != NODE_STRING)
        return false;
    return names_find_bytes(&shaper->header->agents, value->text, value->len, out) ||
           shape_fail(shaper, member, "names \"%s\", which is not one of the run's agents",
                      quote_bytes(value->text, value->len).text);
}

/* Single values */

READER(read_bool)
{
    FIELD(bool) = value->type == NODE_TRUE;
    return value->type == NODE_TRUE || value->type == NODE_FALSE;
}

WRITER(write_bool)
{
    buf_add_text(out, STORED(bool) ? "true" : "false");
}

READER(read_integer)
{
    FIELD(int64_t) = value->integer;
    return value->type == NODE_INTEGER;
}

WRITER(write_integer)
{
    decimal_add(out, STORED(int64_t));
}

READER(read_count)
{
    return read_integer(shaper, member, value, base) && value->integer >= 0;
}

READER(read_threshold)
{
    return read_count(shaper, member, value, base) && value->integer <= SCORE_MAX;
}

READER(read_score)
{
    FIELD(int64_t) = SCORE_NULL;
    return value->type == NODE_NULL || read_threshold(shaper, member, value, base);
}

WRITER(write_score)
{
    if (STORED(int64_t) == SCORE_NULL)
        buf_add_text(out, "null");
    else
        write_integer(header, member, base, out);
}

READER(read_instant)
{
    return value->type == NODE_STRING && instant_parse(value->text, value->len, &FIELD(int64_t));
}

WRITER(write_instant)
{
    char text[1 + INSTANT_TEXT_SIZE] = "\"";

    instant_format(STORED(int64_t), text + 1);
    text[INSTANT_TEXT_SIZE] = '"';
    buf_add(out, text, sizeof text);
}

READER(read_digest)
{
    return kind_get_digest(value, &FIELD(struct digest));
}

WRITER(write_digest)
{
    kind_put_digest(out, &STORED(struct digest));
}

READER(read_string)
{
    return kind_get_string(shaper, value, &FIELD(char *));
}

READER(read_text)
{
    return value->len <= ENTRY_TEXT_MAX && read_string(shaper, member, value, base);
}

WRITER(write_string)
{
    kind_put_string(out, STORED(char *));
}

READER(read_word)
{
    if (value->type != NODE_STRING)
        return false;
    FIELD(int) = shape_word(shaper, member, member->words, value);
    return true;
}

/* Even an unknown basis needs the detector's members if its name says that it is a detector. */
READER(read_basis)
{
    static const char prefix[] = "detector_";

    if (!read_word(shaper, member, value, base))
        return false;
    if (!basis_is_detector(FIELD(enum basis)) && value->len >= sizeof prefix - 1 &&
        memcmp(value->text, prefix, sizeof prefix - 1) == 0)
        FIELD(enum basis) = BASIS_DETECTOR_NO_LABEL;
    return true;
}

WRITER(write_word)
{
    kind_put_string(out, member->words[STORED(int)]);
}

READER(read_agent)
{
    return kind_get_agent(shaper, member, value, &FIELD(uint32_t));
}

WRITER(write_agent)
{
    kind_put_string(out, header->agents.items[STORED(uint32_t)]);
}

READER(read_constant)
{
    return true;
}

WRITER(write_constant)
{
    kind_put_string(out, member->constant);
}

READER(read_contract)
{
    FIELD(bool) = shape_names_second_host(value, member->constant);
    return true;
}

WRITER(write_contract)
{
    buf_printf(out, "\"%s%s\"", STORED(bool) ? SECOND_HOST : FIRST_HOST,
               member->constant + sizeof FIRST_HOST - 1);
}

READER(read_user)
{
    return value->len > 0 && read_text(shaper, member, value, base);
}

READER(read_event)
{
    const char *known[COUNT_OF(event_since) + 1] = {0};
    struct member narrowed = *member;

    for (size_t i = 0; i < COUNT_OF(event_since) && event_since[i] <= shaper->revision; i++)
        known[i] = member->words[i];
    narrowed.words = known;
    return read_word(shaper, &narrowed, value, base);
}

READER(read_code)
{
    const struct names *registry = shaper->header->edition.refusal_codes;
    char fault[sizeof shaper->finding->detail];
    enum rule rule = RULE_CLOSED_VOCABULARY_VIOLATION;
    const char *cause = "is not among the refusal codes given";
    uint32_t index;

    if (!revisions[shaper->revision].code_registry || value->type != NODE_STRING ||
        vocabulary_find_bytes(member->words, value->text, value->len) >= 0)
        return read_word(shaper, member, value, base);
    if (!refusal_code_is_well_formed(value->text, value->len)) {
        cause = "is not a code: lower-case letters, digits and underscores";
    } else if (registry == NULL) {
        rule = RULE_NO_REGISTRY;
        cause = "only the registry can judge";
    } else if (names_find_bytes(registry, value->text, value->len, &index)) {
        ((struct entry *)base)->registered_code = registry->items[index];
        return true;
    }
    (void)snprintf(fault, sizeof fault, "has \"%s\", which %s",
                   quote_bytes(value->text, value->len).text, cause);
    shape_find(shaper, rule, member->name, fault);
    return true;
}

WRITER(write_code)
{
    const char *registered = ((const struct entry *)base)->registered_code;

    kind_put_string(out, registered != NULL ? registered : member->words[STORED(int)]);
}

READER(read_object)
{
    const char *outer = shaper->parent;

    shaper->parent = member->name;
    bool good = value->type == NODE_OBJECT &&
                shape_read(shaper, member->members, value, (char *)base + member->offset);
    shaper->parent = outer;
    return good;
}

WRITER(write_object)
{
    shape_write(header, member->members, (const char *)base + member->offset, out);
}

const struct kind kind_bool = {"true or false", read_bool, write_bool};
const struct kind kind_integer = {"an integer", read_integer, write_integer};
const struct kind kind_count = {"an integer, 0 or more", read_count, write_integer};
const struct kind kind_threshold = {"an integer from 0 to 10", read_threshold, write_integer};
const struct kind kind_score = {"an integer from 0 to 10, or null", read_score, write_score};
const struct kind kind_instant = {"a real time, written YYYY-MM-DDTHH:MM:SSZ", read_instant,
                                  write_instant};
const struct kind kind_digest = {"\"sha256:\" and 64 lower-case hex digits", read_digest,
                                 write_digest};
const struct kind kind_string = {"a string", read_string, write_string};
const struct kind kind_text = {"a string of at most 300 characters", read_text, write_string};
const struct kind kind_word = {"a string from its vocabulary", read_word, write_word};
const struct kind kind_basis = {"a string from its vocabulary", read_basis, write_word};
const struct kind kind_agent = {"the name of one of the run's agents", read_agent, write_agent};
const struct kind kind_constant = {"the type URI", read_constant, write_constant};
const struct kind kind_contract = {"the type URI", read_contract, write_contract};
const struct kind kind_user = {"a string of 1 to 300 characters", read_user, write_string};
const struct kind kind_event = {"a string from its vocabulary", read_event, write_word};
const struct kind kind_code = {"a string from its vocabulary", read_code, write_code};
const struct kind kind_object = {"an object", read_object, write_object};
