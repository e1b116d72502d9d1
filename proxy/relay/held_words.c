#include "proxy/relay/held_words.h"

#include "proxy/intent/holds.h"
#include "proxy/run/intents.h"

enum {
    MOST_BYTES = 64 * 1024
};

static void add(struct hold *hold, const char *bytes, size_t len)
{
    const size_t room = MOST_BYTES - hold->words.len, kept = len < room ? len : room;

    buf_add(&hold->words, bytes, kept);
    hold->words_left_out += len - kept;
}

static void add_text(struct hold *hold, const char *before, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return;
    add(hold, before, strlen(before));
    add(hold, text, strlen(text));
}

/* Only what the hold's identity covers is kept, since the rest may differ in the repeat. */
void held_words_keep(struct run *run, int64_t id, const struct proposal *proposal,
                     const struct message_head *head)
{
    struct hold *hold = holds_get(intents_of(run), id);
    const struct tool_use *use = &proposal->use;

    if (hold == NULL || hold->has_words || hold->status != HOLD_PENDING ||
        hold->kind == HOLD_SWARM || hold->kind == HOLD_CHECKPOINT)
        return;
    if (use->form == TOOL_PLAIN) {
        add_text(hold, "", head->method);
        add_text(hold, " ", head->path);
        add_text(hold, "?", head->query);
        add(hold, " ", proposal->body->len > 0);
    }
    if (use->form == TOOL_PLAIN || (proposal->kind & ATTEMPT_MESSAGE) != 0)
        add(hold, buf_text(proposal->body), proposal->body->len);
    else if (hold->kind == HOLD_FLOW || proposal->action != NULL)
        add(hold, use->arguments.at, use->arguments.len);
    hold->has_words = !hold->words.failed;
    if (!hold->has_words)
        hold_drop_words(hold);
}
