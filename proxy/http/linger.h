/* Closing a socket with unread input resets it, and the client loses the answer that it was given
 * early. So the rest of such a request is read and thrown away, for a short while. */
#ifndef CORDON_PROXY_HTTP_LINGER_H
#define CORDON_PROXY_HTTP_LINGER_H

/* Keeps its own copy of the descriptor. */
void linger_on(int fd);
void linger_close_all(void);

#endif
