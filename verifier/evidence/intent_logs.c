#include "verifier/evidence/intent_logs.h"

#include "verifier/base/instant.h"
#include "verifier/evidence/attested.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct seal {
    struct digest chain;
    struct digest head;
};

/* One file's reading. A step that returns false has filled in the finding. */
struct reader {
    struct intent_logs *logs;
    struct attested record;
    int64_t sequence; /* The number that the chain's next record must have. */
    struct digest head;

    struct digest chain; /* The digest of the trajectory's agent and id. */
    struct digest agent;
    struct digest state;
    int64_t at;
    struct key key;
    struct hashmap begun; /* The digests of the agents and chains so far. */
    size_t seals_met;
};

static bool begin(void *context, const struct header *header)
{
    struct intent_logs *logs = context;

    (void)header;
    logs->entries = 0;
    if (logs->digests != NULL)
        rewind(logs->digests);
    else
        logs->error = (logs->digests = tmpfile()) == NULL ? errno : 0;
    return true;
}

static bool note(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    struct intent_logs *logs = context;

    (void)walk;
    if (logs->error == 0 && fwrite(&shaped->digest, DIGEST_BYTES, 1, logs->digests) != 1)
        logs->error = errno;
    logs->entries++;
    return true;
}

struct record_observer intent_logs_observer(struct intent_logs *logs,
                                            const struct record_observer *next)
{
    return (struct record_observer){begin, note, logs, next};
}

static bool says(const struct reader *reader, const char *path, const char *text)
{
    const struct node *node = attested_find(&reader->record, path);

    return node != NULL && node_is(node, text);
}

static bool is_null(const struct reader *reader, const char *path)
{
    const struct node *node = attested_find(&reader->record, path);

    return node != NULL && node->type == NODE_NULL;
}

static bool no_memory(struct reader *reader)
{
    finding_no_memory(reader->logs->finding);
    return false;
}

static bool check_place(struct reader *reader)
{
    struct attested *record = &reader->record;
    const struct node *seq = attested_need(record, "journal.seq", NODE_INTEGER);
    struct intent_logs *logs = reader->logs;
    struct digest cited, found;

    if (seq == NULL || !attested_digest(record, "journal.entry", &cited))
        return false;
    if (!says(reader, "journal.runId", logs->header->run_id))
        return attested_deny(record, RULE_ATTESTATION_JOURNAL_MISMATCH, "it is of another run");
    if (seq->integer >= 0 && seq->integer < logs->entries) {
        if (pread(fileno(logs->digests), &found, DIGEST_BYTES, seq->integer * DIGEST_BYTES) !=
            DIGEST_BYTES)
            logs->error = EIO;
        else if (digest_equal(&cited, &found))
            return true;
    }
    return attested_deny(record, RULE_ATTESTATION_JOURNAL_MISMATCH,
                         "the record has no entry %" PRId64 " with the digest that it cites",
                         seq->integer);
}

static bool check_link(struct reader *reader, const char *counter)
{
    struct attested *record = &reader->record;
    const struct node *sequence = attested_need(record, counter, NODE_INTEGER);
    char head[DIGEST_TEXT_SIZE];

    if (sequence == NULL)
        return false;
    if (sequence->integer != reader->sequence)
        return attested_deny(record, RULE_ATTESTATION_SEQUENCE_GAP,
                             "%s is %" PRId64 ", and should be %" PRId64, counter,
                             sequence->integer, reader->sequence);
    if (reader->sequence > 0 ? !says(reader, "previous_hash", digest_format(&reader->head, head))
                             : !is_null(reader, "previous_hash"))
        return attested_deny(record, RULE_ATTESTATION_CHAIN_BROKEN, "previous_hash should be %s",
                             reader->sequence > 0 ? head : "null");
    reader->sequence++;
    reader->head = record->hash;
    return true;
}

static bool name_chain(struct reader *reader, struct digest *agent, struct digest *chain)
{
    const struct node *name = attested_need(&reader->record, "agent_id", NODE_STRING);
    const struct node *id = attested_need(&reader->record, "chain_id", NODE_STRING);
    struct digest parts[2];

    if (name == NULL || id == NULL)
        return false;
    parts[0] = *agent = digest_of(name->text, name->len);
    parts[1] = digest_of(id->text, id->len);
    *chain = digest_of(parts, sizeof parts);
    return true;
}

static bool take_flight_record(struct reader *reader)
{
    struct attested *record = &reader->record;
    struct hashmap *seals = &reader->logs->seals;
    struct digest agent;
    struct seal seal;

    reader->logs->flight_records++;
    if (!attested_check_signatures(record, NULL, reader->logs->keys) ||
        !check_link(reader, "sequence_number") || !check_place(reader))
        return false;
    if (!says(reader, "event_type", "chain_sealed"))
        return true;
    if (!name_chain(reader, &agent, &seal.chain) ||
        !attested_digest(record, "chain_head", &seal.head))
        return false;
    if (hashmap_find(seals, &seal.chain) != NULL)
        return attested_deny(record, RULE_TRAJECTORY_SEAL_MISMATCH, "that chain is sealed already");
    if (!hashmap_reserve(seals, 1))
        return no_memory(reader);
    hashmap_put(seals, &seal);
    return true;
}

static bool at_seal(const struct reader *reader)
{
    const struct seal *seal = hashmap_find(&reader->logs->seals, &reader->chain);

    return seal != NULL && digest_equal(&seal->head, &reader->head);
}

static bool names_an_agent(const struct reader *reader)
{
    const struct names *agents = &reader->logs->header->agents;
    size_t i = 0;

    while (i < agents->count && !says(reader, "agent_id", agents->items[i]))
        i++;
    return i < agents->count;
}

/* An agent's chains are adjacent in the file, and all but its last are sealed. */
static bool begin_chain(struct reader *reader, const struct digest *agent,
                        const struct digest *chain)
{
    struct attested *record = &reader->record;
    uint8_t public[KEY_BYTES];

    if (!says(reader, "action.action_type", "GENESIS") || !is_null(reader, "previous_state"))
        return attested_deny(record, RULE_TRAJECTORY_GENESIS_INVALID,
                             "a chain must begin with a GENESIS record that has no previous_state");
    if (!names_an_agent(reader))
        return attested_deny(record, RULE_ATTESTATION_JOURNAL_MISMATCH,
                             "agent_id is not an agent of the run");
    if (hashmap_find(&reader->begun, chain) != NULL ||
        (hashmap_find(&reader->begun, agent) != NULL &&
         !(digest_equal(agent, &reader->agent) && at_seal(reader))))
        return attested_deny(record, RULE_TRAJECTORY_GENESIS_INVALID,
                             "an agent's next chain must have a new id, and follow its sealed one");
    if (!attested_base64(record, "action.details.agent_public_key", public, sizeof public))
        return false;
    key_free(&reader->key);
    if (!key_of_public(&reader->key, public) || !hashmap_reserve(&reader->begun, 2))
        return no_memory(reader);
    hashmap_put(&reader->begun, agent);
    hashmap_put(&reader->begun, chain);
    reader->agent = *agent;
    reader->chain = *chain;
    reader->sequence = 0;
    reader->logs->chains++;
    return true;
}

/* YYYY-MM-DDTHH:MM:SS.mmmZ, in milliseconds. */
static bool read_time(struct attested *record, int64_t *out)
{
    const struct node *time = attested_need(record, "timestamp", NODE_STRING);
    char seconds[INSTANT_TEXT_SIZE];
    bool ok = time != NULL && time->len == 24 && time->text[19] == '.' && time->text[23] == 'Z';

    if (ok)
        (void)snprintf(seconds, sizeof seconds, "%.19sZ", time->text);
    ok = ok && instant_parse(seconds, strlen(seconds), out);
    for (int i = 20; ok && i < 23; i++) {
        ok = time->text[i] >= '0' && time->text[i] <= '9';
        *out = *out * 10 + (time->text[i] - '0');
    }
    return ok || attested_deny(record, RULE_ATTESTATION_MALFORMED,
                               "\"timestamp\" is not a time in UTC to the millisecond");
}

static bool check_attestation(struct reader *reader)
{
    struct attested *record = &reader->record;

    if (attested_need(record, "ta_attestation.version", NODE_STRING) == NULL)
        return false;
    if (!says(reader, "ta_attestation.version", "0.1")) {
        reader->logs->skipped++;
        return true;
    }
    return attested_need(record, "ta_attestation.intent_eval", NODE_OBJECT) != NULL &&
           attested_need(record, "ta_attestation.normative_signals", NODE_OBJECT) != NULL &&
           attested_need(record, "ta_attestation.composite_signals", NODE_OBJECT) != NULL;
}

static bool check_succession(struct reader *reader, int64_t at)
{
    struct attested *record = &reader->record;
    struct digest previous;

    if (says(reader, "action.action_type", "GENESIS"))
        return attested_deny(record, RULE_TRAJECTORY_GENESIS_INVALID,
                             "only a chain's first record may be GENESIS");
    if (!attested_fingerprint(record, "previous_state", &previous))
        return false;
    if (!digest_equal(&previous, &reader->state))
        return attested_deny(record, RULE_TRAJECTORY_STATE_MISMATCH,
                             "previous_state is not the current_state of the record before");
    if (at <= reader->at)
        return attested_deny(record, RULE_TRAJECTORY_TIME_NOT_RISING,
                             "it is no later than the record before");
    return check_attestation(reader);
}

static bool take_trajectory_record(struct reader *reader)
{
    struct attested *record = &reader->record;
    struct intent_logs *logs = reader->logs;
    struct digest agent, chain;
    int64_t at = 0;
    bool first;

    if (!name_chain(reader, &agent, &chain) || !read_time(record, &at))
        return false;
    first = !digest_equal(&chain, &reader->chain);
    if (!first && at_seal(reader))
        return attested_deny(record, RULE_TRAJECTORY_SEAL_MISMATCH,
                             "it comes after the record at which its chain was sealed");
    if ((first && !begin_chain(reader, &agent, &chain)) ||
        !attested_check_signatures(record, &reader->key, logs->keys) ||
        !check_link(reader, "sequence") || (!first && !check_succession(reader, at)) ||
        !check_place(reader) || attested_need(record, "current_state", NODE_OBJECT) == NULL ||
        !attested_fingerprint(record, "current_state", &reader->state))
        return false;
    reader->at = at;
    reader->seals_met += at_seal(reader);
    logs->trajectory_records++;
    logs->in_custody += says(reader, "action.details.key_custody", "proxy");
    return true;
}

/* An empty file says nothing, so it is the same as none. */
static void check_listing(const struct digest *digest, bool empty, const struct node *listed,
                          struct finding *finding)
{
    const char *cause = "the manifest lists this file, but it is missing or empty";
    char text[DIGEST_TEXT_SIZE];

    if (listed != NULL ? node_is(listed, digest_format(digest, text)) : empty)
        return;
    if (listed == NULL)
        cause = "the manifest does not list this file";
    else if (!empty)
        cause = "it is not the file that the manifest lists, byte for byte: it was cut, changed, "
                "or fetched at another time";
    finding_set(finding, RULE_ATTESTATION_FILE_MISMATCH, FINDING_NO_ENTRY, "%s", cause);
}

/* The file is read once, so the lines that are judged are those that are hashed. That it is not
 * the listed file takes the place of any other finding. */
static void read_lines(struct reader *reader, struct source *lines, bool (*take)(struct reader *),
                       const struct node *listed)
{
    bool judging = listed != NULL && reader->logs->error == 0, empty = true;
    struct hasher hasher;
    struct digest digest;
    const char *line;
    size_t len;

    hasher_start(&hasher);
    while (lines != NULL && source_line(lines, &line, &len)) {
        hasher_add(&hasher, line, len);
        empty = false;
        judging = judging && attested_read(&reader->record, line, len - (line[len - 1] == '\n')) &&
                  take(reader);
    }
    digest = hasher_end(&hasher);
    check_listing(&digest, empty, listed, reader->logs->finding);
}

bool intent_logs_read(struct intent_logs *logs, enum export_file file, struct source *lines,
                      const struct node *listed)
{
    struct reader reader = {.logs = logs,
                            .record.finding = logs->finding,
                            .begun = {.key_size = DIGEST_BYTES, .item_size = DIGEST_BYTES}};

    logs->seals.key_size = DIGEST_BYTES;
    logs->seals.item_size = sizeof(struct seal);
    if (logs->digests != NULL && fflush(logs->digests) != 0)
        return false;
    read_lines(&reader, lines, file == FILE_FLIGHT ? take_flight_record : take_trajectory_record,
               listed);
    if (file == FILE_TRAJECTORIES && logs->finding->rule == RULE_NONE &&
        reader.seals_met != logs->seals.count)
        finding_set(logs->finding, RULE_TRAJECTORY_SEAL_MISMATCH, FINDING_NO_ENTRY,
                    "it lacks a record at which the flight recorder says that a chain was sealed");
    attested_free(&reader.record);
    key_free(&reader.key);
    hashmap_free(&reader.begun);
    errno = logs->error;
    return logs->error == 0 && (lines == NULL || lines->error[0] == '\0');
}

void intent_logs_close(struct intent_logs *logs)
{
    if (logs->digests != NULL)
        (void)fclose(logs->digests);
    logs->digests = NULL;
}

void intent_logs_free(struct intent_logs *logs)
{
    intent_logs_close(logs);
    hashmap_free(&logs->seals);
}
