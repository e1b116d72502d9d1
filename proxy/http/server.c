/* A connection is suspended for as long as its request's owner has something to do. The library
 * neither times out nor notices a departure meanwhile, so each socket is also watched here. */
#include "proxy/http/server.h"

#include "proxy/base/limits.h"
#include "proxy/http/deadlines.h"
#include "proxy/http/disposal.h"
#include "proxy/http/handshake.h"
#include "proxy/http/head_room.h"
#include "proxy/http/intake.h"
#include "proxy/http/internal.h"
#include "proxy/http/linger.h"
#include "proxy/http/listener.h"
#include "proxy/http/seats.h"
#include "proxy/http/traffic.h"
#include "proxy/http/waiting.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A client that only closed its sending side is still listening, and gets this long. */
    DEPARTURE_MS = 500,
    LAST_WRITE_MS = 500,
    ACCEPTS_A_TURN = 64,
    /* A TLS handshake costs a signature, and its client needs some round trips to show a token. */
    SECURE_ACCEPTS_A_TURN = 1,
    SECURE_GRACE_MS = 250,
};

struct client {
    int fd;
    struct watch watch;
    struct handshake handshake;
    struct waiting waiting;
    struct seat seat;
    bool gone;
    struct request *request;
};

static struct {
    const struct server_identity *identity;
    bool started;
    request_step *admit;
    bool (*accepts)(int connection);
    bool secure;
    bool stopping;
    int64_t stop_at;
    LIST_HEAD(, request) requests;
} server;

void server_suspend(struct request *request)
{
    request->suspended = true;
    MHD_suspend_connection(request->connection);
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void server_resume_connection(struct MHD_Connection *connection, bool urgent)
{
    MHD_resume_connection(connection);
    shard_wake(client_of(connection)->seat.shard, urgent);
}

void server_resume(struct request *request)
{
    if (!request->suspended)
        return;
    request->suspended = false;
    server_resume_connection(request->connection, request->account == account_of_defence());
}

static void free_request(struct request *request)
{
    traffic_end(request);
    request_charge(request, NULL);
    if (request->release != NULL)
        request->release(request);
    if (request->response != NULL)
        MHD_destroy_response(request->response);
    timer_stop(&request->interruption);
    LIST_REMOVE(request, link);
    buffered_release(&request->body_charge);
    buffered_release(&request->answer_charge);
    dispose_of(&request->body);
    buf_free(&request->headers);
    dispose_of(&request->output);
    free(request);
}

/* With no interruption to make, this is the end of a request that outlived its connection. */
static void interrupt(struct timer *timer)
{
    struct request *request = CONTAINER_OF(timer, struct request, interruption);
    request_step *step = request->interrupt;

    request->interrupt = NULL;
    if (step != NULL)
        step(request);
    else if (request->finished && request->connection == NULL)
        free_request(request);
}

void server_finish(struct request *request)
{
    request->finished = true;
    request->interrupt = NULL;
    if (request->connection != NULL)
        server_resume(request);
    else
        timer_start(&request->interruption, 0);
}

void server_consider_interrupt(struct request *request)
{
    int64_t delay;

    if (request->interrupt == NULL)
        return;
    if (request->client_gone)
        delay = request->dropped ? 0 : DEPARTURE_MS;
    else if (server.stopping)
        delay = server.stop_at > loop_now() ? server.stop_at - loop_now() : 0;
    else
        return;
    timer_start(&request->interruption, request->patient ? delay : 0);
}

static void evict(struct client *client)
{
    struct request *request = client->request;

    seat_evict(&client->seat);
    if (request != NULL) {
        request_set_seated(request, false);
        request->dropped = request->client_gone = true;
        request->unread = false;
        if (request->phase == REQUEST_ANSWERED)
            setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                       sizeof(struct linger));
        server_consider_interrupt(request);
    }
    shutdown(client->fd, SHUT_RDWR);
}

void server_drop(struct request *request)
{
    if (request->connection != NULL)
        evict(client_of(request->connection));
}

/* NULL if no one can give way yet. */
static struct client *least_deserving(void)
{
    struct account *account;
    struct seat *seat = seats_choose(&account);
    const struct request *request;

    if (seat != NULL || account == NULL)
        return seat != NULL ? CONTAINER_OF(seat, struct client, seat) : NULL;
    LIST_FOREACH (request, &account->requests, account_link) {
        if (request->seated)
            return client_of(request->connection);
    }
    return NULL;
}

static void make_room(size_t more)
{
    struct client *client;

    if (seats_have_room(more) || (client = least_deserving()) == NULL)
        return;
    evict(client);
    listener_note_crowding();
}

void server_admitted(struct request *request)
{
    struct seat *seat = &client_of(request->connection)->seat;

    seat_admitted(seat, request->account);
    request_set_seated(request, seat->kind == SEAT_BUSY);
    make_room(0);
}

static void client_left(struct watch *watch, uint32_t events)
{
    struct client *client = CONTAINER_OF(watch, struct client, watch);

    (void)events;
    client->gone = true;
    waiting_in_vain(&client->waiting);
    if (client->request != NULL) {
        client->request->client_gone = true;
        server_consider_interrupt(client->request);
    }
}

static bool watch_client(struct client *client)
{
    return loop_watch(&client->watch, client->fd, EPOLLRDHUP | EPOLLONESHOT);
}

static void end_request(struct client *client)
{
    struct request *request = client != NULL ? client->request : NULL;

    if (request == NULL)
        return;
    if (request->unread && !client->gone)
        linger_on(client->fd);
    deadline_stop(request);
    request_set_seated(request, false);
    seat_answered(&client->seat);
    client->request = NULL;
    request->connection = NULL;
    request->client_gone = true;
    if (request->finished || request->phase < REQUEST_HANDLING)
        free_request(request);
    else
        server_consider_interrupt(request);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    struct client *client = client_of(connection);

    (void)context;
    (void)code;
    *state = NULL;
    end_request(client);
    if (client != NULL)
        waiting_for_head(&client->waiting, client->fd);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    struct client *client = *state;

    if (code == MHD_CONNECTION_NOTIFY_STARTED && (client = calloc(1, sizeof *client)) != NULL) {
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->watch.ready = client_left;
        *state = client;
        seat_take(&client->seat, context);
        waiting_for_head(&client->waiting, client->fd);
        if (server.secure)
            handshake_begin(&client->handshake, connection, client->fd);
        if (server.secure || watch_client(client))
            return;
    }
    if (client == NULL)
        return;
    end_request(client);
    if (!handshake_end(&client->handshake))
        loop_unwatch(&client->watch, client->fd);
    waiting_end(&client->waiting);
    seat_leave(&client->seat);
    free(client);
    *state = NULL;
}

/* The one place where the library shows the target before it has decoded it. */
static void *on_target(void *context, const char *target, struct MHD_Connection *connection)
{
    struct client *client = client_of(connection);
    size_t size = target != NULL ? strlen(target) + 1 : 0;
    struct request *request;
    char *query;

    (void)context;
    end_request(client);
    if (client == NULL || (handshake_end(&client->handshake) && !watch_client(client)))
        return NULL;
    if (size == 0 || (request = calloc(1, sizeof *request + size)) == NULL)
        return NULL;
    request->path = memcpy(request->target, target, size);
    if ((query = strchr(request->target, '?')) != NULL) {
        *query = '\0';
        request->query = query + 1;
        head_room_spare_query(request, (char *)target + (request->query - request->target));
    }
    request->connection = connection;
    request->client_gone = client->gone;
    request->interruption.fire = interrupt;
    LIST_INSERT_HEAD(&server.requests, request, link);
    client->request = request;
    return request;
}

/* For a request that the library has no memory left to answer. With TLS, only it could write. */
static enum MHD_Result refuse_unaided(const struct client *client)
{
    static const char answer[] = "HTTP/1.1 431 Request Header Fields Too Large\r\n"
                                 "Connection: close\r\nContent-Length: 0\r\n\r\n";

    if (!server.secure && send(client->fd, answer, sizeof answer - 1, MSG_DONTWAIT) > 0)
        linger_on(client->fd);
    return MHD_NO;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_len, void **state)
{
    struct request *request = *state;

    (void)context;
    (void)url;
    (void)version;
    if (request == NULL)
        return MHD_NO;
    if (request->phase == REQUEST_NEW) {
        struct client *client = client_of(connection);

        if (client->seat.kind == SEAT_EVICTED)
            return MHD_NO;
        waiting_got_head(&client->waiting);
        seat_got_head(&client->seat);
        intake_begin(request, method, server.admit);
        if (request->status == MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE &&
            head_room_is_gone(request))
            return refuse_unaided(client);
    }
    return intake_continue(request, upload, upload_len);
}

size_t server_connections(void)
{
    return seats_taken();
}

static bool takes_clients(void)
{
    return seats_have_room(1) || least_deserving() != NULL;
}

void server_guard(bool (*accepts)(int connection))
{
    server.accepts = accepts;
}

static void take_client(int fd, const struct sockaddr *address, socklen_t len)
{
    if (server.accepts != NULL && !server.accepts(fd)) {
        close(fd);
        return;
    }
    make_room(1);
    shards_add(fd, address, len);
}

static struct MHD_Daemon *start_daemon(struct shard *shard)
{
    const struct server_identity *identity = server.identity;
    const bool secure = server.secure;
    struct MHD_OptionItem tls[] = {
        {secure ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, identity->chain.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, identity->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };

    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
            (secure ? MHD_USE_TLS : 0U),
        0, NULL, NULL, on_request, NULL,
        MHD_OPTION_ARRAY, tls,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)SHARD_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)limits.client_timeout_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, shard,
#if MHD_VERSION >= 0x00097701 /* From this version on, it would otherwise join folded lines. */
        MHD_OPTION_STRICT_FOR_CLIENT, 1,
#endif
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_END);
    /* clang-format on */
}

bool server_start(int listener, const struct server_identity *identity, request_step *admit_request)
{
    traffic_open();
    server.identity = identity;
    server.secure = identity->chain.len > 0;
    server.admit = admit_request;
    seats_open(server.secure ? SECURE_GRACE_MS : 0);
    server.started = shards_open(start_daemon);
    return server.started &&
           listener_start(listener, server.secure ? SECURE_ACCEPTS_A_TURN : ACCEPTS_A_TURN,
                          takes_clients, take_client);
}

int server_timeout_ms(void)
{
    return shards_are_due() || handshakes_are_due() ? 0 : -1;
}

void server_run(void)
{
    if (server_timeout_ms() != 0)
        return;
    handshakes_continue();
    shards_run();
    handshakes_rest();
}

void server_begin_stop(void)
{
    struct request *request;

    server.stopping = true;
    server.stop_at = loop_now() + (int64_t)limits.stop_grace_seconds * 1000;
    LIST_FOREACH (request, &server.requests, link)
        server_consider_interrupt(request);
}

bool server_is_stopping(void)
{
    return server.stopping;
}

bool server_grace_is_over(void)
{
    return loop_now() > server.stop_at;
}

bool server_is_done(void)
{
    bool overdue = loop_now() > server.stop_at + LAST_WRITE_MS;
    const struct request *request;

    LIST_FOREACH (request, &server.requests, link) {
        bool owned = !request->finished && request->phase != REQUEST_NEW &&
                     request->phase != REQUEST_READING;

        if (owned || request->connection == NULL || (!overdue && request->phase != REQUEST_NEW))
            return false;
    }
    return !shards_are_due();
}

void server_close(void)
{
    handshakes_wake();
    if (server.started) {
        listener_stop();
        shards_close();
    }
    linger_close_all();
    disposal_finish();
}
