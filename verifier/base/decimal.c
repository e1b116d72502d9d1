#include "verifier/base/decimal.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether the value reads back from this many digits, which it leaves in `text` as by %e. */
static bool fits(double value, int digits, char *text, size_t size)
{
    char *last;

    (void)snprintf(text, size, "%.*e", digits - 1, value);
    last = strchr(text, 'e') - 1;
    /* Doubles lie closer together below a power of two, so there the decimal above may read back
     * although the nearer one below does not. */
    if (strtod(text, NULL) < value && *last != '9')
        (*last)++;
    return strtod(text, NULL) == value;
}

int decimal_shortest(double value, char digits[DECIMAL_DIGITS_SIZE])
{
    char text[32];
    int count = 1;

    while (!fits(value, count, text, sizeof text))
        count++;
    (void)snprintf(digits, DECIMAL_DIGITS_SIZE, "%c%.*s", text[0], count - 1, text + 2);
    return (int)strtol(strchr(text, 'e') + 1, NULL, 10) + 1;
}
