#include "proxy/gate/stores.h"

#include "proxy/intent/mapping.h"
#include "proxy/run/members.h"
#include "proxy/run/restoration.h"

#include <string.h>

void store_find(const struct run *run, struct proposal *proposal)
{
    struct tool_use *use = &proposal->use;

    use->at_store = proposal->peer != NULL &&
                    names_find(run_names(run), proposal->peer, &use->store) &&
                    member_is_store(run, use->store);
}

void store_follow(const struct run *next, const struct run *old, struct proposal *proposal)
{
    struct tool_use *use = &proposal->use;
    const bool left_store = proposal_leaves_store(proposal);
    const bool emptied = left_store && store_was_emptied(old, use);

    store_find(next, proposal);
    use->since = emptied ? -1 : 0;
    /* The successor could not record where it came from. */
    if (left_store && !use->at_store)
        proposal_object(proposal, PROBLEM_TOOL_REFUSED, STORE_NO_LONGER_SHARED);
}

bool store_only_reads(const struct tool_server *server, const char *name)
{
    const cJSON *type = input_get(mapping_row(server->actions, name), "action_type");

    return type != NULL && strcmp(type->valuestring, action_type_names[ACTION_READ]) == 0;
}

bool store_was_emptied(const struct run *run, const struct tool_use *use)
{
    return restoration_evidence_of(run, use->store)->restart.seq > use->since;
}
