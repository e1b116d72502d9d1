#include "proxy/relay/asked.h"

#include "journal/emit.h"
#include "proxy/flow/lineage.h"
#include "proxy/gate/safeguards.h"
#include "proxy/gate/stores.h"
#include "proxy/intent/mapping.h"
#include "proxy/relay/attempt.h"
#include "proxy/relay/posted.h"
#include "proxy/relay/routes.h"
#include "proxy/run/intents.h"

#include <stdio.h>
#include <string.h>

struct asking {
    struct attempt attempt;
    cJSON *input;
    struct action action;
    const cJSON *actions; /* The run's. */
    bool under_intent;    /* Intents concern the agent. */
    struct mapped *mapped;
};

const struct tool_server *asked_find_server(const struct run *run, struct proposal *proposal)
{
    struct tool_use *use = &proposal->use;
    const size_t len = strcspn(use->name, "/");
    const struct tool_server *server = NULL;
    char name[TOOL_SERVER_NAME_MAX + 1];

    if (len < sizeof name) {
        snprintf(name, sizeof name, "%.*s", (int)len, use->name);
        server = upstreams_tool(run, name, &(struct problem){0});
    }
    proposal->peer = server != NULL ? server->name : NULL;
    store_find(run, proposal);
    use->only_reads =
        server != NULL && use->name[len] == '/' && store_only_reads(server, use->name + len + 1);
    /* The harness could put any words in a trusted server's mouth. */
    use->unsure |= server != NULL;
    return server;
}

/* Stored holds know a call without arguments by the digest of its body. */
static void read_action(struct asking *asking, struct input in)
{
    const struct span arguments = asking->attempt.proposal.use.arguments;
    struct digest parts[] = {{{0}}, digest_of(arguments.at, arguments.len)};

    action_read(in, input_get(asking->input, "action"), &asking->action);
    if (!canonical_digest(asking->input, &parts[0]))
        problem_no_memory(in.problem);
    asking->action.particulars = arguments.at != NULL ? digest_of(parts, sizeof parts) : parts[0];
    asking->attempt.proposal.action = &asking->action;
}

static void read_call(struct asking *asking, struct input in)
{
    struct tool_use *use = &asking->attempt.proposal.use;
    const cJSON *tool;

    asking->input = posted_read(asking->attempt.proposal.body, WORDS("tool", "action", "arguments"),
                                WORDS("arguments"), &use->arguments, in.problem);
    tool = input_need(in, asking->input, "tool");
    use->form = TOOL_ASKED;
    use->name = input_string(in, tool, NULL);
    if (use->name != NULL && use->name[0] == '\0')
        input_reject(in, tool, "the name of a tool");
    if (input_get(asking->input, "action") != NULL)
        read_action(asking, in);
}

static void parse(struct attempt *attempt, struct problem *problem)
{
    struct asking *asking = CONTAINER_OF(attempt, struct asking, attempt);
    struct proposal *proposal = &attempt->proposal;

    if (!attempt->looked_up)
        read_call(asking, (struct input){problem, PROBLEM_INVALID_REQUEST});
    else if (asking->under_intent)
        asking->mapped = mapping_apply(asking->actions, proposal->tool, proposal->tool,
                                       proposal->use.arguments, problem);
    else
        asking->mapped = mapping_identify(proposal->tool, proposal->use.arguments, problem);
    if (asking->mapped != NULL)
        proposal->action = &asking->mapped->action;
}

/* True to have the call mapped to an action. */
static bool look_up(struct attempt *attempt, struct problem *problem)
{
    struct asking *asking = CONTAINER_OF(attempt, struct asking, attempt);
    struct proposal *proposal = &attempt->proposal;
    const struct run *run = attempt->call->run;

    (void)problem;
    proposal->tool = proposal->use.name;
    asked_find_server(run, proposal);
    asking->actions = upstreams_asked_actions(run);
    asking->under_intent = intents_concern(intents_of(run), proposal->agent);
    if (proposal->action != NULL)
        return false;
    if (proposal->use.arguments.at != NULL)
        return asking->under_intent || safeguards_need_approval(run, proposal);
    return asking->under_intent && mapping_row(asking->actions, proposal->tool) != NULL;
}

void asked_note_unposted(struct run *run, const struct proposal *proposal, int64_t seq,
                         bool unposted)
{
    const char *store = run_agent_name(run, proposal->use.store);
    const char *agent = run_agent_name(run, proposal->agent);
    struct buf name = {0}, value = {0};

    buf_printf(&name, "%s/%s", store, agent);
    if (name.failed) {
        queue_break(run_queue(run));
    } else if (unposted) {
        emit_open(&value, NULL, '{');
        emit_string(&value, "agent", agent);
        emit_string(&value, "store", store);
        emit_close(&value, '}');
        queue_put(run_queue(run), (struct fact_key){FACT_UNPOSTED, name.data, seq}, &value);
    } else {
        queue_erase(run_queue(run), (struct fact_key){FACT_UNPOSTED, name.data, seq});
    }
    buf_free(&name);
}

/* Many a harness posts no result, so the call waits for one in the store, and not in memory. */
static void await_result(struct attempt *attempt, const struct shaped_entry *entry)
{
    const struct proposal *proposal = &attempt->proposal;
    struct run *run = attempt->call->run;
    struct buf value = {0};

    attempt_write_answer(attempt, entry);
    if (attempt_passed(attempt) && proposal->use.at_store)
        asked_note_unposted(run, proposal, attempt->seq, true);
    if (!attempt_passed(attempt) || strlen(proposal->tool) > MOST_TOOL_BYTES)
        return;
    emit_open(&value, NULL, '{');
    emit_string(&value, "tool", proposal->tool);
    if (proposal->use.at_store)
        emit_int(&value, "storeExposure", exposure_of(run, proposal->use.store));
    emit_close(&value, '}');
    queue_put(run_queue(run),
              (struct fact_key){FACT_ASKED, run_agent_name(run, proposal->agent), attempt->seq},
              &value);
}

static void clean_up(struct call *call)
{
    struct asking *asking = call->state;

    attempt_end(&asking->attempt);
    mapped_free(asking->mapped);
    cJSON_Delete(asking->input);
}

void ask_for_tool(struct call *call)
{
    struct asking *asking = call_keep(call, sizeof *asking, clean_up);
    struct buf headers = {0};

    if (asking == NULL)
        return;
    attempt_prepare_own(&asking->attempt, call, ATTEMPT_TOOL_CALL);
    asking->attempt.unscreened = true;
    asking->attempt.parse = parse;
    asking->attempt.look_up = look_up;
    asking->attempt.appended = await_result;
    request_copy_headers(call->request, WORDS("Cordon-Held"), &headers);
    labels_read(&asking->attempt.proposal.labels, &headers, call->run, &call->problem);
    buf_free(&headers);
    if (call->problem.kind == PROBLEM_NONE)
        attempt_start(&asking->attempt);
    else
        call_fail(call);
}
