/* `cordon demo`: its flags. */
#include "proxy/base/atomic_file.h"
#include "proxy/cli/command.h"
#include "proxy/demo/demo.h"

static const char *out_dir = "./cordon-demo";
static bool keep_running;

static const struct flag flags[] = {
    {"--out", "DIR", &flag_text, &out_dir, .help = "where to leave the export"},
    {"--keep-running", NULL, &flag_switch, &keep_running,
     .help = "then serve a live attack to stop in the console"},
    {0},
};

static int run(void)
{
    struct fault fault = {0};

    return folder_make(out_dir, &fault) ? demo_run(out_dir, keep_running)
                                        : command_failed("%s", fault.detail);
}

const struct command demo_command = {
    .name = "demo",
    .summary = "Play a run on a temporary server, then export and verify it",
    .flags = flags,
    .makes_requests = true,
    .run = run,
};
