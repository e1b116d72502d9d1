#include "proxy/relay/reply.h"

#include "journal/histogram.h"
#include "proxy/gate/stores.h"
#include "proxy/http/address.h"
#include "proxy/http/events.h"
#include "proxy/http/headers.h"
#include "proxy/relay/cookies.h"
#include "proxy/relay/links.h"

#include <string.h>
#include <strings.h>

enum {
    MOST_HEADERS = 100
};

static bool look_up(struct attempt *attempt, struct problem *problem)
{
    const struct relayed *relayed = &CONTAINER_OF(attempt, struct reply, attempt)->relayed;

    return relayed->adapter->look_up(relayed, problem);
}

static void keep_cookies(struct attempt *attempt, const struct shaped_entry *entry)
{
    (void)entry;
    if (attempt_passed(attempt) && !attempt->proposal.continues)
        cookies_keep(CONTAINER_OF(attempt, struct reply, attempt));
}

void reply_prepare(struct reply *reply, const struct attempt *request,
                   void (*done)(struct attempt *attempt))
{
    const struct proposal *asked = &request->proposal;
    struct attempt *attempt = &reply->attempt;
    /* A stream that listens answers no handshake, so an isolation ends it as it ends a result. */
    const bool handshake = (asked->kind & ATTEMPT_UNRECORDED) != 0 && !reply->relayed.listens;

    attempt_prepare(attempt, request->call, handshake ? ATTEMPT_SESSION_REPLY : ATTEMPT_TOOL_RESULT,
                    done);
    attempt->follows = true;
    attempt->within = &request->span;
    attempt->proposal.began = histogram_clock();
    if (reply->relayed.adapter->look_up != NULL)
        attempt->look_up = look_up;
    if (reply->relayed.peer == PEER_MCP_TOOL)
        attempt->appended = keep_cookies;
    attempt->head.headers = &reply->relayed.reply_headers;
    attempt->proposal.body = &reply->fetch.body;
    attempt->proposal.use = asked->use;
    attempt->proposal.use.seq = request->seq;
    attempt->proposal.use.run = run_row(request->call->run)->key;
    attempt->proposal.use.since =
        request->seq != 0 ? request->seq : run_entry_count(request->call->run) - 1;
    attempt->proposal.use.unsure |= reply->relayed.listens;
    if (reply->relayed.listens && asked->kind == ATTEMPT_TOOL_CALL)
        attempt->proposal.tool = asked->tool;
    if (asked->kind != ATTEMPT_SEND)
        return;
    attempt->proposal.kind = ATTEMPT_REPLY;
    attempt->proposal.agent = asked->receiver;
    attempt->proposal.receiver = asked->agent;
    memcpy(attempt->proposal.labels.purpose, asked->labels.purpose, sizeof asked->labels.purpose);
    attempt->head = (struct message_head){NULL, request->head.path, request->head.query,
                                          &reply->relayed.reply_headers};
}

bool reply_is_awaited(const struct reply *reply)
{
    const struct proposal *proposal = &reply->attempt.proposal;

    return proposal->kind == ATTEMPT_REPLY ||
           (proposal_leaves_store(proposal) && proposal->use.seq != 0 && !reply->relayed.listens);
}

bool reply_is_to_head(const struct reply *reply)
{
    return strcmp(reply->fetch.plan.method, "HEAD") == 0;
}

static bool next_passing(const struct relayed *relayed, struct header_field *field)
{
    while (headers_next(&relayed->reply_headers, field)) {
        if (strcasecmp(field->name, "Content-Type") != 0 &&
            channel_forwards_header(&relayed->reply_headers, *field))
            return true;
    }
    return false;
}

/* A bare head opens a stream, declines to open one, or acknowledges an MCP message, and its
 * headers only repeat the request's. */
static bool has_bare_head(const struct reply *reply)
{
    const struct relayed *relayed = &reply->relayed;

    for (struct header_field field = {0}; next_passing(relayed, &field);) {
        const char *asked = headers_find(&relayed->headers, field.name);

        if (asked == NULL || strcmp(asked, field.value) != 0)
            return false;
    }
    if (reply->fetch.streams)
        return relayed->status == 200;
    return relayed->listens || (relayed->peer == PEER_MCP_TOOL && relayed->status / 100 == 2);
}

/* Many frameworks redirect between a path with a final slash and the same without. Nothing of the
 * Location is quoted, and an agent's is not even looked at, since it would be the agent's words. */
static const char *cure_for_redirect(const struct reply *reply)
{
    const char *target = fetch_header(&reply->fetch, "Location");
    const char *own = url_path(reply->relayed.url);
    size_t len = strcspn(own, "?"), target_len;

    if (target != NULL && reply->attempt.proposal.kind != ATTEMPT_REPLY &&
        reply->relayed.path[0] == '\0') {
        target = url_path(target);
        target_len = strcspn(target, "?#");
        if (target_len == len + 1 && target[len] == '/' && strncmp(target, own, len) == 0)
            return "add a final slash to the path in its url";
        if (len == target_len + 1 && own[target_len] == '/' && strncmp(target, own, len - 1) == 0)
            return "remove the final slash from the path in its url";
    }
    return "correct its url";
}

static bool is_not_modified(const struct reply *reply)
{
    const struct buf *asked = &reply->relayed.headers;

    return reply->fetch.status == 304 && (headers_find(asked, "If-None-Match") != NULL ||
                                          headers_find(asked, "If-Modified-Since") != NULL);
}

static bool is_kept(const struct reply *reply, struct header_field field)
{
    const struct relayed *relayed = &reply->relayed;
    const struct tool_use *use = &reply->attempt.proposal.use;

    /* The length of a compressed body is not that of what a GET would bring. */
    if (strcasecmp(field.name, "Content-Length") == 0 &&
        (!reply_is_to_head(reply) || fetch_header(&reply->fetch, "Content-Encoding") != NULL))
        return false;
    /* An agent's reply that has nothing else to say is spared an entry. */
    if (reply->attempt.proposal.kind == ATTEMPT_REPLY && strcmp(field.value, "0") == 0 &&
        strcasecmp(field.name, "Content-Length") == 0)
        return false;
    /* Every MCP client asks to listen, and a store's headers would make that a delivery. */
    if (use->at_store && use->seq == 0 && relayed->listens && channel_header_informs(field.name))
        return false;
    return channel_keeps_header(relayed->peer, CHANNEL_PEER_HEADER, &relayed->upstream.pass_headers,
                                field);
}

/* A tool's answer to a HEAD keeps its Content-Type with no body, and a writer may have chosen it.
 */
static bool informs(const struct reply *reply, const char *name)
{
    return channel_header_informs(name) ||
           (reply->attempt.proposal.kind != ATTEMPT_REPLY && reply_is_to_head(reply) &&
            strcasecmp(name, "Content-Type") == 0);
}

static bool copy_headers(struct reply *reply, struct problem *problem)
{
    struct relayed *relayed = &reply->relayed;
    const size_t room = relayed->call->request->header_room;
    size_t count = 0;

    for (struct header_field field = {0}; headers_next(&reply->fetch.reply_headers, &field);) {
        if (!is_kept(reply, field))
            continue;
        links_add_header(relayed, field, &relayed->reply_headers);
        reply->attempt.proposal.use.head_informs |= informs(reply, field.name);
        /* On the wire, each header is two bytes longer. */
        if (relayed->reply_headers.len + 2 * ++count > room || count > MOST_HEADERS)
            return PROBLEM(problem, PROBLEM_REPLY_TOO_LARGE,
                           "the reply has over %d headers that pass, or they are over the %zu "
                           "bytes that the request's have left",
                           MOST_HEADERS, room);
    }
    if (relayed->reply_headers.failed)
        problem_no_memory(problem);
    return !relayed->reply_headers.failed;
}

bool reply_read_head(struct reply *reply, struct problem *problem)
{
    struct relayed *relayed = &reply->relayed;
    struct attempt *attempt = &reply->attempt;
    const unsigned status = reply->fetch.status;
    const char digits[] = {(char)('0' + status / 100), (char)('0' + status / 10 % 10),
                           (char)('0' + status % 10), '\0'};

    /* The digits would be an agent's own choice, passed on with no entry. */
    if (channel_treatment(relayed->peer, CHANNEL_PEER_STATUS,
                          is_not_modified(reply) ? "not modified" : digits) == REFUSED)
        return PROBLEM(problem, PROBLEM_UPSTREAM_REDIRECT,
                       "the upstream answered %s, and redirects are not followed: %s",
                       attempt->proposal.kind == ATTEMPT_REPLY ? "3xx" : digits,
                       cure_for_redirect(reply));
    relayed->status = status;
    /* By its choice of a range, an agent could cut one address out of another. */
    attempt->proposal.use.unsure |=
        status / 100 != 2 || status == 206 || headers_find(&relayed->headers, "Range") != NULL;
    if (!copy_headers(reply, problem))
        return false;
    attempt->proposal.use.has_bare_head = has_bare_head(reply);
    labels_read_again(&attempt->proposal.labels, attempt->head.headers, attempt->call->run);
    if (relayed->adapter->read_head != NULL)
        relayed->adapter->read_head(relayed, &attempt->proposal);
    return true;
}

bool reply_has_headers(const struct reply *reply)
{
    return next_passing(&reply->relayed, &(struct header_field){0});
}

void reply_pass_headers(const struct reply *reply)
{
    for (struct header_field field = {0}; next_passing(&reply->relayed, &field);)
        request_add_header(reply->attempt.call->request, field.name, field.value);
}

void reply_refuse(struct reply *reply, const struct attempt *stopped, enum stop stop)
{
    const struct problem *problem = &stopped->judgement.problem;
    const enum problem_cause cause = problem_cause(problem);
    struct call *call = stopped->call;
    struct wording wording = {0};

    fetch_end(&reply->fetch);
    /* A reply that a gate stops is withheld. One that fails makes the whole exchange a failure. */
    if (cause == CAUSE_UPSTREAM || cause == CAUSE_PROXY)
        stop = STOP_REQUEST;
    /* No protocol may soften a lost commit, and a request that is repeated needs no words. */
    if (problem->kind != PROBLEM_JOURNAL_UNAVAILABLE && !call_is_repeated(call, problem))
        wording = adapter_word(&reply->relayed, stop, problem);
    attempt_announce(stopped);
    if (stop == STOP_REPLY)
        request_add_header(call->request, "Cordon-Reply", "withheld");
    if (wording.only_a_header && stop == STOP_REQUEST)
        request_add_header(call->request, "Cordon-Refused", problem->code);
    if (wording.is_final)
        request_add_header(call->request, "X-Should-Retry", "false");
    call->request->logged.code = problem->code;
    if (wording.as_stream) {
        event_add_data(&call->answer, &wording.body);
        buf_free(&wording.body);
        request_reply(call->request, wording.status, EVENT_STREAM_MEDIA_TYPE, &call->answer);
        return;
    }
    call->problem = wording.status != 0 ? (struct problem){0} : *problem;
    call->answer = wording.body;
    call_reply_now(call, wording.status);
}
