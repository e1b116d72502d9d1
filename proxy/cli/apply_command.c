/* `cordon apply`: makes a running team match its file. */
#include "proxy/base/limits.h"
#include "proxy/base/terminal.h"
#include "proxy/bridge/running.h"
#include "proxy/cli/target.h"
#include "proxy/team/apply.h"

#include <stdio.h>
#include <stdlib.h>

static const char *path;
static bool dry_run;
static cJSON *notices; /* The warnings about commands, which the server knows nothing of. */

static const struct flag flags[] = {
    {"--dry-run", NULL, &flag_switch, &dry_run, .help = "show the plan, and change nothing"},
    YES_FLAG,
    SERVER_FLAGS,
    {0},
};

/* False when memory runs out. */
static bool note_commands(const struct team_file *team, bool is_local)
{
    static const char *const reasons[] = {
        [RUNNING_UNKNOWN] = "is a command, which only `cordon up` on the server's machine can run",
        [RUNNING_CHANGED] = "still runs its old command: restart `cordon up`",
        [RUNNING_ABSENT] = "is a new command, and its calls fail until you restart `cordon up`",
    };
    struct buf text = {0};
    const cJSON *command;
    bool ok = (notices = cJSON_CreateArray()) != NULL;

    cJSON_ArrayForEach (command, team->commands) {
        const enum running_state state =
            is_local ? running_compare(target_options.data, command) : RUNNING_UNKNOWN;

        if (state == RUNNING_SAME)
            continue;
        buf_clear(&text);
        buf_printf(&text, "the tool \"%s\" %s", command->string, reasons[state]);
        ok = ok && !text.failed && cJSON_AddItemToArray(notices, cJSON_CreateString(text.data));
    }
    buf_free(&text);
    return ok;
}

/* False when memory runs out. */
static bool print_report(const cJSON *report, bool as_json, FILE *to)
{
    cJSON *whole = cJSON_Duplicate(report, true);
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(whole, "warnings");
    struct buf out = {0};
    const cJSON *notice;
    char *json = NULL;
    bool ok = whole != NULL;

    cJSON_ArrayForEach (notice, notices)
        ok = ok && cJSON_AddItemToArray(warnings, cJSON_Duplicate(notice, false));
    if (!as_json) {
        apply_describe(whole, &out);
    } else if ((json = cJSON_PrintUnformatted(whole)) != NULL) {
        terminal_add_text(&out, json);
        buf_add_text(&out, "\n");
    }
    ok = ok && !out.failed && out.len > 0;
    if (ok)
        fputs(out.data, to);
    free(json);
    buf_free(&out);
    cJSON_Delete(whole);
    return ok;
}

static bool confirm(const cJSON *plan)
{
    return print_report(plan, false, stderr) && target_confirm("Go ahead?");
}

static int apply(const struct team_file *team, const struct target *target)
{
    const struct apply_request request = {&target->remote, team, target_options.data, dry_run,
                                          target_asks() ? confirm : NULL};
    struct apply_result result = {0};
    int status = EXIT_FAILURE;

    fputs(buf_text(&team->warnings) + team->run_warnings_len, stderr);
    switch (team_apply(&request, &result)) {
    case APPLY_DONE:
        status = print_report(result.report, target_options.json, stdout)
                     ? EXIT_SUCCESS
                     : command_failed("out of memory");
        break;
    case APPLY_DECLINED:
        break;
    case APPLY_SEALED:
    case APPLY_FAILED:
        if (result.answer.status == 401 || result.answer.status == 403)
            target_complain(target, &result.answer);
        else
            command_failed("%s", buf_text(&result.error));
        break;
    }
    apply_result_free(&result);
    return status;
}

static int run(void)
{
    struct team_file team = {0};
    struct target target = {0};
    struct buf errors = {0};
    int status = EXIT_FAILURE;

    /* The server knows its own limits. */
    limits.agents = CEILING_OF_AGENTS;
    limits.edges = CEILING_OF_EDGES;
    if (!team_file_read(path, &team, &errors))
        fputs(buf_text(&errors), stderr);
    else if (target_find_server(&target))
        status = note_commands(&team, target.is_local) ? apply(&team, &target)
                                                       : command_failed("out of memory");
    cJSON_Delete(notices);
    buf_free(&errors);
    target_free(&target);
    team_file_free(&team);
    return status;
}

const struct command apply_command = {
    .name = "apply",
    .synopsis = "[FILE]",
    .summary = "Make a running team match its file",
    .flags = flags,
    .operand = &path,
    .makes_requests = true,
    .run = run,
};
