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
};

const char *version_of(const struct run *run, uint32_t agent)
{
    return run->versions[agent].text;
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
    char text[DIGEST_TEXT_SIZE];
    struct agent_version *version;

    if (entry->event != EVENT_RESTART || !entry->remediated)
        return true;
    version = &run->versions[entry->agent];
    free(version->text);
    version->text = strdup(digest_format(&entry->config_after, text));
    return version->text != NULL;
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
    .free = free_state,
};
