#include "verifier/rules/verdict.h"

/* Follows the reach that a receipt speaks of while the record is read. */
struct follower {
    const struct scanner *receipt;
    struct verdict *verdict;
};

static bool begin_reach(void *context, const struct header *header)
{
    const struct follower *follower = context;
    struct verdict *verdict = follower->verdict;
    uint32_t subject;
    int64_t from_seq;

    blast_receipt_peek(follower->receipt, header, &subject, &from_seq);
    reach_free(verdict->reach);
    reach_free(verdict->whole_reach);
    verdict->reach = reach_new(header, subject, from_seq);
    verdict->whole_reach = from_seq > 0 ? reach_new(header, subject, 0) : NULL;
    return verdict->reach != NULL && (from_seq <= 0 || verdict->whole_reach != NULL);
}

static bool feed_reach(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct verdict *verdict = ((const struct follower *)context)->verdict;

    (void)walk;
    return reach_feed(verdict->reach, &shaped->entry) &&
           (verdict->whole_reach == NULL || reach_feed(verdict->whole_reach, &shaped->entry));
}

const struct source *verdict_find(struct source *record, struct source *receipt,
                                  const struct record_observer *others, struct verdict *out)
{
    return verdict_find_as((struct edition){0}, record, receipt, others, out);
}

const struct source *verdict_find_as(struct edition edition, struct source *record,
                                     struct source *receipt, const struct record_observer *others,
                                     struct verdict *out)
{
    /* The receipt is scanned first, but a fault in it counts only beside a record that passes. */
    bool scanned = receipt != NULL && source_start(receipt) && source_last_value(receipt);
    struct follower follower = {scanned ? &receipt->scanner : NULL, out};
    const struct record_observer observer = {begin_reach, feed_reach, &follower, others};

    *out = (struct verdict){0};
    if (!record_judge_as(edition, record, scanned ? &observer : others, &out->record))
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

static bool is_ill_formed(enum rule rule)
{
    return rule == RULE_RECORD_MALFORMED || rule == RULE_CLOSED_VOCABULARY_VIOLATION;
}

struct revision_hint verdict_hint(struct edition tried, enum rule broken, struct source *record,
                                  struct source *receipt)
{
    struct revision_hint hint = {0};

    if (!is_ill_formed(broken) && broken != RULE_BLAST_RADIUS_UNDERSTATED)
        return hint;
    while (++tried.revision < REVISION_COUNT) {
        struct verdict verdict;
        bool read = verdict_find_as(tried, record, receipt, NULL, &verdict) == NULL;
        enum rule rule = verdict.finding.rule;

        verdict_free(&verdict);
        if (!read || rule == RULE_NO_MEMORY)
            break;
        if (rule == RULE_NONE)
            return (struct revision_hint){tried.revision, rule};
        if (hint.revision == REVISION_1_2 && is_ill_formed(broken) && !is_ill_formed(rule))
            hint = (struct revision_hint){tried.revision, rule};
    }
    return hint;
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
    reach_free(verdict->whole_reach);
    header_free(&verdict->record.header);
    *verdict = (struct verdict){0};
}
