/* What the commands that act on a run have in common: a preview, a question, and a name and a
 * reason for the record. Each function that returns false has said why. */
#ifndef CORDON_PROXY_CLI_ACT_H
#define CORDON_PROXY_CLI_ACT_H

#include "proxy/cli/target.h"

extern struct signature {
    const char *authority;
    const char *reason;
} signature;

// clang-format off
#define SIGNATURE_FLAGS                                                                            \
    {"--reason", "TEXT", &flag_label, &signature.reason, .help = "why, for the record"},           \
    {"--authority", "NAME", &flag_label, &signature.authority,                                     \
     .help = "who decides, in place of your login name"}
// clang-format on

/* Starts zeroed. */
struct preview {
    cJSON *json;
    struct buf condition; /* A header that refuses an event once the graph is not as previewed. */
};

/* Gets the preview of an act, such as "isolate". `parameter` is "agent", "hold" or NULL. */
MUST_USE bool preview_get(struct target *target, const char *act, const char *parameter,
                          const char *value, struct preview *preview);
/* Whether this step comes next. "" stands for none. */
bool preview_leads_to(const struct preview *preview, const char *step);
/* Prints it under a title such as "Isolate coder", unless JSON is wanted and no one is asked. */
void preview_show(const struct preview *preview, const char *verb, const char *object);
void preview_free(struct preview *preview);

/* Closes and frees the open JSON object in `body`, and posts it to a path below the run. After a
 * person has agreed to a preview, it is refused if the graph has changed since. */
MUST_USE bool act_post(struct target *target, const char *path, struct buf *body,
                       const struct preview *preview);
/* Adds the members "authority" and "reason". */
void act_sign(struct buf *body);
/* Posts a person's decision to "isolate" or "restore" an agent. */
MUST_USE bool act_decide(struct target *target, const char *verb, const char *agent,
                         const struct preview *preview);
/* Prints the last answer if JSON is wanted. Returns whether words are wanted instead. */
bool act_wants_words(const struct target *target);

#endif
