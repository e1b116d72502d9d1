/* Ed25519 over a message that is too long to hold. OpenSSL takes a message in one piece, but all
 * that it does with it is to pass it to SHA-512, which it fetches by name. So it is given a
 * stand-in for the message, and a library context of its own whose only SHA-512 is the one below:
 * OpenSSL's, but fed the real pieces in place of the stand-in. Every check of the key and the
 * signature is still OpenSSL's. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "verifier/base/crypto.h"

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#define PROVIDER_NAME "cordon-pieces"

/* The provider's context. */
struct message {
    piece_reader *next;
    void *context;
    char stand_in;
    unsigned times_hashed;
};

struct hashing {
    struct message *message;
    SHA512_CTX state;
};

static void *hashing_new(void *message)
{
    struct hashing *hashing = calloc(1, sizeof *hashing);

    if (hashing != NULL)
        hashing->message = message;
    return hashing;
}

static int hashing_start(void *hashing, const OSSL_PARAM params[])
{
    (void)params;
    return SHA512_Init(&((struct hashing *)hashing)->state);
}

static int hashing_add(void *context, const unsigned char *bytes, size_t len)
{
    struct hashing *hashing = context;
    struct message *message = hashing->message;
    const void *piece;

    if ((const void *)bytes != &message->stand_in)
        return SHA512_Update(&hashing->state, bytes, len);
    do {
        if (!message->next(message->context, &piece, &len) ||
            SHA512_Update(&hashing->state, piece, len) != 1)
            return 0;
    } while (len > 0);
    message->times_hashed++;
    return 1;
}

static int hashing_end(void *hashing, unsigned char *out, size_t *len, size_t room)
{
    *len = SHA512_DIGEST_LENGTH;
    return room >= *len && SHA512_Final(out, &((struct hashing *)hashing)->state);
}

static int give_sizes(OSSL_PARAM params[])
{
    OSSL_PARAM *size = OSSL_PARAM_locate(params, OSSL_DIGEST_PARAM_SIZE);
    OSSL_PARAM *block = OSSL_PARAM_locate(params, OSSL_DIGEST_PARAM_BLOCK_SIZE);

    return (size == NULL || OSSL_PARAM_set_size_t(size, SHA512_DIGEST_LENGTH)) &&
           (block == NULL || OSSL_PARAM_set_size_t(block, SHA512_CBLOCK));
}

static const OSSL_ALGORITHM *give_algorithms(void *message, int operation, int *no_store)
{
    static const OSSL_DISPATCH functions[] = {
        {OSSL_FUNC_DIGEST_NEWCTX, (void (*)(void))hashing_new},
        {OSSL_FUNC_DIGEST_INIT, (void (*)(void))hashing_start},
        {OSSL_FUNC_DIGEST_UPDATE, (void (*)(void))hashing_add},
        {OSSL_FUNC_DIGEST_FINAL, (void (*)(void))hashing_end},
        {OSSL_FUNC_DIGEST_FREECTX, (void (*)(void))free},
        {OSSL_FUNC_DIGEST_GET_PARAMS, (void (*)(void))give_sizes},
        {0, NULL},
    };
    static const OSSL_ALGORITHM digests[] = {
        {"SHA2-512:SHA-512:SHA512", "provider=" PROVIDER_NAME, functions, NULL},
        {NULL, NULL, NULL, NULL},
    };

    (void)message;
    *no_store = 0;
    return operation == OSSL_OP_DIGEST ? digests : NULL;
}

static int start_provider(const OSSL_CORE_HANDLE *core, const OSSL_DISPATCH *offered,
                          const OSSL_DISPATCH **out, void **message)
{
    static const OSSL_DISPATCH functions[] = {
        {OSSL_FUNC_PROVIDER_TEARDOWN, (void (*)(void))free},
        {OSSL_FUNC_PROVIDER_QUERY_OPERATION, (void (*)(void))give_algorithms},
        {0, NULL},
    };

    (void)core;
    (void)offered;
    *out = functions;
    return (*message = calloc(1, sizeof(struct message))) != NULL;
}

static enum signature_status check(OSSL_LIB_CTX *library, struct message *message,
                                   const struct key *key, const uint8_t *signature)
{
    EVP_PKEY *pkey =
        EVP_PKEY_new_raw_public_key_ex(library, "ED25519", NULL, key->public, KEY_BYTES);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    enum signature_status status = SIGNATURE_UNCHECKED;

    if (pkey != NULL && context != NULL &&
        EVP_DigestVerifyInit_ex(context, NULL, NULL, library, NULL, pkey, NULL) == 1) {
        /* A library that hashed the stand-in itself would have checked the wrong message. */
        if (EVP_DigestVerify(context, signature, SIGNATURE_BYTES,
                             (const unsigned char *)&message->stand_in, 1) != 1)
            status = SIGNATURE_BAD;
        else if (message->times_hashed == 1)
            status = SIGNATURE_GOOD;
    }
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(pkey);
    return status;
}

static bool no_piece(void *context, const void **bytes, size_t *len)
{
    (void)context;
    *bytes = "";
    *len = 0;
    return true;
}

/* Whether OpenSSL asks for the pieces at all. If it does not, it finds even a good signature bad.
 * The trial has the curve's base point as its key and as its signature's first half. */
static bool asks_for_pieces(OSSL_LIB_CTX *library, struct message *message)
{
    uint8_t signature[SIGNATURE_BYTES] = {0};
    struct key key = {0};

    memset(key.public, 0x66, KEY_BYTES);
    key.public[0] = 0x58;
    memcpy(signature, key.public, KEY_BYTES);
    *message = (struct message){.next = no_piece};
    (void)check(library, message, &key, signature);
    return message->times_hashed == 1;
}

enum signature_status key_verifies_pieces(const struct key *key, piece_reader *next, void *context,
                                          const uint8_t signature[SIGNATURE_BYTES])
{
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    OSSL_PROVIDER *ours = NULL, *standard = NULL;
    enum signature_status status = SIGNATURE_UNCHECKED;

    if (library != NULL && OSSL_PROVIDER_add_builtin(library, PROVIDER_NAME, start_provider) == 1 &&
        (ours = OSSL_PROVIDER_load(library, PROVIDER_NAME)) != NULL &&
        (standard = OSSL_PROVIDER_load(library, "default")) != NULL &&
        EVP_set_default_properties(library, "?provider=" PROVIDER_NAME) == 1) {
        struct message *message = OSSL_PROVIDER_get0_provider_ctx(ours);

        *message = (struct message){.next = next, .context = context};
        status = check(library, message, key, signature);
        if (status == SIGNATURE_BAD && message->times_hashed == 0 &&
            !asks_for_pieces(library, message))
            status = SIGNATURE_UNCHECKED;
    }
    if (standard != NULL)
        OSSL_PROVIDER_unload(standard);
    if (ours != NULL)
        OSSL_PROVIDER_unload(ours);
    OSSL_LIB_CTX_free(library);
    return status;
}
