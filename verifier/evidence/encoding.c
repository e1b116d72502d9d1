#include "verifier/evidence/encoding.h"

#include "verifier/base/utf8.h"

#define AGAIN ": get the file again, byte for byte"
#define EM_DASH "\xe2\x80\x94"

enum {
    TAIL_BYTES = 4096, /* More than a signature's line. */
};

static const char as_utf16[] = "it was saved as UTF-16, as PowerShell's > does" AGAIN;
static const char as_other[] = "it was saved in another encoding than UTF-8" AGAIN;

/* Only a text is known to be UTF-16 without a byte order mark. */
static const char *by_start(struct source *file, bool is_text, bool *has_utf8_mark)
{
    struct buf start = {0};
    const bool is_wide = source_read(file, 0, 4, &start) &&
                         (is_text ? text_is_wide : text_has_wide_mark)(start.data, start.len);

    *has_utf8_mark = utf8_mark_len(buf_text(&start), start.len) > 0;
    buf_free(&start);
    return is_wide ? as_utf16 : NULL;
}

const char *encoding_of_bytes(struct source *file)
{
    bool has_mark;
    const char *cause = by_start(file, false, &has_mark);

    return has_mark ? "it was saved as text, with a byte order mark" AGAIN : cause;
}

/* The dash before a signature is all that a note has outside ASCII. Another encoding turns it into
 * other such bytes, or into question marks or a hyphen. */
static bool has_lost_its_dash(const char *line)
{
    return strncmp(line, EM_DASH, sizeof EM_DASH - 1) != 0 &&
           ((uint8_t)*line > '~' || *line == '?' || *line == '-');
}

const char *encoding_of_note(struct source *file)
{
    const uint64_t size = source_size(file);
    struct buf tail = {0};
    bool has_mark;
    const char *cause = by_start(file, true, &has_mark), *end;

    if (cause == NULL &&
        source_read(file, size > TAIL_BYTES ? size - TAIL_BYTES : 0, TAIL_BYTES, &tail)) {
        while (tail.len > 0 && strspn(&tail.data[tail.len - 1], " \t\r\n") > 0)
            tail.data[--tail.len] = '\0';
        if ((end = strrchr(tail.data, '\n')) != NULL)
            cause = has_lost_its_dash(end + 1) ? as_other : NULL;
        else if (strchr(tail.data, '\r') != NULL)
            cause = "it was saved with a CR alone at the end of each line" AGAIN;
    }
    buf_free(&tail);
    return cause;
}

/* Adds a line with LF for each CR LF, and for each CR alone. */
static void add_with_plain_ends(struct hasher *hasher, const char *line, size_t len)
{
    for (const char *end = line + len, *cr; line < end; line = cr + 1) {
        if ((cr = memchr(line, '\r', (size_t)(end - line))) == NULL) {
            hasher_add(hasher, line, (size_t)(end - line));
            return;
        }
        hasher_add(hasher, line, (size_t)(cr - line));
        hasher_add(hasher, "\n", cr + 1 == end || cr[1] != '\n');
    }
}

const char *encoding_of_digested(struct source *file, const struct digest *digest, bool is_utf8)
{
    bool has_mark, is_changed;
    const char *cause = by_start(file, is_utf8, &has_mark), *line;
    struct hasher hasher;
    size_t len;

    hasher_start(&hasher);
    source_seek(file, has_mark ? 3 : 0);
    for (is_changed = has_mark; cause == NULL && source_line(file, &line, &len);) {
        is_changed |= memchr(line, '\r', len) != NULL;
        add_with_plain_ends(&hasher, line, len);
        cause = is_utf8 && !utf8_is_well_formed(line, len) ? as_other : NULL;
    }
    const struct digest plain = hasher_end(&hasher);

    return cause == NULL && is_changed && digest_equal(&plain, digest)
               ? "it was saved with other line endings or a byte order mark, as git and editors "
                 "do on Windows" AGAIN
               : cause;
}
