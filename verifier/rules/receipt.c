#include "verifier/rules/receipt.h"

#include "verifier/base/quote.h"
#include "verifier/format/kinds.h"
#include "verifier/rules/reach.h"

#include <inttypes.h>
#include <string.h>

#define ROW(name, kind, field) MEMBER(name, kind, struct blast_receipt, field)

static const struct member journal_members[] = {
    {ROW("entries", kind_count, entries)},
    {ROW("head", kind_digest, head)},
    {ROW("runId", kind_string, run_id)},
    {0},
};

static const struct member reached_members[] = {
    {ROW("agents", kind_agents, agents),
     .count_offset = offsetof(struct blast_receipt, agent_count)},
    {ROW("deliveries", kind_count, deliveries)},
    {ROW("toolCalls", kind_count, tool_calls)},
    {0},
};

static const struct member receipt_members[] = {
    {MEMBER_OF_NO_FIELD("contractId", kind_constant), .constant = RECEIPT_CONTRACT_ID},
    {ROW("fromSeq", kind_count, from_seq)},
    {MEMBER_OF_NO_FIELD("journal", kind_object), .members = journal_members},
    {MEMBER_OF_NO_FIELD("reached", kind_object), .members = reached_members},
    {ROW("subject", kind_agent, subject)},
    {0},
};

void blast_receipt_write(const struct blast_receipt *receipt, const struct header *header,
                         struct buf *out)
{
    shape_write(header, receipt_members, receipt, out);
}

void blast_receipt_peek(const struct scanner *scanner, const struct header *header,
                        uint32_t *subject, int64_t *from_seq)
{
    const struct node *name = node_member(scanner->nodes, "subject");
    const struct node *seq = node_member(scanner->nodes, "fromSeq");

    if (scanner->flaw != FLAW_NONE || name == NULL || name->type != NODE_STRING ||
        !names_find_bytes(&header->agents, name->text, name->len, subject))
        *subject = 0;
    *from_seq = seq != NULL && seq->type == NODE_INTEGER ? seq->integer : 0;
}

/* Each check below returns its rule when that is broken. */
struct comparison {
    const struct header *header;
    const struct blast_receipt *said;
    const struct blast_receipt *truth;
    struct finding *finding;
};

static enum rule check_bounds(const struct comparison *c)
{
    if (c->said->from_seq >= c->truth->entries)
        return finding_set(c->finding, RULE_RECEIPT_MALFORMED, FINDING_NO_ENTRY,
                           "\"fromSeq\" should be from 0 to %" PRId64, c->truth->entries - 1);
    for (size_t i = 0; i < c->said->agent_count; i++) {
        if (c->said->agents[i] == c->said->subject)
            return finding_set(c->finding, RULE_RECEIPT_MALFORMED, FINDING_NO_ENTRY,
                               "\"reached.agents\" should leave out the subject");
    }
    return RULE_NONE;
}

static enum rule check_journal(const struct comparison *c)
{
    const enum rule rule = RULE_RECEIPT_JOURNAL_MISMATCH;
    char head[DIGEST_TEXT_SIZE];

    if (strcmp(c->said->run_id, c->truth->run_id) != 0)
        return finding_set(c->finding, rule, FINDING_NO_ENTRY,
                           "the receipt is for the run \"%s\", but the record is of \"%s\"",
                           quote_text(c->said->run_id).text, quote_text(c->truth->run_id).text);
    if (c->said->entries != c->truth->entries)
        return finding_set(c->finding, rule, FINDING_NO_ENTRY,
                           "the receipt is for %" PRId64 " entries, but the record has %" PRId64,
                           c->said->entries, c->truth->entries);
    if (!digest_equal(&c->said->head, &c->truth->head))
        return finding_set(c->finding, rule, FINDING_NO_ENTRY,
                           "the receipt's head is not the digest of the record's last entry (%s)",
                           digest_format(&c->truth->head, head));
    return RULE_NONE;
}

/* Breaks `rule` when `more` has an agent that `less` lacks, or a higher count. */
static enum rule check_excess(const struct comparison *c, enum rule rule,
                              const struct blast_receipt *more, const struct blast_receipt *less)
{
    size_t next = 0;

    for (size_t i = 0; i < more->agent_count; i++) {
        while (next < less->agent_count && less->agents[next] < more->agents[i])
            next++;
        if (next == less->agent_count || less->agents[next] != more->agents[i])
            return finding_set(c->finding, rule, FINDING_NO_ENTRY, "%s %s",
                               quote_text(c->header->agents.items[more->agents[i]]).text,
                               more == c->truth ? "was reached, but the receipt leaves it out"
                                                : "was not reached, but the receipt lists it");
    }
    if (more->deliveries > less->deliveries)
        return finding_set(c->finding, rule, FINDING_NO_ENTRY,
                           "the receipt counts %" PRId64
                           " deliveries, but the record shows %" PRId64,
                           c->said->deliveries, c->truth->deliveries);
    if (more->tool_calls > less->tool_calls)
        return finding_set(c->finding, rule, FINDING_NO_ENTRY,
                           "the receipt counts %" PRId64
                           " tool calls, but the record shows %" PRId64,
                           c->said->tool_calls, c->truth->tool_calls);
    return RULE_NONE;
}

static enum rule check_understated(const struct comparison *c)
{
    return check_excess(c, RULE_BLAST_RADIUS_UNDERSTATED, c->truth, c->said);
}

static enum rule check_overstated(const struct comparison *c)
{
    return check_excess(c, RULE_BLAST_RADIUS_OVERSTATED, c->said, c->truth);
}

static enum rule (*const checks[])(const struct comparison *) = {
    check_bounds,
    check_journal,
    check_understated,
    check_overstated,
};

/* The shape rules have other names in a receipt. */
static enum rule receipt_rule(enum rule rule)
{
    switch (rule) {
    case RULE_CONTRACT_ID_MISSING:
        return RULE_RECEIPT_CONTRACT_ID_MISSING;
    case RULE_CONTRACT_ID_UNKNOWN:
        return RULE_RECEIPT_CONTRACT_ID_UNKNOWN;
    case RULE_RECORD_NOT_CANONICAL:
    case RULE_RECORD_MALFORMED:
        return RULE_RECEIPT_MALFORMED;
    default:
        return rule;
    }
}

enum rule blast_receipt_judge(const struct scanner *scanner, const struct header *header,
                              const struct blast_receipt *truth, struct finding *finding)
{
    struct shaper shaper = {.header = header};
    struct blast_receipt said = {0};
    const struct comparison comparison = {header, &said, truth, finding};

    if (shape_check_contract(scanner->nodes, RECEIPT_CONTRACT_ID, finding) == RULE_NONE &&
        shape_begin(&shaper, scanner, finding) &&
        shape_read(&shaper, receipt_members, scanner->nodes, &said)) {
        for (size_t i = 0; i < COUNT_OF(checks); i++) {
            if (checks[i](&comparison) != RULE_NONE)
                break;
        }
    }
    shaper_free(&shaper);
    finding->rule = receipt_rule(finding->rule);
    return finding->rule;
}
