/* One witness, and the asking of it for one cosignature, as C2SP's tlog-witness has it. */
#ifndef CORDON_PROXY_LOG_WITNESS_H
#define CORDON_PROXY_LOG_WITNESS_H

#include "proxy/log/notary.h"
#include "verifier/evidence/note.h"

struct log_witness {
    struct notary notary;
    struct vkey key;
    struct buf vkey;  /* The same key as text. */
    int64_t cosigned; /* The greatest size for which its cosignature is known to be stored. */
    int64_t size;     /* The size that it is thought to be at. */
    int64_t asked;
    bool is_overtaken;  /* The last attempt found that another node had taken it past `asked`. */
    unsigned conflicts; /* Its answers of 409 since its last cosignature. */

    /* The rest is private. */
    struct job job;
    struct buf note;
    int64_t old, log_size;
    enum cosigning cosigning;
    struct cosignature cosignature;
};

/* Fills in a zeroed witness, but for its notary's `finished`. Returns NULL, or else what is wrong.
 */
MUST_USE const char *witness_init(struct log_witness *witness, const char *url, const char *vkey);
/* Begins an attempt to have it cosign the log's signed checkpoint of this size, which is copied. */
void witness_ask(struct log_witness *witness, int64_t size, const struct buf *note);
/* Reads the body of a 409. */
MUST_USE bool witness_read_size(const struct buf *body, int64_t *out);

#endif
