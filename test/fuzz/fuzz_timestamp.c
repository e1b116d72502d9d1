/* An authority's certificates in the first part, and an RFC 3161 response in all the rest. */
#include "test/fuzz/fuzz.h"
#include "verifier/base/crypto_timestamp.h"

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct authority authority = {0};
    struct timestamp timestamp;
    struct buf der = {0};

    for (size_t i = 1; i < count; i++) {
        buf_add(&der, "\f", i > 1);
        buf_add(&der, parts[i].data, parts[i].len);
    }
    crypto_errors_mark();
    if (authority_read(&authority, parts[0].data, parts[0].len) == NULL) {
        const bool holds = timestamp_verify(&timestamp, &authority, der.data, der.len);

        CHECK(authority.certificates != NULL && holds == (timestamp.problem[0] == '\0'));
    }
    crypto_errors_drop();
    authority_free(&authority);
    buf_free(&der);
}
