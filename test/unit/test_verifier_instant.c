/* The format's times against the C library's calendar. */
#include "test/unit/run_tests.h"

#include "verifier/base/instant.h"

#include <string.h>
#include <time.h>

/* Steps of a day less a second meet every date of one 400-year cycle, and every time of day. */
START_TEST(every_date_is_written_and_read_as_gmtime_has_it)
{
    for (time_t instant = -5000000000; instant < 7700000000; instant += 86399) {
        char wanted[INSTANT_TEXT_SIZE];
        char text[INSTANT_TEXT_SIZE];
        struct tm parts;
        int64_t read = 0;

        strftime(wanted, sizeof wanted, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&instant, &parts));
        if (strcmp(instant_format(instant, text), wanted) != 0 ||
            !instant_parse(wanted, strlen(wanted), &read) || read != instant)
            ck_abort_msg("%s is written as %s and read as %lld", wanted, text, (long long)read);
    }
}
END_TEST

static const char *const unreal[] = {
    "0000-01-01T00:00:00Z", "2100-02-29T00:00:00Z",      "2026-04-31T00:00:00Z",
    "2026-13-01T00:00:00Z", "2026-01-00T00:00:00Z",      "2026-12-31T23:59:60Z",
    "2026-01-01 00:00:00Z", "2026-01-01T00:00:00+00:00",
};

START_TEST(an_unreal_time_is_refused)
{
    int64_t read;

    ck_assert(!instant_parse(unreal[_i], strlen(unreal[_i]), &read));
}
END_TEST

int main(void)
{
    return RUN_TESTS(ONCE(every_date_is_written_and_read_as_gmtime_has_it),
                     EACH(an_unreal_time_is_refused, unreal));
}
