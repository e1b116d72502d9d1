/* The report's table of claims: made, withdrawn and not made. */
#include "proxy/console/page.h"

static const struct meaning {
    const char *says;
    const char *limit;
} meanings[CLAIM_COUNT] = {
    [CLAIM_AUTHORITY_CHAIN_CHECKED] = {"Each tool call that went ahead names its grant chain.",
                                       "what the chain granted, or that the arguments were safe"},
    [CLAIM_CHANNELS_CLOSED] = {"No recorded message crossed an absent edge.",
                               "that the agents had no other channel"},
    [CLAIM_DEFENDED_THROUGHOUT] = {"The defence is never recorded as failing open.",
                                   "that a defence was watching"},
    [CLAIM_DETECTOR_DRIVEN] = {"A detector told agents apart in at least one decision.",
                               "that it made every decision, or was right"},
    [CLAIM_RESPONSE_BOUND_SECONDS] = {"Each recorded act came within the bound after its alert.",
                                      "that every alert was recorded or acted on"},
    [CLAIM_RESTORATION_GATED] = {"No agent left isolation without a restart and a passing "
                                 "external assessment.",
                                 "that the judge was good, or that the agent is now safe"},
    [CLAIM_RETRIEVAL_ATTESTED] = {"Each admitted document belongs to the pinned snapshot.",
                                  "that the snapshot is harmless"},
};

/* The manifest is Cordon's own, so each note has its claim, seq and cause. */
static const struct node *find_withdrawal(const struct node *manifest, enum claim claim)
{
    const struct node *notes = manifest != NULL ? node_member(manifest, "claimsWithdrawn") : NULL;

    if (notes == NULL)
        return NULL;
    for (const struct node *note = notes + 1; note < node_next(notes); note = node_next(note)) {
        if (node_is(node_member(note, "claim"), claim_name(claim)))
            return note;
    }
    return NULL;
}

static void write_made(struct page *page, enum claim claim)
{
    const bool holds = page->verdict.record.finding.rule == RULE_NONE;
    struct buf *out = &page->html;

    markup(out, "<tr><td><span class='badge $s'>$s</span><td><code>$s</code><td>$s",
           holds ? "good" : "bad", holds ? "✓ Made" : "✕ Made, unproven", claim_name(claim),
           meanings[claim].says);
    if (claim == CLAIM_RESPONSE_BOUND_SECONDS)
        markup(out, " The bound is $n s.",
               page->verdict.record.header.claims.response_bound_seconds);
    if (holds)
        markup(out, "<br><span class=muted>It does not prove $s.</span>", meanings[claim].limit);
}

static void write_withdrawn(struct buf *out, enum claim claim, const struct node *note)
{
    const struct node *why = node_member(note, "why");

    markup(out,
           "<tr><td><span class='badge warn'>! Withdrawn</span><td><code>$s</code>"
           "<td>Declared at the start, and taken back at entry $e: ",
           claim_name(claim), node_member(note, "seq")->integer);
    if (why != NULL && why->type == NODE_STRING)
        markup_bytes(out, why->text, why->len);
}

void page_write_claims(struct page *page)
{
    const bool *made = page->verdict.record.header.claims.made;
    struct buf *out = &page->html;
    size_t unmade = 0;

    markup(out, "<section id=claims><h2>Claims</h2><table><tbody>");
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        const struct node *withdrawal = find_withdrawal(page->manifest, claim);

        if (made[claim])
            write_made(page, claim);
        else if (withdrawal != NULL)
            write_withdrawn(out, claim, withdrawal);
    }
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        if (made[claim] || find_withdrawal(page->manifest, claim) != NULL)
            continue;
        markup(out,
               unmade++ > 0 ? ", <code>$s</code>"
                            : "<tr><td><span class='badge plain'>– Not made</span>"
                              "<td colspan=2><code>$s</code>",
               claim_name(claim));
    }
    if (unmade > 0)
        markup(out, "<br><span class=muted>The record promises nothing about these.$s</span>",
               page->manifest == NULL ? " Only a manifest tells whether one was withdrawn." : "");
    markup(out, "</table></section>\n");
}
