#include "proxy/relay/held_words.h"

#include "proxy/intent/holds.h"
#include "proxy/run/intents.h"

#include <stdlib.h>

enum {
    MOST_BYTES = 64 * 1024
};

static void add(struct held_words *words, const char *bytes, size_t len)
{
    const size_t room = MOST_BYTES - words->text.len, kept = len < room ? len : room;

    buf_add(&words->text, bytes, kept);
    words->left_out += len - kept;
}

static void add_text(struct held_words *words, const char *before, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return;
    add(words, before, strlen(before));
    add(words, text, strlen(text));
}

/* Only what the hold's identity covers is kept, since the rest may differ in the repeat. */
static void fill(struct held_words *words, enum hold_kind kind, const struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;
    const struct tool_use *use = &proposal->use;

    if (use->form == TOOL_PLAIN) {
        add_text(words, "", attempt->head.method);
        add_text(words, " ", attempt->head.path);
        add_text(words, "?", attempt->head.query);
        add(words, " ", proposal->body->len > 0);
    }
    if (use->form == TOOL_PLAIN || (proposal->kind & ATTEMPT_MESSAGE) != 0)
        add(words, buf_text(proposal->body), proposal->body->len);
    else if (kind == HOLD_FLOW || proposal->action != NULL)
        add(words, use->arguments.at, use->arguments.len);
}

/* They have an account of their own, so that they never keep the agent from making a request. */
static bool charge(struct held_words *words, const struct attempt *attempt)
{
    const struct call *call = attempt->call;
    struct account *account = account_open_beside(
        call->request->account, ACCOUNT_HELD, run_agent_name(call->run, attempt->proposal.agent));
    const bool fits = buffered_take(&words->charge, account, words->text.len, &(struct problem){0});

    account_release(account);
    return fits;
}

void held_words_keep(const struct attempt *attempt)
{
    struct hold *hold = holds_get(intents_of(attempt->call->run), attempt->judgement.hold);
    struct held_words *words;

    if (hold == NULL || hold->words != NULL || hold->status != HOLD_PENDING ||
        hold->kind == HOLD_SWARM || hold->kind == HOLD_CHECKPOINT ||
        (words = calloc(1, sizeof *words)) == NULL)
        return;
    fill(words, hold->kind, attempt);
    if (!words->text.failed && charge(words, attempt))
        hold->words = words;
    else
        held_words_free(words);
}
