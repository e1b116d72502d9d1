/* The body of an alert, with its sentence for a chat channel. */
#ifndef CORDON_PROXY_ALERT_WORDING_H
#define CORDON_PROXY_ALERT_WORDING_H

#include "proxy/alert/alert.h"

void alert_write_body(struct buf *out, const struct alert *alert);

#endif
