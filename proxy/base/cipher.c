#include "proxy/base/cipher.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <string.h>

enum {
    NONCE_BYTES = 12,
    TAG_BYTES = 16,
};

/* Sealing writes the tag, and opening checks it. */
static bool transform(const struct cipher_key *key, const char *label, const uint8_t *nonce,
                      const uint8_t *in, size_t len, uint8_t *out, uint8_t *tag, bool seals)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int written;
    const bool ok =
        context != NULL && len <= INT_MAX &&
        EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, key->bytes, nonce, seals) > 0 &&
        EVP_CipherUpdate(context, NULL, &written, (const uint8_t *)label, (int)strlen(label)) > 0 &&
        (len == 0 || EVP_CipherUpdate(context, out, &written, in, (int)len) > 0) &&
        (seals || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, tag) > 0) &&
        EVP_CipherFinal_ex(context, out + len, &written) > 0 &&
        (!seals || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag) > 0);

    EVP_CIPHER_CTX_free(context);
    return ok;
}

void cipher_seal(const struct cipher_key *key, const char *label, const void *bytes, size_t len,
                 struct buf *out)
{
    uint8_t *nonce;

    if (!buf_reserve(out, NONCE_BYTES + len + TAG_BYTES))
        return;
    nonce = (uint8_t *)out->data + out->len;
    if (RAND_bytes(nonce, NONCE_BYTES) > 0 &&
        transform(key, label, nonce, bytes, len, nonce + NONCE_BYTES, nonce + NONCE_BYTES + len,
                  true))
        out->len += NONCE_BYTES + len + TAG_BYTES;
    else
        out->failed = true;
    out->data[out->len] = '\0';
}

bool cipher_open(const struct cipher_key *key, const char *label, const void *sealed, size_t len,
                 struct buf *out)
{
    const uint8_t *nonce = sealed;
    uint8_t tag[TAG_BYTES];
    bool ok;

    if (len < NONCE_BYTES + TAG_BYTES || !buf_reserve(out, len))
        return false;
    len -= NONCE_BYTES + TAG_BYTES;
    memcpy(tag, nonce + NONCE_BYTES + len, TAG_BYTES);
    ok = transform(key, label, nonce, nonce + NONCE_BYTES, len, (uint8_t *)out->data + out->len,
                   tag, false);
    out->len += ok ? len : 0;
    out->data[out->len] = '\0';
    return ok;
}
