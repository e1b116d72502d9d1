/* Handing over the messages at the front of an inbox. Their bodies are read from the disk first and
 * each is judged after that, so a cut that comes during the read still stops it. The reader is
 * charged for the bodies before they are read, and for their JSON before any is judged. */
#ifndef CORDON_PROXY_RELAY_INBOX_HANDOVER_H
#define CORDON_PROXY_RELAY_INBOX_HANDOVER_H

#include "proxy/run/call.h"

/* Takes up to `limit` messages of the caller's inbox, which must not be empty, and adds each that
 * passes to the call's answer. Calls `done` when their entries are on disk, with whether any did.
 * The call's problem is set if the answer must not be sent. False, with that problem and no call of
 * `done`, when it cannot begin. */
MUST_USE bool handover_start(struct call *call, size_t limit,
                             void (*done)(struct call *call, bool any));

#endif
