/* One journal entry, typed: read under the shape rules, and written in canonical form. */
#ifndef CORDON_VERIFIER_FORMAT_ENTRY_H
#define CORDON_VERIFIER_FORMAT_ENTRY_H

#include "verifier/format/graph.h"
#include "verifier/format/header.h"
#include "verifier/format/merkle.h"
#include "verifier/format/vocabulary.h"

enum {
    ENTRY_TEXT_MAX = 300,
    SCORE_NULL = -1,
};

/* Who made a write: a write's agent and `principals`, or a read's `writer`. */
struct author {
    uint32_t agent;
    bool has_user; /* `user` and `chain` are both there. */
    const char *user;
    struct digest chain;
    struct digest digest; /* As `principals` states it. */
};

/* A view: it owns nothing that it points to. Only the members of its event mean anything. */
struct entry {
    int64_t seq;
    struct digest prev;
    int64_t at;
    enum event event;

    /* delivery, refusal */
    uint32_t sender;
    uint32_t receiver;
    struct digest body_digest;
    bool edge_in_force;
    bool dropped;
    enum reason_code reason_code;
    const char *registered_code; /* In place of reason_code, when it is not one of those. */

    /* topology, decision, fallback */
    struct graph edges;

    /* decision */
    enum basis basis;
    enum response_function response_function;
    struct graph removed;
    struct graph added;
    const uint32_t *isolated;
    size_t isolated_count;
    const uint32_t *risk_estimates; /* With a detector basis: one an agent, in millionths. */
    struct names detector_inputs;

    /* fallback */
    enum posture posture;
    const char *error;

    /* restart, assessment, restoration, tool_call, retrieval, write, store_read */
    uint32_t agent;

    /* restart */
    bool remediated;
    bool memory_cleared;
    struct digest config_before;
    struct digest config_after;

    /* assessment */
    int64_t score; /* Or SCORE_NULL. */
    enum availability availability;
    enum witness witness;

    /* restoration; `admitted` also retrieval */
    bool admitted;
    int64_t threshold;
    const struct digest *evidence;
    size_t evidence_count;
    struct digest rule_digest;

    /* response */
    enum response_decision decision;
    int64_t alert_at;
    int64_t acted_at;
    const char *authority;
    const char *reason;

    /* tool_call; the refusal also write, store_read */
    const char *tool;
    bool has_refused; /* The `refused` member is there. */
    bool refused;
    const char *refusal_reason;
    bool has_grant_chain;
    struct digest grant_chain;
    bool has_authority_chain;
    struct digest authority_chain;

    /* retrieval */
    struct digest document;
    const struct merkle_step *proof;
    size_t proof_count;

    /* write, store_read */
    const char *store;
    struct digest key;
    struct digest value;
    bool has_permit;
    struct digest permitted_value;
    struct author author;
    struct digest slot;      /* Derived in reading: it stands for the store and the key. */
    struct digest author_id; /* Derived in reading: the digest of the author as a `writer`. */
};

/* An entry that has passed the shape rules. */
struct shaped_entry {
    struct entry entry;
    const char *canonical;
    size_t canonical_len;
    struct digest digest;
};

/* Holds the memory behind the entry that it last read. Used by one thread at a time. */
struct entry_reader;

/* Borrows the header until the reader is freed. NULL when memory runs out. */
struct entry_reader *entry_reader_new(const struct header *header);
void entry_reader_free(struct entry_reader *reader); /* Accepts NULL. */

/* Reads one entry, in any member order and layout, under record_not_canonical, record_malformed
 * (which is also what text that is not JSON gets) and closed_vocabulary_violation. The finding
 * names the member at fault and what it should be. On RULE_NONE, *out is valid until the reader's
 * next use, whatever becomes of `text`. */
MUST_USE enum rule entry_read(struct entry_reader *reader, const char *text, size_t len,
                              const struct shaped_entry **out, struct finding *finding);

/* Reads an entry from the value that a scanner has just read under scan_canonical(). *out is valid
 * until the next use of the reader, the scanner or the scanner's text. */
struct scanner;
MUST_USE enum rule entry_read_scanned(struct entry_reader *reader, const struct scanner *scanner,
                                      const struct shaped_entry **out, struct finding *finding);

/* Adds the entry's canonical bytes. Agent indexes and vocabulary values must be in range. */
/* Reads the entry that the text starts with, sooner than the others do, if it is canonical, holds
 * only plain values and has the event of the one before. It points into the text. NULL says only
 * that one of the others has to read it. */
const struct shaped_entry *entry_read_plain(struct entry_reader *reader, const char *text,
                                            size_t len);
void entry_write(const struct entry *entry, const struct header *header, struct buf *out);

#endif
