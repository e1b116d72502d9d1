/* Which account of proxy/http/buffered.h a run's callers are charged to. */
#ifndef CORDON_PROXY_RUN_QUOTAS_H
#define CORDON_PROXY_RUN_QUOTAS_H

#include "proxy/run/call.h"
#include "proxy/run/token_lookup.h"

/* The name of a run's team of accounts. */
static inline const char *quotas_team(const struct run_row *row)
{
    return row->alias[0] != '\0' ? row->alias : row->run_id;
}

/* Each of these holds the account that it returns, which is NULL when memory runs out. */
struct account *quotas_open(const struct call *call, const struct run *run);
/* For a caller of a run that is not in this node's memory. */
struct account *quotas_open_stored(const struct run_row *row, const struct stored_token *token);
struct account *quotas_open_for_strangers(void);
/* The account of the upstream that a call is forwarded to: an agent's, or else a tool server's. */
struct account *quotas_open_replier(const struct call *call, bool is_agent, const char *name);

/* After a change of the graph or of the tokens: confines the accounts of the agents that are now
 * isolated or revoked, and frees what they hold. */
void quotas_review(const struct run *run, bool tokens_changed);

#endif
