#include "journal/emit.h"
#include "proxy/content/reading.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_NESTING = 3, /* A tool's result is often JSON in a string of JSON. */
    UNIT_LEN = 6,     /* Of "\uXXXX". */
};

struct search {
    struct vault *vault;
    const struct content_query *query;
    struct buf *out;
    struct buf bytes;
    int64_t found, last;
    bool more;
};

/* The code unit that is escaped here, or -1. */
static long unit_at(const char *at, const char *end)
{
    char digits[5] = "";

    if (end - at < UNIT_LEN || at[0] != '\\' || at[1] != 'u')
        return -1;
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)(digits[i] = at[2 + i])))
            return -1;
    }
    return strtol(digits, NULL, 16);
}

/* Undoes JSON's escapes in place, wherever they stand. False if there are none. */
static bool unescape(struct buf *text)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *out = text->len > 0 ? memchr(text->data, '\\', text->len) : NULL;

    if (out == NULL)
        return false;
    for (const char *at = out, *end = text->data + text->len; at < end;) {
        const char *letter = *at == '\\' && at[1] != '\0' ? strchr(letters, at[1]) : NULL;
        long code = unit_at(at, end);

        if (code >= 0) {
            const long low = unit_at(at += UNIT_LEN, end);

            if (code >> 10 == 0xD800 >> 10 && low >= 0xDC00 && low <= 0xDFFF) {
                code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
                at += UNIT_LEN;
            }
            out += utf8_encode((uint32_t)code, out);
        } else if (letter != NULL) {
            *out++ = meanings[letter - letters];
            at += 2;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    text->len = (size_t)(out - text->data);
    return true;
}

bool content_try_readings(struct buf *bytes, bool (*test)(void *context, const struct buf *text),
                          void *context)
{
    for (int depth = 0; !test(context, bytes); depth++) {
        if (depth == MOST_NESTING || !unescape(bytes))
            return false;
    }
    return true;
}

static bool has_text(void *context, const struct buf *text)
{
    const char *wanted = ((const struct search *)context)->query->text;

    return memmem(buf_text(text), text->len, wanted, strlen(wanted)) != NULL;
}

static bool add_entry(void *out, const struct fact *entry, struct fault *fault)
{
    (void)fault;
    emit_raw(out, NULL, entry->value, entry->len);
    return true;
}

static bool search_piece(void *context, const struct kept_piece *piece, struct fault *fault)
{
    struct search *search = context;
    struct vault *vault = search->vault;

    if (piece->seq == search->last || !vault_read(vault, piece, &search->bytes, fault) ||
        !content_try_readings(&search->bytes, has_text, search))
        return fault->kind == FAULT_NONE;
    if ((search->more = search->found++ == search->query->limit))
        return false;
    search->last = piece->seq;
    return store_read_entries(vault->store, vault->run, piece->seq, piece->seq + 1, add_entry,
                              search->out, fault);
}

bool content_search(struct vault *vault, const struct content_query *query, struct buf *out,
                    struct fault *fault)
{
    struct search search = {vault, query, out, .last = -1};
    bool ok;

    emit_open(out, NULL, '{');
    emit_open(out, "entries", '[');
    ok = kept_pieces_visit(vault->store, vault->run, query->from, query->to, search_piece, &search,
                           fault);
    emit_close(out, ']');
    if (search.more)
        emit_int(out, "next", search.last);
    else
        emit_string(out, "next", NULL);
    emit_close(out, '}');
    buf_free(&search.bytes);
    return ok;
}
