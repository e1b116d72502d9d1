/* Writing JSON, and the canonical form of RFC 8785. */
#include "journal/emit.h"
#include "test/unit/run_tests.h"

/* The numbers are as ECMAScript's JSON.stringify writes them. */
static const struct {
    const char *given;
    const char *canonical;
} documents[] = {
    {"{ \"b\": [1, {\"z\": null, \"y\": true}], \"a\": {}, \"\": [], \"ab\": false }",
     "{\"\":[],\"a\":{},\"ab\":false,\"b\":[1,{\"y\":true,\"z\":null}]}"},
    {"{\"\\uFB01\":3,\"\\uD83D\\uDE00\":2,\"\\u00E9\":1,\"z\":0}",
     "{\"z\":0,\"\xC3\xA9\":1,\"\xF0\x9F\x98\x80\":2,\"\xEF\xAC\x81\":3}"},
    {"\"\\u0041\\/\\u001F\\u007F\\b\\f\\n\\r\\t\\\"\\\\\"",
     "\"A/\\u001f\x7F\\b\\f\\n\\r\\t\\\"\\\\\""},
    {"[\"{\",\"[\",\":\",\" \"]", "[\"{\",\"[\",\":\",\" \"]"},
    {"[0,-0,1.0,-1.50,1e2,0.1,123.456]", "[0,0,1,-1.5,100,0.1,123.456]"},
    {"[1e20,1e21,1.5e21,1e23]", "[100000000000000000000,1e+21,1.5e+21,1e+23]"},
    {"[999999999.999999,1e9,1000.000001,0.00025,0.0000015]",
     "[999999999.999999,1000000000,1000.000001,0.00025,0.0000015]"},
    {"[1e-6,1e-7,1.25e-7]", "[0.000001,1e-7,1.25e-7]"},
    {"[9007199254740991,0.30000000000000004]", "[9007199254740991,0.30000000000000004]"},
    {"[4.9e-324,1.7976931348623157e308]", "[5e-324,1.7976931348623157e+308]"},
    /* Powers of two whose shortest form is not the nearest decimal of its length. */
    {"[5.6843418860808015e-14,618970019642690137449562112]",
     "[5.684341886080802e-14,6.189700196426902e+26]"},
};

START_TEST(a_document_has_one_canonical_form)
{
    cJSON *value = cJSON_Parse(documents[_i].given);
    struct buf out = {0};
    struct digest expected;
    struct digest digest;

    emit_canonical(&out, NULL, value);
    ck_assert_str_eq(buf_text(&out), documents[_i].canonical);
    expected = digest_of(out.data, out.len);
    ck_assert(canonical_digest(value, &digest) && digest_equal(&digest, &expected));
    cJSON_Delete(value);
    buf_free(&out);
}
END_TEST

START_TEST(integers_and_bytes_stay_exact)
{
    struct buf out = {0};

    emit_open(&out, NULL, '{');
    emit_int(&out, "n", INT64_MAX);
    emit_text(&out, "t", "a\0b", 3);
    emit_base64(&out, "b", "\xFF\0", 2);
    emit_string(&out, "s", NULL);
    emit_close(&out, '}');
    ck_assert_str_eq(buf_text(&out),
                     "{\"n\":9223372036854775807,\"t\":\"a\\u0000b\",\"b\":\"/wA=\",\"s\":null}");
    buf_free(&out);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(a_document_has_one_canonical_form, documents),
                     ONCE(integers_and_bytes_stay_exact));
}
