/* The low-level SHA-256 calls are deprecated, but unlike EVP they neither allocate nor fail, and on
 * input as short as an entry they are up to three times as fast. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "verifier/base/crypto.h"

#include "verifier/base/utf8.h"

#include "verifier/base/digest.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <string.h>

enum {
    MOST_PEM_BYTES = 64 * 1024
};

struct digest digest_of(const void *bytes, size_t len)
{
    struct digest digest;
    SHA256_CTX context;

    SHA256_Init(&context);
    SHA256_Update(&context, bytes, len);
    SHA256_Final(digest.bytes, &context);
    return digest;
}

_Static_assert(sizeof(SHA256_CTX) <= sizeof(struct hasher), "a hasher holds OpenSSL's state");

void hasher_start(struct hasher *hasher)
{
    SHA256_Init((SHA256_CTX *)hasher);
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t len)
{
    SHA256_Update((SHA256_CTX *)hasher, bytes, len);
}

struct digest hasher_end(struct hasher *hasher)
{
    struct digest digest;

    SHA256_Final(digest.bytes, (SHA256_CTX *)hasher);
    return digest;
}

bool hmac_start(struct hmac *hmac, const void *key, size_t len)
{
    char name[] = "SHA256";
    const OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name, 0),
                                 OSSL_PARAM_construct_end()};
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, "HMAC", NULL);

    hmac->context = algorithm != NULL ? EVP_MAC_CTX_new(algorithm) : NULL;
    EVP_MAC_free(algorithm);
    return hmac->context != NULL && EVP_MAC_init(hmac->context, key, len, params) == 1;
}

void hmac_add(struct hmac *hmac, const void *bytes, size_t len)
{
    hmac->failed |= EVP_MAC_update(hmac->context, bytes, len) != 1;
}

bool hmac_end(struct hmac *hmac, struct digest *out)
{
    size_t len;

    return !hmac->failed && EVP_MAC_final(hmac->context, out->bytes, &len, DIGEST_BYTES) == 1;
}

void hmac_free(struct hmac *hmac)
{
    EVP_MAC_CTX_free(hmac->context);
    hmac->context = NULL;
}

static bool adopt(struct key *key, EVP_PKEY *pkey)
{
    size_t len = KEY_BYTES;
    struct digest digest;

    key->pkey = pkey;
    if (pkey == NULL || EVP_PKEY_get_base_id(pkey) != EVP_PKEY_ED25519 ||
        EVP_PKEY_get_raw_public_key(pkey, key->public, &len) != 1)
        return false;
    digest = digest_of(key->public, KEY_BYTES);
    hex_format(digest.bytes, KEY_ID_SIZE / 2, key->id);
    return true;
}

const char *key_read(struct key *key, const struct buf *pem, bool private)
{
    const char *text = buf_text(pem);
    BIO *input = pem->len < MOST_PEM_BYTES ? BIO_new_mem_buf(text, (int)pem->len) : NULL;
    EVP_PKEY *pkey = NULL;

    /* With a passphrase given, OpenSSL never asks the terminal for one. */
    if (input != NULL)
        pkey = (private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(input, NULL, NULL,
                                                                         (char[]){""});
    BIO_free(input);
    if (adopt(key, pkey))
        return NULL;
    if (pkey != NULL)
        return "is not an Ed25519 key";
    if (text_is_wide(text, pem->len))
        return "looks like UTF-16, but must be UTF-8";
    if (private)
        return "is not an unencrypted private key in PEM";
    return strstr(text, "PRIVATE KEY") != NULL
               ? "is a private key: give its public half"
               : "is not a public key in PEM (\"-----BEGIN PUBLIC KEY-----\")";
}

bool key_of_public(struct key *key, const uint8_t public[KEY_BYTES])
{
    return adopt(key, EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, public, KEY_BYTES));
}

bool key_make(struct key *key)
{
    return adopt(key, EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"));
}

void key_write(const struct key *key, bool private, struct buf *pem)
{
    BIO *output = BIO_new(BIO_s_mem());
    char *text = NULL;

    if (output != NULL &&
        (private ? PEM_write_bio_PrivateKey(output, key->pkey, NULL, NULL, 0, NULL, NULL)
                 : PEM_write_bio_PUBKEY(output, key->pkey)) == 1) {
        long len = BIO_get_mem_data(output, &text);

        buf_add(pem, text, (size_t)len);
    } else {
        pem->failed = true;
    }
    BIO_free(output);
}

void key_free(struct key *key)
{
    EVP_PKEY_free(key->pkey);
    key->pkey = NULL;
}

bool key_sign(const struct key *key, const void *bytes, size_t len,
              uint8_t signature[SIGNATURE_BYTES])
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t size = SIGNATURE_BYTES;
    bool ok = context != NULL && EVP_DigestSignInit(context, NULL, NULL, NULL, key->pkey) == 1 &&
              EVP_DigestSign(context, signature, &size, bytes, len) == 1;

    EVP_MD_CTX_free(context);
    return ok;
}

bool key_verifies(const struct key *key, const void *bytes, size_t len,
                  const uint8_t signature[SIGNATURE_BYTES])
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context != NULL && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key->pkey) == 1 &&
              EVP_DigestVerify(context, signature, SIGNATURE_BYTES, bytes, len) == 1;

    EVP_MD_CTX_free(context);
    return ok;
}

bool secret_equal(const void *a, const void *b, size_t len)
{
    return CRYPTO_memcmp(a, b, len) == 0;
}

void secret_wipe(void *bytes, size_t len)
{
    OPENSSL_cleanse(bytes, len);
}

void crypto_errors_mark(void)
{
    ERR_set_mark();
}

void crypto_errors_drop(void)
{
    ERR_pop_to_mark();
}
