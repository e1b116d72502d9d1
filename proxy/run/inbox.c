#include "proxy/run/inbox.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/limits.h"

#include <stdlib.h>
#include <string.h>

/* What one sender has waiting in one inbox. */
struct inbox_share {
    size_t messages;
    size_t bytes;
};

static struct inbox_share share_of(const struct run *run, struct edge edge)
{
    const struct inbox_share *shares = run->agents[edge.to].inbox.shares;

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
    struct inbox *inbox = &run->agents[model->receiver].inbox;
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
    struct write_queue *queue = &run->journal.queue;
    struct buf value = {0};

    model.id = ++run->last_message;
    model.bytes = body->len;
    if (enqueue(run, &model) == NULL)
        queue_break(queue);
    emit_open(&value, NULL, '{');
    emit_string(&value, "sender", run->agents[model.sender].name);
    emit_string(&value, "receiver", run->agents[model.receiver].name);
    emit_int(&value, "bytes", (int64_t)body->len);
    emit_digest(&value, "digest", &model.digest);
    emit_string(&value, "contentType", model.content_type);
    emit_string(&value, "purpose", model.purpose);
    emit_close(&value, '}');
    queue_put(queue, (struct fact_key){FACT_INBOX_MESSAGE, NULL, model.id}, &value);
    queue_write(
        queue, &(struct write){.what = WRITE_FACT,
                               .fact = {{FACT_INBOX_BODY, NULL, model.id}, body->data, body->len}});
    run_save_counter(run, COUNTER_MESSAGE, model.id);
}

void inbox_remove(struct run *run, struct inbox_message *message)
{
    struct inbox *inbox = &run->agents[message->receiver].inbox;

    queue_erase(&run->journal.queue, (struct fact_key){FACT_INBOX_MESSAGE, NULL, message->id});
    queue_erase(&run->journal.queue, (struct fact_key){FACT_INBOX_BODY, NULL, message->id});
    inbox->shares[message->sender].messages--;
    inbox->shares[message->sender].bytes -= message->bytes;
    TAILQ_REMOVE(&inbox->messages, message, link);
    free(message);
}

void inbox_erase_all(struct run *run)
{
    struct write_queue *queue = &run->journal.queue;

    queue_write(queue, &(struct write){WRITE_ERASE_KIND, .fact.key.kind = FACT_INBOX_MESSAGE});
    queue_write(queue, &(struct write){WRITE_ERASE_KIND, .fact.key.kind = FACT_INBOX_BODY});
    for (size_t i = 0; i < run_names(run)->count; i++)
        inbox_free(&run->agents[i].inbox);
}

void inbox_free(struct inbox *inbox)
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

bool inbox_load(void *context, const struct fact_key *key, const cJSON *value)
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
    return &run->agents[agent].inbox;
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
    return run->last_message;
}
