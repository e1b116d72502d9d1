/* What the fuzz targets share. An input is a series of parts, with a form feed between them. */
#ifndef CORDON_TEST_FUZZ_FUZZ_H
#define CORDON_TEST_FUZZ_FUZZ_H

#include "verifier/base/buf.h"

enum {
    MOST_PARTS = 24
};

/* Each target has one. Parts that the input lacks are empty; the last takes all that is left. */
void fuzz(struct buf parts[MOST_PARTS], size_t count);

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition))
_Noreturn void check_failed(const char *condition);

bool same_bytes(const struct buf *a, const char *bytes, size_t len);
bool is_json(const struct buf *text);
/* A copy with no room behind it but for its NUL, so that ASan sees a read past the end. */
struct buf tight_copy(const void *bytes, size_t len);
/* The path of a file in memory, which holds these bytes until the next call. */
const char *as_file(const struct buf *bytes);

#endif
