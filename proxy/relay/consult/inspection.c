/* Showing a message to the run's inspector, whose answer or failure ends or begins its outage. */
#include "proxy/relay/consult/consultation.h"

#include "journal/emit.h"
#include "proxy/defence/outage.h"
#include "proxy/http/headers.h"
#include "proxy/run/monitors.h"
#include "proxy/run/upstreams.h"
#include "verifier/base/vet.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* A header or a path may hold any bytes, and JSON may not. */
static void add_escaped(struct buf *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < 0x80)
            buf_add(out, text, 1);
        else
            buf_printf(out, "%%%02X", (unsigned char)*text);
    }
}

static void emit_and_clear(struct buf *out, const char *key, struct buf *text)
{
    emit_string(out, key, buf_text(text));
    out->failed |= text->failed;
    buf_clear(text);
}

/* A header that is repeated has its values joined, as HTTP reads them. */
static void emit_headers(struct buf *out, const struct buf *headers, struct buf *text)
{
    emit_open(out, "headers", '{');
    for (struct header_field first = {0}; headers != NULL && headers_next(headers, &first);) {
        if (headers_find(headers, first.name) != first.value ||
            !utf8_is_valid(first.name, strlen(first.name)))
            continue;
        add_escaped(text, first.value);
        for (struct header_field field = first; headers_next(headers, &field);) {
            if (strcasecmp(field.name, first.name) == 0) {
                buf_add_text(text, ", ");
                add_escaped(text, field.value);
            }
        }
        emit_and_clear(out, first.name, text);
    }
    emit_close(out, '}');
}

/* A tool stands at its end under its server's name, or under its own if it has no server. */
static void emit_ends(struct buf *out, const struct run *run, const struct proposal *proposal)
{
    const char *agent = run_agent_name(run, proposal->agent);
    const char *tool = proposal->use.name != NULL ? proposal->use.name : proposal->peer;
    const bool is_result = (proposal->kind & ATTEMPT_INBOUND) != 0;
    const char *other = proposal->peer != NULL ? proposal->peer : tool;

    if (proposal->kind & ATTEMPT_MESSAGE)
        other = run_agent_name(run, proposal->receiver);
    emit_string(out, "sender", is_result ? other : agent);
    emit_string(out, "receiver", is_result ? agent : other);
    emit_bool(out, "reply", is_result || proposal->kind == ATTEMPT_REPLY);
    if ((proposal->kind & ATTEMPT_MESSAGE) == 0)
        emit_string(out, "tool", tool);
}

static struct span body_of(const struct proposal *proposal)
{
    const struct tool_use *use = &proposal->use;

    if (proposal->kind != ATTEMPT_TOOL_CALL || use->form == TOOL_PLAIN)
        return (struct span){buf_text(proposal->body), proposal->body->len};
    return use->arguments.at != NULL ? use->arguments : (struct span){"", 0};
}

static const struct upstream *show_message(const struct question *question, struct buf *out,
                                           struct span *body)
{
    const struct proposal *proposal = question->proposal;
    const struct message_head *head = question->head;
    struct buf text = {0};

    emit_open(out, NULL, '{');
    emit_ends(out, question->run, proposal);
    if (head->method != NULL) {
        add_escaped(&text, head->method);
        emit_and_clear(out, "method", &text);
    }
    add_escaped(&text, head->path != NULL ? head->path : "");
    if (head->query != NULL) {
        buf_add_text(&text, "?");
        add_escaped(&text, head->query);
    }
    emit_and_clear(out, "path", &text);
    emit_headers(out, head->headers, &text);
    *body = body_of(proposal);
    buf_free(&text);
    return upstream_of_inspector(question->run);
}

/* A probe has the members of a message, so that any inspector can read it, but they are empty. */
static const struct upstream *show_nothing(const struct question *question, struct buf *out,
                                           struct span *body)
{
    const char *agent = run_agent_name(question->run, question->proposal->agent);

    emit_open(out, NULL, '{');
    emit_string(out, "sender", agent);
    emit_string(out, "receiver", agent);
    emit_bool(out, "reply", question->proposal->kind == ATTEMPT_REPLY);
    buf_add_text(out, ",\"probe\":true,\"path\":\"\",\"headers\":{}");
    *body = (struct span){"", 0};
    return upstream_of_inspector(question->run);
}

static void take_sign_of_life(const struct question *question, const struct fetch *fetch)
{
    char error[ENTRY_TEXT_MAX + 1];

    question->consulted->inspector_asked = true;
    if (fetch->problem.kind == PROBLEM_NONE && fetch->status / 100 == 2) {
        outage_end(question->run, MONITOR_INSPECTOR);
        return;
    }
    if (fetch->problem.kind != PROBLEM_NONE)
        snprintf(error, sizeof error, "the inspector failed: %.250s", fetch->problem.detail);
    else
        snprintf(error, sizeof error, "the inspector answered %u", fetch->status);
    outage_begin(question->run, MONITOR_INSPECTOR, error);
}

/* A failure counts too, because it is recorded as an outage, and the outage's posture decides. */
static void take_inspection(const struct question *question, const struct fetch *fetch)
{
    take_sign_of_life(question, fetch);
    question->consulted->inspected = true;
}

const struct service inspection = {show_message, take_inspection};
const struct service inspector_probe = {show_nothing, take_sign_of_life};
