/* Watches libcurl's sockets on the event loop. libcurl gives a connection up between any two
 * requests on it; here it stays watched until it closes or speaks, which saves two system calls. */
#ifndef CORDON_PROXY_TRANSPORT_CURL_SOCKETS_H
#define CORDON_PROXY_TRANSPORT_CURL_SOCKETS_H

#include <curl/curl.h>

/* `ready` gets a socket and its CURL_CSELECT_ bits. */
void sockets_serve(CURLM *multi, void (*ready)(curl_socket_t fd, int events));
/* For each handle. */
void sockets_adopt(CURL *easy);
/* Once the multi handle is gone. */
/* The transfer has ended, and may have left its connection idle. */
void sockets_note_done(CURL *easy);
void sockets_close(void);

#endif
