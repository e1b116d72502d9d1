/* Matching, vetting and joining paths. */
#include "proxy/http/path.h"
#include "test/unit/run_tests.h"

#include <string.h>

static const struct {
    const char *pattern;
    const char *path;
    const char *first; /* The first parameter, or NULL for no match. */
    const char *rest;
} routes[] = {
    {"/runs/?", "/runs/demo", "demo", ""},
    {"/runs/?", "/runs/demo/", "demo", "/"},
    {"/runs/?/seal", "/runs/a%2Fb%20c/seal", "a/b c", ""},
    {"/runs/?", "/runs/demo%00x", "", ""},
    {"/runs/?*", "/runs/demo/a%20b/c", "demo", "/a%20b/c"},
    {"/runs/?*", "/runs/demo", "demo", ""},
    {"/runs/?", "/runs/", NULL, NULL},
    {"/runs/?", "/runs", NULL, NULL},
    {"/runs/?", "/runs/demo/seal", NULL, NULL},
    {"/runs/?/seal", "/runs//seal", NULL, NULL},
    {"/runs/?/seal", "/runs/demo/sealed", NULL, NULL},
    {"/runs/?/seal*", "/runs/demo/sealed", NULL, NULL},
};

START_TEST(a_path_matches_its_route_alone)
{
    struct path_match match;

    ck_assert(path_matches(routes[_i].pattern, routes[_i].path, &match) ==
              (routes[_i].first != NULL));
    if (routes[_i].first != NULL) {
        ck_assert_str_eq(match.parameters[0], routes[_i].first);
        ck_assert_str_eq(match.rest, routes[_i].rest);
    }
}
END_TEST

START_TEST(a_parameter_that_is_too_long_names_nothing)
{
    char path[4 * PATH_PARAMETER_MAX] = "/";
    struct path_match match;

    for (size_t len = 1; len < sizeof path - 1; len++) {
        path[len] = 'a';
        ck_assert(path_matches("/?", path, &match));
        ck_assert_uint_eq(strlen(match.parameters[0]), len <= PATH_PARAMETER_MAX ? len : 0);
    }
}
END_TEST

static const struct {
    const char *path;
    const char *query;
    bool inside;
} targets[] = {
    {"", NULL, true},
    {"/a.b/..c/.../.well-known", "next=../x", true},
    {"/100%25/a%20b", NULL, true},
    {"/..", NULL, false},
    {"/a/./b", NULL, false},
    {"/a/%2e%2E/b", NULL, false},
    {"/a%2F..%2Fb", NULL, false},
    {"/%252e%252e/b", NULL, false},
    {"/%25252525252e%25252525252e", NULL, false},
    {"/a\\..\\b", NULL, false},
    {"/..;x/b", NULL, false},
    {"/a%00", NULL, false},
    {"/a b", NULL, false},
    {"/a", "x=1\r\n", false},
    {"", "x#y", false},
};

START_TEST(a_path_may_not_climb)
{
    struct problem problem = {0};

    ck_assert(path_stays_inside(targets[_i].path, targets[_i].query, &problem) ==
              targets[_i].inside);
    ck_assert_pstr_eq(problem.code, targets[_i].inside ? NULL : "invalid_path");
}
END_TEST

static const struct {
    const char *url;
    const char *path;
    const char *query;
    const char *joined;
} joins[] = {
    {"http://agent.test/in/", "", NULL, "http://agent.test/in/"},
    {"http://agent.test/in/", "/a", "", "http://agent.test/in/a"},
    {"http://agent.test", "/a", "x=1", "http://agent.test/a?x=1"},
    {"http://agent.test/in?key=k", "/a", "x=1", "http://agent.test/in/a?key=k&x=1"},
};

START_TEST(a_path_goes_below_the_url)
{
    struct buf out = {0};

    path_join(&out, joins[_i].url, joins[_i].path, joins[_i].query);
    ck_assert_str_eq(buf_text(&out), joins[_i].joined);
    buf_free(&out);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(a_path_matches_its_route_alone, routes),
                     ONCE(a_parameter_that_is_too_long_names_nothing),
                     EACH(a_path_may_not_climb, targets), EACH(a_path_goes_below_the_url, joins));
}
