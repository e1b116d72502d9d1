#include "proxy/run/inbox.h"

#include "journal/emit.h"
#include "journal/stored.h"
#include "proxy/base/limits.h"

#include <stdlib.h>
#include <string.h>

/* What one sender has waiting in one inbox. */
struct inbox_share {
    size_t letters;
    size_t bytes;
};

static struct inbox_share share_of(const struct run *run, struct edge edge)
{
    const struct inbox_share *shares = run->agents[edge.to].inbox.shares;

    return shares != NULL ? shares[edge.from] : (struct inbox_share){0};
}

bool inbox_holds(const struct run *run, struct edge edge)
{
    return share_of(run, edge).letters > 0;
}

bool inbox_has_room(const struct run *run, struct edge edge, size_t bytes, struct problem *problem)
{
    struct inbox_share share = share_of(run, edge);

    if (share.bytes + bytes > limits.inbox_bytes)
        return PROBLEM(problem, PROBLEM_INBOX_FULL,
                       "one sender may have %zu bytes waiting in an inbox (--max-inbox-bytes): "
                       "send again when the receiver has acknowledged some",
                       limits.inbox_bytes);
    return share.letters < limits.inbox_messages ||
           PROBLEM(problem, PROBLEM_INBOX_FULL,
                   "one sender may have %zu messages waiting in an inbox (--max-inbox-messages): "
                   "send again when the receiver has acknowledged some",
                   limits.inbox_messages);
}

static struct letter *enqueue(struct run *run, const struct letter *model)
{
    struct inbox *inbox = &run->agents[model->receiver].inbox;
    size_t purpose_size = strlen(model->purpose) + 1;
    size_t type_size = model->content_type != NULL ? strlen(model->content_type) + 1 : 0;
    struct letter *letter;

    if (inbox->shares == NULL)
        inbox->shares = calloc(run_names(run)->count, sizeof *inbox->shares);
    if (inbox->shares == NULL ||
        (letter = malloc(sizeof *letter + purpose_size + type_size)) == NULL)
        return NULL;
    *letter = *model;
    letter->purpose = memcpy(letter->text, model->purpose, purpose_size);
    if (type_size > 0)
        letter->content_type = memcpy(letter->text + purpose_size, model->content_type, type_size);
    inbox->shares[letter->sender].letters++;
    inbox->shares[letter->sender].bytes += letter->bytes;
    TAILQ_INSERT_TAIL(&inbox->letters, letter, link);
    return letter;
}

void inbox_put(struct run *run, struct letter model, const struct buf *body)
{
    struct ledger *ledger = &run->journal.ledger;
    struct buf value = {0};

    model.id = ++run->last_letter;
    model.bytes = body->len;
    if (enqueue(run, &model) == NULL)
        ledger_break(ledger);
    emit_open(&value, NULL, '{');
    emit_string(&value, "sender", run->agents[model.sender].name);
    emit_string(&value, "receiver", run->agents[model.receiver].name);
    emit_int(&value, "bytes", (int64_t)body->len);
    emit_digest(&value, "digest", &model.digest);
    emit_string(&value, "contentType", model.content_type);
    emit_string(&value, "purpose", model.purpose);
    emit_close(&value, '}');
    ledger_put(ledger, (struct fact_key){FACT_LETTER, NULL, model.id}, &value);
    ledger_write(ledger, &(struct write){
                             .what = WRITE_FACT,
                             .fact = {{FACT_LETTER_BODY, NULL, model.id}, body->data, body->len}});
    run_save_counter(run, COUNTER_LETTER, model.id);
}

void inbox_remove(struct run *run, struct letter *letter)
{
    struct inbox *inbox = &run->agents[letter->receiver].inbox;

    ledger_erase(&run->journal.ledger, (struct fact_key){FACT_LETTER, NULL, letter->id});
    ledger_erase(&run->journal.ledger, (struct fact_key){FACT_LETTER_BODY, NULL, letter->id});
    inbox->shares[letter->sender].letters--;
    inbox->shares[letter->sender].bytes -= letter->bytes;
    TAILQ_REMOVE(&inbox->letters, letter, link);
    free(letter);
}

void inbox_erase_all(struct run *run)
{
    struct ledger *ledger = &run->journal.ledger;

    ledger_write(ledger, &(struct write){WRITE_ERASE_KIND, .fact.key.kind = FACT_LETTER});
    ledger_write(ledger, &(struct write){WRITE_ERASE_KIND, .fact.key.kind = FACT_LETTER_BODY});
    for (size_t i = 0; i < run_names(run)->count; i++)
        inbox_free(&run->agents[i].inbox);
}

void inbox_free(struct inbox *inbox)
{
    for (struct letter *letter = TAILQ_FIRST(&inbox->letters), *next; letter != NULL;
         letter = next) {
        next = TAILQ_NEXT(letter, link);
        free(letter);
    }
    TAILQ_INIT(&inbox->letters);
    free(inbox->shares);
    inbox->shares = NULL;
}

bool inbox_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};
    const struct input in = {&problem, PROBLEM_MALFORMED};
    const struct letter model = {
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
