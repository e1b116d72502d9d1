/* Each step of the grammar takes the position of its first byte, and returns the position after its
 * last, or NULL once fail() has said why. */
#include "verifier/base/scan.h"

#include "verifier/base/plain.h"
#include "verifier/base/quote.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INTEGER_LIMIT (INT64_C(1) << 53)

enum {
    FEW_KEYS = 12
};

static const char *fail(struct scanner *s, enum scan_status status, const char *at,
                        const char *problem)
{
    if (status == SCAN_SYNTAX && at == s->end)
        problem = SCAN_CUT_SHORT;
    s->status = status;
    s->at = at;
    (void)snprintf(s->problem, sizeof s->problem, "%s", problem);
    return NULL;
}

static const char *no_memory(struct scanner *s, const char *at)
{
    return fail(s, SCAN_NO_MEMORY, at, "out of memory");
}

static void note_flaw_of(struct scanner *s, const struct node *key, enum flaw flaw, const char *at,
                         const char *what)
{
    if (s->flaw != FLAW_NONE || (s->options.flaws & flaw) == 0)
        return;
    s->flaw = flaw;
    s->flaw_at = at;
    if (key != NULL)
        (void)snprintf(s->flaw_text, sizeof s->flaw_text, "\"%s\" %s",
                       quote_bytes(key->text, key->len).text, what);
    else
        (void)snprintf(s->flaw_text, sizeof s->flaw_text, "the text %s", what);
}

static void note_flaw(struct scanner *s, enum flaw flaw, const char *at, const char *what)
{
    note_flaw_of(s, s->key != 0 ? &s->nodes[s->key] : NULL, flaw, at, what);
}

static bool grow_nodes(struct scanner *s, const char *at)
{
    if (s->cap == SCAN_MAX_NODES)
        return fail(s, SCAN_TOO_LARGE, at, "one value has more than 16,777,216 parts") != NULL;
    size_t cap = s->cap == 0 ? 64 : s->cap * 2;
    struct node *nodes = reallocarray(s->nodes, cap, sizeof *nodes);
    if (nodes == NULL)
        return no_memory(s, at) != NULL;
    s->nodes = nodes;
    s->cap = cap;
    return true;
}

static inline struct node *add_node(struct scanner *s, const char *at)
{
    return s->count < s->cap || grow_nodes(s, at) ? &s->nodes[s->count++] : NULL;
}

static inline char peek(const struct scanner *s, const char *at)
{
    return (char)(at < s->end ? *at : 0);
}

const char *scan_skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static inline const char *skip_space(struct scanner *s, const char *at)
{
    if (peek(s, at) > ' ')
        return at;
    s->verbatim = false;
    return scan_skip_space(at, s->end);
}

/* Strings */

/* Reads \uXXXX. */
static bool read_code_unit(const struct scanner *s, const char *at, uint32_t *unit)
{
    if (s->end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        uint32_t digit = (uint8_t)at[i];
        if (!isxdigit((int)digit))
            return false;
        *unit = *unit << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return true;
}

static const char *scan_escape(struct scanner *s, const char *at, uint32_t *code)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, peek(s, at + 1), sizeof letters - 1);
    uint32_t low;

    if (letter != NULL) {
        *code = (uint8_t)meanings[letter - letters];
        s->verbatim &= *letter != '/';
        return at + 2;
    }
    s->verbatim = false;
    if (!read_code_unit(s, at, code))
        return fail(s, SCAN_SYNTAX, at, "a string has a bad escape");
    if ((*code & 0xfc00) == 0xd800 && read_code_unit(s, at + 6, &low) && (low & 0xfc00) == 0xdc00) {
        *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
        return at + 12;
    }
    if ((*code & 0xf800) == 0xd800)
        note_flaw(s, FLAW_LONE_SURROGATE, at, "has half of a surrogate pair");
    return at + 6;
}

/* Copies out one character at which plain_end stopped. */
static const char *scan_special(struct scanner *s, const char *at, enum flaw nul_flaw)
{
    const char *after;
    uint32_t code = (uint8_t)peek(s, at);

    if (code < ' ')
        return fail(s, SCAN_SYNTAX, at, "a string has a raw control character");
    if (code == '\\') {
        char bytes[4];
        if ((after = scan_escape(s, at, &code)) == NULL)
            return NULL;
        buf_add(&s->unescaped, bytes, utf8_encode(code, bytes));
    } else {
        size_t len = utf8_char_len(at, (size_t)(s->end - at));
        if (len == 0)
            return fail(s, SCAN_SYNTAX, at, "a string is not UTF-8");
        buf_add(&s->unescaped, at, len);
        after = at + len;
    }
    if (code == 0)
        note_flaw(s, nul_flaw, at, "has a NUL character");
    if (code < ' ' || code > '~')
        note_flaw(s, FLAW_NOT_PRINTABLE, at, "has a character outside printable ASCII");
    return after;
}

static const char *scan_awkward_string(struct scanner *s, const char *at, struct node *node,
                                       enum flaw nul_flaw)
{
    size_t first = s->unescaped.len;

    /* No string grows by being unescaped, so with this much room earlier ones never move. */
    if (first == 0 && !buf_reserve(&s->unescaped, (size_t)(s->end - at)))
        return no_memory(s, at);
    while (at != NULL) {
        const char *stop = plain_end(at, s->end);
        buf_add(&s->unescaped, at, (size_t)(stop - at));
        if (peek(s, stop) == '"') {
            node->text = s->unescaped.data + first;
            node->len = (uint32_t)(s->unescaped.len - first);
            return stop + 1;
        }
        at = scan_special(s, stop, nul_flaw);
    }
    return NULL;
}

static inline const char *scan_string(struct scanner *s, const char *at, struct node *node,
                                      enum flaw nul_flaw)
{
    const char *text = at + 1;
    const char *stop = plain_end(text, s->end);

    *node = (struct node){.type = NODE_STRING, .len = (uint32_t)(stop - text), .text = text};
    return peek(s, stop) == '"' ? stop + 1 : scan_awkward_string(s, text, node, nul_flaw);
}

/* Numbers and words */

static bool digit_at(const struct scanner *s, const char *at)
{
    return at < s->end && *at >= '0' && *at <= '9';
}

static const char *scan_digits(struct scanner *s, const char *at)
{
    if (!digit_at(s, at))
        return fail(s, SCAN_SYNTAX, at, "expected a digit");
    while (digit_at(s, at))
        at++;
    return at;
}

/* The fraction and the exponent, if there are any. */
static const char *scan_number_tail(struct scanner *s, const char *at)
{
    if (peek(s, at) == '.' && (at = scan_digits(s, at + 1)) == NULL)
        return NULL;
    if (peek(s, at) != 'e' && peek(s, at) != 'E')
        return at;
    at++;
    return scan_digits(s, at + (peek(s, at) == '+' || peek(s, at) == '-'));
}

static const char *scan_number(struct scanner *s, const char *start, struct node *node)
{
    bool negative = *start == '-';
    const char *digits = start + negative;
    const char *whole = peek(s, digits) == '0' ? digits + 1 : scan_digits(s, digits);
    const char *after = whole != NULL ? scan_number_tail(s, whole) : NULL;
    int64_t value = 0;

    if (after == NULL)
        return NULL;
    for (; digits < whole && value < INTEGER_LIMIT; digits++)
        value = value * 10 + (*digits - '0');
    *node =
        (struct node){.type = NODE_OTHER_NUMBER, .len = (uint32_t)(after - start), .text = start};
    if (after != whole)
        note_flaw(s, FLAW_NOT_INTEGER, start, "has a number that is not written as an integer");
    else if (value >= INTEGER_LIMIT)
        note_flaw(s, FLAW_BIG_INTEGER, start, "has an integer of magnitude 2^53 or more");
    else
        *node = (struct node){.type = NODE_INTEGER, .integer = negative ? -value : value};
    s->verbatim &= !negative || value != 0;
    return after;
}

static const char *scan_word_or_number(struct scanner *s, const char *at, struct node *node)
{
    static const struct {
        const char *text;
        size_t len;
        enum node_type type;
    } words[] = {
        {"false", 5, NODE_FALSE},
        {"true", 4, NODE_TRUE},
        {"null", 4, NODE_NULL},
        {"NaN", 3, NODE_OTHER_NUMBER},
        {"Infinity", 8, NODE_OTHER_NUMBER},
        {"-Infinity", 9, NODE_OTHER_NUMBER},
    };

    if (digit_at(s, at) || (peek(s, at) == '-' && peek(s, at + 1) != 'I'))
        return scan_number(s, at, node);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if ((size_t)(s->end - at) < words[i].len || *at != words[i].text[0] ||
            !bytes_equal(at, words[i].text, words[i].len))
            continue;
        if (words[i].type == NODE_OTHER_NUMBER) {
            if (!s->options.non_finite)
                break;
            note_flaw(s, FLAW_NOT_INTEGER, at, "has a NaN or an Infinity");
        }
        *node = (struct node){.type = words[i].type};
        return at + words[i].len;
    }
    if (peek(s, at) == '/')
        return fail(s, SCAN_SYNTAX, at, "expected a value; JSON has no comments");
    if (peek(s, at) == '`')
        return fail(s, SCAN_SYNTAX, at, "expected a value; remove the Markdown fence");
    return fail(s, SCAN_SYNTAX, at, "expected a value");
}

/* Arrays and objects */

static int compare_keys(const void *a, const void *b)
{
    return node_compare(a, b);
}

/* Looks for a repeated key in an object whose keys did not come in order. */
static bool check_keys(struct scanner *s, const struct node *object, const char *at)
{
    size_t count = object->len;
    const struct node *key = object + 1;

    buf_clear(&s->keys);
    if (!buf_reserve(&s->keys, count * sizeof *key))
        return false;
    struct node *keys = (void *)s->keys.data;
    for (size_t i = 0; i < count; i++, key = node_next(key + 1))
        keys[i] = *key;
    /* A few keys are compared pair by pair. Many are sorted, and neighbours compared. */
    if (count > FEW_KEYS)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++) {
        for (size_t j = count > FEW_KEYS ? i - 1 : 0; j < i; j++) {
            if (keys[i].len == keys[j].len && node_compare(&keys[i], &keys[j]) == 0) {
                note_flaw_of(s, &keys[i], FLAW_REPEATED_KEY, at, "is repeated in one object");
                return true;
            }
        }
    }
    return true;
}

/* Reads a key and its colon. `previous` is the node of the key before it, or 0. */
static inline const char *scan_key(struct scanner *s, const char *at, size_t *previous,
                                   bool *in_order)
{
    if (peek(s, at) != '"')
        return fail(s, SCAN_SYNTAX, at, SCAN_NO_KEY);
    struct node *key = add_node(s, at);
    s->key = 0;
    if (key == NULL || (at = scan_string(s, at, key, FLAW_NUL_IN_KEY)) == NULL)
        return NULL;
    if (*in_order && *previous != 0)
        *in_order = node_compare(&s->nodes[*previous], key) < 0;
    s->key = *previous = s->count - 1;
    if (peek(s, at) != ':' && peek(s, at = skip_space(s, at)) != ':')
        return fail(s, SCAN_SYNTAX, at, "expected ':'");
    return skip_space(s, at + 1);
}

static const char *scan_container(struct scanner *s, const char *start, unsigned depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth. */
static inline const char *scan_any(struct scanner *s, const char *at, unsigned depth)
{
    struct node *node = add_node(s, at);
    char first = peek(s, at);

    if (node == NULL)
        return NULL;
    if (first == '"')
        return scan_string(s, at, node, FLAW_NUL_IN_VALUE);
    if (first == '{' || first == '[')
        return scan_container(s, at, depth + 1);
    return scan_word_or_number(s, at, node);
}

/* Reads the items or members of a container that has some, up to its closing bracket. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth. */
static const char *scan_contents(struct scanner *s, const char *at, unsigned depth, bool *in_order)
{
    size_t self = s->count - 1;
    bool object = s->nodes[self].type == NODE_OBJECT;
    size_t previous = 0;

    for (;;) {
        if (object && (at = scan_key(s, at, &previous, in_order)) == NULL)
            return NULL;
        if ((at = scan_any(s, at, depth)) == NULL)
            return NULL;
        s->nodes[self].len++;
        if (s->options.discard && !object)
            s->count = self + 1;
        if (peek(s, at) != ',' && peek(s, at = skip_space(s, at)) != ',')
            break;
        at = skip_space(s, at + 1);
    }
    if (peek(s, at) != (object ? '}' : ']'))
        return fail(s, SCAN_SYNTAX, at, object ? "expected ',' or '}'" : "expected ',' or ']'");
    return at;
}

/* Fills in the node last added. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth. */
static const char *scan_container(struct scanner *s, const char *start, unsigned depth)
{
    size_t self = s->count - 1;
    bool object = *start == '{';
    bool in_order = true;
    size_t outer_key = s->key;

    if (depth > s->options.max_depth)
        return fail(s, SCAN_TOO_DEEP, start, "arrays and objects are nested too deeply");
    s->nodes[self] = (struct node){.type = object ? NODE_OBJECT : NODE_ARRAY};
    const char *at = skip_space(s, start + 1);
    if (peek(s, at) != (object ? '}' : ']') &&
        (at = scan_contents(s, at, depth, &in_order)) == NULL)
        return NULL;
    if (!in_order && !check_keys(s, &s->nodes[self], start))
        return no_memory(s, start);
    s->verbatim &= in_order;
    s->key = outer_key;
    if (s->options.discard) {
        s->count = self + 1;
        s->nodes[self].len = 0;
    }
    s->nodes[self].span = s->count - self;
    return at + 1;
}

struct scan_options scan_canonical(void)
{
    return (struct scan_options){
        .flaws = FLAW_NOT_INTEGER | FLAW_BIG_INTEGER | FLAW_NOT_PRINTABLE | FLAW_REPEATED_KEY,
        .max_depth = SCAN_MAX_DEPTH,
        .non_finite = true,
    };
}

bool scan_value(struct scanner *scanner, const char *text, size_t len, struct scan_options options)
{
    scanner->options = options;
    scanner->end = text + len;
    scanner->start = scan_skip_space(text, scanner->end);
    scanner->status = SCAN_OK;
    scanner->flaw = FLAW_NONE;
    scanner->verbatim = true;
    scanner->count = 0;
    scanner->key = 0;
    buf_clear(&scanner->unescaped);

    const char *after = len > UINT32_MAX
                            ? fail(scanner, SCAN_TOO_LARGE, text, "the text is over 4 GiB")
                            : scan_any(scanner, scanner->start, 0);
    if (after != NULL)
        scanner->at = after;
    return after != NULL;
}

bool scan_document(struct scanner *scanner, const char *text, size_t len,
                   struct scan_options options)
{
    size_t mark = utf8_mark_len(text, len);

    if (!scan_value(scanner, text != NULL ? text + mark : "", len - mark, options))
        return false;
    const char *rest = scan_skip_space(scanner->at, scanner->end);
    if (rest != scanner->end)
        fail(scanner, SCAN_SYNTAX, rest, SCAN_TRAILING_TEXT);
    return rest == scanner->end;
}

bool scan_character(struct scanner *scanner, const char *text, size_t len)
{
    scanner->options = (struct scan_options){0};
    scanner->end = text + len;
    scanner->status = SCAN_OK;
    scanner->key = 0;
    buf_clear(&scanner->unescaped);

    const char *after = scan_special(scanner, text, FLAW_NONE);
    if (scanner->unescaped.failed)
        after = no_memory(scanner, text);
    if (after != NULL)
        scanner->at = after;
    return after != NULL;
}

void scanner_free(struct scanner *scanner)
{
    free(scanner->nodes);
    buf_free(&scanner->unescaped);
    buf_free(&scanner->keys);
    *scanner = (struct scanner){0};
}
