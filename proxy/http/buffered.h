/* The bytes held in memory, each charged to the account of whoever causes them.
 *
 * An agent may have a quarter of the node's bytes, and a team as much as it leaves free. Whatever
 * holds a buffer for a call embeds a `struct charge`, and takes from `call->request->account`:
 *
 *     if (!buffered_take(&holder->charge, request->account, bytes, problem)) ...
 *     buffered_release(&holder->charge);
 *
 * A fetch does that by itself after fetch_charge, and so does a request for its body and answer.
 * All of this is for the loop's thread alone. */
#ifndef CORDON_PROXY_HTTP_BUFFERED_H
#define CORDON_PROXY_HTTP_BUFFERED_H

#include "proxy/base/problem.h"

#include <sys/queue.h>

enum {
    SMALL_BYTES = 64 * 1024 /* A body or an answer up to this size is never worth dropping. */
};

enum account_kind {
    ACCOUNT_TEAM,    /* The sum of a run's accounts. */
    ACCOUNT_AGENT,   /* What an agent does with its valid tokens. */
    ACCOUNT_REVOKED, /* What is done with all its other tokens. It is always confined. */
    ACCOUNT_REPLIER, /* The unfinished replies of an agent's upstream. */
    ACCOUNT_TOOL,    /* The unfinished replies of a tool server. */
    ACCOUNT_HELD,    /* What an agent's held actions would send. */
    ACCOUNT_AUDITORS,
    ACCOUNT_STRANGERS, /* All who have no token. It is always confined. */
    ACCOUNT_DEFENCE,   /* The defence and the admin, who are refused nothing. */
};

/* An account exists for as long as it is held or has a charge. */
struct account {
    enum account_kind kind;
    const char *name;
    bool confined;     /* Its agent is isolated or revoked, and may hold about one body. */
    bool has_children; /* Its agent, tool or team has been to the bridge. */
    bool quarantined;  /* Such a tool is a store that is isolated. */
    size_t bytes;
    size_t open;   /* How many `requests` there are. */
    size_t seated; /* How many of them, or of a team's, hold a connection that could be taken. */
    LIST_HEAD(, request) requests;
    struct account *parent;
    LIST_HEAD(, account) members;
    LIST_ENTRY(account) link;

    /* The rest is private. */
    size_t holders;
    void *tree; /* Of the members. */
};

/* One holder's bytes. It starts zeroed, and ends with buffered_release. */
struct charge {
    struct account *account;
    size_t bytes;
};

/* These hold the account that they return, which is NULL when memory runs out. */
struct account *account_open(const char *team, enum account_kind kind, const char *name);
struct account *account_open_beside(struct account *other, enum account_kind kind,
                                    const char *name);
struct account *account_hold(struct account *account);
void account_release(struct account *account);
/* These two are not held. The first is NULL for a team that holds nothing. */
struct account *account_find_team(const char *team);
struct account *account_of_defence(void);
/* Gives a team's accounts to the team's new name. */
void account_rename_team(const char *from, const char *to);
/* The account with the most seated requests in the team that has the most, or NULL if none has any.
 * A confined account comes before its team's others. */
struct account *account_busiest(void);

/* Makes the charge `bytes` on the account, if there is room, and otherwise leaves it as it was. It
 * may have been on another account. With NULL for the account, only the node's limit applies. */
MUST_USE bool buffered_take(struct charge *charge, struct account *account, size_t bytes,
                            struct problem *problem);
/* The same for a request's body, which must leave room for what the request leads to. */
MUST_USE bool buffered_take_body(struct charge *charge, struct account *account, size_t bytes,
                                 struct problem *problem);
/* The same without a check, for bytes that are in memory already and cannot be refused. */
void buffered_hold(struct charge *charge, struct account *account, size_t bytes);
void buffered_release(struct charge *charge);

/* Whether this many more bytes stay within the node's limit. */
MUST_USE bool buffered_fits(size_t more, struct problem *problem);
size_t buffered_total(void);

#endif
