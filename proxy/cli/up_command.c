/* `cordon up`: serves, starts the bridge, and makes the team match its file. */
#include "proxy/base/atomic_file.h"
#include "proxy/base/log.h"
#include "proxy/bridge/launcher.h"
#include "proxy/bridge/program.h"
#include "proxy/bridge/running.h"
#include "proxy/cli/admin_token.h"
#include "proxy/cli/command.h"
#include "proxy/cli/pem.h"
#include "proxy/cli/serve_command.h"
#include "proxy/team/apply.h"
#include "proxy/transport/errand.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *path;

static struct {
    struct team_file team;
    cJSON *commands; /* The team's, resolved. */
    mode_t umask;
    struct buf digests_path; /* Empty until that file is written. */
    struct buf token, pin;
    struct remote remote;
    /* Applying blocks, and needs the loop to answer it. */
    struct errand applying;
    enum apply_outcome outcome;
    struct apply_result result;
} up;

static bool resolve_commands(void)
{
    struct buf error = {0};
    const cJSON *command;
    bool ok = (up.commands = cJSON_CreateObject()) != NULL;

    cJSON_ArrayForEach (command, up.team.commands) {
        buf_clear(&error);
        if (cJSON_AddItemToArray(up.commands, program_resolve(command, &error)))
            continue; /* The copy has its tool's name. */
        command_failed("%s: the tool \"%s\" cannot run: %s", buf_text(&up.team.path),
                       command->string, buf_text(&error));
        ok = false;
    }
    buf_free(&error);
    return ok;
}

static bool write_digests(struct fault *fault)
{
    struct buf text = {0};
    bool ok;

    running_emit(up.team.commands, &text);
    buf_add_text(&text, "\n");
    if ((ok = atomic_file_write(serve_options->data, RUNNING_COMMANDS_FILE, &text, false, fault)))
        buf_printf(&up.digests_path, "%s/" RUNNING_COMMANDS_FILE, serve_options->data);
    buf_free(&text);
    return ok;
}

static bool holds_data_folder(const char *cwd, const char *argument)
{
    char data[PATH_MAX], folder[PATH_MAX];
    struct buf joined = {0};
    bool holds;

    buf_printf(&joined, "%s/%s", argument[0] != '/' ? cwd : "", argument);
    holds = argument[0] != '\0' && realpath(serve_options->data, data) != NULL &&
            realpath(buf_text(&joined), folder) != NULL &&
            strncmp(data, folder, strlen(folder)) == 0 &&
            (folder[1] == '\0' || data[strlen(folder)] == '/' || data[strlen(folder)] == '\0');
    buf_free(&joined);
    return holds;
}

/* A server for files would hand the admin token to any agent that asked for it. */
static void warn_of_exposed_data(void)
{
    const cJSON *command, *argument;

    cJSON_ArrayForEach (command, up.commands) {
        const cJSON *arguments = remote_member(command, "args");

        cJSON_ArrayForEach (argument, arguments) {
            if (holds_data_folder(remote_text(command, "cwd"), argument->valuestring))
                break;
        }
        if (argument != NULL)
            log_line(LOG_WARNING,
                     "the tool \"%s\" is given a folder that holds %s, with every token and key: "
                     "give it another folder, or move the data with --data",
                     command->string, serve_options->data);
    }
}

static void log_each_line(enum log_level level, const struct buf *text)
{
    for (const char *at = buf_text(text); *at != '\0'; at += strspn(at, "\n")) {
        const size_t len = strcspn(at, "\n");

        log_line(level, "%.*s", (int)len, at);
        at += len;
    }
}

static void apply(struct errand *errand)
{
    (void)errand;
    up.outcome = team_apply(&(struct apply_request){.remote = &up.remote,
                                                    .team = &up.team,
                                                    .data = serve_options->data},
                            &up.result);
}

/* A sealed team is still served, so that its evidence can be read and its run deleted. */
static void applied(struct errand *errand)
{
    struct buf report = {0};

    (void)errand;
    if (up.outcome == APPLY_FAILED) {
        log_line(LOG_ERROR, "cannot apply %s: %s", buf_text(&up.team.path),
                 buf_text(&up.result.error));
        serve_fail();
        return;
    }
    serve_announce();
    log_each_line(LOG_WARNING, &up.team.warnings);
    warn_of_exposed_data();
    if (up.outcome == APPLY_DONE)
        apply_describe(up.result.report, &report);
    log_each_line(LOG_INFO, &report);
    log_each_line(LOG_WARNING, &up.result.error);
    buf_free(&report);
}

static bool start_bridge(struct fault *fault)
{
    if (up.commands->child == NULL)
        return true;
    /* A child of the same user can then read neither this process's memory nor its environment. */
    prctl(PR_SET_DUMPABLE, 0);
    return launcher_start(up.commands, up.umask, serve_fail, fault);
}

/* The certificate need not name the address that is listened on, so its key is what is checked. */
static bool start(const char *url, struct fault *fault)
{
    if (!folder_make(serve_options->data, fault) ||
        !admin_token_read(serve_options->data, &up.token, fault) ||
        (serve_options->tls_cert != NULL &&
         !pem_read_pin(serve_options->tls_cert, &up.pin, fault)) ||
        !start_bridge(fault) || !write_digests(fault))
        return false;
    up.remote = (struct remote){.url = url, .token = up.token.data, .pinned_key = up.pin.data};
    up.applying.work = apply;
    up.applying.done = applied;
    return errand_start(&up.applying) ||
           FAULT(fault, FAULT_UNAVAILABLE, "the system has no thread to spare");
}

static bool is_busy(void)
{
    return up.applying.running;
}

static void stop(void)
{
    if (up.digests_path.len > 0)
        unlink(up.digests_path.data);
    launcher_stop();
}

static int run(void)
{
    static const struct serve_companion companion = {start, is_busy, stop};
    struct buf errors = {0};
    int status = serve_check_flags(&up_command);

    if (status != EXIT_SUCCESS)
        return status;
    umask(up.umask = umask(0));
    status = EXIT_FAILURE;
    if (!team_file_read(path, &up.team, &errors))
        fputs(buf_text(&errors), stderr);
    else if (resolve_commands())
        status = serve_run(serve_options, &companion);
    apply_result_free(&up.result);
    cJSON_Delete(up.commands);
    team_file_free(&up.team);
    buf_free(&up.digests_path);
    buf_free(&up.token);
    buf_free(&up.pin);
    buf_free(&errors);
    return status;
}

const struct command up_command = {
    .name = "up",
    .synopsis = "[FILE]",
    .summary = "Run the proxy with a team file's team and its MCP servers on stdio",
    .flags = up_flags,
    .operand = &path,
    .makes_requests = true,
    .run = run,
};
