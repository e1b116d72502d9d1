/* Small operations on text. */
#include "proxy/base/text.h"
#include "test/unit/run_tests.h"

#include <string.h>

START_TEST(free_text_is_encoded_and_cut)
{
    char text[2 * ENTRY_TEXT_MAX] = "";
    char out[ENTRY_TEXT_MAX + 1];

    ck_assert_str_eq(text_for_journal("", out), "");
    ck_assert_str_eq(text_for_journal("5% \"caf\xC3\xA9\"\n\x7F", out), "5%25 \"caf%C3%A9\"%0A%7F");
    for (size_t plain = ENTRY_TEXT_MAX - 3; plain <= ENTRY_TEXT_MAX + 1; plain++) {
        memset(text, 'a', plain);
        text[plain] = '\n';
        ck_assert(
            text_is_printable(text_for_journal(text, out), ENTRY_TEXT_MAX - 2, ENTRY_TEXT_MAX));
    }
}
END_TEST

START_TEST(free_text_is_cut_between_characters_and_read_back)
{
    char text[2 * ENTRY_TEXT_MAX] = "";
    char out[ENTRY_TEXT_MAX + 1];
    struct buf read = {0};

    memset(text, 'a', ENTRY_TEXT_MAX - 8);
    memcpy(text + ENTRY_TEXT_MAX - 8, "\xE6\x97\xA5", 4);
    ck_assert_uint_eq(strlen(text_for_journal(text, out)), ENTRY_TEXT_MAX - 8);
    text_from_journal("5%25 caf%C3%A9 %00 %FF %", &read);
    ck_assert_str_eq(read.data, "5% caf\xC3\xA9 %00 %FF %");
    buf_clear(&read);
    memcpy(text + ENTRY_TEXT_MAX - 8, "%E6%97%A", 9);
    text_from_journal(text, &read);
    ck_assert_str_eq(read.data + ENTRY_TEXT_MAX - 9, "a\xE2\x80\xA6");
    buf_free(&read);
}
END_TEST

START_TEST(printable_text_is_ascii_within_its_bounds)
{
    ck_assert(text_is_printable(" ~", 2, 2));
    ck_assert(!text_is_printable("", 1, 2));
    ck_assert(!text_is_printable("abc", 1, 2));
    ck_assert(!text_is_printable("a\t", 1, 2));
    ck_assert(!text_is_printable("\xC3\xA9", 0, 2));
}
END_TEST

static const struct {
    const char *text;
    int64_t count; /* -1 when it is none. */
} counts[] = {
    {"0", 0},
    {"010", 10},
    {"9007199254740991", 9007199254740991},
    {"9007199254740992", -1},
    {"99999999999999999999999", -1},
    {"", -1},
    {"-1", -1},
    {"+1", -1},
    {" 1", -1},
    {"1.0", -1},
};

START_TEST(a_count_is_digits_alone)
{
    int64_t count;

    ck_assert_int_eq(text_to_count(counts[_i].text, &count) ? count : -1, counts[_i].count);
}
END_TEST

START_TEST(random_text_is_hex_and_differs)
{
    char first[33];
    char second[33];

    ck_assert(text_random(first, 16) && text_random(second, 16));
    ck_assert_uint_eq(strspn(first, "0123456789abcdef"), 32);
    ck_assert_str_ne(first, second);
}
END_TEST

static const struct {
    const char *pattern;
    const char *text;
    bool matches;
} patterns[] = {
    {"", "", true},
    {"", "a", false},
    {"*", "", true},
    {"**", "a/b", true},
    {"files", "files/read", false},
    {"files/read", "files", false},
    {"files", "Files", false},
    {"files/*", "files/", true},
    {"files/*", "files/a/b", true},
    {"files/*", "my-files/a", false},
    {"*/read", "files/read", true},
    {"*/read", "files/read_all", false},
    {"a*a", "a", false},
    {"a*a", "aa", true},
    {"*ab*ab", "ab", false},
    {"*ab*ab", "abxabab", true},
    {"*a*b*", "ba", false},
    {"a?[b]", "axb", false},
    {"a?[b]", "a?[b]", true},
    {"a", "*", false},
};

START_TEST(only_a_star_is_special_in_a_pattern)
{
    ck_assert(text_matches(patterns[_i].pattern, patterns[_i].text) == patterns[_i].matches);
}
END_TEST

int main(void)
{
    return RUN_TESTS(
        ONCE(free_text_is_encoded_and_cut), ONCE(free_text_is_cut_between_characters_and_read_back),
        ONCE(printable_text_is_ascii_within_its_bounds), EACH(a_count_is_digits_alone, counts),
        ONCE(random_text_is_hex_and_differs), EACH(only_a_star_is_special_in_a_pattern, patterns));
}
