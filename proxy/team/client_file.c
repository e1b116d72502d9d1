#include "proxy/team/client_file.h"

#include "proxy/base/input.h"
#include "proxy/team/client_variables.h"
#include "proxy/team/secrets.h"
#include "proxy/team/variables.h"
#include "verifier/format/vocabulary.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum {
    NAME_LEN = 64,
    MOST_SERVERS = 200,
};

#define WARN(file, value, ...)                                                                     \
    document_warn(&(file)->document, (file)->document.messages, (value)->valueint, __VA_ARGS__)

/* One server on its way to being a tool. */
struct import {
    struct client_file *file;
    const cJSON *server;
    cJSON *tool;
};

void client_file_plain_name(struct buf *out, const char *text, const char *otherwise)
{
    const size_t start = out->len;

    for (bool gap = false; *text != '\0' && out->len - start < NAME_LEN; text++) {
        const bool plain = strchr(PLAIN_NAME_CHARACTERS, *text) != NULL;

        if (plain)
            buf_printf(out, gap && out->len > start ? "-%c" : "%c", *text);
        gap = !plain;
    }
    if (out->len == start)
        buf_add_text(out, otherwise);
}

/* The document's scalars are all text still. */
static const cJSON *get(const struct client_file *file, const cJSON *object, const char *name)
{
    const cJSON *value = input_get(object, name);

    return cJSON_IsString(value) && document_place(&file->document, value->valueint)->plain &&
                   strcmp(value->valuestring, "null") == 0
               ? NULL
               : value;
}

static bool says(const cJSON *server, const char *name, const char *word)
{
    const char *text = cJSON_GetStringValue(input_get(server, name));

    return text != NULL && strcasecmp(text, word) == 0;
}

/* Whether one of the client's own variables may have this name, and mean something else. */
static bool is_referred_to(const cJSON *value, const char *name)
{
    const char *reference = cJSON_IsString(value) ? strstr(value->valuestring, "${") : NULL;
    bool found = reference != NULL && strcasestr(reference, name) != NULL;

    for (const cJSON *item = value->child; item != NULL && !found; item = item->next)
        found = is_referred_to(item, name);
    return found;
}

/* Adds a variable that stands for the secret, and that no other secret has. */
static void add_secret(const struct import *import, const char *name, bool own_name,
                       const char *secret, struct buf *out)
{
    cJSON *secrets = import->file->secrets;
    struct buf variable = {0};
    const cJSON *taken;

    own_name = own_name && name[0] != '\0' && variable_name_length(name) == strlen(name) &&
               !is_referred_to(import->file->document.root, name);
    for (int attempt = own_name ? 0 : 1; !variable.failed; attempt++) {
        buf_clear(&variable);
        if (attempt == 0) {
            buf_add_text(&variable, name);
        } else {
            client_variable_name(&variable, import->tool->string, strlen(import->tool->string));
            buf_add_text(&variable, "_");
            client_variable_name(&variable, name, strlen(name));
        }
        if (attempt > 1)
            buf_printf(&variable, "_%d", attempt);
        if ((taken = input_get(secrets, buf_text(&variable))) == NULL)
            out->failed |= cJSON_AddStringToObject(secrets, buf_text(&variable), secret) == NULL;
        if (taken == NULL || strcmp(taken->valuestring, secret) == 0)
            break;
    }
    buf_printf(out, "${%s}", buf_text(&variable));
    out->failed |= variable.failed;
    buf_free(&variable);
}

enum role_of_value {
    AS_PATH,
    AS_URL,
    AS_ARGUMENT,
    AS_VARIABLE,
    AS_HEADER,
};

/* `name` is the value's own, or for an argument the flag before it, if there is one. */
static bool is_secret(enum role_of_value role, const char *name, const char *literal)
{
    const bool has_text = literal[secret_scheme_length(literal)] != '\0';

    switch (role) {
    case AS_PATH:
        return false;
    case AS_URL:
        return secret_is_in(literal);
    case AS_ARGUMENT:
        return secret_is_in(literal) ||
               (has_text && literal[0] != '-' && secret_is_named(name, strlen(name)));
    case AS_VARIABLE:
        return !secret_is_ruled_out(name, literal);
    default:
        return has_text && strcasecmp(name, "Accept") != 0 &&
               strcasecmp(name, "Content-Type") != 0 && strcasecmp(name, "User-Agent") != 0;
    }
}

/* Adds the value to a list, or under its name to an object. */
static void add_value(const struct import *import, cJSON *to, const char *name, const cJSON *value,
                      enum role_of_value role)
{
    struct wording wording = {0};
    struct buf *text = &wording.text;
    cJSON *item;

    if (!cJSON_IsString(value)) {
        WARN(import->file, value, "this is left out, since it should be a string");
        return;
    }
    wording_add(&wording, value->valuestring, buf_text(&import->file->workspace),
                role == AS_ARGUMENT ? input_get(import->server, "env") : NULL);
    if (is_secret(role, name, buf_text(&wording.literal))) {
        const size_t kept = role == AS_HEADER ? secret_scheme_length(value->valuestring) : 0;

        buf_clear(text);
        buf_add(text, value->valuestring, kept);
        add_secret(import, kept > 0 ? "token" : name, role == AS_VARIABLE,
                   value->valuestring + kept, text);
    }
    item = text->failed || wording.literal.failed ? NULL : cJSON_CreateString(buf_text(text));
    if (!(cJSON_IsArray(to) ? cJSON_AddItemToArray(to, item)
                            : cJSON_AddItemToObject(to, name, item))) {
        cJSON_Delete(item);
        document_no_memory(&import->file->document);
    }
    buf_free(text);
    buf_free(&wording.literal);
}

static cJSON *add_table(const struct import *import, const char *name, enum role_of_value role)
{
    const cJSON *given = get(import->file, import->server, name), *each;
    cJSON *table = cJSON_AddObjectToObject(import->tool, name);

    if (given != NULL && !cJSON_IsObject(given)) {
        WARN(import->file, given, "\"%s\" is left out, since it should be an object", name);
        return table;
    }
    cJSON_ArrayForEach (each, given) {
        /* Cordon sends no empty header. */
        if (get(import->file, given, each->string) != NULL &&
            !(role == AS_HEADER && says(given, each->string, "")))
            add_value(import, table, each->string, each, role);
    }
    return table;
}

static void add_arguments(const struct import *import)
{
    const cJSON *given = get(import->file, import->server, "args"), *each;
    cJSON *list = cJSON_AddArrayToObject(import->tool, "args");
    const char *flag = "arg";

    if (given != NULL && !cJSON_IsArray(given)) {
        WARN(import->file, given, "\"args\" is left out, since it should be a list");
        return;
    }
    cJSON_ArrayForEach (each, given) {
        const char *text = cJSON_IsString(each) ? each->valuestring : "";

        add_value(import, list, flag, each, AS_ARGUMENT);
        flag = text[0] == '-' && text[strspn(text, PLAIN_NAME_CHARACTERS)] == '\0' &&
                       !secret_is_in(text)
                   ? text
                   : "arg";
    }
}

/* A client runs a command in its workspace, and a team file in the file's own folder. */
static void add_folder(const struct import *import)
{
    const char *workspace = buf_text(&import->file->workspace);
    const cJSON *given = get(import->file, import->server, "cwd");
    const char *own = cJSON_IsString(given) ? given->valuestring : "";
    char here[PATH_MAX];
    const size_t len = getcwd(here, sizeof here) != NULL ? strlen(here) : 0;
    struct wording wording = {0};

    if (own[0] == '\0' || strchr("/~$", own[0]) == NULL) {
        if (len > 0 && strncmp(workspace, here, len) == 0 && strchr("/", workspace[len]) != NULL)
            workspace += len + (workspace[len] == '/');
        wording_add_literal(&wording, workspace, strlen(workspace));
        if (workspace[0] != '\0' && own[0] != '\0')
            wording_add_literal(&wording, "/", 1);
    }
    wording_add(&wording, own, buf_text(&import->file->workspace), NULL);
    if (wording.text.failed ||
        (wording.text.len > 0 &&
         cJSON_AddStringToObject(import->tool, "cwd", buf_text(&wording.text)) == NULL))
        document_no_memory(&import->file->document);
    buf_free(&wording.text);
    buf_free(&wording.literal);
}

static void add_command(const struct import *import, const cJSON *command)
{
    cJSON *env;

    add_value(import, import->tool, "command", command,
              strchr(command->valuestring, ' ') != NULL ? AS_URL : AS_PATH);
    add_arguments(import);
    env = add_table(import, "env", AS_VARIABLE);
    /* Clients pass these two unasked, and npx and uvx need them. */
    if ((input_get(env, "PATH") == NULL &&
         cJSON_AddStringToObject(env, "PATH", "${PATH}") == NULL) ||
        (input_get(env, "HOME") == NULL && getenv("HOME") != NULL &&
         cJSON_AddStringToObject(env, "HOME", "${HOME}") == NULL))
        document_no_memory(&import->file->document);
    add_folder(import);
}

static void add_url(const struct import *import, const cJSON *url)
{
    add_value(import, import->tool, "url", url, AS_URL);
    if (cJSON_AddStringToObject(import->tool, "protocol", "mcp") == NULL)
        document_no_memory(&import->file->document);
    add_table(import, "headers", AS_HEADER);
    if (says(import->server, "type", "sse") || says(import->server, "transport", "sse"))
        WARN(import->file, url,
             "Cordon does not speak the old SSE transport: give \"%s\" its Streamable HTTP URL",
             import->tool->string);
}

/* A tool's name stands in URLs and patterns, so it is kept plain. */
static cJSON *add_tool(struct client_file *file, const cJSON *server)
{
    struct buf name = {0};
    cJSON *tool;

    client_file_plain_name(&name, server->string, "server");
    for (size_t len = name.len, number = 2;
         !name.failed &&
         (input_get(file->tools, buf_text(&name)) != NULL ||
          vocabulary_find(WORDS(FIRST_PRINCIPAL, FIRST_AGENT), buf_text(&name)) >= 0);
         number++) {
        name.len = len;
        buf_printf(&name, "-%zu", number);
    }
    if (strcmp(buf_text(&name), server->string) != 0)
        WARN(file, server, "\"%.128s\" is named %s in the team file", server->string,
             buf_text(&name));
    if ((tool = name.failed ? NULL : cJSON_AddObjectToObject(file->tools, name.data)) != NULL)
        tool->valueint = server->valueint;
    else
        document_no_memory(&file->document);
    buf_free(&name);
    return tool;
}

static void import_server(struct client_file *file, const cJSON *server)
{
    const cJSON *command = get(file, server, "command"), *url = NULL;
    struct import import = {file, server, NULL};

    for (const char *const *name = WORDS("httpUrl", "serverUrl", "url");
         *name != NULL && url == NULL; name++)
        url = get(file, server, *name);
    if (says(server, "disabled", "true") || says(server, "enabled", "false")) {
        WARN(file, server, "\"%.128s\" is left out, since it is disabled", server->string);
        return;
    }
    if (!cJSON_IsString(command) && !cJSON_IsString(url)) {
        WARN(file, server, "\"%.128s\" is left out, since it has no \"command\" and no \"url\"",
             server->string);
        return;
    }
    if ((import.tool = add_tool(file, server)) == NULL)
        return;
    if (cJSON_IsString(command) && (command->valuestring[0] != '\0' || !cJSON_IsString(url)))
        add_command(&import, command);
    else
        add_url(&import, url);
    for (const char *const *name =
             WORDS("envFile", "oauth", "auth", "headersHelper", "disabledTools", "excludeTools",
                   "includeTools", "sandboxEnabled");
         *name != NULL; name++) {
        const cJSON *lost = get(file, server, *name);

        if (lost != NULL && (cJSON_IsString(lost) || lost->child != NULL))
            WARN(file, lost,
                 "\"%s\" is not carried over: use \"env\", \"headers\" or the agent's \"policy\"",
                 *name);
    }
}

/* That is the file's folder, or the one above a folder such as .vscode. The file in the home
 * folder's .cursor is for whichever project is open, which here is the current folder. */
static bool find_workspace(struct client_file *file)
{
    char *path = strdup(file->document.path);
    char *folder = path != NULL ? realpath(dirname(path), NULL) : NULL, *last;
    const char *home = getenv("HOME");

    if (folder != NULL && (last = strrchr(folder, '/'))[1] == '.' && last > folder) {
        *last = '\0';
        if (home != NULL && strcmp(folder, home) == 0) {
            free(folder);
            folder = realpath(".", NULL);
        }
    }
    if (folder != NULL)
        buf_add_text(&file->workspace, folder);
    free(folder);
    free(path);
    return file->workspace.len > 0 ||
           document_error(&file->document, 0, "cannot find the file's folder: %s", strerror(errno));
}

bool client_file_read(const char *path, struct client_file *file, struct buf *messages)
{
    struct document *document = &file->document;
    const cJSON *server;
    bool found = false;

    *document = (struct document){.path = path, .messages = messages};
    if (!document_read(document) || !find_workspace(file))
        return false;
    if ((file->tools = cJSON_CreateObject()) == NULL ||
        (file->secrets = cJSON_CreateObject()) == NULL)
        return document_no_memory(document);

    const cJSON *lists[] = {input_get(document->root, "mcpServers"),
                            input_get(document->root, "servers"),
                            input_get(input_get(document->root, "mcp"), "servers")};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!cJSON_IsObject(lists[i]))
            continue;
        if (cJSON_GetArraySize(file->tools) + cJSON_GetArraySize(lists[i]) > MOST_SERVERS)
            return document_error(document, lists[i]->valueint,
                                  "there are over %d servers: take out some", MOST_SERVERS);
        found = true;
        cJSON_ArrayForEach (server, lists[i])
            import_server(file, server);
    }
    if (!found)
        document_error(document, 0,
                       "there is no object \"mcpServers\" or \"servers\": name the file in which "
                       "your client lists its MCP servers");
    return document->error_count == 0;
}

void client_file_free(struct client_file *file)
{
    document_free(&file->document);
    cJSON_Delete(file->tools);
    cJSON_Delete(file->secrets);
    buf_free(&file->workspace);
}
