/* A JSON Web Token in its compact form: what it claims, and whether a key signed it. Any thread may
 * use this. Of the header, only "alg", "kid" and "crit" are read, so no token names a URL or a key
 * of its own. */
#ifndef CORDON_PROXY_IDENTITY_JWT_H
#define CORDON_PROXY_IDENTITY_JWT_H

#include "proxy/base/input.h"

enum {
    JWT_TEXT_MAX = 255, /* Of an issuer, an audience, a subject and a name. */
    JWT_MOST_AUDIENCES = 16,
    JWT_LEEWAY_SECONDS = 30,
};

struct jwt_algorithm {
    const char *name;
    const char *key_type;
    const char *curve; /* NULL for RSA. */
};

/* What a token claims. None of it can be trusted until its signature has been checked. */
struct jwt {
    const struct jwt_algorithm *algorithm;
    bool has_key_id;
    struct digest key_id;
    struct digest issuer; /* As jwt_issuer_digest. */
    struct digest holder; /* As jwt_holder_digest. */
    struct digest audiences[JWT_MOST_AUDIENCES];
    size_t audience_count;
    /* In milliseconds since 1970. The last two include the leeway. */
    int64_t issued_at, starts_at, ends_at;
    char subject[JWT_TEXT_MAX + 1];
    char name[JWT_TEXT_MAX + 1]; /* For people to read. It is the subject if there is no better. */
};

/* An issuer's length, less any '/' at its end, which makes no difference. */
size_t jwt_issuer_length(const char *issuer);
struct digest jwt_issuer_digest(const char *issuer);
/* Stands for one subject of one issuer. No bearer token has the same digest. */
struct digest jwt_holder_digest(const char *issuer, const char *subject);

/* Whether a bearer token is meant as a JWT. */
bool jwt_is_meant(const char *text, size_t len);
/* Reads a token that jwt_is_meant. Returns NULL, or what is wrong with it. */
MUST_USE const char *jwt_read(const char *text, size_t len, struct jwt *out);
/* Returns NULL, or why the token does not hold at this time. */
MUST_USE const char *jwt_check_time(const struct jwt *jwt, int64_t now_ms);
bool jwt_has_audience(const struct jwt *jwt, const struct digest *audience);
/* For a token that jwt_read has taken, and the JSON text of a public key. It is too slow for the
 * loop. */
MUST_USE bool jwt_is_signed_by(const char *text, size_t len, const char *key);

#endif
