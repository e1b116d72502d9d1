/* Adds to verifier/base/emit.h the values that only a producer writes: bodies, graphs, entries,
 * fractions and whatever cJSON has parsed. */
#ifndef CORDON_JOURNAL_EMIT_H
#define CORDON_JOURNAL_EMIT_H

#include "verifier/base/emit.h"
#include "verifier/format/entry.h"

#include <cJSON.h>

/* A message's bytes: the member "body" when they are UTF-8 text, else "bodyBase64". */
void emit_body(struct buf *out, const struct buf *body);
/* No less than emit_body adds, and only a few bytes more. */
size_t emit_body_size(const struct buf *body);
/* Both write null for a NaN. emit_real is exact, and emit_figure rounds to six decimals. */
void emit_real(struct buf *out, const char *key, double value);
void emit_figure(struct buf *out, const char *key, double value);
void emit_edges(struct buf *out, const char *key, const struct graph *graph,
                const struct names *agents);
/* The members "seq", "digest" and "entry". */
void emit_entry(struct buf *out, const struct shaped_entry *shaped);

/* A parsed value in the canonical form of RFC 8785. */
void emit_canonical(struct buf *out, const char *key, const cJSON *value);
/* The digest of that form. False when memory runs out. */
MUST_USE bool canonical_digest(const cJSON *value, struct digest *out);

#endif
