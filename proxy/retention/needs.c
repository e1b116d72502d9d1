#include "proxy/retention/needs.h"

#include "journal/export/links.h"
#include "journal/kept.h"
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
    int64_t node;
    int64_t now;
    bool has_successor;
    int64_t until; /* The answer, which stays 0 if the run is not needed. */
};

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
    /* This node does not hear when another deletes a run. */
    if (retention_deletion_at(&retention) != RETENTION_NEVER)
        question->until =
            row.owner == question->node ? RETENTION_NEVER : question->now + (int64_t)5 * SOON_MS;
    return true;
}

/* The content may also be erased by hand before it is due. */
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

static const struct {
    const char *what;
    bool (*ask)(struct question *question, struct fault *fault);
} needs[] = {
    {"the run before it to be deleted", ask_predecessor},
    {"its kept content to expire", ask_content},
    {"its answers under an Idempotency-Key to expire", ask_answers},
    {"the results of asked calls", ask_calls},
};

bool needs_find(struct store *store, const struct run_row *row, const struct retention *retention,
                int64_t node, struct need *out, struct fault *fault)
{
    struct question question = {store, row, retention, node, .now = journal_clock_ms()};
    bool ok = succession_is_stored(store, row, &question.has_successor, fault);

    *out = (struct need){0};
    for (size_t i = 0; ok && out->what == NULL && i < COUNT_OF(needs); i++) {
        if ((ok = needs[i].ask(&question, fault)) && question.until != 0)
            *out = (struct need){needs[i].what, question.until};
    }
    return ok;
}
