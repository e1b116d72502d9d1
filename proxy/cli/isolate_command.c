/* `cordon isolate`: cuts an agent off until a person restores it. */
#include "proxy/cli/act.h"
#include "proxy/cli/print.h"

#include <inttypes.h>

static const char *agent;

static const struct flag flags[] = {SIGNATURE_FLAGS, YES_FLAG, TARGET_FLAGS, {0}};

static bool isolate(struct target *target)
{
    struct preview preview = {0};
    bool ok = preview_get(target, "isolate", "agent", agent, &preview);

    if (ok)
        preview_show(&preview, "Isolate", agent);
    ok = ok && target_confirm("Isolate it?") && act_decide(target, "isolate", agent, &preview);
    if (ok && act_wants_words(target))
        print_text(stdout, "%s is isolated, at entry %" PRId64 ".", agent,
                   remote_number(target->answer.json, "seq"));
    preview_free(&preview);
    return ok;
}

static int run(void)
{
    if (agent == NULL)
        return command_misused(&isolate_command, "say which agent to isolate");
    if (signature.reason == NULL)
        return command_misused(&isolate_command, "say why, for the journal, with --reason TEXT");
    return target_run(isolate);
}

const struct command isolate_command = {
    .name = "isolate",
    .synopsis = "AGENT --reason TEXT",
    .summary = "Cut an agent off from the others and from its tools",
    .flags = flags,
    .operand = &agent,
    .makes_requests = true,
    .run = run,
};
