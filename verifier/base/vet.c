#include "verifier/base/vet.h"

#include "verifier/base/scan.h"
#include "verifier/base/utf8.h"

#include <inttypes.h>
#include <stdio.h>

static void explain(const struct scanner *scanner, const char *text, size_t len,
                    struct vet_error *error)
{
    bool scanned = scanner->status == SCAN_OK;
    const char *at = scanned ? scanner->flaw_at : scanner->at;
    size_t mark = utf8_mark_len(text, len);
    struct text_position position = {1, 1};

    if (len > 0)
        text_position_advance(&position, text + mark, (size_t)(at - text) - mark);
    if (scanned)
        error->kind = VET_AMBIGUOUS;
    else if (scanner->status == SCAN_SYNTAX)
        error->kind = VET_SYNTAX;
    else
        error->kind = scanner->status == SCAN_TOO_DEEP ? VET_TOO_DEEP : VET_NO_MEMORY;
    (void)snprintf(error->detail, sizeof error->detail,
                   "line %" PRIu64 ", column %" PRIu64 ": %.140s", position.line, position.column,
                   scanned ? scanner->flaw_text : scanner->problem);
}

bool json_vet(const char *text, size_t len, struct vet_options options, struct vet_error *error)
{
    struct scanner scanner = {0};
    struct scan_options scan = {
        .flaws = FLAW_REPEATED_KEY | FLAW_NUL_IN_KEY,
        .max_depth = options.max_depth,
        .discard = true,
    };

    if (!options.nul_in_values)
        scan.flaws |= FLAW_NUL_IN_VALUE;
    if (!options.lone_surrogates)
        scan.flaws |= FLAW_LONE_SURROGATE;
    bool good = scan_document(&scanner, text, len, scan) && scanner.flaw == FLAW_NONE;
    if (!good)
        explain(&scanner, text, len, error);
    scanner_free(&scanner);
    return good;
}

bool utf8_is_valid(const char *bytes, size_t len)
{
    for (size_t at = 0; at < len;) {
        size_t step = utf8_char_len(bytes + at, len - at);
        if (step == 0)
            return false;
        at += step;
    }
    return true;
}
