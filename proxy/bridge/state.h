/* What the parts of the bridge share. A caller has sessions, and a session has calls and at most
 * one child. Nothing here is shared between two callers, not even a counter. */
#ifndef CORDON_PROXY_BRIDGE_STATE_H
#define CORDON_PROXY_BRIDGE_STATE_H

#include "proxy/bridge/child.h"
#include "proxy/bridge/message.h"
#include "proxy/http/request.h"
#include "verifier/base/crypto.h"

/* The ids of the bridge's own requests. A call's is a number. */
#define DISCOVERY_ID "\"cordon-discover\""
#define GREETING_ID "\"cordon-initialize\""
/* The start of a progress token that stands for a call. Its number and a quote follow. */
#define TOKEN_PREFIX "\"cordon-"

enum {
    SESSION_ID_SIZE = 64,
    NUMBER_SIZE = 32, /* For a number as text, with TOKEN_PREFIX. */
};

struct back_off {
    unsigned crashes;
    int64_t until;
};

/* One agent of one team. It lasts as long as the bridge. */
struct caller {
    struct account *account;        /* It has the names. */
    TAILQ_HEAD(, session) sessions; /* The one that was used longest ago comes first. */
    size_t session_count;
    size_t children;
    LIST_ENTRY(caller) link;
    struct back_off back_offs[]; /* By tool. */
};

/* A client's request that has no response yet. */
struct stdio_call {
    struct session *session;
    struct request *request; /* NULL while it is parked. */
    struct message message;  /* Its spans lie in the request's body. */
    int64_t number;          /* The id that the child knows it by. */
    bool sent;
    bool works; /* It does something, unlike a handshake, a listing or a wait for news. */
    bool listens;
    /* For a translated call, which is parked while its client answers the server's question. */
    struct digest subject;
    int64_t question;
    int64_t parked_at;
    struct buf early; /* A response that came meanwhile. */
    struct charge early_charge;
    TAILQ_ENTRY(stdio_call) link;
};

/* A child's request that the client has yet to answer. */
struct question {
    int64_t number; /* The id that the client knows it by. */
    TAILQ_ENTRY(question) link;
    char id[];
};

struct session {
    struct caller *caller;
    const struct program *program;
    struct back_off *back_off;
    /* Empty in the one session that takes a caller's stateless requests to a tool. */
    char id[SESSION_ID_SIZE];
    struct buf handshake; /* The params of `initialize`, once that has succeeded. */
    /* What a stateless session has found its server to speak. */
    enum {
        SPEAKS_UNKNOWN,
        SPEAKS_STATELESS,
        SPEAKS_HANDSHAKE
    } speaks;
    struct child *child;
    enum {
        CHILD_FRESH, /* It has had no handshake. */
        CHILD_DISCOVERING,
        CHILD_GREETING,
        CHILD_READY
    } phase;
    int64_t started_at;
    int64_t used_at;
    int64_t last_number;
    TAILQ_HEAD(, stdio_call) calls;
    size_t call_count;
    TAILQ_HEAD(, question) questions;
    size_t question_count;
    struct request *stream; /* The client's GET. */
    struct buf unclaimed;   /* The child's messages that wait for a stream, each with a NUL. */
    struct timer step;
    struct timer tick;
    TAILQ_ENTRY(session) link;
};

static inline bool session_is_stateless(const struct session *session)
{
    return session->id[0] == '\0';
}

static inline bool session_is_translated(const struct session *session)
{
    return session_is_stateless(session) && session->speaks == SPEAKS_HANDSHAKE;
}

#endif
