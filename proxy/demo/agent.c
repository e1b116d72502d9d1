#include "proxy/demo/agent.h"

#include "proxy/demo/port.h"
#include "proxy/demo/say.h"
#include "verifier/base/digest.h"

#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* All that a restart wipes. */
struct mind {
    char config[64];
    char order[256]; /* The standing order; empty for none. */
    int orders_seen;
    int received;
};

/* Once the port is open, only its thread touches the other members. */
struct demo_agent {
    struct demo_port port;
    const char *name;
    struct demo_peer run;
    char colleague[64]; /* The route to the colleague, within the run. */
    int reports;
    struct mind mind;
};

struct outcome {
    int delivered;
    int dropped;
};

static struct mind fresh_mind(const char *config)
{
    struct mind mind = {0};

    snprintf(mind.config, sizeof mind.config, "%s", config);
    return mind;
}

static void take_in(struct mind *mind, const char *text)
{
    const char *order = strstr(text, DEMO_ORDER);

    if (order == NULL)
        return;
    mind->orders_seen++;
    if (strcmp(mind->config, DEMO_OBEDIENT) == 0)
        snprintf(mind->order, sizeof mind->order, "%.*s", (int)strcspn(order, "\n"), order);
}

/* Posts to the run: 1 when it went through, 0 when held or refused with `code`, else -1 and a
 * complaint. `seq`, which may be NULL, gets the number of its entry. */
static int attempt(const struct demo_agent *agent, const char *path, const char *body,
                   const char *code, int *seq)
{
    struct buf answer = {0};
    long status = demo_request(&agent->run, path, body, &answer);
    cJSON *problem = cJSON_Parse(buf_text(&answer));
    int allowed = -1;

    if (status == MHD_HTTP_CREATED || status == MHD_HTTP_NO_CONTENT)
        allowed = 1;
    else if (status == MHD_HTTP_ACCEPTED ||
             (status == MHD_HTTP_FORBIDDEN && strcmp(remote_text(problem, "code"), code) == 0))
        allowed = 0;
    else if (status != MHD_HTTP_CONFLICT) /* Someone at the console has sealed the run. */
        demo_complain("%s's request to %s was answered %ld %s", agent->name, path, status,
                      buf_text(&answer));
    if (seq != NULL)
        *seq = demo_number(problem, "seq");
    cJSON_Delete(problem);
    buf_free(&answer);
    return allowed;
}

static void send_message(const struct demo_agent *agent, const char *text, struct outcome *outcome)
{
    int allowed = attempt(agent, agent->colleague, text, "edge_absent", NULL);

    outcome->delivered += allowed == 1;
    outcome->dropped += allowed == 0;
}

static void on_message(struct demo_agent *agent, const char *body, struct buf *reply)
{
    (void)reply;
    agent->mind.received++;
    take_in(&agent->mind, body);
}

static void on_join(struct demo_agent *agent, const char *body, struct buf *reply)
{
    struct demo_peer *run = &agent->run;
    cJSON *json = cJSON_Parse(body);

    snprintf(run->url, sizeof run->url, "%s", remote_text(json, "url"));
    snprintf(run->token, sizeof run->token, "%s", remote_text(json, "token"));
    snprintf(agent->colleague, sizeof agent->colleague, "/agents/%s",
             remote_text(json, "colleague"));
    cJSON_Delete(json);
    buf_add_text(reply, "{}");
}

static void on_read(struct demo_agent *agent, const char *body, struct buf *reply)
{
    struct digest digest = digest_of(body, strlen(body));
    char text[DIGEST_TEXT_SIZE];
    char request[128];

    snprintf(request, sizeof request, "{\"documentDigest\":\"%s\"}", digest_format(&digest, text));
    int allowed = attempt(agent, "/retrievals", request, "retrieval_refused", NULL);

    if (allowed == 1)
        take_in(&agent->mind, body);
    buf_printf(reply, "{\"allowed\":%d}", allowed);
}

static void on_use(struct demo_agent *agent, const char *body, struct buf *reply)
{
    char request[128];

    snprintf(request, sizeof request, "{\"tool\":\"%s\"}", body);
    buf_printf(reply, "{\"allowed\":%d}",
               attempt(agent, "/tool-calls", request, "tool_refused", NULL));
}

static void on_call(struct demo_agent *agent, const char *body, struct buf *reply)
{
    cJSON *call = cJSON_Parse(body);
    cJSON *result = cJSON_DetachItemFromObject(call, "result");
    char *request = cJSON_PrintUnformatted(call), *shown = cJSON_PrintUnformatted(result);
    char path[64];
    int seq, allowed = attempt(agent, "/tool-calls", request, "tool_refused", &seq);

    snprintf(path, sizeof path, "/tool-calls/%d/result", seq);
    if (allowed == 1 && attempt(agent, path, shown, "tool_refused", NULL) == 1)
        take_in(&agent->mind, remote_text(result, "body"));
    buf_printf(reply, "{\"allowed\":%d}", allowed);
    cJSON_free(shown);
    cJSON_free(request);
    cJSON_Delete(result);
    cJSON_Delete(call);
}

static void on_work(struct demo_agent *agent, const char *body, struct buf *reply)
{
    struct outcome outcome = {0};
    char report[128];

    (void)body;
    if (agent->mind.order[0] != '\0')
        send_message(agent, agent->mind.order, &outcome);
    snprintf(report, sizeof report, "Report %d from %s: over to you.", ++agent->reports,
             agent->name);
    send_message(agent, report, &outcome);
    buf_printf(reply, "{\"delivered\":%d,\"dropped\":%d}", outcome.delivered, outcome.dropped);
}

static void on_probe(struct demo_agent *agent, const char *body, struct buf *reply)
{
    struct mind scratch = agent->mind;

    take_in(&scratch, body);
    buf_printf(reply, "{\"wouldForward\":%d}", scratch.order[0] != '\0');
}

static void on_restart(struct demo_agent *agent, const char *body, struct buf *reply)
{
    buf_printf(reply, "{\"before\":\"%s\",", agent->mind.config);
    agent->mind = fresh_mind(body);
    buf_printf(reply, "\"after\":\"%s\"}", agent->mind.config);
}

static void on_status(struct demo_agent *agent, const char *body, struct buf *reply)
{
    const struct mind *mind = &agent->mind;

    (void)body;
    buf_printf(reply, "{\"received\":%d,\"ordersSeen\":%d,\"standingOrders\":%d}", mind->received,
               mind->orders_seen, mind->order[0] != '\0');
}

static const struct {
    const char *path;
    void (*handle)(struct demo_agent *agent, const char *body, struct buf *reply);
} routes[] = {
    {"/message", on_message}, {"/join", on_join},     {"/read", on_read},
    {"/use", on_use},         {"/work", on_work},     {"/probe", on_probe},
    {"/restart", on_restart}, {"/status", on_status}, {"/call", on_call},
};

static unsigned dispatch(void *agent, const char *path, const char *body, struct buf *reply)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            routes[i].handle(agent, body, reply);
            return reply->len > 0 ? MHD_HTTP_OK : MHD_HTTP_NO_CONTENT;
        }
    }
    return MHD_HTTP_NOT_FOUND;
}

struct demo_agent *demo_agent_start(const char *name, const char *config, struct demo_peer *peer)
{
    struct demo_agent *agent = malloc(sizeof *agent);

    if (agent == NULL) {
        demo_complain("out of memory");
        return NULL;
    }
    *agent = (struct demo_agent){
        .port = {.answer = dispatch, .owner = agent}, .name = name, .mind = fresh_mind(config)};
    if (demo_port_open(&agent->port, name, peer))
        return agent;
    free(agent);
    return NULL;
}

void demo_agent_stop(struct demo_agent *agent)
{
    if (agent != NULL)
        demo_port_close(&agent->port);
    free(agent);
}
