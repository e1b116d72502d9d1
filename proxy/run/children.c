#include "proxy/run/children.h"

#include "proxy/run/quotas.h"
#include "proxy/transport/bridge_link.h"

#include <string.h>

static struct account *first_account(const struct run *run)
{
    const struct account *team = account_find_team(quotas_team(run_row(run)));

    return team != NULL && team->has_children ? LIST_FIRST(&team->members) : NULL;
}

void children_end_for_restart(const struct run *run, uint32_t member)
{
    for (struct account *each = first_account(run); each != NULL; each = LIST_NEXT(each, link)) {
        if (strcmp(each->name, run_agent_name(run, member)) == 0)
            bridge_link_dismiss(each, "its agent or its store was restarted");
    }
}

void children_end_for_rollover(const struct run *next, const struct run *old)
{
    uint32_t member;

    if (run_row(next)->alias[0] == '\0') {
        children_end_for_team(run_row(old));
        return;
    }
    for (struct account *each = first_account(next); each != NULL; each = LIST_NEXT(each, link)) {
        if (names_find(run_names(old), each->name, &member) !=
            names_find(run_names(next), each->name, &member))
            bridge_link_dismiss(each, "its agent or its store joined or left the team");
    }
}

void children_end_for_team(const struct run_row *row)
{
    const struct account *team = account_find_team(quotas_team(row));

    if (team != NULL)
        bridge_link_dismiss(team, "its run has ended");
}
