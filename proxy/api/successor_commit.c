/* Carrying out a plan, in the turn of the loop that made it. */
#include "proxy/api/successor.h"

#include "proxy/api/handlers.h"
#include "proxy/base/edit.h"
#include "proxy/base/log.h"
#include "proxy/intent/intent.h"
#include "proxy/run/acts.h"
#include "proxy/run/component.h"
#include "proxy/run/declarations.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"
#include "proxy/run/policy.h"
#include "proxy/run/registry.h"
#include "proxy/run/retention.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/usage.h"

#include <string.h>

static void replace_tokens(struct successor *successor)
{
    const struct token *replaced = (const void *)successor->replaced.data;

    for (size_t i = 0; i < successor->replaced.len / sizeof *replaced; i++)
        token_replace(successor->old, &replaced[i], 0, successor->in.problem);
}

/* The old run takes the intents of its own agents, and passes them on with their trust. */
static void put_intents(struct successor *successor, struct run *run)
{
    const cJSON *terms;
    uint32_t agent;

    cJSON_ArrayForEach (terms, successor->intents) {
        if (names_find(run_names(successor->old), terms->string, &agent) ==
                (run == successor->old) &&
            names_find(run_names(run), terms->string, &agent))
            intent_put(intents_of(run), agent, successor->in, terms);
    }
}

/* Puts the planned policies that are new in force in `run`, whose manifest then lists each. */
static void put_policies(struct successor *successor, struct run *run)
{
    const struct run *old = successor->old, *next = successor_run(successor);

    for (uint32_t agent = 0, kept; agent < run_names(old)->count; agent++) {
        const uint32_t *own = run == old ? &agent : &kept;
        struct policy policy;

        if (!successor_agent(next, old, agent, &kept) ||
            edit_equal(edit_unless_empty(policy_of(old, agent)->source),
                       edit_unless_empty(policy_of(next, kept)->source)))
            continue;
        policy_read(successor->in, policy_of(next, kept)->source, run, *own, &policy);
        policy_replace(run, *own, &policy);
    }
}

/* `group` is "agents" or "tools". */
static void put_upstream(struct successor *successor, const char *group, const char *name,
                         const struct upstream *before, const struct upstream *after)
{
    const cJSON *given = input_get(input_get(successor->settings, group), name);
    cJSON *current = upstream_settings(before, NULL), *settings = upstream_settings(after, given);
    struct upstream upstream;
    struct buf path = {0};

    buf_printf(&path, "%s/%s", group, name);
    if (current == NULL || settings == NULL || path.failed) {
        problem_no_memory(successor->in.problem);
    } else if (!edit_equal(current, settings)) {
        upstream_read(successor->in, settings,
                      strcmp(group, "tools") == 0 ? PROTOCOL_MCP : PROTOCOL_A2A, &upstream);
        upstreams_replace(successor->old, path.data, &upstream, settings);
    }
    buf_free(&path);
    cJSON_Delete(current);
    cJSON_Delete(settings);
}

/* Both runs have the same agents and tool servers, and so the same indexes. */
void successor_update_in_place(struct successor *successor)
{
    const struct run *next = successor_run(successor);
    struct run *run = successor->old;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        if (!member_is_store(run, agent))
            put_upstream(successor, "agents", run_agent_name(run, agent),
                         upstream_of_agent(run, agent), upstream_of_agent(next, agent));
    }
    for (size_t i = 0; i < upstreams_tool_count(run); i++)
        put_upstream(successor, "tools", upstreams_tool_at(run, i)->name,
                     &upstreams_tool_at(run, i)->upstream, &upstreams_tool_at(next, i)->upstream);
    usage_save_pending(run);
    put_policies(successor, run);
    put_intents(successor, run);
    replace_tokens(successor);
    declarations_replace(run, cJSON_Duplicate(declarations_of(next), true));
    if (declarations_of(run) == NULL)
        problem_no_memory(successor->in.problem);
    if (input_ok(successor->in)) {
        declarations_save(run);
        acts_record(run, (struct act){.kind = "settings", .role = role_names[ROLE_ADMIN]},
                    "Changed the settings.");
        log_run(LOG_INFO, run_id(run), "changed its settings in place");
    } else {
        queue_break(run_queue(run));
    }
    run_wake_all(run);
}

void successor_queue(struct successor *successor)
{
    struct run *old = successor->old, *next = successor_run(successor);
    struct write_queue *ending = run_queue(old), *beginning = run_queue(next);

    beginning->row.predecessor = ending->row.key;
    beginning->row.owner = ending->row.owner;
    memcpy(beginning->row.alias, ending->row.alias, sizeof ending->row.alias);
    put_intents(successor, old);
    replace_tokens(successor);
    registry_forget_alias(old);
    acts_record(old,
                (struct act){.kind = "rollover",
                             .role = successor->reason == NULL ? role_names[ROLE_ADMIN] : NULL,
                             .reason = successor->reason},
                "Rolled the run over into %s.", run_id(next));
    run_seal(old, NULL, -1);
    if (new_run_queue(&successor->new_run, successor->in.problem)) {
        if (!snapshot_is_kept(next, old))
            new_snapshot_queue(&successor->snapshot, next);
        run_inherit(next, old);
        put_policies(successor, next);
        put_intents(successor, next);
        retention_begin_successor(next, old, successor->reason != NULL);
    }
    if (ending->broken || beginning->broken || !input_ok(successor->in)) {
        queue_break(ending);
        queue_break(beginning);
    }
}
