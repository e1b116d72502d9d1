#include "proxy/team/document.h"

#include "proxy/base/limits.h"
#include "proxy/base/whole_file.h"
#include "proxy/team/json_text.h"
#include "proxy/team/yaml_tree.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_ERRORS = 20,
    MESSAGE_SIZE = 1024,
    SHORTEST_CUT = 48, /* No message cuts short what it quotes before this many bytes. */
};

int document_add_place(struct document *document, size_t line, bool plain)
{
    const struct place place = {.line = line, .plain = plain};

    buf_add(&document->places, &place, sizeof place);
    if (document->places.failed)
        return document_no_memory(document);
    return (int)(document->places.len / sizeof place) - 1;
}

struct place *document_place(const struct document *document, int number)
{
    struct place *places = (struct place *)(void *)document->places.data;

    return (size_t)number < document->places.len / sizeof *places ? &places[number] : places;
}

void document_hide(struct document *document, const char *secret, const char *shown)
{
    if (document->hidden == NULL)
        document->hidden = cJSON_CreateObject();
    if (cJSON_AddStringToObject(document->hidden, secret, shown) == NULL)
        document_no_memory(document);
}

/* How much of the text, which follows a quotation mark, is the secret or its beginning. A problem
 * has '?' for each byte outside ASCII if it was cut inside a character. */
static size_t quoted_length(const char *text, const char *secret)
{
    size_t len = 0;

    while (secret[len] != '\0' &&
           (text[len] == secret[len] || (text[len] == '?' && (unsigned char)secret[len] > 0x7F)))
        len++;
    return len >= SHORTEST_CUT || (secret[len] == '\0' && text[len] == '"') ? len : 0;
}

static void add_without_secrets(struct buf *out, const char *text, const cJSON *hidden)
{
    while (*text != '\0') {
        const cJSON *each, *found = NULL;
        size_t longest = 0, len;

        buf_add(out, text, 1);
        if (*text++ != '"')
            continue;
        cJSON_ArrayForEach (each, hidden) {
            if ((len = quoted_length(text, each->string)) > longest) {
                longest = len;
                found = each;
            }
        }
        if (found != NULL)
            buf_printf(out, "%.200s", found->valuestring);
        text += longest;
    }
}

/* Control characters, those of Latin-1 too, become \xNN. */
static void add_for_terminal(struct buf *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0)
            buf_printf(out, "\\x%02x", *++at);
        else
            buf_printf(out, *at < ' ' || *at == 0x7F ? "\\x%02x" : "%c", *at);
    }
}

PRINTF_LIKE(5, 0)
static void say(const struct document *document, struct buf *out, int place, const char *kind,
                const char *format, va_list args)
{
    char text[MESSAGE_SIZE];
    struct buf safe = {0};

    vsnprintf(text, sizeof text, format, args);
    add_without_secrets(&safe, text, document->hidden);
    add_for_terminal(out, document->path);
    if (document->places.len > 0)
        buf_printf(out, ":%zu", document_place(document, place)->line);
    buf_printf(out, ": %s", kind);
    add_for_terminal(out, buf_text(&safe));
    buf_add_text(out, "\n");
    buf_free(&safe);
}

bool document_error(struct document *document, int place, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (document->error_count++ < MOST_ERRORS)
        say(document, document->messages, place, document->lenient ? "warning: " : "", format,
            args);
    va_end(args);
    return false;
}

void document_warn(const struct document *document, struct buf *out, int place, const char *format,
                   ...)
{
    va_list args;

    va_start(args, format);
    say(document, out, place, "warning: ", format, args);
    va_end(args);
}

bool document_no_memory(struct document *document)
{
    return document_error(document, 0, "there is not enough memory to read the file");
}

static bool is_named_json(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot != NULL && (strcasecmp(dot, ".json") == 0 || strcasecmp(dot, ".jsonc") == 0);
}

bool document_parse(struct document *document, const struct buf *bytes)
{
    struct buf text = {0};

    document_add_place(document, 1, false);
    if (document->error_count > 0)
        return false;
    document->is_json = json_text_as_yaml(bytes, &text);
    if (text.failed)
        document_no_memory(document);
    else
        yaml_tree_read(document, document->is_json ? &text : bytes);
    document->is_json |= is_named_json(document->path);
    buf_free(&text);
    return document->error_count == 0;
}

bool document_read(struct document *document)
{
    struct buf bytes = {0};
    const int error = whole_file_read(document->path, limits.body_bytes, &bytes);
    bool ok;

    if (error != 0)
        ok = document_error(document, 0, "cannot read the file: %s", strerror(error));
    else if (bytes.len > limits.body_bytes)
        ok = document_error(document, 0, "the file is over the limit of %zu bytes",
                            limits.body_bytes);
    else
        ok = bytes.failed ? document_no_memory(document) : document_parse(document, &bytes);
    buf_free(&bytes);
    return ok;
}

void document_free(struct document *document)
{
    cJSON_Delete(document->root);
    cJSON_Delete(document->hidden);
    buf_free(&document->places);
}
