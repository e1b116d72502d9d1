/* The types of value that a member can have, each beside the C type of its field. */
#ifndef CORDON_VERIFIER_FORMAT_KINDS_H
#define CORDON_VERIFIER_FORMAT_KINDS_H

#include "verifier/format/shape.h"

extern const struct kind kind_bool;      /* bool */
extern const struct kind kind_integer;   /* int64_t */
extern const struct kind kind_count;     /* int64_t, 0 or more */
extern const struct kind kind_threshold; /* int64_t, 0 to 10 */
extern const struct kind kind_score;     /* int64_t, 0 to 10 or SCORE_NULL */
extern const struct kind kind_instant;   /* int64_t */
extern const struct kind kind_digest;    /* struct digest */
extern const struct kind kind_string;    /* char * */
extern const struct kind kind_text;      /* char *, at most ENTRY_TEXT_MAX characters */
extern const struct kind kind_word;      /* an enum, with the member's `words` */
extern const struct kind kind_basis;     /* enum basis, likewise */
extern const struct kind kind_agent;     /* uint32_t */
extern const struct kind kind_constant;  /* none: it is checked elsewhere */
extern const struct kind kind_object;    /* what the member's `members` describe */
extern const struct kind kind_contract;  /* bool: it names the second host */
extern const struct kind kind_user;      /* char *, as kind_text but not empty */
extern const struct kind kind_event;     /* enum event, among those of the revision */
extern const struct kind kind_code;      /* an entry's reason_code, or its registered_code */

extern const struct kind kind_names;     /* struct names */
extern const struct kind kind_edges;     /* struct graph */
extern const struct kind kind_agents;    /* uint32_t *, and a count */
extern const struct kind kind_digests;   /* struct digest *, and a count */
extern const struct kind kind_proof;     /* struct merkle_step *, and a count */
extern const struct kind kind_estimates; /* uint32_t *, one an agent */

#endif
