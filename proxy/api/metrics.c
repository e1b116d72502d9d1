/* Every label's value is a constant of the program or the name of a witness, never a client's text.
 * So the number of series is bounded. */
#include "proxy/api/metrics.h"

#include "journal/commits.h"
#include "proxy/alert/alerts.h"
#include "proxy/alert/announcement.h"
#include "proxy/alert/endpoint.h"
#include "proxy/base/limits.h"
#include "proxy/base/log_writer.h"
#include "proxy/content/queue.h"
#include "proxy/http/buffered.h"
#include "proxy/http/server.h"
#include "proxy/http/traffic.h"
#include "proxy/identity/issuers.h"
#include "proxy/log/authority.h"
#include "proxy/log/sequencer.h"
#include "proxy/log/witnesses.h"
#include "proxy/retention/archiving.h"
#include "proxy/retention/rolling.h"
#include "proxy/run/identities.h"
#include "proxy/run/lease.h"
#include "proxy/run/monitors.h"
#include "proxy/run/oauth.h"
#include "proxy/run/pools.h"
#include "proxy/run/recheck.h"
#include "proxy/run/registry.h"
#include "proxy/telemetry/environment.h"
#include "proxy/telemetry/exporter.h"

#include <inttypes.h>
#include <time.h>

#define MEDIA_TYPE "text/plain; version=0.0.4; charset=utf-8"

static struct {
    bool has_token;
    struct digest token;
    time_t started;
} metrics;

/* The text so far, and the name of the metric that it has come to. */
struct page {
    struct buf text;
    const char *name;
};

struct census {
    uint64_t runs;
    uint64_t outages[MONITOR_COUNT];
    uint64_t pending_alerts, failing_endpoints, failing_issuers;
};

void metrics_start(const char *token)
{
    metrics.has_token = *token != '\0';
    metrics.token = token_digest(token);
    token_reserve(&metrics.token);
    metrics.started = time(NULL);
}

bool metrics_token_opens(const struct route *route, const struct digest *bearer)
{
    return route->handle == show_metrics && metrics.has_token &&
           digest_equal(bearer, &metrics.token);
}

static void begin(struct page *page, const char *name, const char *type, const char *help)
{
    page->name = name;
    buf_printf(&page->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_labelled(struct page *page, const char *label, const char *text, uint64_t value)
{
    buf_printf(&page->text, "%s{%s=\"", page->name, label);
    for (; *text != '\0'; text++) {
        if (*text == '"' || *text == '\\')
            buf_add_text(&page->text, "\\");
        buf_add(&page->text, text, 1);
    }
    buf_printf(&page->text, "\"} %" PRIu64 "\n", value);
}

static void add_single(struct page *page, const char *name, const char *type, uint64_t value,
                       const char *help)
{
    begin(page, name, type, help);
    buf_printf(&page->text, "%s %" PRIu64 "\n", name, value);
}

/* `route` may be NULL. */
static void add_histogram(struct page *page, const char *route, const struct histogram *histogram)
{
    char first[160] = "", only[160] = "";
    uint64_t count = 0;

    if (route != NULL) {
        snprintf(first, sizeof first, "route=\"%s\",", route);
        snprintf(only, sizeof only, "{route=\"%s\"}", route);
    }
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[16] = "+Inf";

        if (i < HISTOGRAM_BOUNDS)
            snprintf(bound, sizeof bound, "%g", histogram_bounds[i]);
        count += histogram->counts[i];
        buf_printf(&page->text, "%s_bucket{%sle=\"%s\"} %" PRIu64 "\n", page->name, first, bound,
                   count);
    }
    buf_printf(&page->text, "%s_sum%s %f\n%s_count%s %" PRIu64 "\n", page->name, only,
               histogram->seconds, page->name, only, count);
}

static void add_statuses(struct page *page, const char *route, const uint64_t *by_status)
{
    for (unsigned status = 0; status < TRAFFIC_STATUSES; status++) {
        char text[16] = "other";

        if (by_status[status] == 0)
            continue;
        if (status != TRAFFIC_UNREGISTERED)
            snprintf(text, sizeof text, "%u", status);
        buf_printf(&page->text, "%s{route=\"%s\",status=\"%s\"} %" PRIu64 "\n", page->name, route,
                   text, by_status[status]);
    }
}

static void add_requests(struct page *page, const struct traffic *traffic)
{
    begin(page, "cordon_requests_total", "counter", "Requests that have ended.");
    for (size_t i = 0; traffic->routes[i] != NULL; i++)
        add_statuses(page, traffic->routes[i], traffic->by_route[i].by_status);
    begin(page, "cordon_request_duration_seconds", "histogram",
          "From a request's head to the end of its answer, for all but streams.");
    for (size_t i = 0; traffic->routes[i] != NULL; i++)
        add_histogram(page, traffic->routes[i], &traffic->by_route[i].durations);
    begin(page, "cordon_refusals_total", "counter",
          "Requests that ended in a problem, however their protocol worded it.");
    for (size_t i = 0; traffic->codes[i] != NULL; i++)
        add_labelled(page, "code", traffic->codes[i], traffic->by_code[i]);
    add_single(page, "cordon_open_requests", "gauge", traffic->open, "Requests under way.");
    add_single(page, "cordon_open_streams", "gauge", traffic->streams,
               "Those of them that are streams or live tails.");
}

static void add_commits(struct page *page, const struct commits *commits)
{
    add_single(page, "cordon_entries_total", "counter", commits->entries,
               "Journal entries that were committed.");
    add_single(page, "cordon_commits_total", "counter", commits->made, "Commits that were made.");
    add_single(page, "cordon_failed_commits_total", "counter", commits->failed,
               "Commits that failed. Nothing in them passed.");
    begin(page, "cordon_commit_duration_seconds", "histogram",
          "From the start of a commit until it was known to be made or to have failed.");
    add_histogram(page, NULL, &commits->durations);
    begin(page, "cordon_commit_wait_seconds", "gauge", "The age of the commit under way, or 0.");
    buf_printf(&page->text, "%s %f\n", page->name, commits_waited_seconds());
}

static void count_run(const struct run *run, void *context)
{
    struct census *census = context;

    census->runs++;
    census->pending_alerts += alerts_pending(run);
    census->failing_endpoints += alerts_failing_endpoints(run);
    census->failing_issuers += identities_failing_issuers(run);
    for (enum monitor i = 0; i < MONITOR_COUNT; i++)
        census->outages[i] += monitor_has_outage(run, i) && !run_row(run)->sealed;
}

static void add_alerts(struct page *page, const struct census *census)
{
    begin(page, "cordon_events_total", "counter",
          "Committed events that someone on call should hear of.");
    for (enum alert_type type = 0; type < ALERT_TYPE_COUNT; type++)
        add_labelled(page, "event", alert_type_names[type], announced_events(type));
    add_single(page, "cordon_alerts_pending", "gauge", census->pending_alerts,
               "Alerts that their endpoint has yet to take.");
    add_single(page, "cordon_alert_endpoints_failing", "gauge", census->failing_endpoints,
               "Endpoints with pending alerts whose last attempt failed.");
    add_single(page, "cordon_alerts_sent_total", "counter", alert_counts.sent,
               "Alerts that an endpoint took.");
    add_single(page, "cordon_alert_failures_total", "counter", alert_counts.failures,
               "Attempts to send an alert that failed.");
    add_single(page, "cordon_alerts_dropped_total", "counter", alert_counts.dropped,
               "Alerts that were given up, and deletions of runs that had some pending.");
}

static void add_runs(struct page *page)
{
    struct census census = {0};

    registry_each(count_run, &census);
    add_single(page, "cordon_runs_in_memory", "gauge", census.runs, "Runs that are loaded.");
    add_single(page, "cordon_replayed_entries_total", "counter", registry_replayed_entries(),
               "Entries that were replayed before their run could be used.");
    add_single(page, "cordon_unchecked_runs", "gauge", recheck_count(),
               "Resumed runs whose older entries are still being checked.");
    begin(page, "cordon_outages", "gauge", "Open runs in memory whose defence is out.");
    for (size_t i = 0; i < MONITOR_COUNT; i++)
        add_labelled(page, "source", monitor_names[i], census.outages[i]);
    add_alerts(page, &census);
    add_single(page, "cordon_issuers_failing", "gauge", census.failing_issuers,
               "Issuers whose keys could not be fetched, once for each open run in memory.");
    add_single(page, "cordon_issuer_failures_total", "counter", issuers_failures(),
               "Attempts to fetch an issuer's keys that failed.");
}

static void add_content(struct page *page, const struct content_counts *counts)
{
    add_single(page, "cordon_content_kept_total", "counter", counts->kept,
               "Bodies, arguments, results and events that were kept.");
    add_single(page, "cordon_content_not_kept_total", "counter", counts->missed,
               "Those that should have been kept and were not.");
    add_single(page, "cordon_content_queued_bytes", "gauge", counts->queued_bytes,
               "Content that waits in memory to be kept.");
}

static void add_retention(struct page *page)
{
    const struct agenda_counts *rolling = rolling_counts(), *archiving = archiving_counts();

    add_single(page, "cordon_retention_rollovers_total", "counter", rolling->done,
               "Rollovers that retention has made.");
    add_single(page, "cordon_retention_archives_total", "counter", archiving->done,
               "Archives that were written and verified.");
    add_single(page, "cordon_retention_deletions_total", "counter", archiving_deletions(),
               "Runs that retention has deleted.");
    begin(page, "cordon_retention_failures_total", "counter", "Attempts that failed.");
    add_labelled(page, "step", "rollover", rolling->failures);
    add_labelled(page, "step", "archive", archiving->failures);
    begin(page, "cordon_retention_failing_runs", "gauge", "Runs whose last attempt failed.");
    add_labelled(page, "step", "rollover", rolling->failing);
    add_labelled(page, "step", "archive", archiving->failing);
}

static void add_witnesses(struct page *page)
{
    const int64_t size = sequencer_head()->size;
    const struct log_witness *each;

    if (witnesses_get(0) == NULL)
        return;
    begin(page, "cordon_witness_up", "gauge", "0 while the witness is failing.");
    for (size_t i = 0; (each = witnesses_get(i)) != NULL; i++)
        add_labelled(page, "witness", each->key.name, each->notary.state != NOTARY_FAILING);
    begin(page, "cordon_witness_lag_leaves", "gauge",
          "The log's leaves that it has yet to cosign.");
    for (size_t i = 0; (each = witnesses_get(i)) != NULL; i++)
        add_labelled(page, "witness", each->key.name,
                     size > each->cosigned ? (uint64_t)(size - each->cosigned) : 0);
    begin(page, "cordon_witness_failures_total", "counter", "Attempts that got no cosignature.");
    for (size_t i = 0; (each = witnesses_get(i)) != NULL; i++)
        add_labelled(page, "witness", each->key.name, each->notary.failures);
}

static void add_timestamps(struct page *page, const struct notary *authority)
{
    if (authority == NULL)
        return;
    add_single(page, "cordon_timestamp_authority_up", "gauge", authority->state != NOTARY_FAILING,
               "0 while the timestamp authority is failing.");
    add_single(page, "cordon_timestamps_total", "counter", authority->stored,
               "Tokens that it has given.");
    add_single(page, "cordon_timestamp_failures_total", "counter", authority->failures,
               "Attempts that got no token.");
}

static void add_spans(struct page *page, const struct exporter_counts *counts)
{
    if (!otel_settings.on)
        return;
    add_single(page, "cordon_spans_sent_total", "counter", counts->sent,
               "OpenTelemetry spans that the collector has taken.");
    add_single(page, "cordon_spans_dropped_total", "counter", counts->dropped,
               "Those that found no room in the queue, were given up, or were rejected.");
    add_single(page, "cordon_span_export_failures_total", "counter", counts->failures,
               "Requests to the collector that failed.");
    add_single(page, "cordon_spans_queued_bytes", "gauge", counts->queued_bytes,
               "Spans that wait in memory to be sent.");
}

static void add_oauth(struct page *page, const struct oauth_counts *counts)
{
    add_single(page, "cordon_oauth_tokens_total", "counter", counts->tokens,
               "Access tokens that providers have given for upstreams.");
    add_single(page, "cordon_oauth_failures_total", "counter", counts->failures,
               "Attempts that got no access token.");
    add_single(page, "cordon_oauth_dropped_tokens_total", "counter", counts->dropped,
               "Access tokens that were dropped because an upstream answered 401.");
    add_single(page, "cordon_oauth_failing_clients", "gauge", counts->failing,
               "OAuth clients whose last attempt got no access token.");
}

static void add_resources(struct page *page)
{
    uint64_t free_bytes;

    begin(page, "cordon_longest_turn_seconds", "gauge",
          "The processor time of the event loop's longest turn since the start.");
    buf_printf(&page->text, "%s %f\n", page->name, loop_longest_turn_seconds());
    add_single(page, "cordon_dropped_log_lines_total", "counter", log_dropped_lines(),
               "Lines that were left out because the log was not being read.");
    add_single(page, "cordon_connections", "gauge", server_connections(), "Open connections.");
    add_single(page, "cordon_max_connections", "gauge", limits.connections, "--max-connections.");
    add_single(page, "cordon_buffered_bytes", "gauge", buffered_total(), "Bodies in memory.");
    add_single(page, "cordon_max_buffered_bytes", "gauge", limits.buffered_bytes,
               "--max-buffered-bytes.");
    if (pools_disk_free(&free_bytes)) {
        add_single(page, "cordon_free_disk_bytes", "gauge", free_bytes,
                   "Free space on the data folder's disk.");
        add_single(page, "cordon_min_free_disk_bytes", "gauge", limits.free_disk_bytes,
                   "--min-free-disk.");
    }
    if (lease_is_needed())
        add_single(page, "cordon_lease_held", "gauge", lease_holds(),
                   "1 while this node may own runs of the shared store.");
}

void show_metrics(struct call *call)
{
    struct page page = {0};

    begin(&page, "cordon_build_info", "gauge", "Always 1.");
    add_labelled(&page, "version", CORDON_VERSION, 1);
    add_single(&page, "process_start_time_seconds", "gauge", (uint64_t)metrics.started,
               "When the server started, in seconds since 1970.");
    add_requests(&page, traffic_so_far());
    add_commits(&page, commits_so_far());
    add_runs(&page);
    add_content(&page, content_counts());
    add_retention(&page);
    add_witnesses(&page);
    add_timestamps(&page, authority_get());
    add_spans(&page, exporter_counts());
    add_oauth(&page, oauth_counts());
    add_resources(&page);
    request_reply(call->request, 200, MEDIA_TYPE, &page.text);
}
