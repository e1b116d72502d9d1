#include "proxy/http/traffic.h"

#include "proxy/base/log.h"
#include "verifier/vocabulary.h"

#include <microhttpd.h>
#include <time.h>

static struct traffic traffic;

/* Any other is the client's own text, which the log does not hold. */
static const char *const methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                      "PATCH", "DELETE", "OPTIONS", NULL};

const struct traffic *traffic_so_far(void)
{
    return &traffic;
}

static double clock_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void traffic_begin(struct request *request)
{
    traffic.open++;
    if (log_settings.level == LOG_DEBUG) {
        int method = vocabulary_find(methods, request->method);

        request->logged.method = method >= 0 ? methods[method] : "other";
        request->logged.began_ms = clock_ms();
    }
}

void traffic_stream(struct request *request)
{
    request->streamed = true;
    traffic.streams++;
}

static void log_request(const struct request *request)
{
    char status[16], duration[32];

    snprintf(status, sizeof status, "%u", request->status);
    snprintf(duration, sizeof duration, "%.3f", clock_ms() - request->logged.began_ms);
    log_with(LOG_DEBUG,
             LOG_FIELDS(LOG_FIELD("method", request->logged.method),
                        LOG_FIELD("route", request->logged.route),
                        LOG_FIELD("run", request->logged.run), {"status", status, true},
                        LOG_FIELD("code", request->logged.code), {"durationMs", duration, true}),
             "request");
}

void traffic_end(const struct request *request)
{
    unsigned status = request->status;

    if (request->phase == REQUEST_NEW)
        return;
    traffic.open--;
    if (request->streamed)
        traffic.streams--;
    if (status == 0)
        traffic.unanswered++;
    else if (status < TRAFFIC_STATUSES && MHD_get_reason_phrase_len_for(status) > 0)
        traffic.by_status[status]++;
    else
        traffic.unregistered++;
    if (log_settings.level == LOG_DEBUG)
        log_request(request);
}
