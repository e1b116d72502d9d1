/* `cordon check`: says what is wrong with a team file. It starts nothing, and asks no server. */
#include "proxy/base/limits.h"
#include "proxy/cli/command.h"
#include "proxy/team/team_file.h"

#include <stdio.h>
#include <stdlib.h>

static const char *path;

static const struct flag flags[] = {
    {"--max-agents", "N", &flag_count, &limits.agents, 1, CEILING_OF_AGENTS,
     "as the server has it"},
    {"--max-edges", "N", &flag_count, &limits.edges, 1, CEILING_OF_EDGES, "as the server has it"},
    {0},
};

static int run(void)
{
    struct team_file team = {0};
    struct buf errors = {0};
    const bool ok = team_file_read(path, &team, &errors);

    fputs(buf_text(ok ? &team.warnings : &errors), stderr);
    if (ok)
        printf("%s is valid\n", buf_text(&team.path));
    buf_free(&errors);
    team_file_free(&team);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command check_command = {
    .name = "check",
    .synopsis = "[FILE]",
    .summary = "Say what is wrong with a team file, by default " TEAM_FILE_NAME,
    .flags = flags,
    .operand = &path,
    .run = run,
};
