/* The proxy's handlers on one thread, with no sockets, timers or disk. Every answer must be JSON,
 * and none may be a 5xx. */
#ifndef CORDON_TEST_FUZZ_STAGE_H
#define CORDON_TEST_FUZZ_STAGE_H

#include "proxy/run/call.h"
#include "test/fuzz/fuzz.h"

/* A call whose request borrows the body. */
struct call *stage_call(struct run *run, struct token *token, struct buf body);
void stage_end(struct call *call);
/* The status of the last answer. */
unsigned stage_status(void);
/* Posts a run's settings. The call's `run` is NULL if they were refused. */
struct call *stage_create(struct buf settings);
/* The same for a run in which agent 0 may write to agent 1, and may retrieve the text "doc". */
struct call *stage_example(void);
/* Fills a list of headers from lines of NAME:VALUE. */
void stage_headers(struct buf *headers, const char *lines);

#endif
