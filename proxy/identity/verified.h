/* The JWTs whose signatures have been found good, by the digest of their text. An entry says only
 * who signed what. Whether a run takes the token is asked at each request. Only the loop uses this.
 */
#ifndef CORDON_PROXY_IDENTITY_VERIFIED_H
#define CORDON_PROXY_IDENTITY_VERIFIED_H

#include "proxy/identity/jwt.h"

/* Each group makes room only from its own, so agents cannot push out the defence's tokens. */
enum verified_group {
    VERIFIED_AGENTS,
    VERIFIED_AUDITORS,
    VERIFIED_DEFENCE,
    VERIFIED_GROUPS,
};

/* NULL too once the issuer has withdrawn the key. The result lasts until the next call here. */
const struct jwt *verified_find(const struct digest *bearer);
/* `key` is the digest of the key that signed it. */
void verified_add(const struct digest *bearer, const struct jwt *jwt, const struct digest *key,
                  enum verified_group group);
void verified_close(void);

#endif
