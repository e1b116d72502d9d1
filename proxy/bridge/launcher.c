#include "proxy/bridge/launcher.h"

#include "proxy/bridge/bridge.h"
#include "proxy/http/loop.h"
#include "proxy/transport/bridge_link.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RESTART_MS = 100,
    STEADY_MS = 10 * 1000,
    MOST_EARLY_DEATHS = 5,
    STOP_MS = 4000,
};

/* The listener is kept here, so that requests wait through a restart and no one can take its name.
 */
static struct {
    int settings, listener, lifeline;
    pid_t pid;
    struct watch watch;
    struct timer restart;
    int64_t started_at;
    int early_deaths;
    void (*give_up)(void);
} launcher = {.settings = -1, .listener = -1, .lifeline = -1};

static bool write_settings(const cJSON *commands, mode_t mask)
{
    const struct bridge_settings settings = {limits, log_settings, mask};
    char *text = cJSON_PrintUnformatted(commands);
    const bool ok = text != NULL &&
                    (launcher.settings = memfd_create("bridge-settings", MFD_CLOEXEC)) >= 0 &&
                    write(launcher.settings, &settings, sizeof settings) == sizeof settings &&
                    write(launcher.settings, text, strlen(text)) == (ssize_t)strlen(text);

    cJSON_free(text);
    return ok;
}

/* A socket that is bound to no name gets a free abstract one, of five hex digits. */
static bool listen_anywhere(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    launcher.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (launcher.listener < 0 ||
        bind(launcher.listener, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        listen(launcher.listener, SOMAXCONN) != 0 ||
        getsockname(launcher.listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) !=
            0)
        return false;
    bridge_link_open(address.sun_path + 1);
    log_line(LOG_DEBUG, "the bridge listens on @%s", bridge_link_socket());
    return true;
}

/* The program may need this one variable to find its libraries. */
static char *library_path(void)
{
    char **variable = environ;

    while (*variable != NULL && strncmp(*variable, "LD_LIBRARY_PATH=", 16) != 0)
        variable++;
    return *variable;
}

/* In a group of its own the bridge is spared Ctrl-C, so calls can end while the server stops. */
static int spawn(int lifeline)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    int error;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    if (posix_spawn_file_actions_adddup2(&actions, launcher.settings, BRIDGE_SETTINGS_FD) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, lifeline, BRIDGE_LIFELINE_FD) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, launcher.listener, BRIDGE_LISTENER_FD) != 0 ||
        posix_spawn_file_actions_addclosefrom_np(&actions, BRIDGE_LISTENER_FD + 1) != 0)
        error = ENOMEM;
    else
        error = posix_spawn(&launcher.pid, "/proc/self/exe", &actions, &attributes,
                            (char *[]){"cordon", BRIDGE_ARGUMENT, NULL},
                            (char *[]){library_path(), NULL});
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns the status of wait. The bridge has ended or is about to, since its lifeline has closed.
 */
static int reap(void)
{
    int status = 0;

    bridge_link_set_lifeline(-1);
    loop_unwatch(&launcher.watch, launcher.lifeline);
    close(launcher.lifeline);
    launcher.lifeline = -1;
    waitpid(launcher.pid, &status, 0);
    return status;
}

static bool launch(void)
{
    int ends[2], error;

    launcher.started_at = loop_now();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    error = loop_watch(&launcher.watch, ends[0], EPOLLIN) ? spawn(ends[1]) : errno;
    close(ends[1]);
    if (error != 0) {
        loop_unwatch(&launcher.watch, ends[0]);
        close(ends[0]);
        errno = error;
        return false;
    }
    bridge_link_set_lifeline(launcher.lifeline = ends[0]);
    return true;
}

static void plan_restart(void)
{
    if (loop_now() - launcher.started_at > STEADY_MS)
        launcher.early_deaths = 0;
    if (++launcher.early_deaths < MOST_EARLY_DEATHS) {
        timer_start(&launcher.restart, RESTART_MS);
        return;
    }
    log_line(LOG_ERROR, "the bridge has failed %d times in a row, so no server on stdio can run",
             MOST_EARLY_DEATHS);
    launcher.give_up();
}

static void on_restart(struct timer *timer)
{
    (void)timer;
    if (launch())
        return;
    log_line(LOG_ERROR, "cannot start the bridge: %s", strerror(errno));
    plan_restart();
}

static void on_death(struct watch *watch, uint32_t events)
{
    const int status = reap();

    (void)watch;
    (void)events;
    log_line(LOG_WARNING, "the bridge has ended with %s %d, and its children with it",
             WIFSIGNALED(status) ? "signal" : "status",
             WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    plan_restart();
}

bool launcher_start(const cJSON *commands, mode_t mask, void (*give_up)(void), struct fault *fault)
{
    launcher.watch.ready = on_death;
    launcher.restart.fire = on_restart;
    launcher.give_up = give_up;
    return (write_settings(commands, mask) && listen_anywhere() && launch()) ||
           FAULT(fault, FAULT_UNAVAILABLE, "cannot start the bridge: %s", strerror(errno));
}

void launcher_stop(void)
{
    timer_stop(&launcher.restart);
    if (launcher.lifeline >= 0) {
        shutdown(launcher.lifeline, SHUT_WR);
        if (poll(&(struct pollfd){launcher.lifeline, POLLIN, 0}, 1, STOP_MS) != 1)
            kill(launcher.pid, SIGKILL);
        reap();
    }
    if (launcher.listener >= 0)
        close(launcher.listener);
    if (launcher.settings >= 0)
        close(launcher.settings);
}
