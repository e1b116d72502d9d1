#include "proxy/base/span.h"

#include "journal/emit.h"
#include "proxy/base/input.h"
#include "proxy/base/text.h"
#include "verifier/base/scan.h"
#include "verifier/base/utf8.h"
#include "verifier/base/vet.h"

#include <ctype.h>
#include <string.h>

enum {
    KEY_SIZE = 128
};

static const char *skip_string(const char *at)
{
    for (at++; *(at += strcspn(at, "\"\\")) == '\\';)
        at += 2;
    return at + 1;
}

static struct span value_at(const char *start)
{
    const char *at = start;
    size_t depth = 0;

    if (strchr("\"{[", *at) == NULL)
        return (struct span){at, strcspn(at, ",]} \t\r\n")};
    do {
        at += strcspn(at, "\"{}[]");
        if (*at == '"')
            at = skip_string(at);
        else if (strchr("{[", *at++) != NULL)
            depth++;
        else
            depth--;
    } while (depth > 0);
    return (struct span){start, (size_t)(at - start)};
}

struct span span_parse_any(const struct buf *text, struct problem *problem)
{
    if (!input_vet(text, true, problem))
        return (struct span){0};
    return value_at(
        scan_skip_space(text->data + utf8_mark_len(text->data, text->len), text->data + text->len));
}

struct span span_parse(const struct buf *text, struct problem *problem)
{
    const struct span value = span_parse_any(text, problem);

    if (span_is(value, '{'))
        return value;
    problem_set(problem, PROBLEM_INVALID_REQUEST, "the body must be one JSON object, and no batch");
    return (struct span){0};
}

bool span_is(struct span value, char opening)
{
    return value.at != NULL && *value.at == opening;
}

bool span_next(struct span parent, struct member *cursor)
{
    const char *at;

    if (!span_is(parent, '{') && !span_is(parent, '['))
        return false;
    at = cursor->value.at != NULL ? cursor->value.at + cursor->value.len : parent.at + 1;
    at += strspn(at, ", \t\r\n");
    if (at == parent.at + parent.len - 1)
        return false;
    if (span_is(parent, '{')) {
        cursor->key = value_at(at);
        at += cursor->key.len;
        at += strspn(at, ": \t\r\n");
    }
    cursor->value = value_at(at);
    return true;
}

bool span_next_leaf(struct span whole, struct span *cursor)
{
    const char *at = cursor->at != NULL ? cursor->at + cursor->len : whole.at;

    if (at == NULL || (at += strspn(at, "{}[],: \t\r\n")) >= whole.at + whole.len)
        return false;
    *cursor = value_at(at);
    return true;
}

static const char *after_space(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

bool span_is_key(struct span leaf)
{
    return *after_space(leaf.at + leaf.len) == ':';
}

struct span span_value_of_key(struct span key)
{
    return value_at(after_space(after_space(key.at + key.len) + 1));
}

struct span span_leaf_text(struct span leaf, struct buf *scratch)
{
    const bool failed = scratch->failed;

    buf_clear(scratch);
    if (!span_text(leaf, scratch))
        buf_add(scratch, leaf.at, leaf.len);
    scratch->failed |= failed;
    return (struct span){buf_text(scratch), scratch->len};
}

struct span span_member(struct span object, const char *name)
{
    struct span value;

    span_pick(object, WORDS(name), false, &value, &(struct problem){0});
    return value;
}

bool span_text(struct span value, struct buf *out)
{
    struct scanner scanner = {0};

    if (!span_is(value, '"'))
        return false;
    if (memchr(value.at, '\\', value.len) == NULL)
        buf_add(out, value.at + 1, value.len - 2);
    else if (scan_value(&scanner, value.at, value.len, (struct scan_options){.max_depth = 1}))
        buf_add(out, scanner.nodes[0].text, scanner.nodes[0].len);
    else
        out->failed = true;
    scanner_free(&scanner);
    return true;
}

const char *span_name(struct span value, const char *what, struct buf *out, struct problem *problem)
{
    buf_clear(out);
    if (!span_text(value, out) || strlen(buf_text(out)) != out->len ||
        !utf8_is_valid(out->data, out->len)) {
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"%s\" must be a string, with no NUL", what);
        buf_clear(out);
    }
    if (out->failed)
        problem_no_memory(problem);
    return buf_text(out);
}

/* Go's decoder also takes the long s and the Kelvin sign for their ASCII letters. */
static char *fold(const char *text, char out[KEY_SIZE])
{
    size_t len = 0;

    for (; *text != '\0' && len < KEY_SIZE - 1; text++) {
        if (text[0] == '\xC5' && text[1] == '\xBF') {
            out[len++] = 's';
            text += 1;
        } else if (text[0] == '\xE2' && text[1] == '\x84' && text[2] == '\xAA') {
            out[len++] = 'k';
            text += 2;
        } else if (*text != '_' && *text != '-') {
            out[len++] = (char)tolower((unsigned char)*text);
        }
    }
    out[len] = '\0';
    return out;
}

/* For an ASCII name. It stops at the first difference, which is nearly always the first letter. */
static bool folds_to(const char *name, const char *folded)
{
    for (; *name != '\0'; name++) {
        if (*name != '_' && *name != '-' && *folded++ != tolower((unsigned char)*name))
            return false;
    }
    return *folded == '\0';
}

bool span_name_resembles(const char *name, const char *pattern)
{
    char folded[2][KEY_SIZE];

    return text_matches(fold(pattern, folded[0]), fold(name, folded[1]));
}

bool span_key_resembles(struct span key, const char *pattern)
{
    struct buf text = {0};
    bool resembles =
        span_text(key, &text) && (text.failed || span_name_resembles(buf_text(&text), pattern));

    buf_free(&text);
    return resembles;
}

bool span_key_is_among(struct span key, const char *const *patterns)
{
    while (*patterns != NULL && !span_key_resembles(key, *patterns))
        patterns++;
    return *patterns != NULL;
}

static bool is_snake_case_of(const char *key, const char *name)
{
    for (; *name != '\0'; name++) {
        if ((isupper((unsigned char)*name) && *key++ != '_') ||
            *key++ != tolower((unsigned char)*name))
            return false;
    }
    return *key == '\0';
}

void span_pick(struct span object, const char *const *names, bool snake, struct span *out,
               struct problem *problem)
{
    char folded[KEY_SIZE];
    struct buf key = {0};
    uint32_t seen = 0;

    for (size_t i = 0; names[i] != NULL; i++)
        out[i] = (struct span){0};
    for (struct member member = {0}; span_is(object, '{') && span_next(object, &member);) {
        buf_clear(&key);
        span_text(member.key, &key);
        if (key.failed)
            problem_no_memory(problem);
        fold(buf_text(&key), folded);
        for (size_t i = 0; names[i] != NULL; i++) {
            if (!folds_to(names[i], folded))
                continue;
            if ((seen >> i & 1) != 0 || (strcmp(key.data, names[i]) != 0 &&
                                         !(snake && is_snake_case_of(key.data, names[i]))))
                problem_set(problem, PROBLEM_INVALID_REQUEST,
                            "\"%.64s\" could be read in two ways: send \"%s\" once, spelled so",
                            key.data, names[i]);
            seen |= UINT32_C(1) << i;
            if (*member.value.at != 'n')
                out[i] = member.value;
        }
    }
    buf_free(&key);
}

void emit_span(struct buf *out, const char *key, struct span value)
{
    if (value.at != NULL)
        emit_raw(out, key, value.at, value.len);
    else
        emit_string(out, key, NULL);
}

void emit_member(struct buf *out, const struct member *member)
{
    const char *start = member->key.at != NULL ? member->key.at : member->value.at;

    emit_raw(out, NULL, start, (size_t)(member->value.at - start) + member->value.len);
}
