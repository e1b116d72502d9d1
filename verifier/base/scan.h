/* The one JSON scanner. It reads a value from memory into a flat array of nodes, and notes the
 * first flaw: something that is JSON, or nearly, but that the caller will not have. */
#ifndef CORDON_VERIFIER_BASE_SCAN_H
#define CORDON_VERIFIER_BASE_SCAN_H

#include "verifier/base/buf.h"
#include "verifier/base/node.h"

enum {
    SCAN_MAX_DEPTH = 128,
    SCAN_MAX_NODES = 1 << 24,
    /* Text that was cut short fails, if at all, within this many bytes of its end. */
    SCAN_LOOKAHEAD = 16,
};

#define SCAN_CUT_SHORT "the text ends too soon"
#define SCAN_TRAILING_TEXT "there is more text after the value"
#define SCAN_NO_KEY "expected a member's name in double quotes"

enum flaw {
    FLAW_NONE = 0,
    FLAW_NOT_INTEGER = 1 << 0,
    FLAW_BIG_INTEGER = 1 << 1,
    FLAW_NOT_PRINTABLE = 1 << 2,
    FLAW_REPEATED_KEY = 1 << 3,
    FLAW_LONE_SURROGATE = 1 << 4,
    FLAW_NUL_IN_KEY = 1 << 5,
    FLAW_NUL_IN_VALUE = 1 << 6,
};

struct scan_options {
    unsigned flaws; /* The flaws to look for. */
    unsigned max_depth;
    bool non_finite; /* NaN and Infinity are numbers rather than syntax errors. */
    bool discard;    /* Checks only: what an array or object holds is not kept. */
};

enum scan_status {
    SCAN_OK,
    SCAN_SYNTAX,
    SCAN_TOO_DEEP,
    SCAN_TOO_LARGE,
    SCAN_NO_MEMORY,
};

/* All zeros is ready for use. It keeps its memory between scans. What a scan yields points into
 * the text, and lasts until the next scan. */
struct scanner {
    struct node *nodes; /* After SCAN_OK, the first is the value. */
    const char *start;  /* The value's first byte. */
    const char *at;     /* The byte after the value, or else the one at fault. */
    bool verbatim;      /* But for any flaw, the bytes from `start` to `at` are canonical. */
    enum scan_status status;
    char problem[80]; /* Unless SCAN_OK: the cause. */
    enum flaw flaw;
    const char *flaw_at;
    char flaw_text[160];
    struct buf unescaped;

    /* The rest is the scanner's own. */
    struct scan_options options;
    const char *end;
    size_t count;
    size_t cap;
    size_t key; /* The node that names the member being read, for a flaw's text, or else 0. */
    struct buf keys;
};

/* The options of the format's canonical subset. */
struct scan_options scan_canonical(void);
/* Reads the value that the text starts with, after any white space. */
MUST_USE bool scan_value(struct scanner *scanner, const char *text, size_t len,
                         struct scan_options options);
/* The same for a text that holds nothing else. A byte order mark is skipped. */
MUST_USE bool scan_document(struct scanner *scanner, const char *text, size_t len,
                            struct scan_options options);
/* Reads the one character or escape that this part of a string starts with. Its bytes are then
 * in `unescaped`. */
MUST_USE bool scan_character(struct scanner *scanner, const char *text, size_t len);
void scanner_free(struct scanner *scanner);
/* The first byte that is not white space, or `end`. */
const char *scan_skip_space(const char *at, const char *end);

#endif
