#include "proxy/team/command_tools.h"

#include "proxy/bridge/program.h"
#include "proxy/bridge/url.h"

#include <unistd.h>

static const char *const members[] = {"command", "args", "env", "cwd"};

static void check_command(struct input in, const cJSON *tool)
{
    const cJSON *command = input_get(tool, "command");
    const cJSON *env = input_object(in, input_get(tool, "env"), NULL), *each;

    if (input_string(in, command, "")[0] == '\0')
        input_reject(in, command, "the name or the path of a program");
    input_strings(in, input_get(tool, "args"));
    input_string(in, input_get(tool, "cwd"), NULL);
    cJSON_ArrayForEach (each, env) {
        input_visit(in, each);
        if (each->string[0] == '\0' || strchr(each->string, '=') != NULL)
            problem_set(in.problem, in.invalid,
                        "a variable's name cannot be empty or have \"=\": write NAME: value");
        input_string(in, each, NULL);
    }
    input_word(in, input_get(tool, "protocol"), WORDS("mcp"), 0);
    for (const char *const *name = WORDS("url", "headers", "oauth"); *name != NULL; name++) {
        if (input_get(tool, *name) != NULL)
            input_reject(in, input_get(tool, *name), "left out of a tool that has a \"command\"");
    }
}

static void check_no_command(struct input in, cJSON *tool)
{
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (input_get(tool, members[i]) != NULL)
            input_reject(in, input_get(tool, members[i]),
                         "left out of a tool that has no \"command\"");
        cJSON_DeleteItemFromObjectCaseSensitive(tool, members[i]);
    }
}

static bool set_text(cJSON *object, const char *name, const struct buf *text)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    return !text->failed && cJSON_AddStringToObject(object, name, buf_text(text)) != NULL;
}

/* Links are not resolved: a virtual environment's Python is one, and needs its own path. */
static bool set_path(cJSON *command, const char *name, const char *path, const char *folder)
{
    struct buf full = {0};
    bool ok;

    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    if (path[0] == '/')
        buf_add_text(&full, path);
    else if (path[0] == '\0' || strcmp(path, ".") == 0)
        buf_add_text(&full, folder);
    else
        buf_printf(&full, "%s/%s", folder, path);
    ok = set_text(command, name, &full);
    buf_free(&full);
    return ok;
}

static bool move_command(cJSON *tool, const char *folder, cJSON *command)
{
    const char *program, *cwd;
    struct buf url = {0};
    bool ok;

    if (command == NULL)
        return false;
    command->valueint = input_get(tool, "command")->valueint;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        cJSON *member = cJSON_DetachItemFromObjectCaseSensitive(tool, members[i]);

        if (cJSON_IsNull(member))
            cJSON_Delete(member);
        else
            cJSON_AddItemToArray(command, member); /* This keeps the member's name. */
    }
    program = input_get(command, "command")->valuestring;
    cwd = cJSON_GetStringValue(input_get(command, "cwd"));
    bridge_url(tool->string, &url);
    cJSON_DeleteItemFromObjectCaseSensitive(tool, "protocol");
    ok = (strchr(program, '/') == NULL || set_path(command, "command", program, folder)) &&
         set_path(command, "cwd", cwd != NULL ? cwd : "", folder) &&
         (input_get(command, "args") != NULL || cJSON_AddArrayToObject(command, "args") != NULL) &&
         (input_get(command, "env") != NULL || cJSON_AddObjectToObject(command, "env") != NULL) &&
         set_text(tool, "url", &url) && cJSON_AddStringToObject(tool, "protocol", "mcp") != NULL;
    buf_free(&url);
    return ok;
}

void command_tools_take(struct input in, cJSON *tools, const char *folder, cJSON *commands)
{
    for (cJSON *tool = cJSON_IsObject(tools) ? tools->child : NULL; tool != NULL && input_ok(in);
         tool = tool->next) {
        if (input_get(tool, "command") == NULL) {
            check_no_command(in, tool);
            continue;
        }
        check_command(in, tool);
        if (input_ok(in) &&
            !move_command(tool, folder, cJSON_AddObjectToObject(commands, tool->string)))
            problem_no_memory(in.problem);
    }
}

/* The bridge's own sentence quotes the command, which may have come from a variable. */
const char *command_tools_doubt(const cJSON *command)
{
    struct buf ignored = {0};
    cJSON *resolved = program_resolve(command, &ignored);
    const bool found = resolved != NULL;

    cJSON_Delete(resolved);
    buf_free(&ignored);
    if (found)
        return NULL;
    if (access(input_get(command, "cwd")->valuestring, X_OK) != 0)
        return "its \"cwd\" is no folder here: give a path from the file's folder, and ${HOME} for "
               "~";
    if (strchr(input_get(command, "command")->valuestring, ' ') != NULL)
        return "its \"command\" is no program here: name only the program, and the rest in "
               "\"args\"";
    return "its \"command\" is no program here: install it, or give its path";
}
