/* What the demo tells its audience. */
#ifndef CORDON_PROXY_DEMO_SAY_H
#define CORDON_PROXY_DEMO_SAY_H

#include "verifier/base/base.h"

/* One line of the story. A line that goes on from the one before has the label "". */
void demo_say(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);
/* Each line of another program's output, as part of the story. */
void demo_quote(const char *output);
/* Says on standard error what went wrong. */
void demo_complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* Complains, and is false. A macro, so that static analysis sees the value. */
#define DEMO_FAIL(...) (demo_complain(__VA_ARGS__), false)

#endif
