/* The certificate authorities that HTTPS upstreams are checked against. They are read off the loop
 * and shared by all connections, since parsing the system's bundle takes tens of milliseconds. */
#ifndef CORDON_PROXY_TRANSPORT_AUTHORITIES_H
#define CORDON_PROXY_TRANSPORT_AUTHORITIES_H

#include <curl/curl.h>
#include <stdbool.h>

/* Borrows the file's name, or takes NULL for the system's. `read` is called after each reading. */
void authorities_open(const char *ca_file, void (*read)(void));
void authorities_close(void);
/* Has them read if that is due. True if a handshake must wait for `read`. */
bool authorities_are_awaited(void);
/* False when memory runs out. */
bool authorities_adopt(CURL *easy);

#endif
