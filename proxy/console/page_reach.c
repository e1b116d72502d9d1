/* The report's graph and blast radius. */
#include "journal/emit.h"
#include "proxy/console/page.h"

enum {
    DRAWN_AGENTS_MOST = 1000,
    DRAWN_EDGES_MOST = 50000,
    PATHS_MOST = 200,
    BLIND_SPOTS_MOST = 40,
};

struct blast {
    const struct reach *reach;
    struct blast_receipt receipt;
    const struct names *agents;
    const struct page *page;
};

static void open_edge(struct buf *json, struct edge edge)
{
    emit_open(json, NULL, '{');
    emit_int(json, "from", edge.from);
    emit_int(json, "to", edge.to);
}

static void emit_reach(struct buf *json, const struct blast *blast)
{
    emit_open(json, "reach", '{');
    emit_int(json, "subject", blast->receipt.subject);
    emit_open(json, "steps", '[');
    for (size_t i = 0; i < blast->receipt.agent_count; i++) {
        const struct hop hop = reach_hop(blast->reach, blast->receipt.agents[i]);

        open_edge(json, (struct edge){hop.from, hop.to});
        emit_int(json, "hops", hop.depth);
        emit_close(json, '}');
    }
    buf_add_text(json, "]}");
}

/* Writes the scene that graph.js draws. */
static void emit_scene(struct buf *json, const struct figures *figures, const struct blast *blast)
{
    const struct graph *last = &figures->history.graph;

    emit_open(json, NULL, '{');
    emit_open(json, "agents", '[');
    for (size_t i = 0; i < blast->agents->count; i++)
        emit_string(json, NULL, blast->agents->items[i]);
    emit_close(json, ']');
    emit_open(json, "roles", '[');
    for (uint32_t agent = 0; agent < blast->agents->count; agent++)
        emit_string(json, NULL, page_role_of(blast->page, agent));
    emit_close(json, ']');
    emit_open(json, "isolated", '[');
    for (uint32_t agent = 0; agent < blast->agents->count; agent++) {
        if (graph_isolates(last, agent))
            emit_int(json, NULL, agent);
    }
    emit_close(json, ']');
    emit_open(json, "edges", '[');
    for (size_t i = 0; i < figures->edges.count; i++) {
        open_edge(json, figures->edges.edges[i]);
        emit_bool(json, "open", graph_has(last, figures->edges.edges[i]));
        emit_int(json, "messages", figures_messages(figures, figures->edges.edges[i]));
        emit_close(json, '}');
    }
    emit_close(json, ']');
    if (blast->page->has_cause_to_follow)
        emit_reach(json, blast);
    emit_close(json, '}');
}

static void write_graph(struct buf *out, const struct figures *figures, const struct blast *blast)
{
    const size_t open = figures->history.graph.count;
    struct buf scene = {0};

    markup(out,
           "<section id=graph><h2>Who could send to whom at the end</h2><p>Each arrow is an edge: "
           "leave for one agent to send to another. Edges open: $n. Edges cut: $n.",
           (int64_t)open, (int64_t)(figures->edges.count - open));
    if (blast->agents->count > DRAWN_AGENTS_MOST || figures->edges.count > DRAWN_EDGES_MOST) {
        markup(out, " The graph is too large to draw.</p></section>\n");
        return;
    }
    emit_scene(&scene, figures, blast);
    markup(out, "<noscript> The drawing needs JavaScript.</noscript></p>"
                "<figure hidden data-scene='");
    markup_escape(out, scene.data, scene.len);
    markup(out, "'></figure></section>\n");
    out->failed |= scene.failed;
    buf_free(&scene);
}

/* A long path shows its end. Its start is in the row of the agent at which it was cut. */
static void write_path(struct buf *out, const struct blast *blast, uint32_t agent)
{
    char *const *names = blast->agents->items;
    struct hop path[LIST_MOST];
    const size_t count = reach_path(blast->reach, agent, path, COUNT_OF(path));

    markup(out, "<tr><td>$a", names[agent]);
    if (page_role_of(blast->page, agent) != NULL)
        markup(out, " <span class='badge plain'>$s</span>", page_role_of(blast->page, agent));
    markup(out, "<td>$s$s", path[0].depth > 1 ? "… " : "", names[path[0].from]);
    for (const struct hop *hop = path; hop < path + count; hop++)
        markup(out, " → $s <small>(entry&nbsp;$e)</small>", names[hop->to], hop->seq);
}

static void write_blind_spots(struct buf *out, const struct blast *blast, bool in_reach)
{
    const struct reached reached = {reach_has, blast->reach,
                                    blast->agents->items[blast->receipt.subject], false};
    struct blind_spot spot;
    int64_t count = 0;

    for (size_t at = 0; blind_spot_next(&blast->page->figures.users, reached, &at, &spot);) {
        if (spot.in_reach != in_reach || count++ >= BLIND_SPOTS_MOST)
            continue;
        markup(out,
               "<p class=blind><span class='badge $s'>Blind spot</span> The tool server "
               "<code>$s</code> $s, and was used by ",
               in_reach ? "warn" : "plain", spot.users->server, blind_spot_cause(&spot));
        for (size_t i = 0; i < spot.count && i < LIST_MOST; i++)
            markup(out, "$s$a", i > 0 ? ", " : "", spot.users[i].agent);
        if (spot.count > LIST_MOST)
            markup(out, " and $n more", (int64_t)spot.count - LIST_MOST);
        markup(out, in_reach ? ". <b>The reach may be wider.</b></p>"
                             : ", who are outside this reach.</p>");
    }
    if (count > BLIND_SPOTS_MOST)
        markup(out, "<p><b>Other blind spots, not listed: $n.</b></p>", count - BLIND_SPOTS_MOST);
}

static const char *why_followed(const struct blast *blast)
{
    const struct default_subject *subject = &blast->page->figures.subject;

    if (blast->page->request->subject_is_chosen)
        return "as whoever made this report asked";
    if (blast->receipt.subject != default_subject_of(subject))
        return "because the receipt is about it";
    return subject->was_isolated ? "because it is the first agent that the defence isolated"
                                 : "only because its messages spread widest";
}

static void write_blast(struct buf *out, const struct blast *blast)
{
    const struct blast_receipt *receipt = &blast->receipt;
    const struct report_request *request = blast->page->request;

    markup(out,
           "<section id=blast><h2>How far messages spread</h2><p>This part follows $a, $s. The "
           "record does not say that any trouble began there.</p><p>",
           blast->agents->items[receipt->subject], why_followed(blast));
    page_add_reach(out, blast->page);
    markup(out,
           " From then on, it and those that it reached had $c delivered. <span "
           "class=muted>Reached means that a chain of messages led there, not that "
           "harm was done. The receipt calls this the blast radius.</span></p>",
           receipt->deliveries, "message");
    write_blind_spots(out, blast, true);
    write_blind_spots(out, blast, false);
    if (page_member(request->manifest, "predecessor", NODE_OBJECT) != NULL)
        markup(out, "<p><span class='badge warn'>Earlier runs</span> Whom it reached before this "
                    "run is not counted: <code>cordon-verify OLD NEW --reach</code> follows it "
                    "from there.</p>");
    if (request->successor != NULL)
        markup(out,
               "<p><span class='badge warn'>Rolled over</span> This covers only this run. The "
               "team went on in <code>$s</code>: <code>cordon-verify OLD NEW --reach</code> "
               "follows it there.</p>",
               request->successor);
    if (receipt->agent_count > 0) {
        markup(out,
               "<table class=pairs><thead><tr><th>Reached<th>By which messages, at first<tbody>");
        for (size_t i = 0; i < receipt->agent_count && i < PATHS_MOST; i++)
            write_path(out, blast, receipt->agents[i]);
        markup(out, "</table>");
    }
    if (receipt->agent_count > PATHS_MOST)
        markup(out, "<p class=muted>And $n more: <code>cordon-verify --reach</code> lists all.</p>",
               (int64_t)receipt->agent_count - PATHS_MOST);
    markup(out, "</section>\n");
}

void page_add_reach(struct buf *out, const struct page *page)
{
    const struct names *agents = &page->verdict.record.header.agents;

    markup(out, "From entry $e on, $a reached $n of the $c.", page->reached.from_seq,
           agents->items[page->reached.subject], (int64_t)page->reached.agent_count,
           (int64_t)agents->count - 1,
           page_count_members(page, NULL) < (int64_t)agents->count ? "other member"
                                                                   : "other agent");
    if (page->verdict.whole_reach != NULL)
        markup(out, " <b>The receipt starts late: from entry 0 on, it reached $n.</b>",
               (int64_t)reach_receipt(page->verdict.whole_reach, &page->reached.head,
                                      page->reached.entries)
                   .agent_count);
}

void page_write_reach(struct page *page)
{
    const struct blast blast = {figures_reach(&page->figures), page->reached,
                                &page->verdict.record.header.agents, page};

    write_blast(&page->html, &blast);
    write_graph(&page->html, &page->figures, &blast);
}
