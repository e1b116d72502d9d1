/* `cordon env`: an agent's URLs and token, for a shell or a .env file. No variable here is one that
 * the commands read, so the shell that takes them still acts as the operator. */
#include "proxy/base/terminal.h"
#include "proxy/cli/print.h"
#include "proxy/cli/target.h"
#include "proxy/team/saved_tokens.h"
#include "verifier/base/quote.h"

#include <ctype.h>

static struct {
    const char *agent;
    bool no_export;
} options;

static const struct flag flags[] = {
    {"--no-export", NULL, &flag_switch, &options.no_export,
     .help = "leave out the word export, for systemd or docker run --env-file"},
    TARGET_FLAGS,
    {0},
};

static void print_variable(const char *name, const char *value)
{
    struct buf word = {0};

    terminal_add_word(&word, value);
    print_text(stdout, "%s%s=%s", options.no_export ? "" : "export ", name, buf_text(&word));
    buf_free(&word);
}

/* Two tools whose names would give one variable are told apart by a number. */
static void print_tool(const cJSON *tool, cJSON *taken)
{
    struct buf name = {0};
    size_t stem;

    buf_add_text(&name, "CORDON_TOOL_");
    for (const char *at = tool->string; *at != '\0'; at++)
        buf_printf(&name, "%c", isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
    stem = name.len;
    buf_add_text(&name, "_URL");
    for (int number = 2; !name.failed && remote_member(taken, name.data) != NULL; number++) {
        name.len = stem;
        buf_printf(&name, "_URL_%d", number);
    }
    cJSON_AddNullToObject(taken, buf_text(&name));
    print_variable(buf_text(&name), tool->valuestring);
    buf_free(&name);
}

/* Between single quotes, shells and readers of .env files differ on just these. */
static bool reads_alike(const char *value)
{
    return strpbrk(value, "'\\") == NULL && strstr(value, "${") == NULL;
}

static bool print_variables(const cJSON *access)
{
    const cJSON *tools = remote_member(access, "tools");
    const cJSON *tool;
    cJSON *taken;

    if (!reads_alike(remote_text(access, "token")) || !reads_alike(remote_text(access, "url"))) {
        command_failed("the token or the URL holds ', \\ or ${, which a shell and a .env file "
                       "would read differently: use --json");
        return false;
    }
    print_variable("CORDON_RUN_URL", remote_text(access, "url"));
    print_variable("CORDON_AGENT_TOKEN", remote_text(access, "token"));
    taken = cJSON_CreateObject();
    cJSON_ArrayForEach (tool, tools)
        print_tool(tool, taken);
    cJSON_Delete(taken);
    return true;
}

/* The URLs have the alias, which outlasts a rollover. NULL when memory runs out. */
static cJSON *describe_access(const struct target *target, const cJSON *state, const char *token)
{
    const cJSON *names = remote_member(state, "tools");
    cJSON *access = cJSON_CreateObject();
    cJSON *tools = cJSON_AddObjectToObject(access, "tools");
    struct buf url = {0};
    const cJSON *name;
    size_t stem;
    bool ok;

    buf_printf(&url, "%s/v1/runs", target->remote.url);
    remote_add_segment(&url, remote_text(state, "alias"));
    ok = cJSON_AddStringToObject(access, "agent", options.agent) != NULL &&
         cJSON_AddStringToObject(access, "token", token) != NULL &&
         cJSON_AddStringToObject(access, "url", buf_text(&url)) != NULL;
    buf_add_text(&url, "/tools");
    stem = url.len;
    cJSON_ArrayForEach (name, names) {
        url.len = stem;
        remote_add_segment(&url, cJSON_IsString(name) ? name->valuestring : "");
        ok = ok && cJSON_AddStringToObject(tools, name->valuestring, buf_text(&url)) != NULL;
    }
    if (!ok || url.failed) {
        cJSON_Delete(access);
        access = NULL;
    }
    buf_free(&url);
    return access;
}

/* Reading the run with an agent's token does nothing, but the refusal tells whether the token still
 * stands. Only the data folder's own server is asked, since its tokens go to no other unasked. */
static bool is_current(const struct target *target, const cJSON *state, const char *token)
{
    struct target as_agent = {.remote = target->remote, .run = target->run};
    bool current = !remote_lists(state, "revoked", options.agent);

    as_agent.remote.token = token;
    if (current && target->is_local &&
        !target_try(&as_agent, (struct remote_request){"GET", .path = ""}))
        current = as_agent.answer.status != 401 &&
                  strcmp(remote_text(as_agent.answer.json, "code"), "permit_revoked") != 0;
    remote_answer_free(&as_agent.answer);
    return current;
}

static bool print_access(struct target *target, const cJSON *state, const char *token)
{
    cJSON *access;
    bool ok = true;

    if (token[0] == '\0') {
        command_failed("%s/" SAVED_TOKENS_FILE " has no token for %s: it has only those that "
                       "`cordon up` and `cordon apply` generated there",
                       target_options.data, quote_text(options.agent).text);
        return false;
    }
    if (!is_current(target, state, token)) {
        command_failed("the token that was saved for %s has been revoked or replaced",
                       quote_text(options.agent).text);
        return false;
    }
    access = describe_access(target, state, token);
    if (target_options.json || access == NULL)
        print_json(access);
    else
        ok = print_variables(access);
    cJSON_Delete(access);
    return ok;
}

static bool show(struct target *target)
{
    cJSON *state = target_get(target, ""), *saved = NULL;
    struct buf error = {0};
    const bool ok =
        state != NULL && target_has_agent(state, options.agent) &&
        saved_tokens_read(target_options.data, remote_text(state, "alias"), &saved, &error) &&
        print_access(target, state, remote_text(remote_member(saved, "agents"), options.agent));

    if (error.len > 0)
        command_failed("%s", error.data);
    buf_free(&error);
    cJSON_Delete(saved);
    cJSON_Delete(state);
    return ok;
}

static int run(void)
{
    if (options.agent == NULL)
        return command_misused(&env_command, "say which agent's URL and token to print");
    return target_run(show);
}

const struct command env_command = {
    .name = "env",
    .synopsis = "AGENT",
    .summary = "Print an agent's URL and token, for a shell or a .env file",
    .flags = flags,
    .operand = &options.agent,
    .makes_requests = true,
    .run = run,
};
