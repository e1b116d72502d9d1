/* A transfer moves in steps, each with at most one write and one read of bounded size. It reads
 * while it writes, since an upstream may answer before it has the whole request. */
#include "proxy/transport/pooled/pooled.h"

#include "proxy/http/headers.h"
#include "proxy/transport/bridge_link.h"
#include "proxy/transport/pooled/answer.h"
#include "proxy/transport/pooled/pool.h"
#include "verifier/base/decimal.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    READ_BYTES = 64 * 1024,
    WRITE_BYTES = 256 * 1024,
    NEXT_ADDRESS_MS = 2000, /* How long a silent address is given while others are untried. */
    OWN_HEAD_BYTES = 256,
};

struct transfer {
    struct fetch *fetch;
    struct origin *origin;
    struct connection *connection;
    enum {
        STARTING,
        LOOKING_UP,
        CONNECTING,
        EXCHANGING
    } phase;
    struct timer step;
    struct enquirer enquirer;
    size_t first_address;
    size_t tried; /* Addresses. */
    struct timer next_address;
    struct buf head;
    struct iovec unsent[2]; /* Of the head and of the body. */
    bool write_failed;
    struct answer answer;
};

static void fail(struct transfer *transfer, const char *why)
{
    problem_set(&transfer->fetch->problem, PROBLEM_UPSTREAM_FAILED,
                "the upstream gave no answer: %s", why);
}

static bool is_well(const struct transfer *transfer)
{
    return transfer->fetch->problem.kind == PROBLEM_NONE;
}

static bool is_writing(const struct transfer *transfer)
{
    return !transfer->write_failed && transfer->unsent[0].iov_len + transfer->unsent[1].iov_len > 0;
}

static void await(struct transfer *transfer, uint32_t events)
{
    if (!pool_await(transfer->connection, events))
        problem_no_memory(&transfer->fetch->problem);
}

/* After a failure the answer may still be there to read. */
static void write_some(struct transfer *transfer)
{
    struct iovec *unsent = transfer->unsent;
    struct iovec parts[2] = {unsent[0], unsent[1]};
    ssize_t sent;

    if (parts[1].iov_len > WRITE_BYTES)
        parts[1].iov_len = WRITE_BYTES;
    sent = sendmsg(transfer->connection->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                   MSG_NOSIGNAL);
    transfer->write_failed = sent < 0 && errno != EAGAIN;
    for (size_t i = 0; i < COUNT_OF(parts) && sent > 0; i++) {
        const size_t len = (size_t)sent < unsent[i].iov_len ? (size_t)sent : unsent[i].iov_len;

        unsent[i] = (struct iovec){(char *)unsent[i].iov_base + len, unsent[i].iov_len - len};
        sent -= (ssize_t)len;
        fetch_note_activity(transfer->fetch);
    }
}

static void read_some(struct transfer *transfer)
{
    static char bytes[READ_BYTES];
    const ssize_t len = recv(transfer->connection->fd, bytes, sizeof bytes, 0);

    if (len > 0) {
        transfer->fetch->heard = true;
        answer_read(&transfer->answer, bytes, (size_t)len);
    } else if (len < 0 && errno == EAGAIN) {
        return;
    } else if (!transfer->fetch->heard) {
        problem_set(&transfer->fetch->problem, PROBLEM_UPSTREAM_FAILED, CLOSED_WITHOUT_ANSWER);
    } else if (len < 0) {
        fail(transfer, "the connection broke");
    } else {
        answer_read_end(&transfer->answer);
    }
}

static void await_next_step(struct transfer *transfer)
{
    const bool has_room = fetch_has_room(transfer->fetch);

    await(transfer, (has_room ? EPOLLIN : 0U) | (is_writing(transfer) ? EPOLLOUT : 0U));
    if (has_room && answer_has_backlog(&transfer->answer))
        step_soon(&transfer->step);
}

static void exchange(struct transfer *transfer)
{
    struct answer *answer = &transfer->answer;

    if (is_writing(transfer))
        write_some(transfer);
    if (fetch_has_room(transfer->fetch) && answer_has_backlog(answer))
        answer_inflate(answer);
    else if (fetch_has_room(transfer->fetch))
        read_some(transfer);
    if (is_well(transfer))
        await_next_step(transfer);
}

static void begin_exchange(struct transfer *transfer)
{
    transfer->phase = EXCHANGING;
    timer_stop(&transfer->next_address);
    if (!fetch_may_send(transfer->fetch, transfer->connection->reused))
        return;
    write_some(transfer);
    await_next_step(transfer);
}

/* The next transfer starts with the address after this one. */
static void give_up_address(struct transfer *transfer)
{
    transfer->origin->preferred = transfer->first_address + transfer->tried;
    timer_stop(&transfer->next_address);
    pool_discard(transfer->connection);
    transfer->connection = NULL;
}

static void connect_next(struct transfer *transfer)
{
    struct origin *origin = transfer->origin;

    transfer->phase = CONNECTING;
    if (transfer->tried == 0)
        transfer->first_address = origin->preferred;
    while (transfer->connection == NULL && transfer->tried < origin->address_count) {
        transfer->connection = pool_connect(
            origin, origin_address(origin, transfer->first_address + transfer->tried++),
            &transfer->step);
        if (transfer->connection == NULL && errno == ENOMEM)
            problem_no_memory(&transfer->fetch->problem);
    }
    if (transfer->connection == NULL) {
        fail(transfer, transfer->tried == 0 ? "its name could not be resolved"
                                            : "no connection could be made");
        return;
    }
    if (transfer->tried < origin->address_count)
        timer_start(&transfer->next_address, NEXT_ADDRESS_MS);
    await(transfer, EPOLLOUT);
}

static void check_connection(struct transfer *transfer)
{
    if (transfer->connection != NULL) {
        struct pollfd state = {transfer->connection->fd, POLLOUT, 0};

        if (poll(&state, 1, 0) <= 0)
            return;
        if (state.revents == POLLOUT) {
            begin_exchange(transfer);
            return;
        }
        give_up_address(transfer);
    }
    connect_next(transfer);
}

static void address_overdue(struct timer *timer)
{
    struct transfer *transfer = CONTAINER_OF(timer, struct transfer, next_address);

    give_up_address(transfer);
    step_soon(&transfer->step);
}

static void find_connection(struct transfer *transfer)
{
    if (!transfer->fetch->repeated)
        transfer->connection = pool_reuse(transfer->origin, &transfer->step);
    transfer->phase = LOOKING_UP;
    if (transfer->connection != NULL)
        begin_exchange(transfer);
    else if (origin_look_up(transfer->origin, &transfer->enquirer, &transfer->step))
        connect_next(transfer);
}

static void take_step(struct timer *step)
{
    static void (*const steps[])(struct transfer *) = {
        [STARTING] = find_connection,
        [LOOKING_UP] = connect_next,
        [CONNECTING] = check_connection,
        [EXCHANGING] = exchange,
    };
    struct transfer *transfer = CONTAINER_OF(step, struct transfer, step);

    if (is_well(transfer))
        steps[transfer->phase](transfer);
    if (!is_well(transfer) || (transfer->answer.ended && !answer_has_backlog(&transfer->answer)))
        fetch_complete(transfer->fetch);
}

static void add_header(struct buf *head, const char *name, const char *value)
{
    if (buf_reserve(head, strlen(name) + strlen(value) + 4)) {
        const char *end =
            stpcpy(stpcpy(stpcpy(stpcpy(head->data + head->len, name), ": "), value), "\r\n");

        head->len = (size_t)(end - head->data);
    }
}

static void add_unless_given(struct transfer *transfer, const char *name, const char *value)
{
    if (*value != '\0' && headers_find(&transfer->fetch->headers, name) == NULL)
        add_header(&transfer->head, name, value);
}

/* Bytes outside ASCII are percent-encoded in the path, as libcurl does. */
static void add_target(struct buf *head, const char *target)
{
    buf_add_text(head, *target == '/' ? " " : " /");
    for (; *target != '\0' && *target != '?'; target++) {
        if ((unsigned char)*target < 0x80)
            buf_add(head, target, 1);
        else
            buf_printf(head, "%%%02x", (unsigned char)*target);
    }
    buf_add_text(head, target);
}

static void write_head(struct transfer *transfer, const struct fetch_plan *plan, const char *target)
{
    const struct buf *headers = &transfer->fetch->headers;
    struct buf *head = &transfer->head;

    buf_reserve(head, headers->len + OWN_HEAD_BYTES);
    buf_add_text(head, plan->method);
    add_target(head, target);
    buf_add_text(head, " HTTP/1.1\r\n");
    add_unless_given(transfer, "Host", transfer->origin->host_header.data);
    add_unless_given(transfer, "Authorization", buf_text(&transfer->origin->authorization));
    add_unless_given(transfer, "Accept", "*/*");
    add_unless_given(transfer, "User-Agent", USER_AGENT);
    add_header(head, "Accept-Encoding", "identity");
    for (struct header_field field = {0}; headers_next(headers, &field);) {
        if (!fetch_header_is_off(field.name, field.value))
            add_header(head, field.name, field.value);
    }
    if (fetch_plan_has_body(plan)) {
        buf_add_text(head, "Content-Length: ");
        decimal_add(head, (int64_t)plan->body->len);
        buf_add_text(head, "\r\n");
        transfer->unsent[1] = (struct iovec){plan->body->data, plan->body->len};
    }
    buf_add_text(head, "\r\n");
    transfer->unsent[0] = (struct iovec){head->data, head->len};
}

static bool start(struct fetch *fetch, const struct fetch_plan *plan)
{
    struct transfer *transfer = fetch->transfer = malloc(sizeof *transfer);
    const char *target;

    if (transfer == NULL)
        return false;
    *transfer = (struct transfer){
        .fetch = fetch, .step.fire = take_step, .next_address.fire = address_overdue};
    answer_begin(&transfer->answer, fetch, strcmp(plan->method, "HEAD") == 0);
    if ((transfer->origin = origin_of(plan->url->data, &target)) == NULL)
        return false;
    write_head(transfer, plan, target);
    step_soon(&transfer->step);
    return !transfer->head.failed;
}

static void resume(struct fetch *fetch)
{
    step_soon(&((struct transfer *)fetch->transfer)->step);
}

static void cancel(struct fetch *fetch)
{
    struct transfer *transfer = fetch->transfer;

    if (transfer == NULL)
        return;
    if (transfer->answer.ended && transfer->answer.keeps_open && !transfer->write_failed &&
        !is_writing(transfer))
        pool_keep(transfer->connection);
    else if (transfer->connection != NULL && transfer->phase == CONNECTING)
        give_up_address(transfer);
    else if (transfer->connection != NULL)
        pool_discard(transfer->connection);
    timer_stop(&transfer->step);
    origin_stop_waiting(&transfer->enquirer);
    if (transfer->origin != NULL)
        origin_release(transfer->origin);
    answer_free(&transfer->answer);
    buf_free(&transfer->head);
    free(transfer);
}

const struct transport pooled_transport = {start, resume, cancel};

/* libcurl knows more of the compressions that a request may ask for. */
bool pooled_transport_takes(const struct fetch *fetch, const struct fetch_plan *plan)
{
    return strncasecmp(buf_text(plan->url), "http://", 7) == 0 &&
           !bridge_link_takes(buf_text(plan->url)) &&
           headers_find(&fetch->headers, "Accept-Encoding") == NULL;
}

void pooled_transport_close(void)
{
    pool_close();
    origins_close();
}
