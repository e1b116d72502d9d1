/* How a server reaches the bridge, the process that runs the MCP servers on stdio. Requests go to
 * an abstract Unix socket. A second socket, the lifeline, tells each side when the other has ended.
 */
#ifndef CORDON_PROXY_TRANSPORT_BRIDGE_LINK_H
#define CORDON_PROXY_TRANSPORT_BRIDGE_LINK_H

#include "proxy/transport/fetch.h"

/* A tool's name follows. No name server answers for this host, and none is asked. */
#define BRIDGE_URL "http://stdio.invalid/"
/* These say whose child a request is for. An alias names a team through rollovers. */
#define BRIDGE_TEAM_HEADER "Cordon-Child-Team"
#define BRIDGE_AGENT_HEADER "Cordon-Child-Agent"

/* What the lifeline carries: an agent, a tool or a whole team whose children must end. */
struct bridge_dismissal {
    enum account_kind kind;
    char team[256];
    char name[256];
    char why[64]; /* For the calls that fail, after "because". */
};

/* Copies the socket's name. */
void bridge_link_open(const char *name);
/* Borrows the descriptor. -1 while there is no bridge. */
void bridge_link_set_lifeline(int fd);

bool bridge_link_takes(const char *url);
/* The socket's name, or NULL if this server has no bridge. */
const char *bridge_link_socket(void);
/* Before the start of an agent's fetch from the bridge, and before it gets any other header. */
void bridge_link_introduce(struct fetch *fetch, struct account *agent, const char *tool);
/* Ends the children of an agent's, a tool's or a team's account, if it has any. It never waits. */
void bridge_link_dismiss(const struct account *account, const char *why);

#endif
