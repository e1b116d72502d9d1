/* The fields of a protocol buffer. A message is its fields in any order. */
#ifndef CORDON_PROXY_TELEMETRY_PROTOBUF_H
#define CORDON_PROXY_TELEMETRY_PROTOBUF_H

#include "verifier/base/buf.h"

void protobuf_add_varint(struct buf *out, unsigned field, uint64_t value);
void protobuf_add_fixed64(struct buf *out, unsigned field, uint64_t value);
void protobuf_add_bytes(struct buf *out, unsigned field, const void *bytes, size_t len);
/* A reader rejects a whole message for one string that is not UTF-8. So each stray byte becomes a
 * question mark, and the text is cut between two characters, to at most `most` bytes. */
void protobuf_add_text(struct buf *out, unsigned field, const char *text, size_t most);

/* What is added between these two is the field's content. The first returns the second's `mark`. */
size_t protobuf_open(struct buf *out, unsigned field);
void protobuf_close(struct buf *out, size_t mark);

/* A field that has been read: a number, or bytes that it borrows. The other is zero. */
struct protobuf_value {
    uint64_t number;
    const uint8_t *at;
    size_t len;
};

/* The last such field among the bytes of `message`. All zeros if it has none or is malformed. */
struct protobuf_value protobuf_find(struct protobuf_value message, unsigned field);

#endif
