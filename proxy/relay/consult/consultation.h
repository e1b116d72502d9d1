/* Asking a service of the defence about an attempt: the inspector or the evaluator. */
#ifndef CORDON_PROXY_RELAY_CONSULT_CONSULTATION_H
#define CORDON_PROXY_RELAY_CONSULT_CONSULTATION_H

#include "proxy/gate/gate.h"
#include "proxy/run/upstream.h"

/* What goes to the receiver besides the body. Any of it may be NULL. */
struct message_head {
    const char *method;
    const char *path;
    const char *query;
    const struct buf *headers; /* As in proxy/http/headers.h. */
};

/* All that it points to must last until `done` is called. */
struct question {
    struct run *run;
    struct account *account; /* It pays for the question and the answer. */
    const struct proposal *proposal;
    const struct message_head *head;
    struct consulted *consulted; /* Gets the outcome. */
    /* Called from the loop. `problem` is NULL unless the proxy itself could not ask. */
    void (*done)(void *owner, const struct problem *problem);
    void *owner;
};

/* Asks the service that the judgement calls for. False, with no call of `done`, when there is
 * nothing to wait for: the outcome is then filled in already, or else there is a problem. */
MUST_USE bool consultation_start(const struct question *question, const struct judgement *judgement,
                                 struct problem *problem);

/* One way of consulting. */
struct service {
    /* Writes the question as a JSON object, which it leaves open, and may set a body to add to it.
     * Returns where the question goes, or NULL if there is no one to ask. */
    const struct upstream *(*ask)(const struct question *question, struct buf *out,
                                  struct span *body);
    /* Takes the service's answer or its failure. */
    void (*take)(const struct question *question, const struct fetch *fetch);
};

extern const struct service inspection, inspector_probe, evaluation;

#endif
