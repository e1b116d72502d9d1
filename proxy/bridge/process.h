/* A running program, with all the processes that it starts.
 *
 * A small process, its keeper, stands between the caller and the program. Whatever the program
 * leaves behind is handed to the keeper by the kernel, even from another session. The keeper ends
 * them all when the program ends or the caller lets go of the tether, which a caller that is killed
 * does too. */
#ifndef CORDON_PROXY_BRIDGE_PROCESS_H
#define CORDON_PROXY_BRIDGE_PROCESS_H

#include "proxy/bridge/program.h"

#include <sys/types.h>

/* No descriptor blocks. The caller closes the first three. */
struct process {
    int input, output, errors;
    int tether; /* It hangs up when the last of the processes has gone. */
    pid_t keeper;
};

/* False, with errno, if the system has no descriptor or process to spare. */
MUST_USE bool process_start(const struct program *program, struct process *out);
/* For a program whose input has been closed. It gets SIGTERM after a second, and SIGKILL after two.
 */
void process_stop(const struct process *process);
void process_kill(const struct process *process);
/* After the tether has hung up. Adds how the program ended, such as "ended with status 1". */
void process_finish(const struct program *program, const struct process *process, struct buf *how);

/* After this the caller and what it starts cannot open the terminal, and are spared Ctrl-C. */
void process_leave_terminal(void);

#endif
