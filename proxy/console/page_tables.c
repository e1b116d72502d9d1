/* The report's tables of agents and of tool calls. Names are whole here, however long. */
#include "proxy/console/page.h"

enum {
    AGENT_ROWS = 256,
    TOOL_ROWS = 40,
};

enum rank {
    RANK_TROUBLED,
    RANK_ACTIVE,
    RANK_IDLE,
    RANK_COUNT
};

static enum rank rank_of(const struct agent_tally *agent)
{
    if (agent->isolations + agent->stopped > 0)
        return RANK_TROUBLED;
    return agent->work.messages + agent->work.tool_calls + agent->received > 0 ? RANK_ACTIVE
                                                                               : RANK_IDLE;
}

static void write_agent(struct page *page, uint32_t index)
{
    const struct agent_tally *agent = &page->figures.agents[index];
    struct buf *out = &page->html;

    markup(out, "<tr><th scope=row>$s", page->verdict.record.header.agents.items[index]);
    if (page_role_of(page, index) != NULL)
        markup(out, " <span class='badge plain'>$s</span>", page_role_of(page, index));
    if (agent->isolations > 0)
        markup(out, agent->is_isolated ? " <span class='badge bad'>isolated</span>"
                                       : " <span class='badge warn'>was isolated</span>");
    markup(out, "<td>$n<td>$n<td>$n<td>$n\n", agent->work.messages, agent->received,
           agent->work.tool_calls, agent->stopped);
}

void page_write_agents(struct page *page)
{
    const size_t count = page->verdict.record.header.agents.count;
    struct buf *out = &page->html;
    size_t listed = 0;

    markup(out, "<section id=agents><h2>Each agent</h2><table class=counts><thead><tr><th>Agent"
                "<th>Messages delivered from it<th>Messages delivered to it<th>Tool calls that "
                "went ahead<th>Attempts stopped<tbody>");
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        for (uint32_t agent = 0; agent < count; agent++) {
            if (rank_of(&page->figures.agents[agent]) == rank && listed++ < AGENT_ROWS)
                write_agent(page, agent);
        }
    }
    markup(out, "</table>");
    if (count > AGENT_ROWS)
        markup(out, "<p><b>Not listed: $c.</b> Those that were isolated or stopped come first.</p>",
               (int64_t)count - AGENT_ROWS, "more agent");
    markup(out, "</section>\n");
}

void page_write_tools(struct page *page)
{
    int64_t unlisted = page->figures.tally.work.tool_calls;
    struct buf *out = &page->html;
    size_t count;
    const struct tool_row *rows = figures_tools(&page->figures, &count);

    if (count == 0)
        return;
    markup(out, "<section id=tools><h2>Tool calls that went ahead</h2><table><thead><tr>"
                "<th>Agent<th>Tool<th>How often<th>When<tbody>");
    for (const struct tool_row *row = rows; row < rows + count && row < rows + TOOL_ROWS; row++) {
        markup(out, "<tr><td>$a<td><code>$f</code><td>$c<td>entry $e",
               page->verdict.record.header.agents.items[row->agent], buf_text(&row->tool),
               row->count, "call", row->first_seq);
        if (row->count > 1)
            markup(out, " to entry $e", row->last_seq);
        markup(out, "\n");
        unlisted -= row->count;
    }
    markup(out, "</table>");
    if (unlisted > 0)
        markup(out, "<p><b>Not listed: $c,</b> of other agents and tools.</p>", unlisted,
               "more call");
    markup(out, "</section>\n");
}
