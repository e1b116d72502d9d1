/* What is said to a timestamp authority, and the check of what it answers. */
#ifndef CORDON_PROXY_LOG_RFC3161_H
#define CORDON_PROXY_LOG_RFC3161_H

#include "verifier/base/crypto.h"

/* Adds a TimeStampReq for a SHA-256, which asks for the authority's certificate. */
MUST_USE bool rfc3161_write_query(struct buf *out, const struct digest *digest, uint64_t nonce);
/* Checks that a TimeStampResp grants that request, and is signed by a certificate that it holds.
 * Whether to trust the certificate is for the auditor to say. Returns NULL, or else what is wrong.
 */
MUST_USE const char *rfc3161_check_answer(const struct buf *answer, const struct digest *digest,
                                          uint64_t nonce);

#endif
