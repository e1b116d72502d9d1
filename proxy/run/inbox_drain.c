#include "proxy/run/inbox_drain.h"

#include "proxy/run/inbox_state.h"
#include "proxy/run/registry.h"
#include "proxy/run/run_spans.h"
#include "proxy/run/succession.h"

/* With this fact, a node loads the run of its own accord, as it does one that has a watchdog. */
static const struct fact_key mark = {FACT_WATCHDOG, "inbox", 0};

static struct chore_line line = CHORE_LINE(line);
static bool stopped;

/* Each of these three takes what it can from an inbox, and returns the batch's new weight. */
typedef size_t removal(struct run *run, struct inbox *inbox, size_t weight);

static size_t journal_dead(struct run *run, struct inbox *inbox, size_t weight)
{
    if (inbox->dead_count == 0)
        return weight;
    for (struct inbox_message *message = inbox_first_dead(inbox);
         message != NULL && weight < CHORE_BYTES; message = inbox_next(inbox)) {
        const struct edge edge = inbox_edge(message);
        const bool is_back = graph_has(run_graph(run), edge);
        /* The format denies a drop over an edge that is in force. */
        struct entry entry = {.event = is_back ? EVENT_REFUSAL : EVENT_DELIVERY,
                              .sender = edge.from,
                              .receiver = edge.to,
                              .body_digest = message->digest,
                              .edge_in_force = is_back,
                              .dropped = true,
                              .reason_code = REASON_PERMIT_REVOKED};
        const struct shaped_entry *written = run_append(run, &entry, NULL, &(struct problem){0});

        if (written == NULL)
            queue_break(run_queue(run));
        else
            run_span_of_dead(run, message, &written->entry);
        weight += inbox_remove(run, message);
    }
    return weight;
}

static size_t remove_acknowledged(struct run *run, struct inbox *inbox, size_t weight)
{
    if (inbox->acknowledged == 0)
        return weight;
    for (struct inbox_message *message = inbox_first(inbox);
         message != NULL && message->id <= inbox->acknowledged; message = inbox_next(inbox)) {
        if (weight >= CHORE_BYTES)
            return weight;
        weight += inbox_remove(run, message);
    }
    inbox->acknowledged = 0;
    run->inboxes->acknowledgements--;
    return weight;
}

static size_t remove_all(struct run *run, struct inbox *inbox, size_t weight)
{
    if (inbox->live_count == 0)
        return weight;
    for (struct inbox_message *message = inbox_first(inbox);
         message != NULL && weight < CHORE_BYTES; message = inbox_next(inbox))
        weight += inbox_remove(run, message);
    return weight;
}

/* Inboxes take turns to be first, so that a full one holds up no other. */
static size_t remove_batch(struct run *run, removal *remove_from)
{
    const size_t agents = run_names(run)->count;
    size_t weight = 0;

    for (size_t i = 0; i < agents && weight < CHORE_BYTES; i++)
        weight =
            remove_from(run, inbox_of(run, (uint32_t)((run->inboxes->turn + i) % agents)), weight);
    return weight;
}

/* The messages of a superseded run are its successor's, even while they are in its memory. */
static bool must_be_emptied(const struct run *run)
{
    return run_row(run)->sealed && !run_is_superseded(run) && run->inboxes->live_count > 0;
}

static bool is_acknowledging(const struct run *run)
{
    return run->inboxes->acknowledgements > 0 && !run_row(run)->sealed;
}

static bool has_leftovers(const struct run *run)
{
    const struct inboxes *inboxes = run->inboxes;

    return inboxes->dead_count > 0 || !SLIST_EMPTY(&inboxes->loose) || must_be_emptied(run);
}

bool inbox_is_drained(const struct run *run)
{
    return !has_leftovers(run) && run->inboxes->uploads == 0 && !inbox_is_loading(run);
}

bool inbox_was_draining(const struct run *run)
{
    return run->inboxes != NULL && (run->inboxes->marked || run->inboxes->ever_marked);
}

static void set_mark(struct run *run, bool marked)
{
    if (run->inboxes->marked == marked)
        return;
    run->inboxes->ever_marked = true;
    run->inboxes->marked = marked;
    if (marked)
        queue_put(run_queue(run), mark, &(struct buf){0});
    else
        queue_erase(run_queue(run), mark);
}

/* Messages that are not yet loaded may be dead, so the mark stays until all are. */
void inbox_drain_mark(struct run *run)
{
    if (!inbox_is_loading(run))
        set_mark(run, !inbox_is_drained(run));
}

/* Each kind of work has a batch of its own, so that dead messages never hold up a reader. */
static size_t step(struct chore *chore)
{
    struct inboxes *inboxes = CONTAINER_OF(chore, struct inboxes, chore);
    struct run *run = inboxes->run;
    size_t weight = 0;

    if (is_acknowledging(run))
        weight += remove_batch(run, remove_acknowledged);
    if (inboxes->dead_count > 0)
        weight += remove_batch(run, journal_dead);
    if (must_be_emptied(run))
        weight += remove_batch(run, remove_all);
    if (!SLIST_EMPTY(&inboxes->loose))
        weight += inbox_body_erase_loose(run);
    inboxes->turn++;
    inbox_drain_mark(run);
    return weight;
}

bool inbox_holds_senders(const struct run *run)
{
    return !run_row(run)->sealed &&
           (inbox_is_loading(run) || !STAILQ_EMPTY(&run->inboxes->closers));
}

static bool can_go_on(const struct run *run)
{
    return !stopped && !run_is_broken(run);
}

/* A closer that seals the run may leave more to drain, for which the others go on waiting. */
static void call_waiters(struct run *run)
{
    struct inboxes *inboxes = run->inboxes;
    struct waiter *waiter;

    while ((waiter = STAILQ_FIRST(&inboxes->closers)) != NULL &&
           (inbox_is_drained(run) || !can_go_on(run))) {
        STAILQ_REMOVE_HEAD(&inboxes->closers, link);
        waiter->done(waiter, inbox_is_drained(run) && !run_is_broken(run));
    }
    while ((waiter = STAILQ_FIRST(&inboxes->senders)) != NULL &&
           (!inbox_holds_senders(run) || !can_go_on(run))) {
        STAILQ_REMOVE_HEAD(&inboxes->senders, link);
        waiter->done(waiter, !inbox_holds_senders(run));
    }
}

/* After a failure the run is broken, and is drained when it is loaded afresh. */
static void go_on(struct run *run)
{
    run->inboxes->draining = false;
    inbox_drain(run);
    listeners_tell(&run->inboxes->readers, NULL);
    registry_release(run);
}

static void stepped(struct chore *chore, bool committed)
{
    (void)committed;
    go_on(CONTAINER_OF(chore, struct inboxes, chore)->run);
}

void inbox_drain(struct run *run)
{
    struct inboxes *inboxes = run->inboxes;

    inbox_drain_mark(run);
    if (!inboxes->draining)
        call_waiters(run);
    if (inboxes->draining || !can_go_on(run) ||
        !(inbox_is_loading(run) || has_leftovers(run) || is_acknowledging(run)))
        return;
    inboxes->draining = true;
    inboxes->chore = (struct chore){run_queue(run), step, .done = stepped};
    registry_hold(run);
    if (inbox_is_loading(run))
        inbox_load_page(run, go_on);
    else
        chore_submit(&line, &inboxes->chore);
}

static void first_batch_written(struct waiter *waiter, bool committed)
{
    (void)committed;
    go_on(CONTAINER_OF(waiter, struct inboxes, first_batch)->run);
}

/* The next batch waits for this commit, which has one already. */
static void drain_after_commit(struct run *run)
{
    struct inboxes *inboxes = run->inboxes;

    inbox_drain_mark(run);
    if (inboxes->draining || !has_leftovers(run))
        return;
    inboxes->draining = true;
    inboxes->first_batch.done = first_batch_written;
    registry_hold(run);
    queue_sync(run_queue(run), &inboxes->first_batch);
}

void inbox_cut(struct run *run, const struct graph *removed)
{
    size_t weight = 0;

    if (!run_header(run)->enforced || (run->inboxes->live_count == 0 && !inbox_is_loading(run)))
        return;
    if (inbox_is_loading(run))
        set_mark(run, true);
    for (size_t i = 0; i < removed->count; i++)
        inbox_kill(run, removed->edges[i]);
    for (size_t i = 0; i < removed->count && weight < CHORE_BYTES; i++) {
        if (inbox_has_dead(run, removed->edges[i]))
            weight = journal_dead(run, inbox_of(run, removed->edges[i].to), weight);
    }
    drain_after_commit(run);
}

void inbox_seal(struct run *run)
{
    remove_batch(run, remove_all);
    drain_after_commit(run);
}

static bool holds_up_to(struct inbox *inbox, int64_t id)
{
    const struct inbox_message *first = inbox_first(inbox);

    return first != NULL && first->id <= id;
}

bool inbox_acknowledge(struct run *run, uint32_t agent, int64_t id, struct listener *listener,
                       struct problem *problem)
{
    struct inbox *inbox = inbox_of(run, agent);

    if (id > inbox->acknowledged && holds_up_to(inbox, id)) {
        run->inboxes->acknowledgements += inbox->acknowledged == 0;
        inbox->acknowledged = id;
    }
    inbox_drain(run);
    if (!inbox_is_loading(run) && !holds_up_to(inbox, id))
        return true;
    if (can_go_on(run))
        listener_add(&run->inboxes->readers, listener);
    else
        inbox_drain_failed(run, problem);
    return false;
}

void inbox_await_drain(struct run *run, struct waiter *waiter)
{
    STAILQ_INSERT_TAIL(&run->inboxes->closers, waiter, link);
    inbox_drain(run);
}

void inbox_drain_failed(const struct run *run, struct problem *problem)
{
    if (run_is_broken(run))
        run_commit_failed(run, problem);
    else
        problem_set(problem, PROBLEM_SHUTTING_DOWN, "the proxy is stopping: try again shortly");
}

void inbox_drain_stop(void)
{
    stopped = true;
}

static bool read_mark(void *marked, const struct fact *fact, struct fault *fault)
{
    (void)fact;
    (void)fault;
    *(bool *)marked = true;
    return true;
}

bool inbox_drain_load(struct run *run, struct store *store, struct fault *fault)
{
    struct inboxes *inboxes = run->inboxes;

    inboxes->run = run;
    STAILQ_INIT(&inboxes->closers);
    STAILQ_INIT(&inboxes->senders);
    return store_read_facts(store, run_row(run)->key, mark, read_mark, &inboxes->marked, fault);
}
