/* The log line and the metric of each event, in any run, once the event is committed. */
#ifndef CORDON_PROXY_ALERT_ANNOUNCEMENT_H
#define CORDON_PROXY_ALERT_ANNOUNCEMENT_H

#include "journal/writer.h"
#include "proxy/alert/alert.h"

/* The event's writes must be in the queue. `subjects` has a text, ending in a NUL, for each event
 * that the alert counts: its agent's name, an outage's error, or nothing. This frees it. */
void announce_when_committed(struct write_queue *queue, const struct alert *alert,
                             struct buf *subjects);
uint64_t announced_events(enum alert_type type);

#endif
