/* A record that is put in order as text has the bytes that parsing it would give. */
#include "journal/emit.h"
#include "proxy/intent/order.h"
#include "test/unit/run_tests.h"

static const char *const users_values[] = {
    "{}",
    "[[],{},[{\"b\":1,\"a\":[2,\"]\"]}],-1.5e-9,null,true]",
    "{\"b\":\"\\\\\",\"a\":\"\\\"},{\\\"\",\"ab\":\"\",\"\":0,\"a-\":1,\"A\":2}",
    "{\"a!\":1,\"a\":2,\"a b\":3}",
    "{\"\\uFB01\":3,\"\\uD83D\\uDE00\":2,\"\\n\":1,\"A\":0,\"\\\"\":4}",
    ("{\"a\":0,\"b\":0,\"c\":0,\"d\":0,\"e\":0,\"f\":0,\"g\":0,\"h\":0,\"i\":0,\"j\":0,\"k\":0,"
     "\"l\":0,\"m\":0,\"n\":0,\"o\":0,\"p\":0,\"q\":0,\"r\":0,\"s\":0,\"t\":0,\"u\":0,\"v\":0,"
     "\"w\":0,\"x\":0,\"y\":0,\"z\":0,\"0\":0,\"1\":0,\"2\":0,\"3\":0,\"4\":0,\"5\":0,\"6\":0}"),
};

START_TEST(members_are_sorted_and_inserted_in_place)
{
    static const char *const names[] = {"first", "inner_name", "last", "zone"};
    cJSON *given = cJSON_Parse(users_values[_i]), *parsed;
    struct buf text = {0}, expected = {0};

    emit_open(&text, NULL, '{');
    emit_canonical(&text, "value_2", given);
    emit_open(&text, "inner", '{');
    emit_figure(&text, "trust", 0.25);
    emit_canonical(&text, "given", given);
    emit_close(&text, '}');
    emit_canonical(&text, "value", given);
    emit_close(&text, '}');
    parsed = cJSON_Parse(text.data);
    order_members(&text);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        order_insert(&text, NULL, names[i], "x");
        order_insert(&text, "inner", names[i], "y");
        cJSON_AddStringToObject(parsed, names[i], "x");
        cJSON_AddStringToObject(cJSON_GetObjectItem(parsed, "inner"), names[i], "y");
    }
    emit_canonical(&expected, NULL, parsed);
    ck_assert_str_eq(text.data, expected.data);
    ck_assert_uint_eq(text.len, expected.len);
    cJSON_Delete(given);
    cJSON_Delete(parsed);
    buf_free(&text);
    buf_free(&expected);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(members_are_sorted_and_inserted_in_place, users_values));
}
