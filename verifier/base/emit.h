/* Writes JSON into a buffer, which keeps any error. Integers stay exact, and stored canonical
 * bytes can be set in as they are. Each call takes the member's key, or NULL inside an array or
 * for the outermost value, and adds the comma that it needs. */
#ifndef CORDON_VERIFIER_BASE_EMIT_H
#define CORDON_VERIFIER_BASE_EMIT_H

#include "verifier/base/digest.h"

/* Starts a value that the caller goes on to write. */
void emit_key(struct buf *out, const char *key);
/* Starts an object or array with '{' or '['; emit_close takes '}' or ']'. */
void emit_open(struct buf *out, const char *key, char bracket);
void emit_close(struct buf *out, char bracket);

void emit_raw(struct buf *out, const char *key, const char *json, size_t len);
/* UTF-8 text, or null for NULL. */
void emit_string(struct buf *out, const char *key, const char *text);
/* UTF-8 text that may hold NULs. */
void emit_text(struct buf *out, const char *key, const char *text, size_t len);
void emit_base64(struct buf *out, const char *key, const void *bytes, size_t len);
void emit_int(struct buf *out, const char *key, int64_t value);
void emit_bool(struct buf *out, const char *key, bool value);
void emit_digest(struct buf *out, const char *key, const struct digest *digest);
void emit_instant(struct buf *out, const char *key, int64_t instant);

#endif
