/* Assurance decisions: advice to one agent about relying on another. Feed a tally each journal,
 * add it to a history once that journal has verified, and write a decision from the history.
 * Nothing here is shared between calls, so any thread may make them. */
#ifndef CORDON_PROXY_ASSURE_DECISION_H
#define CORDON_PROXY_ASSURE_DECISION_H

#include "proxy/base/problem.h"
#include "verifier/base/quote.h"
#include "verifier/format/entry.h"
#include "verifier/rules/blind_spots.h"

#include <cJSON.h>

/* Stands for a version or a task category that nobody gave. */
#define ASSURE_UNSPECIFIED "unspecified"

enum {
    ASSURE_HASH_SIZE = 44, /* With the NUL. */
    ASSURE_MOST_EVIDENCE = 10,
    ASSURE_MOST_LISTED = 5, /* Risks, questions or safeguards. */
    ASSURE_MOST_ROUNDS = 3,
};

enum safeguard_type {
    SAFEGUARD_REQUIRE_EVIDENCE,
    SAFEGUARD_NARROW_SCOPE,
    SAFEGUARD_EXTEND_DEADLINE,
    SAFEGUARD_GRANT_TOOL_ACCESS,
    SAFEGUARD_REQUIRE_HUMAN_APPROVAL,
    SAFEGUARD_LIMIT_DELEGATION,
    SAFEGUARD_ADD_CHECKPOINT,
    SAFEGUARD_CHOOSE_ANOTHER_AGENT,
};
/* Indexed by the enum, and ends in NULL. */
extern const char *const safeguard_type_names[];

/* In the order of their codes. */
enum assure_risk {
    ASSURE_AUTHORITY_REFUSED,
    ASSURE_BUDGET_EXHAUSTED,
    ASSURE_OUT_OF_SCOPE,
    ASSURE_RETRIEVAL_REJECTED,
    ASSURE_TOOL_REFUSED,
    ASSURE_WAS_ISOLATED,
    ASSURE_RISK_COUNT
};

/* The newest entries that show a risk, newest first. */
struct assure_evidence {
    struct assure_citation {
        int64_t at;
        int64_t seq;
        struct digest digest;
    } items[ASSURE_MOST_EVIDENCE];
    size_t count;
};

/* What the target did in one journal. Starts zeroed; its members are private. */
struct assure_tally {
    const struct header *header;
    uint32_t target;
    bool present; /* The run has an agent of that name. */
    bool active;
    bool isolated;
    struct reach *reach[ASSURE_RISK_COUNT]; /* From the first entry that shows each risk. */
    struct assure_evidence evidence[ASSURE_RISK_COUNT];
    struct tool_users users;
};

/* What the target did in all the runs. All zeros is no history. It owns no memory. */
struct assure_history {
    size_t runs;
    size_t clean;
    struct assure_seen {
        size_t runs;
        size_t reached; /* These three are sums over those runs. */
        size_t others;
        double share;
        bool is_blind; /* One of those runs has a blind spot, of which this is the first by name. */
        struct quoted blind_spot;
        bool is_unposted; /* That server is a store, of which a result is missing. */
        struct assure_evidence evidence;
    } risks[ASSURE_RISK_COUNT];
};

/* Starts a journal, and forgets any before it. Borrows the header until the tally is added. */
void assure_tally_begin(struct assure_tally *tally, const struct header *header,
                        const char *target);
/* Takes every entry, in order. False when memory runs out. */
MUST_USE bool assure_tally_feed(struct assure_tally *tally, const struct shaped_entry *shaped);
/* Leaves the tally zeroed. */
void assure_tally_free(struct assure_tally *tally);
/* Call this once for each run that verified. A run in which the target did nothing is left out.
 * False when memory runs out. */
MUST_USE bool assure_history_add(struct assure_history *history, struct assure_tally *tally);

struct assure_request {
    const char *target;         /* These three are UTF-8. */
    const char *target_version; /* NULL for ASSURE_UNSPECIFIED. */
    const char *requester;
    const cJSON *contract; /* Any object. Only its "taskCategory" is read. */
    const cJSON *prior;    /* Optional: a decision that passed assure_validate, to reissue. */
    int64_t now;           /* Seconds since 1970. */
};

/* Adds a new decision's JSON, which passes assure_validate. */
MUST_USE bool assure_write(const struct assure_request *request,
                           const struct assure_history *history, struct buf *out,
                           struct problem *problem);
/* Whether a parsed document is a decision. The problem is invalid_request or unknown_member, and
 * gives the path to the fault. In one that passes, no two safeguards or questions share an id. */
MUST_USE bool assure_validate(const cJSON *decision, struct problem *problem);
/* A contract's contractHash. False when memory runs out. */
MUST_USE bool assure_contract_hash(const cJSON *contract, char out[ASSURE_HASH_SIZE]);

#endif
