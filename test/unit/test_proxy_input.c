/* Reading the JSON that users send. */
#include "proxy/base/input.h"
#include "test/unit/run_tests.h"

#include <string.h>

static const struct names agents = {(char *[]){"ann", "bob", "cat"}, 3};

static cJSON *parse(const char *text, struct problem *problem)
{
    struct buf body = {0};
    cJSON *value;

    buf_add_text(&body, text);
    value = input_parse(&body, problem);
    buf_free(&body);
    return value;
}

static const struct {
    const char *text;
    const char *code;
} bodies[] = {
    {"", "invalid_json"},
    {" {\"a\": \"\xC3\xA9\"}\n", NULL},
    {"[]", "invalid_request"},
    {"{", "invalid_json"},
    {"{} {}", "invalid_json"},
    {"{\"a\":1,\"a\":2}", "invalid_json"},
    {"{\"a\":\"x\\u0000y\"}", "invalid_json"},
    {"{\"a\":\"\xFF\"}", "invalid_json"},
    {"{\"a\":\"\\uD800\"}", "invalid_json"},
};

START_TEST(a_body_is_one_sound_object)
{
    struct problem problem = {0};
    cJSON *value = parse(bodies[_i].text, &problem);

    ck_assert_pstr_eq(problem.code, bodies[_i].code);
    ck_assert((value != NULL) == (bodies[_i].code == NULL));
    cJSON_Delete(value);
}
END_TEST

static int64_t read_int(struct input in, const cJSON *value)
{
    return input_int(in, value, 0, INPUT_INT_MAX, 7);
}

static int64_t read_time(struct input in, const cJSON *value)
{
    return input_time(in, value, 7);
}

static int64_t read_word(struct input in, const cJSON *value)
{
    return input_word(in, value, WORDS("red", "green"), 7);
}

static int64_t read_agent(struct input in, const cJSON *value)
{
    return input_agent(in, value, &agents);
}

static int64_t read_object(struct input in, const cJSON *value)
{
    return cJSON_GetArraySize(input_object(in, value, WORDS("red", "green")));
}

static int64_t read_edges(struct input in, const cJSON *value)
{
    struct graph graph = {0};
    int64_t count;

    input_edges(in, value, &agents, &graph);
    count = (int64_t)graph.count;
    graph_free(&graph);
    return count;
}

static const struct {
    int64_t (*read)(struct input in, const cJSON *value);
    const char *json;
    int64_t value;
    const char *cause; /* Part of the problem's detail, when there is one. */
} members[] = {
    {read_int, "null", .value = 7},
    {read_int, "9007199254740991", .value = INPUT_INT_MAX},
    {read_int, "9007199254740992", .cause = "\"m\" must be a whole number"},
    {read_int, "1.5", .cause = "whole number"},
    {read_int, "-1", .cause = "whole number"},
    {read_int, "\"1\"", .cause = "whole number"},
    {read_time, "\"1970-01-02T00:00:00Z\"", .value = 86400},
    {read_time, "\"1970-01-02T01:30:00.999+01:30\"", .value = 86400},
    {read_time, "\"1970-01-01T23:00:00-01:00\"", .value = 86400},
    {read_time, "\"1970-01-02T00:00:00\"", .cause = "with its zone"},
    {read_time, "\"1970-02-30T00:00:00Z\"", .cause = "with its zone"},
    {read_word, "\"green\"", .value = 1},
    {read_word, "\"blue\"", .cause = "one of red, green"},
    {read_agent, "\"cat\"", .value = 2},
    {read_agent, "\"Cat\"", .cause = "\"Cat\" is not an agent"},
    {read_object, "{\"red\":1}", .value = 1},
    {read_object, "{\"Red\":1}", .cause = "unknown member \"Red\""},
    {read_edges, "\"complete\"", .value = 6},
    {read_edges, "[[\"cat\",\"ann\"],[\"ann\",\"bob\"],[\"cat\",\"ann\"]]", .value = 2},
    {read_edges, "[[\"ann\",\"ann\"]]", .cause = "to itself"},
    {read_edges, "[[\"ann\",\"dan\"]]", .cause = "\"dan\" is not an agent"},
    {read_edges, "[[\"bob\",null]]", .cause = "a string"},
    {read_edges, "[[\"ann\"]]", .cause = "pairs"},
};

START_TEST(a_member_gives_its_value_or_its_fault)
{
    struct problem problem = {0};
    cJSON *object = cJSON_CreateObject();
    int64_t value;

    ck_assert(cJSON_AddItemToObject(object, "m", cJSON_Parse(members[_i].json)));
    value =
        members[_i].read((struct input){&problem, PROBLEM_INVALID_REQUEST}, input_get(object, "m"));
    if (members[_i].cause != NULL) {
        ck_assert_msg(strstr(problem.detail, members[_i].cause) != NULL, "%s", problem.detail);
    } else {
        ck_assert_str_eq(problem.detail, "");
        ck_assert_int_eq(value, members[_i].value);
    }
    cJSON_Delete(object);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(a_body_is_one_sound_object, bodies),
                     EACH(a_member_gives_its_value_or_its_fault, members));
}
