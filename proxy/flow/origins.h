/* The swarm rule's part of lineage: whose data an action uses, followed through what agents read,
 * write and send. Times are in milliseconds since 1970. */
#ifndef CORDON_PROXY_FLOW_ORIGINS_H
#define CORDON_PROXY_FLOW_ORIGINS_H

#include "journal/journal.h"
#include "proxy/intent/rules.h"

enum {
    NO_AGENT_INDEX = -1,
    LABEL_SIZE = 200,
    LINEAGE_MS = 24 * 60 * 60 * 1000,
    MOST_DOMAINS = 16,
};

enum movement_kind {
    MOVEMENT_READ,
    MOVEMENT_WRITE,
    MOVEMENT_TRANSMIT,
    MOVEMENT_TRANSFORM,
    MOVEMENT_AGGREGATE,
    MOVEMENT_KIND_COUNT
};

/* Where data came from. Its query may be large, so only the hashes that it can give are kept. */
struct origin {
    int64_t at; /* 0 for none. */
    char label[LABEL_SIZE];
    struct digest hashes[MOVEMENT_KIND_COUNT];
    enum classification classification;
    int64_t from;      /* The agent that it was taken from, or NO_AGENT_INDEX. */
    struct digest via; /* The hash of that agent's record. */
};

/* An agent's use of another's data. */
struct data_use {
    uint32_t from;
    int64_t at;
    struct digest via;
    struct digest hash;
    /* The last such use that left the zone or raised the classification. */
    int64_t crossed_at;
    enum zone destination;
    enum classification classification;
    char source[LABEL_SIZE];
    char target[RESOURCE_SIZE];
};

struct domain {
    int64_t at;
    char name[LABEL_SIZE];
};

/* What swarm analysis may know of an agent: no payload. */
struct footprint {
    int64_t acted_at;
    struct origin carried;
    struct domain domains[MOST_DOMAINS];
    struct buf links; /* Of struct data_use. */
};

/* The origin of what was last written to each resource. */
struct marks {
    struct journal *journal;
    void *tree; /* A search tree of struct mark. */
    TAILQ_HEAD(, mark) by_age;
};

/* How data moves in one action. */
struct movement {
    struct origin origin;
    struct digest hash;
    enum zone destination;
    bool crosses; /* It is another agent's, and leaves the zone or is raised in classification. */
    bool failed;  /* Memory ran out. */
};

struct movement movement_of(const struct marks *marks, uint32_t agent, const struct origin *carried,
                            const struct action *action, const struct traits *traits, int64_t now);
/* Has a footprint follow an action that ran. */
void footprint_follow(struct footprint *footprint, const struct action *action,
                      const struct movement *movement, int64_t now);
/* Each of these two leaves a movement's origin with its target: a receiver, or a resource. */
void footprint_receive(struct footprint *receiver, uint32_t sender, const struct movement *movement,
                       int64_t now);
void marks_add(struct marks *marks, uint32_t writer, const struct action *action,
               const struct movement *movement, int64_t now);
/* "scheme.authority" */
void domain_of(const char *resource, char out[LABEL_SIZE]);

static inline size_t footprint_link_count(const struct footprint *footprint)
{
    return footprint->links.len / sizeof(struct data_use);
}

static inline struct data_use *footprint_link(const struct footprint *footprint, size_t index)
{
    return (struct data_use *)(void *)footprint->links.data + index;
}

static inline bool lineage_lasts(int64_t at, int64_t now)
{
    return at != 0 && now - at < LINEAGE_MS;
}

/* A copy of a footprint for another team, without its links to agents that have left. The caller
 * frees its `links`, which have failed if memory ran out. */
struct footprint footprint_for_team(const struct footprint *footprint, const struct names *old,
                                    const struct names *team);
void footprint_emit(struct buf *out, const char *key, const struct footprint *footprint,
                    const struct names *agents);
MUST_USE bool footprint_load(struct footprint *footprint, const cJSON *value,
                             const struct names *agents);
/* An object_visitor for FACT_MARK, with the marks as its context. */
bool marks_load(void *context, const struct fact_key *key, const cJSON *value);

/* Forgets the oldest marks, if they have expired. */
void marks_expire(struct marks *marks, int most, int64_t now);
/* Gives all the marks to a successor that has none. */
void marks_move(struct marks *to, struct marks *from);

#endif
