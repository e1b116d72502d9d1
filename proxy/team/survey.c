#include "proxy/team/survey.h"

#include "proxy/api/create.h"
#include "proxy/bridge/probe.h"
#include "proxy/team/command_tools.h"
#include "proxy/team/variables.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TELLING_BYTES = 8
};

static bool fill(struct document *document, cJSON *value, int place)
{
    bool ok;

    value->valueint = place;
    ok = !cJSON_IsString(value) || variables_fill(document, value);
    for (cJSON *item = value->child; item != NULL; item = item->next)
        ok &= fill(document, item, place);
    return ok;
}

/* Fills in a copy of the tool. An unset variable is no error yet, so it is only a warning. */
static bool fill_in(struct client_file *file, cJSON *tool)
{
    struct document *document = &file->document;
    const cJSON *secret;
    bool ok;

    cJSON_ArrayForEach (secret, file->secrets)
        setenv(secret->string, secret->valuestring, true);
    document->lenient = true;
    ok = fill(document, tool, tool->valueint);
    document->lenient = false;
    document->error_count = 0;
    return ok;
}

/* The tool's command, in `commands`, or its URL must pass the checks of a team file. */
static bool is_valid(struct client_file *file, cJSON *settings, cJSON *commands)
{
    cJSON *tools = cJSON_GetObjectItemCaseSensitive(settings, "tools");
    char *folder = getcwd(NULL, 0);
    struct problem problem = {0};

    command_tools_take((struct input){&problem, PROBLEM_INVALID_REQUEST}, tools,
                       folder != NULL ? folder : ".", commands);
    free(folder);
    if (problem.kind == PROBLEM_NONE)
        cJSON_Delete(create_rehearse(settings, NULL, &problem));
    if (problem.kind != PROBLEM_NONE)
        document_warn(&file->document, file->document.messages, tools->child->valueint,
                      "\"%s\" is left out, since %s", tools->child->string, problem.detail);
    return problem.kind == PROBLEM_NONE;
}

/* A server that fails may repeat its arguments. Its words may be cut short inside a secret. */
static void add_without_secrets(struct buf *out, const char *text, const cJSON *secrets)
{
    while (*text != '\0') {
        const cJSON *secret;
        size_t len = 0;

        cJSON_ArrayForEach (secret, secrets) {
            for (len = 0; text[len] != '\0' && text[len] == secret->valuestring[len];)
                len++;
            if (len >= TELLING_BYTES || (len > 0 && secret->valuestring[len] == '\0'))
                break;
        }
        if (secret != NULL)
            buf_printf(out, "${%s}", secret->string);
        else
            buf_add(out, text, len = 1);
        text += len;
    }
}

static cJSON *ask(struct client_file *file, const cJSON *command, int wait_ms)
{
    const char *doubt = command_tools_doubt(command);
    struct buf error = {0}, safe = {0};
    cJSON *listed = doubt == NULL ? bridge_probe(command, wait_ms, &error) : NULL;

    add_without_secrets(&safe, buf_text(&error), file->secrets);
    if (listed == NULL)
        document_warn(&file->document, file->document.messages, command->valueint,
                      "\"%s\" did not list its tools, so all of them count as sinks: %s",
                      command->string, doubt != NULL ? doubt : buf_text(&safe));
    buf_free(&safe);
    buf_free(&error);
    return listed;
}

/* Whether an argument names the current folder, or one above it. */
static bool is_given_this_folder(const cJSON *command)
{
    char here[PATH_MAX], there[PATH_MAX];
    struct buf path = {0};
    const cJSON *argument;
    bool given = false;

    cJSON_ArrayForEach (argument, input_get(command, "args")) {
        buf_clear(&path);
        if (argument->valuestring[0] != '/')
            buf_printf(&path, "%s/", input_get(command, "cwd")->valuestring);
        buf_add_text(&path, argument->valuestring);
        given |= getcwd(here, sizeof here) != NULL && realpath(buf_text(&path), there) != NULL &&
                 strncmp(here, there, strlen(there)) == 0 &&
                 (there[1] == '\0' || strchr("/", here[strlen(there)]) != NULL);
    }
    buf_free(&path);
    return given;
}

void survey_tool(struct client_file *file, const cJSON *tool, int wait_ms, struct draft *draft)
{
    cJSON *settings = cJSON_Parse("{\"agents\": [\"a\", \"b\"], \"edges\": [], \"tools\": {}}");
    cJSON *commands = cJSON_CreateObject(), *copy = cJSON_Duplicate(tool, true), *listed = NULL;

    if (commands == NULL ||
        !cJSON_AddItemToArray(cJSON_GetObjectItemCaseSensitive(settings, "tools"), copy)) {
        cJSON_Delete(copy);
        draft->tools.failed = true;
    } else if (!fill_in(file, copy)) {
        document_warn(&file->document, file->document.messages, tool->valueint,
                      "\"%s\" was not asked for its tools, so all of them count as sinks",
                      tool->string);
        draft_add_tool(draft, tool, NULL);
    } else if (is_valid(file, settings, commands)) {
        if (is_given_this_folder(commands->child))
            document_warn(&file->document, file->document.messages, tool->valueint,
                          "\"%s\" is given this folder, so an agent might reach the team file and "
                          "the admin token through it: give it another",
                          tool->string);
        if (commands->child != NULL && wait_ms > 0)
            listed = ask(file, commands->child, wait_ms);
        draft_add_tool(draft, tool, listed);
    }
    cJSON_Delete(listed);
    cJSON_Delete(commands);
    cJSON_Delete(settings);
}
