/* What a team file is read as. Its errors are tested through `cordon check`, in the scenarios. */
#include "proxy/team/team_file.h"
#include "test/unit/run_tests.h"

#include <stdio.h>
#include <unistd.h>

#define HEAD "alias: t\nedges: []\n"
#define AGENT HEAD "agents:\n  b:\n  a:\n    "
#define TEAM HEAD "agents: [a, b]\n"
#define TOOL TEAM "tools:\n  f:\n    "
#define JSON "{\"alias\": \"t\", \"edges\": [], \"agents\": [\"a\", \"b\"], "

/* A file in /tmp, the path to a value among its settings, intents and commands, and its JSON. */
static const struct {
    const char *text;
    const char *path;
    const char *json;
} readings[] = {
    {HEAD "agents: [no, null, 007, 1.10, ~, true]", "settings agents",
     "[\"no\",\"null\",\"007\",\"1.10\",\"~\",\"true\"]"},
    {HEAD "agents:\n  no:\n  null:\n  007: {}\n  1.10: ~", "settings agents",
     "{\"no\":{},\"null\":{},\"007\":{},\"1.10\":{}}"},
    {"alias: 007\nagents: [no, null]\nedges: [[no, null]]", "settings edges",
     "[[\"no\",\"null\"]]"},
    {TEAM "principal: no", "settings principal", "\"no\""},
    {AGENT "version: 1.10", "settings agents a version", "\"1.10\""},
    {AGENT "version: !!str null", "settings agents a version", "\"null\""},
    {AGENT "url: null", "settings agents a url", "null"},
    {AGENT "timeoutMs: ${NUMBER}", "settings agents a timeoutMs", "250"},
    {AGENT "timeoutMs: \"${UNSET:-1e3}\"", "settings agents a timeoutMs", "1000"},
    {AGENT "policy:\n      tools:\n      # - f/*", "settings agents a policy tools", "[]"},
    {TEAM "flow:", "settings flow", "{}"},
    {TEAM "flow: {sinks: {f/*: [no], f/r: no}}", "settings flow sinks",
     "{\"f/*\":[\"no\"],\"f/r\":false}"},
    {TEAM "claims: {channelsClosed: Yes, detectorDriven: off}", "settings claims",
     "{\"channelsClosed\":true,\"detectorDriven\":false}"},
    {TEAM "componentProfile: [1.5, '1', 007, no, true, null, \"${NUMBER}\"]",
     "settings componentProfile", "[1.5,\"1\",\"007\",\"no\",true,null,\"250\"]"},
    {TEAM "intent: {resources: [{pattern: 'a://b', risk: '5'}]}", "settings intent resources",
     "[{\"pattern\":\"a://b\",\"risk\":5}]"},
    {TEAM "intents: {a: {purpose: 1, sponsor: no, scope: , r0: 0.5}}", "intents a",
     "{\"purpose\":\"1\",\"sponsor\":\"no\",\"scope\":[],\"r0\":0.5}"},
    {TOOL "command: run", "commands f",
     "{\"command\":\"run\",\"cwd\":\"/tmp\",\"args\":[],\"env\":{}}"},
    {TOOL "command: ./bin/run\n    cwd: /", "commands f command", "\"/tmp/bin/run\""},
    {TOOL "command: run\n    cwd: ../w", "commands f cwd", "\"/tmp/../w\""},
    {TOOL "command: run\n    args: [--port, 8080, 0x10, off, '']", "commands f args",
     "[\"--port\",\"8080\",\"0x10\",\"off\",\"\"]"},
    {TOOL "command: run\n    env: {A: null, B: 010}", "commands f env",
     "{\"A\":\"null\",\"B\":\"010\"}"},
    {TOOL "command: run\n    args:\n    - ${TRICKY}\n    - $${NUMBER} $$ $x $$${y}\n    - ${EMPTY}",
     "commands f args", "[\"a\\\"]\\nb: ${NUMBER}\",\"${NUMBER} $$ $x $${y}\",\"\"]"},
    {TOOL "command: run", "settings tools f protocol", "\"mcp\""},
    {"x-a: &a {timeoutMs: 1, version: a}\nx-b: &b {version: b, url: 'http://b/'}\n" AGENT
     "<<: [*a, *b]\n    timeoutMs: 2",
     "settings agents a", "{\"timeoutMs\":2,\"version\":\"a\",\"url\":\"http://b/\"}"},
    {AGENT "timeoutMs: &n 5\n    version: *n", "settings agents a",
     "{\"timeoutMs\":5,\"version\":\"5\"}"},
    {"\xEF\xBB\xBF---\r\nalias: t\r\nedges: []\r\nagents:\r\n- a\r\n- b\r\n---\r\n",
     "settings agents", "[\"a\",\"b\"]"},
    {"\t" JSON "\n\t\"componentProfile\"\n:\"\\ud83d\\ude00 \\\\ud83d \xE2\x80\xA8 \\/\"}",
     "settings componentProfile", "\"\xF0\x9F\x98\x80 \\\\ud83d \xE2\x80\xA8 /\""},
    {"// A.\n" JSON "/* B. */ \"principal\": null, \"componentProfile\": [\"//\",],}",
     "settings componentProfile", "[\"//\"]"},
};

START_TEST(a_file_is_read_as_meant)
{
    char name[] = "/tmp/cordon-team-XXXXXX", *path = strdup(readings[_i].path), *rest = path, *json;
    FILE *file = fdopen(mkstemp(name), "w");
    struct team_file team = {0};
    struct buf errors = {0}, alias = {0};
    const cJSON *value;
    bool ok;

    ck_assert(fputs(readings[_i].text, file) >= 0 && fclose(file) == 0);
    setenv("NUMBER", "250", true);
    setenv("EMPTY", "", true);
    setenv("TRICKY", "a\"]\nb: ${NUMBER}", true);
    unsetenv("UNSET");
    ok = team_file_read(name, &team, &errors);
    unsetenv("TRICKY");
    ok = ok && team_file_read_alias(name, &alias, &errors);
    unlink(name);
    ck_assert_msg(ok, "%s", buf_text(&errors));
    ck_assert_str_eq(buf_text(&alias), team.alias);
    value = path[0] == 's' ? team.settings : path[0] == 'i' ? team.intents : team.commands;
    for (strsep(&rest, " "); rest != NULL;)
        value = cJSON_GetObjectItemCaseSensitive(value, strsep(&rest, " "));
    ck_assert_pstr_eq(json = cJSON_PrintUnformatted(value), readings[_i].json);
    free(json);
    free(path);
    buf_free(&alias);
    team_file_free(&team);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(a_file_is_read_as_meant, readings));
}
