/* Checks Containment Journal evidence offline, as cordon-verify does, under revision 1.2.
 * Build with `pkg-config --cflags --libs cordon-verify`. */
#ifndef CORDON_VERIFY_H
#define CORDON_VERIFY_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The exit codes of cordon-verify. Compare with CORDON_ALLOW: it is the one that is zero. */
enum cordon_decision {
    CORDON_ALLOW = 0,
    CORDON_DENY = 1,
    CORDON_NO_VERDICT = 2
};

/* What you trust and demand, and the last verdict. Used by one thread at a time. */
struct cordon_verifier;

/* NULL when memory runs out. Every function takes that NULL, and then there is no verdict. */
struct cordon_verifier *cordon_verifier_new(void);
void cordon_verifier_free(struct cordon_verifier *verifier);

/* These copy what they are given. Keys, checkpoints and witnesses go up to 64 each. If one of them
 * fails, every later cordon_verify() gives CORDON_NO_VERDICT and the detail says why. */

/* An Ed25519 public key in PEM. */
void cordon_verifier_trust_key(struct cordon_verifier *verifier, const char *pem, size_t len);
/* The record must extend the checkpoint in this file. */
void cordon_verifier_require_checkpoint(struct cordon_verifier *verifier, const char *path);
/* The record must make this claim, such as "channelsClosed". */
void cordon_verifier_require_claim(struct cordon_verifier *verifier, const char *name);
/* The export must be the whole of a sealed run. */
void cordon_verifier_require_sealed(struct cordon_verifier *verifier);
/* This witness, as NAME+ID+KEY, must have cosigned a log that holds the export. */
void cordon_verifier_require_witness(struct cordon_verifier *verifier, const char *vkey);
/* So many of the witnesses suffice. Without this, all are needed. It may be set once. */
void cordon_verifier_set_quorum(struct cordon_verifier *verifier, size_t quorum);
/* The export must fit every leaf that the log.txt at this path has of its run. Once only. */
void cordon_verifier_require_log(struct cordon_verifier *verifier, const char *path);
/* The export must be in the log of this origin. Once only. */
void cordon_verifier_require_log_origin(struct cordon_verifier *verifier, const char *origin);
/* The export must have an RFC 3161 timestamp under one of the certificates given, in PEM. */
void cordon_verifier_require_timestamp(struct cordon_verifier *verifier, const char *pem,
                                       size_t len);

/* `path` is a record, its signed envelope, or an export's folder or tar. Signed files need a key,
 * and a key needs something signed. Prints nothing, and may be called again for other evidence. */
enum cordon_decision cordon_verify(struct cordon_verifier *verifier, const char *path);

/* These three describe the last verdict. They are never NULL, and last until the next call of
 * cordon_verify() or cordon_verifier_free(). */

/* The format's reason, such as "chain_broken". Empty without a verdict. */
const char *cordon_verifier_reason(const struct cordon_verifier *verifier);
/* The cause, for a person; its wording may change. Empty after an allow. */
const char *cordon_verifier_detail(const struct cordon_verifier *verifier);
/* The run that was allowed. Otherwise empty. */
const char *cordon_verifier_run_id(const struct cordon_verifier *verifier);

#ifdef __cplusplus
}
#endif

#endif
