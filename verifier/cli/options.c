#include "verifier/cli/options.h"

#include "verifier/base/decimal.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "usage: cordon-verify FILE [FLAGS]\n"

enum {
    FIRST_FLAG = 256
};

static bool refuse(const char *value, const char *cause)
{
    no_verdict(value, cause);
    return false;
}

static bool has_room(size_t count, const char *value)
{
    return count < MOST_REQUIREMENTS || refuse(value, "a flag can be given at most 64 times");
}

static bool read_json(struct options *options, const char *value)
{
    (void)value;
    return options->json = true;
}

static bool read_json_full(struct options *options, const char *value)
{
    (void)value;
    output_set_form(OUTPUT_JSON_FULL);
    return options->json_full = true;
}

static bool read_key(struct options *options, const char *path)
{
    struct keys *keys = &options->audit.keys;
    struct buf pem = {0};
    struct source source;
    const char *error;
    bool ok;

    if (!has_room(keys->count, path))
        return false;
    keys->items = options->keys;
    source_open(&source, path);
    error = source_read_all(&source, &pem) ? key_read(&options->keys[keys->count++], &pem, false)
                                           : source.error;
    ok = error == NULL || refuse(path, error);
    source_close(&source);
    buf_free(&pem);
    return ok;
}

static bool read_checkpoint(struct options *options, const char *path)
{
    struct requirements *requirements = &options->audit.requirements;

    if (!has_room(requirements->checkpoint_count, path))
        return false;
    requirements->checkpoints[requirements->checkpoint_count++].path = path;
    return true;
}

/* A digest may be pasted in either case, from a header line, or as sha256sum prints it. */
static bool read_digest(const char *value, struct digest *out)
{
    char text[DIGEST_TEXT_SIZE + 1];
    const char *start = value + strspn(value, " \t");
    size_t len = strcspn(start, " \t\r\n");

    (void)snprintf(text, sizeof text, "%s%.*s", len == 2 * (size_t)DIGEST_BYTES ? "sha256:" : "",
                   (int)len, start);
    for (char *at = text; *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    return (start[len + strspn(start + len, " \t\r\n")] == '\0' &&
            digest_parse(text, strlen(text), out)) ||
           refuse(value, "is not a digest: \"sha256:\" and 64 hex digits");
}

static bool read_entry(struct options *options, const char *value)
{
    struct requirements *requirements = &options->audit.requirements;

    return has_room(requirements->entry_count, value) &&
           read_digest(value, &requirements->entries[requirements->entry_count++].digest);
}

static bool read_claim(struct options *options, const char *name)
{
    struct buf cause = {0};

    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++) {
        if (strcmp(name, claim_name(claim)) == 0)
            return options->audit.requirements.claims[claim] = true;
    }
    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++)
        buf_printf(&cause, "%s%s", claim == 0 ? "is not one of the claims " : ", ",
                   claim_name(claim));
    refuse(name, buf_text(&cause));
    buf_free(&cause);
    return false;
}

static bool read_once(const char *value, bool *given, struct digest *out)
{
    if (*given)
        return refuse(value, "a record has only one snapshot and one profile");
    *given = true;
    return read_digest(value, out);
}

static bool read_snapshot(struct options *options, const char *value)
{
    return read_once(value, &options->audit.requirements.has_snapshot,
                     &options->audit.requirements.snapshot);
}

static bool read_profile(struct options *options, const char *value)
{
    return read_once(value, &options->audit.requirements.has_profile,
                     &options->audit.requirements.profile);
}

static bool accept_if(const char *value, const char *problem)
{
    return problem == NULL || refuse(value, problem);
}

static bool read_sealed(struct options *options, const char *value)
{
    (void)value;
    return options->demands.sealed = true;
}

static bool read_witness(struct options *options, const char *vkey)
{
    return accept_if(vkey, demands_add_witness(&options->demands, vkey));
}

static bool read_quorum(struct options *options, const char *value)
{
    uint64_t quorum;

    if (!decimal_read(value, strlen(value), &quorum))
        quorum = 0;
    return accept_if(value, demands_set_quorum(&options->demands, quorum));
}

static bool read_log(struct options *options, const char *path)
{
    return accept_if(path, demands_set_log(&options->demands, path));
}

static bool read_log_origin(struct options *options, const char *origin)
{
    return accept_if(origin, demands_set_log_origin(&options->demands, origin));
}

static bool read_authority(struct options *options, const char *path)
{
    struct source source;
    bool ok;

    source_open(&source, path);
    ok = accept_if(path, demands_add_authority(&options->demands, &source));
    source_close(&source);
    return ok;
}

static bool read_revision(struct options *options, const char *name)
{
    for (int revision = 0; revision < REVISION_COUNT; revision++) {
        if (strcmp(name, revisions[revision].name) == 0) {
            options->audit.edition.revision = (enum revision)revision;
            return true;
        }
    }
    return refuse(name, "is not one of the revisions 1.2, 1.3, 2.0, 2.1");
}

static bool read_codes(struct options *options, const char *path)
{
    if (options->audit.edition.refusal_codes != NULL)
        return refuse(path, "--refusal-codes can be given only once");
    options->audit.edition.refusal_codes = &options->codes.names;
    return codes_read(&options->codes, path) || refuse(path, options->codes.error);
}

static bool read_key_file(struct options *options, const char *path)
{
    options->key_file = path;
    return true;
}

static bool read_keyid(struct options *options, const char *id)
{
    options->keyid = id;
    return *id != '\0' || refuse("--keyid", "it cannot be empty");
}

static bool read_reach(struct options *options, const char *agent)
{
    if (options->line.subject != NULL)
        return refuse(agent, "--reach can be given only once");
    options->line.subject = agent;
    return true;
}

static bool read_from_seq(struct options *options, const char *value)
{
    char *end;

    options->has_from_seq = true;
    options->line.from_seq = strtoll(value, &end, 10);
    return (isdigit((unsigned char)*value) && *end == '\0') ||
           refuse(value, "--from-seq takes the number of an entry, from 0");
}

static const struct flag {
    const char *name;
    const char *placeholder; /* Empty when it takes no value. */
    bool (*read)(struct options *options, const char *value);
    const char *help;
} flags[] = {
    {"json", "", read_json, "print only {\"decision\": ..., \"reason\": ...}"},
    {"json-full", "", read_json_full, "print as JSON all that the text says"},
    {"key", "PUB.pem", read_key, "a public key that you trust; repeatable"},
    {"checkpoint", "F", read_checkpoint, "the record must extend it; repeatable"},
    {"expect-entry", "DIGEST", read_entry, "the record must hold this entry; repeatable"},
    {"require-claim", "NAME", read_claim, "the record must make this claim; repeatable"},
    {"expect-snapshot", "DIGEST", read_snapshot, "the record's snapshotRoot"},
    {"expect-profile", "DIGEST", read_profile, "the record's componentProfileDigest"},
    {"require-sealed", "", read_sealed, "it must be the whole of a sealed run"},
    {"witness", "VKEY", read_witness, "it must have cosigned the log; repeatable"},
    {"quorum", "N", read_quorum, "so many of the witnesses suffice (default all)"},
    {"log", "LOG.txt", read_log, "the export must fit all its leaves in this log"},
    {"log-origin", "ORIGIN", read_log_origin, "the log must be this one"},
    {"timestamp-ca", "CA.pem", read_authority, "it must have timestamped the export; repeatable"},
    {"revision", "R", read_revision, "of the format: 1.2 (default), 1.3, 2.0 or 2.1"},
    {"refusal-codes", "F", read_codes, "the registry of 2.1, one code a line"},
    {"key-file", "F", read_key_file, "for a layer-contract receipt: the shared key"},
    {"keyid", "ID", read_keyid, "for a layer-contract receipt: that key's name"},
    {"reach", "AGENT", read_reach, "show whom this agent reached, how, and blind spots"},
    {"from-seq", "N", read_from_seq, "the entry at which --reach starts (default 0)"},
    {"help", "", NULL, "print this text"},
    {"version", "", NULL, "print the version"},
};

/* Scripts may shorten --json and --require-claim to these, though longer flags begin alike. */
static const char *const abbreviations[] = {"j",     "js",     "jso",     "req",     "requ",
                                            "requi", "requir", "require", "require-"};

/* The name stands for the first flag that begins with it. */
static struct option option_named(const char *name)
{
    size_t i = 0;

    while (strncmp(flags[i].name, name, strlen(name)) != 0)
        i++;
    return (struct option){name, *flags[i].placeholder != '\0', NULL, FIRST_FLAG + (int)i};
}

static bool suits_a_log(const struct flag *flag)
{
    return flag->read == read_key || flag->read == read_witness || flag->read == read_quorum ||
           flag->read == read_log_origin;
}

static void print_help(void)
{
    fputs(
        USAGE
        "\n"
        "Checks a Containment Journal, offline. FILE is a record, its signed envelope or an\n"
        "export's folder or tar. A receipt.json beside a record is checked too.\n\n"
        "Several signed exports, oldest first, must each follow the one before by a rollover.\n"
        "--reach then goes through them all: cordon-verify OLD NEW... --key K --reach AGENT\n\n"
        "FILE may also be a store's log.txt. Every run that the store has had is then listed.\n\n",
        stdout);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        printf("  --%s %-*s %s\n", flags[i].name, 23 - (int)strlen(flags[i].name),
               flags[i].placeholder, flags[i].help);
    fputs("\nExit status: 0 allow; 1 deny; 2 no verdict, because a file cannot be read, is not\n"
          "JSON or is past a limit, or the flags do not fit the file.\n",
          stdout);
}

bool options_read(struct options *options, int argc, char **argv, enum status *status)
{
    struct option known[COUNT_OF(flags) + COUNT_OF(abbreviations) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        known[i] = option_named(flags[i].name);
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++)
        known[COUNT_OF(flags) + i] = option_named(abbreviations[i]);
    *status = STATUS_NO_VERDICT;
    /* A fault in an earlier flag must be told as JSON too. */
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "--json-full") == 0)
            read_json_full(options, NULL);
    }
    if ((options->paths = calloc((size_t)argc + 1, sizeof *options->paths)) == NULL)
        return refuse("the command line", "out of memory");
    /* The "-" hands over operands as option 1, so a flag may follow one under POSIXLY_CORRECT. */
    for (int option; (option = getopt_long(argc, argv, "-h", known, NULL)) != -1;) {
        const struct flag *flag = option >= FIRST_FLAG ? &flags[option - FIRST_FLAG] : NULL;

        if (option == 1) {
            options->paths[options->path_count++] = optarg;
        } else if (option == '?') {
            fputs(USAGE, stderr);
            output_no_verdict("a flag is unknown or lacks its value: see --help");
            return false;
        } else if (flag == NULL || flag->read == NULL) {
            if (flag != NULL && strcmp(flag->name, "version") == 0)
                puts("cordon-verify " CORDON_VERSION);
            else
                print_help();
            *status = STATUS_ALLOW;
            return false;
        } else if (!flag->read(options, optarg)) {
            return false;
        } else if (flag->read != read_json && flag->read != read_json_full &&
                   flag->read != read_key_file && flag->read != read_keyid) {
            options->journal_flag = flag->name;
            if (!suits_a_log(flag))
                options->export_flag = flag->name;
        }
    }
    while (optind < argc)
        options->paths[options->path_count++] = argv[optind++];
    options->audit.path = options->paths[0];
    options->audit.demands = &options->demands;
    if (options->path_count == 0 || (options->path_count > 1 && options->audit.keys.count == 0)) {
        static const char cause[] = "name exactly one record, or signed exports and their --key";

        fprintf(stderr, "cordon-verify: %s\n" USAGE, cause);
        output_no_verdict(cause);
        return false;
    }
    if (options->audit.edition.refusal_codes != NULL &&
        !revisions[options->audit.edition.revision].code_registry)
        return refuse("--refusal-codes", "it needs --revision 2.1");
    options->json &= !options->json_full;
    if (options->json)
        output_set_form(OUTPUT_JSON);
    options->audit.wants_hint = !options->json;
    if (options->has_from_seq && options->line.subject == NULL)
        return refuse("--from-seq", "it needs --reach");
    if (options->line.subject != NULL && options->json)
        return refuse("--reach", "it cannot go with --json, which prints only the verdict");
    return accept_if("--quorum", demands_check_quorum(&options->demands));
}

void options_free(struct options *options)
{
    for (size_t i = 0; i < options->audit.keys.count; i++)
        key_free(&options->keys[i]);
    demands_free(&options->demands);
    codes_free(&options->codes);
    line_reach_free(&options->line);
    free(options->paths);
}
