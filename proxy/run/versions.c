#include "proxy/run/versions.h"

#include "proxy/base/text.h"
#include "proxy/run/component.h"

#include <stdlib.h>
#include <string.h>

enum {
    AGENT_VERSION_MAX = 200
};

struct agent_version {
    char *text;
    char restarted[DIGEST_TEXT_SIZE]; /* Empty until a remediated restart. */
};

const char *version_of(const struct run *run, uint32_t agent)
{
    const struct agent_version *version = &run->versions[agent];

    return version->restarted[0] != '\0' ? version->restarted : version->text;
}

static void read_version(struct input in, const cJSON *value, struct agent_version *out)
{
    const char *version = input_string(in, value, NULL);

    if (version != NULL && !text_is_printable(version, 1, AGENT_VERSION_MAX))
        input_reject(in, value, "1 to 200 printable ASCII characters");
    else if (version != NULL && (out->text = strdup(version)) == NULL)
        problem_no_memory(in.problem);
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    uint32_t agent;

    for (const cJSON *own = NULL;
         (own = component_agent_settings(settings, own, run, &agent)) != NULL;)
        read_version(in, input_get(own, "version"), &run->versions[agent]);
}

static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (entry->event == EVENT_RESTART && entry->remediated)
        digest_format(&entry->config_after, run->versions[entry->agent].restarted);
    return true;
}

static void keep(struct run *run, struct keeper *keeper)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        keep_bytes(keeper, run->versions[agent].restarted, DIGEST_TEXT_SIZE - 1);
}

static void free_state(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        free(run->versions[agent].text);
}

/* A successor gets its versions through its settings. */
const struct component versions_component = {
    .agent_size = sizeof(struct agent_version),
    .configure = configure,
    .observe = observe,
    .keep = keep,
    .free = free_state,
};
