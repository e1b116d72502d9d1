/* Reading relayed JSON in place. */
#include "proxy/base/input.h"
#include "proxy/base/span.h"
#include "test/unit/run_tests.h"

#include <string.h>

static struct buf document, out;
static struct problem problem;

static struct span parse(const char *text)
{
    buf_clear(&document);
    buf_clear(&out);
    problem.kind = PROBLEM_NONE;
    buf_add_text(&document, text);
    return span_parse(&document, &problem);
}

static const char *const unreadable[] = {"",      "[{}]",        "1",         "{",
                                         "{} {}", "{\"a\":\"\\", "{\"a\":1,}"};

START_TEST(only_one_whole_object_is_read)
{
    ck_assert_ptr_null(parse(unreadable[_i]).at);
    ck_assert_uint_eq(problem_status(&problem), 400);
}
END_TEST

START_TEST(members_keep_their_exact_text)
{
    struct span object = parse("\xEF\xBB\xBF { \"a\\\"\" : 12345678901234567890 ,\r\n"
                               "\"b\":[{\"]\":\"}\\\\\"},[ ]],\"c\":\"\\u0000\",\"d\":true}\n");

    for (struct member member = {0}; span_next(object, &member);)
        buf_printf(&out, "%.*s=%.*s;", (int)member.key.len, member.key.at, (int)member.value.len,
                   member.value.at);
    ck_assert_str_eq(buf_text(&out), "\"a\\\"\"=12345678901234567890;"
                                     "\"b\"=[{\"]\":\"}\\\\\"},[ ]];\"c\"=\"\\u0000\";\"d\"=true;");
    ck_assert(!span_next(parse("{ }"), &(struct member){0}));
    ck_assert(!span_next((struct span){0}, &(struct member){0}));
}
END_TEST

static const struct {
    const char *json;
    bool snake;
    const char *name; /* NULL when it is refused. */
} picks[] = {
    {"{\"taskId\":\"a\",\"x\":{\"taskId\":\"b\"}}", false, "a"},
    {"{\"t\\u0061skId\":\"\\u00e9\\n\"}", false, "\xC3\xA9\n"},
    {"{\"task_id\":\"a\"}", true, "a"},
    {"{\"task_id\":\"a\"}", false, NULL},
    {"{\"taskId\":\"a\",\"task_id\":\"b\"}", true, NULL},
    {"{\"taskId\":\"a\",\"taskId\":\"b\"}", false, NULL},
    {"{\"TASKID\":\"a\"}", true, NULL},
    {"{\"taskId\":\"a\",\"ta\\u017f\\u212aId\":\"b\"}", false, NULL},
    {"{\"taskId\\u0000x\":\"a\"}", false, NULL},
    {"{\"taskId\":\"a\\u0000b\"}", false, NULL},
    {"{\"taskId\":\"\\ud800\"}", false, NULL},
    {"{\"taskId\":7}", false, NULL},
    {"{\"taskId\":null}", false, NULL},
};

START_TEST(a_name_is_read_in_one_way_or_refused)
{
    struct span found;

    span_pick(parse(picks[_i].json), WORDS("taskId"), picks[_i].snake, &found, &problem);
    span_name(found, "taskId", &out, &problem);
    ck_assert_pstr_eq(problem.kind == PROBLEM_NONE ? buf_text(&out) : NULL, picks[_i].name);
}
END_TEST

START_TEST(keys_resemble_a_pattern_in_any_spelling)
{
    struct span object = parse("{\"Push_Config\":1,\"pu\\u017fh-config\":1,\"pushed\":1}");

    for (struct member member = {0}; span_next(object, &member);)
        buf_add_text(&out, span_key_resembles(member.key, "push*Config") ? "y" : "n");
    ck_assert_str_eq(buf_text(&out), "yyn");
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(only_one_whole_object_is_read, unreadable),
                     ONCE(members_keep_their_exact_text),
                     EACH(a_name_is_read_in_one_way_or_refused, picks),
                     ONCE(keys_resemble_a_pattern_in_any_spelling));
}
