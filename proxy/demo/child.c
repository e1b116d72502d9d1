#include "proxy/demo/child.h"

#include "proxy/base/text.h"
#include "proxy/demo/say.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 30000,
    EXIT_CANNOT_RUN = 127,
};

static bool locate(const char *program, struct buf *path)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return DEMO_FAIL("/proc/self/exe: %s", strerror(errno));
    if (program == NULL)
        buf_add_text(path, self);
    else
        buf_printf(path, "%s/%s", dirname(self), program);
    if (access(buf_text(path), X_OK) != 0)
        return DEMO_FAIL("cannot run %s: %s", buf_text(path), strerror(errno));
    return true;
}

/* The settings of the user's own server, such as its store and collector, are not the demo's. */
static bool choose_environment(struct buf *out)
{
    const char *const end = NULL;

    for (char **variable = environ; *variable != NULL; variable++) {
        if (!text_matches("CORDON_*", *variable) && !text_matches("OTEL_*", *variable))
            buf_add(out, variable, sizeof *variable);
    }
    buf_add(out, &end, sizeof end);
    return !out->failed;
}

/* Runs between fork and exec in a process that had threads: async-signal-safe calls only. */
static _Noreturn void become(const char *path, const char *const argv[], char *const *environment,
                             pid_t parent, int output, int errors)
{
    sigset_t none;

    sigemptyset(&none);
    /* The child gets its own group, so Ctrl-C reaches only the demo, which stops it in order. */
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(errors, STDERR_FILENO) >= 0)
        execve(path, (char *const *)argv, environment);
    _exit(EXIT_CANNOT_RUN);
}

static bool spawn(struct demo_child *child, const char *path, const char *const argv[],
                  char *const *environment)
{
    int ends[2];
    pid_t parent = getpid();
    FILE *errors = tmpfile();

    if (errors == NULL)
        return false;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        fclose(errors);
        return false;
    }
    int errors_fd = fileno(errors);
    pid_t pid = fork();
    if (pid == 0)
        become(path, argv, environment, parent, ends[1], errors_fd);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        fclose(errors);
        return false;
    }
    *child = (struct demo_child){.pid = pid, .output = ends[0], .errors = errors};
    return true;
}

bool demo_child_start(struct demo_child *child, const char *program, const char *const argv[])
{
    struct buf path = {0}, environment = {0};
    bool ok = locate(program, &path) &&
              ((choose_environment(&environment) &&
                spawn(child, buf_text(&path), argv, (char *const *)environment.data)) ||
               DEMO_FAIL("cannot start %s: %s", buf_text(&path), strerror(errno)));

    buf_free(&path);
    buf_free(&environment);
    return ok;
}

/* A child that has hung is killed, so that the wait for it is bounded too. */
static bool read_byte(const struct demo_child *child, char *byte)
{
    struct pollfd readable = {.fd = child->output, .events = POLLIN};

    if (poll(&readable, 1, PATIENCE_MS) != 1) {
        kill(child->pid, SIGKILL);
        return DEMO_FAIL("process %d did not answer in time", (int)child->pid);
    }
    return read(child->output, byte, 1) == 1;
}

bool demo_child_read_line(struct demo_child *child, struct buf *line)
{
    char byte;

    while (read_byte(child, &byte)) {
        if (byte == '\n')
            return true;
        buf_add(line, &byte, 1);
    }
    return false;
}

int demo_child_finish(struct demo_child *child, int signal_number, struct buf *output)
{
    char block[512];
    size_t len;
    int status = 0;

    if (signal_number != 0)
        kill(child->pid, signal_number);
    while (read_byte(child, block))
        buf_add(output, block, 1);
    bool exited = waitpid(child->pid, &status, 0) == child->pid && WIFEXITED(status);

    fseek(child->errors, 0, SEEK_SET);
    while ((len = fread(block, 1, sizeof block, child->errors)) > 0)
        buf_add(output, block, len);
    fclose(child->errors);
    close(child->output);
    *child = (struct demo_child){0};
    return exited ? WEXITSTATUS(status) : -1;
}
