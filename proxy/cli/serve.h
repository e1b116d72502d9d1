/* `cordon serve`. */
#ifndef CORDON_PROXY_CLI_SERVE_H
#define CORDON_PROXY_CLI_SERVE_H

struct serve_options {
    const char *listen;
    const char *data;
    const char *public_url; /* Or NULL. */
};

/* Serves until SIGTERM or SIGINT, and returns the exit code. */
int serve_run(const struct serve_options *options);

#endif
