/* The command line's flag parser. */
#include "proxy/cli/flags.h"
#include "test/unit/run_tests.h"

#include <stdlib.h>
#include <string.h>

static size_t number;
static const char *text;
static bool on;

static const struct flag flags[] = {
    {"--size", "SIZE", &flag_size, &number, 2, (size_t)2 << 30, ""},
    {"--count", "N", &flag_count, &number, 2, 9, ""},
    {"--text", "TEXT", &flag_text, &text, .help = ""},
    {"--address", "HOST:PORT", &flag_address, &text, .help = ""},
    {"--url", "URL", &flag_url, &text, .help = ""},
    {"--on", NULL, &flag_switch, &on, .help = ""},
    {0},
};

/* Each leaves its `number`, its `text` and its `operand`, and nothing else. */
static const struct {
    char *arguments[5];
    size_t number;
    const char *text;
    const char *operand;
    bool on;
} accepted[] = {
    {{"--size", "1000"}, .number = 1000},
    {{"--size=3k"}, .number = 3072},
    {{"--size", "16M"}, .number = 16777216},
    {{"--size", "2G"}, .number = 2147483648},
    {{"--count=2", "--count", "9"}, .number = 9},
    {{"--text=--a=b"}, .text = "--a=b"},
    {{"--address", "[::1]:0"}, .text = "[::1]:0"},
    {{"--url", "https://proxy.test/in"}, .text = "https://proxy.test/in"},
    {{"--on", "-run"}, .operand = "-run", .on = true},
    {{"--", "--help"}, .operand = "--help"},
};

START_TEST(a_value_reaches_its_target)
{
    struct buf error = {0};
    const char *operand = NULL;

    number = 0;
    text = NULL;
    on = false;
    ck_assert_int_eq(flags_read(flags, accepted[_i].arguments, &operand, &error), FLAGS_READ);
    ck_assert_uint_eq(number, accepted[_i].number);
    ck_assert_pstr_eq(text, accepted[_i].text);
    ck_assert_pstr_eq(operand, accepted[_i].operand);
    ck_assert(on == accepted[_i].on);
}
END_TEST

static const struct {
    char *arguments[3];
    const char *cause;
} refused[] = {
    {{"--siz", "5"}, "no flag --siz"},
    {{"--size"}, "--size needs a value"},
    {{"--text="}, "--text needs a value"},
    {{"--text", "--on"}, "--text needs a value"},
    {{"--on=false"}, "--on takes no value"},
    {{"--size", "1"}, "from 2 to 2G, not \"1\""},
    {{"--size", "2049M"}, "--size takes"},
    {{"--size", "17179869185G"}, "--size takes"}, /* 1G, were it to wrap. */
    {{"--size", "K"}, "--size takes"},
    {{"--size", "1.5M"}, "--size takes"},
    {{"--count", "10"}, "from 2 to 9"},
    {{"--count", "1K"}, "--count takes"},
    {{"--address", "7420"}, "HOST:PORT"},
    {{"--address", ":7420"}, "HOST:PORT"},
    {{"--address", "[::1:7420"}, "HOST:PORT"},
    {{"--address", "localhost:65536"}, "HOST:PORT"},
    {{"--url", "proxy.test"}, "--url takes"},
    {{"--url", "http:///in"}, "--url takes"},
    {{"one", "two"}, "unexpected argument \"two\""},
};

START_TEST(a_mistake_is_named)
{
    struct buf error = {0};
    const char *operand = NULL;

    ck_assert_int_eq(flags_read(flags, refused[_i].arguments, &operand, &error), FLAGS_WRONG);
    ck_assert_msg(strstr(buf_text(&error), refused[_i].cause) != NULL, "%s", buf_text(&error));
    buf_free(&error);
}
END_TEST

START_TEST(help_outranks_mistakes_and_leaves_the_defaults)
{
    struct buf error = {0};

    number = 5;
    ck_assert_int_eq(
        flags_read(flags, (char *[]){"--count=2", "--x", "--help", NULL}, NULL, &error),
        FLAGS_HELP);
    ck_assert_uint_eq(number, 5);
}
END_TEST

START_TEST(a_switch_is_true_or_false_in_the_environment)
{
    char *none[] = {NULL};
    struct buf error = {0};

    on = false;
    setenv("CORDON_ON", "false", 1);
    ck_assert(flags_read_environment(flags, flags, none, &error) && !on);
    setenv("CORDON_ON", "true", 1);
    ck_assert(flags_read_environment(flags, flags, none, &error) && on);
    setenv("CORDON_ON", "no", 1);
    ck_assert(!flags_read_environment(flags, flags, none, &error));
    ck_assert_str_eq(buf_text(&error), "CORDON_ON takes true or false, not \"no\"");
    unsetenv("CORDON_ON");
    buf_free(&error);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(a_value_reaches_its_target, accepted), EACH(a_mistake_is_named, refused),
                     ONCE(help_outranks_mistakes_and_leaves_the_defaults),
                     ONCE(a_switch_is_true_or_false_in_the_environment));
}
