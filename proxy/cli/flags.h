/* Flags, each described by one row that the parser, the environment and the help all go by. */
#ifndef CORDON_PROXY_CLI_FLAGS_H
#define CORDON_PROXY_CLI_FLAGS_H

#include "verifier/base/buf.h"

struct flag;

struct flag_type {
    /* Stores the value in the flag's target, or else says in `expected` what it should have been.
     * `text` is NULL for a flag that takes no value, and otherwise lasts as long as the program. */
    bool (*read)(const struct flag *flag, const char *text, struct buf *expected);
    /* Writes the target's value as a user would, or nothing when it has none. Optional. */
    void (*show)(const struct flag *flag, struct buf *out);
    bool secret; /* Only such a flag takes what flags_is_secret names. No error quotes it. */
};

/* A table of flags ends in a row of zeros. */
struct flag {
    const char *name;
    const char *placeholder; /* Stands for the value in the help. NULL when it takes none. */
    const struct flag_type *type;
    void *target; /* Holds the default until the flag is read. */
    size_t min;   /* The bounds of a number. */
    size_t max;
    const char *help;
};

/* Each type, with what its target points to. */
extern const struct flag_type flag_switch;   /* bool */
extern const struct flag_type flag_text;     /* const char *, never empty */
extern const struct flag_type flag_label;    /* const char *: the same, and UTF-8 */
extern const struct flag_type flag_address;  /* const char *: HOST:PORT */
extern const struct flag_type flag_url;      /* const char *: http or https */
extern const struct flag_type flag_store;    /* const char *: postgresql://... */
extern const struct flag_type flag_proxy;    /* const char *: http://, perhaps with a password */
extern const struct flag_type flag_origins;  /* struct buf: all that were given, with commas */
extern const struct flag_type flag_hosts;    /* struct buf: the same */
extern const struct flag_type flag_witness;  /* Nothing: each URL=VKEY goes to witnesses_add. */
extern const struct flag_type flag_choice;   /* struct choice */
extern const struct flag_type flag_count;    /* size_t */
extern const struct flag_type flag_size;     /* size_t: bytes, with an optional K, M or G */
extern const struct flag_type flag_position; /* int64_t from 0, and negative while it is unset */

/* The target of a flag_choice. */
struct choice {
    const char *const *words; /* Ends in NULL. */
    size_t *chosen;           /* An index into them. */
};

enum flags_result {
    FLAGS_READ,
    FLAGS_HELP,
    FLAGS_WRONG, /* `error` says why. */
};

/* A PostgreSQL URL, any URL with a password, or a "password=". In the wrong place it is refused at
 * once and unquoted, before it can become a file's name or a part of some error. */
bool flags_is_secret(const char *text);

/* Reads arguments, up to a NULL, as `--flag value` or `--flag=value`. One argument that is no flag,
 * or that follows `--`, goes to *operand; pass NULL for a command that takes none. */
MUST_USE enum flags_result flags_read(const struct flag *flags, char *const *arguments,
                                      const char **operand, struct buf *error);
/* The same for any number of such arguments, which it adds to an array of const char *. */
MUST_USE enum flags_result flags_read_many(const struct flag *flags, char *const *arguments,
                                           struct buf *operands, struct buf *error);
/* Reads each flag that `settings` also has, and that the arguments do not give, from its variable:
 * CORDON_MAX_BODY for --max-body. An empty variable counts as unset. */
MUST_USE bool flags_read_environment(const struct flag *flags, const struct flag *settings,
                                     char *const *arguments, struct buf *error);
/* Lists the flags, with their defaults and variables, on standard output. */
void flags_print(const struct flag *flags, const struct flag *settings);

#endif
