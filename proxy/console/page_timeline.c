/* The report's two lists in order of time: the record's entries, and the acts in the store. */
#include "proxy/console/page.h"

static const struct {
    const char *tone;
    const char *badge;
    const char *left_out;
} groups[GROUP_COUNT] = {
    [GROUP_ISOLATION] = {"", "Defence", "isolations, returns and their reasons"},
    [GROUP_CHANGE] = {"", "Defence", "changes of edges that isolated no one, and their reasons"},
    [GROUP_ACT] = {"", "Defence", "restarts, restorations and responses"},
    [GROUP_WATCH] = {"plain", "Watching", "assessments and decisions that changed nothing"},
    [GROUP_STOPPED] = {"warn", "Stopped", "stopped attempts"},
    [GROUP_BREACH] = {"bad", "Not stopped", "messages that were delivered with no edge"},
};

static void write_entry(struct buf *out, const struct row *row)
{
    markup(out, "<tr><td>$e<td>$t<td>", row->first.seq, row->first.at);
    if (row->sentence.len == 0) {
        markup(out,
               "<span class='badge plain'>Left out</span><td><b>Not listed, from here to entry $e: "
               "$s, $n in all.</b>\n",
               row->last_seq, groups[row->group].left_out, row->count);
        return;
    }
    markup(out, "<span class='badge $s'>$s</span><td>", groups[row->group].tone,
           row->first.seq == 0 ? "Start" : groups[row->group].badge);
    buf_add_text(out, row->sentence.data);
    if (row->count > 1)
        markup(out, " <span class=muted>$n times, the last at entry $e.</span>", row->count,
               row->last_seq);
    markup(out, "\n");
}

static void write_act(struct buf *out, const struct row *row)
{
    markup(out, "<tr><td>$t<td>", row->first.at);
    if (row->sentence.len == 0)
        markup(out, "<b>Not listed, from here on: $c.</b>", row->count, "act");
    else
        buf_add_text(out, row->sentence.data);
    if (row->sentence.len > 0 && row->count > 1)
        markup(out, " <span class=muted>$n times.</span>", row->count);
    markup(out, "\n");
}

/* Writes the opening and the rows, unless there are none. Returns whether there are. */
static bool write_rows(struct buf *out, const struct rows *rows, const char *opening,
                       void (*write)(struct buf *out, const struct row *row))
{
    struct buf list = {0};

    rows_list(rows, &list);
    const size_t count = list.len / sizeof(struct row);

    buf_add_text(out, count > 0 ? opening : "");
    for (size_t i = 0; i < count; i++)
        write(out, (const struct row *)list.data + i);
    out->failed |= list.failed;
    buf_free(&list);
    return count > 0;
}

void page_write_timeline(struct page *page)
{
    const int64_t routine = page->figures.tally.routine;
    struct buf *out = &page->html;

    if (!write_rows(out, &page->figures.rows,
                    "<section id=timeline><h2>Timeline</h2><table><thead><tr><th>Entry"
                    "<th>Time (UTC)<th>Kind<th>What happened<tbody>\n",
                    write_entry))
        return;
    if (page->failed_entry.len > 0)
        markup(out,
               "<tr><td>$e<td><td><span class='badge bad'>Denied</span><td><a href=#failed>This "
               "entry</a> breaks the rule <code>$s</code>. The record is followed no further.",
               page->verdict.finding.entry, verdict_reason(&page->verdict));
    markup(out, "</table>");
    if (routine > 0)
        markup(out,
               "<p class=muted>Not listed: messages, tool calls and documents that went ahead "
               "within the rules, $n in all.</p>",
               routine);
    markup(out, "</section>\n");
}

void page_write_acts(struct page *page)
{
    if (page->request->extras != NULL &&
        write_rows(
            &page->html, &page->request->extras->acts,
            "<section id=acts><h2>Who did what, and why</h2><p class=muted>This list is from "
            "the operator’s server, and no signature covers it. Each name is the one that "
            "its author gave.</p><table><thead><tr><th>Time (UTC)<th>What was done<tbody>\n",
            write_act))
        markup(&page->html, "</table></section>\n");
}
