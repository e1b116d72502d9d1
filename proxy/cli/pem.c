#include "proxy/cli/pem.h"

#include "proxy/base/whole_file.h"
#include "verifier/base/base64.h"
#include "verifier/base/crypto.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FILE_BYTES = 4 * 1024 * 1024
};

static bool reject(const char *flag, const char *path, const char *why, struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot use %s %s: %s", flag, path, why);
}

/* Returns a reader of `text`, or NULL. */
static BIO *load(const char *flag, const char *path, struct buf *text, struct fault *fault)
{
    const int error = whole_file_read(path, FILE_BYTES, text);
    BIO *reader = NULL;

    if (error != 0)
        reject(flag, path, strerror(error), fault);
    else if (text->len > FILE_BYTES || strlen(buf_text(text)) != text->len)
        reject(flag, path, "it is not PEM text: convert it from DER, PKCS #12 or UTF-16", fault);
    else if (text->failed || (reader = BIO_new_mem_buf(buf_text(text), (int)text->len)) == NULL)
        reject(flag, path, "out of memory", fault);
    return reader;
}

/* Returns the first, if all are sound. */
static X509 *read_certificates(const char *flag, const char *path, struct buf *text,
                               struct fault *fault)
{
    BIO *reader = load(flag, path, text, fault);
    X509 *first, *next;
    bool damaged;

    if (reader == NULL)
        return NULL;
    first = PEM_read_bio_X509(reader, NULL, NULL, "");
    while (first != NULL && (next = PEM_read_bio_X509(reader, NULL, NULL, "")) != NULL)
        X509_free(next);
    damaged = ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE;
    ERR_clear_error();
    BIO_free(reader);
    if (first != NULL && !damaged)
        return first;
    X509_free(first);
    reject(flag, path, damaged ? "a certificate in it is damaged" : "it holds no PEM certificate",
           fault);
    return NULL;
}

static EVP_PKEY *read_key(const char *path, struct buf *text, struct fault *fault)
{
    BIO *reader = load("--tls-key", path, text, fault);
    bool locked = strstr(buf_text(text), "ENCRYPTED") != NULL;
    EVP_PKEY *key = NULL;

    if (reader != NULL &&
        (locked || (key = PEM_read_bio_PrivateKey(reader, NULL, NULL, "")) == NULL))
        reject("--tls-key", path,
               locked ? "it has a passphrase: remove that with `openssl pkey`"
                      : "it holds no PEM private key",
               fault);
    BIO_free(reader);
    return key;
}

bool pem_read_identity(const char *chain_path, const char *key_path, struct server_identity *out,
                       struct fault *fault)
{
    X509 *certificate = read_certificates("--tls-cert", chain_path, &out->chain, fault);
    EVP_PKEY *key = certificate != NULL ? read_key(key_path, &out->key, fault) : NULL;
    bool ok =
        key != NULL && (X509_check_private_key(certificate, key) == 1 ||
                        reject("--tls-key", key_path,
                               "it is not the key of the first certificate in --tls-cert", fault));

    EVP_PKEY_free(key);
    X509_free(certificate);
    return ok;
}

bool pem_read_pin(const char *chain_path, struct buf *pin, struct fault *fault)
{
    struct buf text = {0};
    X509 *certificate = read_certificates("--tls-cert", chain_path, &text, fault);
    unsigned char *key = NULL;
    const int len =
        certificate != NULL ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &key) : 0;

    if (len > 0) {
        const struct digest digest = digest_of(key, (size_t)len);

        buf_add_text(pin, "sha256//");
        base64_add(pin, digest.bytes, sizeof digest.bytes);
    }
    OPENSSL_free(key);
    X509_free(certificate);
    buf_free(&text);
    return certificate != NULL && ((len > 0 && !pin->failed) || FAULT_NO_MEMORY(fault));
}

bool pem_check_authorities(const char *path, struct fault *fault)
{
    struct buf text = {0};
    struct stat status;
    X509 *first;
    bool ok;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return reject("--ca-file", path, "it is not a regular file", fault);
    first = read_certificates("--ca-file", path, &text, fault);
    ok = first != NULL;
    X509_free(first);
    buf_free(&text);
    return ok;
}
