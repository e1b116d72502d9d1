/* Numbers as decimals: an integer, and the shortest that reads back as the same double. */
#ifndef CORDON_VERIFIER_BASE_DECIMAL_H
#define CORDON_VERIFIER_BASE_DECIMAL_H

#include "verifier/base/buf.h"

enum {
    DECIMAL_DIGITS_SIZE = 20
};

/* Writes the digits of a finite value that is not negative. Returns how many of them stand before
 * the point: 1 for 0 and for 2.5, and -2 for 0.0025. */
int decimal_shortest(double value, char digits[DECIMAL_DIGITS_SIZE]);
/* Writes what printf would, in a tenth of its time. */
void decimal_add(struct buf *out, int64_t number);
/* Reads 1 to 18 digits with no sign and no needless zero. */
MUST_USE bool decimal_read(const char *text, size_t len, uint64_t *out);

#endif
