/* What a person's act would do, in words. A preview does none of it.
 *
 * The console asks again while its dialog is open, and has the person read whatever has changed. So
 * a line names each effect, and holds no figure that merely drifts with time or traffic. */
#ifndef CORDON_PROXY_CONSOLE_PREVIEWS_H
#define CORDON_PROXY_CONSOLE_PREVIEWS_H

#include "proxy/console/lines.h"
#include "proxy/run/run.h"

struct preview {
    struct run *run;
    uint32_t agent;          /* If the act is about one. */
    const struct hold *hold; /* Likewise. */
    struct problem *problem;
    struct buf *lines;
    struct graph edges; /* The graph to post, if the next step is "edges". The caller frees it. */
};

/* Adds the lines, and returns the name of the step that comes next, or NULL for none. */
typedef const char *previewer(struct preview *preview);

/* Changes of the graph, in preview_graph.c. A readmission is a restoration on evidence, whether or
 * not the run demands any. */
previewer preview_isolation, preview_restoration, preview_readmission, preview_reconnection;
/* Says who else is cut off if these agents are isolated, as intents do it to violators. */
void preview_bystanders(struct preview *preview, const bool *isolated);

/* Answers to a hold, in preview_answers.c. */
previewer preview_approval, preview_rejection;

/* Changes of what agents are permitted, in preview_permits.c. */
previewer preview_renewal, preview_reset, preview_token, preview_seal;

#endif
