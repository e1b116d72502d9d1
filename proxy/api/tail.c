/* The live tail. A reader that keeps up is given each commit once that is on disk. One that is
 * behind reads pages from the store at its own pace, so it holds no memory and slows no one; but it
 * misses those entries' bodies, which are not stored. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/base/limits.h"
#include "proxy/http/buffered.h"
#include "proxy/run/pools.h"
#include "proxy/run/succession.h"

#include <inttypes.h>
#include <string.h>

enum {
    PAGE_ENTRIES = 512,
    PAGE_BYTES = 256 * 1024,
    BODIES_BACKLOG_BYTES = 4 * 1024 * 1024,
    KEEP_ALIVE_MS = 15000,
};

struct tail {
    struct call *call;
    int64_t run;
    int64_t next; /* The seq that the reader is owed. */
    int64_t page_start;
    int64_t page_end;
    bool bodies;
    int64_t first_live; /* From this seq on, it expects bodies. */
    struct buf page;
    bool reading; /* A worker has `next` and `page`. */
    bool ending;
    struct job job;
    struct listener listener;
    struct timer keep_alive;
};

static void write_text(struct tail *tail, const char *text)
{
    request_stream_write(tail->call->request,
                         &(struct buf){.data = (char *)text, .len = strlen(text)});
}

static void end(struct tail *tail)
{
    tail->ending = true;
    listener_remove(&tail->listener);
    timer_stop(&tail->keep_alive);
    if (!tail->reading)
        request_stream_end(tail->call->request);
}

static void add_event(struct tail *tail, const struct fact *entry, const struct buf *body)
{
    buf_printf(&tail->page, "id: %" PRId64 "\ndata: ", entry->key.number);
    buf_add(&tail->page, entry->value, entry->len - (body != NULL));
    if (body != NULL) {
        emit_body(&tail->page, body);
        emit_close(&tail->page, '}');
    }
    buf_add_text(&tail->page, "\n\n");
    tail->next = entry->key.number + 1;
}

static bool add_entry(void *context, const struct fact *entry, struct fault *fault)
{
    struct tail *tail = context;

    (void)fault;
    add_event(tail, entry, NULL);
    return tail->page.len < PAGE_BYTES;
}

static void tell_of_missed_bodies(struct tail *tail)
{
    char event[128];

    snprintf(event, sizeof event,
             "event: missed\ndata: {\"fromSeq\":%" PRId64 ",\"toSeq\":%" PRId64 "}\n\n",
             tail->page_start > tail->first_live ? tail->page_start : tail->first_live,
             tail->next - 1);
    if (tail->bodies && !tail->ending && tail->next > tail->first_live)
        write_text(tail, event);
}

static void send_page(struct tail *tail)
{
    tail->ending |= tail->page.failed;
    if (!tail->ending && tail->page.len > 0)
        request_stream_write(tail->call->request, &tail->page);
    buf_free(&tail->page);
}

static void tell_of_seal(struct tail *tail)
{
    const struct run *run = tail->call->run;

    buf_add_text(&tail->page, "event: sealed\ndata: {");
    if (run_is_superseded(run))
        emit_string(&tail->page, "successor", run_successor_id(run));
    buf_add_text(&tail->page, "}\n\n");
    send_page(tail);
}

static void advance(struct tail *tail)
{
    const struct write_queue *queue = run_queue(tail->call->run);

    if (tail->reading)
        return;
    if (tail->ending || queue->broken || tail->call->token->revoked) {
        end(tail);
    } else if (tail->next < queue->committed.entries) {
        if (request_stream_backlog(tail->call->request) > 0)
            return;
        tail->reading = true;
        tail->page_start = tail->next;
        tail->page_end = tail->next + PAGE_ENTRIES < queue->committed.entries
                             ? tail->next + PAGE_ENTRIES
                             : queue->committed.entries;
        pools_submit(POOL_QUICK, &tail->job);
    } else if (queue->committed.sealed) {
        tell_of_seal(tail);
        end(tail);
    }
}

static void read_page(struct job *job, struct store *store)
{
    struct tail *tail = CONTAINER_OF(job, struct tail, job);

    (void)!store_read_entries(store, tail->run, tail->next, tail->page_end, add_entry, tail,
                              &job->fault);
}

static void page_read(struct job *job)
{
    struct tail *tail = CONTAINER_OF(job, struct tail, job);

    tail->reading = false;
    tail->ending |=
        job->fault.kind != FAULT_NONE || tail->page.len == 0 || tail->call->token->revoked;
    tell_of_missed_bodies(tail);
    send_page(tail);
    advance(tail);
}

static bool has_room(const struct tail *tail, const struct buf *body)
{
    if (!tail->bodies)
        return tail->page.len < PAGE_BYTES;
    return tail->page.len < limits.body_bytes + BODIES_BACKLOG_BYTES &&
           (body == NULL || buffered_fits(tail->page.len + body->len, &(struct problem){0}));
}

static void heard(struct listener *listener, const struct change *change)
{
    struct tail *tail = CONTAINER_OF(listener, struct tail, listener);
    struct write write;

    if (change != NULL && !tail->reading && !tail->call->token->revoked &&
        request_stream_backlog(tail->call->request) <
            (tail->bodies ? BODIES_BACKLOG_BYTES : PAGE_BYTES)) {
        for (size_t at = 0; change_next(change, &at, &write);) {
            if (write.what == WRITE_ENTRY && write.fact.key.number == tail->next &&
                has_room(tail, write.attachment))
                add_event(tail, &write.fact, tail->bodies ? write.attachment : NULL);
        }
        send_page(tail);
    }
    advance(tail);
}

static struct tail *tail_of(const struct request *request)
{
    return ((struct call *)request->owner)->state;
}

static void drained(struct request *request)
{
    advance(tail_of(request));
}

static void interrupted(struct request *request)
{
    end(tail_of(request));
}

static void keep_alive(struct timer *timer)
{
    struct tail *tail = CONTAINER_OF(timer, struct tail, keep_alive);

    if (request_stream_backlog(tail->call->request) == 0)
        write_text(tail, ":\n\n");
    timer_start(timer, KEEP_ALIVE_MS);
}

void tail_start(struct call *call, int64_t from, bool bodies)
{
    struct tail *tail = call_keep(call, sizeof *tail, NULL);

    if (tail == NULL)
        return;
    *tail = (struct tail){
        .call = call,
        .run = run_row(call->run)->key,
        .next = from,
        .bodies = bodies,
        .first_live = call->run->journal.queue.committed.entries,
        .job = {.work = read_page, .done = page_read},
        .listener.hear = heard,
        .keep_alive.fire = keep_alive,
    };
    request_stream(call->request, 200, EVENT_STREAM_MEDIA_TYPE, drained);
    request_wait(call->request, interrupted, false);
    listener_add(&call->run->followers, &tail->listener);
    timer_start(&tail->keep_alive, KEEP_ALIVE_MS);
    advance(tail);
}
