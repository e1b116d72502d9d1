/* `cordon serve`. */
#ifndef CORDON_PROXY_CLI_SERVE_H
#define CORDON_PROXY_CLI_SERVE_H

#include "journal/store/fault.h"

struct serve_options {
    const char *listen;
    const char *data;
    const char *signing_key; /* Or NULL. */
    /* Each of the rest may be NULL. */
    const char *content_key;
    const char *store;
    const char *node_url;
    const char *public_url;
    const char *tls_cert;
    const char *tls_key;
    const char *ca_file;
    const char *timestamp_url;
    const char *archive;
};

/* What runs beside the server, on its loop. */
struct serve_companion {
    /* Once the server listens at the URL. Later it calls serve_announce or serve_fail. */
    bool (*start)(const char *url, struct fault *fault);
    bool (*is_busy)(void); /* A stop waits while it is. */
    void (*stop)(void);    /* After the last request, even if it was never started. */
};

/* Serves until SIGTERM or SIGINT, and returns the exit code. `companion` may be NULL. */
int serve_run(const struct serve_options *options, const struct serve_companion *companion);
/* Says where the server listens, on standard output and in the data folder. */
void serve_announce(void);
/* Stops the server as a signal would, but with an exit code of 1. */
void serve_fail(void);

#endif
