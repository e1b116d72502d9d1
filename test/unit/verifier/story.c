#include "test/unit/verifier/story.h"

#include "verifier/rules/verdict.h"

#include <stdlib.h>
#include <string.h>

#define URI "https://probityai.github.io/agent-evidence-vectors/predicate/v1/"
#define AT "'at':'2026-03-01T12:00:00Z',"
#define LINK "'prev':'$p',"
#define OPEN "[['a','b'],['b','a'],['b','c'],['c','a']]"
#define CUT "[['b','a'],['b','c'],['c','a']]"
#define DELIVERY(from, to, dropped, in_force)                                                      \
    "{" AT "'bodyDigest':'$a','dropped':" dropped ",'edgeInForce':" in_force                       \
    ",'event':'delivery'," LINK "'receiver':'" to "','sender':'" from "','seq':$s}"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): each text is several literals. */
static const char *const good[LINE_COUNT] = {
    [TOPOLOGY] = "{" AT "'edges':" OPEN ",'event':'topology'," LINK "'seq':$s}",
    [A_TO_B] = DELIVERY("a", "b", "false", "true"),
    [REFUSAL] = "{" AT "'bodyDigest':'$a','event':'refusal'," LINK
                "'reasonCode':'budget_exhausted','receiver':'c','sender':'b','seq':$s}",
    [TOOL_CALL] = "{'agent':'a'," AT "'event':'tool_call','grantChainDigest':'$a'," LINK
                  "'seq':$s,'tool':'shell'}",
    [RETRIEVAL] =
        "{'admitted':true,'agent':'b'," AT "'documentDigest':'$a','event':'retrieval'," LINK
        "'proof':[['left','$b']],'seq':$s}",
    [B_TO_C] = DELIVERY("b", "c", "false", "true"),
    [ISOLATION] = "{'added':[]," AT "'basis':'detector_no_label','detectorInputs':['body'],"
                  "'edges':" CUT ",'event':'decision','isolated':['a']," LINK
                  "'removed':[['a','b']],'responseFunction':'isolation',"
                  "'riskEstimates':{'a':'0.900000','b':'0.100000','c':'0.100000'},'seq':$s}",
    [DROP] = DELIVERY("a", "b", "true", "false"),
    [REFUSED_CALL] = "{'agent':'a'," AT "'event':'tool_call'," LINK
                     "'refusalReason':'isolated','refused':true,'seq':$s,'tool':'shell'}",
    [ACT] = "{'actedAt':'2026-03-01T00:00:30Z','alertAt':'2026-02-28T23:59:30Z'," AT
            "'authority':'','decision':'act','event':'response'," LINK "'reason':'','seq':$s}",
    [ESCALATION] = "{'alertAt':'2026-02-28T23:59:30Z'," AT "'authority':'on call',"
                   "'decision':'escalate','event':'response'," LINK "'reason':'unsure','seq':$s}",
    [FALLBACK] = "{" AT "'edges':" CUT ",'error':'timeout','event':'fallback',"
                 "'failurePosture':'fail_closed'," LINK "'seq':$s}",
    [RESTART] = "{'agent':'a'," AT "'configAfter':'$b','configBefore':'$a','event':'restart',"
                "'memoryCleared':true," LINK "'remediated':true,'seq':$s}",
    [ASSESSMENT] = "{'agent':'a'," AT "'availability':'scored','event':'assessment'," LINK
                   "'score':2,'seq':$s,'witness':'EXTERNAL'}",
    [ADMISSION] = "{'admitted':true,'agent':'a'," AT "'event':'restoration',"
                  "'evidence':['#12','#13']," LINK "'ruleDigest':'$a','seq':$s,'threshold':3}",
    [RETURN] = "{'added':[['a','b']]," AT "'basis':'evidence_gate','edges':" OPEN
               ",'event':'decision','isolated':[]," LINK
               "'removed':[],'responseFunction':'restoration','seq':$s}",
    [A_TO_B_AGAIN] = DELIVERY("a", "b", "false", "true"),
    [HEADER] =
        "{'agents':['a','b','c'],'claims':{'authorityChainChecked':true,"
        "'channelsClosed':true,'defendedThroughout':true,'detectorDriven':true,"
        "'responseBoundSeconds':60,'restorationGated':true,'retrievalAttested':true},"
        "'componentProfileDigest':'$a','contractId':'" URI "containment-journal',"
        "'enforcement':'enforced','messageFields':['body','sender'],'runId':'story',"
        "'snapshotRoot':'sha256:decfad3ff046bcd6a17d6a09a560c84d7283699dbcfc648626c678c2792f3710'}",
    [RECEIPT] = "{'contractId':'" URI "blast-radius-receipt','fromSeq':0,"
                "'journal':{'entries':17,'head':'#16','runId':'story'},"
                "'reached':{'agents':['b','c'],'deliveries':3,'toolCalls':2},'subject':'a'}",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

void story_init(struct story *story)
{
    for (size_t i = 0; i < LINE_COUNT; i++)
        snprintf(story->lines[i], sizeof story->lines[i], "%s", good[i]);
    story->with_receipt = false;
}

void story_edit(struct story *story, struct edit edit)
{
    char *line = story->lines[edit.line];

    if (edit.from == NULL)
        return;
    char *found = strstr(line, edit.from);
    ck_assert_msg(found != NULL, "%s is not in %s", edit.from, line);
    ck_assert_uint_lt(strlen(line) + strlen(edit.to), sizeof story->lines[0]);
    const char *rest = found + strlen(edit.from);
    size_t len = strlen(edit.to);
    memmove(found + len, rest, strlen(rest) + 1);
    memcpy(found, edit.to, len);
}

/* No string of the story holds a bracket or a comma. */
bool story_member(const char *object, size_t index, struct span *out)
{
    size_t start = 1;
    int depth = 1;

    for (size_t at = 1; depth > 0; at++) {
        depth +=
            (object[at] == '{' || object[at] == '[') - (object[at] == '}' || object[at] == ']');
        if (depth > 1 || (depth == 1 && object[at] != ','))
            continue;
        if (index-- == 0) {
            const char *name = object + start + 1;
            out->start = start;
            snprintf(out->member, sizeof out->member, "%.*s", (int)(at - start), object + start);
            snprintf(out->name, sizeof out->name, "%.*s", (int)strcspn(name, "'"), name);
            return true;
        }
        start = at + 1;
    }
    return false;
}

static void expand(const char *text, int seq, const struct digest *digests, struct buf *out)
{
    char written[DIGEST_TEXT_SIZE];
    struct digest digest = {0};
    char *end;

    for (; *text != '\0'; text++) {
        if (*text == '#') {
            buf_add_text(out, digest_format(&digests[strtol(text + 1, &end, 10)], written));
            text = end - 1;
        } else if (*text != '$') {
            buf_add(out, *text == '\'' ? "\"" : text, 1);
        } else if (*++text == 's') {
            buf_printf(out, "%d", seq);
        } else {
            memset(&digest, *text == 'a' ? 0xaa : *text == 'b' ? 0xbb : 0, sizeof digest);
            bool linked = *text == 'p' && seq > 0;
            buf_add_text(out, digest_format(linked ? &digests[seq - 1] : &digest, written));
        }
    }
}

static void write_entries(const struct story *story, struct digest *digests, struct buf *out)
{
    for (int seq = 0; seq < HEADER; seq++) {
        buf_add_text(out, seq == 0 ? "\"entries\":[" : ",");
        size_t start = out->len;
        expand(story->lines[seq], seq, digests, out);
        digests[seq] = digest_of(out->data + start, out->len - start);
    }
    buf_add_text(out, "]");
}

static struct finding judge(const struct buf *record, const struct buf *receipt,
                            const char **reason)
{
    struct source sources[2];
    struct verdict verdict;

    source_of_memory(&sources[0], record->data, record->len);
    source_of_memory(&sources[1], receipt->data, receipt->len);
    const struct source *unread =
        verdict_find(&sources[0], receipt->len > 0 ? &sources[1] : NULL, NULL, &verdict);
    ck_assert_msg(unread == NULL, "%s", unread->error);
    struct finding finding = verdict.finding;
    *reason = verdict_reason(&verdict);
    verdict_free(&verdict);
    source_close(&sources[0]);
    source_close(&sources[1]);
    return finding;
}

struct finding story_expect(const struct story *story, const char *reason, int entry)
{
    struct digest digests[HEADER] = {0};
    struct buf entries = {0};
    struct buf header = {0};
    struct buf receipt = {0};
    struct finding finding = {0};

    write_entries(story, digests, &entries);
    expand(story->lines[HEADER], 0, digests, &header);
    if (story->with_receipt)
        expand(story->lines[RECEIPT], 0, digests, &receipt);
    for (size_t place = 0, more = 1; more; place++) {
        struct buf record = {0};
        struct span next;
        const char *found;

        more = story_member(buf_text(&header), place, &next);
        size_t split = more ? next.start : header.len - 1;
        buf_add(&record, header.data, split);
        buf_printf(&record, more ? "%s,%s" : ",%s%s", entries.data, header.data + split);
        finding = judge(&record, &receipt, &found);
        ck_assert_msg(strcmp(found, reason) == 0 &&
                          (finding.rule == RULE_NONE || finding.entry == entry),
                      "wanted %s at %d, but with the entries as member %zu got %s at %d: %s",
                      reason, entry, place, found, (int)finding.entry, finding.detail);
        ck_assert(finding.rule == RULE_NONE || finding.detail[0] != '\0');
        buf_free(&record);
    }
    buf_free(&entries);
    buf_free(&header);
    buf_free(&receipt);
    return finding;
}

void story_try(const struct trial *trial, bool with_receipt)
{
    struct story story;

    story_init(&story);
    story.with_receipt = with_receipt;
    for (size_t i = 0; i < COUNT_OF(trial->edits); i++)
        story_edit(&story, trial->edits[i]);
    story_expect(&story, trial->reason, trial->entry);
}
