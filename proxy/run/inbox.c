#include "proxy/run/inbox.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/run/component.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/inbox_state.h"

#include <stdlib.h>
#include <string.h>

#define COUNTER_MESSAGE "letter" /* The name is stored, so it cannot change. */

enum {
    MESSAGE_WEIGHT = CHORE_BYTES / 128, /* The least that erasing one counts for. */
};

struct inbox *inbox_of(const struct run *run, uint32_t agent)
{
    return &run->inboxes->agents[agent];
}

struct listeners *inbox_readers(struct inbox *inbox)
{
    return &inbox->readers;
}

struct edge inbox_edge(const struct inbox_message *message)
{
    return message->share->edge;
}

size_t inbox_waiting_count(const struct run *run)
{
    return run->inboxes->live_count;
}

int64_t inbox_last_id(const struct run *run)
{
    return run->inboxes->last_id;
}

int64_t inbox_take_number(struct run *run)
{
    component_save_counter(run, COUNTER_MESSAGE, ++run->inboxes->last_id);
    return run->inboxes->last_id;
}

static struct inbox_share *find_share(const struct run *run, struct edge edge)
{
    const struct inbox *inbox = inbox_of(run, edge.to);

    return inbox->by_sender != NULL ? inbox->by_sender[edge.from] : NULL;
}

static struct inbox_amount amount_on(const struct run *run, struct edge edge)
{
    const struct inbox_share *share = find_share(run, edge);

    return share != NULL ? share->amount : (struct inbox_amount){0};
}

/* The run takes the share even when this fails for want of memory. */
static bool add_share(struct run *run, struct inbox_share *share)
{
    struct inbox *inbox = inbox_of(run, share->edge.to);
    const size_t agents = run_names(run)->count;

    SLIST_INSERT_HEAD(&inbox->shares, share, link);
    if (inbox->by_sender == NULL &&
        (inbox->by_sender = calloc(2 * agents, sizeof(struct inbox_share *))) == NULL)
        return false;
    inbox->heap = inbox->by_sender + agents;
    inbox->by_sender[share->edge.from] = share;
    return true;
}

struct inbox_share *inbox_make_share(struct run *run, struct edge edge)
{
    struct inbox_share *share = find_share(run, edge);

    if (share != NULL || (share = calloc(1, sizeof *share)) == NULL)
        return share;
    share->edge = edge;
    TAILQ_INIT(&share->live);
    TAILQ_INIT(&share->dead);
    return add_share(run, share) ? share : NULL;
}

static bool is_within(size_t wanted, size_t most, const char *what, const char *flag,
                      struct problem *problem)
{
    return wanted <= most || PROBLEM(problem, PROBLEM_INBOX_FULL,
                                     "one sender may have %zu %s (%s): send again when the "
                                     "receiver has acknowledged some",
                                     most, what, flag);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

bool inbox_has_room(const struct run *run, struct edge edge, size_t bytes, struct problem *problem)
{
    const struct inbox_amount here = amount_on(run, edge), all = inbox_of(run, edge.from)->sent;

    return is_within(here.bytes + bytes, limits.inbox_bytes, "bytes waiting in an inbox",
                     "--max-inbox-bytes", problem) &&
           is_within(here.messages + 1, limits.inbox_messages, "messages waiting in an inbox",
                     "--max-inbox-messages", problem) &&
           is_within(all.bytes + bytes, larger(limits.waiting_bytes, limits.inbox_bytes),
                     "bytes waiting in all inboxes", "--max-waiting-bytes", problem) &&
           is_within(all.messages + 1, larger(limits.waiting_messages, limits.inbox_messages),
                     "messages waiting in all inboxes", "--max-waiting-messages", problem);
}

/* Each of these counts a change of so many messages, which is negative for a removal. */

static void count_live(struct run *run, const struct inbox_share *share, ptrdiff_t change)
{
    inbox_of(run, share->edge.to)->live_count += (size_t)change;
    run->inboxes->live_count += (size_t)change;
}

static void count_dead(struct run *run, const struct inbox_share *share, ptrdiff_t change)
{
    inbox_of(run, share->edge.to)->dead_count += (size_t)change;
    run->inboxes->dead_count += (size_t)change;
}

static void count_amount(struct inbox_amount *amount, size_t bytes, ptrdiff_t change)
{
    amount->messages += (size_t)change;
    amount->bytes += (size_t)change * bytes;
}

/* Returns the list that the message belongs in. */
static struct inbox_messages *count_message(struct run *run, const struct inbox_message *message,
                                            ptrdiff_t change)
{
    struct inbox_share *share = message->share;

    count_amount(&inbox_of(run, share->edge.from)->sent, message->bytes, change);
    if (message->id <= share->cut_at) {
        count_dead(run, share, change);
        return &share->dead;
    }
    count_live(run, share, change);
    count_amount(&share->amount, message->bytes, change);
    return &share->live;
}

struct inbox_message *inbox_copy_message(const struct inbox_message *model)
{
    struct inbox_message copy = *model, *message;
    const char **texts[] = {&copy.purpose, &copy.content_type, &copy.traceparent, &copy.tracestate};
    size_t size = sizeof copy;
    char *at;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += *texts[i] != NULL ? strlen(*texts[i]) + 1 : 0;
    if ((message = malloc(size)) == NULL)
        return NULL;
    at = (char *)(message + 1);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];

        if (text != NULL) {
            *texts[i] = at;
            at = stpcpy(at, text) + 1;
        }
    }
    *message = copy;
    return message;
}

bool inbox_enqueue(struct run *run, struct edge edge, struct inbox_message *message)
{
    struct inbox_messages *list;

    if (message == NULL || (message->share = inbox_make_share(run, edge)) == NULL) {
        free(message);
        return false;
    }
    list = count_message(run, message, 1);
    TAILQ_INSERT_TAIL(list, message, link);
    return true;
}

static void emit_edge(struct buf *out, const struct run *run, struct edge edge)
{
    emit_string(out, "sender", run_agent_name(run, edge.from));
    emit_string(out, "receiver", run_agent_name(run, edge.to));
}

void inbox_put(struct run *run, struct edge edge, struct inbox_message model,
               struct inbox_upload *upload)
{
    struct buf value = {0};

    model.id = inbox_take_number(run);
    model.body = inbox_body_adopt(upload, model.id);
    if (!inbox_enqueue(run, edge, inbox_copy_message(&model)))
        queue_break(run_queue(run));
    emit_open(&value, NULL, '{');
    emit_edge(&value, run, edge);
    emit_int(&value, "bytes", (int64_t)model.bytes);
    emit_digest(&value, "digest", &model.digest);
    emit_string(&value, "contentType", model.content_type);
    emit_string(&value, "purpose", model.purpose);
    if (model.traceparent != NULL)
        emit_string(&value, "traceparent", model.traceparent);
    if (model.tracestate != NULL)
        emit_string(&value, "tracestate", model.tracestate);
    if (model.exposure != 0)
        emit_int(&value, "exposure", model.exposure);
    if (model.body != model.id)
        emit_int(&value, "body", model.body);
    emit_close(&value, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_INBOX_MESSAGE, NULL, model.id}, &value);
}

size_t inbox_remove(struct run *run, struct inbox_message *message)
{
    struct inbox_messages *list = count_message(run, message, -1);
    const size_t erased = inbox_body_release(run, message);

    queue_erase(run_queue(run), (struct fact_key){FACT_INBOX_MESSAGE, NULL, message->id});
    TAILQ_REMOVE(list, message, link);
    free(message);
    return larger(erased, MESSAGE_WEIGHT);
}

/* The fact is never erased. Ids only rise, so it says nothing of later messages. */
void inbox_kill(struct run *run, struct edge edge)
{
    struct inbox_share *share;
    struct buf value = {0};

    if (amount_on(run, edge).messages == 0 && !inbox_is_loading(run))
        return;
    if ((share = inbox_make_share(run, edge)) == NULL) {
        queue_break(run_queue(run));
        return;
    }
    count_live(run, share, -(ptrdiff_t)share->amount.messages);
    count_dead(run, share, (ptrdiff_t)share->amount.messages);
    share->amount = (struct inbox_amount){0};
    share->cut_at = inbox_last_id(run);
    TAILQ_CONCAT(&share->dead, &share->live, link);
    emit_open(&value, NULL, '{');
    emit_edge(&value, run, edge);
    emit_int(&value, "last", share->cut_at);
    emit_close(&value, '}');
    queue_put(run_queue(run),
              (struct fact_key){FACT_INBOX_CUT, run_agent_name(run, edge.from), edge.to}, &value);
}

bool inbox_has_dead(const struct run *run, struct edge edge)
{
    const struct inbox_share *share = find_share(run, edge);

    return share != NULL && !TAILQ_EMPTY(&share->dead);
}

static void sift_down(struct inbox *inbox, size_t at)
{
    struct inbox_share **heap = inbox->heap;

    for (size_t child; (child = 2 * at + 1) < inbox->heap_count; at = child) {
        struct inbox_share *parent = heap[at];

        if (child + 1 < inbox->heap_count && heap[child + 1]->next->id < heap[child]->next->id)
            child++;
        if (parent->next->id < heap[child]->next->id)
            return;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

struct inbox_message *inbox_next(struct inbox *inbox)
{
    struct inbox_message *message;

    if (inbox->heap_count == 0)
        return NULL;
    message = inbox->heap[0]->next;
    if ((inbox->heap[0]->next = TAILQ_NEXT(message, link)) == NULL)
        inbox->heap[0] = inbox->heap[--inbox->heap_count];
    sift_down(inbox, 0);
    return message;
}

static struct inbox_message *begin_pass(struct inbox *inbox, bool dead)
{
    struct inbox_share *share;

    inbox->heap_count = 0;
    SLIST_FOREACH(share, &inbox->shares, link)
    {
        if ((share->next = TAILQ_FIRST(dead ? &share->dead : &share->live)) != NULL)
            inbox->heap[inbox->heap_count++] = share;
    }
    for (size_t at = inbox->heap_count / 2; at-- > 0;)
        sift_down(inbox, at);
    return inbox_next(inbox);
}

struct inbox_message *inbox_first(struct inbox *inbox)
{
    return begin_pass(inbox, false);
}

struct inbox_message *inbox_first_dead(struct inbox *inbox)
{
    return begin_pass(inbox, true);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    if (!component_load_counter(run, store, COUNTER_MESSAGE, &run->inboxes->last_id, fault) ||
        !inbox_drain_load(run, store, fault))
        return false;
    return run_takes_over(run) ||
           (inbox_load(run, store, fault) && inbox_body_load_loose(run, store, fault));
}

static void plan_inheritance(struct run *next, const struct run *old, struct problem *problem)
{
    const struct inbox_share *share;

    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        SLIST_FOREACH(share, &inbox_of(old, agent)->shares, link)
        {
            const struct edge edge = share->edge;
            const uint32_t leaver = agent_stays(next, old, edge.from) ? edge.to : edge.from;

            if (share->amount.messages > 0 && !agent_stays(next, old, leaver))
                problem_set(problem, PROBLEM_AGENT_NEEDED,
                            "\"%s\" cannot leave while a message from \"%s\" waits for \"%s\": "
                            "have it acknowledged, or cut that edge, first",
                            run_agent_name(old, leaver), run_agent_name(old, edge.from),
                            run_agent_name(old, edge.to));
        }
    }
}

static void free_messages(const struct inbox_messages *messages)
{
    for (struct inbox_message *each = TAILQ_FIRST(messages), *next; each != NULL; each = next) {
        next = TAILQ_NEXT(each, link);
        free(each);
    }
}

static void free_shares(const struct inbox_shares *shares)
{
    for (struct inbox_share *share = SLIST_FIRST(shares), *next; share != NULL; share = next) {
        next = SLIST_NEXT(share, link);
        free_messages(&share->live);
        free_messages(&share->dead);
        free(share);
    }
}

static void inherit(struct run *next, struct run *old)
{
    component_save_counter(next, COUNTER_MESSAGE, inbox_last_id(old));
}

static void take_share(struct run *next, const struct run *old, struct inbox_share *share)
{
    struct edge *edge = &share->edge;
    struct inbox_amount *sent;

    if (share->amount.messages == 0 || !successor_agent(next, old, edge->from, &edge->from) ||
        !successor_agent(next, old, edge->to, &edge->to)) {
        free(share); /* It is empty, because an agent that has messages cannot leave. */
        return;
    }
    if (!add_share(next, share))
        queue_break(run_queue(next));
    count_live(next, share, (ptrdiff_t)share->amount.messages);
    sent = &inbox_of(next, edge->from)->sent;
    sent->messages += share->amount.messages;
    sent->bytes += share->amount.bytes;
}

/* The rollover has waited for the drain, so only live messages are left. */
static void take_over(struct run *next, struct run *old)
{
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        struct inbox *inbox = inbox_of(old, agent);

        for (struct inbox_share *share = SLIST_FIRST(&inbox->shares), *after; share != NULL;
             share = after) {
            after = SLIST_NEXT(share, link);
            take_share(next, old, share);
        }
        SLIST_INIT(&inbox->shares);
        free(inbox->by_sender);
        inbox->by_sender = NULL;
        inbox->live_count = 0;
    }
    old->inboxes->live_count = 0;
}

static void free_state(struct run *run)
{
    struct inboxes *inboxes = run->inboxes;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        free_shares(&inboxes->agents[agent].shares);
        free(inboxes->agents[agent].by_sender);
    }
    for (struct loose_body *body = SLIST_FIRST(&inboxes->loose), *next; body != NULL; body = next) {
        next = SLIST_NEXT(body, link);
        free(body);
    }
}

const struct component inboxes_component = {
    .size = sizeof(struct inboxes),
    .agent_size = sizeof(struct inbox),
    .load = load,
    .sweep = inbox_drain,
    .plan_inheritance = plan_inheritance,
    .inherit = inherit,
    .take_over = take_over,
    .free = free_state,
};
