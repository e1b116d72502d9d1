/* `cordon report`: a page about any record, envelope or export, whether it is allowed or denied. */
#include "proxy/base/terminal.h"
#include "proxy/cli/command.h"
#include "proxy/cli/report_demands.h"
#include "proxy/console/report.h"
#include "verifier/evidence/audit.h"
#include "verifier/format/codes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const file_names[] = {ALL_FILE_NAMES};
static const char *const revision_names[REVISION_COUNT + 1] = {"1.2", "1.3", "2.0", "2.1"};

static struct {
    const char *path;
    const char *out;
    const char *keys[MOST_REQUIREMENTS];
    size_t key_count;
    size_t revision;
    const char *codes;
    struct report_demands given;
} options;

static bool read_key_path(const struct flag *flag, const char *text, struct buf *expected)
{
    (void)flag;
    buf_printf(expected, "a file, at most %d times", MOST_REQUIREMENTS);
    if (options.key_count == MOST_REQUIREMENTS)
        return false;
    options.keys[options.key_count++] = text;
    return true;
}

static const struct flag_type flag_key_path = {read_key_path, NULL, false};
static struct choice revision = {revision_names, &options.revision};

static const struct flag flags[] = {
    {"--out", "FILE", &flag_text, &options.out,
     .help = "where to write the page, in place of standard output"},
    {"--key", "PUB.pem", &flag_key_path, NULL,
     .help = "a public key that you trust, to check the signatures too; repeatable"},
    {"--require-sealed", NULL, &flag_demand, &options.given,
     .help = "the export must be the whole of a sealed run"},
    {"--witness", "VKEY", &flag_demand, &options.given,
     .help = "a witness that must have cosigned the log; repeatable"},
    {"--quorum", "N", &flag_demand, &options.given,
     .help = "so many of the witnesses suffice, in place of all"},
    {"--log", "FILE", &flag_demand, &options.given,
     .help = "a log.txt, all of whose leaves of this run the export must fit"},
    {"--log-origin", "ORIGIN", &flag_demand, &options.given, .help = "the log must be this one"},
    {"--timestamp-ca", "FILE", &flag_demand, &options.given,
     .help = "an authority that must have timestamped the export; repeatable"},
    {"--revision", "R", &flag_choice, &revision, .help = "of the format: 1.2, 1.3, 2.0 or 2.1"},
    {"--refusal-codes", "FILE", &flag_text, &options.codes,
     .help = "the registry of revision 2.1, one code a line"},
    {0},
};

/* Starts zeroed. */
struct reading {
    struct buf folder;                /* The one that was named, or that holds the named file. */
    struct buf paths[FILE_ANY_COUNT]; /* Where each file of an export would be in it. */
    bool is_whole;                    /* The folder is judged, and not only the named file. */
    bool is_archive;                  /* The named file holds the export, and no folder counts. */
    struct key keys[MOST_REQUIREMENTS];
    struct codes codes;
    struct audit audit;
    struct source record, receipt;
    struct buf arguments;
    struct report_request request;
};

static bool same_file(const char *one, const char *other)
{
    struct stat a, b;

    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool has_type(const char *path, mode_t type)
{
    struct stat info;

    return stat(path, &info) == 0 && (info.st_mode & S_IFMT) == type;
}

/* As for the verifier, a dangling link is a file that cannot be read, and not an absent one. */
static bool has(const struct reading *reading, enum export_file file)
{
    struct stat info;

    return lstat(reading->paths[file].data, &info) == 0;
}

/* A page must not be greener than the verifier on the folder. So a record that is one of an
 * export's files is judged with all the others. Only an envelope can do without them. */
static bool is_part_of_export(const struct reading *reading)
{
    const bool is_envelope = same_file(options.path, reading->paths[FILE_SIGNED_RECORD].data);

    return is_envelope ? has(reading, FILE_RECORD) || has(reading, FILE_MANIFEST) ||
                             has(reading, FILE_CHECKPOINT)
                       : same_file(options.path, reading->paths[FILE_RECORD].data);
}

static bool find_files(struct reading *reading)
{
    const bool is_folder = has_type(options.path, S_IFDIR);

    if (is_folder)
        buf_printf(&reading->folder, "%s%s", options.path, *basename(options.path) ? "/" : "");
    else
        buf_add(&reading->folder, options.path, (size_t)(basename(options.path) - options.path));
    for (int file = 0; file < FILE_ANY_COUNT; file++) {
        buf_printf(&reading->paths[file], "%s%s", buf_text(&reading->folder), file_names[file]);
        if (reading->folder.failed || reading->paths[file].failed)
            return false;
    }
    reading->is_whole = is_folder || is_part_of_export(reading);
    return true;
}

static bool would_overwrite_evidence(const struct reading *reading)
{
    const char *const *demanded = (const char *const *)options.given.files.data;
    bool same = same_file(options.out, options.path);

    for (int file = 0; file < FILE_ANY_COUNT; file++)
        same |= same_file(options.out, reading->paths[file].data);
    for (size_t i = 0; i < options.key_count; i++)
        same |= same_file(options.out, options.keys[i]);
    for (size_t i = 0; i < options.given.files.len / sizeof *demanded; i++)
        same |= same_file(options.out, demanded[i]);
    return same;
}

static int read_key(struct key *key, const char *path)
{
    struct buf pem = {0};
    struct source source;

    source_open(&source, path);
    const char *error = source_read_all(&source, &pem) ? key_read(key, &pem, false) : source.error;
    const int status = error != NULL ? command_failed("%s: %s", path, error) : EXIT_SUCCESS;

    source_close(&source);
    buf_free(&pem);
    return status;
}

static int read_keys_and_codes(struct reading *reading)
{
    for (size_t i = 0; i < options.key_count; i++) {
        if (read_key(&reading->keys[i], options.keys[i]) != EXIT_SUCCESS)
            return EXIT_FAILURE;
    }
    if (options.codes != NULL && !codes_read(&reading->codes, options.codes))
        return command_failed("%s: %s", options.codes, reading->codes.error);
    reading->request.edition = (struct edition){
        (enum revision)options.revision, options.codes != NULL ? &reading->codes.names : NULL};
    return EXIT_SUCCESS;
}

static int run_audit(struct reading *reading)
{
    struct audit *audit = &reading->audit;

    audit->path = options.path;
    audit->keeps_files = true;
    if (reading->is_whole)
        audit->path = reading->folder.len > 0 ? reading->folder.data : ".";
    audit->keys = (struct keys){reading->keys, options.key_count, options.key_count == 0};
    audit->demands = &options.given.demands;
    audit->edition = reading->request.edition;
    if (!audit_run(audit))
        return command_failed("%s: %s", audit->culprit, audit->error);
    reading->request.audit = audit;
    if (audit->manifest.status == SCAN_OK)
        reading->request.manifest = audit->manifest.nodes;
    return EXIT_SUCCESS;
}

/* What an envelope holds comes before the bare file. NULL if there is neither. */
static struct source *open_source(struct reading *reading, struct source *source,
                                  enum export_file bare, enum export_file envelope)
{
    const struct statement *statement = audit_statement(&reading->audit, envelope);

    source_close(source);
    if (statement != NULL)
        statement_open(statement, source);
    else if (reading->is_archive && audit_has(&reading->audit, bare))
        audit_open_file(&reading->audit, bare, source);
    else if (!reading->is_archive && has(reading, bare) &&
             (reading->is_whole || bare == FILE_RECEIPT))
        source_open(source, reading->paths[bare].data);
    else
        return NULL;
    return source;
}

/* A bare record by itself needs no audit, and so it may come from a pipe. */
static int open_files(struct reading *reading)
{
    struct report_request *request = &reading->request;

    for (int file = FILE_SIGNED_RECORD; reading->is_whole && file <= FILE_CHECKPOINT; file++)
        request->is_signed |= has(reading, file);
    if (!reading->is_whole) {
        source_open(request->record = &reading->record, options.path);
        reading->is_archive = archive_is(&reading->record);
        request->is_signed = !reading->is_archive && envelope_is(&reading->record);
        if ((request->is_signed || reading->is_archive) && !has_type(options.path, S_IFREG))
            return command_failed("%s: %s must be a file, not a pipe", options.path,
                                  reading->is_archive ? "an archive" : "an envelope");
    }
    if (reading->is_whole || reading->is_archive || request->is_signed || options.key_count > 0) {
        if (run_audit(reading) != EXIT_SUCCESS)
            return EXIT_FAILURE;
        request->record = open_source(reading, &reading->record, FILE_RECORD, FILE_SIGNED_RECORD);
    }
    for (int file = FILE_SIGNED_RECORD; reading->is_archive && file <= FILE_CHECKPOINT; file++)
        request->is_signed |= audit_has(&reading->audit, file);
    request->receipt = open_source(reading, &reading->receipt, FILE_RECEIPT, FILE_SIGNED_RECEIPT);
    return EXIT_SUCCESS;
}

static void describe_check(struct reading *reading)
{
    struct report_request *request = &reading->request;
    const char *name = has_type(options.path, S_IFREG) ? basename(options.path) : "record.json";
    struct buf *out = &reading->arguments;

    buf_add_text(out, !reading->is_whole && name[0] == '-' ? "./" : "");
    terminal_add_word(out, reading->is_whole ? "." : name);
    if (options.revision != REVISION_1_2)
        buf_printf(out, " --revision %s", revisions[options.revision].name);
    if (options.codes != NULL)
        add_file_flag(out, "--refusal-codes", options.codes);
    request->key = options.key_count == 1 ? reading->keys : NULL;
    request->names_keys = options.key_count > 1;
    for (size_t i = 0; request->names_keys && i < options.key_count; i++)
        add_file_flag(out, "--key", options.keys[i]);
    request->has_demands = options.given.arguments.len > 0;
    buf_add_text(out, buf_text(&options.given.arguments));
    request->arguments = buf_text(out);
}

static int deliver(const char *page, size_t len)
{
    if (options.out == NULL) {
        fwrite(page, 1, len, stdout);
        return EXIT_SUCCESS;
    }
    FILE *file = fopen(options.out, "we");
    bool ok = file != NULL && fwrite(page, 1, len, file) == len;

    if ((file != NULL && fclose(file) != 0) || !ok)
        return command_failed("cannot write %s: %s", options.out, strerror(errno));
    return EXIT_SUCCESS;
}

/* The page is made in memory, so that a file which cannot be read costs no older page. */
static int write_page(struct reading *reading)
{
    struct fault fault = {0};
    char *page = NULL;
    size_t len = 0;
    FILE *memory = open_memstream(&page, &len);
    int status;

    if (memory == NULL)
        return command_failed("out of memory");
    describe_check(reading);
    if (report_write(&reading->request, memory, &fault))
        status = deliver(page, len);
    else
        status =
            command_failed("%s: %s",
                           reading->record.error[0] == '\0' && reading->receipt.error[0] != '\0'
                               ? reading->paths[FILE_RECEIPT].data
                               : options.path,
                           fault.detail);
    fclose(memory);
    free(page);
    return status;
}

static int report(struct reading *reading)
{
    if (!find_files(reading))
        return command_failed("out of memory");
    if (options.out != NULL && would_overwrite_evidence(reading))
        return command_misused(&report_command, "--out would overwrite the evidence");
    if (read_keys_and_codes(reading) != EXIT_SUCCESS || open_files(reading) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    return write_page(reading);
}

static int run(void)
{
    static struct reading reading;
    const char *problem = demands_check_quorum(&options.given.demands);
    int status;

    if (options.path == NULL)
        return command_misused(&report_command,
                               "name an export's folder or archive, a record or its envelope");
    if (options.codes != NULL && !revisions[options.revision].code_registry)
        return command_misused(&report_command, "--refusal-codes needs --revision 2.1");
    if (options.given.arguments.len > 0 && options.key_count == 0)
        problem = "a demand needs the operator's public key: give it with --key";
    if (problem != NULL)
        return command_misused(&report_command, "%s", problem);
    status = report(&reading);
    report_demands_free(&options.given);
    source_close(&reading.record);
    source_close(&reading.receipt);
    audit_free(&reading.audit);
    codes_free(&reading.codes);
    for (size_t i = 0; i < options.key_count; i++)
        key_free(&reading.keys[i]);
    for (int file = 0; file < FILE_ANY_COUNT; file++)
        buf_free(&reading.paths[file]);
    buf_free(&reading.folder);
    buf_free(&reading.arguments);
    return status;
}

const struct command report_command = {
    .name = "report",
    .synopsis = "EXPORT|RECORD",
    .summary = "Write a page about a record, allowed or denied",
    .flags = flags,
    .operand = &options.path,
    .run = run,
};
