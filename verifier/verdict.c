#include "verifier/verdict.h"

/* Follows the reach that a receipt speaks of while the record is read. */
struct follower {
    const struct scanner *receipt;
    struct reach **reach;
};

static bool begin_reach(void *context, const struct header *header)
{
    const struct follower *follower = context;
    uint32_t subject;
    int64_t from_seq;

    blast_receipt_peek(follower->receipt, header, &subject, &from_seq);
    reach_free(*follower->reach);
    *follower->reach = reach_new(header, subject, from_seq);
    return *follower->reach != NULL;
}

static bool feed_reach(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct follower *follower = context;

    (void)walk;
    reach_feed(*follower->reach, &shaped->entry);
    return true;
}

const struct source *verdict_find(struct source *record, struct source *receipt,
                                  const struct record_observer *others, struct verdict *out)
{
    /* The receipt is scanned first, but a fault in it counts only beside a record that passes. */
    bool scanned = receipt != NULL && source_start(receipt) && source_last_value(receipt);
    struct follower follower = {scanned ? &receipt->scanner : NULL, &out->reach};
    const struct record_observer observer = {begin_reach, feed_reach, &follower, others};

    *out = (struct verdict){0};
    if (!record_judge(record, scanned ? &observer : others, &out->record))
        return record;
    out->finding = out->record.finding;
    if (out->finding.rule != RULE_NONE)
        return NULL;
    if (!scanned)
        return receipt;
    out->receipt_judged = true;
    out->receipt = reach_receipt(out->reach, &out->record.chain.head, out->record.chain.count);
    out->finding.rule =
        blast_receipt_judge(&receipt->scanner, &out->record.header, &out->receipt, &out->finding);
    return NULL;
}

const char *verdict_reason(const struct verdict *verdict)
{
    if (verdict->finding.rule != RULE_NONE)
        return rule_name(verdict->finding.rule);
    return verdict->receipt_judged ? "blast_radius_consistent" : "containment_consistent";
}

void verdict_free(struct verdict *verdict)
{
    reach_free(verdict->reach);
    header_free(&verdict->record.header);
    *verdict = (struct verdict){0};
}
