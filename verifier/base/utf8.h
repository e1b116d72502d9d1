/* UTF-8, and positions in text as an editor shows them. */
#ifndef CORDON_VERIFIER_BASE_UTF8_H
#define CORDON_VERIFIER_BASE_UTF8_H

#include "verifier/base/base.h"

/* The length of the well-formed character that the bytes start with, or 0. */
size_t utf8_char_len(const char *bytes, size_t len);
bool utf8_is_well_formed(const char *bytes, size_t len);
/* Reads a character that is well formed, or that utf8_encode wrote, and returns its length. */
size_t utf8_decode(const char *bytes, uint32_t *code);
/* Writes one to four bytes, and returns how many. */
size_t utf8_encode(uint32_t code, char *out);
/* The length of the byte order mark that the bytes start with, or 0. */
size_t utf8_mark_len(const char *bytes, size_t len);

/* Whether they start with the byte order mark of UTF-16 or UTF-32. */
bool text_has_wide_mark(const char *bytes, size_t len);
/* Whether a text that starts with an ASCII character is in one of those, with or without a mark. */
bool text_is_wide(const char *bytes, size_t len);

/* Both count from 1; columns count characters. */
struct text_position {
    uint64_t line;
    uint64_t column;
};

void text_position_advance(struct text_position *position, const char *bytes, size_t len);

#endif
