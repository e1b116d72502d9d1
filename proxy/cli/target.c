/* Finding the server, its token and the run. */
#include "proxy/cli/target.h"

#include "proxy/base/terminal.h"
#include "proxy/cli/admin_token.h"
#include "proxy/cli/server_url.h"
#include "proxy/team/team_file.h"

#include <stdlib.h>

#define URL_VARIABLE "CORDON_URL"
#define TOKEN_VARIABLE "CORDON_TOKEN"
#define RUNS "/v1/runs"

enum {
    MOST_RUNS_NAMED = 10
};

struct target_options target_options = {.data = DEFAULT_DATA};

static bool read_url_variable(const char **url, struct fault *fault)
{
    const char *value = getenv(URL_VARIABLE);
    struct buf expected = {0};
    bool ok = value == NULL || value[0] == '\0' ||
              (!flags_is_secret(value) &&
               flag_url.read(&(struct flag){.target = url}, value, &expected)) ||
              FAULT(fault, FAULT_UNAVAILABLE,
                    URL_VARIABLE " takes an http:// or https:// URL with no query or password");

    buf_free(&expected);
    return ok;
}

/* A run's URL, which is what an agent is given, names both the server and the run. */
static void take_url(struct target *target, const char *url)
{
    const char *run = strstr(url, RUNS "/");
    size_t len = run != NULL ? (size_t)(run - url) : strlen(url);

    while (url[len - 1] == '/')
        len--;
    buf_add(&target->url, url, len);
    if (run != NULL)
        buf_add(&target->run, run + strlen(RUNS "/"), strcspn(run + strlen(RUNS "/"), "/"));
}

static bool find_url(struct target *target, struct fault *fault)
{
    const char *given = target_options.url;
    struct fault unread = {0};
    struct buf local = {0};
    bool ok = given != NULL || read_url_variable(&given, fault);

    /* Someone with a URL and a token of their own need not be able to read the data folder. */
    if (ok && !server_url_read(target_options.data, &local, given != NULL ? &unread : fault))
        ok = given != NULL;
    if (given != NULL)
        take_url(target, given);
    else
        buf_add_text(&target->url, buf_text(&local));
    target->is_local = strcmp(buf_text(&target->url), buf_text(&local)) == 0;
    buf_free(&local);
    return ok && (target->url.len > 0 ||
                  FAULT(fault, FAULT_UNAVAILABLE,
                        "no server is running on %s: start one with `cordon up`, or name another "
                        "with --data or --url",
                        target_options.data));
}

static bool find_token(struct target *target, struct fault *fault)
{
    target->token_source = TOKEN_VARIABLE;
    if (!token_from_variable(TOKEN_VARIABLE, &target->token, fault))
        return false;
    if (target->token.len > 0)
        return true;
    if (!target->is_local)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "set " TOKEN_VARIABLE " to a token for %s: the admin token goes only to the "
                     "server that is running on %s",
                     buf_text(&target->url), target_options.data);
    target->token_source =
        admin_token_is_given() ? "CORDON_ADMIN_TOKEN" : "the data folder's " ADMIN_TOKEN_FILE;
    if (admin_token_find(target_options.data, &target->token, &(struct fault){0}))
        return true;
    return FAULT(fault, FAULT_UNAVAILABLE,
                 "%s gives no token: set " TOKEN_VARIABLE " to the admin's or the run's",
                 target->token_source);
}

bool target_find_server(struct target *target)
{
    struct fault fault = {0};

    if (!find_url(target, &fault) || !find_token(target, &fault)) {
        command_failed("%s", fault.detail);
        return false;
    }
    target->remote = (struct remote){buf_text(&target->url), buf_text(&target->token),
                                     .ca_file = target_options.ca_file};
    return true;
}

static bool get(struct target *target, const char *path)
{
    return remote_call(&target->remote, "GET", path, NULL, &target->answer) ||
           target_complain(target, &target->answer);
}

/* Lists the names of the page's open runs, and counts them. Until there is one, `names` has just
 * the newest sealed run, whose state and evidence can still be asked for. */
static void add_open_runs(const cJSON *page, struct buf *names, size_t *count)
{
    const cJSON *runs = remote_member(page, "runs");
    const cJSON *run;

    cJSON_ArrayForEach (run, runs) {
        const char *alias = remote_text(run, "alias");

        if (cJSON_IsTrue(remote_member(run, "sealed")) ? *count > 0 : ++*count > MOST_RUNS_NAMED)
            continue;
        if (*count > 1)
            buf_add_text(names, ", ");
        else
            buf_clear(names);
        terminal_add_text(names, alias[0] != '\0' ? alias : remote_text(run, "runId"));
    }
}

static bool find_only_run(struct target *target)
{
    struct buf path = {0};
    size_t count = 0;
    bool ok = get(target, RUNS);

    while (ok) {
        const char *next = remote_text(target->answer.json, "next");

        add_open_runs(target->answer.json, &target->run, &count);
        if (next[0] == '\0' || count > MOST_RUNS_NAMED)
            break;
        buf_clear(&path);
        buf_printf(&path, RUNS "?after=%s", next);
        ok = get(target, buf_text(&path));
    }
    buf_free(&path);
    if (ok && target->run.len == 0)
        command_failed("there is no team file here, and the server has no run yet");
    else if (ok && count > 1)
        command_failed("there is no team file here, so say which run with --run: %s%s",
                       buf_text(&target->run), count > MOST_RUNS_NAMED ? ", ..." : "");
    return ok && target->run.len > 0 && count <= 1;
}

static bool read_alias(struct target *target)
{
    struct buf errors = {0};
    const bool ok = team_file_read_alias(target_options.file, &target->run, &errors);

    if (!ok)
        command_failed("the team file does not say which run, so name it with --run:\n%.*s",
                       (int)strcspn(buf_text(&errors), "\n"), buf_text(&errors));
    buf_free(&errors);
    return ok;
}

/* A run may roll over by itself while a person reads a preview. Its alias still names the team. */
static void prefer_alias(struct target *target)
{
    const char *alias;

    if (!target_try(target, (struct remote_request){"GET", .path = ""}))
        return;
    alias = remote_text(target->answer.json, "alias");
    if (alias[0] != '\0') {
        buf_clear(&target->run);
        buf_add_text(&target->run, alias);
    }
}

/* Finds the server, and then `run`: from --run, the URL, the team file, the token, or the only open
 * run. */
static bool find_run(struct target *target)
{
    if (!target_find_server(target))
        return false;
    if (target_options.run != NULL) {
        buf_clear(&target->run);
        buf_add_text(&target->run, target_options.run);
    }
    if (target->run.len > 0)
        return true;
    if (target_options.file != NULL || team_file_find() != NULL)
        return read_alias(target);
    if (!get(target, "/v1/token"))
        return false;
    buf_add_text(&target->run, remote_text(target->answer.json, "runId"));
    if (target->run.len == 0)
        return find_only_run(target);
    prefer_alias(target);
    return true;
}

bool target_find_again(struct target *target)
{
    struct buf url = {0};

    if (!target->is_local)
        return true;
    if (!server_url_read(target_options.data, &url, &(struct fault){0}) || url.len == 0)
        return false;
    buf_free(&target->url);
    target->url = url;
    target->remote.url = url.data;
    return true;
}

void target_free(struct target *target)
{
    remote_answer_free(&target->answer);
    buf_free(&target->run);
    buf_free(&target->url);
    buf_free(&target->token);
}

int target_run(bool (*work)(struct target *target))
{
    struct target target = {0};
    const bool ok = find_run(&target) && work(&target);

    target_free(&target);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
