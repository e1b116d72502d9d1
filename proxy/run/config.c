#include "proxy/run/config.h"

#include "proxy/run/inbox.h"
#include "proxy/run/tokens.h"

#include <stdlib.h>

enum {
    DEFAULT_THRESHOLD = 5
};

static void read_agents(struct run *run, struct input in, const cJSON *agents)
{
    const cJSON *settings;
    uint32_t index;

    if (!cJSON_IsObject(agents))
        return;
    cJSON_ArrayForEach (settings, agents) {
        if (cJSON_IsNull(settings) || !names_find(run_names(run), settings->string, &index))
            continue;
        input_object(in, settings, WORDS(UPSTREAM_MEMBERS, "token"));
        upstream_read(in, settings, &run->agents[index].upstream);
    }
}

bool config_apply(struct run *run, const cJSON *config, struct problem *problem)
{
    const struct input in = {problem, PROBLEM_INVALID_REQUEST};
    const cJSON *restoration =
        input_object(in, input_get(config, "restoration"), WORDS("threshold"));

    if ((run->agents = calloc(run_names(run)->count, sizeof *run->agents)) == NULL) {
        problem_no_memory(problem);
        return false;
    }
    for (size_t i = 0; i < run_names(run)->count; i++) {
        run->agents[i].name = run_names(run)->items[i];
        TAILQ_INIT(&run->agents[i].inbox.letters);
    }
    read_agents(run, in, input_get(config, "agents"));
    run->restoration_threshold =
        input_int(in, input_get(restoration, "threshold"), 0, 10, DEFAULT_THRESHOLD);
    return input_ok(in);
}

void config_free(struct run *run)
{
    for (size_t i = 0; run->agents != NULL && i < run_names(run)->count; i++) {
        upstream_free(&run->agents[i].upstream);
        graph_free(&run->agents[i].standing.lost);
        inbox_free(&run->agents[i].inbox);
    }
    free(run->agents);
    tokens_free(run);
    journal_free(&run->journal);
}
