/* The blast radius of one agent: whom its messages reached, from one entry on. */
#ifndef CORDON_VERIFIER_RULES_REACH_H
#define CORDON_VERIFIER_RULES_REACH_H

#include "verifier/format/entry.h"
#include "verifier/rules/receipt.h"

#define RECEIPT_CONTRACT_ID                                                                        \
    "https://probityai.github.io/agent-evidence-vectors/predicate/v1/blast-radius-receipt"

struct reach;

/* How an agent was first reached. */
struct hop {
    uint32_t from;
    int64_t seq;       /* Of the delivery or the read. */
    int64_t write_seq; /* Of the write that it read, or 0. */
};

/* Borrows the header until the reach is freed. NULL when memory runs out. */
struct reach *reach_new(const struct header *header, uint32_t subject, int64_t from_seq);
void reach_free(struct reach *reach); /* Accepts NULL. */
/* Takes the entries in order. Those before from_seq count for nothing. False when memory runs out,
 * which only a write can cause. */
bool reach_feed(struct reach *reach, const struct entry *entry);
/* For an agent that a receipt lists. */
struct hop reach_hop(const struct reach *reach, uint32_t agent);
/* The receipt for a journal of `entries` entries that ends in `head`. Valid until the next feed. */
struct blast_receipt reach_receipt(const struct reach *reach, const struct digest *head,
                                   int64_t entries);
/* Adds the canonical bytes of the receipt for a journal of `entries` entries that ends in `head`.
 */
void reach_write_receipt(const struct reach *reach, const struct digest *head, int64_t entries,
                         struct buf *out);

#endif
