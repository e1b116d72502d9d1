#include "proxy/api/successor.h"

#include "proxy/base/edit.h"
#include "proxy/base/pointer.h"
#include "proxy/run/inbox.h"
#include "proxy/run/upstreams.h"

bool successor_keeps(struct successor *successor, const char *group, const char *owner,
                     const char *name, const char *why)
{
    const char *const steps[] = {group, owner, name};
    struct problem *problem = successor->in.problem;
    struct buf pointer = {0};

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i] != NULL)
            pointer_add(&pointer, steps[i]);
    }
    if (successor->whole) {
        cJSON *item = edit_add(successor->kept, NULL, cJSON_CreateObject(), problem);

        edit_text(item, "setting", buf_text(&pointer), problem);
        edit_text(item, "why", why, problem);
    } else {
        new_run_warn(&successor->new_run, "the change to %s undoes containment: %s",
                     buf_text(&pointer), why);
    }
    if (pointer.failed)
        problem_no_memory(problem);
    buf_free(&pointer);
    return successor->whole;
}

/* NULL if the successor has no snapshot. */
static const struct digest *snapshot_root(const struct successor *successor)
{
    const struct digest *given = new_snapshot_root(&successor->snapshot);

    if (input_get(successor->settings, "snapshot") == NULL)
        return NULL;
    return given != NULL ? given : &run_header(successor->old)->snapshot_root;
}

static void warn_of_waiting_messages(struct successor *successor)
{
    if (upstream_of_inspector(successor->old)->url == NULL &&
        upstream_of_inspector(successor_run(successor))->url != NULL &&
        inbox_waiting_count(successor->old) > 0)
        new_run_warn(&successor->new_run,
                     "the inspector is not shown the messages that wait in inboxes already: %zu",
                     inbox_waiting_count(successor->old));
}

bool successor_plan(struct successor *successor)
{
    const struct input in = successor->in;
    struct new_run *new_run = &successor->new_run;
    struct run *next = successor_run(successor);
    const struct shaped_entry *shaped;
    struct finding finding;

    if ((successor->kept = cJSON_CreateArray()) == NULL)
        problem_no_memory(in.problem);
    new_run_choose_id(&next->journal.queue.row, in.problem);
    successor_name_team(successor);
    if (input_ok(in))
        successor_contain_team(successor);
    new_run_begin(new_run, successor->settings, snapshot_root(successor), in.problem);
    edit_remove(successor->settings, "snapshot");
    if (input_ok(in))
        successor_fill_agents(successor);
    if (input_ok(in))
        successor_contain_agents(successor);
    if (!input_ok(in) || !run_configure(next, successor->settings, in.problem))
        return false;
    successor_plan_graph(successor);
    run_plan_inheritance(next, successor->old, in.problem);
    successor_plan_intents(successor);
    successor_plan_declarations(successor);
    successor_plan_tokens(successor);
    warn_of_waiting_messages(successor);
    new_run_keep_settings(new_run, successor->settings);
    if (input_ok(in) &&
        journal_check(&next->journal, &new_run->topology, &shaped, &finding) != RULE_NONE)
        problem_of_finding(in.problem, &finding);
    return input_ok(in);
}

void successor_free(struct successor *successor)
{
    cJSON_Delete(successor->stored);
    new_snapshot_free(&successor->snapshot);
    new_run_free(&successor->new_run);
    cJSON_Delete(successor->settings);
    cJSON_Delete(successor->intents);
    buf_free(&successor->tokens);
    buf_free(&successor->replaced);
    graph_free(&successor->added);
    graph_free(&successor->removed);
    cJSON_Delete(successor->kept);
}
