#include "proxy/bridge/child.h"

#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/bridge/process.h"
#include "proxy/http/loop.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 * 1024,
    LAST_READS = 17, /* Enough to empty the largest pipe that a program can ask for. */
    SPARE_INPUT_BYTES = 1024 * 1024,
    /* More of a line is read than is logged, so that the cut splits no secret. */
    COMPLAINT_READ_BYTES = 8 * 1024,
    COMPLAINT_LOG_BYTES = 900,
    COMPLAINTS_A_PERIOD = 200,
    COMPLAINT_PERIOD_MS = 10 * 1000,
};

/* One of the two streams that a child writes. */
struct reader {
    struct watch watch;
    struct child *child;
    int fd; /* Negative once it is closed. */
    struct buf line;
    size_t most;
    bool too_long;
    void (*take)(struct child *child, struct reader *reader);
};

struct child {
    const struct program *program;
    const char *agent;
    const struct child_events *events;
    void *owner; /* NULL once it is stopped. */
    struct process process;
    struct watch tether;
    struct watch writable;
    struct buf unwritten; /* From `written` on. */
    size_t written;
    struct reader output;
    struct reader errors;
    bool paused;
    bool killed;
    bool strayed;
    int64_t period_began;
    unsigned complaints; /* In this period. */
    LIST_ENTRY(child) link;
};

static LIST_HEAD(, child) children;

static void log_about(const struct child *child, enum log_level level, const char *label,
                      const char *text)
{
    log_with(level,
             LOG_FIELDS(LOG_FIELD("tool", child->program->tool), LOG_FIELD("agent", child->agent)),
             "%s%.*s", label, COMPLAINT_LOG_BYTES, text);
}

void child_note_stray_line(struct child *child)
{
    if (!child->strayed && child->events->complaint == NULL)
        log_about(child, LOG_WARNING, "", "ignoring output that is no JSON-RPC message");
    child->strayed = true;
}

static void take_output(struct child *child, struct reader *reader)
{
    const char first = buf_text(&reader->line)[strspn(buf_text(&reader->line), " \t\r")];

    if (child->owner == NULL || first == '\0')
        return;
    if (first == '{')
        child->events->line(child->owner, reader->too_long ? NULL : &reader->line);
    else
        child_note_stray_line(child);
}

static void take_complaint(struct child *child, struct reader *reader)
{
    struct buf quoted = {0};

    if (loop_now() - child->period_began > COMPLAINT_PERIOD_MS) {
        child->period_began = loop_now();
        child->complaints = 0;
    }
    if (reader->line.len == 0 || child->complaints > COMPLAINTS_A_PERIOD)
        return;
    program_quote(child->program, reader->line.data, reader->line.len, &quoted);
    if (child->events->complaint != NULL) {
        if (child->owner != NULL)
            child->events->complaint(child->owner, buf_text(&quoted));
    } else if (++child->complaints > COMPLAINTS_A_PERIOD) {
        log_about(child, LOG_WARNING, "", "dropping standard error for up to 10 seconds");
    } else {
        log_about(child, LOG_INFO, "stderr: ", buf_text(&quoted));
    }
    buf_free(&quoted);
}

static void end_line(struct reader *reader)
{
    reader->too_long |= reader->line.failed;
    reader->take(reader->child, reader);
    reader->too_long = false;
    (reader->line.cap > READ_BYTES ? buf_free : buf_clear)(&reader->line);
}

static void split(struct reader *reader, const char *at, const char *end)
{
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        const size_t len = (size_t)((newline != NULL ? newline : end) - at);
        const size_t room = reader->most - reader->line.len;

        reader->too_long |= len > room;
        buf_add(&reader->line, at, len < room ? len : room);
        if (newline == NULL)
            return;
        end_line(reader);
        at = newline + 1;
    }
}

static void close_watched(struct watch *watch, int *fd)
{
    if (*fd < 0)
        return;
    loop_unwatch(watch, *fd);
    close(*fd);
    *fd = -1;
}

static void hang_up(struct child *child)
{
    close_watched(&child->writable, &child->process.input);
    buf_free(&child->unwritten);
    child->written = 0;
    process_stop(&child->process);
}

/* Reads once, so that a flood gets no more of the loop than another child does. */
static bool read_some(struct reader *reader)
{
    char bytes[READ_BYTES];
    const ssize_t len = reader->fd >= 0 ? read(reader->fd, bytes, sizeof bytes) : -1;

    if (len > 0)
        split(reader, bytes, bytes + len);
    if (len != 0)
        return len > 0;
    close_watched(&reader->watch, &reader->fd);
    end_line(reader);
    if (reader == &reader->child->output)
        hang_up(reader->child);
    return false;
}

static void on_readable(struct watch *watch, uint32_t events)
{
    (void)events;
    read_some(CONTAINER_OF(watch, struct reader, watch));
}

static void finish_reading(struct reader *reader)
{
    for (int reads = 0; reads < LAST_READS && read_some(reader);)
        reads++;
    close_watched(&reader->watch, &reader->fd);
    buf_free(&reader->line);
}

static void on_gone(struct watch *watch, uint32_t events)
{
    struct child *child = CONTAINER_OF(watch, struct child, tether);
    struct buf how = {0};

    (void)events;
    finish_reading(&child->errors);
    finish_reading(&child->output);
    hang_up(child);
    loop_unwatch(watch, child->process.tether);
    process_finish(child->program, &child->process, &how);
    LIST_REMOVE(child, link);
    if (child->owner != NULL)
        child->events->ended(child->owner, buf_text(&how));
    buf_free(&how);
    free(child);
}

static void on_writable(struct watch *watch, uint32_t events)
{
    struct child *child = CONTAINER_OF(watch, struct child, writable);
    struct buf *unwritten = &child->unwritten;
    const ssize_t len = write(child->process.input, unwritten->data + child->written,
                              unwritten->len - child->written);

    if (len < 0 && errno != EAGAIN) {
        hang_up(child);
        return;
    }
    child->written += len > 0 ? (size_t)len : 0;
    if (child->written == unwritten->len) {
        buf_free(unwritten);
        child->written = 0;
        if (events != 0)
            loop_unwatch(watch, child->process.input);
    } else if (events == 0 && !loop_watch(watch, child->process.input, EPOLLOUT)) {
        hang_up(child);
    }
}

bool child_write(struct child *child, const struct buf *message)
{
    struct buf *unwritten = &child->unwritten;
    const size_t waiting = unwritten->len - child->written;

    if (child->process.input < 0)
        return true; /* It is ending, and its owner will hear of that. */
    if (message->failed || waiting + message->len > limits.body_bytes + SPARE_INPUT_BYTES)
        return false;
    if (child->written > waiting) {
        buf_consume(unwritten, child->written);
        child->written = 0;
    }
    buf_add(unwritten, message->data, message->len);
    buf_add_text(unwritten, "\n");
    if (unwritten->failed)
        hang_up(child);
    else if (waiting == 0)
        on_writable(&child->writable, 0);
    return true;
}

void child_pause(struct child *child, bool paused)
{
    struct reader *output = &child->output;

    if (paused == child->paused || output->fd < 0)
        return;
    child->paused = paused;
    if (paused)
        loop_unwatch(&output->watch, output->fd);
    else if (!loop_watch(&output->watch, output->fd, EPOLLIN))
        hang_up(child);
}

static bool start_reader(struct reader *reader, struct child *child, int fd, size_t most,
                         void (*take)(struct child *child, struct reader *reader))
{
    *reader = (struct reader){{on_readable}, child, fd, .most = most, .take = take};
    return loop_watch(&reader->watch, fd, EPOLLIN);
}

struct child *child_start(const struct program *program, const char *agent,
                          const struct child_events *events, void *owner)
{
    struct child *child = calloc(1, sizeof *child);
    struct process process;
    bool watched;

    if (child == NULL || !process_start(program, &process)) {
        free(child);
        return NULL;
    }
    *child =
        (struct child){program, agent, events, NULL, process, {on_gone}, .writable = {on_writable}};
    LIST_INSERT_HEAD(&children, child, link);
    watched = start_reader(&child->output, child, process.output, limits.body_bytes, take_output);
    watched &=
        start_reader(&child->errors, child, process.errors, COMPLAINT_READ_BYTES, take_complaint);
    if (watched && loop_watch(&child->tether, process.tether, EPOLLHUP)) {
        child->owner = owner;
        return child;
    }
    process_kill(&process);
    on_gone(&child->tether, 0);
    errno = ENOMEM;
    return NULL;
}

void child_give_to(struct child *child, void *owner)
{
    child->owner = owner;
}

void child_stop(struct child *child)
{
    child->owner = NULL;
    child_pause(child, false);
    hang_up(child);
}

size_t children_count(void)
{
    const struct child *child;
    size_t count = 0;

    LIST_FOREACH (child, &children, link)
        count++;
    return count;
}

void children_hurry(const char *agent, size_t most)
{
    struct child *child;
    size_t count = 0;

    LIST_FOREACH (child, &children, link)
        count += !child->killed && (agent == NULL || child->agent == agent);
    LIST_FOREACH (child, &children, link) {
        if (count < most || child->owner != NULL || child->killed ||
            (agent != NULL && child->agent != agent))
            continue;
        process_kill(&child->process);
        child->killed = true;
        count--;
    }
}
