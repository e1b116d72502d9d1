/* The result of an asked call, which the harness shows once before its model sees it.
 *
 * A call that waits for its result is a FACT_ASKED, and the result takes the tool's name out of
 * that fact. A call of the run's predecessor may be answered too. That run is sealed, so its result
 * leaves a FACT_PAST_RESULT here. */
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/flow/lineage.h"
#include "proxy/gate/stores.h"
#include "proxy/relay/asked.h"
#include "proxy/relay/attempt.h"
#include "proxy/relay/posted.h"
#include "proxy/relay/routes.h"
#include "proxy/run/pools.h"
#include "proxy/run/succession.h"

#include <inttypes.h>
#include <string.h>

struct call_key {
    int64_t run, agent, seq;
};

struct showing {
    struct call_key key; /* First, for the order of `under_way`. */
    bool listed;
    struct attempt attempt;
    struct job job;
    const char *agent;
    int64_t predecessor; /* Its key, or 0. */
    /* These are the facts under the caller's name and the seq, or NULL. */
    cJSON *own, *past, *past_result;
    struct buf body;
};

/* The results that are under way, whose facts may not be in the store yet. */
static void *under_way;

static int key_order(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct call_key));
}

static void unlist(struct showing *showing)
{
    if (showing->listed)
        tree_remove(&under_way, &showing->key, key_order);
    showing->listed = false;
}

static void report_shown(struct call *call, int64_t seq)
{
    problem_set(&call->problem, PROBLEM_RESULT_EXISTS,
                "a result has been posted for call %" PRId64 " already", seq);
}

static bool copy_fact(void *out, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return (*(cJSON **)out = cJSON_Duplicate(value, true)) != NULL;
}

static bool read_fact(struct showing *showing, struct store *store, int64_t run, const char *kind,
                      cJSON **out)
{
    return stored_objects(store, run, (struct fact_key){kind, showing->agent, showing->key.seq},
                          copy_fact, out, &showing->job.fault);
}

static void read_facts(struct job *job, struct store *store)
{
    struct showing *showing = CONTAINER_OF(job, struct showing, job);

    if (read_fact(showing, store, showing->key.run, FACT_ASKED, &showing->own) &&
        showing->predecessor != 0 &&
        read_fact(showing, store, showing->predecessor, FACT_ASKED, &showing->past) &&
        showing->past != NULL)
        read_fact(showing, store, showing->key.run, FACT_PAST_RESULT, &showing->past_result);
}

/* False if neither run has a call that waits. The run's own goes first. */
static bool find_call(struct showing *showing)
{
    const char *own = stored_string(showing->own, "tool");
    const char *past = showing->past_result == NULL ? stored_string(showing->past, "tool") : NULL;
    const int64_t exposure =
        stored_int(own != NULL ? showing->own : showing->past, "storeExposure", -1);
    const struct run *run = showing->attempt.call->run;
    struct proposal *proposal = &showing->attempt.proposal;

    if (own == NULL && past == NULL)
        return false;
    proposal->use = (struct tool_use){
        TOOL_ASKED,
        .name = own != NULL ? own : past,
        .seq = showing->key.seq,
        .run = own != NULL ? showing->key.run : showing->predecessor,
        .since = own != NULL ? showing->key.seq : 0,
        .unsure = showing->own != NULL && past != NULL, /* The seq could mean either call. */
    };
    asked_find_server(run, proposal);
    if (exposure >= 0 && !proposal->use.at_store)
        proposal_object(proposal, PROBLEM_TOOL_REFUSED, STORE_NO_LONGER_SHARED);
    else if (exposure > 0 && exposure != exposure_of(run, proposal->use.store))
        proposal->use.since = -1;
    return true;
}

static void facts_read(struct job *job)
{
    struct showing *showing = CONTAINER_OF(job, struct showing, job);
    struct call *call = showing->attempt.call;

    if (job->fault.kind != FAULT_NONE) {
        problem_of_fault(&call->problem, &job->fault);
    } else if (find_call(showing)) {
        attempt_start(&showing->attempt);
        return;
    } else if (showing->own != NULL || showing->past != NULL) {
        report_shown(call, showing->key.seq);
    } else {
        problem_set(&call->problem, PROBLEM_NOT_FOUND,
                    "entry %" PRId64 " is no call that this agent asked for and was allowed",
                    showing->key.seq);
    }
    unlist(showing);
    call_fail(call);
}

static void parse(struct attempt *attempt, struct problem *problem)
{
    struct showing *showing = CONTAINER_OF(attempt, struct showing, attempt);

    cJSON_Delete(posted_read_body(&attempt->call->request->body, WORDS("body", "bodyBase64"),
                                  &showing->body, problem));
    attempt->proposal.body = &showing->body;
}

/* A result that is withheld has been shown too. */
static void close_call(struct attempt *attempt, const struct shaped_entry *entry)
{
    const struct showing *showing = CONTAINER_OF(attempt, struct showing, attempt);
    const bool is_own = attempt->proposal.use.run == showing->key.run;
    const char *kind = is_own ? FACT_ASKED : FACT_PAST_RESULT;
    struct buf value = {0};

    attempt_write_answer(attempt, entry);
    buf_add_text(&value, "{}");
    queue_put(run_queue(attempt->call->run),
              (struct fact_key){kind, showing->agent, showing->key.seq}, &value);
    if (is_own && attempt->proposal.use.at_store)
        asked_note_unposted(attempt->call->run, &attempt->proposal, showing->key.seq, false);
}

static void answer(struct attempt *attempt)
{
    unlist(CONTAINER_OF(attempt, struct showing, attempt));
    attempt_answer(attempt, 201);
}

static void clean_up(struct call *call)
{
    struct showing *showing = call->state;

    attempt_end(&showing->attempt);
    cJSON_Delete(showing->own);
    cJSON_Delete(showing->past);
    cJSON_Delete(showing->past_result);
    buf_free(&showing->body);
}

/* False with the call's problem. */
static bool list(struct showing *showing, struct call *call)
{
    const void *holder;

    showing->key = (struct call_key){run_row(call->run)->key, call->token->agent, 0};
    if (!text_to_count(call->path.parameters[1], &showing->key.seq))
        return PROBLEM(&call->problem, PROBLEM_NOT_FOUND, "the path must name a call by its seq");
    holder = tree_add(&under_way, showing, key_order);
    if (holder == NULL)
        problem_no_memory(&call->problem);
    else if (holder != showing)
        report_shown(call, showing->key.seq);
    return showing->listed = holder == showing;
}

void post_result(struct call *call)
{
    struct showing *showing = call_keep(call, sizeof *showing, clean_up);

    if (showing == NULL)
        return;
    attempt_prepare(&showing->attempt, call, ATTEMPT_TOOL_RESULT, answer);
    showing->attempt.unscreened = true;
    showing->attempt.parse = parse;
    showing->attempt.appended = close_call;
    showing->agent = run_agent_name(call->run, call->token->agent);
    showing->predecessor = run_predecessors(call->run)[0];
    showing->job = (struct job){.work = read_facts, .done = facts_read};
    if (run_is_open(call->run, &call->problem) && list(showing, call))
        pools_submit(POOL_QUICK, &showing->job);
    else
        call_fail(call);
}
