/* Relayed JSON. Parts: a request's method, path, headers and body, then replies to it. The request
 * goes to each adapter in turn. */
#include "proxy/base/input.h"
#include "proxy/http/events.h"
#include "proxy/http/headers.h"
#include "proxy/relay/adapter.h"
#include "proxy/relay/effects.h"
#include "proxy/relay/entries.h"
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

static void check_wording(const struct relayed *relayed, enum stop stop,
                          const struct problem *problem)
{
    struct wording wording = adapter_word(relayed, stop, problem);

    CHECK(wording.body.len == 0 || is_json(&wording.body));
    buf_free(&wording.body);
}

/* Takes what the adapter has found through the gates, the journal and its effects. */
static bool passes(const struct relayed *relayed, struct proposal *proposal, enum stop stop)
{
    static const struct consulted nothing;
    struct run *run = relayed->call->run;
    const struct shaped_entry *entry;
    struct judgement judgement = {0};

    gates_judge(run, proposal, &nothing, &judgement);
    if (judgement.kind != JUDGED_HALT) {
        CHECK(entries_append(run, proposal, &judgement, &entry, &(struct problem){0}));
        effects_of_outcome(run, proposal, &nothing, &judgement, 0);
    }
    if (judgement.kind != JUDGED_PASS)
        check_wording(relayed, stop, &judgement.problem);
    return judgement.kind == JUDGED_PASS;
}

static void read_reply(struct relayed *relayed, struct buf *reply, unsigned status)
{
    const bool a2a = relayed->peer == PEER_A2A_AGENT;
    struct proposal proposal = {
        a2a ? ATTEMPT_REPLY : ATTEMPT_TOOL_RESULT, a2a, 0, relayed->call->token, reply,
        .peer = relayed_peer_name(relayed)};
    struct problem problem = {0};
    struct buf replacement = {0};

    relayed->status = status;
    if (relayed->adapter->read_head != NULL)
        relayed->adapter->read_head(relayed, &proposal);
    while (adapter_read_reply(relayed, reply, &proposal, &replacement, &problem) &&
           relayed->adapter->look_up != NULL && relayed->adapter->look_up(relayed, &problem))
        buf_clear(&replacement);
    if (problem.kind == PROBLEM_NONE) {
        CHECK(replacement.len == 0 || is_json(&replacement));
        passes(relayed, &proposal, STOP_STREAM);
    } else {
        check_wording(relayed, STOP_REPLY, &problem);
        check_wording(relayed, STOP_STREAM, &problem);
    }
    proposal_clear(&proposal);
    buf_free(&replacement);
}

/* Whatever is left of an event is still one whole event. */
static void read_events(struct relayed *relayed, const struct buf *reply)
{
    struct event_reader reader = {0};

    relayed->status = 200;
    for (size_t at = 0; at < reply->len;) {
        struct proposal proposal = {ATTEMPT_TOOL_RESULT, .peer = relayed_peer_name(relayed)};
        const enum event_step step = events_read(&reader, reply, &at);
        struct buf *event = &reader.event;
        struct problem problem = {0};

        if (step == EVENT_COMPLETE) {
            adapter_read_event(relayed, event, &proposal, &problem);
            event_extend_id(event, "~suffix");
            CHECK(event->len > 0
                      ? memmem(event->data, event->len, "\n\n", 2) == event->data + event->len - 2
                      : problem.kind != PROBLEM_NONE);
            proposal_clear(&proposal);
        }
        if (step != EVENT_INCOMPLETE)
            buf_free(event);
    }
    buf_free(&reader.event);
}

static void relay(struct run *run, const struct adapter *adapter, struct buf *parts, size_t count)
{
    const bool a2a = adapter == &a2a_adapter;
    struct token token = {.role = ROLE_AGENT};
    struct call *call = stage_call(run, &token, parts[BODY]);
    struct relayed relayed = {.call = call,
                              .adapter = adapter,
                              .peer = a2a ? PEER_A2A_AGENT : PEER_MCP_TOOL,
                              .upstream = a2a ? *upstream_of_agent(run, 1)
                                              : upstreams_tool(run, "t", &call->problem)->upstream,
                              .state = calloc(1, adapter->state_size),
                              .path = parts[PATH].data,
                              .body = &parts[BODY]};
    struct proposal proposal = {a2a ? ATTEMPT_SEND : ATTEMPT_TOOL_CALL, 0, 1, &token, &parts[BODY],
                                .peer = relayed_peer_name(&relayed)};

    CHECK(relayed.state != NULL);
    call->request->method = parts[METHOD].data;
    call->request->path = call->path.rest = parts[PATH].data;
    call->path.parameters[1][0] = a2a ? 'b' : 't';
    relayed.url = relayed.upstream.url;
    stage_headers(&relayed.headers, parts[HEADERS].data);
    adapter->begin(&relayed, &proposal, &call->problem);
    if (call->problem.kind == PROBLEM_NONE)
        adapter->read_request(&relayed, &proposal, &call->problem);
    CHECK(relayed.body == &parts[BODY] || relayed.body->len == 0 || is_json(relayed.body));
    if (call->problem.kind != PROBLEM_NONE) {
        check_wording(&relayed, STOP_REQUEST, &call->problem);
    } else if (passes(&relayed, &proposal, STOP_REQUEST)) {
        for (size_t i = REPLIES; i < count; i++) {
            read_events(&relayed, &parts[i]);
            read_reply(&relayed, &parts[i], i % 4 == 3 ? 500 : 200);
        }
    }
    if (adapter->clean_up != NULL)
        adapter->clean_up(&relayed);
    proposal_clear(&proposal);
    buf_free(&relayed.headers);
    free(relayed.state);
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
    relay(creation->run, &a2a_adapter, parts, count);
    relay(creation->run, &mcp_adapter, parts, count);
    CHECK(!run_is_broken(creation->run));
    stage_end(creation);
}
