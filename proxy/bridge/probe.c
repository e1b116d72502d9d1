#include "proxy/bridge/probe.h"

#include "journal/emit.h"
#include "proxy/bridge/child.h"
#include "proxy/bridge/message.h"
#include "proxy/http/loop.h"

#include <errno.h>
#include <signal.h>

#define HANDSHAKE_ID "1"
#define LISTING_ID "2"

enum {
    MOST_TOOLS = 4096,
    SHOWN_BYTES = 200,
};

struct probe {
    const struct program *program;
    struct child *child; /* NULL once the probe is over. */
    bool stateless;
    cJSON *tools;
    struct buf failure;
    struct buf complaint; /* The server's last. */
    struct timer timeout;
};

static void finish(struct probe *probe, const char *failure)
{
    buf_add_text(&probe->failure, failure);
    if (probe->child != NULL)
        child_stop(probe->child);
    probe->child = NULL;
}

static void send_and_free(struct probe *probe, struct buf *text)
{
    if (probe->child != NULL && !child_write(probe->child, text))
        finish(probe, "does not read its input");
    buf_free(text);
}

static void ask_for_page(struct probe *probe, struct span cursor)
{
    struct buf text = {0};

    message_begin(&text, LISTING_ID, "tools/list");
    if (cursor.at != NULL)
        emit_span(&text, "cursor", cursor);
    if (probe->stateless)
        message_emit_envelope(&text);
    message_end(&text);
    send_and_free(probe, &text);
}

/* A server that refuses the handshake may know only the stateless revision. */
static void take_greeting(struct probe *probe, struct span result)
{
    struct buf text = {0};

    probe->stateless = result.at == NULL;
    if (!probe->stateless && span_member(span_member(result, "capabilities"), "tools").at == NULL) {
        finish(probe, "");
        return;
    }
    if (!probe->stateless) {
        message_begin(&text, NULL, "notifications/initialized");
        message_end(&text);
        send_and_free(probe, &text);
    }
    ask_for_page(probe, (struct span){0});
}

static void take_page(struct probe *probe, struct span result)
{
    const struct span tools = span_member(result, "tools"),
                      next = span_member(result, "nextCursor");
    int count = cJSON_GetArraySize(probe->tools);

    for (struct member tool = {0}; count <= MOST_TOOLS && span_next(tools, &tool); count++)
        cJSON_AddItemToArray(probe->tools, cJSON_ParseWithLength(tool.value.at, tool.value.len));
    if (!span_is(tools, '['))
        finish(probe, "did not list its tools");
    else if (count > MOST_TOOLS)
        finish(probe, "lists more than 4,096 tools");
    else if (next.at == NULL || json_is(next, "\"\""))
        finish(probe, "");
    else
        ask_for_page(probe, next);
}

static void on_line(void *owner, const struct buf *line)
{
    struct message message;
    struct buf answer = {0};

    if (line == NULL || !message_read(line, &message, &(struct problem){0}))
        return;
    if (message.rpc.method.at != NULL && message.rpc.id.at != NULL) {
        message_add_own_answer(&answer, &message);
        send_and_free(owner, &answer);
    } else if (json_is(message.rpc.id, HANDSHAKE_ID)) {
        take_greeting(owner, message.rpc.result);
    } else if (json_is(message.rpc.id, LISTING_ID)) {
        take_page(owner, message.rpc.result);
    }
}

static void on_ended(void *owner, const char *how)
{
    struct probe *probe = owner;

    probe->child = NULL;
    finish(probe, how);
}

static void on_complaint(void *owner, const char *line)
{
    struct probe *probe = owner;

    buf_clear(&probe->complaint);
    buf_printf(&probe->complaint, " (its last words: %.*s)", SHOWN_BYTES, line);
}

static void on_timeout(struct timer *timer)
{
    struct probe *probe = CONTAINER_OF(timer, struct probe, timeout);

    if (probe->child != NULL)
        finish(probe, "did not answer in time");
}

static void converse(struct probe *probe, int timeout_ms)
{
    static const struct child_events events = {on_line, on_ended, on_complaint};
    struct buf text = {0};

    if (!loop_open() || (probe->child = child_start(probe->program, NULL, &events, probe)) == NULL)
        buf_printf(&probe->failure, "could not be started: %s", strerror(errno));
    message_begin(&text, HANDSHAKE_ID, "initialize");
    message_emit_handshake(&text, HANDSHAKE_VERSION, "{}");
    message_end(&text);
    send_and_free(probe, &text);
    timer_start(&probe->timeout, timeout_ms);
    while (children_count() > 0)
        loop_turn(-1);
    timer_stop(&probe->timeout);
    loop_close();
}

cJSON *bridge_probe(const cJSON *command, int timeout_ms, struct buf *error)
{
    cJSON *resolved = program_resolve(command, error);
    struct program program = {0};
    struct probe probe = {&program, .timeout.fire = on_timeout};
    sighandler_t on_broken_pipe;

    if (resolved == NULL)
        return NULL;
    on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    if (program_read(resolved, &program) && (probe.tools = cJSON_CreateArray()) != NULL)
        converse(&probe, timeout_ms);
    else
        finish(&probe, "could not be started: out of memory");
    signal(SIGPIPE, on_broken_pipe);
    if (probe.failure.len > 0) {
        buf_printf(error, "the server %s%s", probe.failure.data, buf_text(&probe.complaint));
        cJSON_Delete(probe.tools);
        probe.tools = NULL;
    }
    buf_free(&probe.failure);
    buf_free(&probe.complaint);
    program_free(&program);
    cJSON_Delete(resolved);
    return probe.tools;
}
