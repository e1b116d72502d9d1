/* Base64 has one spelling for each value. */
#include "test/unit/run_tests.h"
#include "verifier/base/base64.h"

static const struct {
    const char *text;
    const char *bytes; /* NULL when it is refused. */
} spellings[] = {
    {"", ""},           {"Zg==", "f"},        {"Zm8=", "fo"},
    {"Zm9v", "foo"},    {"+/8=", "\xFB\xFF"}, {"Zg", NULL},
    {"Zh==", NULL},     {"Z===", NULL},       {"====", NULL},
    {"Zg==Zg==", NULL}, {"-_8=", NULL},       {"Zm9v\r\n\r\n", NULL},
    {"    Zm9v", NULL},
};

START_TEST(only_the_exact_spelling_is_decoded)
{
    struct buf text = {0};

    buf_add_text(&text, spellings[_i].text);
    ck_assert_pstr_eq(base64_decode(&text) ? buf_text(&text) : NULL, spellings[_i].bytes);
    buf_free(&text);
}
END_TEST

static const size_t lengths[] = {1, 3070, 3071, 3072, 3073, 6144, 9999};

START_TEST(bytes_survive_the_slices)
{
    unsigned char bytes[9999];
    struct buf text = {0};

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i % 257);
    base64_add(&text, bytes, lengths[_i]);
    ck_assert_uint_eq(text.len, (lengths[_i] + 2) / 3 * 4);
    ck_assert(base64_decode(&text));
    ck_assert_uint_eq(text.len, lengths[_i]);
    ck_assert_mem_eq(text.data, bytes, text.len);
    buf_free(&text);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(only_the_exact_spelling_is_decoded, spellings),
                     EACH(bytes_survive_the_slices, lengths));
}
