/* The commands of the `cordon` program. Each lives in its own file, and main.c lists them. */
#ifndef CORDON_PROXY_CLI_COMMAND_H
#define CORDON_PROXY_CLI_COMMAND_H

#include "proxy/cli/flags.h"

enum {
    EXIT_USAGE = 2
};

#define DEFAULT_DATA "./cordon-data"
/* The row of --data, for every command that has it. */
#define DATA_FLAG(folder)                                                                          \
    {                                                                                              \
        "--data", "DIR", &flag_text, (folder), .help = "the data folder"                           \
    }
/* The row of --store, which takes the place of the data folder's database. */
#define STORE_FLAG(url)                                                                            \
    {                                                                                              \
        "--store", "URL", &flag_store, (url), .help = "a PostgreSQL database, in place of SQLite"  \
    }

struct command {
    const char *name;
    const char *synopsis; /* What follows the name in the usage line, less the optional flags. */
    const char *summary;
    const struct flag *flags;
    const char **operand; /* Where its one argument that is no flag goes. NULL when it has none. */
    struct buf *operands; /* In place of that, for any number: an array of const char *. */
    bool makes_requests;
    int (*run)(void); /* Called once the flags are read. Returns the exit code. */
};

extern const struct command init_command;
extern const struct command check_command;
extern const struct command apply_command;
extern const struct command serve_command;
extern const struct command up_command;
extern const struct command demo_command;
extern const struct command status_command;
extern const struct command tail_command;
extern const struct command holds_command;
extern const struct command approve_command;
extern const struct command reject_command;
extern const struct command isolate_command;
extern const struct command restore_command;
extern const struct command seal_command;
extern const struct command env_command;
extern const struct command runs_command;
extern const struct command export_command;
extern const struct command report_command;
extern const struct command backup_command;
extern const struct command move_command;
extern const struct command key_command;
extern const struct command snapshot_command;
extern const struct command layer_contract_command;
extern const struct command assure_command;

/* Each reports on standard error, and returns the exit code. `command` may be NULL. */
int command_misused(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
int command_failed(const char *format, ...) PRINTF_LIKE(1, 2);

/* Judges a record file, and fails unless it passes. Either way the caller frees out->header. */
struct record_observer;
struct record_outcome;
int command_read_record(const char *path, const struct record_observer *observer,
                        struct record_outcome *out);

/* Reads the arguments, up to a NULL, and runs the command or prints its help. The exit code. */
int command_run(const struct command *command, char *const *arguments);

#endif
