#include "proxy/flow/allow.h"

#include "proxy/flow/words.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    PATTERN_MAX = 255,
    ANY_NAME = '\1', /* A kept pattern has these two for its wildcards, and ends in a NUL. */
    ANY_PATH = '\2',
};

bool allow_add(struct buf *patterns, const char *pattern)
{
    const struct span bare = words_bare((struct span){pattern, strlen(pattern)});

    for (size_t i = 0; i < bare.len; i++) {
        const size_t stars = strspn(bare.at + i, "*");
        const char byte = (char)tolower((unsigned char)bare.at[i]);

        buf_add(patterns, &(char){(char)(stars > 1 ? ANY_PATH : stars > 0 ? ANY_NAME : byte)}, 1);
        i += stars > 0 ? stars - 1 : 0;
    }
    buf_add(patterns, "", 1);
    return bare.len > 0 && bare.len <= PATTERN_MAX;
}

static bool is_wildcard(char symbol)
{
    return symbol == ANY_NAME || symbol == ANY_PATH;
}

/* Whether the text starts with a control character or white space, that of Unicode included. */
static bool is_blank(const char *at, size_t len)
{
    uint32_t code = (unsigned char)*at;

    if (code < 0x80 || utf8_char_len(at, len) == 0)
        return code <= ' ';
    utf8_decode(at, &code);
    return code <= 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
           code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000 || code == 0xFEFF;
}

static bool takes(char wildcard, unsigned char byte)
{
    return wildcard == ANY_NAME ? isalnum(byte) || strchr("._+-", byte) != NULL
                                : strchr(",;@<>", byte) == NULL;
}

/* Keeps each place in the pattern that the text so far can have reached, so it never backtracks. */
static bool matches(const char *pattern, size_t len, struct span text)
{
    bool reached[PATTERN_MAX + 2] = {true, is_wildcard(pattern[0])};
    size_t last = is_wildcard(pattern[0]); /* No later place has been reached. */

    /* Most patterns fail on their ending, which is quicker to try. */
    for (size_t back = 1; back <= len && !is_wildcard(pattern[len - back]); back++) {
        if (back > text.len ||
            tolower((unsigned char)text.at[text.len - back]) != (unsigned char)pattern[len - back])
            return false;
    }
    for (size_t i = 0; i < text.len; i++) {
        const unsigned char byte = (unsigned char)tolower((unsigned char)text.at[i]);
        const bool blank = is_blank(text.at + i, text.len - i);
        bool steps = false, any = false; /* `steps` is whether the place before leads here. */

        for (size_t place = 0; place <= len && (place <= last || steps); place++) {
            const bool was = reached[place], wild = is_wildcard(pattern[place]);

            reached[place] = steps || (was && wild && !blank && takes(pattern[place], byte));
            steps = wild ? reached[place] : was && byte == (unsigned char)pattern[place];
            any |= reached[place];
            last = reached[place] && place > last ? place : last;
        }
        if (!any)
            return false;
    }
    /* The text has lost any final slash, so it also fits a pattern that ends in one and more. */
    return reached[len] || (len >= 2 && reached[len - 2] && pattern[len - 2] == '/' &&
                            is_wildcard(pattern[len - 1]));
}

/* A server resolves ".." in any of its spellings, which leads out of what a pattern covers. */
static bool climbs(struct span value)
{
    unsigned dots = 0;
    bool plain = false; /* The segment has more than dots. */

    for (const char *at = value.at, *end = at + value.len; at < end;) {
        const char byte = words_decode(&at, end);

        if (byte == '/' || byte == '\\' || byte == '?' || byte == '#') {
            if (!plain && dots >= 2)
                return true;
            dots = plain = false;
        } else {
            dots += byte == '.';
            plain |= byte != '.';
        }
    }
    return !plain && dots >= 2;
}

bool allow_matches(const struct buf *patterns, struct span value)
{
    const struct span bare = words_bare(value);

    if (bare.len == 0 || bare.len > DESTINATION_MOST_BYTES)
        return false;
    for (size_t at = 0, len; at < patterns->len; at += len + 1) {
        if (matches(patterns->data + at, len = strlen(patterns->data + at), bare))
            return !climbs(bare);
    }
    return false;
}
