/* Requests to a command's run, and what to tell the user when one fails. */
#include "proxy/cli/target.h"

#include "proxy/base/terminal.h"
#include "verifier/base/quote.h"

bool target_try(struct target *target, struct remote_request request)
{
    struct buf path = {0};
    bool ok;

    buf_add_text(&path, "/v1/runs");
    remote_add_segment(&path, buf_text(&target->run));
    buf_add_text(&path, request.path);
    request.path = buf_text(&path);
    ok = !path.failed && remote_send(&target->remote, &request, &target->answer);
    buf_free(&path);
    return ok;
}

static void complain_of_token(const struct target *target, const struct remote_answer *answer)
{
    const char *source = target->token_source;
    const char *way_out = target->is_local && strcmp(source, "CORDON_TOKEN") == 0
                              ? ". Unset it to use the data folder's admin token"
                              : "";
    struct remote_answer own = {0};
    const bool known = remote_call(&target->remote, "GET", "/v1/token", NULL, &own);
    const struct quoted role = quote_text(remote_text(own.json, "role"));

    if (!known)
        command_failed("%s is not a token that %s accepts%s", source, target->remote.url, way_out);
    else if (answer->status == 401)
        command_failed("%s is a token of the run %s, and does not open %s%s", source,
                       quote_text(remote_text(own.json, "runId")).text,
                       target->run.len > 0 ? quote_text(target->run.data).text : "this", way_out);
    else
        command_failed("%s has the role %s, and this needs %s%s", source, role.text,
                       strstr(buf_text(&answer->error), "admin") != NULL
                           ? "the admin token"
                           : "the run's defence token or the admin token",
                       way_out);
    remote_answer_free(&own);
}

bool target_complain(const struct target *target, const struct remote_answer *answer)
{
    const char *code = remote_text(answer->json, "code");

    if (strcmp(code, "unauthenticated") == 0 || strcmp(code, "forbidden") == 0)
        complain_of_token(target, answer);
    else if (strcmp(code, "precondition_failed") == 0)
        command_failed("the graph has changed since the preview, or the run has rolled over, so "
                       "nothing was done: look again");
    else
        command_failed("%s", buf_text(&answer->error));
    return false;
}

bool target_send(struct target *target, struct remote_request request)
{
    return target_try(target, request) || target_complain(target, &target->answer);
}

cJSON *target_take_json(struct target *target)
{
    cJSON *json = target->answer.json;

    if (!cJSON_IsObject(json)) {
        command_failed("%s did not answer as Cordon would", target->remote.url);
        return NULL;
    }
    target->answer.json = NULL;
    return json;
}

cJSON *target_get(struct target *target, const char *path)
{
    return target_send(target, (struct remote_request){"GET", .path = path})
               ? target_take_json(target)
               : NULL;
}

bool target_has_agent(const cJSON *state, const char *name)
{
    const cJSON *agents = remote_member(state, "agents");
    struct buf names = {0};
    const cJSON *agent;

    if (remote_lists(state, "agents", name))
        return true;
    cJSON_ArrayForEach (agent, agents) {
        buf_add_text(&names, agent != agents->child ? ", " : "");
        terminal_add_text(&names, cJSON_IsString(agent) ? agent->valuestring : "");
    }
    command_failed("this run has no agent \"%s\". Its agents are: %s", quote_text(name).text,
                   buf_text(&names));
    buf_free(&names);
    return false;
}
