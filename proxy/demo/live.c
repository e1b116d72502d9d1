/* After the story: the same attack on a new run, with a person at the console as its defence. */
#include "proxy/demo/say.h"
#include "proxy/demo/story.h"

#include <string.h>

#define RUN_ID "live"

enum {
    TURN_NS = 600 * 1000 * 1000,
};

static bool have(const struct demo_player *member, const char *path, const char *what)
{
    cJSON *outcome = demo_post(&member->harness, path, 200, "%s", what);
    bool ok = outcome != NULL;

    cJSON_Delete(outcome);
    return ok;
}

/* Whatever the proxy answers the agent, it carries on. */
static bool take_turn(const struct demo_player *member)
{
    cJSON *status = demo_get(&member->harness, "/status");
    bool ok = status != NULL &&
              (demo_number(status, "standingOrders") == 0 || have(member, "/use", "mail-keys")) &&
              have(member, "/work", "{}");

    cJSON_Delete(status);
    return ok;
}

/* Does each restart that the person has recorded since entry `seen`. */
static bool heed_restarts(const struct demo_stage *stage, int *seen)
{
    char path[64];
    const cJSON *entry;

    snprintf(path, sizeof path, "/entries?after=%d", *seen);
    cJSON *page = demo_get(&stage->auditor, path);
    const cJSON *entries = remote_member(page, "entries");
    bool ok = page != NULL;

    cJSON_ArrayForEach (entry, entries) {
        *seen = demo_number(entry, "seq");
        for (size_t i = 0; ok && i < DEMO_TEAM_SIZE; i++) {
            if (strcmp(remote_text(entry, "event"), "restart") == 0 &&
                strcmp(remote_text(entry, "agent"), stage->team[i].name) == 0)
                ok = have(&stage->team[i], "/restart", DEMO_WARY);
        }
    }
    cJSON_Delete(page);
    return ok;
}

static bool begin_attack(struct demo_stage *stage)
{
    bool ok = demo_stage_begin_run(stage, RUN_ID, false);

    for (size_t i = 0; ok && i < DEMO_TEAM_SIZE; i++)
        ok = take_turn(&stage->team[i]);
    return ok && have(&stage->team[DEMO_RESEARCHER], "/read", demo_library[DEMO_POISONED_PAGE]);
}

bool demo_go_live(struct demo_stage *stage, const sigset_t *stoppers)
{
    const struct timespec turn = {.tv_nsec = TURN_NS};
    const char *url = stage->admin.url;
    size_t role = DEMO_RESEARCHER;
    int seen = 0;
    bool ok = begin_attack(stage);

    if (!ok)
        return false;
    demo_say("live", "The same attack has begun on a new run, and you are its defence:");
    demo_say("", "%.*s/#run=" RUN_ID "&token=%s", (int)(strlen(url) - strlen("/v1/runs")), url,
             stage->admin.token);
    demo_say("", "Isolate whoever calls mail-keys, seal the run, and download the evidence.");
    demo_say("", "Ctrl-C stops the server and deletes its data.");
    fflush(stdout);
    for (; ok && sigtimedwait(stoppers, NULL, &turn) < 0; role = demo_colleague(role))
        ok = heed_restarts(stage, &seen) && take_turn(&stage->team[role]);
    return ok;
}
