#include "verifier/base/instant.h"

#include <string.h>

enum {
    DAY = 86400,
    DAYS_BEFORE_1970 = 719162,
    DAYS_IN_400_YEARS = 146097,
};

/* A zero stands for any digit. The pattern itself is not a valid instant. */
static const char pattern[INSTANT_TEXT_SIZE] = "0000-00-00T00:00:00Z";

/* Days from 1970 to the first of the month. Month 13 is the end of the year. */
static int64_t month_start(int64_t year, int64_t month)
{
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    uint32_t februaries = (uint32_t)(month > 2 ? year : year - 1);
    int64_t leap_days = februaries / 4 - februaries / 100 + februaries / 400;

    return (year - 1) * 365 + leap_days + before[month - 1] - DAYS_BEFORE_1970;
}

static int64_t get_pair(const char *text)
{
    return (text[0] - '0') * 10 + (text[1] - '0');
}

static void put_pair(char *text, int64_t value)
{
    text[0] = (char)('0' + value / 10);
    text[1] = (char)('0' + value % 10);
}

/* The loop has no branch, so that the compiler looks at sixteen bytes at once. */
static inline bool fits_pattern(const char *text, size_t first)
{
    static const uint8_t leeway[] = {9, 9, 9, 9, 0, 9, 9, 0, 9, 9, 0, 9, 9, 0, 9, 9, 0, 9, 9, 0};
    uint8_t flawed = 0;

    for (size_t i = 0; i < 16; i++)
        flawed |= (uint8_t)(text[first + i] - pattern[first + i]) > leeway[first + i];
    return flawed == 0;
}

bool instant_parse(const char *text, size_t len, int64_t *out)
{
    if (len != sizeof pattern - 1 || !fits_pattern(text, 0) || !fits_pattern(text, 4))
        return false;
    int64_t year = get_pair(text) * 100 + get_pair(text + 2);
    int64_t month = get_pair(text + 5);
    int64_t day = get_pair(text + 8);
    int64_t hour = get_pair(text + 11);
    int64_t minute = get_pair(text + 14);
    int64_t second = get_pair(text + 17);
    if (year < 1 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59)
        return false;
    int64_t days = month_start(year, month) + day - 1;
    if (day > 28 && days >= month_start(year, month + 1))
        return false;
    *out = days * DAY + hour * 3600 + minute * 60 + second;
    return true;
}

char *instant_format(int64_t instant, char text[INSTANT_TEXT_SIZE])
{
    int64_t first = month_start(1, 1) * DAY;

    memcpy(text, pattern, sizeof pattern);
    if (instant < first || instant >= month_start(10000, 1) * DAY)
        return text;
    int64_t seconds = (instant - first) % DAY;
    int64_t days = (instant - first) / DAY - DAYS_BEFORE_1970;
    /* This guess is right, or one too low. */
    int64_t year = 1 + (days + DAYS_BEFORE_1970) * 400 / DAYS_IN_400_YEARS;
    if (days >= month_start(year + 1, 1))
        year++;
    int64_t month = 1;
    while (month < 12 && days >= month_start(year, month + 1))
        month++;
    put_pair(text, year / 100);
    put_pair(text + 2, year % 100);
    put_pair(text + 5, month);
    put_pair(text + 8, days - month_start(year, month) + 1);
    put_pair(text + 11, seconds / 3600);
    put_pair(text + 14, seconds / 60 % 60);
    put_pair(text + 17, seconds % 60);
    return text;
}
