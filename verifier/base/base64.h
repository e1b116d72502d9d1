/* Base64, as RFC 4648 has it. */
#ifndef CORDON_VERIFIER_BASE_BASE64_H
#define CORDON_VERIFIER_BASE_BASE64_H

#include "verifier/base/buf.h"

void base64_add(struct buf *out, const void *bytes, size_t len);
/* In place. False, with the buffer spoiled, unless it is exactly what base64_add would write. */
MUST_USE bool base64_decode(struct buf *text);
/* False unless the text is that of exactly `size` bytes, which are at most 96. */
MUST_USE bool base64_decode_exactly(const char *text, size_t len, void *out, size_t size);

#endif
