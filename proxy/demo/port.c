#include "proxy/demo/port.h"

#include "proxy/demo/say.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_len, void **state)
{
    const struct demo_port *port = context;
    struct buf *body = *state;
    struct buf reply = {0};

    (void)method;
    (void)version;
    if (body == NULL) {
        *state = calloc(1, sizeof *body);
        return *state != NULL ? MHD_YES : MHD_NO;
    }
    if (*upload_len > 0) {
        buf_add(body, upload, *upload_len);
        *upload_len = 0;
        return body->failed ? MHD_NO : MHD_YES;
    }
    unsigned status = port->answer(port->owner, path, buf_text(body), &reply);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.len, reply.data, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result queued = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    buf_free(&reply);
    return queued;
}

static void on_request_end(void *unused, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode why)
{
    (void)unused;
    (void)connection;
    (void)why;
    if (*state != NULL)
        buf_free(*state);
    free(*state);
}

bool demo_port_open(struct demo_port *port, const char *name, struct demo_peer *peer)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    port->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, on_request, port,
                                    MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_NOTIFY_COMPLETED,
                                    on_request_end, NULL, MHD_OPTION_END);
    if (port->daemon == NULL)
        return DEMO_FAIL("cannot start %s on a loopback port", name);
    snprintf(peer->url, sizeof peer->url, "http://127.0.0.1:%d",
             MHD_get_daemon_info(port->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return true;
}

void demo_port_close(struct demo_port *port)
{
    if (port->daemon != NULL)
        MHD_stop_daemon(port->daemon);
    port->daemon = NULL;
}
