/* Makes a stranger's text fit for a message: short, and printable ASCII only. */
#ifndef CORDON_VERIFIER_BASE_QUOTE_H
#define CORDON_VERIFIER_BASE_QUOTE_H

#include "verifier/base/base.h"

/* Returned by value, so that quote(...).text can stand among printf's arguments. */
struct quoted {
    char text[80];
};

/* Other bytes become \xNN, and a long text ends in "...". */
struct quoted quote_bytes(const char *bytes, size_t len);
struct quoted quote_text(const char *text);

#endif
