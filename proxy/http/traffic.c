#include "proxy/http/traffic.h"

#include "proxy/base/log.h"
#include "verifier/format/vocabulary.h"

#include <microhttpd.h>
#include <string.h>

static struct traffic traffic;

/* Any other is the client's own text, which the log does not hold. */
static const char *const methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                      "PATCH", "DELETE", "OPTIONS", NULL};

const struct traffic *traffic_so_far(void)
{
    return &traffic;
}

/* Adds the name, which is one of the program's constants, if it is new. */
static size_t place_of(const char *name, const char **names, size_t room)
{
    size_t at = 0;

    while (at < room - 1 && names[at] != NULL && strcmp(names[at], name) != 0)
        at++;
    if (names[at] == NULL)
        names[at] = name;
    return at;
}

/* A count has to be seen at 0, or its first rise goes unnoticed. */
void traffic_open(void)
{
#define AS_CODE(name, cause, status, code) code,
    static const char *const codes[] = {PROBLEM_KINDS(AS_CODE)};
#undef AS_CODE

    for (size_t i = 0; i < COUNT_OF(codes); i++)
        place_of(codes[i], traffic.codes, TRAFFIC_CODES);
}

void traffic_begin(struct request *request)
{
    traffic.open++;
    request->logged.began = histogram_clock();
    if (log_settings.level == LOG_DEBUG) {
        int method = vocabulary_find(methods, request->method);

        request->logged.method = method >= 0 ? methods[method] : "other";
    }
}

void traffic_stream(struct request *request)
{
    request->streamed = true;
    traffic.streams++;
}

static void log_request(const struct request *request, double seconds)
{
    char status[16], duration[32];

    snprintf(status, sizeof status, "%u", request->status);
    snprintf(duration, sizeof duration, "%.3f", seconds * 1e3);
    log_with(LOG_DEBUG,
             LOG_FIELDS(LOG_FIELD("method", request->logged.method),
                        LOG_FIELD("route", request->logged.route),
                        LOG_FIELD("run", request->logged.run), {"status", status, true},
                        LOG_FIELD("code", request->logged.code), {"durationMs", duration, true}),
             "request");
}

static void count_request(const struct request *request, double seconds)
{
    const char *name = request->logged.route != NULL ? request->logged.route : "none";
    struct route_traffic *route = &traffic.by_route[place_of(name, traffic.routes, TRAFFIC_ROUTES)];
    unsigned status = request->status;

    if (status != TRAFFIC_UNANSWERED &&
        (status >= TRAFFIC_STATUSES || MHD_get_reason_phrase_len_for(status) == 0))
        status = TRAFFIC_UNREGISTERED;
    route->by_status[status]++;
    if (request->streamed)
        traffic.streams--;
    else
        histogram_add(&route->durations, seconds);
    if (request->logged.code != NULL)
        traffic.by_code[place_of(request->logged.code, traffic.codes, TRAFFIC_CODES)]++;
    traffic.open--;
}

void traffic_end(const struct request *request)
{
    double seconds;

    if (request->phase == REQUEST_NEW)
        return;
    seconds = histogram_clock() - request->logged.began;
    count_request(request, seconds);
    if (log_settings.level == LOG_DEBUG)
        log_request(request, seconds);
}
