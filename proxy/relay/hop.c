/* A hop: a message that the caller hands over itself. It is judged and journaled as any send is,
 * and nothing is forwarded. */
#include "proxy/relay/attempt.h"
#include "proxy/relay/channels.h"
#include "proxy/relay/posted.h"
#include "proxy/relay/routes.h"
#include "proxy/run/members.h"
#include "proxy/run/upstreams.h"

struct hop {
    struct attempt attempt;
    struct buf headers;
    struct buf body;
    cJSON *input;
    const char *to, *from; /* One is NULL. */
};

static void parse(struct attempt *attempt, struct problem *problem)
{
    struct hop *hop = CONTAINER_OF(attempt, struct hop, attempt);
    const struct input in = {problem, PROBLEM_INVALID_REQUEST};

    hop->input = posted_read_body(&attempt->call->request->body,
                                  WORDS("to", "from", "body", "bodyBase64"), &hop->body, problem);
    hop->to = input_string(in, input_get(hop->input, "to"), NULL);
    hop->from = input_string(in, input_get(hop->input, "from"), NULL);
    if ((hop->to == NULL) == (hop->from == NULL))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "give one of \"to\" and \"from\"");
    attempt->proposal.body = &hop->body;
}

static bool find_ends(struct attempt *attempt, struct problem *problem)
{
    const struct hop *hop = CONTAINER_OF(attempt, struct hop, attempt);
    const char *name = hop->to != NULL ? hop->to : hop->from;
    const struct run *run = attempt->call->run;
    struct proposal *proposal = &attempt->proposal;
    const struct tool_server *store;
    uint32_t other;

    if (!names_find(run_names(run), name, &other))
        return PROBLEM(problem, PROBLEM_AGENT_NOT_FOUND,
                       "this run has no agent or store \"%.200s\"", name);
    store = member_is_store(run, other) ? upstreams_tool(run, name, problem) : NULL;
    if (store != NULL && store->upstream.url != NULL)
        return PROBLEM(problem, PROBLEM_INVALID_REQUEST,
                       "the store \"%s\" has a url: call it at R/tools", name);
    if (store == NULL && hop->from != NULL)
        return PROBLEM(problem, PROBLEM_INVALID_REQUEST,
                       "\"from\" must name a store, since an agent posts its own hops");
    proposal->receiver = hop->to != NULL ? other : proposal->agent;
    proposal->agent = hop->to != NULL ? proposal->agent : other;
    return false;
}

static void clean_up(struct call *call)
{
    struct hop *hop = call->state;

    attempt_end(&hop->attempt);
    buf_free(&hop->headers);
    buf_free(&hop->body);
    cJSON_Delete(hop->input);
}

void post_hop(struct call *call)
{
    struct hop *hop = call_keep(call, sizeof *hop, clean_up);

    if (hop == NULL)
        return;
    attempt_prepare_own(&hop->attempt, call, ATTEMPT_SEND);
    hop->attempt.unscreened = true;
    hop->attempt.parse = parse;
    hop->attempt.look_up = find_ends;
    hop->attempt.head.headers = &hop->headers;
    channels_copy_headers(PEER_HOP, NULL, call->request, &hop->headers);
    labels_read(&hop->attempt.proposal.labels, &hop->headers, call->run, &call->problem);
    if (call->problem.kind == PROBLEM_NONE)
        attempt_start(&hop->attempt);
    else
        call_fail(call);
}
