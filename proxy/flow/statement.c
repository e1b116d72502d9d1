#include "proxy/flow/statement.h"

#include "proxy/base/input.h"
#include "proxy/flow/vouches.h"
#include "proxy/flow/words.h"
#include "proxy/http/events.h"

#include <string.h>

bool results_can_vouch(const struct flow_rules *rules, const char *tool)
{
    return flow_trust(rules, tool) == RESULTS_TRUSTED || flow_vouching_members(rules, tool) != NULL;
}

static bool is_full(const struct statement *out)
{
    return out->text.len >= VOUCHING_TEXT_BYTES;
}

static void add_text(struct statement *out, struct span text)
{
    if (is_full(out))
        return;
    /* A word that is cut short could be another's name, so the cut falls on white space. */
    if (text.len > VOUCHING_TEXT_BYTES) {
        for (text.len = VOUCHING_TEXT_BYTES;
             text.len > 0 && (unsigned char)text.at[text.len] > ' ';)
            text.len--;
    }
    words_mark(&out->text, text);
    buf_add_text(&out->text, VALUE_BREAK);
}

static bool names_member(const cJSON *members, struct span key)
{
    const cJSON *name;

    cJSON_ArrayForEach (name, members) {
        if (strlen(name->valuestring) == key.len && memcmp(name->valuestring, key.at, key.len) == 0)
            return true;
    }
    return false;
}

static void add_whole_value(struct statement *out, struct span value, struct buf *scratch)
{
    if (!span_is(value, '{') && !span_is(value, '[') && *value.at != 'n' &&
        value.len <= 6 * (size_t)DESTINATION_MOST_BYTES)
        add_text(out, words_trim(span_leaf_text(value, scratch)));
}

/* With `members`, it takes only their values and items. Without, it takes all. */
static void add_json(struct statement *out, struct span json, const cJSON *members)
{
    struct buf scratch = {0};

    for (struct span leaf = {0}; !is_full(out) && span_next_leaf(json, &leaf);) {
        if (members == NULL) {
            add_text(out, span_leaf_text(leaf, &scratch));
        } else if (span_is_key(leaf) && names_member(members, span_leaf_text(leaf, &scratch))) {
            const struct span value = span_value_of_key(leaf);

            add_whole_value(out, value, &scratch);
            for (struct member item = {0}; span_is(value, '[') && span_next(value, &item);)
                add_whole_value(out, item.value, &scratch);
        }
    }
    buf_free(&scratch);
}

static void add_body(struct statement *out, const struct buf *body, const cJSON *members)
{
    const struct span json = span_parse_any(body, &(struct problem){0});

    if (json.at != NULL)
        add_json(out, json, members);
    else if (members == NULL)
        add_text(out, (struct span){buf_text(body), body->len});
}

/* Takes the "text" of each of an MCP result's items, or of an A2A message's parts. */
static void add_items(struct statement *out, struct span items, const cJSON *members)
{
    struct buf text = {0};

    for (struct member item = {0}; !is_full(out) && span_next(items, &item);) {
        const struct span resource = span_member(item.value, "resource");
        const struct span data = span_member(item.value, "data");

        buf_clear(&text);
        if (span_text(span_member(resource.at != NULL ? resource : item.value, "text"), &text))
            add_body(out, &text, members);
        if (members == NULL && !span_is(data, '"'))
            add_json(out, data, NULL);
        if (members == NULL)
            add_json(out, span_member(item.value, "uri"), NULL);
    }
    buf_free(&text);
}

static void add_mcp_result(struct statement *out, const struct buf *message, const cJSON *members)
{
    const struct span result = span_member(span_parse(message, &(struct problem){0}), "result");
    const struct span structured = span_member(result, "structuredContent");
    const struct span failed = span_member(result, "isError");

    if (failed.at != NULL && *failed.at != 'f')
        return;
    add_json(out, structured, members);
    /* Without structuredContent, a tool's JSON result is the text of its content. */
    if (members != NULL && structured.at != NULL)
        return;
    add_items(out, span_member(result, "content"), members);
    add_items(out, span_member(result, "contents"), members);
}

static void begin(struct statement *out, enum voucher voucher)
{
    buf_printf(&out->text, "%c" VALUE_BREAK, (char)voucher);
}

/* Running out of memory leaves a text that vouches for less, or for nothing. */
static void finish(struct statement *out)
{
    if (out->text.len > VOUCHING_TEXT_BYTES)
        out->text.data[out->text.len = VOUCHING_TEXT_BYTES] = '\0';
    if (out->text.failed || strstr(out->text.data, WORD_END) == NULL)
        buf_free(&out->text);
    else
        out->digest = digest_of(out->text.data, out->text.len);
}

void statement_of_result(struct statement *out, const struct flow_rules *rules,
                         const struct tool_use *use, const struct buf *body)
{
    const cJSON *members = flow_trust(rules, use->name) == RESULTS_TRUSTED
                               ? NULL
                               : flow_vouching_members(rules, use->name);
    struct buf data = {0};

    if (use->unsure || !results_can_vouch(rules, use->name))
        return;
    if (use->is_event)
        event_data(body, &data);
    begin(out, members != NULL ? VOUCHER_MEMBERS : VOUCHER_RESULT);
    (use->form == TOOL_MCP ? add_mcp_result : add_body)(out, use->is_event ? &data : body, members);
    out->text.failed |= data.failed;
    finish(out);
    buf_free(&data);
}

void statement_of_principal(struct statement *out, const struct buf *body, bool is_a2a)
{
    const struct span json = span_parse(body, &(struct problem){0});
    const struct span params = span_member(json, "params");
    const struct span message = span_member(params.at != NULL ? params : json, "message");

    begin(out, VOUCHER_PRINCIPAL);
    /* The ids around an A2A message's parts are not the principal's words: an agent chose them. */
    if (is_a2a || (span_member(json, "jsonrpc").at != NULL && span_is(message, '{'))) {
        add_items(out, span_member(message, "parts"), NULL);
        add_items(out, span_member(message, "content"), NULL);
    } else {
        add_body(out, body, NULL);
    }
    finish(out);
}
