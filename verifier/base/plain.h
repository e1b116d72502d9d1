/* Plain text is printable ASCII other than the quote and the backslash. It stands in a JSON string
 * as it is, and makes up most of any file. */
#ifndef CORDON_VERIFIER_BASE_PLAIN_H
#define CORDON_VERIFIER_BASE_PLAIN_H

#include "verifier/base/node.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum {
    PLAIN_LONGEST = 4096 /* Of a string that plain_value reads. */
};

/* The first byte that is not plain, or `end`. Each term below sets the top bit of the bytes that it
 * is looking for, among sixteen or eight at a time. */
static inline const char *plain_end(const char *at, const char *end)
{
#ifdef __SSE2__
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)at);
        /* Adding one makes DEL negative, as a byte past ASCII is, or else zero. */
        __m128i odd = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        unsigned stops = (unsigned)_mm_movemask_epi8(_mm_or_si128(odd, marks));
        if (stops != 0)
            return at + __builtin_ctz(stops);
    }
#else
    for (; end - at >= 8; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t stops =
            (word | (word + EACH_BYTE(1)) | (word - EACH_BYTE(' ')) |
             ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) | ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1))) &
            EACH_BYTE(0x80);
        if (stops != 0)
            return at + __builtin_ctzll(stops) / 8;
    }
#endif
    while (at < end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    return at;
}

/* Reads a plain string, a boolean or a count of at most 15 digits, as the scanner would. Returns
 * the byte after it, which the caller must find to be a comma or a bracket, or else NULL. */
static inline const char *plain_value(const char *at, const char *end, struct node *node)
{
    const char *after = at;
    int64_t count = 0;

    if (at == end)
        return NULL;
    if (*at == '"') {
        after = plain_end(++at, end);
        *node = (struct node){.type = NODE_STRING, .len = (uint32_t)(after - at), .text = at};
        return after < end && *after == '"' && after - at <= PLAIN_LONGEST ? after + 1 : NULL;
    }
    if (end - at >= 5 && (memcmp(at, "true", 4) == 0 || memcmp(at, "false", 5) == 0)) {
        *node = (struct node){.type = *at == 't' ? NODE_TRUE : NODE_FALSE};
        return at + (*at == 't' ? 4 : 5);
    }
    for (; after < end && after - at < 15 && *after >= '0' && *after <= '9'; after++)
        count = count * 10 + (*after - '0');
    *node = (struct node){.type = NODE_INTEGER, .integer = count};
    return after > at && (*at != '0' || after == at + 1) ? after : NULL;
}

#endif
