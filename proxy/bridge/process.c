/* The keeper is forked from a process that has threads, so it makes only system calls. */
#include "proxy/bridge/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TETHER = 3, /* The keeper's descriptor, after those of the three standard streams. */
    GRACE_SECONDS = 1,
    NOT_FOUND_STATUS = 127, /* As a shell and env report a missing program. */
};

/* The tether carries a status of wait, or a negative errno from before the program ran. */
static void report(int outcome)
{
    send(TETHER, &outcome, sizeof outcome, MSG_NOSIGNAL);
}

static _Noreturn void become(const struct program *program)
{
    sigset_t none;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir(program->cwd) == 0)
        execve(program->arguments[0], program->arguments, program->variables);
    report(-errno);
    _exit(NOT_FOUND_STATUS);
}

/* Reaps the orphans, but not the program, whose id must go on naming its group. */
static bool has_ended(pid_t program)
{
    for (;;) {
        siginfo_t ended = {0};

        if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == program)
            return true;
        if (ended.si_pid == 0)
            return false;
        waitpid(ended.si_pid, NULL, 0);
    }
}

/* Returns when the program has ended, or has had its time. */
static void watch_over(pid_t program, int signals)
{
    struct pollfd watched[] = {{signals, POLLIN, 0}, {TETHER, POLLIN, 0}};
    bool terminated = false;

    while (!has_ended(program)) {
        struct signalfd_siginfo got = {0};

        poll(watched, COUNT_OF(watched), -1);
        if (watched[1].revents != 0) {
            watched[1].fd = -1;
            alarm(GRACE_SECONDS);
        }
        if (read(signals, &got, sizeof got) <= 0 || got.ssi_signo == SIGCHLD)
            continue;
        if (terminated || got.ssi_signo == SIGUSR1)
            return;
        terminated = true;
        kill(-program, SIGTERM);
        alarm(GRACE_SECONDS);
    }
}

/* Each process that is killed hands its own children to the keeper, for the next round. */
static bool kill_orphans(void)
{
    const int fd = open("/proc/thread-self/children", O_RDONLY);
    char list[4096];
    const ssize_t len = read(fd, list, sizeof list);
    bool killed = false;
    pid_t pid = 0;

    close(fd);
    for (ssize_t i = 0; i < len; i++) {
        if (list[i] == ' ' && pid > 0 && kill(pid, SIGKILL) == 0)
            killed |= waitpid(pid, NULL, 0) == pid;
        pid = list[i] == ' ' ? 0 : 10 * pid + (list[i] - '0');
    }
    return killed;
}

/* A session of its own would do that too, but the kernel may give each session an equal share of
 * the processors, whatever its priority. */
void process_leave_terminal(void)
{
    const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (terminal >= 0) {
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
    setpgid(0, 0);
}

static _Noreturn void keep(const struct program *program, const int ends[TETHER + 1])
{
    sigset_t all;
    int signals, status = 0;
    pid_t pid;

    process_leave_terminal();
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    for (int fd = 0; fd <= TETHER; fd++)
        dup2(ends[fd], fd);
    closefrom(TETHER + 1);
    fcntl(TETHER, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "cordon-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if ((signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)) < 0 || (pid = fork()) < 0) {
        report(-errno);
        _exit(1);
    }
    if (pid == 0)
        become(program);
    setpgid(pid, pid);
    for (int fd = 0; fd < TETHER; fd++)
        close(fd);
    watch_over(pid, signals);
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    while (kill_orphans())
        ;
    report(status);
    _exit(0);
}

bool process_start(const struct program *program, struct process *out)
{
    int in[2] = {-1, -1}, output[2] = {-1, -1}, errors[2] = {-1, -1}, tether[2] = {-1, -1};
    const bool piped = pipe2(in, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                       pipe2(errors, O_CLOEXEC) == 0 &&
                       socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, tether) == 0;
    const int theirs[] = {in[0], output[1], errors[1], tether[1]};
    const int ours[] = {in[1], output[0], errors[0], tether[0]};
    const pid_t keeper = piped ? fork() : -1;
    const int error = errno;

    if (keeper == 0)
        keep(program, theirs);
    for (size_t i = 0; i < COUNT_OF(ours) && ours[i] >= 0; i++) {
        close(theirs[i]);
        if (keeper < 0)
            close(ours[i]);
        else
            fcntl(ours[i], F_SETFL, O_NONBLOCK);
    }
    *out = (struct process){in[1], output[0], errors[0], tether[0], keeper};
    errno = error;
    return keeper > 0;
}

void process_stop(const struct process *process)
{
    shutdown(process->tether, SHUT_WR);
}

void process_kill(const struct process *process)
{
    kill(process->keeper, SIGUSR1);
}

void process_finish(const struct program *program, const struct process *process, struct buf *how)
{
    int outcome;

    if (recv(process->tether, &outcome, sizeof outcome, 0) != sizeof outcome)
        outcome = W_EXITCODE(0, SIGKILL); /* The keeper was killed, and the program with it. */
    close(process->tether);
    waitpid(process->keeper, NULL, 0);
    if (outcome < 0)
        buf_printf(how, "could not be started: %s", strerror(-outcome));
    else if (WIFSIGNALED(outcome))
        buf_printf(how, "was ended by signal %d", WTERMSIG(outcome));
    else
        buf_printf(how, "ended with status %d", WEXITSTATUS(outcome));
    if (outcome == W_EXITCODE(NOT_FOUND_STATUS, 0) && !cJSON_HasObjectItem(program->env, "PATH"))
        buf_add_text(how, ": add \"PATH: ${PATH}\" to its \"env\"");
}
