#include "verifier/base/decimal.h"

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

/* Writes the digits so that the last stands before `end`, and returns the first. */
static char *put_digits(uint64_t number, char *end)
{
    do {
        *--end = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    return end;
}

void decimal_add(struct buf *out, int64_t number)
{
    char text[20], *end = text + sizeof text;
    char *first = put_digits(number < 0 ? -(uint64_t)number : (uint64_t)number, end);

    if (number < 0)
        *--first = '-';
    buf_add(out, first, (size_t)(end - first));
}

/* No two decimals of at most 15 digits read back as the same double. So a whole number of
 * millionths below 10^15 that reads back is the shortest, once its last zeros are gone. */
static int of_millionths(uint64_t millionths, char digits[DECIMAL_DIGITS_SIZE])
{
    char text[DECIMAL_DIGITS_SIZE], *end = text + sizeof text;
    const char *first = put_digits(millionths, end);
    int point = millionths > 0 ? (int)(end - first) - 6 : 1;

    while (end - first > 1 && end[-1] == '0')
        end--;
    memcpy(digits, first, (size_t)(end - first));
    digits[end - first] = '\0';
    return point;
}

int decimal_shortest(double value, char digits[DECIMAL_DIGITS_SIZE])
{
    char text[32];
    int count = 1;
    const uint64_t millionths = value < 1e9 ? (uint64_t)(value * 1e6 + 0.5) : 0;

    if ((double)millionths / 1e6 == value)
        return of_millionths(millionths, digits);
    while (!fits(value, count, text, sizeof text))
        count++;
    (void)snprintf(digits, DECIMAL_DIGITS_SIZE, "%c%.*s", text[0], count - 1, text + 2);
    return (int)strtol(strchr(text, 'e') + 1, NULL, 10) + 1;
}

bool decimal_read(const char *text, size_t len, uint64_t *out)
{
    if (len == 0 || len > 18 || (len > 1 && text[0] == '0'))
        return false;
    *out = 0;
    for (size_t i = 0; i < len; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        *out = *out * 10 + (uint64_t)(text[i] - '0');
    }
    return true;
}
