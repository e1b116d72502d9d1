/* An MCP server on stdio, as lines on the event loop. What it can make its owner hold is bounded.
 */
#ifndef CORDON_PROXY_BRIDGE_CHILD_H
#define CORDON_PROXY_BRIDGE_CHILD_H

#include "proxy/bridge/program.h"

struct child;

/* Each is called from the loop. None is called after child_stop. */
struct child_events {
    /* A line of standard output that starts like a JSON object, or NULL for one past --max-body. */
    void (*line)(void *owner, const struct buf *line);
    /* It has ended by itself, as `how` says. The owner must forget it. */
    void (*ended)(void *owner, const char *how);
    /* Optional. It takes each quoted line of standard error in place of the log. */
    void (*complaint)(void *owner, const char *line);
};

/* Borrows the program and the agent's name until the child has gone. NULL with errno. */
MUST_USE struct child *child_start(const struct program *program, const char *agent,
                                   const struct child_events *events, void *owner);
void child_give_to(struct child *child, void *owner);
/* Queues one message and a newline. False if the child has left too much of its input unread. */
bool child_write(struct child *child, const struct buf *message);
/* While it is paused its output is not read, which in the end holds it up. */
void child_pause(struct child *child, bool paused);
/* Says in the log, once for each child, that a line of its output was no message. */
void child_note_stray_line(struct child *child);
/* Closes its input and has it ended. The owner must forget it. */
void child_stop(struct child *child);

/* How many children there are that have not gone yet. */
size_t children_count(void);
/* Kills stopped children, until fewer than `most` are left that are not being killed. With the very
 * pointer that child_start was given as `agent`, it looks only at that agent's. */
void children_hurry(const char *agent, size_t most);

#endif
