/* Relayed JSON. Parts: a request's method, path, headers and body, then replies to it. The request
 * goes to each adapter in turn. */
#include "proxy/base/input.h"
#include "proxy/http/headers.h"
#include "proxy/relay/protocol.h"
#include "proxy/relay/reply.h"
#include "proxy/run/upstreams.h"
#include "test/fuzz/stage.h"
#include "verifier/base/scan.h"

#include <stdlib.h>
#include <string.h>

enum {
    METHOD,
    PATH,
    HEADERS,
    BODY,
    REPLIES
};

/* The spans must be the very values that the scanner found. */
static void compare(struct span value, const struct node *node) /* NOLINT(misc-no-recursion) */
{
    const struct node *item = node + 1;
    struct buf text = {0};

    CHECK(span_text(value, &text) == (node->type == NODE_STRING));
    CHECK(node->type != NODE_STRING || same_bytes(&text, node->text, node->len));
    buf_free(&text);
    for (struct member member = {0}; span_next(value, &member); item = node_next(item)) {
        CHECK(item < node_next(node));
        if (node->type == NODE_OBJECT)
            compare(member.key, item++);
        compare(member.value, item);
    }
    CHECK(item == node_next(node));
}

static void check_spans(const struct buf *text)
{
    const struct span whole = span_parse(text, &(struct problem){0});
    struct scanner scanner = {0};

    if (whole.at == NULL)
        return;
    CHECK(scan_document(&scanner, text->data, text->len,
                        (struct scan_options){.max_depth = SCAN_MAX_DEPTH}));
    compare(whole, scanner.nodes);
    scanner_free(&scanner);
}

static void check_wording(struct exchange *exchange, enum stop stop, const struct problem *problem)
{
    struct wording wording = reply_word(exchange, stop, problem);

    CHECK(wording.body.len == 0 || is_json(&wording.body));
    buf_free(&wording.body);
}

static void read_reply(struct exchange *exchange, const struct buf *reply, unsigned status)
{
    struct problem problem = {0};
    struct buf replacement = {0};

    exchange->fetch.status = status;
    if (exchange->protocol->read_head != NULL)
        exchange->protocol->read_head(exchange);
    if (reply_read(exchange, reply, &replacement, &problem)) {
        CHECK(replacement.len == 0 || is_json(&replacement));
    } else {
        check_wording(exchange, STOP_REPLY, &problem);
        check_wording(exchange, STOP_STREAM, &problem);
    }
    buf_free(&replacement);
}

static void relay(struct run *run, const struct protocol *protocol, struct buf *parts, size_t count)
{
    const bool a2a = protocol == &a2a_protocol;
    struct exchange *exchange = calloc(1, sizeof *exchange + protocol->state_size);
    struct token token = {.role = ROLE_AGENT};
    struct call *call = stage_call(run, &token, parts[BODY]);

    CHECK(exchange != NULL);
    call->request->method = parts[METHOD].data;
    call->request->path = call->path.rest = exchange->path = parts[PATH].data;
    exchange->call = call;
    exchange->protocol = protocol;
    exchange->upstream =
        a2a ? *upstream_of_agent(run, 1) : upstreams_tool(run, "t", &call->problem)->upstream;
    exchange->url = exchange->upstream.url;
    exchange->peer = a2a ? "b" : "t";
    exchange->asked = (struct attempt){ATTEMPT_SEND, 0, 1, &token, .body = &parts[BODY]};
    stage_headers(&exchange->headers, parts[HEADERS].data);
    protocol->read_request(exchange);
    if (call->problem.kind != PROBLEM_NONE) {
        check_wording(exchange, STOP_REQUEST, &call->problem);
    } else {
        if (exchange->asked.objection != NULL && exchange->asked.objection->kind != PROBLEM_NONE)
            check_wording(exchange, STOP_REQUEST, exchange->asked.objection);
        if (protocol->forwarding != NULL)
            protocol->forwarding(exchange);
        for (size_t i = REPLIES; i < count; i++)
            read_reply(exchange, &parts[i], i % 4 == 3 ? 500 : 200);
    }
    protocol->clean_up(exchange);
    buf_free(&exchange->headers);
    free(exchange);
    stage_end(call);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    const char *path = parts[PATH].data;
    struct call *creation;

    for (size_t i = BODY; i < count; i++)
        check_spans(&parts[i]);
    /* The router lets no other path reach an adapter. */
    if ((*path != '\0' && *path != '/') || !path_stays_inside(path, NULL, &(struct problem){0}))
        return;
    creation = stage_example();
    relay(creation->run, &a2a_protocol, parts, count);
    relay(creation->run, &mcp_protocol, parts, count);
    CHECK(!run_is_broken(creation->run));
    stage_end(creation);
}
