#include "verifier/cli/news.h"

#include "verifier/cli/list.h"
#include "verifier/quote.h"

#include <inttypes.h>
#include <stdio.h>

/* Each is a list of notes; a line shows those of the members that its note has. */
static const struct topic {
    const char *name;
    const char *label;
    const char *members[4];
} topics[] = {
    {"claimsWithdrawn", "withdrawn", {"claim", "why"}},
    {"outages", "outages", {"type", "source", "failurePosture", "error"}},
    {"policyChanges", "policies", {"type", "agent"}},
    {"tokenChanges", "tokens", {"type", "role", "agent"}},
};

static struct quoted show(const struct node *node)
{
    struct quoted out = {"?"};

    if (node != NULL && node->type == NODE_STRING)
        return quote_bytes(node->text, node->len);
    if (node != NULL && node->type == NODE_INTEGER)
        (void)snprintf(out.text, sizeof out.text, "%" PRId64, node->integer);
    return out;
}

static void add_note(struct list *list, const struct topic *topic, const struct node *note)
{
    struct buf text = {0};

    for (size_t i = 0; i < COUNT_OF(topic->members) && topic->members[i] != NULL; i++) {
        const struct node *member = node_member(note, topic->members[i]);

        if (member != NULL)
            buf_printf(&text, "%s%s", text.len > 0 ? ", " : "", show(member).text);
    }
    list_add(list, "at entry %s: %s", show(node_member(note, "seq")).text, buf_text(&text));
    buf_free(&text);
}

/* False, after saying so, when the manifest is silent: that must not pass for good news. */
static bool tells(const struct node *value, enum node_type type, const char *name)
{
    if (value != NULL && value->type == type)
        return true;
    print_line("", "it does not give %s", name);
    return false;
}

void news_print(const struct node *manifest)
{
    const struct node *sealed = node_member(manifest, "sealed");
    const struct node *throttled = node_member(manifest, "throttled");
    struct list list = {0};

    print_line("manifest", "%s",
               sealed != NULL && sealed->type == NODE_TRUE
                   ? "sealed"
                   : "NOT SEALED: the run may have gone on after this export");
    for (const struct topic *topic = topics; topic < topics + COUNT_OF(topics); topic++) {
        const struct node *notes = node_member(manifest, topic->name);

        if (!tells(notes, NODE_ARRAY, topic->name))
            continue;
        for (const struct node *note = notes + 1; note < node_next(notes); note = node_next(note))
            add_note(&list, topic, note);
        list_print(&list, topic->label);
        list.count = 0;
    }
    if (!tells(throttled, NODE_OBJECT, "throttled"))
        return;
    for (const struct node *key = throttled + 1; key < node_next(throttled);
         key = node_next(key + 1))
        list_add(&list, "%s (attempts counted but not journaled: %s)", show(key).text,
                 show(key + 1).text);
    list_print(&list, "throttled");
}
