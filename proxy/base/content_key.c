#include "proxy/base/content_key.h"

#include "verifier/base/crypto.h"
#include "verifier/base/source.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <string.h>

enum {
    LEAST_SECRET_BYTES = 32
};

static struct cipher_key key;

bool content_secret_read(const char *place, const char *supplied, struct store *store,
                         struct buf *out, struct fault *fault)
{
    struct buf path = {0};
    struct source source;
    bool ok;

    if (supplied == NULL && store_is_shared(place))
        return store_read_value(store, SHARED_RUN, (struct fact_key){FACT_CONTENT_KEY, "", 0}, out,
                                fault);
    if (supplied != NULL)
        buf_add_text(&path, supplied);
    else
        buf_printf(&path, "%s/" CONTENT_KEY_FILE, place);
    source_open(&source, buf_text(&path));
    ok = source_read_all(&source, out) ||
         FAULT(fault, FAULT_UNAVAILABLE, "the content key %s %s (see --content-key)",
               buf_text(&path), source.error);
    source_close(&source);
    buf_free(&path);
    return ok;
}

bool content_key_load(const char *place, const char *supplied, struct store *store,
                      struct fault *fault)
{
    struct buf secret = {0};
    bool ok = content_secret_read(place, supplied, store, &secret, fault);
    const char *at = buf_text(&secret), *end = at + secret.len;

    for (at += utf8_mark_len(at, secret.len); at < end && isspace((unsigned char)*at);)
        at++;
    while (at < end && isspace((unsigned char)end[-1]))
        end--;
    ok =
        ok && (end - at >= LEAST_SECRET_BYTES ||
               FAULT(fault, FAULT_UNAVAILABLE,
                     "the content key must have 32 bytes or more, as from `openssl rand -hex 32`"));
    memcpy(key.bytes, digest_of(at, (size_t)(end - at)).bytes, sizeof key.bytes);
    secret_wipe(secret.data, secret.len);
    buf_free(&secret);
    return ok;
}

const struct cipher_key *content_key(void)
{
    return &key;
}
