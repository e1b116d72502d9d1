/* Plain HTTP, of which Cordon reads nothing. Only the SDKs of model APIs need refusals in words of
 * their own: they take any 2xx for the model's answer, and an event with no "error" for a part. */
#include "journal/emit.h"
#include "proxy/relay/adapter.h"

/* The SDKs of OpenAI and Anthropic send it with each request, in every language. */
#define SDK_HEADER "X-Stainless-Lang"

static void begin(struct relayed *relayed, struct proposal *out, struct problem *problem)
{
    (void)out;
    (void)problem;
    *(bool *)relayed->state = request_header(relayed->call->request, SDK_HEADER) != NULL;
}

static void word(const struct relayed *relayed, enum stop stop, const struct problem *problem,
                 struct wording *out)
{
    char message[sizeof problem->detail + 64];

    if (!*(const bool *)relayed->state)
        return;
    snprintf(message, sizeof message, "%s: %s", problem->code, problem->detail);
    out->status =
        stop == STOP_REPLY || problem->kind == PROBLEM_HELD ? 403 : problem_status(problem);
    out->is_final = problem_cause(problem) == CAUSE_REFUSED || problem->kind == PROBLEM_RUN_SEALED;
    emit_open(&out->body, NULL, '{');
    emit_string(&out->body, "type", "error");
    emit_open(&out->body, "error", '{');
    emit_string(&out->body, "type", problem->code);
    emit_string(&out->body, "code", problem->code);
    emit_string(&out->body, "message", message);
    buf_add_text(&out->body, "}}");
}

const struct adapter plain_adapter = {.state_size = sizeof(bool), .begin = begin, .word = word};
