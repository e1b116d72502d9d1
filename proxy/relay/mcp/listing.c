#include "proxy/relay/mcp/listing.h"

#include "journal/emit.h"
#include "proxy/gate/gate.h"
#include "proxy/run/policy.h"

#include <string.h>

enum {
    MOST_ITEMS = 4096,
    MOST_NAME_BYTES = 512 * 1024, /* Of them all. */
};

static const struct {
    const char *member, *name;
} forms[LIST_COUNT] = {[LIST_TOOLS] = {"tools", "name"}, [LIST_TASKS] = {"tasks", "taskId"}};

void listing_read(struct listing *listing, enum list list, struct span items)
{
    struct problem *flaw = &listing->lists[list].flaw;
    struct buf *out = &listing->lists[list].items, text = {0};
    struct span name;

    for (struct member item = {0}; flaw->kind == PROBLEM_NONE && span_next(items, &item);) {
        span_pick(item.value, WORDS(forms[list].name), false, &name, flaw);
        span_name(name, forms[list].name, &text, flaw);
        buf_add(out, "", 1);
        buf_add(out, buf_text(&text), text.len + 1);
        if (++listing->lists[list].count > MOST_ITEMS || out->len > MOST_NAME_BYTES)
            problem_set(flaw, PROBLEM_LIMIT_EXCEEDED, "it has over %d items, or %d bytes of names",
                        MOST_ITEMS, MOST_NAME_BYTES);
    }
    if (out->failed)
        problem_no_memory(flaw);
    buf_free(&text);
}

static bool is_the_agents(const struct relayed *relayed, enum list list, const char *name,
                          bool lists_ownerless, struct buf *scratch)
{
    const struct run *run = relayed->call->run;
    const uint32_t agent = relayed->call->token->agent;
    enum ownership owner;

    if (list == LIST_TOOLS) {
        buf_clear(scratch);
        buf_printf(scratch, "%s/%s", relayed_peer_name(relayed), name);
        return !scratch->failed && gates_grant(run, agent, scratch->data);
    }
    owner = bindings_owner(
        run, (struct handle){BINDING_TOOL_TASK, relayed_peer_name(relayed), name, agent});
    return owner == OWNED_BY_AGENT || (owner == OWNED_BY_NO_ONE && lists_ownerless);
}

bool listing_look_up(struct listing *listing, const struct relayed *relayed, bool lists_ownerless,
                     struct problem *problem)
{
    const struct run *run = relayed->call->run;
    const bool has_grant = policy_of(run, relayed->call->token->agent)->tools != NULL ||
                           run_claims(run)[CLAIM_AUTHORITY_CHAIN_CHECKED];
    struct buf scratch = {0};
    bool any = false;

    for (enum list list = 0; list < LIST_COUNT && !listing->looked_up; list++) {
        const struct problem *flaw = &listing->lists[list].flaw;
        struct buf *items = &listing->lists[list].items;

        if (listing->lists[list].count == 0 || (list == LIST_TOOLS && !has_grant))
            continue;
        any = listing->lists[list].filtered = true;
        if (flaw->kind != PROBLEM_NONE)
            problem_set(problem,
                        flaw->kind == PROBLEM_NO_MEMORY ? flaw->kind : PROBLEM_UPSTREAM_FAILED,
                        "the upstream's list of %s cannot be filtered (%s)", forms[list].member,
                        flaw->kind == PROBLEM_LIMIT_EXCEEDED ? flaw->detail : flaw->code);
        for (size_t at = 0; at < items->len && problem->kind == PROBLEM_NONE;
             at += 2 + strlen(items->data + at + 1))
            items->data[at] = (char)!is_the_agents(relayed, list, items->data + at + 1,
                                                   lists_ownerless, &scratch);
    }
    if (scratch.failed)
        problem_no_memory(problem);
    buf_free(&scratch);
    listing->looked_up = any && problem->kind == PROBLEM_NONE;
    if (!listing->looked_up)
        listing_clear(listing);
    return listing->looked_up;
}

void listing_emit(const struct listing *listing, enum list list, struct span items, struct buf *out)
{
    const char *hidden = listing->lists[list].items.data;

    emit_open(out, forms[list].member, '[');
    for (struct member item = {0}; span_next(items, &item); hidden += 2 + strlen(hidden + 1)) {
        if (*hidden == 0)
            emit_span(out, NULL, item.value);
    }
    emit_close(out, ']');
}

void listing_clear(struct listing *listing)
{
    for (enum list list = 0; list < LIST_COUNT; list++) {
        buf_free(&listing->lists[list].items);
        listing->lists[list].count = 0;
        listing->lists[list].flaw.kind = PROBLEM_NONE;
        listing->lists[list].filtered = false;
    }
    listing->looked_up = false;
}
