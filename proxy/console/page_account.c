/* The plain account with which a report opens: what happened, what was stopped, what got through,
 * and what the record does not show. */
#include "proxy/console/page.h"
#include "verifier/evidence/manifest.h"

enum {
    NAMED_TOOLS_MOST = 3,
};

static const struct report_extras *extras_of(const struct page *page)
{
    static const struct report_extras none;

    return page->request->extras != NULL ? page->request->extras : &none;
}

static const char *name_of(const struct page *page, uint32_t agent)
{
    return page->verdict.record.header.agents.items[agent];
}

static int64_t total(struct work work)
{
    return work.messages + work.tool_calls;
}

/* "3 messages and 1 tool call", with a part left out if it is none and the other is not. */
static void add_work(struct buf *out, struct work work)
{
    if (work.messages > 0 || work.tool_calls == 0)
        markup(out, "$c$s", work.messages, "message", work.tool_calls > 0 ? " and " : "");
    if (work.tool_calls > 0)
        markup(out, "$c", work.tool_calls, "tool call");
}

/* Adds the name at one place of a list of `count`, of which the first LIST_MOST are named. */
static void add_listed(struct buf *out, const char *name, size_t place, size_t count)
{
    markup(out, "$s$a", place == 0 ? "" : place + 1 == count ? " and " : ", ", name);
    if (place + 1 == LIST_MOST && count > LIST_MOST)
        markup(out, " and $n more", (int64_t)count - LIST_MOST);
}

static int64_t calls_in_doubt(const struct page *page)
{
    return page->has_cause_to_follow ? page->figures.tally.calls_in_reach : 0;
}

/* The worst that the record shows comes first. No headline says that all was well. */
static void write_headline(struct page *page)
{
    const struct tally *tally = &page->figures.tally;
    const int64_t stopped = tally_stopped(tally), unvouched = extras_of(page)->unvouched;
    const bool failed_open = page_has_failure(page, POSTURE_FAIL_OPEN);
    const bool failed = failed_open || page_has_failure(page, POSTURE_FAIL_CLOSED);
    const bool is_bad = failed_open || tally->breaches + unvouched > 0;
    const bool is_quiet =
        !is_bad && !failed && tally->isolated_count == 0 &&
        stopped + tally->cuts + page_count_throttled(page) + extras_of(page)->rejections == 0;
    struct buf *out = &page->html;

    markup(out, "<p id=headline class='$s'>", is_bad ? "bad" : is_quiet ? "plain" : "warn");
    if (tally->breaches > 0)
        markup(out, "$c got through against the rules. ", tally->breaches, "message");
    if (unvouched > 0)
        markup(out, "$c went ahead to a destination in doubt. ", unvouched, "tool call");
    if (failed)
        markup(out, "The defence was out of action for part of this run. ");
    if (tally->isolated_count == 1)
        markup(out, "The agent $a was isolated. ", name_of(page, tally->isolated[0]));
    else if (tally->isolated_count > 1)
        markup(out, "$c were isolated. ", (int64_t)tally->isolated_count, "agent");
    else if (!is_quiet)
        markup(out, "No agent was isolated. ");
    else
        markup(out, "The record shows no agent isolated and no attempt stopped. That alone does "
                    "not show that all was well. ");
    if (stopped > 0)
        markup(out, "Cordon stopped $c. ", stopped, "attempt");
    if (calls_in_doubt(page) > 0)
        markup(out, "$c by $a$s went ahead, and may have done harm.", calls_in_doubt(page),
               "tool call", name_of(page, page->reached.subject),
               page->reached.agent_count > 0 ? " or those that it reached" : "");
    else if (!is_quiet && total(tally->work) > 0)
        markup(out, "Other work went ahead.");
    markup(out, "</p>\n");
}

static void write_team(struct page *page)
{
    const struct node *before = page_member(page->request->manifest, "predecessor", NODE_OBJECT);
    const int64_t stores = page_count_members(page, "store");
    struct buf *out = &page->html;

    markup(out, "<li>A team of $c", page_count_members(page, NULL), "AI agent");
    if (stores > 0)
        markup(out, " with $c", stores, "shared store");
    markup(out, " worked behind Cordon$s.",
           page_count_members(page, "principal") > 0 ? " for a principal" : "");
    if (!page->verdict.record.header.enforced)
        markup(out, " <b>The run was advisory:</b> cuts were recorded, but not enforced.");
    if (before != NULL) {
        markup(out, "<li>This run continues an earlier one, <code>");
        page_add_member(out, "", before, "runId");
        markup(out, "</code>, which has a report of its own.");
    }
    if (page->request->successor != NULL)
        markup(out,
               "<li>The team went on in the run <code>$s</code>, which has a report of its own.",
               page->request->successor);
}

static void write_isolations(struct page *page)
{
    const struct tally *tally = &page->figures.tally;
    struct buf *out = &page->html;

    for (size_t i = 0; i < tally->isolated_count && i < LIST_MOST; i++) {
        const struct agent_tally *agent = &page->figures.agents[tally->isolated[i]];

        markup(out, "<li>$a was isolated on $d (entry&nbsp;$e)$s",
               name_of(page, tally->isolated[i]), agent->isolated.at, agent->isolated.seq,
               agent->by_fallback ? ", because the defence had failed" : "");
        if (agent->isolations > 1)
            markup(out, ", and $c", agent->isolations - 1, "more time");
        if (agent->is_isolated)
            markup(out, ". It was still isolated at the end.");
        else
            markup(out, ". It was let back on $d (entry&nbsp;$e).", agent->let_back.at,
                   agent->let_back.seq);
    }
    if (tally->isolated_count > LIST_MOST)
        markup(out, "<li>The record shows the same of $c: see <a href=#agents>each agent</a>.",
               (int64_t)tally->isolated_count - LIST_MOST, "more agent");
    if (tally->cuts > 0)
        markup(out, "<li>In $c, the defence narrowed who could send to whom and isolated no one.",
               tally->cuts, "decision");
}

/* The store has a reason whole, and the record only its start. */
static void write_reasons(struct page *page)
{
    const struct report_extras *extras = extras_of(page);
    const bool is_whole = extras->reason_count > 0;
    const struct buf *reasons = is_whole ? extras->reasons : page->figures.reasons;
    const int64_t count = is_whole ? extras->reason_count : page->figures.tally.reason_count;
    struct buf *out = &page->html;

    for (int64_t i = 0; i < count && i < REASONS_MOST; i++)
        buf_printf(out, "<li>%s", buf_text(&reasons[i]));
    if (count > REASONS_MOST)
        markup(out, "<li>See $c <a href='#$s'>below</a>.", count - REASONS_MOST, "more reason",
               is_whole ? "acts" : "timeline");
}

static void write_happened(struct page *page)
{
    const struct list *exposed = &extras_of(page)->exposed;
    struct buf *out = &page->html;

    markup(out, "<section id=happened><h2>What happened</h2><ul>");
    write_team(page);
    if (exposed->count > 0)
        markup(out, "<li>Text from an untrusted source, which can carry hidden orders, may have "
                    "got to ");
    for (size_t i = 0; i < exposed->count && i < LIST_MOST; i++)
        add_listed(out, exposed->lines[i], i, exposed->count);
    markup(out, exposed->count > 0 ? "." : "");
    write_isolations(page);
    write_reasons(page);
    if (page_has_failure(page, POSTURE_FAIL_OPEN))
        markup(out, "<li><b>The defence failed, and the team was left running without it.</b>");
    if (page_has_failure(page, POSTURE_FAIL_CLOSED))
        markup(out,
               "<li>The defence failed, and Cordon kept the team restricted while it was away.");
    markup(out, "</ul></section>\n");
}

static void write_stopped(struct page *page)
{
    const struct tally *tally = &page->figures.tally;
    const int64_t throttled = page_count_throttled(page), rejections = extras_of(page)->rejections;
    struct buf *out = &page->html;

    markup(out, "<section id=stopped><h2>What was stopped</h2><ul>");
    if (total(tally->stopped) > 0) {
        markup(out, "<li>Cordon stopped ");
        add_work(out, tally->stopped);
        markup(out, ".");
    }
    if (tally->other_stopped > 0)
        markup(out, "<li>It refused $c for a document or a store.", tally->other_stopped,
               "request");
    if (tally->stopped_in_isolation > 0)
        markup(out, "<li>Of all those attempts, $n came from an agent while it was isolated.",
               tally->stopped_in_isolation);
    if (tally_stopped(tally) == 0)
        markup(out, "<li>The record has no attempt that was stopped.");
    if (rejections > 0)
        markup(out, "<li>A person rejected $c that Cordon had held for approval.", rejections,
               "action");
    if (throttled > 0)
        markup(out, "<li>Cordon turned away $c for coming too fast, and only counted those.",
               throttled, "further attempt");
    markup(out, "</ul></section>\n");
}

/* Adds the pairs of tool and agent that made the most calls within the reach. */
static void add_tools_in_reach(struct buf *out, const struct page *page)
{
    const struct tool_row *last = NULL;
    size_t count;
    const struct tool_row *rows = figures_tools(&page->figures, &count);

    for (int named = 0; named < NAMED_TOOLS_MOST; named++) {
        const struct tool_row *next = NULL;

        for (const struct tool_row *row = rows; row < rows + count; row++) {
            const bool follows = last == NULL || row->in_reach < last->in_reach ||
                                 (row->in_reach == last->in_reach && row > last);

            if (follows && row->in_reach > (next != NULL ? next->in_reach : 0))
                next = row;
        }
        if (next == NULL)
            break;
        markup(out, "$s$n to <code>$f</code> by $a", named == 0 ? ", among them " : ", ",
               next->in_reach, buf_text(&next->tool), name_of(page, next->agent));
        last = next;
    }
}

static void write_spread(struct page *page)
{
    const struct blast_receipt *reached = &page->reached;
    struct buf *out = &page->html;

    markup(out, "<li>");
    page_add_reach(out, page);
    if (reached->agent_count > 0)
        markup(out, " Its $smessages led, directly or through others, to ",
               reached->from_seq > 0 ? "later " : "");
    for (size_t i = 0; i < reached->agent_count && i < LIST_MOST; i++)
        add_listed(out, name_of(page, reached->agents[i]), i, reached->agent_count);
    markup(out, reached->agent_count > 0 ? "." : "");
    if (calls_in_doubt(page) == 0)
        return;
    markup(out, "<li><b>$c went ahead</b> from then on, by $a$s", calls_in_doubt(page), "tool call",
           name_of(page, reached->subject),
           reached->agent_count > 0 ? " or by an agent that it had reached" : "");
    add_tools_in_reach(out, page);
    markup(out, ". Cordon cannot undo what a tool did.");
}

static void write_through(struct page *page)
{
    const struct tally *tally = &page->figures.tally;
    const struct report_extras *extras = extras_of(page);
    struct buf *out = &page->html;

    markup(out, "<section id=through><h2>What got through</h2><ul>");
    if (tally->breaches > 0)
        markup(out, "<li><b>$c that the rules forbade:</b> the sender had no edge to the receiver.",
               tally->breaches, "message");
    if (extras->unvouched > 0)
        markup(out,
               "<li><b>$c to a destination in doubt:</b> the agent had seen untrusted text, "
               "and no one trusted had named that destination.",
               extras->unvouched, "tool call");
    for (size_t i = 0; i < tally->isolated_count && i < LIST_MOST; i++) {
        const struct work before = page->figures.agents[tally->isolated[i]].before;

        if (total(before) == 0)
            continue;
        markup(out, "<li>Before $a was $sisolated, it got ", name_of(page, tally->isolated[i]),
               page->figures.agents[tally->isolated[i]].isolations > 1 ? "first " : "");
        add_work(out, before);
        markup(out, " through.");
    }
    if (page->has_cause_to_follow)
        write_spread(page);
    if (tally->received_in_isolation > 0)
        markup(out, "<li>$c went to an agent while it was isolated, which only stops it sending.",
               tally->received_in_isolation, "message");
    if (extras->approvals > 0)
        markup(out, "<li>A person approved $c that Cordon had held.", extras->approvals, "action");
    markup(out,
           "<li>In all, Cordon let through $c and $c. The record does not say which of them, "
           "if any, did harm.</ul></section>\n",
           tally->work.messages, "message", tally->work.tool_calls, "tool call");
}

static int64_t count_blind_spots(const struct page *page)
{
    const struct reached reached = {reach_has, figures_reach(&page->figures),
                                    .subject = name_of(page, page->reached.subject)};
    struct blind_spot spot;
    int64_t count = 0;

    for (size_t at = 0; blind_spot_next(&page->figures.users, reached, &at, &spot);)
        count += spot.in_reach;
    return count;
}

static void write_limits(struct page *page)
{
    const struct report_request *request = page->request;
    const int64_t blind_spots = count_blind_spots(page);
    struct buf *out = &page->html;

    markup(out, "<section id=limits><h2>What the record does not show</h2><ul>");
    if (request->manifest == NULL)
        markup(out, "<li><b>Whether this is all of the run,</b> or the outages and changes of "
                    "policy that the manifest of a whole export lists.");
    else if (!manifest_is_sealed(request->manifest))
        markup(out,
               "<li><b>What came after entry $e.</b> The record was not sealed there, so the "
               "run may have gone on.",
               page->verdict.record.chain.count - 1);
    else if (request->extras == NULL)
        markup(out, "<li><b>Whether the team went on in a later run.</b> Only that run’s export, "
                    "or a report from the server, says so.");
    if (request->extras == NULL)
        markup(out, "<li><b>Who saw untrusted text, or what people approved.</b> A report from the "
                    "server has those, and long reasons whole.");
    markup(out, "<li><b>What passed from agent to agent through a tool,</b> unless it is a shared "
                "store.");
    if (blind_spots > 0)
        markup(out, " Here $c could have carried things <a href=#blast>further than is shown</a>.",
               blind_spots, "tool server");
    markup(out, "<li><b>What was said or done.</b> It has a fingerprint of each message and the "
                "name of each tool, but no text, arguments or results."
                "<li><b>Anything that went around Cordon,</b> such as a shared file or a direct "
                "connection."
                "<li><b>Whether a message arrived or a tool ran,</b> only that Cordon let it go."
                "<li><b>Where any trouble began, whether the defence was right,</b> or who held an "
                "agent’s credentials.</ul></section>\n");
}

void page_write_account(struct page *page)
{
    markup(&page->html, "<div id=account>");
    if (page_is_allowed(page))
        write_headline(page);
    write_happened(page);
    write_stopped(page);
    write_through(page);
    write_limits(page);
    markup(&page->html, "</div>\n");
}
