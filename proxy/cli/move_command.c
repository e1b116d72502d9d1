/* `cordon move`: takes a data folder's runs, log and keys into a PostgreSQL store. */
#include "journal/log/merge.h"
#include "journal/store/transfer.h"
#include "proxy/cli/command.h"
#include "proxy/cli/content_key_file.h"
#include "proxy/cli/key_files.h"
#include "proxy/cli/stored_runs.h"
#include "verifier/base/quote.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *data = DEFAULT_DATA;
static const char *url;

static const struct flag flags[] = {
    DATA_FLAG(&data),
    {"--store", "URL", &flag_store, &url, .help = "the PostgreSQL database to move it into"},
    {0},
};

struct move {
    struct store *from;
    struct store *to;
    int64_t runs;
    int64_t entries;
};

static bool move_run(void *context, const struct run_row *row, struct fault *fault)
{
    struct move *move = context;
    struct fault own = {0};

    move->runs++;
    move->entries += row->entries;
    return transfer_run(move->from, move->to, row, &own) ||
           FAULT(fault, own.kind, "run %s: %s", quote_text(row->run_id).text, own.detail);
}

/* A folder whose server was always given --signing-key has no key to move. */
static bool move_key(struct store *to, struct fault *fault)
{
    struct key own = {0}, stored = {0};
    char path[PATH_MAX];
    bool ok;

    snprintf(path, sizeof path, "%s/" SIGNER_FILE, data);
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        fprintf(stderr, "%s has no signing key. To sign as before, give --signing-key\n", data);
        return true;
    }
    signer_choose(data, NULL);
    ok = signer_load(&own, NULL, fault);
    signer_choose(url, NULL);
    ok = ok && key_store(to, &own, false, fault) && signer_load(&stored, to, fault);
    if (ok && strcmp(own.id, stored.id) != 0)
        fprintf(stderr,
                "The database keeps its own signing key, %s. To sign as before, give "
                "--signing-key %s\n",
                stored.id, path);
    key_free(&own);
    key_free(&stored);
    return ok;
}

static bool note_any(void *found, const struct fact *fact, struct fault *fault)
{
    (void)fact;
    (void)fault;
    *(bool *)found = true;
    return false;
}

static bool has_sealed_text(struct store *store, bool *found, struct fault *fault)
{
    return store_read_all_runs(store, FACT_KEPT_LEDGER, note_any, found, fault) &&
           store_read_all_runs(store, FACT_VOUCHING_TEXT, note_any, found, fault) &&
           store_read_all_runs(store, FACT_TAINT, note_any, found, fault);
}

/* A folder whose server was always given --content-key has none to move. A database's own key
 * stays, since its nodes may be using it. */
static bool move_content_key(const struct move *move, struct fault *fault)
{
    struct buf own = {0}, stored = {0};
    char path[PATH_MAX];
    bool ok, needed = false;

    snprintf(path, sizeof path, "%s/" CONTENT_KEY_FILE, data);
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    ok = content_secret_read(data, NULL, NULL, &own, fault) &&
         content_secret_keep(NULL, move->to, &own, fault) &&
         content_secret_read(url, NULL, move->to, &stored, fault) &&
         has_sealed_text(move->from, &needed, fault);
    if (ok && needed && (own.len != stored.len || !secret_equal(own.data, stored.data, own.len)))
        fprintf(stderr,
                "The database keeps its own content key. To read what the moved runs have kept, "
                "and what vouches in them, give --content-key %s\n",
                path);
    secret_wipe(own.data, own.len);
    secret_wipe(stored.data, stored.len);
    buf_free(&own);
    buf_free(&stored);
    return ok;
}

/* Reading shows that the folder exists, and writing shuts its server out. */
static struct store *open_folder(struct fault *fault)
{
    store_close(store_open(data, STORE_READ, fault));
    return fault->kind == FAULT_NONE ? store_open(data, STORE_WRITE, fault) : NULL;
}

static int run(void)
{
    struct fault fault = {0};
    struct move move = {0};
    struct merged_log log = {0};
    const char *outcome;
    bool ok;

    if (url == NULL)
        return command_misused(&move_command, "name the database with --store postgresql://...");
    ok = (move.from = open_folder(&fault)) != NULL &&
         (move.to = store_open(url, STORE_WRITE, &fault)) != NULL && store_begin(move.to, &fault) &&
         transfer_shared_facts(move.from, move.to, &fault) &&
         stored_runs_visit(move.from, move_run, &move, &fault) && move_key(move.to, &fault) &&
         move_content_key(&move, &fault) && merge_log(move.from, move.to, &log, &fault);
    /* If the connection is lost during the commit, only the database knows how that ended. */
    outcome =
        ok ? "See `cordon runs --store`: either all was moved or nothing" : "Nothing was moved";
    ok = ok && store_end(move.to, &fault);
    store_close(move.to);
    store_close(move.from);
    if (!ok)
        return command_failed("%s\n%s.", fault.detail, outcome);
    if (log.appended)
        fprintf(stderr,
                "The database keeps its own log, %s. The leaves of %s were added to its end, "
                "without their cosignatures. Tell the auditors and witnesses of that log\n",
                log.origin, log.former_origin);
    printf("Runs moved: %" PRId64 ". Entries: %" PRId64 ".\n"
           "%s is as it was. Do not serve it again: its journals would fork.\n",
           move.runs, move.entries, data);
    return EXIT_SUCCESS;
}

const struct command move_command = {
    .name = "move",
    .synopsis = "--store URL",
    .summary = "Move a data folder into PostgreSQL",
    .flags = flags,
    .run = run,
};
