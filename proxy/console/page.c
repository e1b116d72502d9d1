/* The report's frame, and the order of its sections. */
#include "proxy/console/page.h"

#include "proxy/console/assets.h"
#include "verifier/base/base64.h"

/* Otherwise nothing in the header can be relied on to be there. */
static bool well_formed(const struct page *page)
{
    return page_has_account(page) ||
           (page->has_record && page->verdict.record.finding.rule >= RULE_CHAIN_SEQ_GAP);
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
    const char *run = well_formed(page) ? page->verdict.record.header.run_id : "Unreadable record";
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
    markup(out, "<main><header><p class=kicker>Cordon containment report</p><h1>$s</h1>", run);
    if (page_has_account(page))
        markup(out, "<p class=muted>$d to $d</p>", page->figures.tally.first_at,
               page->verdict.record.chain.time);
    markup(out, "</header>\n");
}

static void write_words(struct buf *out)
{
    markup(out,
           "<section id=words><h2>Words on this page</h2><dl>"
           "<dt>Agent<dd>An AI program that works in a team. Cordon stands between the agents, "
           "and between them and their tools."
           "<dt>Tool<dd>Something that an agent can use, such as mail, files or payments."
           "<dt>Record, entry<dd>Cordon’s list of what happened, and one numbered line of it."
           "<dt>Defence<dd>The people and programs that watch the agents, and can cut them off."
           "<dt>Edge<dd>Leave for one agent to send messages to another."
           "<dt>Isolated<dd>Left with no edge to send along, and so barred from tools too."
           "<dt>Principal, store<dd>Whoever gives the team its tasks, and a place where agents "
           "leave things for each other. Both are members of the team, as agents are."
           "</dl></section>\n");
}

/* A denial comes before all else. An allow follows the account, so that no one takes it for one. */
static void write_sections(struct page *page)
{
    if (!page_is_allowed(page))
        page_write_verdict(page);
    if (page_has_account(page))
        page_write_account(page);
    if (page_is_allowed(page))
        page_write_verdict(page);
    page_write_check(page);
    if (page_has_account(page)) {
        page_write_acts(page);
        page_write_reach(page);
        page_write_agents(page);
        page_write_tools(page);
    }
    if (well_formed(page))
        page_write_timeline(page);
    if (page_has_account(page))
        page_write_notes(page);
    if (well_formed(page))
        page_write_claims(page);
    write_words(&page->html);
}

void page_write(struct page *page)
{
    struct buf style = {0}, script = {0};

    buf_printf(&style, "%s%s%s", asset_text("shared.css"), asset_text("graph.css"),
               asset_text("report.css"));
    buf_printf(&script, "%s%s%s%s%s", asset_text("dom.js"), asset_text("names.js"),
               asset_text("graph-layout.js"), asset_text("graph.js"), asset_text("report.js"));
    write_head(page, &style, &script);
    write_sections(page);
    buf_printf(&page->html,
               "<footer>Made by cordon " CORDON_VERSION ", under revision %s of the containment "
               "journal format.</footer></main>\n<script>%s</script>\n</html>\n",
               revisions[page->request->edition.revision].name, buf_text(&script));
    buf_free(&style);
    buf_free(&script);
}
