#include "proxy/base/signer.h"

#include "verifier/base/source.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <sodium.h>
#include <string.h>
#include <time.h>

static struct {
    const char *place;
    const char *supplied;
    struct key current;
    time_t read_at;
} signer;

void signer_choose(const char *place, const char *supplied)
{
    signer.place = place;
    signer.supplied = supplied;
}

bool signer_is_stored(void)
{
    return signer.supplied == NULL && signer.place != NULL && store_is_shared(signer.place);
}

static bool read_stored(struct key *key, struct store *store, struct buf *pem, struct fault *fault)
{
    const char *error;

    if (!store_read_value(store, SHARED_RUN, (struct fact_key){FACT_SIGNING_KEY, "", 0}, pem,
                          fault))
        return false;
    error = pem->len > 0 ? key_read(key, pem, true) : "is missing";
    return error == NULL ||
           FAULT(fault, FAULT_UNAVAILABLE, "the store's signing key %s (see --signing-key)", error);
}

static bool read_file(struct key *key, struct buf *pem, struct fault *fault)
{
    struct buf path = {0};
    struct source source;
    const char *error;

    if (signer.supplied != NULL)
        buf_add_text(&path, signer.supplied);
    else
        buf_printf(&path, "%s/" SIGNER_FILE, signer.place);
    source_open(&source, buf_text(&path));
    error = source_read_all(&source, pem) ? key_read(key, pem, true) : source.error;
    if (error != NULL)
        fault_set(fault, FAULT_UNAVAILABLE, "the signing key %s %s (see --signing-key)",
                  buf_text(&path), error);
    source_close(&source);
    buf_free(&path);
    return error == NULL;
}

bool signer_load(struct key *key, struct store *store, struct fault *fault)
{
    struct buf pem = {0};
    bool ok =
        signer_is_stored() ? read_stored(key, store, &pem, fault) : read_file(key, &pem, fault);

    OPENSSL_cleanse(pem.data, pem.len);
    buf_free(&pem);
    if (!ok)
        key_free(key);
    return ok;
}

void signer_adopt(struct key *key)
{
    if (key->pkey == NULL)
        return;
    key_free(&signer.current);
    signer.current = *key;
    signer.read_at = time(NULL);
    *key = (struct key){0};
}

const struct key *signer_current(void)
{
    struct key key = {0};

    if (!signer_is_stored() && signer.read_at != time(NULL) &&
        signer_load(&key, NULL, &(struct fault){0}))
        signer_adopt(&key);
    return signer.current.pkey != NULL ? &signer.current : NULL;
}

bool signer_sign(const struct key *key, const void *bytes, size_t len,
                 uint8_t signature[SIGNATURE_BYTES])
{
    uint8_t pair[crypto_sign_ed25519_SECRETKEYBYTES];
    size_t size = KEY_BYTES;
    bool ok;

    if (key == NULL || sodium_init() < 0)
        return false;
    memcpy(pair + KEY_BYTES, key->public, KEY_BYTES);
    ok = EVP_PKEY_get_raw_private_key(key->pkey, pair, &size) == 1 &&
         crypto_sign_ed25519_detached(signature, NULL, bytes, len, pair) == 0;
    secret_wipe(pair, sizeof pair);
    return ok;
}
