/* Saving a sealed run's signed export, with its report and the server's key, through the API. */
#ifndef CORDON_PROXY_CLI_DOWNLOAD_H
#define CORDON_PROXY_CLI_DOWNLOAD_H

#include "proxy/cli/target.h"

#define DOWNLOAD_KEY_NAME "key.pem"

/* Each says why it fails. The first makes the folder, and checks that it can be written. */
MUST_USE bool download_prepare(const char *folder);
/* The target's run must be an id. An earlier export stays in place until all files have come. */
MUST_USE bool download_export(struct target *target, const char *folder);

#endif
