#include "journal/journal.h"

#include "journal/emit.h"
#include "journal/log/pending.h"

#include <stdio.h>
#include <time.h>

/* An entry that breaks one of these rules is still written, and the claim is withdrawn. */
static const struct withdrawing {
    enum rule rule;
    enum claim claim;
    const char *why;
} withdrawing[] = {
    {RULE_RESPONSE_BOUND_EXCEEDED, CLAIM_RESPONSE_BOUND_SECONDS,
     "a response acted later than the bound"},
    {RULE_DEFENDED_CLAIM_AFTER_FAIL_OPEN, CLAIM_DEFENDED_THROUGHOUT, "the defence failed open"},
    {RULE_DETECTOR_OUTPUT_UNINFORMATIVE, CLAIM_DETECTOR_DRIVEN,
     "no detector decision has told two agents apart"},
};

enum rule journal_init(struct journal *journal, const char *header, size_t len,
                       struct finding *finding)
{
    enum rule rule = header_read(header, len, &journal->header, finding);

    if (rule != RULE_NONE)
        return rule;
    journal->declared = journal->header.claims;
    journal->walk = walk_new(&journal->header);
    journal->reader = entry_reader_new(&journal->header);
    return journal->walk != NULL && journal->reader != NULL ? RULE_NONE
                                                            : finding_no_memory(finding);
}

void journal_free(struct journal *journal)
{
    entry_reader_free(journal->reader);
    walk_free(journal->walk);
    header_free(&journal->header);
    buf_free(&journal->scratch);
}

int64_t journal_clock_ms(void)
{
    struct timespec now;

    /* The coarser time() can lag the clock that a client has just read. */
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t journal_now(const struct journal *journal)
{
    int64_t now = journal_clock_ms() / 1000;

    return now > walk_time(journal->walk) ? now : walk_time(journal->walk);
}

/* Runs the walk and claim rules, noting in `lost` why each claim has to be withdrawn. */
static enum rule judge(struct journal *journal, const struct entry *entry,
                       const char *lost[CLAIM_COUNT], struct finding *finding)
{
    struct claims *claims = &journal->header.claims;
    const struct claims before = *claims;
    enum rule rule;
    size_t row;

    do {
        if ((rule = walk_check(journal->walk, entry, finding)) == RULE_NONE)
            rule = walk_check_claims(journal->walk, claims, entry, finding);
        for (row = 0; row < COUNT_OF(withdrawing) && withdrawing[row].rule != rule; row++)
            ;
        if (row < COUNT_OF(withdrawing)) {
            claims->made[withdrawing[row].claim] = false;
            lost[withdrawing[row].claim] = withdrawing[row].why;
        }
    } while (row < COUNT_OF(withdrawing));
    *claims = before;
    return rule;
}

static enum rule check(struct journal *journal, struct entry *entry, const char *lost[CLAIM_COUNT],
                       const struct shaped_entry **out, struct finding *finding)
{
    struct buf *text = &journal->scratch;
    enum rule rule;

    entry->seq = walk_count(journal->walk);
    entry->prev = *walk_head(journal->walk);
    if (entry->at == 0)
        entry->at = journal_now(journal);
    buf_clear(text);
    entry_write(entry, &journal->header, text);
    if (text->failed || entry->edges.failed || entry->removed.failed || entry->added.failed)
        return finding_no_memory(finding);
    /* The bytes are read back on purpose. The shape rules exist only in the verifier's reader, so
     * this is what keeps the proxy from storing an entry that the verifier would deny. It also
     * gives the walk the digest and the derived members, exactly as a replay will. */
    if ((rule = entry_read(journal->reader, text->data, text->len, out, finding)) != RULE_NONE)
        return rule;
    return judge(journal, &(*out)->entry, lost, finding);
}

enum rule journal_check(struct journal *journal, struct entry *entry,
                        const struct shaped_entry **out, struct finding *finding)
{
    const char *lost[CLAIM_COUNT] = {0};

    return check(journal, entry, lost, out, finding);
}

/* The format lets a fallback end an isolation in a gated run. The claim would then mislead. */
static bool evades_the_gate(const struct journal *journal, const struct entry *entry)
{
    for (size_t i = 0; entry->event == EVENT_FALLBACK && i < entry->edges.count; i++) {
        if (walk_isolated_since(journal->walk, entry->edges.edges[i].from) >= 0)
            return true;
    }
    return false;
}

static void save_withdrawal(struct journal *journal, enum claim claim)
{
    withdrawals_save(&journal->withdrawals, claim, &journal->queue);
    journal->header.claims =
        withdrawals_apply(&journal->withdrawals, journal->declared, walk_count(journal->walk));
}

/* detectorDriven is the one claim that a later entry can give back. */
static void reinstate_detector_claim(struct journal *journal, int64_t seq)
{
    static const struct claims alone = {.made[CLAIM_DETECTOR_DRIVEN] = true};
    struct withdrawal *withdrawal = &journal->withdrawals.of[CLAIM_DETECTOR_DRIVEN];
    struct finding finding;

    if (withdrawal_stands(withdrawal, seq) &&
        walk_check_claims(journal->walk, &alone, NULL, &finding) == RULE_NONE) {
        withdrawal->until = seq;
        save_withdrawal(journal, CLAIM_DETECTOR_DRIVEN);
    }
}

enum rule journal_append(struct journal *journal, struct entry *entry, const void *attachment,
                         const struct shaped_entry **out, struct finding *finding)
{
    const char *lost[CLAIM_COUNT] = {0};
    enum rule rule = check(journal, entry, lost, out, finding);

    if (rule != RULE_NONE)
        return rule;
    if (evades_the_gate(journal, entry))
        lost[CLAIM_RESTORATION_GATED] = "a fail_open fallback ended an isolation";
    if (!walk_advance(journal->walk, *out))
        return finding_no_memory(finding);

    journal->queue.row.entries = entry->seq + 1;
    journal->queue.row.head = (*out)->digest;
    queue_write(&journal->queue,
                &(struct write){WRITE_ENTRY,
                                {{.number = entry->seq}, (*out)->canonical, (*out)->canonical_len},
                                attachment});
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        if (lost[claim] != NULL)
            journal_withdraw(journal, claim, lost[claim]);
    }
    if (entry->event == EVENT_DECISION || entry->event == EVENT_FALLBACK)
        queue_hurry(&journal->queue);
    if (entry->event == EVENT_DECISION)
        reinstate_detector_claim(journal, entry->seq);
    return RULE_NONE;
}

void journal_withdraw(struct journal *journal, enum claim claim, const char *why)
{
    struct withdrawal *withdrawal = &journal->withdrawals.of[claim];

    if (!journal->header.claims.made[claim])
        return;
    *withdrawal = (struct withdrawal){.seq = walk_count(journal->walk) - 1};
    snprintf(withdrawal->why, sizeof withdrawal->why, "%s", why);
    save_withdrawal(journal, claim);
    if (journal->on_withdrawal != NULL)
        journal->on_withdrawal(journal, claim);
}

void journal_seal(struct journal *journal, const char *subject, int64_t from_seq)
{
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    if (subject != NULL)
        emit_string(&value, "subject", subject);
    if (from_seq >= 0)
        emit_int(&value, "fromSeq", from_seq);
    emit_close(&value, '}');
    journal->queue.row.sealed = true;
    queue_put(&journal->queue, (struct fact_key){.kind = FACT_SEAL}, &value);
    pending_put(&journal->queue, LEAF_SEALED, journal);
}
