#include "proxy/team/team_file.h"

#include "proxy/api/create.h"
#include "proxy/team/command_tools.h"
#include "proxy/team/cure.h"
#include "proxy/team/typing.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A file on its way to being a team. */
struct reading {
    struct document document;
    cJSON *schema;
    struct problem problem;
    struct input in;
};

const char *team_file_find(void)
{
    static const char *const names[] = {TEAM_FILE_NAME, "cordon.yml", "cordon.json"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (access(names[i], F_OK) == 0)
            return names[i];
    }
    return NULL;
}

static bool begin(struct reading *reading, const char *path, struct buf *errors)
{
    struct document *document = &reading->document;

    *document =
        (struct document){.path = path != NULL ? path : team_file_find(), .messages = errors};
    reading->in = (struct input){&reading->problem, PROBLEM_INVALID_REQUEST};
    if (document->path == NULL) {
        document->path = TEAM_FILE_NAME;
        return document_error(document, 0,
                              "this folder has no team file: `cordon init` writes one");
    }
    if (!document_read(document))
        return false;
    return (reading->schema = cJSON_Parse(team_schema[0])) != NULL || document_no_memory(document);
}

static bool end(struct reading *reading)
{
    if (!input_ok(reading->in))
        cure_report(&reading->document, &reading->problem);
    document_free(&reading->document);
    cJSON_Delete(reading->schema);
    return reading->document.error_count == 0;
}

static const char *read_alias(struct reading *reading)
{
    const struct input in = reading->in;

    return input_string(in, input_need(in, reading->document.root, "alias"), NULL);
}

/* "$schema" is for editors, and a member "x-..." is a place for anchors. */
static void drop_asides(cJSON *root)
{
    for (cJSON *member = root->child, *next; member != NULL; member = next) {
        next = member->next;
        if (strcmp(member->string, "$schema") == 0 || strncmp(member->string, "x-", 2) == 0)
            cJSON_Delete(cJSON_DetachItemViaPointer(root, member));
    }
}

/* This comes before the checks of commands, which would only miss the member that is misspelt. */
static void check_members(struct reading *reading, const cJSON *object, const cJSON *schema)
{
    const cJSON *member;

    for (member = cJSON_IsObject(object) ? object->child : NULL; member != NULL;
         member = member->next) {
        input_visit(reading->in, member);
        if (input_get(input_get(schema, "properties"), member->string) == NULL)
            problem_set(&reading->problem, PROBLEM_UNKNOWN_MEMBER, "unknown member");
    }
}

static void take_commands(struct reading *reading, struct team_file *team)
{
    cJSON *tools = cJSON_GetObjectItemCaseSensitive(team->settings, "tools");
    const cJSON *schema = input_get(input_get(reading->schema, "properties"), "tools"), *tool;
    char *path = strdup(reading->document.path);
    char *folder = path != NULL ? realpath(dirname(path), NULL) : NULL;

    if (folder == NULL)
        problem_set(&reading->problem, PROBLEM_INVALID_REQUEST, "cannot find the file's folder: %s",
                    strerror(errno));
    cJSON_ArrayForEach (tool, tools)
        check_members(reading, tool, input_get(schema, "additionalProperties"));
    command_tools_take(reading->in, tools, folder, team->commands);
    free(folder);
    free(path);
}

/* A label for a server whose name is misspelt would leave the real one's tools unguarded. */
static void warn_of_labels(const struct document *document, const cJSON *table, struct buf *out)
{
    const cJSON *tools = input_get(document->root, "tools"), *row;

    cJSON_ArrayForEach (row, table) {
        const size_t len = strcspn(row->string, "/*");
        const cJSON *tool;
        const char *nearest;
        char server[130];

        snprintf(server, sizeof server, "%.*s", (int)len, row->string);
        tool = input_get(tools, server);
        if (row->string[len] == '/' && tool == NULL &&
            (nearest = cure_nearest(server, tools)) != NULL)
            document_warn(document, out, row->valueint,
                          "there is no tool server \"%s\": did you mean \"%s\"?", server, nearest);
    }
}

static void warn(const struct document *document, const cJSON *of_run, struct team_file *team)
{
    const cJSON *flow = input_get(document->root, "flow"), *each;
    const char *doubt;

    cJSON_ArrayForEach (each, of_run)
        document_warn(document, &team->warnings, input_get(document->root, "agents")->valueint,
                      "%s", each->valuestring);
    team->run_warnings_len = team->warnings.len;
    cJSON_ArrayForEach (each, team->commands) {
        if ((doubt = command_tools_doubt(each)) != NULL)
            document_warn(document, &team->warnings, each->valueint, "\"%s\" cannot start, as %s",
                          each->string, doubt);
    }
    for (const char *const *table = WORDS("results", "vouches", "sinks"); *table != NULL; table++)
        warn_of_labels(document, input_get(flow, *table), &team->warnings);
}

/* An agent that is null has no settings, as one with nothing after its colon has. */
static void fill_in_agents(cJSON *agents)
{
    for (cJSON *agent = cJSON_IsObject(agents) ? agents->child : NULL; agent != NULL;
         agent = agent->next) {
        if (cJSON_IsNull(agent))
            agent->type = cJSON_Object;
    }
}

/* The document keeps its own tree, in which an error's value is looked up. */
static void make_team(struct reading *reading, struct team_file *team)
{
    const cJSON *root = reading->document.root;
    cJSON *warnings = NULL;

    team->settings = cJSON_Duplicate(root, true);
    team->commands = cJSON_CreateObject();
    team->intents = input_get(root, "intents") != NULL
                        ? cJSON_Duplicate(input_get(root, "intents"), true)
                        : cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(team->settings, "intents");
    if (team->settings == NULL || team->commands == NULL || team->intents == NULL ||
        team->path.failed)
        problem_no_memory(&reading->problem);
    check_members(reading, root, reading->schema);
    take_commands(reading, team);
    fill_in_agents(cJSON_GetObjectItemCaseSensitive(team->settings, "agents"));
    if (input_ok(reading->in))
        warnings = create_rehearse(team->settings, team->intents, &reading->problem);
    if (input_ok(reading->in) && read_alias(reading) != NULL) {
        team->alias = input_get(team->settings, "alias")->valuestring;
        warn(&reading->document, warnings, team);
        typing_finish(team->settings);
        typing_finish(team->intents);
        typing_finish(team->commands);
    }
    cJSON_Delete(warnings);
}

bool team_file_read(const char *path, struct team_file *team, struct buf *errors)
{
    struct reading reading = {0};
    struct document *document = &reading.document;

    if (begin(&reading, path, errors)) {
        buf_add_text(&team->path, document->path);
        drop_asides(document->root);
        if (input_get(document->root, "mcpServers") != NULL)
            document_error(document, input_get(document->root, "mcpServers")->valueint,
                           "this is a client's list of servers: `cordon init --from` makes a team "
                           "file of it");
        else if (typing_apply(document, document->root, reading.schema))
            make_team(&reading, team);
    }
    return end(&reading);
}

bool team_file_read_alias(const char *path, struct buf *alias, struct buf *errors)
{
    struct reading reading = {0};

    if (begin(&reading, path, errors)) {
        cJSON *value = cJSON_GetObjectItemCaseSensitive(reading.document.root, "alias");
        const cJSON *schema = input_get(input_get(reading.schema, "properties"), "alias");

        if ((value == NULL || typing_apply(&reading.document, value, schema)) &&
            read_alias(&reading) != NULL)
            buf_add_text(alias, read_alias(&reading));
        if (alias->failed)
            document_no_memory(&reading.document);
    }
    return end(&reading);
}

void team_file_free(struct team_file *team)
{
    buf_free(&team->path);
    buf_free(&team->warnings);
    cJSON_Delete(team->settings);
    cJSON_Delete(team->intents);
    cJSON_Delete(team->commands);
    *team = (struct team_file){0};
}
