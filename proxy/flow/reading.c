#include "proxy/flow/reading.h"

#include "proxy/flow/words.h"
#include "proxy/http/headers.h"

#include <string.h>

#define JSON_SPACE " \t\r\n"

struct reader {
    struct call_reading *out;
    const struct flow_rules *rules;
    const cJSON *names; /* The sink's list, or NULL. */
    struct buf text;
    struct buf aimed_headers; /* Those that hold a destination. */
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
    const size_t free_form = out->destinations.free_form;

    if (is_destination)
        destinations_add_value(&out->destinations, reader->rules, text);
    /* Nothing vouches for the words that an agent has chosen to put where a pattern has "**". */
    cells_add(is_destination && out->destinations.free_form == free_form ? &out->named_values
                                                                         : &out->other_values,
              text);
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

/* Some servers parse a string where they expect an object, and more leniently than Cordon would.
 * This tells whether one could find a named argument in the text, which has a NUL after it. */
static bool hides_a_name(struct reader *reader, struct span text)
{
    const char first = text.at[strspn(text.at, JSON_SPACE)];
    struct buf plain = {0};
    const char *key = "";
    bool found = false;

    if (reader->names == NULL || (first != '{' && first != '['))
        return false;
    words_unescape(&plain, text);
    for (size_t i = 0; i < plain.len && !found; i++) {
        char *after = plain.data + i + 1;

        if (after[-1] != '"')
            continue;
        after[-1] = '\0';
        found = after[strspn(after, JSON_SPACE)] == ':' && is_named(reader, key);
        key = after;
    }
    found |= plain.failed;
    buf_free(&plain);
    return found;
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
                read_text(reader, text, inside || hides_a_name(reader, text));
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
        if (arguments.len > 0 && leaf.at >= arguments.at && leaf.at < arguments.at + arguments.len)
            leaf = arguments;
        else if (span_is(leaf, '"') && !span_is_key(leaf))
            cells_add(&reader->out->other_values, span_leaf_text(leaf, &reader->text));
    }
}

/* Decodes once, as a server does. Decoded any further, a value could pass for another. */
static struct span decode(struct reader *reader, const char *at, const char *end)
{
    const bool failed = reader->text.failed;

    buf_clear(&reader->text);
    while (at < end) {
        const bool is_space = *at == '+';
        const char byte = words_decode(&at, at + (*at == '%' && end - at >= 3 ? 3 : 1));

        buf_add(&reader->text, is_space ? " " : &byte, 1);
    }
    reader->text.failed |= failed;
    return (struct span){buf_text(&reader->text), reader->text.len};
}

/* Cuts the reader's text at these signs, and tells whether any piece of it is named. */
static bool has_named_piece(struct reader *reader, const char *signs)
{
    for (size_t at = 0, len; at < reader->text.len; at += len + 1) {
        char *piece = reader->text.data + at;

        piece[len = strcspn(piece, signs)] = '\0';
        if (len > 0 && is_named(reader, piece))
            return true;
    }
    return false;
}

static void read_parameters(struct reader *reader, const char *query, const char *separators)
{
    for (const char *at = query, *end; *at != '\0'; at = end + (*end != '\0')) {
        const char *value = at;
        bool named;

        for (end = at + strcspn(at, separators); value < end && *value != '=';)
            value++;
        read_text(reader, decode(reader, at, value), false);
        /* "to[0]", "mail[to]" and "mail.to" are how forms write a list or an object. */
        named = has_named_piece(reader, "[]") || has_named_piece(reader, ".");
        read_text(reader, decode(reader, value + (value < end), end), named);
    }
}

/* Many servers take an argument from the query as readily as from the body. Some also cut it at a
 * semicolon, and some hand it back undecoded. */
static void read_query(struct reader *reader, const char *query)
{
    cells_add(&reader->out->other_values, (struct span){query, strlen(query)});
    read_parameters(reader, query, "&");
    if (strchr(query, ';') != NULL)
        read_parameters(reader, query, "&;");
}

/* A header is read as an argument of its name. Labels go no further, and MCP's own headers repeat
 * the body. */
static void read_headers(struct reader *reader, const struct buf *headers)
{
    for (struct header_field field = {0}; headers != NULL && headers_next(headers, &field);) {
        const struct span value = {field.value, strlen(field.value)};
        const bool named = is_named(reader, field.name);

        if (headers_listed(WORDS("Cordon-*", "Mcp-*"), field.name))
            continue;
        read_text(reader, value, named);
        if (named || words_find_link(value, value.at, &(struct span){0}))
            headers_add(&reader->aimed_headers, field.name, field.value);
    }
}

/* Other headers, such as a trace's, may change when an approved call is repeated. */
static struct digest identity_of(const struct tool_request *request, struct span arguments,
                                 const struct buf *aimed_headers)
{
    const char *const texts[] = {"flow", request->use->name, request->method, request->path,
                                 request->query};
    struct digest parts[2];
    struct hasher hasher;

    hasher_start(&hasher);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hasher_add(&hasher, texts[i] != NULL ? texts[i] : "",
                   texts[i] != NULL ? strlen(texts[i]) + 1 : 1);
    if (arguments.len > 0)
        hasher_add(&hasher, arguments.at, arguments.len);
    parts[0] = hasher_end(&hasher);
    if (aimed_headers->len == 0)
        return parts[0];
    parts[1] = digest_of(aimed_headers->data, aimed_headers->len);
    return digest_of(parts, sizeof parts);
}

bool call_reading_fill(struct call_reading *out, const struct flow_rules *rules,
                       const struct tool_request *request)
{
    const struct tool_use *use = request->use;
    struct reader reader = {out, rules, flow_sink_arguments(rules, use->name), {0}, {0}};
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
    read_headers(&reader, request->headers);
    if (reader.names != NULL) {
        out->identity =
            identity_of(request, use->form == TOOL_PLAIN ? body : arguments, &reader.aimed_headers);
        out->flaw = reader.names->child == NULL  ? "no_destination_named"
                    : !span_is(arguments, '{')   ? "arguments_unreadable"
                    : out->destinations.too_many ? "too_many_destinations"
                                                 : NULL;
    }
    if (reader.text.failed || reader.aimed_headers.failed)
        problem_no_memory(&problem);
    buf_free(&reader.text);
    buf_free(&reader.aimed_headers);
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
