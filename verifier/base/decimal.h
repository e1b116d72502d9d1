/* The shortest decimal that reads back as the same double. */
#ifndef CORDON_VERIFIER_BASE_DECIMAL_H
#define CORDON_VERIFIER_BASE_DECIMAL_H

enum {
    DECIMAL_DIGITS_SIZE = 20
};

/* Writes the digits of a finite value that is not negative. Returns how many of them stand before
 * the point: 1 for 0 and for 2.5, and -2 for 0.0025. */
int decimal_shortest(double value, char digits[DECIMAL_DIGITS_SIZE]);

#endif
