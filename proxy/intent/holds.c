#include "proxy/intent/holds.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/intent/recorder.h"

#include <stdlib.h>

enum {
    MOST_HOLDS = 64, /* Of one agent. */
    MOST_SWEPT = 64, /* Of other agents, in one sweep. Each lapse costs a signature. */
};

const char *const hold_kind_names[] = {"scope", "swarm", "approval", "checkpoint", "flow", NULL};
static const char *const status_names[] = {"pending", "approved", "rejected", "lapsed", NULL};

struct hold *holds_get(const struct intents *intents, int64_t id)
{
    struct hold *hold = TAILQ_FIRST(&intents->holds);

    while (hold != NULL && hold->id != id)
        hold = TAILQ_NEXT(hold, link);
    return hold;
}

const struct hold *holds_find(const struct intents *intents, enum hold_kind kind, uint32_t agent,
                              const struct digest *identity)
{
    const struct hold *hold = TAILQ_FIRST(&intents->holds);

    while (hold != NULL &&
           (hold->kind != kind || hold->agent != agent || !digest_equal(&hold->identity, identity)))
        hold = TAILQ_NEXT(hold, link);
    return hold;
}

static bool is_old(const struct intents *intents, const struct hold *hold, int64_t now)
{
    return now - hold->since >= intents->rules.hold_ms &&
           (hold->kind != HOLD_SWARM || hold->status != HOLD_PENDING);
}

enum hold_status hold_status(const struct intents *intents, const struct hold *hold, int64_t now)
{
    return hold->status <= HOLD_APPROVED && is_old(intents, hold, now) ? HOLD_LAPSED : hold->status;
}

bool hold_releases(const struct intents *intents, const struct hold *hold, int64_t cited)
{
    const struct hold *named = holds_get(intents, cited);

    return cited == CITES_ANY_HOLD || (named != NULL && named->agent == hold->agent &&
                                       digest_equal(&named->identity, &hold->identity));
}

bool holds_have_room(const struct intents *intents, uint32_t agent)
{
    const struct hold *hold;
    size_t count = 0;

    TAILQ_FOREACH (hold, &intents->holds, link)
        count += hold->agent == agent && hold->status == HOLD_PENDING;
    return count < MOST_HOLDS;
}

void hold_emit_members(struct buf *out, const struct intents *intents, const struct hold *hold)
{
    char time[TIMESTAMP_SIZE];

    emit_int(out, "id", hold->id);
    emit_string(out, "kind", hold_kind_names[hold->kind]);
    emit_string(out, "status", status_names[hold->status]);
    emit_string(out, "since", timestamp_format(hold->since, time));
    emit_string(out, "agent", intents_name(intents, hold->agent));
    emit_canonical(out, "subject", hold->subject);
}

void hold_emit(struct buf *out, const char *key, const struct intents *intents,
               const struct hold *hold)
{
    emit_open(out, key, '{');
    hold_emit_members(out, intents, hold);
    emit_close(out, '}');
}

static void record(struct intents *intents, const struct hold *hold, struct hold_answerer by,
                   int64_t now)
{
    struct buf text = {0};

    flight_begin(&text, hold->status == HOLD_PENDING ? "hold" : "hold_outcome",
                 intents_name(intents, hold->agent), now);
    hold_emit(&text, "hold", intents, hold);
    if (by.authority != NULL)
        emit_string(&text, "authority", by.authority);
    if (by.reason != NULL)
        emit_string(&text, "reason", by.reason);
    flight_end(intents, &text);
    emit_open(&text, NULL, '{');
    hold_emit_members(&text, intents, hold);
    emit_int(&text, "sinceMs", hold->since);
    emit_digest(&text, "identity", &hold->identity);
    emit_close(&text, '}');
    queue_put(&intents->journal->queue, (struct fact_key){FACT_HOLD, NULL, hold->id}, &text);
}

/* Takes over the model's subject. */
static struct hold *keep(struct intents *intents, const struct hold *model)
{
    struct hold *hold = model->subject != NULL ? malloc(sizeof *hold) : NULL;

    if (hold == NULL) {
        cJSON_Delete(model->subject);
        return NULL;
    }
    *hold = *model;
    TAILQ_INSERT_TAIL(&intents->holds, hold, link);
    return hold;
}

int64_t holds_open(struct intents *intents, struct hold model, struct buf *subject, int64_t now)
{
    const struct hold *hold;

    model.id = ++intents->last_hold;
    model.status = HOLD_PENDING;
    model.since = now;
    model.subject = cJSON_ParseWithLength(subject->data, subject->len);
    buf_free(subject);
    if ((hold = keep(intents, &model)) == NULL) {
        queue_break(&intents->journal->queue);
        return model.id;
    }
    record(intents, hold, (struct hold_answerer){0}, now);
    if (intents->on_hold != NULL)
        intents->on_hold(intents, hold);
    return model.id;
}

void held_words_free(struct held_words *words)
{
    if (words == NULL)
        return;
    buf_free(&words->text);
    buffered_release(&words->charge);
    free(words);
}

static void drop_words(struct hold *hold)
{
    held_words_free(hold->words);
    hold->words = NULL;
}

void holds_drop_words(struct intents *intents, int64_t now)
{
    struct hold *hold;

    TAILQ_FOREACH (hold, &intents->holds, link) {
        if (hold->words != NULL && hold_status(intents, hold, now) != HOLD_PENDING)
            drop_words(hold);
    }
}

bool holds_have_words(const struct intents *intents)
{
    const struct hold *hold = TAILQ_FIRST(&intents->holds);

    while (hold != NULL && hold->words == NULL)
        hold = TAILQ_NEXT(hold, link);
    return hold != NULL;
}

/* Both lists are in the order of their ids. */
void holds_move_words(struct intents *next, struct intents *old)
{
    struct hold *to = TAILQ_FIRST(&next->holds), *from;

    TAILQ_FOREACH (from, &old->holds, link) {
        while (to != NULL && to->id < from->id)
            to = TAILQ_NEXT(to, link);
        if (to != NULL && to->id == from->id) {
            to->words = from->words;
            from->words = NULL;
        }
    }
}

void holds_resolve(struct intents *intents, struct hold *hold, enum hold_status status,
                   struct hold_answerer by, int64_t now)
{
    hold->status = status;
    hold->since = now;
    drop_words(hold);
    record(intents, hold, by, now);
}

static void release(struct intents *intents, struct hold *hold)
{
    TAILQ_REMOVE(&intents->holds, hold, link);
    cJSON_Delete(hold->subject);
    free(hold);
}

static void forget(struct intents *intents, struct hold *hold)
{
    queue_erase(&intents->journal->queue, (struct fact_key){FACT_HOLD, NULL, hold->id});
    release(intents, hold);
}

void holds_spend(struct intents *intents, uint32_t agent, const struct digest *identity)
{
    for (struct hold *hold = TAILQ_FIRST(&intents->holds), *next; hold != NULL; hold = next) {
        next = TAILQ_NEXT(hold, link);
        if (hold->agent == agent && hold->status != HOLD_PENDING &&
            (identity != NULL ? digest_equal(&hold->identity, identity)
                              : hold->status == HOLD_APPROVED))
            forget(intents, hold);
    }
}

void holds_forget_approvals(struct intents *intents, uint32_t agent)
{
    holds_spend(intents, agent, NULL);
}

void holds_sweep(struct intents *intents, int64_t agent, int64_t now)
{
    size_t others = 0;

    for (struct hold *hold = TAILQ_FIRST(&intents->holds), *next; hold != NULL; hold = next) {
        next = TAILQ_NEXT(hold, link);
        if (!is_old(intents, hold, now) || (hold->agent != agent && ++others > MOST_SWEPT))
            continue;
        if (hold->status == HOLD_PENDING)
            holds_resolve(intents, hold, HOLD_LAPSED, (struct hold_answerer){0}, now);
        else
            forget(intents, hold);
    }
}

bool holds_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct problem problem = {0};
    const struct input in = {&problem, PROBLEM_MALFORMED};
    const struct hold model = {
        .id = key->number,
        .kind = input_word(in, input_need(in, value, "kind"), hold_kind_names, 0),
        .status = input_word(in, input_need(in, value, "status"), status_names, 0),
        .since = stored_int(value, "sinceMs", 0),
        .agent = input_agent(in, input_need(in, value, "agent"), intents_agents(context)),
        .identity = stored_digest(value, "identity"),
        .subject = cJSON_Duplicate(input_get(value, "subject"), true),
    };

    return keep(context, &model) != NULL && input_ok(in);
}

void holds_free(struct intents *intents)
{
    for (struct hold *hold = TAILQ_FIRST(&intents->holds), *next; hold != NULL; hold = next) {
        next = TAILQ_NEXT(hold, link);
        release(intents, hold);
    }
}
