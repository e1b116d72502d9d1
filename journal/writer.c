#include "journal/writer.h"

#include "journal/commits.h"

#include <stdlib.h>

enum {
    MOST_LANES = 2,
    /* A commit takes no further run beyond these, and a run that has queued as much is full. */
    SHARE_BYTES = 1024 * 1024,
    SHARE_WRITES = 2048,
    OVERDUE_MS = 50,  /* Other runs wait this long for a commit before they use another lane. */
    LOCKED_MS = 2000, /* A change is tried again for this long while it meets a lock. */
};

TAILQ_HEAD(batch, pending);

/* What one run has queued for one commit. */
struct pending {
    struct change change;
    size_t write_count;
    size_t shown; /* Where the writes end that `before_commit` has been shown. */
    struct write_queue *queue;
    bool urgent;
    double contended_at;     /* When its commit first met a lock, or 0. It then commits apart. */
    struct pending *partner; /* The other run of a rollover. */
    STAILQ_HEAD(, waiter) waiters;
    struct batch *batch; /* The list that it is in. */
    TAILQ_ENTRY(pending) link;
};

/* A connection to the store, which makes one commit at a time. */
struct lane {
    struct writer *writer;
    struct workers *workers;
    struct job job;
    struct batch committing;
    struct change *changes; /* Those of `committing`, as the store takes them. */
    size_t bytes, write_count;
    double began;
};

struct writer {
    struct lane lanes[MOST_LANES];
    size_t lane_count;
    struct batch urgent, ordinary;
    void (*on_made_or_sealed)(void);
    bool passed_over; /* The last commit was only for urgent runs, although others waited. */
    bool notifying;   /* Waiters are being called, so no commit may start. */
    const struct write_queue *admitting; /* Its oldest waiter for room is being called. */
};

static void move_to(struct batch *batch, struct pending *pending)
{
    if (pending->batch != NULL)
        TAILQ_REMOVE(pending->batch, pending, link);
    if ((pending->batch = batch) != NULL)
        TAILQ_INSERT_TAIL(batch, pending, link);
}

static void line_up(struct pending *pending)
{
    struct writer *writer = pending->queue->writer;

    move_to(pending->urgent ? &writer->urgent : &writer->ordinary, pending);
}

static bool holds_its_share(const struct write_queue *queue)
{
    const struct pending *const parts[] = {queue->queued, queue->committing};
    size_t bytes = 0, write_count = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bytes += parts[i] != NULL ? parts[i]->change.writes.len : 0;
        write_count += parts[i] != NULL ? parts[i]->write_count : 0;
    }
    return bytes >= SHARE_BYTES || write_count >= SHARE_WRITES;
}

static void admit_crowd(struct write_queue *queue)
{
    struct writer *writer = queue->writer;

    writer->admitting = queue;
    for (bool more = true; more && !holds_its_share(queue);) {
        struct waiter *waiter = STAILQ_FIRST(&queue->crowd);

        STAILQ_REMOVE_HEAD(&queue->crowd, link);
        more = !STAILQ_EMPTY(&queue->crowd);
        waiter->done(waiter, !queue->broken);
    }
    writer->admitting = NULL;
}

static void notify_waiters(struct pending *pending, const char *why_lost)
{
    struct write_queue *queue = pending->queue;
    const bool crowded = !STAILQ_EMPTY(&queue->crowd);
    struct waiter *waiter;

    move_to(NULL, pending);
    if (pending->partner != NULL)
        pending->partner->partner = NULL;
    if (queue->on_commit != NULL)
        queue->on_commit(queue, why_lost == NULL ? &pending->change : NULL, why_lost);
    /* The last waiter may free the queue. */
    while ((waiter = STAILQ_FIRST(&pending->waiters)) != NULL) {
        STAILQ_REMOVE_HEAD(&pending->waiters, link);
        waiter->done(waiter, why_lost == NULL && !waiter->after_break);
    }
    if (crowded)
        admit_crowd(queue);
    buf_free(&pending->change.writes);
    free(pending);
}

static bool is_under_way(const struct lane *lane)
{
    return lane->began > 0;
}

static void set_began(struct lane *lane, double began)
{
    const struct writer *writer = lane->writer;
    double first = 0, last = 0;
    bool has_free_lane = false;

    lane->began = began;
    for (const struct lane *each = writer->lanes; each < writer->lanes + writer->lane_count;
         each++) {
        has_free_lane = has_free_lane || !is_under_way(each);
        if (is_under_way(each) && (first == 0 || each->began < first))
            first = each->began;
        if (each->began > last)
            last = each->began;
    }
    commits_note_waits(first, has_free_lane ? 0 : last);
}

static void commit(struct job *job, struct store *store)
{
    if (!store_commit(store, CONTAINER_OF(job, struct lane, job)->changes, &job->fault))
        fault_set(&job->fault, FAULT_UNAVAILABLE, "the commit failed");
}

/* A commit that met a lock has changed nothing. Each of its runs tries again by itself, so that
 * only the locked one goes on waiting. False when that one has waited long enough. */
static bool try_apart(struct lane *lane, double now)
{
    struct pending *pending = TAILQ_FIRST(&lane->committing);

    if (!lane->changes->contended ||
        (pending->contended_at > 0 && (now - pending->contended_at) * 1000 >= LOCKED_MS))
        return false;
    while ((pending = TAILQ_FIRST(&lane->committing)) != NULL) {
        if (pending->contended_at == 0)
            pending->contended_at = now;
        line_up(pending);
    }
    return true;
}

static void committed(struct job *job)
{
    struct lane *lane = CONTAINER_OF(job, struct lane, job);
    const char *failure = job->fault.kind != FAULT_NONE ? job->fault.detail : NULL;
    const double now = histogram_clock(), seconds = now - lane->began;
    struct pending *pending;

    set_began(lane, 0);
    if (try_apart(lane, now))
        return;
    commits_end(lane->changes, failure != NULL, seconds);
    lane->writer->notifying = true;
    while ((pending = TAILQ_FIRST(&lane->committing)) != NULL) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): notify_waiters unlinks what it frees. */
        struct write_queue *queue = pending->queue;
        const char *why_lost = failure;

        queue->committing = NULL;
        if (why_lost == NULL && pending->change.conflict) {
            queue->conflict = true;
            why_lost = "the stored run has been changed by another writer";
        }
        if (why_lost != NULL) {
            queue->broken = true;
        } else {
            if (lane->writer->on_made_or_sealed != NULL &&
                (queue->row.key == 0 || pending->change.row.sealed))
                lane->writer->on_made_or_sealed();
            queue->committed = pending->change.row;
            queue->row.key = queue->committed.key;
        }
        notify_waiters(pending, why_lost);
    }
    lane->writer->notifying = false;
}

void writer_add_lane(struct writer *writer, struct workers *workers)
{
    struct lane *lane = &writer->lanes[writer->lane_count++];

    *lane = (struct lane){writer, workers, .job = {.work = commit, .done = committed}};
    TAILQ_INIT(&lane->committing);
}

struct writer *writer_new(struct workers *workers)
{
    struct writer *writer = calloc(1, sizeof *writer);

    if (writer == NULL)
        return NULL;
    TAILQ_INIT(&writer->urgent);
    TAILQ_INIT(&writer->ordinary);
    writer_add_lane(writer, workers);
    return writer;
}

void writer_observe(struct writer *writer, void (*on_made_or_sealed)(void))
{
    writer->on_made_or_sealed = on_made_or_sealed;
}

void writer_free(struct writer *writer)
{
    free(writer);
}

/* A run's changes commit in order, so one waits while an earlier one is under way. */
static bool is_next(const struct pending *pending)
{
    return pending->queue->committing == NULL || pending->queue->committing == pending;
}

static bool is_ready(const struct pending *pending)
{
    return is_next(pending) && (pending->partner == NULL || is_next(pending->partner));
}

static bool is_lost(const struct pending *pending)
{
    return pending->queue->broken && pending->queue->committing == NULL;
}

static struct pending *first_that(bool (*holds)(const struct pending *), const struct batch *batch)
{
    struct pending *pending = TAILQ_FIRST(batch);

    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): notify_waiters unlinks what it frees. */
    while (pending != NULL && !holds(pending))
        pending = TAILQ_NEXT(pending, link);
    return pending;
}

static void complete_changes(const struct batch *batch)
{
    struct pending *pending;

    TAILQ_FOREACH (pending, batch, link) {
        struct write_queue *queue = pending->queue;

        if (queue->before_commit == NULL || queue->broken || queue->queued != pending ||
            pending->shown == pending->change.writes.len)
            continue;
        queue->before_commit(queue, &pending->change, pending->shown);
        pending->shown = pending->change.writes.len;
    }
}

/* Waiters of a broken queue may queue more, so they are told before a batch is drawn up. Returns
 * whether any change was lost. */
static bool drop_lost(struct writer *writer)
{
    struct pending *pending;
    bool any = false;

    writer->notifying = true;
    while ((pending = first_that(is_lost, &writer->urgent)) != NULL ||
           (pending = first_that(is_lost, &writer->ordinary)) != NULL) {
        pending->queue->queued = NULL;
        notify_waiters(pending, "an earlier write was lost");
        any = true;
    }
    writer->notifying = false;
    return any;
}

static void take_one(struct lane *lane, struct pending *pending)
{
    struct pending *previous = TAILQ_LAST(&lane->committing, batch);
    struct write_queue *queue = pending->queue;

    if (queue->queued == pending) {
        queue->queued = NULL;
        queue->committing = pending;
        pending->change.row = queue->row;
        pending->change.base_entries = queue->committed.entries;
        pending->change.base_head = queue->committed.head;
    }
    pending->change.impatient = true;
    pending->change.contended = false;
    pending->change.next = NULL;
    *(previous != NULL ? &previous->change.next : &lane->changes) = &pending->change;
    lane->bytes += pending->change.writes.len;
    lane->write_count += pending->write_count;
    move_to(&lane->committing, pending);
}

/* The store needs the sealed run of a rollover before its successor, which has no key yet. */
static void take(struct lane *lane, struct pending *pending)
{
    struct pending *first =
        pending->partner != NULL && pending->queue->row.key == 0 ? pending->partner : pending;

    take_one(lane, first);
    if (first->partner != NULL)
        take_one(lane, first->partner);
}

static bool is_apart(const struct lane *lane)
{
    return !TAILQ_EMPTY(&lane->committing) && TAILQ_FIRST(&lane->committing)->contended_at > 0;
}

/* Takes the oldest run that is ready whatever its size, and those behind it while they fit. */
static void take_from(struct lane *lane, struct batch *batch, bool may_go_apart)
{
    bool any = false;

    for (struct pending *pending = TAILQ_FIRST(batch), *next; pending != NULL && !is_apart(lane);
         pending = next) {
        next = TAILQ_NEXT(pending, link);
        if (!is_ready(pending) ||
            (pending->contended_at > 0 && !(may_go_apart && TAILQ_EMPTY(&lane->committing))))
            continue;
        if (any && (lane->bytes + pending->change.writes.len > SHARE_BYTES ||
                    lane->write_count + pending->write_count > SHARE_WRITES))
            return;
        if (next != NULL && next == pending->partner)
            next = TAILQ_NEXT(next, link);
        take(lane, pending);
        any = true;
    }
}

/* Urgent runs get a commit of their own, but not twice in a row while others wait. */
static void start_commit(struct writer *writer, struct lane *lane)
{
    const bool others_wait = first_that(is_ready, &writer->ordinary) != NULL;
    const bool others_turn = others_wait && writer->passed_over;

    lane->bytes = lane->write_count = 0;
    take_from(lane, &writer->urgent, !others_turn);
    writer->passed_over = others_wait && !others_turn && !TAILQ_EMPTY(&lane->committing);
    if (!writer->passed_over)
        take_from(lane, &writer->ordinary, true);
    if (TAILQ_EMPTY(&lane->committing))
        return;
    set_began(lane, histogram_clock());
    workers_submit(lane->workers, &lane->job);
}

/* The index of a lane with no commit under way, or the count of lanes. It avoids a lane whose
 * thread has another job, such as a purge. */
static size_t free_lane(const struct writer *writer)
{
    size_t found = writer->lane_count;

    for (size_t i = 0; i < writer->lane_count; i++) {
        if (!is_under_way(&writer->lanes[i]) &&
            (found == writer->lane_count || workers_busy(writer->lanes[found].workers)))
            found = i;
    }
    return found;
}

static bool is_due(const struct pending *pending)
{
    return is_ready(pending) || is_lost(pending);
}

int writer_wait_ms(const struct writer *writer)
{
    if (free_lane(writer) == writer->lane_count)
        return -1;
    if (first_that(is_due, &writer->urgent) != NULL)
        return 0;
    if (first_that(is_due, &writer->ordinary) == NULL)
        return -1;
    for (size_t i = 0; i < writer->lane_count; i++) {
        const struct lane *lane = &writer->lanes[i];
        const double left_ms = is_under_way(lane) && !is_apart(lane)
                                   ? OVERDUE_MS - (histogram_clock() - lane->began) * 1000
                                   : 0;

        if (left_ms > 0)
            return 1 + (int)left_ms;
    }
    return 0;
}

void writer_flush(struct writer *writer)
{
    while (!writer->notifying && writer_wait_ms(writer) == 0) {
        complete_changes(&writer->urgent);
        complete_changes(&writer->ordinary);
        /* The waiters of a lost change may queue more, which has to be completed in its turn. */
        if (!drop_lost(writer))
            start_commit(writer, &writer->lanes[free_lane(writer)]);
    }
}

bool writer_busy(const struct writer *writer)
{
    bool busy = !TAILQ_EMPTY(&writer->urgent) || !TAILQ_EMPTY(&writer->ordinary);

    for (size_t i = 0; i < writer->lane_count; i++)
        busy = busy || !TAILQ_EMPTY(&writer->lanes[i].committing);
    return busy;
}

/* Pairs a new run's first change with the one that seals its predecessor. */
static void find_partner(struct pending *successor, const struct batch *batch)
{
    struct pending *pending;

    TAILQ_FOREACH (pending, batch, link) {
        if (successor->partner == NULL && pending->partner == NULL &&
            pending->queue->queued == pending &&
            pending->queue->row.key == successor->queue->row.predecessor) {
            pending->partner = successor;
            successor->partner = pending;
        }
    }
}

static bool open_pending(struct write_queue *queue)
{
    struct pending *pending = queue->queued = calloc(1, sizeof *pending);

    if (pending == NULL)
        return false;
    pending->queue = queue;
    STAILQ_INIT(&pending->waiters);
    if (queue->row.key == 0 && queue->row.predecessor != 0 && queue->committing == NULL) {
        find_partner(pending, &queue->writer->urgent);
        find_partner(pending, &queue->writer->ordinary);
    }
    line_up(pending);
    return true;
}

void queue_write(struct write_queue *queue, const struct write *write)
{
    if (queue->broken)
        return;
    if (queue->queued == NULL && !open_pending(queue)) {
        queue_break(queue);
        return;
    }
    change_add(&queue->queued->change, write);
    queue->queued->write_count++;
    if (queue->queued->change.writes.failed)
        queue_break(queue);
}

void queue_hurry(struct write_queue *queue)
{
    if (queue->queued == NULL || queue->queued->urgent)
        return;
    queue->queued->urgent = true;
    line_up(queue->queued);
}

bool queue_is_full(const struct write_queue *queue)
{
    return holds_its_share(queue) ||
           (!STAILQ_EMPTY(&queue->crowd) && queue->writer->admitting != queue);
}

void queue_await_room(struct write_queue *queue, struct waiter *waiter)
{
    if (!queue_is_full(queue)) {
        waiter->done(waiter, !queue->broken);
        return;
    }
    if (STAILQ_EMPTY(&queue->crowd))
        STAILQ_INIT(&queue->crowd);
    STAILQ_INSERT_TAIL(&queue->crowd, waiter, link);
}

void queue_put(struct write_queue *queue, struct fact_key key, struct buf *value)
{
    if (value->failed)
        queue_break(queue);
    queue_write(queue, &(struct write){.what = WRITE_FACT, .fact = {key, value->data, value->len}});
    buf_free(value);
}

void queue_erase(struct write_queue *queue, struct fact_key key)
{
    queue_write(queue, &(struct write){.what = WRITE_ERASE, .fact.key = key});
}

void queue_break(struct write_queue *queue)
{
    queue->broken = true;
}

void queue_abandon(struct write_queue *queue)
{
    struct waiter *waiter;

    queue_break(queue);
    if (queue->committing == NULL)
        return;
    STAILQ_FOREACH (waiter, &queue->committing->waiters, link)
        waiter->after_break = true;
}

void queue_sync(struct write_queue *queue, struct waiter *waiter)
{
    struct pending *last = queue->queued != NULL ? queue->queued : queue->committing;

    /* A commit under way may succeed although a later write was lost: that is no success here. */
    waiter->after_break = queue->broken;
    if (last != NULL)
        STAILQ_INSERT_TAIL(&last->waiters, waiter, link);
    else
        waiter->done(waiter, !queue->broken);
}

bool queue_busy(const struct write_queue *queue)
{
    return queue->queued != NULL || queue->committing != NULL;
}
