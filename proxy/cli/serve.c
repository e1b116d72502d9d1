#include "proxy/cli/serve.h"

#include "proxy/api/dispatch.h"
#include "proxy/api/metrics.h"
#include "proxy/base/atomic_file.h"
#include "proxy/base/log.h"
#include "proxy/base/log_writer.h"
#include "proxy/cli/admin_token.h"
#include "proxy/cli/content_key_file.h"
#include "proxy/cli/key_files.h"
#include "proxy/cli/pem.h"
#include "proxy/cli/server_url.h"
#include "proxy/content/expiry.h"
#include "proxy/defence/watchdog.h"
#include "proxy/http/address.h"
#include "proxy/http/listener.h"
#include "proxy/http/server.h"
#include "proxy/identity/issuers.h"
#include "proxy/identity/verified.h"
#include "proxy/log/authority.h"
#include "proxy/log/sequencer.h"
#include "proxy/log/stamping.h"
#include "proxy/log/witnesses.h"
#include "proxy/retention/retaining.h"
#include "proxy/retention/rolling.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/lease.h"
#include "proxy/run/oauth.h"
#include "proxy/run/pools.h"
#include "proxy/run/purge.h"
#include "proxy/run/registry.h"
#include "proxy/run/summary_backfill.h"
#include "proxy/telemetry/environment.h"
#include "proxy/telemetry/exporter.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STOPPING_TURN_MS = 20,
    MAPPED_BYTES = 1024 * 1024,
};

static struct {
    int signals;
    struct watch watch;
    struct buf url; /* Where it listens. */
    struct server_identity identity;
    const struct serve_options *options;
    const struct serve_companion *companion;
    bool stopping;
    bool failed;
} process = {.signals = -1};

static void begin_stop(void)
{
    if (process.stopping)
        return;
    loop_unwatch(&process.watch, process.signals);
    log_line(LOG_INFO, "stopping");
    process.stopping = true;
    watchdog_stop();
    retaining_stop();
    summary_backfill_stop();
    witnesses_stop();
    stamping_stop();
    authority_stop();
    registry_begin_stop();
    server_begin_stop();
}

static void on_signal(struct watch *watch, uint32_t events)
{
    (void)watch;
    (void)events;
    begin_stop();
}

void serve_fail(void)
{
    process.failed |= !process.stopping;
    begin_stop();
}

/* This runs before any thread starts, so that each inherits the blocked signals. */
static bool prepare_process(const char *ca_file, struct fault *fault)
{
    struct rlimit files;
    sigset_t stops;

    /* A large buffer then has pages of its own, and grows without being copied on the loop. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * MAPPED_BYTES);
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    process.watch.ready = on_signal;
    return (log_writer_start() && loop_open() && fetch_open(ca_file) &&
            (process.signals = signalfd(-1, &stops, SFD_CLOEXEC)) >= 0 &&
            loop_watch(&process.watch, process.signals, EPOLLIN)) ||
           FAULT(fault, FAULT_UNAVAILABLE, "cannot start the event loop: %s", strerror(errno));
}

static bool read_tls_files(const struct serve_options *options, struct fault *fault)
{
    if (options->ca_file != NULL && !pem_check_authorities(options->ca_file, fault))
        return false;
    return options->tls_cert == NULL ||
           pem_read_identity(options->tls_cert, options->tls_key, &process.identity, fault);
}

static bool read_tokens(const struct serve_options *options, struct fault *fault)
{
    struct buf admin = {0}, metrics = {0};
    bool ok;

    if (options->store != NULL && !admin_token_is_given())
        log_line(LOG_WARNING, "every node needs the same admin token: set CORDON_ADMIN_TOKEN");
    ok = admin_token_read(options->data, &admin, fault) &&
         metrics_token_read(admin.data, &metrics, fault);
    if (ok) {
        dispatch_set_admin_token(admin.data);
        metrics_start(buf_text(&metrics));
    }
    buf_free(&admin);
    buf_free(&metrics);
    return ok;
}

static void stop_owning(void)
{
    fetch_stop_all(PROBLEM_OWNER_UNAVAILABLE, NO_LONGER_OWNER);
    registry_forget_all();
}

static bool join_nodes(const struct serve_options *options, struct fault *fault)
{
    const char *own = buf_text(&process.url);

    if (options->store == NULL)
        return true;
    if (options->node_url == NULL && (strstr(own, "//0.0.0.0:") || strstr(own, "//[::]:")))
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "other nodes cannot reach this one at %s: give its address with --node-url",
                     own);
    return lease_open(options->store, options->node_url != NULL ? options->node_url : own,
                      stop_owning, fault);
}

/* The server can do without the file, and a node on PostgreSQL may have no data folder. A command
 * has to call a server by a name that its certificate has. */
void serve_announce(void)
{
    const struct serve_options *options = process.options;
    const bool by_name = options->tls_cert != NULL && options->public_url != NULL &&
                         strncmp(options->public_url, "https:", strlen("https:")) == 0;
    struct fault fault = {0};

    if (access(options->data, F_OK) == 0 &&
        !server_url_publish(options->data, by_name ? options->public_url : buf_text(&process.url),
                            &fault))
        log_line(LOG_WARNING, "%s, so commands will need --url", fault.detail);
    printf("listening on %s\n", buf_text(&process.url));
    fflush(stdout);
}

static bool start(const struct serve_options *options, struct fault *fault)
{
    const char *place = options->store != NULL ? options->store : options->data;
    struct buf text = {0};
    int listener = -1;
    bool ok = read_tls_files(options, fault) && prepare_process(options->ca_file, fault) &&
              (options->store != NULL || folder_make(place, fault)) && pools_open(place, fault) &&
              key_file_prepare(place, options->signing_key, fault) &&
              content_key_prepare(place, options->content_key, fault) &&
              retaining_open(options->archive, options->data, fault) && read_tokens(options, fault);

    if (ok) {
        otel_settings_read();
        listener = listener_open(options->listen, &text, fault);
    }
    buf_printf(&process.url, "%s://%s", options->tls_cert != NULL ? "https" : "http",
               buf_text(&text));
    ok = listener >= 0 && join_nodes(options, fault) &&
         (server_start(listener, &process.identity, dispatch) ||
          FAULT(fault, FAULT_UNAVAILABLE, "cannot start the HTTP server"));
    if (ok) {
        address_set(options->public_url != NULL ? options->public_url : buf_text(&process.url));
        if (process.companion == NULL)
            serve_announce();
        else
            ok = process.companion->start(buf_text(&process.url), fault);
    }
    if (ok) {
        watchdog_start();
        purge_start();
        summary_backfill_start();
        expiry_start();
        sequencer_start();
        witnesses_start();
        authority_start(options->timestamp_url);
        stamping_start();
        retaining_start();
    }
    buf_free(&text);
    return ok;
}

static void turn(void)
{
    const int flush_ms = writer_wait_ms(pools_writer());
    int timeout = server_timeout_ms();

    if (flush_ms >= 0 && (timeout < 0 || flush_ms < timeout))
        timeout = flush_ms;
    loop_turn(process.stopping && timeout != 0 ? STOPPING_TURN_MS : timeout);
    writer_flush(pools_writer());
    server_run();
    writer_flush(pools_writer());
}

static bool has_stopped(void)
{
    if (!process.stopping || !server_is_done() || pools_busy() || rolling_is_busy() ||
        (process.companion != NULL && process.companion->is_busy()))
        return false;
    if (!exporter_flush())
        return false;
    registry_save();
    sequencer_stop();
    return !pools_busy();
}

int serve_run(const struct serve_options *options, const struct serve_companion *companion)
{
    struct fault fault = {0};
    bool started;

    process.options = options;
    process.companion = companion;
    if (!(started = start(options, &fault)))
        log_line(LOG_ERROR, "cannot start: %s", fault.detail);
    while (started && !has_stopped()) {
        turn();
        if (process.stopping && (server_is_done() || server_grace_is_over()))
            inbox_drain_stop();
        if (process.stopping && server_grace_is_over() && !exporter_is_flushing())
            fetch_stop_all(PROBLEM_SHUTTING_DOWN, "the proxy is stopping: try again shortly");
    }
    server_url_withdraw();
    if (companion != NULL)
        companion->stop();
    server_close();
    registry_close();
    lease_close();
    pools_close();
    exporter_close();
    oauth_close();
    verified_close();
    issuers_close();
    fetch_close();
    loop_close();
    buf_free(&process.url);
    buf_free(&process.identity.chain);
    buf_free(&process.identity.key);
    if (process.signals >= 0)
        close(process.signals);
    log_writer_stop();
    return started && !process.failed ? 0 : 1;
}
