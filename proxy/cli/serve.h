/* `cordon serve`. */
#ifndef CORDON_PROXY_CLI_SERVE_H
#define CORDON_PROXY_CLI_SERVE_H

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
};

/* Serves until SIGTERM or SIGINT, and returns the exit code. */
int serve_run(const struct serve_options *options);

#endif
