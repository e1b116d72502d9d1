/* `cordon export`: writes runs' records and receipts from a data folder. */
#include "journal/export.h"
#include "proxy/cli/catalogue.h"
#include "proxy/cli/command.h"
#include "proxy/cli/staged.h"
#include "verifier/quote.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    const char *run;
    bool all;
    const char *out;
    const char *data;
    const char *subject;
    int64_t from_seq;
} options = {.data = DEFAULT_DATA, .from_seq = EXPORT_DEFAULT};

static const struct flag flags[] = {
    {"--out", "DIR", &flag_text, &options.out, .help = "where to write the two files"},
    {"--all", NULL, &flag_switch, &options.all, .help = "every run, each in DIR/RUNID/"},
    DATA_FLAG(&options.data),
    {"--subject", "AGENT", &flag_text, &options.subject, .help = "whose reach the receipt gives"},
    {"--from-seq", "N", &flag_position, &options.from_seq,
     .help = "the entry from which that reach is counted"},
    {0},
};

/* Both files are of the length in `row`, however the run grows meanwhile. The old receipt goes
 * first, so that a crash between the renames cannot leave it beside a record that it belies. */
static bool write_pair(struct store *store, const struct run_row *row, const char *folder,
                       struct fault *fault)
{
    struct staged record = {0};
    struct staged receipt = {0};
    bool ok = staged_open(&record, folder, "record.json", fault) &&
              staged_open(&receipt, folder, "receipt.json", fault) &&
              export_run(store,
                         &(struct export_request){row, row->entries, options.subject,
                                                  options.from_seq, record.file, receipt.file},
                         fault) &&
              staged_sync(&record, fault) && staged_sync(&receipt, fault) &&
              staged_clear_way(&receipt, fault) && staged_publish(&record, fault) &&
              staged_publish(&receipt, fault);

    staged_close(&record);
    staged_close(&receipt);
    return ok;
}

static bool export_into(struct store *store, const struct run_row *row, const char *folder,
                        struct fault *fault)
{
    bool made = access(folder, F_OK) != 0;

    if (!folder_make(folder, fault))
        return false;
    if (!write_pair(store, row, folder, fault)) {
        if (made)
            rmdir(folder);
        return false;
    }
    printf("%s: %" PRId64 " %s in %s\n", row->run_id, row->entries,
           row->entries == 1 ? "entry" : "entries", folder);
    return true;
}

static bool export_named(struct store *store, struct fault *fault)
{
    struct run_row row;

    return store_find_run(store, options.run, &row, fault) &&
           export_into(store, &row, options.out, fault);
}

static bool export_below_out(struct store *store, const struct run_row *row, struct fault *fault)
{
    struct buf folder = {0};
    bool ok;

    /* No run id has these, but the database may have come from anywhere. */
    if (row->run_id[0] == '\0' || strpbrk(row->run_id, "./") != NULL)
        return FAULT(fault, FAULT_DAMAGED, "its stored id is damaged");
    buf_printf(&folder, "%s/%s", options.out, row->run_id);
    ok = folder.failed ? FAULT_NO_MEMORY(fault) : export_into(store, row, folder.data, fault);
    buf_free(&folder);
    return ok;
}

struct sweep {
    struct store *store;
    size_t runs;
    size_t failures;
};

/* One run that cannot be exported does not keep the others back. */
static bool export_next(void *context, const struct run_row *row, struct fault *fault)
{
    struct sweep *sweep = context;
    struct fault own = {0};

    (void)fault;
    sweep->runs++;
    if (!export_below_out(sweep->store, row, &own)) {
        command_failed("run %s: %s", quote_text(row->run_id).text, own.detail);
        sweep->failures++;
    }
    return true;
}

static bool export_all(struct store *store, struct fault *fault)
{
    struct sweep sweep = {.store = store};

    return folder_make(options.out, fault) && catalogue_visit(store, export_next, &sweep, fault) &&
           (sweep.failures == 0 ||
            FAULT(fault, FAULT_UNAVAILABLE, "%zu of %zu runs could not be exported", sweep.failures,
                  sweep.runs));
}

static int run(void)
{
    struct fault fault = {0};
    struct store *store;
    bool ok;

    if (options.all == (options.run != NULL))
        return command_misused(&export_command, "give either a run's id or alias, or --all");
    if (options.out == NULL)
        return command_misused(&export_command, "say where to write the export with --out DIR");
    store = store_open(options.data, STORE_READ, &fault);
    ok = store != NULL && (options.all ? export_all : export_named)(store, &fault);
    store_close(store);
    return ok ? EXIT_SUCCESS : command_failed("%s", fault.detail);
}

const struct command export_command = {
    .name = "export",
    .synopsis = "RUN|--all --out DIR",
    .summary = "Write a run's record.json and receipt.json",
    .flags = flags,
    .operand = &options.run,
    .run = run,
};
