/* The description of a hold. */
#include "journal/emit.h"
#include "proxy/base/terminal.h"
#include "proxy/base/text.h"
#include "proxy/console/lines.h"
#include "proxy/intent/recorder.h"

enum {
    EXCERPT_BYTES = 160
};

static const char *text_of(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(input_get(object, name));

    return text != NULL ? text : "";
}

static double number_of(const cJSON *object, const char *name)
{
    return cJSON_GetNumberValue(input_get(object, name));
}

static void add_words(struct buf *out, const struct hold *hold)
{
    const struct held_words *words = hold->words;

    if (words == NULL) {
        lines_add(out, LINE_WARNING,
                  "What it would send is not stored, and was lost in a restart or found no room "
                  "in memory. It shows once the agent repeats the action.");
        return;
    }
    if (words->text.len > 0)
        lines_add_action(out, &words->text);
    if (words->left_out > 0)
        lines_add(out, LINE_WARNING, "It would send %zu more bytes, which are not shown.",
                  words->left_out);
}

static const char *cause_in_words(const char *cause)
{
    static const char *const causes[][2] = {
        {"no_destination_named", "the rule names no argument that says where this tool lands"},
        {"arguments_unreadable", "its arguments are not a JSON object"},
        {"too_many_destinations", "it has too many destinations"},
    };

    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (strcmp(cause, causes[i][0]) == 0)
            return causes[i][1];
    }
    return NULL;
}

static void add_step(struct buf *out, const cJSON *step, const char *this_run)
{
    const char *run = text_of(step, "runId");
    const bool is_elsewhere = strcmp(run, this_run) != 0;
    struct buf text = {0};

    buf_printf(&text, "%s by %s at entry %.0f", text_of(step, "agent"), text_of(step, "via"),
               number_of(step, "seq"));
    if (is_elsewhere)
        buf_printf(&text, " of %s", run);
    lines_add_bytes(out, LINE_EXPOSURE, &text, is_elsewhere ? run : NULL);
    buf_free(&text);
}

/* A destination stays percent-encoded, so that a look-alike letter shows for what it is. It comes
 * before the arguments, which the agent could pad. */
static void describe_flow(struct buf *out, const struct hold *hold, const char *agent,
                          const char *run)
{
    const cJSON *destinations = input_get(hold->subject, "destinations");
    const cJSON *path = input_get(hold->subject, "path");
    const char *flaw = cause_in_words(text_of(hold->subject, "cause"));
    const cJSON *item;

    lines_add(out, LINE_TEXT, "%s has seen untrusted data, and asks to call %s.", agent,
              text_of(hold->subject, "tool"));
    if (flaw != NULL)
        lines_add(out, LINE_TEXT, "The call cannot be checked: %s.", flaw);
    if (cJSON_GetArraySize(destinations) > 0)
        lines_add(out, LINE_TEXT, "No one has vouched for:");
    cJSON_ArrayForEach (item, destinations)
        lines_add(out, LINE_DESTINATION, "%s", cJSON_IsString(item) ? item->valuestring : "");
    add_words(out, hold);
    lines_add(out, LINE_NOTE, "Exposed, in this order:");
    cJSON_ArrayForEach (item, path)
        add_step(out, item, run);
}

static void list_members(struct buf *text, const cJSON *subject)
{
    const cJSON *members = input_get(subject, "bound_agent_set");
    const size_t count = (size_t)cJSON_GetArraySize(members);
    const cJSON *member;
    size_t index = 0;

    cJSON_ArrayForEach (member, members)
        lines_list_name(text, cJSON_IsString(member) ? member->valuestring : "", index++, count);
}

static void describe_swarm(struct buf *out, const cJSON *subject)
{
    static const char *const criteria[] = {
        "They have one sponsor.", "Data has passed among them all.",
        "They acted at about the same time.", "They used the same system.",
        "Data that passed among them left the zone, or rose in classification."};
    const cJSON *met = input_get(input_get(subject, "binding_evidence"), "criteria_met");
    const char *summary =
        text_of(input_get(subject, "candidate_composite_intent"), "data_flow_summary");
    struct buf text = {0};
    const cJSON *number;

    list_members(&text, subject);
    buf_add_text(&text, " may be acting as one.");
    lines_add_bytes(out, LINE_TEXT, &text, NULL);
    if (summary[0] != '\0')
        lines_add(out, LINE_ACTION, "%s", summary);
    buf_clear(&text);
    cJSON_ArrayForEach (number, met) {
        if (number->valueint >= 1 && number->valueint <= (int)COUNT_OF(criteria))
            buf_printf(&text, "%s ", criteria[number->valueint - 1]);
    }
    buf_add_text(&text, "No workflow allows that.");
    lines_add_bytes(out, LINE_TEXT, &text, NULL);
    buf_free(&text);
}

static void describe_action(struct buf *out, const struct hold *hold, const char *agent)
{
    const cJSON *action = input_get(hold->subject, "action_requested");
    const cJSON *parameters = input_get(action, "parameters");
    const char *tool = text_of(hold->subject, "tool");
    const char *reasoning = text_of(input_get(hold->subject, "evaluator"), "reasoning");
    const char *words = hold->words != NULL ? buf_text(&hold->words->text) : "";
    struct buf text = {0};

    if (text_of(action, "resource")[0] != '\0')
        buf_printf(&text, "%s asks to %s %s", agent, text_of(action, "action_type"),
                   text_of(action, "resource"));
    else
        buf_printf(&text, "%s asks to take an action that it did not name", agent);
    buf_printf(&text, "%s%s.", tool[0] != '\0' ? ", with the tool " : "", tool);
    lines_add_bytes(out, LINE_TEXT, &text, NULL);
    buf_clear(&text);
    if (cJSON_GetArraySize(parameters) > 0)
        emit_canonical(&text, NULL, parameters);
    if (text.failed || (text.len > 0 && strcmp(text.data, words) != 0))
        lines_add_action(out, &text);
    add_words(out, hold);
    lines_add(out, LINE_TEXT,
              hold->kind == HOLD_SCOPE ? "It is not clear that its intent covers this."
                                       : "A safeguard says that a person must approve this.");
    buf_clear(&text);
    text_from_journal(reasoning, &text);
    if (text.len > 0)
        lines_add(out, LINE_NOTE, "The evaluator said: %s", text.data);
    buf_free(&text);
}

static void describe_lapse(struct buf *out, const struct intents *intents, const struct hold *hold)
{
    struct buf text = {0};

    if (hold->kind == HOLD_SWARM) {
        buf_add_text(&text, intents->rules.hold_uncertain
                                ? "It never lapses. Until you answer, their actions are held."
                                : "It never lapses. Until you answer, these agents carry on.");
    } else {
        buf_add_text(&text, "Unless it is answered, it lapses at ");
        lines_write_time(&text, hold->since + intents->rules.hold_ms);
        buf_add_text(&text, ", and the action is refused.");
    }
    lines_add_bytes(out, LINE_NOTE, &text, NULL);
    buf_free(&text);
}

void lines_describe_hold(struct buf *out, const struct intents *intents, const struct hold *hold)
{
    const char *agent = intents_name(intents, hold->agent);
    const double after = number_of(hold->subject, "after");

    if (hold->kind == HOLD_FLOW)
        describe_flow(out, hold, agent, intents->journal->header.run_id);
    else if (hold->kind == HOLD_SWARM)
        describe_swarm(out, hold->subject);
    else if (hold->kind == HOLD_CHECKPOINT)
        lines_add(out, LINE_TEXT, "%s has reached its checkpoint, after %.0f %s.", agent, after,
                  after == 1 ? "message or tool call" : "messages and tool calls");
    else
        describe_action(out, hold, agent);
    describe_lapse(out, intents, hold);
}

void hold_write_title(struct buf *text, const struct intents *intents, const struct hold *hold)
{
    const cJSON *action = input_get(hold->subject, "action_requested");
    const char *tool = text_of(hold->subject, "tool"), *resource = text_of(action, "resource");
    struct buf title = {0};

    if (hold->kind == HOLD_SWARM) {
        buf_add_text(&title, "the swarm of ");
        list_members(&title, hold->subject);
    } else {
        buf_printf(&title, "%s's ", intents_name(intents, hold->agent));
    }
    if (hold->kind == HOLD_CHECKPOINT)
        buf_add_text(&title, "checkpoint");
    else if (tool[0] != '\0')
        buf_printf(&title, "call of %s", tool);
    else if (action != NULL)
        buf_printf(&title, "message to %s",
                   strstr(resource, "//") != NULL ? strstr(resource, "//") + 2 : resource);
    if (tool[0] != '\0' && resource[0] != '\0' && strncmp(resource, "tool://", 7) != 0)
        buf_printf(&title, " to %s %s", text_of(action, "action_type"), resource);
    terminal_add_bytes(text, buf_text(&title), title.len);
    text->failed |= title.failed;
    buf_free(&title);
}

/* The start of what the action would send, up to the end of a character. */
static void write_excerpt(struct buf *text, const struct buf *words)
{
    size_t len = words->len < EXCERPT_BYTES ? words->len : EXCERPT_BYTES;

    while (len > 0 && len < words->len && (words->data[len] & 0xC0) == 0x80)
        len--;
    terminal_add_bytes(text, buf_text(words), len);
    if (len < words->len)
        buf_add_text(text, "\xE2\x80\xA6");
}

void hold_emit_brief(struct buf *out, const struct intents *intents, const struct hold *hold)
{
    struct buf title = {0}, excerpt = {0};
    char time[TIMESTAMP_SIZE];

    hold_write_title(&title, intents, hold);
    if (hold->words != NULL)
        write_excerpt(&excerpt, &hold->words->text);
    emit_string(out, "title", buf_text(&title));
    emit_string(out, "excerpt", hold->words != NULL ? buf_text(&excerpt) : NULL);
    emit_string(out, "lapsesAt",
                hold->kind != HOLD_SWARM
                    ? timestamp_format(hold->since + intents->rules.hold_ms, time)
                    : NULL);
    out->failed |= title.failed || excerpt.failed;
    buf_free(&title);
    buf_free(&excerpt);
}
