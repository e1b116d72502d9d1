/* Turns a problem that the API's checks found into an error of the team file, with its cure. */
#ifndef CORDON_PROXY_TEAM_CURE_H
#define CORDON_PROXY_TEAM_CURE_H

#include "proxy/base/problem.h"
#include "proxy/team/document.h"

/* Adds the problem to the document's errors, with its cure where one is known. Returns false. */
bool cure_report(struct document *document, const struct problem *problem);
/* Of an object's names or a list's strings, the one that the word likely misspells, or NULL. */
const char *cure_nearest(const char *word, const cJSON *names);

#endif
