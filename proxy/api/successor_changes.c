/* How a successor would differ from its run. A setting may hold a secret, so only names are given.
 */
#include "proxy/api/successor.h"

#include "journal/emit.h"
#include "proxy/base/edit.h"
#include "proxy/base/pointer.h"
#include "proxy/intent/state.h"
#include "proxy/run/component.h"
#include "proxy/run/identities.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"
#include "proxy/run/policy.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/versions.h"

#include <string.h>

enum {
    MOST_DEPTH = 4 /* As in /tools/files/headers/X-Key. */
};

struct comparison {
    struct buf *out;
    enum successor_action action;
    const char *path[MOST_DEPTH];
    size_t depth;
};

static void describe_members(cJSON *settings, const struct run *run, struct input in)
{
    cJSON *agents = edit_set(settings, "agents", cJSON_CreateObject(), in.problem);
    cJSON *tools = edit_set(settings, "tools", cJSON_CreateObject(), in.problem), *own;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        if (member_is_store(run, agent))
            continue;
        own = edit_add(agents, run_agent_name(run, agent),
                       upstream_settings(upstream_of_agent(run, agent), NULL), in.problem);
        edit_copy(own, "policy", policy_of(run, agent)->source, in.problem);
        edit_copy(own, "identity", identity_setting(run, agent), in.problem);
        edit_text(own, "version", version_of(run, agent), in.problem);
    }
    for (size_t i = 0; i < upstreams_tool_count(run); i++) {
        const struct tool_server *tool = upstreams_tool_at(run, i);

        own = edit_add(tools, tool->name, upstream_settings(&tool->upstream, NULL), in.problem);
        edit_copy(own, "actions", tool->actions, in.problem);
        edit_add(own, "shared", cJSON_CreateBool(tool->shared), in.problem);
    }
}

/* The settings that are in force, in one form however they were given. The caller deletes them. */
static cJSON *describe(const struct run *run, const cJSON *stored, struct input in)
{
    const struct header *header = run_header(run);
    cJSON *settings = cJSON_CreateObject();
    char digest[DIGEST_TEXT_SIZE];
    const cJSON *each;

    describe_members(settings, run, in);
    cJSON_ArrayForEach (each, stored) {
        if (vocabulary_find(WORDS("runId", "alias", "agents", "tools", "intents"), each->string) <
            0)
            edit_copy(settings, each->string, each, in.problem);
    }
    edit_text(settings, "enforcement", header->enforced ? "enforced" : "advisory", in.problem);
    if (header->has_snapshot_root)
        edit_text(settings, "snapshot", digest_format(&header->snapshot_root, digest), in.problem);
    if (header->has_component_profile)
        edit_text(settings, "componentProfile", digest_format(&header->component_profile, digest),
                  in.problem);
    return settings;
}

/* Upstreams, policies, tokens and intents have routes of their own, which need no rollover. */
static bool can_change_in_place(const struct comparison *at, const char *change)
{
    if (at->depth == 2)
        return strcmp(at->path[0], "intents") == 0;
    return at->depth > 2 && vocabulary_find(WORDS("agents", "tools"), at->path[0]) >= 0 &&
           vocabulary_find(WORDS("version", "identity", "actions", "shared"), at->path[2]) < 0 &&
           (strcmp(at->path[2], "url") != 0 || strcmp(change, "removed") != 0);
}

/* Leaves the object open. */
static void open_change(struct comparison *at, const char *change)
{
    const enum successor_action needed =
        can_change_in_place(at, change) ? SUCCESSOR_UPDATE : SUCCESSOR_ROLLOVER;
    struct buf pointer = {0};

    for (size_t i = 0; i < at->depth; i++)
        pointer_add(&pointer, at->path[i]);
    emit_open(at->out, NULL, '{');
    emit_string(at->out, "setting", buf_text(&pointer));
    emit_string(at->out, "change", change);
    at->out->failed |= pointer.failed;
    if (needed > at->action)
        at->action = needed;
    buf_free(&pointer);
}

static void emit_change(struct comparison *at, const char *change)
{
    open_change(at, change);
    emit_close(at->out, '}');
}

static void go_to(struct comparison *at, const char *const *path)
{
    for (at->depth = 0; path[at->depth] != NULL; at->depth++)
        at->path[at->depth] = path[at->depth];
}

/* An empty object says no more than none, unless it turns on the flow rule or retention, or is a
 * mapping's row.
 */
static const cJSON *meaning_of(const struct comparison *at, const cJSON *value)
{
    const char *const *path = at->path;
    const bool counts =
        (at->depth == 1 && vocabulary_find(WORDS("flow", "retention"), path[0]) >= 0) ||
        (at->depth == 2 && strcmp(path[0], "actions") == 0) ||
        (at->depth == 4 && strcmp(path[0], "tools") == 0 && strcmp(path[2], "actions") == 0);

    return counts ? value : edit_unless_empty(value);
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at MOST_DEPTH. */
static void compare(struct comparison *at, const cJSON *before, const cJSON *after)
{
    const cJSON *each;

    if (edit_equal(before, after) || edit_equal(meaning_of(at, before), meaning_of(at, after)))
        return;
    if (at->depth == MOST_DEPTH || !cJSON_IsObject(before) || !cJSON_IsObject(after)) {
        emit_change(at, before == NULL ? "added" : after == NULL ? "removed" : "changed");
        return;
    }
    at->depth++;
    cJSON_ArrayForEach (each, after) {
        at->path[at->depth - 1] = each->string;
        if (!cJSON_IsNull(each))
            compare(at, input_get(before, each->string), each);
    }
    cJSON_ArrayForEach (each, before) {
        at->path[at->depth - 1] = each->string;
        if (!cJSON_IsNull(each) && input_get(after, each->string) == NULL)
            compare(at, each, NULL);
    }
    at->depth--;
}

static void emit_edge_change(struct comparison *at, const struct graph *edges, const char *change,
                             const struct run *next)
{
    if (edges->count == 0)
        return;
    go_to(at, WORDS("edges"));
    open_change(at, change);
    emit_edges(at->out, "edges", edges, run_names(next));
    emit_close(at->out, '}');
}

enum successor_action successor_emit_changes(struct successor *successor, struct buf *out)
{
    const struct run *old = successor->old, *next = successor_run(successor);
    const struct token *replaced = (const void *)successor->replaced.data;
    cJSON *before = describe(old, successor->stored, successor->in);
    cJSON *after = describe(next, successor->settings, successor->in);
    struct comparison at = {.out = out};
    const cJSON *terms;
    uint32_t agent;

    emit_open(out, "changes", '[');
    if (input_ok(successor->in))
        compare(&at, before, after);
    for (size_t i = 0; i < successor->replaced.len / sizeof *replaced; i++) {
        go_to(&at, WORDS("agents", run_agent_name(old, replaced[i].agent), "token"));
        emit_change(&at, "changed");
    }
    cJSON_ArrayForEach (terms, successor->intents) {
        const bool amends = names_find(run_names(old), terms->string, &agent) &&
                            intent_of(intents_of(old), agent) != NULL;

        go_to(&at, WORDS("intents", terms->string));
        emit_change(&at, amends ? "changed" : "added");
    }
    emit_edge_change(&at, &successor->added, "added", next);
    emit_edge_change(&at, &successor->removed, "removed", next);
    emit_close(out, ']');
    cJSON_Delete(before);
    cJSON_Delete(after);
    return at.action;
}
