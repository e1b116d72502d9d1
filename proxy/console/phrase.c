#include "proxy/console/phrase.h"

#include "verifier/base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

struct range {
    uint32_t first, last;
};

static const struct range unseen[] = {{0xAD, 0xAD},     {0x200B, 0x200F}, {0x202A, 0x202E},
                                      {0x2060, 0x206F}, {0xFE00, 0xFE0F}, {0xFEFF, 0xFEFF}};
/* Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese and Korean do not set each word apart. */
static const struct range unspaced[] = {{0xE00, 0x109F},   {0x1780, 0x17FF}, {0x2E80, 0xA4CF},
                                        {0xAC00, 0xD7FF},  {0xF900, 0xFAFF}, {0xFF66, 0xFFDC},
                                        {0x20000, 0x3FFFF}};

static locale_t unicode;

static void open_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Gives this thread the C library's tables of letters, and returns the locale to put back. */
static locale_t use_unicode(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_unicode);
    return uselocale(unicode);
}

static bool is_among(uint32_t code, const struct range *ranges, size_t count)
{
    for (size_t i = 0; i < count && code >= ranges[i].first; i++) {
        if (code <= ranges[i].last)
            return true;
    }
    return false;
}

void phrase_fold(struct buf *out, const char *bytes, size_t len)
{
    const locale_t before = use_unicode();

    buf_clear(out);
    for (size_t at = 0; at < len;) {
        uint32_t code = (unsigned char)bytes[at];
        const size_t width = code < 0x80 ? 1 : utf8_char_len(bytes + at, len - at);
        char lower[4];

        if (width > 1)
            utf8_decode(bytes + at, &code);
        at += width > 0 ? width : 1;
        if (width == 0 || code <= ' ' || code == 0xA0 || iswspace(code)) {
            if (out->len > 0 && out->data[out->len - 1] != ' ')
                buf_add(out, " ", 1);
        } else if (!is_among(code, unseen, COUNT_OF(unseen))) {
            buf_add(out, lower, utf8_encode(towlower(code), lower));
        }
    }
    uselocale(before);
}

static bool is_letter(const struct phrase *phrase, const char *at)
{
    uint32_t code;

    utf8_decode(at, &code);
    return (iswalnum(code) && !is_among(code, unspaced, COUNT_OF(unspaced))) ||
           (phrase->is_name && (code == '-' || code == '_'));
}

static bool is_inside_word(const struct phrase *phrase, const struct buf *text, const char *at)
{
    const char *previous = at;

    if (at == text->data || at == text->data + text->len)
        return false;
    while ((*--previous & 0xC0) == 0x80)
        ;
    return is_letter(phrase, previous) && is_letter(phrase, at);
}

bool phrase_is_in(const struct phrase *phrase, const struct buf *folded)
{
    const locale_t before = use_unicode();
    const char *at = buf_text(folded), *end = at + folded->len;

    while ((at = memmem(at, (size_t)(end - at), phrase->text.data, phrase->text.len)) != NULL &&
           ((!phrase->open_start && is_inside_word(phrase, folded, at)) ||
            (!phrase->open_end && is_inside_word(phrase, folded, at + phrase->text.len)))) {
        /* The next try is in the next word, so that one long word is not tried at each letter. */
        do
            at++;
        while ((*at & 0xC0) == 0x80 || (!phrase->open_start && is_inside_word(phrase, folded, at)));
    }
    uselocale(before);
    return at != NULL;
}
