#include "proxy/retention/needs.h"

#include "journal/export/links.h"
#include "journal/kept.h"
#include "proxy/alert/alerts.h"
#include "proxy/run/answers.h"
#include "proxy/run/succession.h"

enum {
    SOON_MS = 1000,
    HOUR_MS = 60 * 60 * 1000,
};

struct question {
    struct store *store;
    const struct run_row *row;
    const struct retention *retention;
    bool is_shared;
    int64_t now;
    bool has_successor;
    int64_t until; /* The answer, which stays 0 if the run is not needed. */
};

/* Retention does not hear when another node deletes a run, or when an alert is delivered. It asks
 * less often the longer it has waited. */
static int64_t next_poll(const struct question *question)
{
    const int64_t pause =
        SOON_MS + (question->now - retention_deletion_at(question->retention)) / 4;

    return question->now + (pause < HOUR_MS ? pause : HOUR_MS);
}

/* A predecessor that retention will never delete does not hold up the line. */
static bool ask_predecessor(struct question *question, struct fault *fault)
{
    struct retention retention;
    struct run_row link, row;
    struct fault own = {0};

    if (!links_read_predecessor(question->store, question->row->key, &link, fault))
        return false;
    if (link.run_id[0] == '\0')
        return true;
    if (!links_find_predecessor(question->store, &link, &row, &own))
        return own.kind == FAULT_NOT_FOUND || FAULT(fault, own.kind, "%s", own.detail);
    if (!retention_read(question->store, row.key, &retention, fault))
        return false;
    if (retention_deletion_at(&retention) != RETENTION_NEVER)
        question->until = question->is_shared ? next_poll(question) : RETENTION_NEVER;
    return true;
}

/* The content may also be erased by hand, through a node that does not tell this one. */
static bool ask_content(struct question *question, struct fault *fault)
{
    struct kept_ledger ledger;

    if (!kept_ledger_read(question->store, question->row->key, &ledger, NULL, fault))
        return false;
    if (ledger.due > 0)
        question->until = ledger.due > question->now + HOUR_MS ? question->now + HOUR_MS
                          : ledger.due > question->now         ? ledger.due
                                                               : question->now + SOON_MS;
    return true;
}

static bool note_answer(void *context, const struct fact *age, struct fault *fault)
{
    struct question *question = context;

    (void)fault;
    question->until = age->key.number / 1000 + (int64_t)ANSWER_SECONDS * 1000 + SOON_MS;
    return true;
}

static bool ask_answers(struct question *question, struct fault *fault)
{
    const int64_t oldest_ms = question->now - (int64_t)ANSWER_SECONDS * 1000;

    return !question->has_successor ||
           store_read_facts_from(question->store, question->row->key,
                                 (struct fact_key){FACT_ANSWER_AGE, "", oldest_ms * 1000},
                                 note_answer, question, fault);
}

static bool note_call(void *context, const struct fact *call, struct fault *fault)
{
    struct question *question = context;

    (void)fault;
    if (call->len > strlen("{}"))
        question->until = question->retention->sealed_at + HOUR_MS;
    return question->until == 0;
}

static bool ask_calls(struct question *question, struct fault *fault)
{
    return !question->has_successor || question->now >= question->retention->sealed_at + HOUR_MS ||
           store_read_facts(question->store, question->row->key,
                            (struct fact_key){.kind = FACT_ASKED}, note_call, question, fault);
}

static bool ask_alerts(struct question *question, struct fault *fault)
{
    bool waiting;

    if (!alerts_wait_in_store(question->store, question->row->key, &waiting, fault))
        return false;
    if (waiting)
        question->until = next_poll(question);
    return true;
}

static const struct {
    const char *what;
    bool (*ask)(struct question *question, struct fault *fault);
} needs[] = {
    {"the run before it to be deleted", ask_predecessor},
    {"its kept content to expire", ask_content},
    {"its answers under an Idempotency-Key to expire", ask_answers},
    {"the results of asked calls", ask_calls},
    {"its alerts to be delivered", ask_alerts},
};

bool needs_find(struct store *store, const struct run_row *row, const struct retention *retention,
                bool is_shared, struct need *out, struct fault *fault)
{
    struct question question = {store, row, retention, is_shared, .now = journal_clock_ms()};
    bool ok = succession_is_stored(store, row, &question.has_successor, fault);

    *out = (struct need){0};
    for (size_t i = 0; ok && out->what == NULL && i < COUNT_OF(needs); i++) {
        if ((ok = needs[i].ask(&question, fault)) && question.until != 0)
            *out = (struct need){needs[i].what, question.until};
    }
    return ok;
}
