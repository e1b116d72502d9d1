/* `cordon export`: writes runs' evidence from a store. */
#include "proxy/base/atomic_file.h"
#include "proxy/cli/command.h"
#include "proxy/cli/content_key_file.h"
#include "proxy/cli/key_files.h"
#include "proxy/cli/stored_runs.h"
#include "proxy/export/content.h"
#include "proxy/export/folder.h"
#include "verifier/base/quote.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    const char *run;
    bool all;
    const char *out;
    const char *data;
    const char *store;
    const char *signing_key;
    const char *content_key;
    bool with_content;
    bool is_unsigned;
    const char *subject;
    int64_t from_seq;
} options = {.data = DEFAULT_DATA, .from_seq = EXPORT_DEFAULT};

static const struct flag flags[] = {
    {"--out", "DIR", &flag_text, &options.out, .help = "where to write the files"},
    {"--all", NULL, &flag_switch, &options.all, .help = "every run, each in DIR/RUNID/"},
    DATA_FLAG(&options.data),
    STORE_FLAG(&options.store),
    SIGNING_KEY_FLAG(&options.signing_key),
    {"--unsigned", NULL, &flag_switch, &options.is_unsigned,
     .help = "only the record, receipt and report, which need no key"},
    {"--with-content", NULL, &flag_switch, &options.with_content,
     .help = "also the content that the run has kept, decrypted, in DIR/content/"},
    CONTENT_KEY_FLAG(&options.content_key),
    {"--subject", "AGENT", &flag_text, &options.subject, .help = "whose reach the receipt gives"},
    {"--from-seq", "N", &flag_position, &options.from_seq,
     .help = "the entry from which that reach is counted"},
    {0},
};

static struct key key;

static bool export_into(struct store *store, const struct run_row *row, const char *folder,
                        struct fault *fault)
{
    const struct folder_export export = {row, options.is_unsigned ? NULL : &key, options.subject,
                                         options.from_seq, .notes = stderr};
    bool made = access(folder, F_OK) != 0;
    int64_t pieces = 0;

    if (!export_content_settle(store, row, fault) || !folder_make(folder, fault))
        return false;
    export_content_drop_draft(folder);
    if ((options.with_content && !export_content_draft(store, row, folder, &pieces, fault)) ||
        !export_folder_write(store, &export, folder, fault)) {
        export_content_drop_draft(folder);
        if (made)
            rmdir(folder);
        return false;
    }
    printf("%s: %" PRId64 " %s in %s\n", row->run_id, row->entries,
           row->entries == 1 ? "entry" : "entries", folder);
    if (options.with_content)
        printf("%s: %" PRId64 " %s of content\n", row->run_id, pieces,
               pieces == 1 ? "piece" : "pieces");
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

    /* No valid run id has '.' or '/', but the database may have come from anywhere. */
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

    return folder_make(options.out, fault) &&
           stored_runs_visit(store, export_next, &sweep, fault) &&
           (sweep.failures == 0 ||
            FAULT(fault, FAULT_UNAVAILABLE, "%zu of %zu runs could not be exported", sweep.failures,
                  sweep.runs));
}

static int run(void)
{
    const char *place = options.store != NULL ? options.store : options.data;
    struct fault fault = {0};
    struct store *store;
    bool ok;

    if (options.all == (options.run != NULL))
        return command_misused(&export_command, "give either a run's id or alias, or --all");
    if (options.out == NULL)
        return command_misused(&export_command, "say where to write the export with --out DIR");
    if (options.with_content && options.is_unsigned)
        return command_misused(&export_command,
                               "--with-content needs the signed manifest: leave out --unsigned");
    store = store_open(place, STORE_READ, &fault);
    signer_choose(place, options.signing_key);
    ok = store != NULL && (options.is_unsigned || signer_load(&key, store, &fault)) &&
         (!options.with_content || content_key_load(place, options.content_key, store, &fault)) &&
         (options.all ? export_all : export_named)(store, &fault);
    store_close(store);
    key_free(&key);
    return ok ? EXIT_SUCCESS : command_failed("%s", fault.detail);
}

const struct command export_command = {
    .name = "export",
    .synopsis = "RUN|--all --out DIR",
    .summary = "Write a run's signed evidence",
    .flags = flags,
    .operand = &options.run,
    .run = run,
};
