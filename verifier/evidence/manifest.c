#include "verifier/evidence/manifest.h"

#include "verifier/base/quote.h"

#include <inttypes.h>
#include <stdio.h>

/* Every topic but the last is a list of notes. A note's line shows the named members that it has.
 */
static const struct topic {
    const char *name;
    const char *members[4];
} topics[TOPIC_COUNT] = {
    {"claimsWithdrawn", {"claim", "why"}},
    {"outages", {"type", "source", "failurePosture", "error"}},
    {"policyChanges", {"type", "agent"}},
    {"tokenChanges", {"type", "role", "agent"}},
    {"upstreamChanges", {"upstream"}},
    {"throttled", {0}},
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

bool manifest_is_sealed(const struct node *manifest)
{
    const struct node *sealed = node_member(manifest, "sealed");

    return sealed != NULL && sealed->type == NODE_TRUE;
}

void manifest_list_predecessor(const struct node *manifest, struct list *list)
{
    const struct node *run = node_member(manifest, "predecessor");

    if (run != NULL && run->type == NODE_OBJECT) {
        list_add(list, "run %s, of %s entries, whose head is", show(node_member(run, "runId")).text,
                 show(node_member(run, "entries")).text);
        list_add(list, "%s", show(node_member(run, "head")).text);
    }
}

static const struct node *of_predecessor(const struct node *manifest, const char *name)
{
    static const struct node none = {.type = NODE_NULL};
    const struct node *run = node_member(manifest, "predecessor");
    const struct node *member = run != NULL ? node_member(run, name) : NULL;

    return member != NULL ? member : &none;
}

enum rule manifest_check_link(const struct node *manifest, const struct record_outcome *record,
                              const struct node *earlier_manifest,
                              const struct record_outcome *earlier, struct finding *finding)
{
    const struct node *id = of_predecessor(manifest, "runId");
    const struct node *entries = of_predecessor(manifest, "entries");
    const struct quoted name = quote_text(earlier->header.run_id);
    char head[DIGEST_TEXT_SIZE];

    if (!node_is(id, earlier->header.run_id)) {
        if (node_is(of_predecessor(earlier_manifest, "runId"), record->header.run_id))
            return finding_set(finding, RULE_PREDECESSOR_MISMATCH, FINDING_NO_ENTRY,
                               "it comes before run %s: name the exports oldest first", name.text);
        if (id->type != NODE_STRING)
            return finding_set(finding, RULE_PREDECESSOR_MISMATCH, FINDING_NO_ENTRY,
                               "it is the first run of its line, so it does not follow run %s",
                               name.text);
        return finding_set(finding, RULE_PREDECESSOR_MISMATCH, FINDING_NO_ENTRY,
                           "it continues run %s, not run %s: an export is missing, out of order or "
                           "of another line",
                           show(id).text, name.text);
    }
    if (entries->type == NODE_INTEGER && entries->integer > earlier->chain.count)
        return finding_set(finding, RULE_PREDECESSOR_TRUNCATED, FINDING_NO_ENTRY,
                           "it continues run %s after %" PRId64
                           " entries, but that run's export has only %" PRId64,
                           name.text, entries->integer, earlier->chain.count);
    if (entries->type != NODE_INTEGER || entries->integer != earlier->chain.count ||
        !node_is(of_predecessor(manifest, "head"), digest_format(&earlier->chain.head, head)))
        return finding_set(finding, RULE_PREDECESSOR_MISMATCH, FINDING_NO_ENTRY,
                           "it continues another journal of the name %s, whose head is %s",
                           name.text, show(of_predecessor(manifest, "head")).text);
    return RULE_NONE;
}

bool manifest_list_topic(const struct node *manifest, enum manifest_topic topic, struct list *list)
{
    const struct node *notes = node_member(manifest, topics[topic].name);

    if (notes == NULL || notes->type != (topic == TOPIC_THROTTLED ? NODE_OBJECT : NODE_ARRAY)) {
        list_add(list, "it does not give %s", topics[topic].name);
        return false;
    }
    for (const struct node *note = notes + 1; note < node_next(notes); note = node_next(note)) {
        if (topic == TOPIC_THROTTLED) {
            list_add(list, "%s (attempts counted but not journaled: %s)", show(note).text,
                     show(note + 1).text);
            note++;
        } else {
            add_note(list, &topics[topic], note);
        }
    }
    return true;
}
