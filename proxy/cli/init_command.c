/* `cordon init`: writes a team file, with the servers of a desktop client if it is given their
 * list. */
#include "proxy/cli/command.h"
#include "proxy/team/survey.h"
#include "proxy/team/team_file.h"
#include "proxy/team/typing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    const char *from;
    size_t wait_seconds;
    bool no_start;
    bool schema;
} options = {.wait_seconds = 60};

static const struct flag flags[] = {
    {"--from", "FILE", &flag_text, &options.from,
     .help = "a client's mcp.json, whose stdio servers are started and asked for their tools"},
    {"--no-start", NULL, &flag_switch, &options.no_start,
     .help = "start no server, and count every tool as a sink"},
    {"--wait", "SECONDS", &flag_count, &options.wait_seconds, 1, 3600,
     .help = "how long each server has to list its tools"},
    {"--schema", NULL, &flag_switch, &options.schema,
     .help = "only print the team file's JSON Schema"},
    {0},
};

/* Never replaces a file, and leaves none half written. False with errno set. */
static bool write_new(const char *path, const char *text)
{
    FILE *file = fopen(path, "wxe");
    bool ok;
    int cause;

    if (file == NULL)
        return false;
    ok = fputs(text, file) >= 0;
    if (fclose(file) == 0 && ok)
        return true;
    cause = errno;
    unlink(path);
    errno = cause;
    return false;
}

static void show(struct buf *messages)
{
    fputs(buf_text(messages), stderr);
    buf_clear(messages);
}

static bool import(struct client_file *file, struct draft *draft, struct buf *messages)
{
    const bool ok = client_file_read(options.from, file, messages);

    show(messages);
    for (const cJSON *tool = ok ? file->tools->child : NULL; tool != NULL; tool = tool->next) {
        if (!cJSON_HasObjectItem(tool, "command"))
            fprintf(stderr, "Not contacting %s, which has a URL. All its tools count as sinks.\n",
                    tool->string);
        else if (!options.no_start)
            fprintf(stderr, "Starting %s to ask for its tools.\n", tool->string);
        survey_tool(file, tool, options.no_start ? 0 : (int)options.wait_seconds * 1000, draft);
        show(messages);
    }
    return ok;
}

static void say_what_next(const struct client_file *file)
{
    const cJSON *secret;

    puts("Wrote " TEAM_FILE_NAME ".");
    if (cJSON_GetArraySize(file->secrets) > 0)
        printf("Values that may be secrets were not copied. Export these, as %s has them:\n",
               options.from);
    cJSON_ArrayForEach (secret, file->secrets)
        printf("  %s\n", secret->string);
    puts(cJSON_GetArraySize(file->tools) > 0
             ? "Confirm the labels that it proposes, and then run `cordon up`."
             : "Add your agents and tools, and then run `cordon up`.");
}

static int write_files(const struct draft *draft, const struct client_file *file)
{
    char *folder = getcwd(NULL, 0);
    struct buf alias = {0}, text = {0};
    int status = EXIT_SUCCESS;

    client_file_plain_name(&alias, folder != NULL ? strrchr(folder, '/') : "", "team");
    draft_write(draft, buf_text(&alias), file->secrets, &text);
    if (alias.failed || text.failed)
        status = command_failed("out of memory");
    else if (!write_new(DRAFT_SCHEMA_NAME, team_schema[0]) && errno != EEXIST)
        status = command_failed("cannot write " DRAFT_SCHEMA_NAME ": %s", strerror(errno));
    else if (!write_new(TEAM_FILE_NAME, text.data))
        status = command_failed("cannot write " TEAM_FILE_NAME ": %s", strerror(errno));
    else
        say_what_next(file);
    free(folder);
    buf_free(&alias);
    buf_free(&text);
    return status;
}

static int run(void)
{
    struct client_file file = {0};
    struct draft draft = {0};
    struct buf messages = {0};
    int status = EXIT_FAILURE;

    if (options.schema) {
        fputs(team_schema[0], stdout);
        return EXIT_SUCCESS;
    }
    if (team_file_find() != NULL)
        return command_failed("%s exists already: move it away first, or edit it",
                              team_file_find());
    if (options.from == NULL || import(&file, &draft, &messages))
        status = write_files(&draft, &file);
    client_file_free(&file);
    draft_free(&draft);
    buf_free(&messages);
    return status;
}

const struct command init_command = {
    .name = "init",
    .summary = "Write a team file, " TEAM_FILE_NAME ", in this folder",
    .flags = flags,
    .run = run,
};
