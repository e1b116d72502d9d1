#include "proxy/base/signer.h"

#include "verifier/source.h"

#include <openssl/crypto.h>
#include <time.h>

static struct {
    const char *folder;
    const char *supplied;
    struct key current;
    time_t read_at;
} signer;

void signer_choose(const char *folder, const char *supplied)
{
    signer.folder = folder;
    signer.supplied = supplied;
}

bool signer_load(struct key *key, struct fault *fault)
{
    struct buf path = {0}, pem = {0};
    struct source source;
    const char *error;

    if (signer.supplied != NULL)
        buf_add_text(&path, signer.supplied);
    else
        buf_printf(&path, "%s/" SIGNER_FILE, signer.folder);
    source_open(&source, buf_text(&path));
    error = source_read_all(&source, &pem) ? key_read(key, &pem, true) : source.error;
    if (error != NULL)
        fault_set(fault, FAULT_UNAVAILABLE, "the signing key %s %s (see --signing-key)",
                  buf_text(&path), error);
    source_close(&source);
    OPENSSL_cleanse(pem.data, pem.len);
    buf_free(&pem);
    buf_free(&path);
    return error == NULL;
}

const struct key *signer_current(void)
{
    struct key key = {0};

    if (signer.read_at != time(NULL) && signer_load(&key, &(struct fault){0})) {
        key_free(&signer.current);
        signer.current = key;
        signer.read_at = time(NULL);
    } else {
        key_free(&key);
    }
    return signer.current.pkey != NULL ? &signer.current : NULL;
}
