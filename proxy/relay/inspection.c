#include "proxy/relay/inspection.h"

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

static void write_question(struct buf *out, const struct run *run, const struct attempt *attempt,
                           const struct wrapping *wrapping)
{
    static const struct wrapping nothing;
    bool message = wrapping != NULL;
    struct buf text = {0};

    emit_open(out, NULL, '{');
    emit_string(out, "sender", run_agent_name(run, attempt->agent));
    emit_string(out, "receiver", run_agent_name(run, message ? attempt->receiver : attempt->agent));
    emit_bool(out, "reply", attempt->kind == ATTEMPT_REPLY);
    if (!message) {
        emit_bool(out, "probe", true);
        wrapping = &nothing;
    }
    if (wrapping->method != NULL) {
        add_escaped(&text, wrapping->method);
        emit_and_clear(out, "method", &text);
    }
    add_escaped(&text, wrapping->path != NULL ? wrapping->path : "");
    if (wrapping->query != NULL) {
        buf_add_text(&text, "?");
        add_escaped(&text, wrapping->query);
    }
    emit_and_clear(out, "path", &text);
    emit_headers(out, wrapping->headers, &text);
    emit_body(out, message ? attempt->body : &text);
    emit_close(out, '}');
    buf_free(&text);
}

static void take_answer(struct run *run, const struct fetch *fetch, void *context)
{
    char error[ENTRY_TEXT_MAX + 1];

    (void)context;
    if (fetch->problem.kind == PROBLEM_NONE && fetch->status / 100 == 2) {
        outage_end(run, MONITOR_INSPECTOR);
        return;
    }
    if (fetch->problem.kind != PROBLEM_NONE)
        snprintf(error, sizeof error, "the inspector failed: %.250s", fetch->problem.detail);
    else
        snprintf(error, sizeof error, "the inspector answered %u", fetch->status);
    outage_begin(run, MONITOR_INSPECTOR, error);
}

bool inspection_start(struct run *run, const struct attempt *attempt,
                      const struct wrapping *wrapping, consultation_done *done, void *owner,
                      struct problem *problem)
{
    struct buf question = {0};

    write_question(&question, run, attempt, wrapping);
    return consultation_start(&(struct consultation_plan){run, upstream_of_inspector(run),
                                                          take_answer, NULL, done, owner},
                              &question, problem);
}
