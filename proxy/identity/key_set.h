/* The public keys with which an issuer signs: a JSON Web Key Set, less the keys for other uses. */
#ifndef CORDON_PROXY_IDENTITY_KEY_SET_H
#define CORDON_PROXY_IDENTITY_KEY_SET_H

#include "proxy/identity/jwt.h"

struct issuer_key {
    struct digest digest; /* Of `text`. */
    struct digest id;
    cJSON *members; /* Only those that verifying needs. */
    char *text;     /* The same, as JSON. */
};

/* All zeros is an empty set. */
struct key_set {
    struct issuer_key *keys;
    size_t count;
};

/* Fills an empty set, which the caller frees in any case. False if the document is no key set. */
MUST_USE bool key_set_read(const cJSON *document, struct key_set *out);
/* The key that the token names, if it is one for the token's algorithm. A token that names none
 * gets the first that is. */
const struct issuer_key *key_set_find(const struct key_set *set, const struct jwt *jwt);
bool key_set_has(const struct key_set *set, const struct digest *key);
void key_set_free(struct key_set *set);

#endif
