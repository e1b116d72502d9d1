/* Reading a request's head, and waiting. */
#include "proxy/http/internal.h"

#include "proxy/base/text.h"
#include "proxy/http/disposal.h"
#include "proxy/http/headers.h"

#include <netinet/in.h>
#include <string.h>
#include <strings.h>

static const char *look_up(const struct request *request, enum MHD_ValueKind kind, const char *name)
{
    return request->connection != NULL
               ? MHD_lookup_connection_value(request->connection, kind, name)
               : NULL;
}

const char *request_header(const struct request *request, const char *name)
{
    return look_up(request, MHD_HEADER_KIND, name);
}

uint8_t request_source(const struct request *request)
{
    const union MHD_ConnectionInfo *info =
        request->connection != NULL
            ? MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            : NULL;
    const void *address = info != NULL ? info->client_addr : NULL;
    const struct sockaddr_in6 *v6 = address;
    const struct sockaddr_in *v4 = address;
    uint8_t source = 0;

    if (address != NULL) {
        const struct digest digest = info->client_addr->sa_family == AF_INET6
                                         ? digest_of(&v6->sin6_addr, sizeof v6->sin6_addr)
                                         : digest_of(&v4->sin_addr, sizeof v4->sin_addr);

        memcpy(&source, &digest, sizeof source);
    }
    return source;
}

struct header_copy {
    bool (*keeps)(const char *name, const char *value, const void *context);
    const void *context;
    struct buf *out;
};

static enum MHD_Result copy_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    const struct header_copy *copy = context;

    (void)kind;
    if (value != NULL && copy->keeps(name, value, copy->context))
        headers_add(copy->out, name, value);
    return MHD_YES;
}

void request_filter_headers(const struct request *request,
                            bool (*keeps)(const char *name, const char *value, const void *context),
                            const void *context, struct buf *out)
{
    if (request->connection != NULL)
        MHD_get_connection_values(request->connection, MHD_HEADER_KIND, copy_header,
                                  &(struct header_copy){keeps, context, out});
}

static bool is_listed(const char *name, const char *value, const void *names)
{
    (void)value;
    return headers_listed(names, name);
}

void request_copy_headers(const struct request *request, const char *const *names, struct buf *out)
{
    request_filter_headers(request, is_listed, names, out);
}

const char *request_parameter(const struct request *request, const char *name)
{
    return look_up(request, MHD_GET_ARGUMENT_KIND, name);
}

int64_t request_count(const struct request *request, const char *name, int64_t otherwise,
                      struct problem *problem)
{
    const char *text = request_parameter(request, name);
    int64_t count;

    if (text == NULL || *text == '\0')
        return otherwise;
    if (text_to_count(text, &count))
        return count;
    problem_set(problem, PROBLEM_INVALID_REQUEST, "%s must be a whole number, 0 or more", name);
    return otherwise;
}

bool request_flag(const struct request *request, const char *name, struct problem *problem)
{
    const char *text = request_parameter(request, name);

    if (text == NULL || strcasecmp(text, "false") == 0)
        return false;
    return strcasecmp(text, "true") == 0 ||
           PROBLEM(problem, PROBLEM_INVALID_REQUEST, "%s must be true or false", name);
}

struct parameter_check {
    const char *const *known;
    uint32_t seen;
    struct problem *problem;
};

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                       size_t name_len, const char *value, size_t value_len)
{
    struct parameter_check *check = context;
    int index = check->known != NULL ? vocabulary_find(check->known, name) : -1;

    (void)kind;
    if (name_len == 0)
        return MHD_YES;
    if (index < 0 || strlen(name) != name_len)
        problem_set(check->problem, PROBLEM_INVALID_REQUEST,
                    "this route has no query parameter \"%.64s\"", name);
    else if (value == NULL || strlen(value) != value_len || (check->seen >> index & 1) != 0)
        problem_set(check->problem, PROBLEM_INVALID_REQUEST,
                    "the query parameter \"%s\" needs exactly one value", name);
    else
        check->seen |= UINT32_C(1) << index;
    return MHD_YES;
}

bool request_knows_parameters(const struct request *request, const char *const *known,
                              struct problem *problem)
{
    if (request->has_long_query)
        return PROBLEM(problem, PROBLEM_INVALID_REQUEST,
                       "the query has more parameters than this route takes");
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
                                &(struct parameter_check){known, 0, problem});
    return problem->kind == PROBLEM_NONE;
}

void request_accept(struct request *request, request_step *handle)
{
    request->handle = handle;
    if (request->phase == REQUEST_HANDLING)
        handle(request);
    else
        server_resume(request);
}

void request_take_inflated(struct request *request, struct buf *body)
{
    dispose_of(&request->body);
    request->body = *body;
    request->inflated = true;
    *body = (struct buf){0};
    buffered_hold(&request->body_charge, request->account, request->body.len);
}

void request_set_seated(struct request *request, bool seated)
{
    struct account *account = request->account;

    if (account != NULL && seated != request->seated) {
        account->seated += seated ? 1 : SIZE_MAX;
        account->parent->seated += seated ? 1 : SIZE_MAX;
    }
    request->seated = seated;
}

void request_charge(struct request *request, struct account *account)
{
    struct account *old = request->account;
    const bool seated = request->seated;

    request_set_seated(request, false);
    if (old != NULL) {
        LIST_REMOVE(request, account_link);
        old->open--;
    }
    if ((request->account = account_hold(account)) != NULL) {
        LIST_INSERT_HEAD(&account->requests, request, account_link);
        account->open++;
    }
    request_set_seated(request, seated);
    buffered_hold(&request->body_charge, account, request->body_charge.bytes);
    buffered_hold(&request->answer_charge, account, request->answer_charge.bytes);
    account_release(old);
}

void request_wait(struct request *request, request_step *interrupt, bool patient)
{
    request->interrupt = interrupt;
    request->patient = patient;
    timer_stop(&request->interruption);
    server_consider_interrupt(request);
}
