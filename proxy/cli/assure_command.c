/* `cordon assure`: an assurance decision about one agent, from records that verify. */
#include "proxy/assure/decision.h"
#include "proxy/base/limits.h"
#include "proxy/cli/command.h"
#include "verifier/base/hashmap.h"
#include "verifier/base/quote.h"
#include "verifier/base/vet.h"
#include "verifier/rules/record.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct assure_request request;
static const char *contract_path, *prior_path, *check_path;
static struct buf operands; /* An array of paths. */

static const struct flag flags[] = {
    {"--target", "AGENT", &flag_label, &request.target, .help = "the agent to be relied on"},
    {"--target-version", "V", &flag_label, &request.target_version,
     .help = "the version that ran in these records, if not \"" ASSURE_UNSPECIFIED "\""},
    {"--for", "AGENT", &flag_label, &request.requester, .help = "the agent that the advice is for"},
    {"--contract", "F", &flag_text, &contract_path, .help = "the task's terms: a JSON object"},
    {"--prior", "F", &flag_text, &prior_path, .help = "a decision to reissue as its next round"},
    {"--check", "F", &flag_text, &check_path, .help = "only validate this decision"},
    {0},
};

struct known_run {
    struct digest id; /* The digest of the record's runId. */
    const char *path;
};

struct sample {
    struct assure_tally tally;
    struct assure_history history;
    struct hashmap runs;
    bool target_seen;
};

/* NULL once it has said why not. */
static cJSON *read_object(const char *path)
{
    const struct vet_options options = {(unsigned)limits.json_depth, false, false};
    struct buf text = {0};
    struct vet_error error;
    struct source source;
    cJSON *value = NULL;

    source_open(&source, path);
    if (!source_read_all(&source, &text))
        command_failed("%s: %s", path, source.error);
    else if (!json_vet(buf_text(&text), text.len, options, &error))
        command_failed("%s is not valid JSON: %s", path, error.detail);
    else if (!cJSON_IsObject(value = cJSON_Parse(buf_text(&text)))) {
        command_failed("%s must hold a JSON object", path);
        cJSON_Delete(value);
        value = NULL;
    }
    source_close(&source);
    buf_free(&text);
    return value;
}

static cJSON *read_decision(const char *path)
{
    struct problem problem = {0};
    cJSON *decision = read_object(path);

    if (decision == NULL || assure_validate(decision, &problem))
        return decision;
    command_failed("%s: %s", path, problem.detail);
    cJSON_Delete(decision);
    return NULL;
}

static bool begin_pass(void *tally, const struct header *header)
{
    assure_tally_begin(tally, header, request.target);
    return true;
}

static bool take_entry(void *tally, const struct shaped_entry *shaped, const struct walk *walk)
{
    (void)walk;
    return assure_tally_feed(tally, shaped);
}

static int add_run(struct sample *sample, const char *path, const char *run_id)
{
    const struct known_run run = {digest_of(run_id, strlen(run_id)), path};
    const struct known_run *earlier = hashmap_find(&sample->runs, &run.id);

    if (earlier != NULL)
        return command_failed("%s and %s are both run \"%s\": give each run once", earlier->path,
                              path, quote_text(run_id).text);
    if (!hashmap_reserve(&sample->runs, 1) || !assure_history_add(&sample->history, &sample->tally))
        return command_failed("out of memory");
    hashmap_put(&sample->runs, &run);
    sample->target_seen = sample->target_seen || sample->tally.present;
    return EXIT_SUCCESS;
}

static int read_record(struct sample *sample, const char *path)
{
    const struct record_observer observer = {begin_pass, take_entry, &sample->tally, NULL};
    struct record_outcome record = {0};
    int status = command_read_record(path, &observer, &record);

    if (status == EXIT_SUCCESS)
        status = add_run(sample, path, record.header.run_id);
    assure_tally_free(&sample->tally);
    header_free(&record.header);
    return status;
}

static int print_decision(void)
{
    const char *const *paths = (const void *)operands.data;
    struct sample sample = {
        .runs = {.key_size = sizeof(struct digest), .item_size = sizeof(struct known_run)}};
    struct problem problem = {0};
    struct buf text = {0};
    int status = EXIT_SUCCESS;

    for (size_t i = 0; status == EXIT_SUCCESS && i < operands.len / sizeof *paths; i++)
        status = read_record(&sample, paths[i]);
    hashmap_free(&sample.runs);
    if (status != EXIT_SUCCESS)
        return status;
    if (operands.len > 0 && !sample.target_seen)
        return command_failed("no record has an agent \"%s\"", quote_text(request.target).text);
    request.now = time(NULL);
    if (assure_write(&request, &sample.history, &text, &problem))
        puts(text.data);
    else
        status = command_failed("%s", problem.detail);
    buf_free(&text);
    return status;
}

static int check(void)
{
    if (request.target != NULL || request.target_version != NULL || request.requester != NULL ||
        contract_path != NULL || prior_path != NULL || operands.len > 0)
        return command_misused(&assure_command, "--check takes no other flag, and no record");
    cJSON *decision = read_decision(check_path);

    if (decision == NULL)
        return EXIT_FAILURE;
    cJSON_Delete(decision);
    puts("valid");
    return EXIT_SUCCESS;
}

static int run(void)
{
    cJSON *prior = NULL;
    int status = EXIT_FAILURE;

    if (check_path != NULL)
        return check();
    if (request.target == NULL || request.requester == NULL || contract_path == NULL)
        return command_misused(&assure_command, "give --target, --for and --contract");
    cJSON *contract = read_object(contract_path);

    if (contract != NULL && (prior_path == NULL || (prior = read_decision(prior_path)) != NULL)) {
        request.contract = contract;
        request.prior = prior;
        status = print_decision();
    }
    cJSON_Delete(contract);
    cJSON_Delete(prior);
    return status;
}

const struct command assure_command = {
    .name = "assure",
    .synopsis = "--target AGENT --for AGENT --contract F RECORD...",
    .summary = "Print advice about relying on an agent, from its past runs",
    .flags = flags,
    .operands = &operands,
    .run = run,
};
