#include "proxy/bridge/program.h"

#include "journal/store/stored.h"
#include "verifier/base/utf8.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SHORTEST_SECRET = 8
};

static const char *cwd_of(const cJSON *command)
{
    const char *cwd = stored_string(command, "cwd");

    return cwd != NULL ? cwd : ".";
}

/* A link to the file itself is kept, since Python finds its virtual environment by that name. */
static bool find_in(const char *folder, const char *name, struct buf *path)
{
    char absolute[PATH_MAX] = "";
    struct stat file;

    buf_clear(path);
    if (name[0] != '/' && realpath(folder, absolute) == NULL)
        return false;
    buf_printf(path, "%s%s%s", absolute, name[0] != '/' ? "/" : "", name);
    return stat(buf_text(path), &file) == 0 && S_ISREG(file.st_mode) &&
           access(path->data, X_OK) == 0;
}

static bool find_on_path(const char *name, struct buf *path)
{
    const char *variable = getenv("PATH");
    char *folders = strdup(variable != NULL ? variable : ""), *rest = folders;
    bool found = false;

    while (!found && rest != NULL)
        found = find_in(strsep(&rest, ":"), name, path);
    free(folders);
    return found;
}

cJSON *program_resolve(const cJSON *command, struct buf *error)
{
    const char *name = stored_string(command, "command");
    const bool bare = name != NULL && strchr(name, '/') == NULL;
    struct buf path = {0};
    cJSON *copy = NULL;
    struct stat folder;

    if (stat(cwd_of(command), &folder) != 0 || !S_ISDIR(folder.st_mode)) {
        buf_add_text(error, "its \"cwd\" is not a folder");
    } else if (name == NULL ||
               !(bare ? find_on_path(name, &path) : find_in(cwd_of(command), name, &path))) {
        buf_add_text(error, "its command \"");
        program_quote(&(struct program){0}, name, name != NULL ? strcspn(name, " ") : 0, error);
        if (name != NULL && strchr(name, ' ') != NULL)
            buf_add_text(error,
                         " ...\" names no program: put the words after the first in \"args\"");
        else
            buf_add_text(error, bare ? "\" is not on PATH: install it, or give its whole path"
                                     : "\" is not a file that can be run");
    } else if ((copy = cJSON_Duplicate(command, true)) == NULL ||
               cJSON_SetValuestring(cJSON_GetObjectItemCaseSensitive(copy, "command"), path.data) ==
                   NULL) {
        buf_add_text(error, "out of memory");
        cJSON_Delete(copy);
        copy = NULL;
    }
    buf_free(&path);
    return copy;
}

bool program_read(const cJSON *command, struct program *out)
{
    const cJSON *args = cJSON_GetObjectItemCaseSensitive(command, "args");
    const cJSON *env = cJSON_GetObjectItemCaseSensitive(command, "env");
    const cJSON *item;
    size_t count = 0;

    *out = (struct program){command->string, cwd_of(command), env,
                            calloc((size_t)cJSON_GetArraySize(args) + 2, sizeof(char *)),
                            calloc((size_t)cJSON_GetArraySize(env) + 1, sizeof(char *))};
    if (out->arguments == NULL || out->variables == NULL)
        return false;
    out->arguments[count++] = (char *)stored_string(command, "command");
    cJSON_ArrayForEach (item, args)
        out->arguments[count++] = item->valuestring;
    count = 0;
    cJSON_ArrayForEach (item, env) {
        struct buf variable = {0};

        buf_printf(&variable, "%s=%s", item->string, cJSON_IsString(item) ? item->valuestring : "");
        out->variables[count++] = variable.data;
        if (variable.failed)
            return false;
    }
    return true;
}

void program_free(struct program *program)
{
    for (char **variable = program->variables; variable != NULL && *variable != NULL; variable++)
        free(*variable);
    free(program->variables);
    free(program->arguments);
}

/* The variable whose value the text starts with. A path is taken to be no secret. */
static const cJSON *secret_at(const cJSON *env, const char *text, size_t len)
{
    const cJSON *variable;

    cJSON_ArrayForEach (variable, env) {
        const char *value = variable->valuestring;

        if (value != NULL && value[0] == text[0] && value[0] != '/' &&
            strlen(value) >= SHORTEST_SECRET && strlen(value) <= len &&
            memcmp(value, text, strlen(value)) == 0)
            return variable;
    }
    return NULL;
}

static bool is_control(const unsigned char *character)
{
    return character[0] < ' ' || character[0] == 0x7F ||
           (character[0] == 0xC2 && character[1] < 0xA0);
}

void program_quote(const struct program *program, const char *text, size_t len, struct buf *out)
{
    for (size_t at = 0, step; at < len; at += step) {
        const cJSON *secret = secret_at(program->env, text + at, len - at);

        step = utf8_char_len(text + at, len - at);
        if (secret != NULL) {
            buf_printf(out, "${%s}", secret->string);
            step = strlen(secret->valuestring);
        } else if (step == 0 || is_control((const unsigned char *)text + at)) {
            buf_printf(out, "\\x%02x", (unsigned char)text[at]);
            step = 1;
        } else {
            buf_add(out, text + at, step);
        }
    }
}
