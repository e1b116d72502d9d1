/* The live tail. A reader that keeps up is given each commit once that is on disk. One that is
 * behind reads pages from the store at its own pace, so it holds no memory and slows no one; but it
 * misses those entries' bodies. */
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
    /* Entries with bodies that are too large for the loop to write as JSON are gathered as they
     * are. A worker has `encoding`, and turns it into `encoded`, which waits for the reader. */
    struct buf gathered, encoding, encoded;
    bool encodes;
    struct charge charge;
    struct job encoder;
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
    if (!tail->reading && !tail->encodes)
        request_stream_end(tail->call->request);
}

static void add_event(struct buf *out, const struct fact *entry, const struct buf *body)
{
    buf_printf(out, "id: %" PRId64 "\ndata: ", entry->key.number);
    buf_add(out, entry->value, entry->len - (body != NULL));
    if (body != NULL) {
        emit_body(out, body);
        emit_close(out, '}');
    }
    buf_add_text(out, "\n\n");
}

static bool add_entry(void *context, const struct fact *entry, struct fault *fault)
{
    struct tail *tail = context;

    (void)fault;
    add_event(&tail->page, entry, NULL);
    tail->next = entry->key.number + 1;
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

/* Each gathered entry is this, then the entry's text, then the body. */
struct gathered {
    int64_t seq;
    size_t entry_len;
    size_t body_len;
    bool has_body;
};

static void gather(struct tail *tail, const struct fact *entry, const struct buf *body)
{
    const struct gathered head = {entry->key.number, entry->len, body != NULL ? body->len : 0,
                                  body != NULL};

    buf_add(&tail->gathered, &head, sizeof head);
    buf_add(&tail->gathered, entry->value, entry->len);
    if (body != NULL)
        buf_add(&tail->gathered, buf_text(body), body->len);
}

static void encode(struct job *job, struct store *store)
{
    struct tail *tail = CONTAINER_OF(job, struct tail, encoder);
    struct gathered head;

    (void)store;
    tail->encoded.failed = tail->encoding.failed;
    for (size_t at = 0; at < tail->encoding.len && !tail->encoded.failed;
         at += sizeof head + head.entry_len + head.body_len) {
        char *entry = tail->encoding.data + at + sizeof head;

        memcpy(&head, tail->encoding.data + at, sizeof head);
        add_event(&tail->encoded, &(struct fact){{.number = head.seq}, entry, head.entry_len},
                  head.has_body
                      ? &(struct buf){.data = entry + head.entry_len, .len = head.body_len}
                      : NULL);
    }
    buf_free(&tail->encoding);
}

static bool has_gathered(const struct tail *tail)
{
    return tail->encodes || tail->gathered.len + tail->encoded.len > 0 || tail->gathered.failed ||
           tail->encoded.failed;
}

static void send_gathered(struct tail *tail)
{
    struct request *request = tail->call->request;

    if (tail->encoded.len == 0 && !tail->encoded.failed) {
        tail->encoding = tail->gathered;
        tail->gathered = (struct buf){0};
        tail->encodes = true;
        pools_submit(POOL_BODIES, &tail->encoder);
    } else if (request_stream_backlog(request) == 0) {
        request_stream_give(request, &tail->encoded);
        buffered_hold(&tail->charge, request->account, tail->gathered.len);
    }
}

static void advance(struct tail *tail)
{
    const struct write_queue *queue = run_queue(tail->call->run);

    if (tail->reading || tail->encodes)
        return;
    if (tail->ending || queue->broken || tail->call->token->revoked) {
        end(tail);
    } else if (has_gathered(tail)) {
        send_gathered(tail);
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

static void encoder_done(struct job *job)
{
    struct tail *tail = CONTAINER_OF(job, struct tail, encoder);

    tail->encodes = false;
    buffered_hold(&tail->charge, tail->call->request->account,
                  tail->gathered.len + tail->encoded.len);
    advance(tail);
}

static void add_live(struct tail *tail, const struct fact *entry, const struct buf *body)
{
    tail->next = entry->key.number + 1;
    if (!has_gathered(tail) &&
        (body == NULL || (tail->page.len + body->len <= LOOP_ENCODE_BYTES))) {
        add_event(&tail->page, entry, body);
        return;
    }
    gather(tail, entry, body);
    buffered_hold(&tail->charge, tail->call->request->account,
                  tail->charge.bytes + entry->len + (body != NULL ? body->len : 0));
}

static bool has_room(const struct tail *tail, const struct buf *body)
{
    if (!tail->bodies)
        return tail->page.len < PAGE_BYTES;
    return tail->page.len + tail->charge.bytes < limits.body_bytes + BODIES_BACKLOG_BYTES &&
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
                add_live(tail, &write.fact, tail->bodies ? write.attachment : NULL);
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

static void clean_up(struct call *call)
{
    struct tail *tail = call->state;

    buf_free(&tail->gathered);
    buf_free(&tail->encoded);
    buffered_release(&tail->charge);
}

void tail_start(struct call *call, int64_t from, bool bodies)
{
    struct tail *tail = call_keep(call, sizeof *tail, clean_up);

    if (tail == NULL)
        return;
    *tail = (struct tail){
        .call = call,
        .run = run_row(call->run)->key,
        .next = from,
        .bodies = bodies,
        .first_live = call->run->journal.queue.committed.entries,
        .job = {.work = read_page, .done = page_read},
        .encoder = {.work = encode, .done = encoder_done},
        .listener.hear = heard,
        .keep_alive.fire = keep_alive,
    };
    request_stream(call->request, 200, EVENT_STREAM_MEDIA_TYPE, drained);
    request_wait(call->request, interrupted, false);
    listener_add(&call->run->followers, &tail->listener);
    timer_start(&tail->keep_alive, KEEP_ALIVE_MS);
    advance(tail);
}
