/* Parts: a record and, if there is a second, its receipt. They are judged as they come, and then
 * under every revision with the chain linked anew, since no mutation would keep a chain whole. */
#include "journal/emit.h"
#include "test/fuzz/fuzz.h"
#include "verifier/rules/history.h"
#include "verifier/rules/verdict.h"

#include <string.h>

enum {
    WINDOW_BYTES = 1 << 17 /* What a source reads of a file at first. */
};

static bool begin(void *context, const struct header *header)
{
    *(const struct header **)context = header;
    return true;
}

static bool check_entry(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    struct buf text = {0};
    struct digest digest;

    entry_write(&shaped->entry, *(const struct header **)context, &text);
    digest = digest_of(text.data, text.len);
    CHECK(same_bytes(&text, shaped->canonical, shaped->canonical_len));
    CHECK(digest_equal(&digest, walk_head(walk)));
    buf_free(&text);
    return true;
}

/* The rule broken, or RULE_COUNT for no verdict. `truth` gets the receipt that the record gives. */
static enum rule judge(enum revision revision, struct source *record, const struct buf *receipt,
                       struct buf *truth)
{
    static char *codes[] = {"budget_exhausted", "own_code"};
    static const struct names registry = {codes, COUNT_OF(codes)};
    const struct edition edition = {revision, revision == REVISION_1_3 ? NULL : &registry};
    const struct header *header;
    const struct record_observer checker = {begin, check_entry, &header, NULL};
    struct history history = {0};
    const struct record_observer observer = history_observer(&history, &checker);
    struct verdict verdict = {0};
    struct source second;
    enum rule rule = RULE_COUNT;

    source_of_memory(&second, receipt->data, receipt->len);
    if (!verdict_find_as(edition, record, receipt->len > 0 ? &second : NULL, &observer, &verdict))
        rule = verdict.finding.rule;
    CHECK(rule != RULE_NO_MEMORY);
    if (rule == RULE_NONE) {
        struct list isolations = {0}, receivers = {0};

        history_list_isolations(&history, &isolations);
        history_list_isolated_receivers(&history, &receivers);
    }
    if (rule != RULE_COUNT && verdict.receipt_judged && truth != NULL &&
        verdict.receipt.from_seq >= 0 && verdict.receipt.from_seq < verdict.receipt.entries)
        blast_receipt_write(&verdict.receipt, &verdict.record.header, truth);
    history_free(&history);
    verdict_free(&verdict);
    source_close(&second);
    source_close(record);
    return rule;
}

static enum rule judge_text(enum revision revision, const struct buf *record,
                            const struct buf *receipt, struct buf *truth)
{
    struct source source;

    source_of_memory(&source, record->data, record->len);
    return judge(revision, &source, receipt, truth);
}

/* The verdict must not depend on where the window on a file ends. */
static void check_window(const struct buf *record, const struct buf *receipt, enum rule rule)
{
    const struct digest chance = digest_of(record->data, record->len);
    struct buf padded = {0};
    struct source source;

    if (chance.bytes[0] % 8 != 0 || record->data[0] != '{')
        return;
    buf_printf(&padded, "%*s", WINDOW_BYTES - (int)(record->len * chance.bytes[1] / 256), "");
    buf_add(&padded, record->data, record->len);
    source_open(&source, as_file(&padded));
    CHECK(judge(REVISION_2_1, &source, receipt, NULL) == rule);
    buf_free(&padded);
}

static void set(cJSON *object, const char *name, cJSON *value)
{
    if (cJSON_IsObject(object) && cJSON_GetObjectItemCaseSensitive(object, name) != NULL)
        cJSON_ReplaceItemInObjectCaseSensitive(object, name, value);
    else
        cJSON_Delete(value);
}

static void relink(struct buf *text)
{
    cJSON *record = is_json(text) ? cJSON_Parse(text->data) : NULL;
    const cJSON *entries = cJSON_GetObjectItemCaseSensitive(record, "entries");
    char prev[DIGEST_TEXT_SIZE];
    struct digest head = {0};
    cJSON *entry;
    int seq = 0;

    if (record == NULL)
        return;
    cJSON_ArrayForEach (entry, entries) {
        set(entry, "seq", cJSON_CreateNumber(seq++));
        set(entry, "prev", cJSON_CreateString(digest_format(&head, prev)));
        if (!canonical_digest(entry, &head))
            break;
    }
    buf_clear(text);
    emit_canonical(text, NULL, record);
    cJSON_Delete(record);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct buf *record = &parts[0], *receipt = &parts[1];

    (void)count;
    check_window(record, receipt, judge_text(REVISION_2_1, record, receipt, NULL));
    relink(record);
    for (enum revision revision = 0; revision < REVISION_COUNT; revision++) {
        struct buf truth = {0};

        judge_text(revision, record, receipt, &truth);
        CHECK(truth.len == 0 || judge_text(revision, record, &truth, NULL) == RULE_NONE);
        buf_free(&truth);
    }
}
