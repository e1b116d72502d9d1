/* What the server and the request share. */
#ifndef CORDON_PROXY_HTTP_INTERNAL_H
#define CORDON_PROXY_HTTP_INTERNAL_H

#include "proxy/http/request.h"

#include <microhttpd.h>

void server_suspend(struct request *request);
/* Has the library look at a suspended request again. */
void server_resume(struct request *request);
void server_resume_connection(struct MHD_Connection *connection, bool urgent);
/* The owner has accepted or refused the request's head. */
void server_admitted(struct request *request);
void request_set_seated(struct request *request, bool seated);
/* Closes the request's connection, if it has one, and throws away what the client has not read. */
void server_drop(struct request *request);
/* The owner is done. Frees the request if the library is too. */
void server_finish(struct request *request);
/* Starts the count towards an interruption, if there is cause for one. */
void server_consider_interrupt(struct request *request);

#endif
