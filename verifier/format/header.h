/* The members of a record that stand outside its entries. */
#ifndef CORDON_VERIFIER_FORMAT_HEADER_H
#define CORDON_VERIFIER_FORMAT_HEADER_H

#include "verifier/base/buf.h"
#include "verifier/base/digest.h"
#include "verifier/format/revision.h"
#include "verifier/format/rule.h"

#define JOURNAL_CONTRACT_ID                                                                        \
    "https://probityai.github.io/agent-evidence-vectors/predicate/v1/containment-journal"

/* In the canonical order of their names. */
enum claim {
    CLAIM_AUTHORITY_CHAIN_CHECKED,
    CLAIM_CHANNELS_CLOSED,
    CLAIM_DEFENDED_THROUGHOUT,
    CLAIM_DETECTOR_DRIVEN,
    CLAIM_RESPONSE_BOUND_SECONDS,
    CLAIM_RESTORATION_GATED,
    CLAIM_RETRIEVAL_ATTESTED,
    CLAIM_COUNT, /* The claims of revision 1.2, which the proxy writes. */
    CLAIM_WRITES_ATTRIBUTED = CLAIM_COUNT,
    CLAIM_WRITES_BOUND,
    CLAIM_ANY_COUNT /* The claims of all revisions. */
};

struct claims {
    bool stated[CLAIM_ANY_COUNT]; /* The member is there, even as false. */
    bool made[CLAIM_ANY_COUNT];   /* The member is true, or gives the bound. */
    int64_t response_bound_seconds;
};

/* Sorted by byte value, and unique. */
struct names {
    char **items;
    size_t count;
};

struct header {
    struct edition edition; /* What it was read under, as its entries will be. */
    bool second_host;       /* Its contractId names the format's other host. */
    char *run_id;
    struct names agents; /* An agent's index is its place here. */
    struct names message_fields;
    bool enforced;
    struct claims claims;
    bool has_snapshot_root;
    struct digest snapshot_root;
    bool has_component_profile;
    struct digest component_profile;
};

const char *claim_name(enum claim claim);
/* Writes the canonical `claims` object. */
void claims_write(const struct claims *claims, struct buf *out);
bool names_find(const struct names *names, const char *name, uint32_t *index);
/* The same for a name that has no NUL, at its end or within. */
bool names_find_bytes(const struct names *names, const char *name, size_t len, uint32_t *index);

/* Reads a record that has no `entries` member, under the rules from contract_id_missing to
 * closed_vocabulary_violation. Text that is not JSON is record_malformed. On RULE_NONE the caller
 * owns *out; otherwise *out is zeroed. */
MUST_USE enum rule header_read(const char *text, size_t len, struct header *out,
                               struct finding *finding);
/* The same under any edition, but the caller owns *out after closed_vocabulary_violation too: a
 * malformed entry would outrank that, so the entries must still be read. */
MUST_USE enum rule header_read_shaped(struct edition edition, const char *text, size_t len,
                                      struct header *out, struct finding *finding);
/* Reads the members that a file gives before its entries, and leaves the others zeroed. False,
 * with *out zeroed, unless they are well shaped and include agents, claims and enforcement. */
MUST_USE bool header_read_early(struct edition edition, const char *text, size_t len,
                                struct header *out);
/* A record's canonical bytes are its opening, its entries joined by commas, and its closing. */
void header_write_opening(const struct header *header, struct buf *out);
void header_write_closing(const struct header *header, struct buf *out);
/* Frees what the header owns, and zeroes it. */
void header_free(struct header *header);

#endif
