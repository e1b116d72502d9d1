/* What OpenTelemetry's OTEL_* variables ask for. */
#ifndef CORDON_PROXY_TELEMETRY_ENVIRONMENT_H
#define CORDON_PROXY_TELEMETRY_ENVIRONMENT_H

#include "verifier/base/buf.h"

/* Set before the first request, so any thread may read it. */
extern struct otel_settings {
    bool on;
    struct buf url;
    struct buf headers;  /* As in proxy/http/headers.h. */
    struct buf resource; /* As a protocol buffer. */
    bool follows_parent; /* A caller's sampled flag decides. */
    double ratio;        /* Of the other traces, the part that is sampled. */
    int64_t delay_ms;    /* How long a span waits for others to share its batch. */
    int64_t timeout_ms;
} otel_settings;

/* The variables may be meant for another program, so a wrong one is only a warning in the log. */
void otel_settings_read(void);
void otel_settings_free(void);

#endif
