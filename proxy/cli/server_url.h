/* The file DATA/server-url, by which commands find the server of a data folder. The server keeps
 * it locked, so one that a crash left behind cannot send the admin token to the port's next user.
 */
#ifndef CORDON_PROXY_CLI_SERVER_URL_H
#define CORDON_PROXY_CLI_SERVER_URL_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"

#define SERVER_URL_FILE "server-url"

/* For the server, once it listens. */
MUST_USE bool server_url_publish(const char *folder, const char *url, struct fault *fault);
/* Removes the file, if this process published it. */
void server_url_withdraw(void);
/* Adds the URL of the server that is running on this folder, or nothing if none is. */
MUST_USE bool server_url_read(const char *folder, struct buf *url, struct fault *fault);

#endif
