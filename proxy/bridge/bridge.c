#include "proxy/bridge/bridge.h"

#include "proxy/base/log_writer.h"
#include "proxy/bridge/callers.h"
#include "proxy/bridge/from_cordon.h"
#include "proxy/bridge/process.h"
#include "proxy/bridge/sessions.h"
#include "proxy/http/server.h"
#include "proxy/transport/bridge_link.h"
#include "verifier/base/scan.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NICENESS = 10,
    STOPPING_TURN_MS = 20,
    DAY_SECONDS = 24 * 60 * 60,
};

static struct {
    cJSON *commands;
    struct program *programs;
    size_t count;
    struct watch lifeline;
} bridge;

static bool read_settings(void)
{
    struct bridge_settings settings;
    char *text = NULL;
    size_t size = 0;

    if (fseek(stdin, 0, SEEK_SET) != 0 || fread(&settings, sizeof settings, 1, stdin) != 1)
        return false;
    limits = settings.limits;
    /* Cordon itself refuses what nests too deeply, and times its clients. */
    limits.json_depth = SCAN_MAX_DEPTH;
    limits.client_timeout_seconds = DAY_SECONDS;
    log_settings = settings.log;
    umask(settings.umask);
    if (getdelim(&text, &size, '\0', stdin) > 0)
        bridge.commands = cJSON_Parse(text);
    free(text);
    return bridge.commands != NULL;
}

static bool read_programs(void)
{
    const cJSON *command;

    bridge.programs = calloc((size_t)cJSON_GetArraySize(bridge.commands), sizeof(struct program));
    cJSON_ArrayForEach (command, bridge.commands) {
        if (bridge.programs == NULL || !program_read(command, &bridge.programs[bridge.count++]))
            return false;
    }
    from_cordon_open(bridge.programs, bridge.count);
    return true;
}

/* The kernel says who connected, so there is no secret to steal. */
static bool is_from_cordon(int connection)
{
    struct ucred peer;

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.pid == getppid();
}

static void dismiss(const struct bridge_dismissal *dismissal)
{
    struct session *session;

    for (struct caller *caller = NULL; (caller = caller_next(caller)) != NULL;) {
        if (strcmp(caller->account->parent->name, dismissal->team) != 0)
            continue;
        TAILQ_FOREACH (session, &caller->sessions, link) {
            const char *name =
                dismissal->kind == ACCOUNT_TOOL ? session->program->tool : caller->account->name;

            if (dismissal->kind == ACCOUNT_TEAM || strcmp(name, dismissal->name) == 0)
                session_dismiss(session, dismissal->why);
        }
    }
}

static void begin_stop(void)
{
    loop_unwatch(&bridge.lifeline, BRIDGE_LIFELINE_FD);
    server_begin_stop();
    for (struct caller *caller = NULL; (caller = caller_next(caller)) != NULL;) {
        while (!TAILQ_EMPTY(&caller->sessions))
            session_close(TAILQ_FIRST(&caller->sessions), "the proxy is stopping");
    }
}

/* False once the lifeline has closed. */
static bool take_dismissals(void)
{
    struct bridge_dismissal dismissal;
    ssize_t len;

    while ((len = recv(BRIDGE_LIFELINE_FD, &dismissal, sizeof dismissal, MSG_DONTWAIT)) ==
           sizeof dismissal)
        dismiss(&dismissal);
    return len < 0 && errno == EAGAIN;
}

static void on_lifeline(struct watch *watch, uint32_t events)
{
    (void)watch;
    (void)events;
    if (!take_dismissals())
        begin_stop();
}

/* A request must not overtake a dismissal that Cordon sent before it. */
static void admit(struct request *request)
{
    take_dismissals();
    from_cordon_admit(request);
}

static bool start(void)
{
    static const struct server_identity plain;

    /* No child can read another's environment or messages through /proc or ptrace on the bridge. */
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "cordon-bridge");
    signal(SIGPIPE, SIG_IGN);
    bridge.lifeline.ready = on_lifeline;
    server_guard(is_from_cordon);
    return log_writer_start() && read_programs() && loop_open() &&
           loop_watch(&bridge.lifeline, BRIDGE_LIFELINE_FD, EPOLLIN) &&
           server_start(BRIDGE_LISTENER_FD, &plain, admit);
}

int bridge_main(void)
{
    int type;
    bool started;

    if (getsockopt(BRIDGE_LIFELINE_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) !=
            0 ||
        !read_settings()) {
        log_line(LOG_ERROR, "only `cordon up` starts the bridge");
        return EXIT_FAILURE;
    }
    process_leave_terminal();
    /* Agents decide how much the children work, so the proxy and its cuts go first. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    if (!(started = start()))
        log_line(LOG_ERROR, "the bridge cannot start: %s", strerror(errno));
    while (started && !(server_is_stopping() && children_count() == 0 && server_is_done())) {
        const int timeout = server_timeout_ms();

        loop_turn(server_is_stopping() && timeout != 0 ? STOPPING_TURN_MS : timeout);
        server_run();
    }
    server_close();
    callers_free();
    loop_close();
    for (size_t i = 0; i < bridge.count; i++)
        program_free(&bridge.programs[i]);
    free(bridge.programs);
    cJSON_Delete(bridge.commands);
    log_writer_stop();
    return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
