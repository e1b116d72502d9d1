/* What the report reads in a manifest, which may be absent or of any shape. */
#include "proxy/console/page.h"

const struct node *page_member(const struct node *object, const char *name, enum node_type type)
{
    const struct node *member = object != NULL ? node_member(object, name) : NULL;

    return member != NULL && member->type == type ? member : NULL;
}

void page_add_member(struct buf *out, const char *lead, const struct node *object, const char *name)
{
    const struct node *text = page_member(object, name, NODE_STRING);

    if (text == NULL)
        return;
    buf_add_text(out, lead);
    markup_bytes(out, text->text, text->len);
}

const char *page_role_of(const struct page *page, uint32_t agent)
{
    const struct node *manifest = page->request->manifest;
    const struct node *principal = page_member(manifest, "principal", NODE_STRING);
    const char *name = page->verdict.record.header.agents.items[agent];

    if (principal != NULL && node_is(principal, name))
        return "principal";
    return node_lists(page_member(manifest, "stores", NODE_ARRAY), name) ? "store" : NULL;
}

int64_t page_count_members(const struct page *page, const char *role)
{
    int64_t count = 0;

    for (uint32_t agent = 0; agent < page->verdict.record.header.agents.count; agent++) {
        const char *found = page_role_of(page, agent);

        count += found != NULL && role != NULL ? strcmp(found, role) == 0 : found == role;
    }
    return count;
}

int64_t page_count_throttled(const struct page *page)
{
    const struct node *counts = page_member(page->request->manifest, "throttled", NODE_OBJECT);
    int64_t sum = 0;

    if (counts == NULL)
        return 0;
    for (const struct node *key = counts + 1; key < node_next(counts); key = node_next(key + 1)) {
        if (key[1].type == NODE_INTEGER && key[1].integer > 0 && key[1].integer < INT64_MAX - sum)
            sum += key[1].integer;
    }
    return sum;
}

bool page_has_failure(const struct page *page, enum posture posture)
{
    const struct node *notes = page_member(page->request->manifest, "outages", NODE_ARRAY);
    bool found = page->figures.tally.has_fallback[posture];

    if (notes == NULL)
        return found;
    for (const struct node *note = notes + 1; note < node_next(notes); note = node_next(note)) {
        const struct node *taken = page_member(note, "failurePosture", NODE_STRING);

        found |= taken != NULL && node_is(taken, posture_names[posture]);
    }
    return found;
}
