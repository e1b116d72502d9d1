/* What waits for a person. A resolved hold stays until its action is repeated, or as long again. */
#ifndef CORDON_PROXY_INTENT_HOLDS_H
#define CORDON_PROXY_INTENT_HOLDS_H

#include "proxy/http/buffered.h"
#include "proxy/intent/state.h"

enum hold_kind {
    HOLD_SCOPE,
    HOLD_SWARM, /* It is about a set of agents, and never lapses. */
    HOLD_APPROVAL,
    HOLD_CHECKPOINT,
    HOLD_FLOW,
};
extern const char *const hold_kind_names[];

enum hold_status {
    HOLD_PENDING,
    HOLD_APPROVED,
    HOLD_REJECTED,
    HOLD_LAPSED,
};

/* What a held action would send. It is never stored, and is kept only while its hold waits. */
struct held_words {
    struct buf text;
    size_t left_out; /* How many bytes follow the text. */
    struct charge charge;
};

struct hold {
    int64_t id;
    enum hold_kind kind;
    enum hold_status status;
    int64_t since; /* When it took that status. */
    uint32_t agent;
    struct digest identity;   /* Of its action. */
    cJSON *subject;           /* What the person is shown. */
    struct held_words *words; /* Or NULL. */
    TAILQ_ENTRY(hold) link;
};

/* Who answered a hold and why, as free text of the journal. Either may be NULL. */
struct hold_answerer {
    const char *authority;
    const char *reason;
};

/* What an attempt says of holds, besides an id. */
enum {
    CITES_NO_HOLD = 0,
    CITES_ANY_HOLD = -1, /* Its protocol has no way to name one. */
};

struct hold *holds_get(const struct intents *intents, int64_t id);
const struct hold *holds_find(const struct intents *intents, enum hold_kind kind, uint32_t agent,
                              const struct digest *identity);
/* The hold's status, counting a lapse that has not been recorded yet. */
enum hold_status hold_status(const struct intents *intents, const struct hold *hold, int64_t now);
/* Whether an attempt that cites this may use the hold's approval. One action may need two holds,
 * and can cite only one. */
bool hold_releases(const struct intents *intents, const struct hold *hold, int64_t cited);
bool holds_have_room(const struct intents *intents, uint32_t agent);

/* Takes the model's kind, agent and identity, and frees the subject, a JSON object. Returns the new
 * id. */
int64_t holds_open(struct intents *intents, struct hold model, struct buf *subject, int64_t now);
void holds_resolve(struct intents *intents, struct hold *hold, enum hold_status status,
                   struct hold_answerer by, int64_t now);
/* Uses up the holds that are resolved for this action. */
void holds_spend(struct intents *intents, uint32_t agent, const struct digest *identity);
/* Drops the agent's approvals, which were given under a contract that has since changed. */
void holds_forget_approvals(struct intents *intents, uint32_t agent);
/* Records lapses, and forgets what was resolved long ago: for every hold of this agent, which may
 * be NO_AGENT_INDEX, and for a bounded number of the others. hold_status is right meanwhile. */
void holds_sweep(struct intents *intents, int64_t agent, int64_t now);

/* These are for the loop's thread, since words are charged. A run is freed with none. */
void held_words_free(struct held_words *words);
/* Drops the words of the holds that do not wait at this time. With INT64_MAX that is all. */
void holds_drop_words(struct intents *intents, int64_t now);
bool holds_have_words(const struct intents *intents);
/* Gives the words to the same holds of a successor. */
void holds_move_words(struct intents *next, struct intents *old);

void hold_emit(struct buf *out, const char *key, const struct intents *intents,
               const struct hold *hold);
void hold_emit_members(struct buf *out, const struct intents *intents, const struct hold *hold);
/* An object_visitor for FACT_HOLD, with the intents as its context. */
bool holds_load(void *context, const struct fact_key *key, const cJSON *value);
void holds_free(struct intents *intents);

#endif
