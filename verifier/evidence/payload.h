/* An envelope's payload, which is decoded from the file a block at a time, whenever it is needed.
 * The first reading of a block leaves its digest, and each later one must match that. So all
 * readers get the same bytes, whatever happens to the file meanwhile. */
#ifndef CORDON_VERIFIER_EVIDENCE_PAYLOAD_H
#define CORDON_VERIFIER_EVIDENCE_PAYLOAD_H

#include "verifier/base/source.h"

/* Starts zeroed. A call that fails has set `not_base64`, or else the file's error. */
struct payload {
    struct source *file;
    uint64_t len;
    bool not_base64;

    /* The rest is private. */
    uint64_t start;  /* The offset of its text in the file. */
    uint64_t digits; /* The length of that text, unescaped. */
    size_t block_size;
    size_t block_count;
    size_t blocks_seen;
    struct mark *marks; /* One for the start of each block, and one for the end. */
    size_t skip;
    struct buf first; /* The first block is read only once. */
    struct buf block;
    size_t held; /* The number of the block in `block`, or 0. */
};

/* DSSE allows either alphabet, padded or not. Decodes in place. */
MUST_USE bool payload_decode(struct buf *text);

/* Measures the string whose opening quote was just taken from the file, and goes past it. The file
 * is borrowed. payload_digest will leave out the first `skip` bytes, at most a few KiB. */
MUST_USE bool payload_find(struct payload *payload, struct source *file, size_t skip);
/* The bytes from `offset` to the end of their block, until the next call. None at the end. */
MUST_USE bool payload_piece(struct payload *payload, uint64_t offset, const char **bytes,
                            size_t *len);
/* Reads whatever has not yet been read, to see that it is base64. */
MUST_USE bool payload_finish(struct payload *payload);
/* The digest of the bytes from `skip` up to `end`, at the cost of one block. */
MUST_USE bool payload_digest(struct payload *payload, uint64_t end, struct digest *out);
/* Opens `len` of its bytes as a text of their own, which borrows the payload. */
void payload_open(struct payload *payload, uint64_t offset, uint64_t len, struct source *source);
void payload_free(struct payload *payload);

#endif
