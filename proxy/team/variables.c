#include "proxy/team/variables.h"

#include "proxy/base/limits.h"
#include "verifier/base/vet.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NAME_SIZE = 256
};

size_t variable_name_length(const char *text)
{
    const size_t len = strspn(text, VARIABLE_CHARACTERS);

    return (text[0] >= '0' && text[0] <= '9') || len >= NAME_SIZE ? 0 : len;
}

/* `at` is just past a "${". Returns what follows its "}", or NULL with an error. */
static const char *add_variable(struct document *document, int place, const char *at,
                                struct buf *out)
{
    const size_t len = variable_name_length(at);
    const char *otherwise = strncmp(at + len, ":-", 2) == 0 ? at + len + 2 : NULL;
    const char *end = otherwise != NULL ? otherwise + strcspn(otherwise, "{}") : at + len;
    char name[NAME_SIZE];
    const char *value;

    if (len == 0 || *end != '}') {
        document_error(document, place,
                       "this \"${\" starts no variable: write ${NAME} or ${NAME:-default}, or $${ "
                       "for the characters themselves");
        return NULL;
    }
    snprintf(name, sizeof name, "%.*s", (int)len, at);
    value = getenv(name);
    if (otherwise != NULL && (value == NULL || value[0] == '\0'))
        buf_add(out, otherwise, (size_t)(end - otherwise));
    else if (value == NULL)
        document_error(document, place, "the variable %s is not set: export it, or write a value",
                       name);
    else if (!utf8_is_valid(value, strlen(value)))
        document_error(document, place, "the variable %s is not UTF-8 text: set it again", name);
    else
        buf_add_text(out, value);
    return end + 1;
}

bool variables_fill(struct document *document, cJSON *value)
{
    const size_t errors = document->error_count;
    const char *at = value->valuestring;
    struct buf text = {0};

    if (strstr(at, "${") == NULL)
        return true;
    while (at != NULL && *at != '\0' && document->filled_bytes + text.len <= limits.body_bytes) {
        if (strncmp(at, "$${", 3) == 0) {
            buf_add_text(&text, "${");
            at += 3;
        } else if (strncmp(at, "${", 2) == 0) {
            at = add_variable(document, value->valueint, at + 2, &text);
        } else {
            buf_add(&text, at++, 1);
        }
    }
    if ((document->filled_bytes += text.len) > limits.body_bytes)
        document_error(document, value->valueint,
                       "the variables come to over %zu bytes: use shorter ones", limits.body_bytes);
    if (document->error_count == errors) {
        document_hide(document, buf_text(&text), value->valuestring);
        if (text.failed || cJSON_SetValuestring(value, buf_text(&text)) == NULL)
            document_no_memory(document);
    }
    buf_free(&text);
    return document->error_count == errors;
}

void variables_check_name(struct document *document, cJSON *member)
{
    const char *from = member->string;
    char *to = member->string;

    while (*from != '\0') {
        if (strncmp(from, "$${", 3) == 0) {
            *to++ = '$';
            from += 2;
        } else if (strncmp(from, "${", 2) == 0) {
            document_error(document, member->valueint,
                           "a variable works in a value, and not in a name: write the name out");
        }
        *to++ = *from++;
    }
    *to = '\0';
}

void variables_escape(struct buf *out, const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (text[i] == '$' && i + 1 < len && text[i + 1] == '{')
            buf_add_text(out, "$");
        buf_add(out, &text[i], 1);
    }
}
