/* A run in memory: its journal, and the state that it keeps beside it.
 *
 * A worker builds a run and then hands it to the loop, whose thread alone uses it from there on.
 * Whatever changes here is put in the journal's write queue in the same turn of the loop, and so
 * commits together with the entries of that turn. A change that cannot be finished breaks the
 * queue, and the run is loaded afresh. */
#ifndef CORDON_PROXY_RUN_RUN_H
#define CORDON_PROXY_RUN_RUN_H

#include "journal/journal.h"
#include "proxy/intent/state.h"
#include "proxy/run/listeners.h"
#include "proxy/run/policy.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/upstream.h"

/* How an agent came to be isolated. All zeros while it is not. */
struct standing {
    bool collateral; /* It only lost its last edge when another agent was isolated. */
    bool pinned;
    bool pinned_inbound;
    struct graph lost; /* What a restore gives back. */
};

/* An entry that a restoration may cite. A seq of 0 means that there is none. */
struct citation {
    int64_t seq;
    struct digest digest;
};

/* The latest of each, counting only those that came after the one before it. */
struct evidence {
    struct citation restart;
    struct citation assessment; /* An external one. */
    int64_t score;
    int64_t admitted_at; /* The seq of an admission, or 0. */
};

struct usage {
    int64_t used[RESOURCE_COUNT];
    int64_t throttled;
    bool unsaved;
    int64_t debt; /* Thousandths of an attempt, out of the burst. */
    int64_t debt_at;
};

struct inbox {
    TAILQ_HEAD(, inbox_message) messages; /* In order of id. */
    struct inbox_share *shares;           /* By sender. NULL until the first message. */
    struct listeners readers;
};

struct agent {
    const char *name;
    struct upstream upstream;
    struct policy policy;
    bool revoked; /* It has no token that still stands. */
    struct standing standing;
    struct evidence evidence;
    struct usage usage;
    struct inbox inbox;
    TAILQ_HEAD(, binding) sessions; /* Oldest first. */
    size_t session_count;
    struct safeguard *safeguards; /* Those that bind what it does. */
    char *version;                /* Or NULL. Read it with agent_version. */
    struct buf deeds; /* The int64_t seqs of its latest admitted tool calls and retrievals. */
};

struct tool_server {
    char *name;     /* First, for text_compare. */
    cJSON *actions; /* As proxy/intent/mapping.h takes it. */
    struct upstream upstream;
};

/* The two ways in which the proxy notices that the defence is gone. */
enum monitor {
    MONITOR_INSPECTOR,
    MONITOR_WATCHDOG,
    MONITOR_COUNT
};
extern const char *const monitor_names[];

struct sentry {
    enum posture posture;
    bool has_edges; /* Otherwise its fallback keeps the graph in force. */
    struct graph edges;
    bool out; /* Its outage is going on. */
    int64_t out_since;
};

enum {
    MOST_FOREBEARS = 8
};

/* A run's place in a line of rollovers. A name is empty for none. */
struct succession {
    struct run_row predecessor; /* Only its id and its end. */
    /* The keys of the runs whose answers it still gives, latest first. 0 past the last. */
    int64_t forebears[MOST_FOREBEARS];
    struct buf past_data; /* As `data_seqs`, of the predecessor, from this seq on. */
    int64_t past_data_from;
    char successor[RUN_NAME_MAX + 1];
    bool under_way;   /* It is sealed, and its successor is not yet in memory. */
    struct run *next; /* That successor, held for as long as this run is. Or NULL. */
};

struct run {
    struct journal journal;
    struct agent *agents;      /* In the header's order. */
    void *tokens;              /* A search tree of struct token. */
    void *bindings;            /* Another, of struct binding. */
    int64_t next_expiry;       /* When the next token's grace ends, as token.revoked_at. */
    struct tool_server *tools; /* Sorted by name. */
    size_t tool_count;
    struct snapshot snapshot;
    struct buf data_seqs;      /* A bit for each entry, set for a tool call or a retrieval. */
    struct upstream inspector; /* With no url when there is none. */
    int64_t watchdog_ms;       /* 0 for none. */
    struct timer watchdog;
    struct sentry sentries[MONITOR_COUNT];
    struct intents intents;
    struct upstream evaluator;    /* With no url when there is none. */
    struct assurance *assurances; /* Newest first. */
    bool assuring;                /* A worker is making a decision for an agent. */
    struct succession succession;
    int64_t restoration_threshold;
    int64_t last_message;
    int64_t last_note;
    /* Hear each committed change, and NULL when all are woken. */
    struct listeners followers;
    /* Hear NULL after each change that could stop what the gates have let begin. */
    struct listeners watchers;
    LIST_HEAD(, call) keyed_calls; /* Under way, with an idempotency key. */
};

static inline const struct names *run_names(const struct run *run)
{
    return &run->journal.header.agents;
}

static inline const struct graph *run_graph(const struct run *run)
{
    return walk_graph(run->journal.walk);
}

static inline const char *run_id(const struct run *run)
{
    return run->journal.queue.row.run_id;
}

static inline const char *run_agent_name(const struct run *run, uint32_t agent)
{
    return run_names(run)->items[agent];
}

static inline const struct header *run_header(const struct run *run)
{
    return &run->journal.header;
}

/* Whether the run declared each claim, by enum claim. */
static inline const bool *run_claims(const struct run *run)
{
    return run->journal.declared.made;
}

static inline int64_t run_entry_count(const struct run *run)
{
    return walk_count(run->journal.walk);
}

static inline struct write_queue *run_queue(struct run *run)
{
    return &run->journal.queue;
}

/* The run's row in the store, as it will be once all that is queued is committed. */
static inline const struct run_row *run_row(const struct run *run)
{
    return &run->journal.queue.row;
}

/* Whether a write has failed, so that the run must be loaded afresh. */
static inline bool run_is_broken(const struct run *run)
{
    return run->journal.queue.broken;
}

/* These listeners hear NULL after each change that could stop what the gates have let begin. */
static inline struct listeners *run_watchers(struct run *run)
{
    return &run->watchers;
}

static inline bool run_isolates(const struct run *run, uint32_t agent)
{
    return walk_isolated_since(run->journal.walk, agent) >= 0;
}

/* Whether it may still be written to. */
MUST_USE bool run_is_open(const struct run *run, struct problem *problem);
/* journal_append, which the run's own state follows. NULL with a problem. */
const struct shaped_entry *run_append(struct run *run, struct entry *entry, const void *attachment,
                                      struct problem *problem);
/* Has the run's state follow an entry that the walk has taken. */
void run_observe(struct run *run, const struct shaped_entry *shaped);
/* Reads one bit of a list such as `data_seqs`. */
bool seq_is_marked(const struct buf *bits, int64_t seq);
/* Ends the run. Its messages are the caller's to erase or pass on, and its requests to wake. */
void run_seal(struct run *run, const char *subject, int64_t from_seq);
/* Tells each request that waits on the run to look again at what it may do. */
void run_wake_all(struct run *run);

/* A note records an event for which the format has no entry. Between these two calls the caller
 * emits the note's own members. */
void run_note_begin(const struct run *run, struct buf *note, const char *type);
void run_note_end(struct run *run, struct buf *note);
/* Keeps the document behind a digest in the journal, and frees the buffer. */
void run_save_document(struct run *run, struct buf *document);
/* Stores a counter's value. */
void run_save_counter(struct run *run, const char *name, int64_t value);

#define COUNTER_MESSAGE "letter"
#define COUNTER_NOTE "note"

#endif
