#include "proxy/intent/action.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "verifier/base/vet.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const action_type_names[] = {"READ",  "WRITE", "EXECUTE", "DELETE",
                                         "ADMIN", "SEND",  NULL};

static void lower_the_root(char *resource)
{
    for (int slashes = 0; *resource != '\0' && (slashes += *resource == '/') < 3; resource++)
        *resource = (char)tolower((unsigned char)*resource);
}

static const char *decode(const char *text, char out[RESOURCE_SIZE])
{
    size_t len = 0;

    for (; *text != '\0'; text++) {
        bool escape =
            text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        unsigned char byte = (unsigned char)*text;

        if (escape) {
            byte = (unsigned char)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        }
        if (byte < ' ' || byte == 0x7F || strchr("\\|?#", byte) != NULL || (escape && byte == '/'))
            return "free of control bytes, encoded slashes, '\\', '|', '?' and '#'";
        if (len == RESOURCE_SIZE - 1)
            return "shorter than 1024 bytes";
        out[len++] = (char)byte;
    }
    out[len] = '\0';
    return utf8_is_valid(out, len) ? NULL : "UTF-8 once it is percent-decoded";
}

static const char *check_shape(const char *resource)
{
    size_t scheme = strspn(resource, "abcdefghijklmnopqrstuvwxyz0123456789+.-");

    if (scheme == 0 || strncmp(resource + scheme, "://", 3) != 0)
        return "of the form scheme://authority/path";
    for (const char *at = resource + scheme + 2; *at != '\0'; at += 1 + strcspn(at + 1, "/")) {
        size_t len = strcspn(at + 1, "/");

        if (len <= 2 && strspn(at + 1, ".") == len)
            return "free of empty, \".\" and \"..\" segments";
    }
    return NULL;
}

const char *resource_normalize(const char *text, char out[RESOURCE_SIZE])
{
    const char *flaw = decode(text, out);

    if (flaw == NULL) {
        lower_the_root(out);
        flaw = check_shape(out);
    }
    if (flaw != NULL)
        out[0] = '\0';
    return flaw;
}

static bool read_normal(struct input in, const cJSON *value, char out[RESOURCE_SIZE])
{
    const char *text = input_string(in, value, NULL);
    const char *flaw = text != NULL ? resource_normalize(text, out) : NULL;

    if (flaw != NULL)
        input_reject(in, value, flaw);
    return text != NULL && flaw == NULL;
}

char *resource_read(struct input in, const cJSON *value)
{
    char normal[RESOURCE_SIZE];
    char *copy = NULL;

    if (read_normal(in, value, normal) && (copy = strdup(normal)) == NULL)
        problem_no_memory(in.problem);
    return copy;
}

void resource_name(const char *scheme, const char *name, char out[RESOURCE_SIZE])
{
    char text[ENTRY_TEXT_MAX + 1];

    snprintf(out, RESOURCE_SIZE, "%s://%s", scheme, text_for_journal(name, text));
    lower_the_root(out);
}

/* Copies the segment after a '/', and returns its end. */
static const char *take_segment(const char *at, char out[RESOURCE_SIZE])
{
    size_t len = strcspn(++at, "/");

    memcpy(out, at, len);
    out[len] = '\0';
    return at + len;
}

/* The authority counts as the first segment. */
static const char *segments_of(const char *resource)
{
    return strchr(resource, ':') + 2;
}

bool resource_matches(const char *pattern, const char *resource, bool hidden)
{
    /* Whether the pattern so far can cover exactly this many of the resource's segments. */
    bool covers[RESOURCE_SIZE] = {true};
    char wanted[RESOURCE_SIZE], found[RESOURCE_SIZE];
    size_t count = 0;

    if (strncmp(pattern, resource, strcspn(pattern, ":") + 1) != 0)
        return false;
    for (pattern = segments_of(pattern); *pattern != '\0';) {
        bool spans, before = covers[0];

        pattern = take_segment(pattern, wanted);
        spans = strcmp(wanted, "**") == 0;
        covers[count = 0] = spans && before;
        for (const char *at = segments_of(resource); *at != '\0'; count++) {
            bool here = covers[count + 1], visible;

            at = take_segment(at, found);
            visible = hidden || found[0] != '.' || wanted[0] == '.';
            covers[count + 1] = spans ? here || (covers[count] && visible)
                                      : before && visible && text_matches(wanted, found);
            before = here;
        }
    }
    return covers[count];
}

double resource_distance(const char *pattern, const char *resource)
{
    char wanted[RESOURCE_SIZE], found[RESOURCE_SIZE];
    int fixed = 0, shared = 0;

    if (strncmp(pattern, resource, strcspn(pattern, ":") + 1) != 0)
        return 0.95;
    pattern = take_segment(segments_of(pattern), wanted);
    resource = take_segment(segments_of(resource), found);
    if (!text_matches(wanted, found))
        return 0.90;
    for (;
         *pattern != '\0' && strchr((pattern = take_segment(pattern, wanted), wanted), '*') == NULL;
         fixed++) {
        if (shared == fixed && *resource != '\0') {
            resource = take_segment(resource, found);
            shared += strcmp(wanted, found) == 0;
        }
    }
    return fixed == 0 ? 0.55 : 0.55 + 0.15 * (1 - (double)shared / fixed);
}

void action_read(struct input in, const cJSON *value, struct action *out)
{
    const cJSON *action = input_object(in, value, WORDS("resource", "action_type", "parameters"));

    read_normal(in, input_need(in, action, "resource"), out->resource);
    out->written = input_string(in, input_get(action, "resource"), NULL);
    out->type = input_word(in, input_need(in, action, "action_type"), action_type_names, 0);
    out->parameters = input_object(in, input_get(action, "parameters"), NULL);
}

void action_emit(struct buf *out, const char *key, const struct action *action)
{
    emit_open(out, key, '{');
    emit_string(out, "resource", action->written != NULL ? action->written : action->resource);
    emit_string(out, "action_type", action_type_names[action->type]);
    if (action->parameters != NULL)
        emit_canonical(out, "parameters", action->parameters);
    emit_close(out, '}');
}

struct digest action_identity(const struct action *action)
{
    struct digest parts[] = {{{(uint8_t)action->type}},
                             digest_of(action->resource, strlen(action->resource)),
                             action->particulars};

    return digest_of(parts, sizeof parts);
}
