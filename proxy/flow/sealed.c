#include "proxy/flow/sealed.h"

#include "proxy/base/cipher.h"
#include "proxy/base/content_key.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LABEL_BYTES = 64
};

static const char *label_of(struct fact_key key, char out[LABEL_BYTES])
{
    snprintf(out, LABEL_BYTES, "%s %" PRId64, key.kind, key.number);
    return out;
}

void sealed_put(struct run *run, struct fact_key key, const struct buf *value)
{
    struct buf sealed = {.failed = value->failed};
    char label[LABEL_BYTES];

    cipher_seal(content_key(), label_of(key, label), value->data, value->len, &sealed);
    queue_put(run_queue(run), key, &sealed);
}

bool sealed_open(const struct fact *fact, struct buf *out)
{
    char label[LABEL_BYTES];

    return cipher_open(content_key(), label_of(fact->key, label), fact->value, fact->len, out);
}
