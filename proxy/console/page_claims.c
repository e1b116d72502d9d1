/* The report's table of claims: made, withdrawn and not made. */
#include "proxy/console/page.h"

static const struct meaning {
    const char *says;
    const char *limit;
} meanings[CLAIM_ANY_COUNT] = {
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
    [CLAIM_WRITES_ATTRIBUTED] = {"Each write to a store names those on whose behalf it was made.",
                                 "that they wanted it"},
    [CLAIM_WRITES_BOUND] = {"Each write to a store had a permit for exactly its value.",
                            "that the value was harmless"},
};

static const struct node *find_withdrawal(const struct node *manifest, enum claim claim)
{
    const struct node *notes = page_member(manifest, "claimsWithdrawn", NODE_ARRAY);

    if (notes == NULL)
        return NULL;
    for (const struct node *note = notes + 1; note < node_next(notes); note = node_next(note)) {
        const struct node *name = page_member(note, "claim", NODE_STRING);

        if (name != NULL && node_is(name, claim_name(claim)))
            return note;
    }
    return NULL;
}

static void write_made(struct page *page, enum claim claim)
{
    const bool holds = page_is_allowed(page);
    struct buf *out = &page->html;

    markup(out, "<tr><td><span class='badge $s'>$s</span><td><code>$s</code><td>$s",
           holds ? "" : "bad", holds ? "Made" : "Made, unproven", claim_name(claim),
           meanings[claim].says);
    if (claim == CLAIM_RESPONSE_BOUND_SECONDS)
        markup(out, " The bound is $n s.",
               page->verdict.record.header.claims.response_bound_seconds);
    if (holds)
        markup(out, "<br><span class=muted>It does not prove $s.</span>", meanings[claim].limit);
}

static void write_withdrawn(struct buf *out, enum claim claim, const struct node *note)
{
    const struct node *seq = page_member(note, "seq", NODE_INTEGER);

    markup(out,
           "<tr><td><span class='badge warn'>Withdrawn</span><td><code>$s</code>"
           "<td>Declared at the start, and taken back",
           claim_name(claim));
    if (seq != NULL)
        markup(out, " at entry $e", seq->integer);
    page_add_member(out, ": ", note, "why");
}

void page_write_claims(struct page *page)
{
    const struct header *header = &page->verdict.record.header;
    const int known =
        header->edition.revision >= event_since[EVENT_WRITE] ? CLAIM_ANY_COUNT : CLAIM_COUNT;
    const bool *made = header->claims.made;
    struct buf *out = &page->html;
    size_t unmade = 0;

    markup(out, "<section id=claims><h2>Claims</h2><p class=muted>A claim is a promise that the "
                "record makes about its own "
                "entries, and that the verifier checks.</p><table><tbody>");
    for (int claim = 0; claim < known; claim++) {
        const struct node *withdrawal = find_withdrawal(page->request->manifest, claim);

        if (made[claim])
            write_made(page, claim);
        else if (withdrawal != NULL)
            write_withdrawn(out, claim, withdrawal);
    }
    for (int claim = 0; claim < known; claim++) {
        if (made[claim] || find_withdrawal(page->request->manifest, claim) != NULL)
            continue;
        markup(out,
               unmade++ > 0 ? ", <code>$s</code>"
                            : "<tr><td><span class='badge plain'>Not made</span>"
                              "<td colspan=2><code>$s</code>",
               claim_name(claim));
    }
    if (unmade > 0)
        markup(out, "<br><span class=muted>The record promises nothing about these.$s</span>",
               page->request->manifest == NULL ? " Only a manifest tells whether one was withdrawn."
                                               : "");
    markup(out, "</table></section>\n");
}
