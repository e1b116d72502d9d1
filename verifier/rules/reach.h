/* The blast radius of one agent: whom its messages and writes reached, from one entry on. Receipts,
 * traces, the report and the console all get their answer here. */
#ifndef CORDON_VERIFIER_RULES_REACH_H
#define CORDON_VERIFIER_RULES_REACH_H

#include "verifier/format/entry.h"
#include "verifier/rules/receipt.h"

#define RECEIPT_CONTRACT_ID                                                                        \
    "https://probityai.github.io/agent-evidence-vectors/predicate/v1/blast-radius-receipt"

/* A subject that follows every agent at once, at the cost of a bit for each pair of agents. Such a
 * reach answers only reach_widest and reach_got_to. */
#define REACH_OF_ALL UINT32_MAX
/* No subject: the reach starts from those given to reach_start_from, and its receipt lists them. */
#define REACH_OF_NONE (UINT32_MAX - 1)

struct reach;

/* How an agent was first reached. */
struct hop {
    uint32_t from;
    uint32_t to;
    int64_t seq;       /* The delivery or the read. */
    int64_t write_seq; /* The write that was read, or 0 for a delivery. */
    uint32_t depth;    /* The number of hops from the subject, counting this one. */
    uint32_t origin;   /* The agent at which the path starts. */
};

/* Borrows the header until the reach is freed. NULL when memory runs out. */
struct reach *reach_new(const struct header *header, uint32_t subject, int64_t from_seq);
void reach_free(struct reach *reach); /* Accepts NULL. */
/* Call this before the first entry. */
void reach_start_from(struct reach *reach, uint32_t agent);
/* Takes the entries in order. Those before from_seq count for nothing. False when memory runs out,
 * which only a write can cause. */
bool reach_feed(struct reach *reach, const struct entry *entry);

/* The agent of a REACH_OF_ALL that reached the most others. A tie goes to the first. */
uint32_t reach_widest(const struct reach *reach);
/* Whether one agent of a REACH_OF_ALL has reached another, or is that one. */
bool reach_got_to(const struct reach *reach, uint32_t subject, uint32_t agent);
/* Whether the agent of this name is the subject, or was reached. It fits `struct reached`. */
bool reach_has(const void *reach, const char *agent);
/* The hop that first led to an agent which the receipt lists. */
struct hop reach_hop(const struct reach *reach, uint32_t agent);
/* Fills in the first path to such an agent, in order, and returns its length. A path longer than
 * `most` loses its start, which is the path to path[0].from. */
size_t reach_path(const struct reach *reach, uint32_t agent, struct hop *path, size_t most);
/* The receipt for a journal of `entries` entries that ends in `head`. Valid until the next feed. */
struct blast_receipt reach_receipt(const struct reach *reach, const struct digest *head,
                                   int64_t entries);
/* Adds the canonical bytes of the receipt for a journal of `entries` entries that ends in `head`.
 */
void reach_write_receipt(const struct reach *reach, const struct digest *head, int64_t entries,
                         struct buf *out);

#endif
