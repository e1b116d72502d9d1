/* RFC 3161 timestamps. A port to another library replaces crypto_timestamp.c. One that has no X.509
 * makes authority_read fail, and then nothing else here is reached but authority_free. */
#ifndef CORDON_VERIFIER_BASE_CRYPTO_TIMESTAMP_H
#define CORDON_VERIFIER_BASE_CRYPTO_TIMESTAMP_H

#include "verifier/base/crypto.h"

/* The certificates that an auditor trusts to tell the time. It starts zeroed. */
struct authority {
    void *certificates; /* The library's own, or NULL while there are none. */
};

/* Adds every certificate of a PEM text. Returns NULL, or else what is wrong with the text. */
MUST_USE const char *authority_read(struct authority *authority, const char *pem, size_t len);
void authority_free(struct authority *authority);

struct timestamp {
    struct digest imprint; /* The SHA-256 of what was stamped. */
    int64_t time;          /* Seconds since 1970. */
    char signer[128];      /* The subject of the signer's certificate. */
    char problem[240];
};

/* Whether a DER TimeStampResp is signed under the authority, by a certificate that is for
 * timestamps and was valid at the token's own time. If not, `problem` says why. */
MUST_USE bool timestamp_verify(struct timestamp *out, const struct authority *authority,
                               const void *der, size_t len);

#endif
