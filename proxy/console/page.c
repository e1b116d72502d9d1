#include "proxy/console/page.h"

#include "proxy/console/assets.h"
#include "verifier/base/base64.h"
#include "verifier/evidence/manifest.h"

static bool record_passed(const struct page *page)
{
    return page->verdict.record.finding.rule == RULE_NONE;
}

/* Otherwise nothing in the header can be relied on to be there. */
static bool well_formed(const struct page *page)
{
    return record_passed(page) || page->verdict.record.finding.rule >= RULE_CHAIN_SEQ_GAP;
}

static void add_hash(struct buf *out, const char *directive, const struct buf *text)
{
    const struct digest digest = digest_of(buf_text(text), text->len);

    buf_printf(out, "%s 'sha256-", directive);
    base64_add(out, digest.bytes, sizeof digest.bytes);
    buf_add_text(out, "'; ");
    out->failed |= text->failed;
}

static void write_head(struct page *page, const struct buf *style, const struct buf *script)
{
    const char *run = well_formed(page) ? page->verdict.record.header.run_id : "Malformed record";
    struct buf *out = &page->html;

    markup(out, "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
                "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; ");
    add_hash(out, "style-src", style);
    add_hash(out, "script-src", script);
    markup(out,
           "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
           "trusted-types 'none'\">\n"
           "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
           "<title>$s · Cordon report</title>\n",
           run);
    buf_printf(out, "<style>%s</style>\n", buf_text(style));
    markup(out, "<main><header><h2>Cordon containment report</h2><h1>$s</h1>", run);
    if (record_passed(page))
        markup(out, "<p class=muted>$t to $t UTC</p>", page->summary.tally.first_at,
               page->verdict.record.chain.time);
    markup(out, "</header>\n");
}

static void write_verdict(struct page *page)
{
    const struct finding *finding = &page->verdict.finding;
    const char *reason = verdict_reason(&page->verdict);
    struct buf *out = &page->html;

    if (finding->rule == RULE_NONE) {
        markup(out,
               "<section id=verdict class=good><h3>✓ Allowed <code>$s</code></h3><p>The record "
               "keeps the format’s rules, and its entries bear out each claim that it makes.$s "
               "That does not mean that the run was harmless.</p></section>\n",
               reason, page->verdict.receipt_judged ? " The receipt matches it." : "");
        return;
    }
    markup(out, "<section id=verdict class=bad><h3>✕ Denied <code>$s</code></h3><p>", reason);
    if (finding->entry != FINDING_NO_ENTRY)
        markup(out, "<a href=#failed>Entry $e</a> breaks a rule: ", finding->entry);
    else
        markup(out, "The $s breaks a rule: ", record_passed(page) ? "receipt" : "record");
    markup(out, "$s.</p><p>$s</p></section>\n", finding->detail,
           record_passed(page) ? "The record itself passes. The blast radius below is worked out "
                                 "from the record, not taken from the receipt."
                               : "Rely on nothing that this record says.");
}

static void write_failed_entry(struct page *page)
{
    const int64_t failed = page->verdict.finding.entry;
    struct buf *out = &page->html;

    out->failed |= page->failed_entry.failed || page->entry_before.failed;
    if (page->failed_entry.len == 0)
        return;
    markup(out, "<section id=failed><h2>The entry that failed</h2>");
    markup(out, "<p>Entry $e, counting from 0, as the file has it:</p>", failed);
    buf_printf(out, "<pre class=bad>%s</pre>", page->failed_entry.data);
    if (page->verdict.finding.rule == RULE_CHAIN_BROKEN && page->entry_before.len > 0) {
        markup(out, "<p>Its link does not fit entry $e, so that may be the one changed:</p>",
               failed - 1);
        buf_printf(out, "<pre>%s</pre>", page->entry_before.data);
    }
    markup(out, "</section>\n");
}

static void write_figures(struct page *page)
{
    const struct tally *tally = &page->summary.tally;

    markup(&page->html,
           "<dl id=figures><div><dt>Agents<dd>$n</div><div><dt>Entries<dd>$n</div>"
           "<div><dt>Delivered<dd>$n</div><div><dt>Tool calls let by<dd>$n</div>"
           "<div><dt>Attempts stopped<dd>$n</div><div><dt>Isolations<dd>$n</div></dl>\n",
           (int64_t)page->verdict.record.header.agents.count, tally->entries, tally->delivered,
           tally->tool_calls, tally->of_kind[TIMELINE_STOPPED],
           (int64_t)page->summary.history.isolation_count);
}

/* A row of a table, or nothing for an empty list. */
static void write_list(struct buf *out, const char *label, const struct list *list)
{
    if (list->count > 0)
        markup(out, "<tr><th scope=row>$s<td>", label);
    for (size_t i = 0; i < list->count && i < LIST_MOST; i++)
        markup(out, "<div>$s</div>", list->lines[i]);
    if (list->count > LIST_MOST)
        markup(out, "<div class=muted>and $n more</div>", (int64_t)list->count - LIST_MOST);
}

static void write_notes(struct page *page)
{
    static const char *const labels[TOPIC_COUNT] = {[TOPIC_OUTAGES] = "Defence outages",
                                                    [TOPIC_POLICIES] = "Policy changes",
                                                    [TOPIC_TOKENS] = "Token changes",
                                                    [TOPIC_UPSTREAMS] = "Upstream changes",
                                                    [TOPIC_THROTTLED] = "Throttled"};
    const struct history *history = &page->summary.history;
    struct list isolations = {0}, receivers = {0};
    struct buf rows = {0};

    if (!page->verdict.record.header.enforced)
        markup(&rows, "<tr><th scope=row>Advisory run<td>Cuts were recorded, but not enforced.");
    if (page->manifest != NULL && !manifest_is_sealed(page->manifest))
        markup(&rows, "<tr><th scope=row>Not sealed<td>The run may have gone on after this.");
    history_list_isolations(history, &isolations);
    history_list_isolated_receivers(history, &receivers);
    if (history->isolation_count > 0)
        write_list(&rows, "Isolated", &isolations);
    if (page->exposed != NULL)
        write_list(&rows, "Exposed", page->exposed);
    write_list(&rows, "Graph reopened", &history->reopenings);
    write_list(&rows, "Stale evidence", &history->stale_restorations);
    write_list(&rows, "Still receiving", &receivers);
    for (int topic = TOPIC_OUTAGES; page->manifest != NULL && topic < TOPIC_COUNT; topic++) {
        struct list list = {0};

        manifest_list_topic(page->manifest, topic, &list);
        write_list(&rows, labels[topic], &list);
    }
    if (rows.len > 0)
        buf_printf(&page->html,
                   "<section id=notes><h2>Take note</h2><table class=pairs><tbody>%s</table>"
                   "</section>\n",
                   rows.data);
    page->html.failed |= rows.failed;
    buf_free(&rows);
}

static void write_tools(struct page *page)
{
    const struct summary *summary = &page->summary;
    int64_t unlisted = summary->tally.tool_calls;
    struct buf *out = &page->html;

    if (summary->tool_count == 0)
        return;
    markup(out, "<section id=tools><h2>Tool calls let by</h2><table class=pairs><thead><tr>"
                "<th>Agent<th>Tool<th>Calls<th>First entry<th>Last entry<tbody>");
    for (size_t i = 0; i < summary->tool_count; i++) {
        const struct tool_row *row = &summary->tools[i];

        markup(out, "<tr><td>$a<td><code>$f</code><td>$n<td>$e<td>$e\n",
               page->verdict.record.header.agents.items[row->agent], buf_text(&row->tool),
               row->count, row->first_seq, row->last_seq);
        unlisted -= row->count;
    }
    markup(out, "</table>");
    if (unlisted > 0)
        markup(out, "<p><b>Other calls, not listed: $n.</b></p>", unlisted);
    markup(out, "</section>\n");
}

static const struct {
    const char *tone;
    const char *badge;
    const char *many;
} kinds[TIMELINE_ROUTINE] = {
    [TIMELINE_DEFENCE] = {"", "Defence", "Later events of the defence"},
    [TIMELINE_STOPPED] = {"warn", "Stopped", "Later stopped attempts"},
    [TIMELINE_BREACH] = {"bad", "Not stopped", "Later messages across an absent edge"},
};

static void write_timeline(struct page *page)
{
    const struct summary *summary = &page->summary;
    struct buf *out = &page->html;

    markup(out, "<section id=timeline><h2>Timeline$s</h2>",
           record_passed(page) ? "" : ", as far as the record could be followed");
    markup(out, "<table><thead><tr><th>Entry<th>Time (UTC)<th>Kind<th>What happened<tbody>\n");
    for (const struct timeline_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++) {
        markup(out, "<tr><td>$e<td>$t<td><span class='badge $s'>$s</span><td>", row->first.seq,
               row->first.at, kinds[row->kind].tone, kinds[row->kind].badge);
        buf_add_text(out, row->sentence.data);
        if (row->count > 1)
            markup(out, " <span class=muted>$n times, up to entry $e.</span>", row->count,
                   row->last_seq);
        markup(out, "\n");
    }
    if (page->failed_entry.len > 0)
        markup(out,
               "<tr><td>$e<td><td><span class='badge bad'>Denied</span>"
               "<td><a href=#failed>This entry</a> breaks the rule <code>$s</code>.",
               page->verdict.finding.entry, verdict_reason(&page->verdict));
    markup(out, "</table><p class=muted>");
    for (int kind = 0; kind < TIMELINE_ROUTINE; kind++) {
        if (summary->tally.left_out[kind] > 0)
            markup(out, "<b>$s, not listed: $n.</b> ", kinds[kind].many,
                   summary->tally.left_out[kind]);
    }
    markup(out, "Ordinary messages, tool calls and retrievals, not listed: $n.</p></section>\n",
           summary->tally.of_kind[TIMELINE_ROUTINE]);
}

static void write_limits(struct page *page)
{
    markup(&page->html,
           "<section id=limits><h2>What the record does not show</h2><ul>"
           "<li><b>Traffic that went around the proxy,</b> such as a shared file or a direct "
           "connection."
           "<li><b>What was said.</b> It has each message’s digest and each tool’s name, but no "
           "text, arguments or results."
           "<li><b>What passed through a tool.</b> The blast radius counts messages, and what "
           "passed through a shared store."
           "<li><b>Whether a message arrived or a tool ran.</b> An entry means that it was "
           "released."
           "<li><b>Whether the defence was right,</b> or who held an agent’s token.");
    if (page->manifest == NULL)
        markup(&page->html, "<li><b>Whether this is all of the run,</b> or the outages and "
                            "changes of policy that a manifest lists.");
    markup(&page->html, "</ul></section>\n");
}

static void write_check(struct page *page)
{
    struct buf *out = &page->html;
    char head[DIGEST_TEXT_SIZE];

    markup(out,
           "<section id=check><h2>Check it yourself</h2><p><b>This page is not evidence.</b> It is "
           "not signed, anyone can edit it, and no signature was checked to make it. In the folder "
           "of the $s, run:</p><pre>cordon-verify $s",
           page->is_signed ? "export" : "record",
           page->is_signed ? ". --key operator.pem" : "record.json");
    if (record_passed(page))
        markup(out, " \\\n  --expect-entry $s",
               digest_format(&page->verdict.record.chain.head, head));
    markup(out, "</pre><p class=muted>$s$s</p></section>\n",
           record_passed(page) ? "The digest is that of the last entry told of here. " : "",
           page->is_signed ? "Get the public key from the operator, not from the export."
                           : "Without a signed export, anyone could have written or shortened the "
                             "record.");
}

void page_write(struct page *page)
{
    struct buf style = {0}, script = {0};

    buf_printf(&style, "%s%s%s", asset_text("shared.css"), asset_text("graph.css"),
               asset_text("report.css"));
    buf_printf(&script, "%s%s%s%s%s", asset_text("dom.js"), asset_text("names.js"),
               asset_text("graph-layout.js"), asset_text("graph.js"), asset_text("report.js"));
    write_head(page, &style, &script);
    write_verdict(page);
    write_failed_entry(page);
    if (record_passed(page)) {
        write_figures(page);
        write_notes(page);
    }
    if (well_formed(page))
        page_write_claims(page);
    if (record_passed(page)) {
        page_write_reach(page);
        write_tools(page);
    }
    if (well_formed(page) && page->summary.row_count > 0)
        write_timeline(page);
    write_limits(page);
    write_check(page);
    buf_printf(&page->html,
               "<footer>Made by cordon " CORDON_VERSION ", under revision 1.2 of the containment "
               "journal format.</footer></main>\n<script>%s</script>\n</html>\n",
               buf_text(&script));
    buf_free(&style);
    buf_free(&script);
}
