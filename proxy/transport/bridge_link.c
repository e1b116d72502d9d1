#include "proxy/transport/bridge_link.h"

#include <stdio.h>
#include <sys/socket.h>

static struct {
    char socket[16];
    int lifeline;
} bridge = {.lifeline = -1};

void bridge_link_open(const char *name)
{
    snprintf(bridge.socket, sizeof bridge.socket, "%s", name);
}

void bridge_link_set_lifeline(int fd)
{
    bridge.lifeline = fd;
}

bool bridge_link_takes(const char *url)
{
    return strncmp(url, BRIDGE_URL, strlen(BRIDGE_URL)) == 0;
}

const char *bridge_link_socket(void)
{
    return bridge.socket[0] != '\0' ? bridge.socket : NULL;
}

/* The account is held for good, so that it is there to be reviewed while it has no request. */
static void note_children(struct account *account)
{
    if (!account->has_children)
        account_hold(account)->has_children = true;
}

void bridge_link_introduce(struct fetch *fetch, struct account *agent, const char *tool)
{
    struct account *server;

    if (bridge_link_socket() == NULL)
        return;
    if ((server = account_open_beside(agent, ACCOUNT_TOOL, tool)) == NULL) {
        problem_no_memory(&fetch->problem);
        return;
    }
    note_children(agent->parent);
    note_children(agent);
    note_children(server);
    account_release(server);
    fetch_add_header(fetch, BRIDGE_TEAM_HEADER, agent->parent->name);
    fetch_add_header(fetch, BRIDGE_AGENT_HEADER, agent->name);
}

void bridge_link_dismiss(const struct account *account, const char *why)
{
    const struct account *team = account->kind == ACCOUNT_TEAM ? account : account->parent;
    struct bridge_dismissal dismissal = {.kind = account->kind};

    if (!account->has_children || bridge.lifeline < 0)
        return;
    snprintf(dismissal.team, sizeof dismissal.team, "%s", team->name);
    snprintf(dismissal.why, sizeof dismissal.why, "%s", why);
    snprintf(dismissal.name, sizeof dismissal.name, "%s", account->name);
    /* A bridge that is too far behind to be told ends every child, and is started again. */
    if (send(bridge.lifeline, &dismissal, sizeof dismissal, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        shutdown(bridge.lifeline, SHUT_WR);
}
