/* `cordon approve` and `cordon reject`: the two answers to a hold. */
#include "proxy/base/text.h"
#include "proxy/cli/act.h"
#include "proxy/cli/print.h"
#include "verifier/base/emit.h"

#include <inttypes.h>

static const char *operand;
static int64_t id;
static bool approves;

static const struct flag flags[] = {SIGNATURE_FLAGS, YES_FLAG, TARGET_FLAGS, {0}};

static bool post_answer(struct target *target)
{
    struct buf body = {0};
    char path[48];

    snprintf(path, sizeof path, "/holds/%" PRId64, id);
    emit_open(&body, NULL, '{');
    emit_bool(&body, "approve", approves);
    act_sign(&body);
    return act_post(target, path, &body, NULL);
}

static bool answer(struct target *target)
{
    struct preview preview = {0};
    bool ok = preview_get(target, approves ? "approve" : "reject", "hold", operand, &preview);

    if (ok)
        preview_show(&preview, approves ? "Approve hold" : "Reject hold", operand);
    ok = ok && target_confirm(approves ? "Approve it?" : "Reject it?") && post_answer(target);
    if (ok && act_wants_words(target))
        print_text(stdout, "Hold %" PRId64 " is %s.", id,
                   remote_text(target->answer.json, "status"));
    preview_free(&preview);
    return ok;
}

static int run(const struct command *command)
{
    if (operand == NULL || !text_to_count(operand, &id))
        return command_misused(command, "give the number of a hold, as `cordon holds` shows it");
    approves = command == &approve_command;
    return target_run(answer);
}

static int run_approve(void)
{
    return run(&approve_command);
}

static int run_reject(void)
{
    return run(&reject_command);
}

const struct command approve_command = {
    .name = "approve",
    .synopsis = "ID",
    .summary = "Let a held action go ahead",
    .flags = flags,
    .operand = &operand,
    .makes_requests = true,
    .run = run_approve,
};

const struct command reject_command = {
    .name = "reject",
    .synopsis = "ID",
    .summary = "Deny a held action",
    .flags = flags,
    .operand = &operand,
    .makes_requests = true,
    .run = run_reject,
};
