/* What a command acts on: a server, a token for it, and a run. Whatever the flags and the
 * environment leave open is taken from the current folder. Each function that returns false has
 * said why on standard error. server_url.h has how a data folder names its server. */
#ifndef CORDON_PROXY_CLI_TARGET_H
#define CORDON_PROXY_CLI_TARGET_H

#include "proxy/cli/command.h"
#include "proxy/remote/remote.h"

extern struct target_options {
    const char *url;
    const char *run;
    const char *data;
    const char *file; /* NULL for the team file of the current folder. */
    const char *ca_file;
    bool json;
    bool yes;
} target_options;

/* Rows for a command's table of flags. Such a command sets `makes_requests`. */
// clang-format off
#define SERVER_FLAGS                                                                               \
    {"--url", "URL", &flag_url, &target_options.url,                                               \
     .help = "the server, or else $CORDON_URL, or else the data folder's; $CORDON_TOKEN opens it"},\
    DATA_FLAG(&target_options.data),                                                               \
    {"--ca-file", "FILE", &flag_text, &target_options.ca_file,                                     \
     .help = "the only authorities to trust for an https server"},                                 \
    {"--json", NULL, &flag_switch, &target_options.json, .help = "print JSON"}
#define TARGET_FLAGS                                                                               \
    {"--run", "RUN", &flag_text, &target_options.run,                                              \
     .help = "a run's id or alias, in place of the team file's"},                                  \
    {"--file", "FILE", &flag_text, &target_options.file,                                           \
     .help = "the team file, in place of the current folder's"},                                   \
    SERVER_FLAGS
#define YES_FLAG                                                                                   \
    {"--yes", NULL, &flag_switch, &target_options.yes, .help = "go ahead without asking"}
// clang-format on

/* Starts zeroed, and is freed whatever happens. */
struct target {
    struct remote remote;
    bool is_local;               /* It is the server of the data folder. */
    const char *token_source;    /* Names the token in an error. */
    struct buf run;              /* An id or an alias. */
    struct remote_answer answer; /* To the last request. */
    struct buf url, token;       /* `remote` points into these. */
};

/* Fills in `remote`, with no request. The admin token is used only for the data folder's server. */
MUST_USE bool target_find_server(struct target *target);
/* After a lost connection: whether there is a server to try. The data folder's may have stopped, or
 * have come back on another port. It prints nothing. */
MUST_USE bool target_find_again(struct target *target);
void target_free(struct target *target);
/* Finds the target and does a command's work on it. Returns the exit code. */
int target_run(bool (*work)(struct target *target));

/* Makes a request whose path is below the run, such as "/holds", and keeps its answer. It prints
 * nothing, even when it returns false. */
MUST_USE bool target_try(struct target *target, struct remote_request request);
/* Says why a request failed, and if the token was the cause, which one is needed. Returns false. */
bool target_complain(const struct target *target, const struct remote_answer *answer);
/* Both of those. */
MUST_USE bool target_send(struct target *target, struct remote_request request);
/* The JSON of the last answer, which the caller deletes, or NULL. */
cJSON *target_take_json(struct target *target);
/* The same for a path below the run. */
cJSON *target_get(struct target *target, const char *path);
/* Takes a run's state. Its error lists the agents that there are. */
MUST_USE bool target_has_agent(const cJSON *state, const char *name);

/* Whether a person is there to be asked: standard input is a terminal, and --yes is not given. */
bool target_asks(void);
/* Asks a question such as "Go ahead?" of that person. True for a yes, or if no one is asked. */
MUST_USE bool target_confirm(const char *question);

#endif
