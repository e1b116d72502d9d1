#include "proxy/cli/act.h"

#include "proxy/base/text.h"
#include "proxy/cli/print.h"
#include "verifier/base/emit.h"
#include "verifier/base/vet.h"

#include <pwd.h>
#include <unistd.h>

struct signature signature;

static bool explain_refusal(struct target *target, const char *agent)
{
    cJSON *state;

    if (strcmp(remote_text(target->answer.json, "code"), "agent_not_found") != 0)
        return target_complain(target, &target->answer);
    if ((state = target_get(target, "")) != NULL)
        (void)!target_has_agent(state, agent);
    cJSON_Delete(state);
    return false;
}

bool preview_get(struct target *target, const char *act, const char *parameter, const char *value,
                 struct preview *preview)
{
    struct buf path = {0};
    bool ok;

    preview_free(preview);
    buf_printf(&path, "/previews/%s", act);
    if (parameter != NULL) {
        buf_printf(&path, "?%s=", parameter);
        text_add_encoded(&path, value);
    }
    ok = (target_try(target, (struct remote_request){"GET", .path = buf_text(&path)}) ||
          explain_refusal(target, value)) &&
         (preview->json = target_take_json(target)) != NULL;
    buf_printf(&preview->condition, "If-Match: %s", buf_text(&target->answer.etag));
    buf_free(&path);
    return ok;
}

bool preview_leads_to(const struct preview *preview, const char *step)
{
    return strcmp(remote_text(preview->json, "next"), step) == 0;
}

void preview_show(const struct preview *preview, const char *verb, const char *object)
{
    /* A person who is asked must see it, wherever the output goes. */
    FILE *out = target_asks() ? stderr : stdout;

    if (target_options.json && !target_asks())
        return;
    print_text(out, "%s %s, in the run %s:", verb, object, remote_text(preview->json, "runId"));
    print_lines(out, preview->json);
    fflush(out);
}

void preview_free(struct preview *preview)
{
    cJSON_Delete(preview->json);
    preview->json = NULL;
    buf_free(&preview->condition);
}

bool act_post(struct target *target, const char *path, struct buf *body,
              const struct preview *preview)
{
    struct remote_request request = {"POST", .path = path};
    bool ok;

    emit_close(body, '}');
    request.body = buf_text(body);
    /* With no one to mislead, a busy defence must not be able to make an isolation fail. */
    if (preview != NULL && target_asks())
        request.header = buf_text(&preview->condition);
    ok = target_send(target, request);
    if (!ok && target->answer.status == 0)
        command_failed("it may have been done all the same: see `cordon status`");
    buf_free(body);
    return ok;
}

void act_sign(struct buf *body)
{
    const struct passwd *user = getpwuid(getuid());
    char number[32];

    snprintf(number, sizeof number, "user %u", (unsigned)getuid());
    if (signature.authority != NULL)
        emit_string(body, "authority", signature.authority);
    else if (user != NULL && utf8_is_valid(user->pw_name, strlen(user->pw_name)))
        emit_string(body, "authority", user->pw_name);
    else
        emit_string(body, "authority", number);
    emit_string(body, "reason", signature.reason != NULL ? signature.reason : "");
}

bool act_decide(struct target *target, const char *verb, const char *agent,
                const struct preview *preview)
{
    struct buf body = {0};

    emit_open(&body, NULL, '{');
    emit_string(&body, "event", "decision");
    emit_string(&body, "basis", "ground_truth_oracle");
    emit_open(&body, verb, '[');
    emit_string(&body, NULL, agent);
    emit_close(&body, ']');
    if (strcmp(verb, "isolate") == 0)
        emit_bool(&body, "pin", true);
    act_sign(&body);
    return act_post(target, "/events", &body, preview);
}

bool act_wants_words(const struct target *target)
{
    if (target_options.json)
        print_json(target->answer.json);
    return !target_options.json;
}
