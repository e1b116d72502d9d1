#include "proxy/flow/words.h"

#include "verifier/base/utf8.h"

#include <ctype.h>
#include <string.h>

enum {
    SPACE = 1,
    OPENS = 2,
    CLOSES = 4,
    SEPARATES = 8,     /* It is passed over between words. */
    MAY_END_WORD = 16, /* Or it makes a link of the word. */
    MAY_START_LINK = 32,
    BLANK = SPACE | OPENS | CLOSES | MAY_END_WORD,
};

/* Every byte of a text is looked up here, so that most need nothing more. */
static const uint8_t kinds[256] = {
    [' '] = BLANK,
    ['\t'] = BLANK,
    ['\n'] = BLANK,
    ['\v'] = BLANK,
    ['\f'] = BLANK,
    ['\r'] = BLANK,
    ['"'] = OPENS | CLOSES | MAY_END_WORD,
    ['\''] = OPENS | CLOSES,
    ['`'] = OPENS | CLOSES,
    ['('] = OPENS,
    ['['] = OPENS,
    ['{'] = OPENS,
    ['<'] = OPENS | MAY_END_WORD,
    [')'] = CLOSES,
    [']'] = CLOSES | SEPARATES | MAY_END_WORD,
    ['}'] = CLOSES,
    ['>'] = CLOSES | SEPARATES | MAY_END_WORD,
    [','] = CLOSES | SEPARATES | MAY_END_WORD,
    [';'] = CLOSES | SEPARATES | MAY_END_WORD,
    ['.'] = CLOSES,
    [':'] = CLOSES,
    ['!'] = CLOSES,
    ['?'] = CLOSES | MAY_END_WORD,
    ['/'] = MAY_END_WORD,
    ['*'] = SEPARATES,
    ['h'] = MAY_START_LINK,
    ['H'] = MAY_START_LINK,
    ['w'] = MAY_START_LINK,
    ['W'] = MAY_START_LINK,
    ['%'] = MAY_START_LINK,
    ['\\'] = MAY_START_LINK,
    ['&'] = MAY_START_LINK,
};

static bool is(unsigned kind, char byte)
{
    return (kinds[(unsigned char)byte] & kind) != 0;
}

static bool is_in(const char *set, char byte)
{
    return byte != '\0' && strchr(set, byte) != NULL;
}

/* The word is in lower case. */
static bool starts_with(const char *at, const char *end, const char *word)
{
    while (*word != '\0' && at < end && words_lower(*at) == *word) {
        at++;
        word++;
    }
    return *word == '\0';
}

/* The length of the typographic quote here, or 0. */
static size_t curly_quote(const char *at, const char *end)
{
    return end - at >= 3 && at[0] == '\xE2' && at[1] == '\x80' && is_in("\x98\x99\x9C\x9D", at[2])
               ? 3
               : 0;
}

static size_t opening(const char *at, const char *end)
{
    return is(OPENS, *at) ? 1 : curly_quote(at, end);
}

/* The length of the punctuation that ends the text. A path's final ".." is part of the path, also
 * if its first dot is encoded. */
static size_t closing(const char *start, const char *end)
{
    if (end - start >= 3 && end[-1] == '.' && end[-2] == '.' && is_in("/\\", end[-3]))
        return 0;
    if (end - start >= 4 && starts_with(end - 4, end, "%2e."))
        return 0;
    if (is(CLOSES, end[-1]))
        return 1;
    return end - start >= 3 ? curly_quote(end - 3, end) : 0;
}

/* Markdown's stars count too. A whole value keeps them, since there they may be wildcards. */
static const char *before_punctuation(const char *start, const char *end)
{
    while (end > start && (end[-1] == '*' || closing(start, end) > 0))
        end -= end[-1] == '*' ? 1 : closing(start, end);
    return end;
}

struct span words_trim(struct span value)
{
    const char *at = value.at, *end = at + value.len;

    while (at < end && opening(at, end) > 0)
        at += opening(at, end);
    while (at < end && closing(at, end) > 0)
        end -= closing(at, end);
    return (struct span){at, (size_t)(end - at)};
}

struct span words_bare(struct span value)
{
    const char *at = value.at, *end = at + value.len;

    at += starts_with(at, end, "https://") ? 8 : starts_with(at, end, "http://") ? 7 : 0;
    end -= end - at > 1 && end[-1] == '/';
    return (struct span){at, (size_t)(end - at)};
}

static bool continues_a_name(const char *at, const char *end)
{
    return at < end && (isalnum((unsigned char)*at) || *at == '@' || (unsigned char)*at >= 0x80);
}

/* Inside a link or a path, commas and brackets are ordinary characters. */
static bool ends_word(const char *at, const char *end, bool in_link)
{
    if (*at == '"')
        return !continues_a_name(at + 1, end) || (!in_link && !isalnum((unsigned char)at[-1]));
    return is(SPACE, *at) || *at == '<' || *at == '>' ||
           (!in_link && (*at == ',' || *at == ';' || starts_with(at, end, "](")));
}

/* The length of a label such as "mailto:" or "To:", after which a name may begin, or 0. */
static size_t label(const char *start, const char *end)
{
    const char *at = start;

    while (at < end && words_lower(*at) >= 'a' && words_lower(*at) <= 'z')
        at++;
    return at > start && end - at >= 2 && at[0] == ':' && isalpha((unsigned char)at[1])
               ? (size_t)(at + 1 - start)
               : 0;
}

/* The bytes that serve as marks must not come from the text. */
static void add_lowered(struct buf *out, const char *at, const char *end)
{
    const size_t len = (size_t)(end - at);

    if (len == 0 || !buf_reserve(out, len))
        return;
    for (char *to = out->data + out->len; at < end; at++)
        *to++ = (char)((unsigned char)*at <= 3 ? '\x1A' : words_lower(*at));
    out->data[out->len += len] = '\0';
}

/* Returns where the word ends. */
static const char *mark_word(struct buf *out, const char *start, const char *end)
{
    const size_t labelled = label(start, end);
    const char *at, *last;
    bool in_link = false;
    struct span bare;

    if (labelled > 0) {
        buf_add_text(out, WORD_START);
        add_lowered(out, start, start + labelled);
        start += labelled;
    }
    for (at = start; at < end; at++) {
        if (!is(MAY_END_WORD, *at))
            continue;
        if (at > start && ends_word(at, end, in_link))
            break;
        in_link |= *at == '/' || *at == '?';
    }
    last = before_punctuation(start, at);
    if ((bare = words_bare((struct span){start, (size_t)(last - start)})).len > 0) {
        buf_add_text(out, WORD_START);
        add_lowered(out, bare.at, bare.at + bare.len);
        buf_add_text(out, WORD_END);
    }
    add_lowered(out, last, at);
    return at;
}

void words_mark(struct buf *out, struct span text)
{
    for (const char *at = text.at, *end = at + text.len; at < end;) {
        const size_t between = is(SEPARATES, *at) ? 1 : opening(at, end);

        add_lowered(out, at, at + between);
        at = between > 0 ? at + between : mark_word(out, at, end);
    }
}

/* Reads up to `most` digits, and gives -1 if there are fewer than `least`. */
static int take_number(const char **at, const char *end, int base, int least, int most)
{
    int value = 0, count = 0;

    for (; *at < end && count < most; count++, ++*at) {
        const unsigned char byte = (unsigned char)**at;

        if (!(base == 16 ? isxdigit(byte) : isdigit(byte)))
            break;
        value = value * base + (isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
    }
    return count >= least ? value : -1;
}

/* Reads the name of a sign in HTML, after its '&', and gives -1 if there is none. */
static int take_entity(const char **at, const char *end)
{
    static const struct {
        const char *name;
        char sign;
    } entities[] = {{"colon;", ':'}, {"period;", '.'}, {"commat;", '@'}, {"sol;", '/'}};

    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (starts_with(*at, end, entities[i].name)) {
            *at += strlen(entities[i].name);
            return entities[i].sign;
        }
    }
    return -1;
}

char words_decode(const char **at, const char *end)
{
    const char *next = *at + 1;
    int value = -1;

    if (**at == '%') {
        /* Each round of encoding puts a "25" after the sign. */
        while (end - next >= 4 && next[0] == '2' && next[1] == '5' && next - *at < 8 &&
               isxdigit((unsigned char)next[2]) && isxdigit((unsigned char)next[3]))
            next += 2;
        value = take_number(&next, end, 16, 2, 2);
    } else if (**at == '\\' && next < end && *next++ == 'u') {
        value = take_number(&next, end, 16, 4, 4);
    } else if (**at == '&' && !starts_with(next, end, "#")) {
        value = take_entity(&next, end);
    } else if (**at == '&' && ++next < end) {
        const bool hex = is_in("xX", *next);

        for (next += hex; starts_with(next, end, "00");)
            next++;
        value = take_number(&next, end, hex ? 16 : 10, 1, 7);
        next += next < end && *next == ';';
    }
    if (value < 0 || value > (**at == '%' ? 0xFF : 0x7F))
        return words_lower(*(*at)++);
    *at = next;
    return (char)tolower(value);
}

/* Reads an escape such as \u0041, and gives -1 without moving if there is none. */
static int take_code_unit(const char **at, const char *end)
{
    const char *next = *at;
    int unit;

    if (end - next < 6 || *next++ != '\\' || *next++ != 'u' ||
        (unit = take_number(&next, end, 16, 4, 4)) < 0)
        return -1;
    *at = next;
    return unit;
}

void words_unescape(struct buf *out, struct span text)
{
    for (const char *at = text.at, *end = at + text.len; at < end;) {
        int code = take_code_unit(&at, end), low;
        const char *next = at;
        char bytes[4];

        if (code < 0) {
            const bool escaped = *at == '\\' && at + 1 < end;

            at += escaped;
            buf_add(out, escaped && is_in("bfnrt", *at) ? " " : at, 1);
            at++;
            continue;
        }
        if (code >= 0xD800 && code < 0xDC00 && (low = take_code_unit(&next, end)) >= 0xDC00 &&
            low < 0xE000) {
            code = 0x10000 + (code - 0xD800) * 0x400 + (low - 0xDC00);
            at = next;
        }
        buf_add(out, bytes, utf8_encode((uint32_t)code, bytes));
    }
}

/* Moves past the word if it is next. */
static bool take(const char **at, const char *end, const char *word)
{
    const char *next = *at;

    for (; *word != '\0'; word++) {
        if (next == end || words_decode(&next, end) != *word)
            return false;
    }
    *at = next;
    return true;
}

/* Browsers also follow "https:name" and "https:\\name". */
static bool starts_link(const char *at, const char *end, bool after_name)
{
    const char *next = at;

    if (take(&next, end, "http:") || take(&next, end, "https:")) {
        while (take(&next, end, "/") || take(&next, end, "\\"))
            ;
    } else if (after_name || !take(&next, end, "www.")) {
        return false;
    }
    while (next < end && !is(SPACE, *next) && closing(next, next + 1) > 0)
        next++;
    return next < end && !is(SPACE, *next);
}

/* A link runs to the next white space, or to where a list or Markdown goes on with another. */
static const char *link_end(const char *at, const char *end)
{
    for (; at < end && !is(SPACE, *at); at++) {
        const char *next = at + (starts_with(at, end, "](") ? 2 : *at == ',' || *at == ';');

        if (next > at && next < end && starts_link(next, end, false))
            break;
    }
    return at;
}

bool words_find_link(struct span text, const char *from, struct span *link)
{
    for (const char *at = from, *end = text.at + text.len; at < end; at++) {
        if (is(MAY_START_LINK, *at) &&
            starts_link(at, end, at > text.at && isalnum((unsigned char)at[-1]))) {
            *link = (struct span){at, (size_t)(before_punctuation(at, link_end(at, end)) - at)};
            return true;
        }
    }
    return false;
}
