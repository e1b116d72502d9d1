/* `cordon seal`: ends a run, and can save its evidence. */
#include "proxy/base/terminal.h"
#include "proxy/cli/act.h"
#include "proxy/cli/download.h"
#include "proxy/cli/print.h"
#include "verifier/base/emit.h"

#include <inttypes.h>

static struct {
    const char *out;
    const char *subject;
    int64_t from_seq;
} options = {.from_seq = -1};

static const struct flag flags[] = {
    {"--out", "DIR", &flag_text, &options.out,
     .help = "then save the signed export and the server's public key there"},
    {"--subject", "AGENT", &flag_label, &options.subject, .help = "whose reach the receipt gives"},
    {"--from-seq", "N", &flag_position, &options.from_seq,
     .help = "the entry from which that reach is counted"},
    SIGNATURE_FLAGS,
    YES_FLAG,
    TARGET_FLAGS,
    {0},
};

static bool subject_exists(struct target *target)
{
    cJSON *state = target_get(target, "");
    const bool exists = state != NULL && target_has_agent(state, options.subject);

    cJSON_Delete(state);
    return exists;
}

/* Sealing a run again changes nothing, so there is then nothing to ask. */
static bool is_agreed(const struct preview *preview)
{
    preview_show(preview, "Seal", "the journal");
    if (preview_leads_to(preview, "seal"))
        return target_confirm("Seal it?");
    if (options.subject == NULL && options.from_seq < 0)
        return true;
    command_failed("the run is sealed already, which has fixed its receipt. For another, give "
                   "--subject and --from-seq to `cordon export`");
    return false;
}

static cJSON *post_seal(struct target *target)
{
    struct buf body = {0};

    emit_open(&body, NULL, '{');
    if (options.subject != NULL)
        emit_string(&body, "subject", options.subject);
    if (options.from_seq >= 0)
        emit_int(&body, "fromSeq", options.from_seq);
    act_sign(&body);
    return act_post(target, "/seal", &body, NULL) ? target_take_json(target) : NULL;
}

static void add_verify_command(struct buf *command)
{
    const int len = (int)strlen(options.out);
    struct buf path = {0};

    buf_printf(&path, "%s%s", options.out[0] == '-' ? "./" : "", options.out);
    buf_add_text(command, "cordon-verify ");
    terminal_add_word(command, buf_text(&path));
    buf_add_text(&path, options.out[len - 1] == '/' ? DOWNLOAD_KEY_NAME : "/" DOWNLOAD_KEY_NAME);
    buf_add_text(command, " --key ");
    terminal_add_word(command, buf_text(&path));
    buf_free(&path);
}

static bool save_export(struct target *target, cJSON *seal)
{
    struct buf command = {0};

    buf_clear(&target->run);
    buf_add_text(&target->run, remote_text(seal, "runId"));
    if (!download_export(target, options.out)) {
        command_failed("the run is sealed, but its export is not saved: repeat the command");
        return false;
    }
    add_verify_command(&command);
    cJSON_AddStringToObject(seal, "out", options.out);
    cJSON_AddStringToObject(seal, "verify", buf_text(&command));
    if (!target_options.json) {
        print_text(stdout, "Its signed export and the server's key are in %s. Check them with:",
                   options.out);
        print_text(stdout, "    %s", buf_text(&command));
    }
    buf_free(&command);
    return true;
}

static bool seal(struct target *target)
{
    struct preview preview = {0};
    cJSON *end = NULL;
    bool ok = preview_get(target, "seal", NULL, NULL, &preview) &&
              (options.subject == NULL || subject_exists(target)) && is_agreed(&preview) &&
              (options.out == NULL || download_prepare(options.out)) &&
              (end = post_seal(target)) != NULL;
    const int64_t entries = remote_number(end, "entries");

    if (ok && !target_options.json)
        print_text(stdout, "The run %s is sealed, with %" PRId64 " %s.", remote_text(end, "runId"),
                   entries, entries == 1 ? "entry" : "entries");
    ok = ok && (options.out == NULL || save_export(target, end));
    if (ok && target_options.json)
        print_json(end);
    cJSON_Delete(end);
    preview_free(&preview);
    return ok;
}

static int run(void)
{
    return target_run(seal);
}

const struct command seal_command = {
    .name = "seal",
    .summary = "End a run for good, and save its evidence",
    .flags = flags,
    .makes_requests = true,
    .run = run,
};
