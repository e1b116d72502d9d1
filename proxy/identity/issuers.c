#include "proxy/identity/issuers.h"

#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/http/address.h"
#include "proxy/transport/fetch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REFRESH_SECONDS = 300,
    RETRY_MS = 10 * 1000,
    PATIENCE_MS = 5 * 1000,      /* For both documents together. */
    ASKING_PAUSE_MS = 5 * 1000,  /* Between two fetches that tokens cause. */
    USABLE_MS = 6 * 3600 * 1000, /* From the last fetch that succeeded. */
    WANTED_MS = 24 * 3600 * 1000,
    DOCUMENT_BYTES = 256 * 1024,
    URL_MAX = 2048,
};

struct issuer {
    struct digest digest;
    char url[JWT_TEXT_MAX + 1];
    struct key_set keys;
    int64_t usable_until, wanted_until, may_ask_at;
    bool fetching, failing;
    struct buf target; /* The URL that is being fetched. */
    struct fetch fetch;
    struct timer timer; /* It ends the fetch under way, or else starts the next. */
    STAILQ_HEAD(, issuer_waiter) waiters;
};

static void *issuers;
static uint64_t failures;

static bool is_local(const char *url)
{
    size_t len;
    const char *host = url_authority(url, &len);

    if (strncmp(url, "http://", 7) != 0 || host != url + 7 || memchr(host, '@', len) != NULL)
        return false;
    len = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/?");
    return (strncmp(host, "127.", 4) == 0 && strspn(host, "0123456789.") == len) ||
           (len == strlen("localhost") && strncmp(host, "localhost", len) == 0) ||
           strncmp(host, "[::1]", strlen("[::1]")) == 0;
}

bool issuer_url_is_safe(const char *url)
{
    return text_is_printable(url, 1, URL_MAX) && strpbrk(url, " \\#") == NULL &&
           (strncmp(url, "https://", 8) == 0 || is_local(url)) && fetch_accepts_url(url);
}

/* Ends a fetch. `wrong` is NULL if it brought keys. */
static void finish(struct issuer *issuer, const char *wrong, int64_t next_ms)
{
    struct issuer_waiter *waiter = STAILQ_FIRST(&issuer->waiters), *next;

    if (wrong != NULL && !issuer->failing)
        log_line(LOG_WARNING, "cannot get the keys of the issuer %s from %s: %s", issuer->url,
                 buf_text(&issuer->target), wrong);
    else if (wrong == NULL && issuer->failing)
        log_line(LOG_INFO, "got the keys of the issuer %s", issuer->url);
    issuer->failing = wrong != NULL;
    issuer->fetching = false;
    fetch_end(&issuer->fetch);
    timer_start(&issuer->timer, next_ms);
    STAILQ_INIT(&issuer->waiters);
    for (; waiter != NULL; waiter = next) {
        next = STAILQ_NEXT(waiter, link);
        waiter->done(waiter);
    }
}

static void fail(struct issuer *issuer, const char *wrong)
{
    failures++;
    if (issuer->keys.count > 0 && loop_now() >= issuer->usable_until) {
        log_line(LOG_ERROR, "the keys of the issuer %s are too old, so its JWTs are refused: %s",
                 issuer->url, wrong);
        key_set_free(&issuer->keys);
    }
    finish(issuer, wrong, RETRY_MS);
}

static const struct buf no_body;

static void get(struct issuer *issuer, void (*done)(struct fetch *fetch))
{
    fetch_end(&issuer->fetch);
    fetch_add_header(&issuer->fetch, "Accept", "application/json, application/jwk-set+json");
    fetch_start(&issuer->fetch, &(struct fetch_plan){.method = "GET",
                                                     .url = &issuer->target,
                                                     .body = &no_body,
                                                     .timeout_ms = PATIENCE_MS,
                                                     .done = done,
                                                     .repeatable = true,
                                                     .most_bytes = DOCUMENT_BYTES});
}

/* The answer as a JSON object, which the caller deletes. NULL once the fetch has been failed. */
static cJSON *read_answer(struct issuer *issuer)
{
    struct problem problem = issuer->fetch.problem;
    const unsigned status = issuer->fetch.status;
    cJSON *document = NULL;

    if (status != 200)
        problem_set(&problem, PROBLEM_UPSTREAM_FAILED, "it answered %u%s", status,
                    status == 401 || status == 403 ? ", and must be open to anonymous readers"
                                                   : "");
    if (problem.kind == PROBLEM_NONE)
        document = input_parse(&issuer->fetch.body, &problem);
    if (document == NULL)
        fail(issuer, problem.detail);
    return document;
}

/* An issuer may ask for its keys to be fetched sooner than usual. */
static int64_t refresh_ms(const struct fetch *fetch)
{
    const char *header = fetch_header(fetch, "Cache-Control");
    const char *age = header != NULL ? strcasestr(header, "max-age=") : NULL;
    const int64_t seconds = age != NULL ? strtoll(age + strlen("max-age="), NULL, 10) : 0;

    return (seconds > 0 && seconds < REFRESH_SECONDS ? seconds : REFRESH_SECONDS) * 1000;
}

static void keys_fetched(struct fetch *fetch)
{
    struct issuer *issuer = CONTAINER_OF(fetch, struct issuer, fetch);
    cJSON *document = read_answer(issuer);
    struct key_set keys = {0};

    if (document != NULL && key_set_read(document, &keys)) {
        key_set_free(&issuer->keys);
        issuer->keys = keys;
        issuer->usable_until = loop_now() + USABLE_MS;
        finish(issuer, NULL, refresh_ms(fetch));
    } else if (document != NULL) {
        key_set_free(&keys);
        fail(issuer, "it is not a set of up to 256 keys");
    }
    cJSON_Delete(document);
}

static void discovered(struct fetch *fetch)
{
    struct issuer *issuer = CONTAINER_OF(fetch, struct issuer, fetch);
    cJSON *document = read_answer(issuer);
    const char *named = cJSON_GetStringValue(input_get(document, "issuer"));
    const char *keys_url = cJSON_GetStringValue(input_get(document, "jwks_uri"));
    const struct digest digest = jwt_issuer_digest(named != NULL ? named : "");

    if (document == NULL)
        return;
    if (!digest_equal(&digest, &issuer->digest)) {
        fail(issuer, "its \"issuer\" is not the one in the run's settings");
    } else if (keys_url == NULL || !issuer_url_is_safe(keys_url) ||
               (is_local(keys_url) && !is_local(issuer->url))) {
        fail(issuer, "its \"jwks_uri\" is not an https URL");
    } else {
        buf_clear(&issuer->target);
        buf_add_text(&issuer->target, keys_url);
        get(issuer, keys_fetched);
    }
    cJSON_Delete(document);
}

static void discover(struct issuer *issuer)
{
    issuer->fetching = true;
    timer_start(&issuer->timer, PATIENCE_MS);
    buf_clear(&issuer->target);
    buf_printf(&issuer->target, "%.*s/.well-known/openid-configuration",
               (int)jwt_issuer_length(issuer->url), issuer->url);
    get(issuer, discovered);
}

static void release(void *item, void *context)
{
    struct issuer *issuer = item;

    (void)context;
    timer_stop(&issuer->timer);
    fetch_end(&issuer->fetch);
    key_set_free(&issuer->keys);
    buf_free(&issuer->target);
}

static void time_is_up(struct timer *timer)
{
    struct issuer *issuer = CONTAINER_OF(timer, struct issuer, timer);

    if (issuer->fetching) {
        fail(issuer, "it did not answer in time");
    } else if (loop_now() < issuer->wanted_until) {
        discover(issuer);
    } else {
        tree_remove(&issuers, issuer, digest_compare);
        release(issuer, NULL);
        free(issuer);
    }
}

static struct issuer *find_wanted(const struct digest *digest)
{
    struct issuer *issuer = tree_find(&issuers, digest, digest_compare);

    if (issuer != NULL)
        issuer->wanted_until = loop_now() + WANTED_MS;
    return issuer;
}

void issuers_want(const char *url)
{
    const struct digest digest = jwt_issuer_digest(url);
    struct issuer *issuer;

    if (find_wanted(&digest) != NULL || (issuer = malloc(sizeof *issuer)) == NULL)
        return;
    *issuer =
        (struct issuer){digest, .wanted_until = loop_now() + WANTED_MS, .timer.fire = time_is_up};
    snprintf(issuer->url, sizeof issuer->url, "%s", url);
    STAILQ_INIT(&issuer->waiters);
    if (tree_add(&issuers, issuer, digest_compare) != NULL)
        discover(issuer);
    else
        free(issuer);
}

bool issuers_is_failing(const char *url)
{
    const struct digest digest = jwt_issuer_digest(url);
    const struct issuer *issuer = tree_find(&issuers, &digest, digest_compare);

    return issuer != NULL && issuer->failing;
}

uint64_t issuers_failures(void)
{
    return failures;
}

const struct key_set *issuers_keys(const struct digest *digest)
{
    static const struct key_set none;
    const struct issuer *issuer = find_wanted(digest);

    return issuer != NULL && loop_now() < issuer->usable_until ? &issuer->keys : &none;
}

bool issuers_await(const struct digest *digest, struct issuer_waiter *waiter)
{
    struct issuer *issuer = find_wanted(digest);

    if (issuer == NULL || (!issuer->fetching && loop_now() < issuer->may_ask_at))
        return false;
    STAILQ_INSERT_TAIL(&issuer->waiters, waiter, link);
    if (!issuer->fetching) {
        issuer->may_ask_at = loop_now() + ASKING_PAUSE_MS;
        discover(issuer);
    }
    return true;
}

void issuers_close(void)
{
    tree_each(&issuers, release, NULL);
    tree_free(&issuers);
}
