/* The report's notes for an auditor: who was exposed, and the manifest's bad news. */
#include "proxy/console/page.h"
#include "proxy/run/acts.h"
#include "verifier/evidence/manifest.h"

enum {
    NOTES_MOST = 20, /* Of one topic. */
};

static const struct {
    const char *type;
    const char *words;
} wordings[] = {
    {"outage", "an outage began"},
    {"outage-ended", "an outage ended"},
    {"fallback", "the defence failed"},
    {"policy", "the policy changed"},
    {"token-replaced", "a token was replaced"},
    {"token-revoked", "a token was revoked"},
    {"upstream", "the address or credentials changed"},
};

static void write_list(struct buf *out, const char *label, const struct list *list)
{
    if (list->count > 0)
        markup(out, "<tr><th scope=row>$s<td>", label);
    for (size_t i = 0; i < list->count && i < LIST_MOST; i++)
        markup(out, "<div>$s</div>", list->lines[i]);
    if (list->count > LIST_MOST)
        markup(out, "<div class=muted>and $n more</div>", (int64_t)list->count - LIST_MOST);
}

static void write_note(struct buf *out, const struct node *note)
{
    const struct node *seq = page_member(note, "seq", NODE_INTEGER);
    const struct node *type = page_member(note, "type", NODE_STRING);
    const char *words = "something changed";

    for (size_t i = 0; type != NULL && i < COUNT_OF(wordings); i++) {
        if (node_is(type, wordings[i].type))
            words = wordings[i].words;
    }
    markup(out, "<div>");
    if (seq != NULL)
        markup(out, "After entry $e, ", seq->integer);
    markup(out, "$s", words);
    page_add_member(out, " for the ", note, "role");
    page_add_member(out, node_member(note, "role") != NULL ? " " : " for ", note, "agent");
    page_add_member(out, " for ", note, "upstream");
    page_add_member(out, ", as noticed by the ", note, "source");
    page_add_member(out, ", with the posture ", note, "failurePosture");
    markup(out, ".</div>");
}

/* Silence must not read as if nothing had happened. */
static void write_topic(struct buf *out, const char *label, const struct node *manifest,
                        const char *name)
{
    const struct node *notes = page_member(manifest, name, NODE_ARRAY);
    int64_t count = 0;

    if (notes != NULL && notes->len == 0)
        return;
    markup(out, "<tr><th scope=row>$s<td>", label);
    if (notes == NULL) {
        markup(out, "The manifest does not say.");
        return;
    }
    for (const struct node *note = notes + 1; note < node_next(notes); note = node_next(note)) {
        if (count++ < NOTES_MOST)
            write_note(out, note);
    }
    if (count > NOTES_MOST)
        markup(out, "<div class=muted>and $n more</div>", count - NOTES_MOST);
}

static void write_marked_names(struct buf *out, const struct page *page)
{
    if (!page->figures.tally.has_marked_name)
        return;
    markup(out, "<tr><th scope=row>Names<td>$s",
           page_member(page->request->manifest, "roles", NODE_OBJECT) != NULL
               ? "A name with " VERIFIED_MARK " is from a JWT of the roles in the manifest."
               : "No manifest shows that this run took JWTs for its roles, so " VERIFIED_MARK
                 " after a name is only what the caller wrote.");
}

void page_write_notes(struct page *page)
{
    const struct node *manifest = page->request->manifest;
    struct list throttled = {0};
    struct buf rows = {0};

    if (page->request->extras != NULL)
        write_list(&rows, "Exposed", &page->request->extras->exposures);
    write_marked_names(&rows, page);
    if (manifest != NULL) {
        write_topic(&rows, "Defence outages", manifest, "outages");
        write_topic(&rows, "Policy changes", manifest, "policyChanges");
        write_topic(&rows, "Token changes", manifest, "tokenChanges");
        write_topic(&rows, "Upstream changes", manifest, "upstreamChanges");
        manifest_list_topic(manifest, TOPIC_THROTTLED, &throttled);
        write_list(&rows, "Throttled", &throttled);
    }
    if (rows.len > 0)
        buf_printf(&page->html,
                   "<section id=notes><h2>Notes for an auditor</h2><table class=pairs><tbody>%s"
                   "</table></section>\n",
                   rows.data);
    page->html.failed |= rows.failed;
    buf_free(&rows);
}
