#include "proxy/intent/mapping.h"

#include "journal/emit.h"
#include "proxy/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_SIZE = 128,
    MOST_ARGUMENTS = 128,
    NAMES_AT_ONCE = 32, /* As many as span_pick takes. */
    /* A longer argument is payload, which stays out of the records. A constraint on it fails. */
    MOST_PARAMETER_BYTES = 1024,
};

/* Reads the name in braces at *at, and moves past it. */
static bool take_placeholder(const char **at, char name[NAME_SIZE])
{
    size_t len = strcspn(*at + 1, "{}");

    if (len == 0 || len >= NAME_SIZE || (*at)[1 + len] != '}')
        return false;
    snprintf(name, NAME_SIZE, "%.*s", (int)len, *at + 1);
    *at += len + 2;
    return true;
}

cJSON *mapping_read(struct input in, const cJSON *actions)
{
    cJSON *copy = cJSON_Duplicate(input_object(in, actions, NULL), true);
    char name[NAME_SIZE];
    const cJSON *row;

    if (actions != NULL && copy == NULL)
        problem_no_memory(in.problem);
    cJSON_ArrayForEach (row, copy) {
        const cJSON *resource =
            input_need(in, input_object(in, row, WORDS("resource", "action_type")), "resource");
        const char *at = input_string(in, resource, "");

        input_word(in, input_need(in, row, "action_type"), action_type_names, 0);
        if (resource != NULL && *at != '{' && strstr(at, "://") == NULL)
            input_reject(in, resource,
                         "a resource with arguments in braces, such as file://work/{path}");
        while ((at = strchr(at, '{')) != NULL && input_ok(in)) {
            if (!take_placeholder(&at, name))
                input_reject(in, resource, "a resource in which each '{' opens an argument's name");
        }
    }
    return copy;
}

/* The tool takes an argument as it stands, so its '%' must not be read as an escape. Only an
 * argument that is the whole resource is a URI already. */
static bool add_argument(struct buf *out, struct span value, bool is_uri)
{
    struct buf text = {0};
    bool ok = value.at != NULL && !span_is(value, '{') && !span_is(value, '[') &&
              value.len < 6 * (size_t)RESOURCE_SIZE;

    if (ok && !span_text(value, &text))
        buf_add(&text, value.at, value.len);
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        buf_printf(out, byte < ' ' || byte >= 0x7F || (byte == '%' && !is_uri) ? "%%%02X" : "%c",
                   byte);
    }
    out->failed |= text.failed;
    buf_free(&text);
    return ok;
}

static void fill_in(struct mapped *mapped, const char *template, struct span arguments,
                    struct problem *problem)
{
    bool complete = true;
    char name[NAME_SIZE];
    struct span value;

    for (const char *at = template; *at != '\0';) {
        bool first = at == template;

        if (*at != '{' || !take_placeholder(&at, name)) {
            buf_add(&mapped->written, at++, 1);
            continue;
        }
        span_pick(arguments, WORDS(name), false, &value, problem);
        complete &= add_argument(&mapped->written, value, first && *at == '\0');
    }
    mapped->action.written = buf_text(&mapped->written);
    if (!complete || resource_normalize(mapped->action.written, mapped->action.resource) != NULL)
        mapped->action.resource[0] = '\0';
    if (mapped->written.failed)
        problem_no_memory(problem);
}

/* The server could take "Amount" where the scope constrains "amount". `keys` is an object with the
 * name of every argument and none of their values, which may be too large to pass again. */
static void refuse_twins(const cJSON *parameters, const struct buf *keys, struct problem *problem)
{
    const cJSON *next = parameters != NULL ? parameters->child : NULL;

    while (next != NULL && problem->kind == PROBLEM_NONE) {
        const char *names[NAMES_AT_ONCE + 1] = {0};
        struct span twins[NAMES_AT_ONCE];

        for (size_t i = 0; i < NAMES_AT_ONCE && next != NULL; i++, next = next->next)
            names[i] = next->string;
        span_pick((struct span){keys->data, keys->len}, names, false, twins, problem);
    }
}

static void read_parameters(struct mapped *mapped, struct span arguments, struct problem *problem)
{
    struct buf text = {0}, one = {0}, keys = {0};
    size_t count = 0;

    emit_open(&text, NULL, '{');
    emit_open(&keys, NULL, '{');
    for (struct member member = {0}; span_is(arguments, '{') && problem->kind == PROBLEM_NONE &&
                                     span_next(arguments, &member);) {
        if (++count > MOST_ARGUMENTS)
            problem_set(problem, PROBLEM_LIMIT_EXCEEDED,
                        "a call under an intent has at most %d arguments", MOST_ARGUMENTS);
        emit_span(&keys, NULL, member.key);
        buf_add_text(&keys, ":0");
        if (member.key.len + member.value.len > MOST_PARAMETER_BYTES)
            continue;
        buf_clear(&one);
        emit_open(&one, NULL, '{');
        emit_member(&one, &member);
        emit_close(&one, '}');
        if (input_vet(&one, false, &(struct problem){0}))
            emit_member(&text, &member);
    }
    emit_close(&text, '}');
    emit_close(&keys, '}');
    if (problem->kind == PROBLEM_NONE &&
        (keys.failed || (mapped->parameters = cJSON_ParseWithLength(text.data, text.len)) == NULL))
        problem_no_memory(problem);
    refuse_twins(mapped->parameters, &keys, problem);
    buf_free(&keys);
    buf_free(&text);
    buf_free(&one);
}

/* Stored settings do not keep their order, so that decides nothing: of two patterns of one length,
 * the first in byte order wins. */
const cJSON *mapping_row(const cJSON *table, const char *name)
{
    const cJSON *row = NULL, *other;

    cJSON_ArrayForEach (other, table) {
        if (strcmp(other->string, name) == 0)
            return other;
        if (text_matches(other->string, name) &&
            (row == NULL || strlen(other->string) > strlen(row->string) ||
             (strlen(other->string) == strlen(row->string) &&
              strcmp(other->string, row->string) < 0)))
            row = other;
    }
    return row;
}

struct mapped *mapping_identify(const char *tool, struct span arguments, struct problem *problem)
{
    struct mapped *mapped = calloc(1, sizeof *mapped);
    struct digest parts[] = {digest_of(tool, strlen(tool)), digest_of(arguments.at, arguments.len)};

    if (mapped == NULL) {
        problem_no_memory(problem);
        return NULL;
    }
    mapped->action =
        (struct action){.type = ACTION_EXECUTE, .particulars = digest_of(parts, sizeof parts)};
    resource_name("tool", tool, mapped->action.resource);
    return mapped;
}

struct mapped *mapping_apply(const cJSON *actions, const char *tool, const char *name,
                             struct span arguments, struct problem *problem)
{
    struct mapped *mapped = mapping_identify(tool, arguments, problem);
    const cJSON *row = mapping_row(actions, name);

    if (mapped == NULL)
        return NULL;
    read_parameters(mapped, arguments, problem);
    mapped->action.parameters = mapped->parameters;
    if (row != NULL) {
        mapped->action.type =
            vocabulary_find(action_type_names, input_get(row, "action_type")->valuestring);
        fill_in(mapped, input_get(row, "resource")->valuestring, arguments, problem);
    }
    if (problem->kind == PROBLEM_NONE)
        return mapped;
    mapped_free(mapped);
    return NULL;
}

void mapped_free(struct mapped *mapped)
{
    if (mapped != NULL) {
        buf_free(&mapped->written);
        cJSON_Delete(mapped->parameters);
    }
    free(mapped);
}
