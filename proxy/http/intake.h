/* Reading a request: its head, which the owner may refuse, and then its body, within the limits. */
#ifndef CORDON_PROXY_HTTP_INTAKE_H
#define CORDON_PROXY_HTTP_INTAKE_H

#include "proxy/http/request.h"

#include <microhttpd.h>

/* Once the head is whole: hands the request to `admit`, or refuses it. */
void intake_begin(struct request *request, const char *method, request_step *admit);
/* Then at each of the library's calls, the first included, with any bytes of the body. It queues
 * the answer when there is one. */
enum MHD_Result intake_continue(struct request *request, const char *upload, size_t *upload_len);
/* Frees and refuses a body that is being read. */
void intake_shed(struct request *request);

#endif
