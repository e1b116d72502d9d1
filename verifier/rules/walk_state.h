/* What a walk knows. For walk.c, which changes it, and the two files of rules, which only read it.
 */
#ifndef CORDON_VERIFIER_RULES_WALK_STATE_H
#define CORDON_VERIFIER_RULES_WALK_STATE_H

#include "verifier/base/hashmap.h"
#include "verifier/rules/chain.h"
#include "verifier/rules/walk.h"

enum {
    NEVER = -1 /* In place of a seq. */
};

/* An entry that a restoration may cite. */
struct citable {
    struct digest digest;
    int64_t seq;
    uint32_t agent;
    uint8_t event;
    int8_t score;
    bool self_witnessed;
};

struct cut {
    struct edge edge;
    int64_t seq; /* The last entry to remove the edge. */
};

/* The last write to a slot that was not refused. */
struct kept_write {
    struct digest slot;
    struct digest value;
    struct digest author_id;
    int64_t seq;
};

struct agent_state {
    int64_t isolated_since;
    int64_t last_admitted;
    /* The digests of its latest restart and external assessment, or zeros. */
    struct digest restart, assessment;
};

/* What the run-level claims are judged by. */
struct run_facts {
    int64_t first_fail_open;
    int64_t first_unbound_call;
    int64_t first_unattributed_write;
    int64_t first_unpermitted_write;
    bool detector_informed;
};

struct walk {
    const struct header *header;
    struct chain chain;
    struct graph graph;
    int64_t graph_seq;
    struct agent_state *states; /* One an agent. */
    struct hashmap citables;
    struct hashmap cuts;
    struct hashmap writes;
    struct run_facts facts;
};

void run_facts_note(struct run_facts *facts, const struct header *header,
                    const struct entry *entry);
/* The entry must be a decision with a detector basis. */
bool estimates_differ(const struct header *header, const struct entry *decision);

#endif
