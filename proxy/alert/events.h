/* The events that someone on call should hear of. Each becomes a log line, a metric and an alert.
 * They are noticed where they happen, so neither a replay nor a successor notices one again. */
#ifndef CORDON_PROXY_ALERT_EVENTS_H
#define CORDON_PROXY_ALERT_EVENTS_H

#include "proxy/run/monitors.h"

/* Begins to follow the holds, claims and isolations of a run that has been loaded. */
void events_follow(struct run *run);
/* Call it once a decision or a fallback has had its effect on the graph and the isolations. */
void events_note_graph(struct run *run, const struct entry *entry);
/* The error goes only to the log. */
void events_note_outage(struct run *run, enum monitor monitor, const char *error);

#endif
