#include "verifier/format/codes.h"

#include "verifier/base/quote.h"
#include "verifier/base/source.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool fail(struct codes *codes, const char *cause)
{
    (void)snprintf(codes->error, sizeof codes->error, "%s", cause);
    return false;
}

static int compare(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Ends each code with a NUL where it stands. */
static bool split(struct codes *codes, char *at)
{
    for (size_t line = 1; *at != '\0'; line++) {
        char *code = at + strspn(at, " \t");
        size_t len = strcspn(code, "\t,\r\n");

        at = code + strcspn(code, "\r\n");
        at += strncmp(at, "\r\n", 2) == 0 ? 2 : *at != '\0';
        while (len > 0 && code[len - 1] == ' ')
            len--;
        if (len == 0 || *code == '#')
            continue;
        if (!refusal_code_is_well_formed(code, len)) {
            (void)snprintf(codes->error, sizeof codes->error,
                           "line %zu: \"%s\" is not a refusal code, which is lower-case letters, "
                           "digits and underscores",
                           line, quote_bytes(code, len).text);
            return false;
        }
        code[len] = '\0';
        /* The title of the column is no code. */
        if (codes->names.count > 0 || strcmp(code, "code") != 0)
            codes->names.items[codes->names.count++] = code;
    }
    return codes->names.count > 0 || fail(codes, "it lists no refusal code");
}

bool codes_read(struct codes *codes, const char *path)
{
    struct buf *text = &codes->text;
    struct source source;

    source_open(&source, path);
    bool read = source_read_all(&source, text) || fail(codes, source.error);
    source_close(&source);
    if (!read)
        return false;
    if (strlen(text->data) != text->len)
        return fail(codes, "it has NUL bytes, as UTF-16 does: save it as UTF-8 text");
    if ((codes->names.items = calloc(text->len / 2 + 1, sizeof *codes->names.items)) == NULL)
        return fail(codes, "out of memory");
    if (strncmp(text->data, BYTE_ORDER_MARK, sizeof BYTE_ORDER_MARK - 1) == 0)
        buf_consume(text, sizeof BYTE_ORDER_MARK - 1);
    if (!split(codes, text->data))
        return false;
    qsort(codes->names.items, codes->names.count, sizeof *codes->names.items, compare);
    return true;
}

void codes_free(struct codes *codes)
{
    free(codes->names.items);
    buf_free(&codes->text);
}
