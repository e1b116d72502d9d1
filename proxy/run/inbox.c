#include "proxy/run/inbox.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/limits.h"
#include "proxy/run/component.h"

#include <stdlib.h>
#include <string.h>

#define COUNTER_MESSAGE "letter" /* The name is stored, so it cannot change. */

/* What one sender has waiting in one inbox. */
struct inbox_share {
    size_t messages;
    size_t bytes;
};

struct inbox {
    TAILQ_HEAD(, inbox_message) messages; /* In order of id. */
    struct inbox_share *shares;           /* By sender. NULL until the first message. */
    struct listeners readers;
};

struct inboxes {
    int64_t last_id;
    struct inbox agents[];
};

static struct inbox_share share_of(const struct run *run, struct edge edge)
{
    const struct inbox_share *shares = run->inboxes->agents[edge.to].shares;

    return shares != NULL ? shares[edge.from] : (struct inbox_share){0};
}

bool inbox_holds(const struct run *run, struct edge edge)
{
    return share_of(run, edge).messages > 0;
}

bool inbox_has_room(const struct run *run, struct edge edge, size_t bytes, struct problem *problem)
{
    struct inbox_share share = share_of(run, edge);

    if (share.bytes + bytes > limits.inbox_bytes)
        return PROBLEM(problem, PROBLEM_INBOX_FULL,
                       "one sender may have %zu bytes waiting in an inbox (--max-inbox-bytes): "
                       "send again when the receiver has acknowledged some",
                       limits.inbox_bytes);
    return share.messages < limits.inbox_messages ||
           PROBLEM(problem, PROBLEM_INBOX_FULL,
                   "one sender may have %zu messages waiting in an inbox (--max-inbox-messages): "
                   "send again when the receiver has acknowledged some",
                   limits.inbox_messages);
}

static struct inbox_message *enqueue(struct run *run, const struct inbox_message *model)
{
    struct inbox *inbox = &run->inboxes->agents[model->receiver];
    size_t purpose_size = strlen(model->purpose) + 1;
    size_t type_size = model->content_type != NULL ? strlen(model->content_type) + 1 : 0;
    struct inbox_message *message;

    if (inbox->shares == NULL)
        inbox->shares = calloc(run_names(run)->count, sizeof *inbox->shares);
    if (inbox->shares == NULL ||
        (message = malloc(sizeof *message + purpose_size + type_size)) == NULL)
        return NULL;
    *message = *model;
    message->purpose = memcpy(message->text, model->purpose, purpose_size);
    if (type_size > 0)
        message->content_type =
            memcpy(message->text + purpose_size, model->content_type, type_size);
    inbox->shares[message->sender].messages++;
    inbox->shares[message->sender].bytes += message->bytes;
    TAILQ_INSERT_TAIL(&inbox->messages, message, link);
    return message;
}

void inbox_put(struct run *run, struct inbox_message model, const struct buf *body)
{
    struct write_queue *queue = run_queue(run);
    struct buf value = {0};

    model.id = ++run->inboxes->last_id;
    model.bytes = body->len;
    if (enqueue(run, &model) == NULL)
        queue_break(queue);
    emit_open(&value, NULL, '{');
    emit_string(&value, "sender", run_agent_name(run, model.sender));
    emit_string(&value, "receiver", run_agent_name(run, model.receiver));
    emit_int(&value, "bytes", (int64_t)body->len);
    emit_digest(&value, "digest", &model.digest);
    emit_string(&value, "contentType", model.content_type);
    emit_string(&value, "purpose", model.purpose);
    emit_close(&value, '}');
    queue_put(queue, (struct fact_key){FACT_INBOX_MESSAGE, NULL, model.id}, &value);
    queue_write(
        queue, &(struct write){.what = WRITE_FACT,
                               .fact = {{FACT_INBOX_BODY, NULL, model.id}, body->data, body->len}});
    component_save_counter(run, COUNTER_MESSAGE, model.id);
}

void inbox_remove(struct run *run, struct inbox_message *message)
{
    struct inbox *inbox = &run->inboxes->agents[message->receiver];

    queue_erase(run_queue(run), (struct fact_key){FACT_INBOX_MESSAGE, NULL, message->id});
    queue_erase(run_queue(run), (struct fact_key){FACT_INBOX_BODY, NULL, message->id});
    inbox->shares[message->sender].messages--;
    inbox->shares[message->sender].bytes -= message->bytes;
    TAILQ_REMOVE(&inbox->messages, message, link);
    free(message);
}

static void empty(struct inbox *inbox)
{
    for (struct inbox_message *message = TAILQ_FIRST(&inbox->messages), *next; message != NULL;
         message = next) {
        next = TAILQ_NEXT(message, link);
        free(message);
    }
    TAILQ_INIT(&inbox->messages);
    free(inbox->shares);
    inbox->shares = NULL;
}

static void empty_all(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        empty(inbox_of(run, agent));
}

void inbox_erase_all(struct run *run)
{
    struct write_queue *queue = run_queue(run);

    queue_write(queue, &(struct write){WRITE_ERASE_KIND, .fact.key.kind = FACT_INBOX_MESSAGE});
    queue_write(queue, &(struct write){WRITE_ERASE_KIND, .fact.key.kind = FACT_INBOX_BODY});
    empty_all(run);
}

static bool load_message(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};
    const struct input in = {&problem, PROBLEM_MALFORMED};
    const struct inbox_message model = {
        .id = key->number,
        .sender = input_agent(in, input_need(in, value, "sender"), run_names(run)),
        .receiver = input_agent(in, input_need(in, value, "receiver"), run_names(run)),
        .bytes = (size_t)input_int(in, input_need(in, value, "bytes"), 0, INPUT_INT_MAX, 0),
        .digest = input_digest(in, input_need(in, value, "digest")),
        .content_type = stored_string(value, "contentType"),
        .purpose = input_string(in, input_get(value, "purpose"), ""),
    };

    return input_ok(in) && enqueue(run, &model) != NULL;
}

struct inbox *inbox_of(const struct run *run, uint32_t agent)
{
    return &run->inboxes->agents[agent];
}

struct inbox_message *inbox_first(const struct inbox *inbox)
{
    return TAILQ_FIRST(&inbox->messages);
}

struct inbox_message *inbox_next(const struct inbox_message *message)
{
    return TAILQ_NEXT(message, link);
}

struct listeners *inbox_readers(struct inbox *inbox)
{
    return &inbox->readers;
}

int64_t inbox_last_id(const struct run *run)
{
    return run->inboxes->last_id;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    (void)in;
    (void)settings;
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        TAILQ_INIT(&inbox_of(run, agent)->messages);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_counter(run, store, COUNTER_MESSAGE, &run->inboxes->last_id, fault) &&
           component_load_facts(run, store, FACT_INBOX_MESSAGE, load_message, fault);
}

static void check_messages(const struct run *old, uint32_t leaver, struct problem *problem)
{
    for (uint32_t other = 0; other < run_names(old)->count; other++) {
        const struct edge sent = {leaver, other};
        const struct edge edge = inbox_holds(old, sent) ? sent : (struct edge){other, leaver};

        if (inbox_holds(old, edge))
            problem_set(problem, PROBLEM_AGENT_NEEDED,
                        "\"%s\" cannot leave while a message from \"%s\" waits for \"%s\": have it "
                        "acknowledged, or cut that edge, first",
                        run_agent_name(old, leaver), run_agent_name(old, edge.from),
                        run_agent_name(old, edge.to));
    }
}

static void plan_inheritance(struct run *next, const struct run *old, struct problem *problem)
{
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        if (!agent_stays(next, old, agent))
            check_messages(old, agent, problem);
    }
}

/* The messages move, so `old` no longer has them. */
static void inherit(struct run *next, struct run *old)
{
    queue_write(run_queue(next),
                &(struct write){WRITE_MOVE_KIND, .fact.key.kind = FACT_INBOX_MESSAGE});
    queue_write(run_queue(next),
                &(struct write){WRITE_MOVE_KIND, .fact.key.kind = FACT_INBOX_BODY});
    component_save_counter(next, COUNTER_MESSAGE, inbox_last_id(old));
    empty_all(old);
}

const struct component inboxes_component = {
    .size = sizeof(struct inboxes),
    .agent_size = sizeof(struct inbox),
    .configure = configure,
    .load = load,
    .plan_inheritance = plan_inheritance,
    .inherit = inherit,
    .free = empty_all,
};
