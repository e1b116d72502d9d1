#include "proxy/flow/reading.h"

#include "proxy/flow/words.h"

#include <string.h>

struct reader {
    struct call_reading *out;
    const struct flow_rules *rules;
    const cJSON *names; /* The sink's list, or NULL. */
    struct buf text;
};

static bool is_named(const struct reader *reader, const char *key)
{
    const cJSON *name;

    cJSON_ArrayForEach (name, reader->names) {
        if (span_name_resembles(key, name->valuestring))
            return true;
    }
    return false;
}

static void read_text(struct reader *reader, struct span text, bool is_destination)
{
    struct call_reading *out = reader->out;

    cells_add(is_destination ? &out->named_values : &out->other_values, text);
    if (is_destination)
        destinations_add_value(&out->destinations, reader->rules, text);
    if (out->is_sink)
        destinations_add_links(&out->destinations, reader->rules, text);
}

static bool holds_an_address(struct span text)
{
    for (const char *at = text.at, *end = at + text.len; at < end;) {
        if (words_decode(&at, end) == '@')
            return true;
    }
    return words_find_link(text, text.at, &(struct span){0});
}

/* A name counts at any depth, since a tool may wrap its arguments in an object. */
static void read_arguments(struct reader *reader, struct span arguments)
{
    const char *named_end = arguments.at;

    for (struct span leaf = {0}; span_next_leaf(arguments, &leaf);) {
        const struct span text = span_leaf_text(leaf, &reader->text);
        const bool inside = leaf.at < named_end;

        if (!span_is_key(leaf)) {
            if (*leaf.at != 'n')
                read_text(reader, text, inside);
            continue;
        }
        read_text(reader, text, inside && holds_an_address(text));
        if (!inside && is_named(reader, buf_text(&reader->text))) {
            const struct span value = span_value_of_key(leaf);

            named_end = value.at + value.len;
        }
    }
}

/* A server could also hand back what came beside the arguments, such as the answer to a question.
 */
static void taint_strings(struct reader *reader, struct span params, struct span arguments)
{
    for (struct span leaf = {0}; span_next_leaf(params, &leaf);) {
        if (leaf.at >= arguments.at && leaf.at < arguments.at + arguments.len)
            leaf = arguments;
        else if (span_is(leaf, '"') && !span_is_key(leaf))
            cells_add(&reader->out->other_values, span_leaf_text(leaf, &reader->text));
    }
}

static struct span decode(struct reader *reader, const char *at, const char *end)
{
    buf_clear(&reader->text);
    while (at < end) {
        const bool is_space = *at == '+';
        const char byte = words_decode(&at, end);

        buf_add(&reader->text, is_space ? " " : &byte, 1);
    }
    return (struct span){buf_text(&reader->text), reader->text.len};
}

/* Many servers take an argument from the query as readily as from the body. */
static void read_query(struct reader *reader, const char *query)
{
    for (const char *at = query, *end; *at != '\0'; at = end + (*end != '\0')) {
        const char *value = at + strcspn(at, "=&");
        bool named;

        end = value + strcspn(value, "&");
        read_text(reader, decode(reader, at, value), false);
        /* "to[]" and "to[0]" are how forms write a list. */
        if (reader->text.len > 0)
            reader->text.data[strcspn(reader->text.data, "[")] = '\0';
        named = is_named(reader, buf_text(&reader->text));
        read_text(reader, decode(reader, value + (value < end), end), named);
    }
}

static struct digest identity_of(const struct tool_request *request, struct span arguments)
{
    const char *const texts[] = {"flow", request->use->name, request->method, request->path,
                                 request->query};
    struct hasher hasher;

    hasher_start(&hasher);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hasher_add(&hasher, texts[i] != NULL ? texts[i] : "",
                   texts[i] != NULL ? strlen(texts[i]) + 1 : 1);
    if (arguments.len > 0)
        hasher_add(&hasher, arguments.at, arguments.len);
    return hasher_end(&hasher);
}

bool call_reading_fill(struct call_reading *out, const struct flow_rules *rules,
                       const struct tool_request *request)
{
    const struct tool_use *use = request->use;
    struct reader reader = {out, rules, flow_sink_arguments(rules, use->name), {0}};
    const struct span body = {buf_text(request->body), request->body->len};
    struct problem problem = {0};
    const struct span arguments =
        use->form == TOOL_PLAIN ? span_parse_any(request->body, &problem) : use->arguments;

    out->is_sink = reader.names != NULL;
    read_arguments(&reader, arguments);
    taint_strings(&reader, use->params, arguments);
    if (use->form == TOOL_PLAIN) {
        if (arguments.at == NULL)
            read_text(&reader, body, false);
        read_text(&reader, (struct span){request->path, strlen(request->path)}, false);
        read_query(&reader, request->query != NULL ? request->query : "");
    }
    if (reader.names != NULL) {
        out->identity = identity_of(request, use->form == TOOL_PLAIN ? body : arguments);
        out->flaw = reader.names->child == NULL  ? "no_destination_named"
                    : !span_is(arguments, '{')   ? "arguments_unreadable"
                    : out->destinations.too_many ? "too_many_destinations"
                                                 : NULL;
    }
    if (reader.text.failed)
        problem_no_memory(&problem);
    buf_free(&reader.text);
    return problem.kind != PROBLEM_NO_MEMORY && !out->named_values.list.failed &&
           !out->other_values.list.failed && !out->destinations.items.failed &&
           !out->destinations.texts.failed;
}

void call_reading_free(struct call_reading *reading)
{
    destinations_free(&reading->destinations);
    cells_free(&reading->named_values);
    cells_free(&reading->other_values);
}
