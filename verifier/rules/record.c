/* The first pass goes through the whole text: it sets the header's members aside, and judges the
 * entries if enough of the header came before them. The entries are read again only when
 *  - agents, claims or enforcement came after them;
 *  - something assumed of the later members was wrong (provisional.h); or
 *  - a restoration cites an entry of a kind that the walk does not remember.
 * Rules up to topology_missing are asked of the whole file, so a pass goes on after a finding and
 * keeps the first one of the lowest rule. */
#include "verifier/rules/record.h"

#include "verifier/base/hashmap.h"
#include "verifier/rules/provisional.h"

enum {
    HEADER_LIMIT = 2 * SCAN_MAX_NODES /* Bytes; a node takes at least two. */
};

/* One reading of the entries. */
struct pass {
    struct entry_reader *reader; /* NULL when the entries are only scanned. */
    struct walk *walk;
    struct provisional_header provisional;
    bool is_provisional;
    struct chain chain;
    struct finding finding;
};

struct reading {
    struct edition edition;
    struct source *source;
    const struct record_observer *observer;
    struct record_outcome *out;
    struct buf header_text; /* The record's object without its entries, and not yet closed. */
    bool has_entries;
    uint64_t entries_offset;
    struct hashmap cited; /* Evidence that the walk could not resolve by itself. */
    bool cited_known;     /* An earlier pass has filled `cited`. */
    struct pass pass;
};

/* True when the rule would take the finding's place. */
static bool outranks(enum rule rule, const struct finding *finding)
{
    return rule != RULE_NONE && (finding->rule == RULE_NONE || rule < finding->rule);
}

static void keep(struct finding *kept, const struct finding *found)
{
    if (outranks(found->rule, kept))
        *kept = *found;
}

static void keep_record_fault(struct reading *reading, enum rule rule, const char *cause)
{
    if (outranks(rule, &reading->out->finding))
        finding_set(&reading->out->finding, rule, FINDING_NO_ENTRY, "%s", cause);
}

/* A pass over the entries */

static void end_pass(struct pass *pass)
{
    entry_reader_free(pass->reader);
    walk_free(pass->walk);
    provisional_free(&pass->provisional);
    *pass = (struct pass){0};
}

static void begin_pass(struct reading *reading, bool is_provisional)
{
    const struct record_observer *observer = reading->observer;
    const struct header *header = &reading->out->header;
    struct pass *pass = &reading->pass;

    end_pass(pass);
    provisional_init(&pass->provisional, header);
    pass->is_provisional = is_provisional;
    pass->chain = chain_empty();
    pass->reader = entry_reader_new(header);
    pass->walk = walk_new(is_provisional ? &pass->provisional.header : header);
    while (observer != NULL && observer->begin(observer->context, header))
        observer = observer->next;
    if (pass->reader == NULL || pass->walk == NULL || observer != NULL)
        finding_no_memory(&pass->finding);
}

/* These two return false when memory runs out. */

static bool walk_entry(struct reading *reading, const struct shaped_entry *shaped)
{
    const struct record_observer *observer = reading->observer;
    struct pass *pass = &reading->pass;

    if (pass->is_provisional)
        provisional_fit(&pass->provisional, &shaped->entry);
    if (walk_check(pass->walk, &shaped->entry, &pass->finding) != RULE_NONE)
        return true;
    if (!walk_advance(pass->walk, shaped) ||
        (hashmap_find(&reading->cited, &shaped->digest) != NULL &&
         !walk_remember(pass->walk, shaped)))
        return false;
    while (observer != NULL && observer->entry(observer->context, shaped, pass->walk))
        observer = observer->next;
    return observer == NULL;
}

static bool note_citations(struct reading *reading, const struct entry *entry)
{
    if (reading->pass.finding.rule != RULE_RESTORATION_EVIDENCE_UNRESOLVED ||
        reading->cited_known || entry->event != EVENT_RESTORATION || !entry->admitted)
        return true;
    if (!hashmap_reserve(&reading->cited, entry->evidence_count))
        return false;
    for (size_t i = 0; i < entry->evidence_count; i++)
        hashmap_put(&reading->cited, &entry->evidence[i]);
    return true;
}

static void judge_shaped(struct reading *reading, const struct shaped_entry *shaped)
{
    struct pass *pass = &reading->pass;
    struct finding found;
    bool enough_memory = true;

    if (pass->finding.rule == RULE_NONE)
        enough_memory = walk_entry(reading, shaped);
    else if (outranks(RULE_CHAIN_SEQ_GAP, &pass->finding) &&
             chain_check(&pass->chain, &shaped->entry, &found) != RULE_NONE)
        keep(&pass->finding, &found);
    chain_advance(&pass->chain, shaped);
    if (!enough_memory || !note_citations(reading, &shaped->entry))
        finding_no_memory(&pass->finding);
}

/* Judges the next entry, by those rules that can still change the outcome. */
static bool take_entry(struct reading *reading, int64_t place)
{
    struct source *source = reading->source;
    const struct scanner *scanner = &source->scanner;
    struct pass *pass = &reading->pass;
    const bool reads = pass->reader != NULL && outranks(RULE_RECORD_MALFORMED, &pass->finding);
    size_t len;
    const char *ahead = source_ahead(source, &len);
    const struct shaped_entry *shaped = reads ? entry_read_plain(pass->reader, ahead, len) : NULL;
    struct finding found;

    if (shaped != NULL) {
        source_skip(source, shaped->canonical_len);
        judge_shaped(reading, shaped);
        return true;
    }
    if (!source_value(source, 2))
        return false;
    if (!reads) {
        if (scanner->flaw != FLAW_NONE && outranks(RULE_RECORD_NOT_CANONICAL, &pass->finding))
            finding_set(&pass->finding, RULE_RECORD_NOT_CANONICAL, place, "%s", scanner->flaw_text);
    } else if (entry_read_scanned(pass->reader, scanner, &shaped, &found) == RULE_NONE) {
        judge_shaped(reading, shaped);
    } else {
        found.entry = place;
        keep(&pass->finding, &found);
    }
    return true;
}

/* Starts after the opening bracket. */
static bool read_entries(struct reading *reading)
{
    struct source *source = reading->source;
    int64_t place = 0;

    if (source_take(source, ']')) {
        keep_record_fault(reading, RULE_RECORD_MALFORMED, "\"entries\" should not be empty");
        return true;
    }
    do {
        if (!take_entry(reading, place++))
            return false;
    } while (source_take(source, ','));
    return source_take(source, ']') || source_not_json(source, "expected ',' or ']'");
}

static bool read_entries_again(struct reading *reading)
{
    begin_pass(reading, false);
    source_seek(reading->source, reading->entries_offset);
    return read_entries(reading);
}

/* The first pass, over the whole text */

static void try_early_header(struct reading *reading)
{
    struct buf *text = &reading->header_text;

    buf_add(text, "}", 1);
    if (text->failed)
        return;
    if (header_read_early(reading->edition, text->data, text->len, &reading->out->header))
        begin_pass(reading, true);
    text->data[--text->len] = '\0';
}

static bool read_entries_member(struct reading *reading)
{
    struct source *source = reading->source;
    bool repeated = reading->has_entries;

    reading->has_entries = true;
    if (repeated)
        keep_record_fault(reading, RULE_RECORD_NOT_CANONICAL,
                          "\"entries\" is repeated in one object");
    if (source_take(source, '[')) {
        reading->entries_offset = source_tell(source);
        if (!repeated)
            try_early_header(reading);
        return read_entries(reading);
    }
    if (!source_value(source, 1))
        return false;
    if (source->scanner.flaw != FLAW_NONE)
        keep_record_fault(reading, RULE_RECORD_NOT_CANONICAL, source->scanner.flaw_text);
    keep_record_fault(reading, RULE_RECORD_MALFORMED, "\"entries\" should be a list");
    return true;
}

/* Adds the value just scanned to the header's text. */
static bool set_aside(struct reading *reading, const char *separator)
{
    const struct scanner *scanner = &reading->source->scanner;
    size_t len = (size_t)(scanner->at - scanner->start);

    if (reading->header_text.len + len >= HEADER_LIMIT)
        return source_past_limit(reading->source,
                                 "the members outside \"entries\" are 32 MiB or longer");
    buf_add_text(&reading->header_text, separator);
    buf_add(&reading->header_text, scanner->start, len);
    return true;
}

static bool read_member(struct reading *reading)
{
    struct source *source = reading->source;

    if (source_peek(source) != '"')
        return source_not_json(source, SCAN_NO_KEY);
    if (!source_value(source, 1))
        return false;
    bool is_entries = node_is(source->scanner.nodes, "entries");
    if (!is_entries && !set_aside(reading, reading->header_text.len > 1 ? "," : ""))
        return false;
    if (!source_take(source, ':'))
        return source_not_json(source, "expected ':'");
    if (is_entries)
        return read_entries_member(reading);
    return source_value(source, 1) && set_aside(reading, ":");
}

static bool read_text(struct reading *reading)
{
    struct source *source = reading->source;

    buf_add(&reading->header_text, "{", 1);
    if (!source_start(source))
        return false;
    /* Any other value has no members, so it lacks a contractId just as {} does. */
    if (!source_take(source, '{'))
        return source_value(source, 0) && source_finish(source);
    if (source_take(source, '}'))
        return source_finish(source);
    do {
        if (!read_member(reading))
            return false;
    } while (source_take(source, ','));
    if (!source_take(source, '}'))
        return source_not_json(source, "expected ',' or '}'");
    return source_finish(source);
}

/* The outcome */

/* Puts the whole header in the place of the early one. */
static void judge_header(struct reading *reading)
{
    struct buf *text = &reading->header_text;
    struct finding found;

    header_free(&reading->out->header);
    buf_add(text, "}", 1);
    if (text->failed)
        finding_no_memory(&reading->out->finding);
    else if (header_read_shaped(reading->edition, text->data, text->len, &reading->out->header,
                                &found) != RULE_NONE)
        keep(&reading->out->finding, &found);
    if (!reading->has_entries)
        keep_record_fault(reading, RULE_RECORD_MALFORMED,
                          "\"entries\" is missing; it should be a list");
}

static bool first_pass_stands(const struct reading *reading)
{
    const struct pass *pass = &reading->pass;

    return !outranks(RULE_RECORD_MALFORMED, &pass->finding) ||
           (pass->reader != NULL &&
            provisional_was_right(&pass->provisional, &reading->out->header, pass->finding.rule));
}

static bool reread_entries_if_needed(struct reading *reading)
{
    if (!first_pass_stands(reading)) {
        hashmap_free(&reading->cited);
        if (!read_entries_again(reading))
            return false;
    }
    if (reading->pass.finding.rule != RULE_RESTORATION_EVIDENCE_UNRESOLVED)
        return true;
    reading->cited_known = true;
    return read_entries_again(reading);
}

static bool judge(struct reading *reading)
{
    struct record_outcome *out = reading->out;
    struct pass *pass = &reading->pass;

    if (!read_text(reading))
        return false;
    judge_header(reading);
    if (outranks(RULE_RECORD_MALFORMED, &out->finding) && !reread_entries_if_needed(reading))
        return false;
    keep(&out->finding, &pass->finding);
    out->chain = pass->chain;
    if (out->finding.rule == RULE_NONE)
        out->finding.rule = walk_check_claims(pass->walk, &out->header.claims, NULL, &out->finding);
    return true;
}

bool record_judge(struct source *source, const struct record_observer *observer,
                  struct record_outcome *out)
{
    return record_judge_as((struct edition){0}, source, observer, out);
}

bool record_judge_as(struct edition edition, struct source *source,
                     const struct record_observer *observer, struct record_outcome *out)
{
    struct reading reading = {
        .edition = edition,
        .source = source,
        .observer = observer,
        .out = out,
        .cited = {.key_size = sizeof(struct digest), .item_size = sizeof(struct digest)},
    };

    *out = (struct record_outcome){.finding.entry = FINDING_NO_ENTRY};
    bool judged = judge(&reading);
    end_pass(&reading.pass);
    hashmap_free(&reading.cited);
    buf_free(&reading.header_text);
    return judged;
}
