/* `cordon restore`: records the evidence that it is given, and lets an agent back. */
#include "proxy/base/terminal.h"
#include "proxy/cli/act.h"
#include "proxy/cli/print.h"
#include "verifier/base/emit.h"

#include <inttypes.h>

enum {
    WORST_SCORE = 10
};

static struct {
    const char *agent;
    const char *before, *after;
    int64_t score;
} options = {.score = -1};

static const struct flag flags[] = {
    {"--config-before", "TEXT", &flag_label, &options.before,
     .help = "record that you restarted it with its memory cleared, from this version or digest"},
    {"--config-after", "TEXT", &flag_label, &options.after, .help = "and to this one"},
    {"--score", "N", &flag_position, &options.score,
     .help = "record the risk that an outside assessor then gave it, from 0 to 10"},
    SIGNATURE_FLAGS,
    YES_FLAG,
    TARGET_FLAGS,
    {0},
};

static bool post_event(struct target *target, const char *event, const struct preview *preview)
{
    struct buf body = {0};

    emit_open(&body, NULL, '{');
    emit_string(&body, "event", event);
    emit_string(&body, "agent", options.agent);
    if (strcmp(event, "restart") == 0) {
        emit_bool(&body, "memoryCleared", true);
        emit_string(&body, "configBefore", options.before);
        emit_string(&body, "configAfter", options.after);
    } else if (strcmp(event, "assessment") == 0) {
        emit_int(&body, "score", options.score);
    }
    act_sign(&body);
    return act_post(target, "/events", &body, preview);
}

static bool look(struct target *target, struct preview *preview)
{
    if (!preview_get(target, "restore", "agent", options.agent, preview))
        return false;
    if (!preview_leads_to(preview, ""))
        preview_show(preview, "Restore", options.agent);
    return true;
}

/* Evidence counts only from an isolation, and an assessment only after a restart. */
static bool record_evidence(struct target *target, struct preview *preview)
{
    const bool restarted = options.before != NULL, assessed = options.score >= 0;
    char question[128];

    if ((!restarted && !assessed) || preview_leads_to(preview, "") ||
        preview_leads_to(preview, "isolate") ||
        (!restarted && preview_leads_to(preview, "restart")))
        return true;
    snprintf(question, sizeof question, "Record %s%s%s?",
             restarted ? "that it was restarted with its memory cleared" : "",
             restarted && assessed ? ", and " : "", assessed ? "its score" : "");
    return target_confirm(question) && (!restarted || post_event(target, "restart", preview)) &&
           (!assessed || post_event(target, "assessment", preview)) && look(target, preview);
}

/* Returns false, having said what to do first, unless the agent can come back now. */
static bool is_ready(const struct preview *preview)
{
    struct buf word = {0};
    const char *name;
    bool ready = false;

    terminal_add_word(&word, options.agent);
    name = buf_text(&word);
    if (preview_leads_to(preview, ""))
        command_failed("%s is not isolated", name);
    else if (preview_leads_to(preview, "isolate"))
        command_failed("%s is suspended, and has to be isolated first:\n"
                       "    cordon isolate %s --reason TEXT",
                       name, name);
    else if (preview_leads_to(preview, "restart"))
        command_failed(
            "%s needs a restart with its memory cleared, and then an outside assessment. "
            "Once they are done, record them:\n"
            "    cordon restore %s --config-before OLD --config-after NEW --score N",
            name, name);
    else if (preview_leads_to(preview, "assessment"))
        command_failed("%s needs an outside assessment with a low enough risk score. Once it has "
                       "one, record it:\n"
                       "    cordon restore %s --score N",
                       name, name);
    else
        ready = true;
    if (!ready && target_options.json)
        print_json(preview->json);
    buf_free(&word);
    return ready;
}

static void tell_outcome(const cJSON *answer)
{
    if (remote_lists(remote_member(answer, "entry"), "isolated", options.agent))
        print_text(stdout,
                   "%s is still isolated: it has no one to speak to yet. Restore one of the agents "
                   "that it had an edge to.",
                   options.agent);
    else
        print_text(stdout, "%s is restored, at entry %" PRId64 ".", options.agent,
                   remote_number(answer, "seq"));
}

static bool restore(struct target *target)
{
    struct preview preview = {0};
    const bool ok = look(target, &preview) && record_evidence(target, &preview) &&
                    is_ready(&preview) && target_confirm("Restore it?") &&
                    (!preview_leads_to(&preview, "restoration") ||
                     post_event(target, "restoration", &preview)) &&
                    act_decide(target, "restore", options.agent, &preview);

    if (ok && act_wants_words(target))
        tell_outcome(target->answer.json);
    preview_free(&preview);
    return ok;
}

static int run(void)
{
    if (options.agent == NULL)
        return command_misused(&restore_command, "say which agent to restore");
    if ((options.before == NULL) != (options.after == NULL))
        return command_misused(&restore_command, "--config-before and --config-after go together");
    if (options.score > WORST_SCORE)
        return command_misused(&restore_command, "--score takes a whole number from 0 to 10");
    return target_run(restore);
}

const struct command restore_command = {
    .name = "restore",
    .synopsis = "AGENT",
    .summary = "Let an isolated agent back",
    .flags = flags,
    .operand = &options.agent,
    .makes_requests = true,
    .run = run,
};
