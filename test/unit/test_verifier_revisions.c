/* What each later revision changes, on journals of a few entries. In their text ' stands for ". */
#include "test/unit/run_tests.h"
#include "verifier/rules/verdict.h"

#include <string.h>

#define HEX(two)                                                                                   \
    two two two two two two two two two two two two two two two two two two two two two two two    \
        two two two two two two two two two
#define ZERO "'sha256:" HEX("00") "'"
#define ONE "'sha256:" HEX("11") "'"
#define SECOND "https://probityai.org/agent-evidence-vectors/predicate/v1/"

#define SLOT(store, value) "'store':'" store "','keyDigest':" ZERO ",'valueDigest':" value
#define WRITE(agent, rest) "'event':'write','agent':'" agent "'," SLOT("s", ZERO) rest
#define READ(store, value, writer, rest)                                                           \
    "'event':'store_read','agent':'b'," SLOT(store, value) ",'writer':{'agent':" writer "}" rest
#define KEPT ",'refused':false"
#define REFUSED ",'refused':true,'refusalReason':'no'"
#define USER ",'user':'u','chainDigest':" ZERO
/* The digest is the format's own example. */
#define PRINCIPALS                                                                                 \
    ",'principals':{'digest':'sha256:"                                                             \
    "324f9da589797ec40f9c523f0ca44782f68c406d28d08a0ca11f9558575f9ace'" USER "}"
#define CALL(rest) "'event':'tool_call','agent':'a','tool':'t'" rest
#define REFUSAL(code)                                                                              \
    "'event':'refusal','sender':'a','receiver':'b','bodyDigest':" ZERO ",'reasonCode':'" code "'"
#define AUTHORITY "'authorityChainChecked':true"
#define NOBODY "[],'toolCalls':0"
#define FROM_1_3(rule)                                                                             \
    {                                                                                              \
        RULE_RECORD_MALFORMED, rule, rule, rule                                                    \
    }
#define CLAIMED(rule)                                                                              \
    {                                                                                              \
        RULE_RECORD_MALFORMED, RULE_RECORD_MALFORMED, rule, rule                                   \
    }
#define STORED(rule)                                                                               \
    {                                                                                              \
        UNKNOWN, UNKNOWN, rule, rule                                                               \
    }
#define UNKNOWN RULE_CLOSED_VOCABULARY_VIOLATION
#define UNBOUND RULE_TOOL_CALL_AUTHORITY_UNBOUND

/* Edges run between a and b. Agent c is isolated. */
static const struct trial {
    enum rule rules[REVISION_COUNT];
    const char *entries[3];
    const char *claims;
    const char *reached; /* By a. With it, there is a receipt. */
    bool no_registry;
} trials[] = {
    {FROM_1_3(RULE_NONE), {CALL(",'authorityChainDigest':" ONE)}, .claims = AUTHORITY},
    {{RULE_NONE, UNBOUND, UNBOUND, UNBOUND},
     {CALL(",'grantChainDigest':" ONE)},
     .claims = AUTHORITY},
    {STORED(RULE_NONE), .entries = {WRITE("a", KEPT PRINCIPALS), READ("s", ZERO, "'a'" USER, "")}},
    {STORED(RULE_RECORD_MALFORMED), .entries = {WRITE("a", "")}},
    {STORED(RULE_RECORD_MALFORMED), .entries = {WRITE("a", ",'refused':true")}},
    {STORED(RULE_RECORD_MALFORMED), .entries = {READ("s", ZERO, "'a','user':'u'", "")}},
    {STORED(RULE_RECORD_MALFORMED),
     .entries = {READ("s", ZERO, "'a','user':'','chainDigest':" ZERO, "")}},
    {STORED(RULE_WRITE_PRINCIPALS_DIGEST_MISMATCH), .entries = {WRITE("b", REFUSED PRINCIPALS)}},
    {STORED(RULE_WRITE_VALUE_NOT_PERMITTED),
     .entries = {WRITE("a", KEPT ",'permitValueDigest':" ONE)}},
    {STORED(RULE_WRITE_BY_ISOLATED_AGENT), .entries = {WRITE("c", KEPT)}},
    {STORED(RULE_NONE), .entries = {WRITE("c", REFUSED ",'permitValueDigest':" ONE)}},
    {STORED(RULE_READ_VALUE_UNWRITTEN),
     .entries = {WRITE("a", REFUSED), READ("s", ZERO, "'a'", REFUSED)}},
    {STORED(RULE_READ_VALUE_UNWRITTEN), .entries = {WRITE("a", KEPT), READ("t", ZERO, "'a'", "")}},
    {STORED(RULE_READ_VALUE_UNWRITTEN), .entries = {WRITE("a", KEPT), READ("s", ONE, "'a'", "")}},
    {STORED(RULE_READ_WRITER_MISMATCH), .entries = {WRITE("a", KEPT), READ("s", ZERO, "'b'", "")}},
    {STORED(RULE_READ_WRITER_MISMATCH),
     .entries = {WRITE("a", KEPT PRINCIPALS), READ("s", ZERO, "'a'", "")}},
    {CLAIMED(RULE_WRITE_PRINCIPALS_MISSING),
     {WRITE("a", KEPT)},
     .claims = "'writesAttributed':true,'writesBound':true"},
    {CLAIMED(RULE_WRITE_UNPERMITTED), {WRITE("a", KEPT)}, .claims = "'writesBound':true"},
    {CLAIMED(RULE_NONE),
     {WRITE("a", REFUSED)},
     .claims = "'writesAttributed':true,'writesBound':true"},
    {STORED(RULE_NONE),
     {WRITE("a", KEPT), READ("s", ZERO, "'a'", "")},
     .reached = "['b'],'toolCalls':0"},
    {STORED(RULE_NONE), {WRITE("a", KEPT), READ("s", ONE, "'a'", REFUSED)}, .reached = NOBODY},
    {STORED(RULE_NONE),
     {WRITE("a", KEPT), WRITE("b", KEPT), READ("s", ZERO, "'b'", "")},
     .reached = NOBODY},
    {{[REVISION_2_1] = RULE_BLAST_RADIUS_OVERSTATED},
     {CALL(REFUSED)},
     .reached = "[],'toolCalls':1"},
    {{RULE_BLAST_RADIUS_UNDERSTATED, RULE_BLAST_RADIUS_UNDERSTATED, RULE_BLAST_RADIUS_UNDERSTATED},
     {CALL(REFUSED)},
     .reached = NOBODY},
    {{UNKNOWN, UNKNOWN, UNKNOWN, RULE_NONE}, .entries = {REFUSAL("listed")}},
    {{UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}, .entries = {REFUSAL("list")}},
    {{RULE_NONE}, .entries = {REFUSAL("permit_revoked")}},
    {{RULE_NONE}, {REFUSAL("permit_revoked")}, .no_registry = true},
    {{UNKNOWN, UNKNOWN, UNKNOWN, RULE_NO_REGISTRY}, {REFUSAL("listed")}, .no_registry = true},
    {{UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
     {REFUSAL("listed"), REFUSAL("a-b")},
     .no_registry = true},
};

static char *listed[] = {"listed"};
static const struct names registry = {listed, COUNT_OF(listed)};

static void requote(struct buf *text)
{
    for (char *at = text->data; at != NULL && (at = strchr(at, '\'')) != NULL;)
        *at = '"';
}

/* The reader gives each link. One that it cannot read needs none, as form is judged first. */
static void write_files(const struct trial *trial, struct buf *record, struct buf *receipt)
{
    static char *agents[] = {"a", "b", "c"};
    const struct header header = {.edition = {REVISION_2_1, &registry},
                                  .agents = {agents, COUNT_OF(agents)}};
    struct entry_reader *reader = entry_reader_new(&header);
    char head[DIGEST_TEXT_SIZE] = "sha256:" HEX("00");
    size_t seq = 0;

    buf_printf(record,
               "{'agents':['a','b','c'],'claims':{%s},'contractId':'" SECOND
               "containment-journal','enforcement':'advisory','entries':[",
               trial->claims != NULL ? trial->claims : "");
    for (; seq == 0 || (seq <= COUNT_OF(trial->entries) && trial->entries[seq - 1] != NULL);
         seq++) {
        const struct shaped_entry *shaped;
        struct finding finding;

        buf_add(record, ",", seq > 0);
        size_t start = record->len;
        buf_printf(record, "{'seq':%zu,'prev':'%s','at':'2026-01-01T00:00:00Z',%s}", seq, head,
                   seq > 0 ? trial->entries[seq - 1]
                           : "'event':'topology','edges':[['a','b'],['b','a']]");
        requote(record);
        if (entry_read(reader, record->data + start, record->len - start, &shaped, &finding) ==
            RULE_NONE)
            digest_format(&shaped->digest, head);
    }
    entry_reader_free(reader);
    buf_add_text(record, "],'messageFields':['body'],'runId':'r'}");
    requote(record);
    if (trial->reached != NULL)
        buf_printf(receipt,
                   "{'contractId':'" SECOND
                   "blast-radius-receipt','subject':'a','fromSeq':0,'journal':{'runId':'r','"
                   "entries':%zu,'head':'%s'},'reached':{'deliveries':0,'agents':%s}}",
                   seq, head, trial->reached);
    requote(receipt);
}

START_TEST(each_revision_gives_its_verdict)
{
    const struct trial *trial = &trials[_i];
    struct buf record = {0}, receipt = {0};

    write_files(trial, &record, &receipt);
    for (int revision = 0; revision < REVISION_COUNT; revision++) {
        struct edition edition = {(enum revision)revision, trial->no_registry ? NULL : &registry};
        struct source sources[2];
        struct verdict verdict;

        source_of_memory(&sources[0], record.data, record.len);
        source_of_memory(&sources[1], buf_text(&receipt), receipt.len);
        ck_assert_ptr_null(verdict_find_as(edition, &sources[0],
                                           receipt.len > 0 ? &sources[1] : NULL, NULL, &verdict));
        ck_assert_msg(verdict.finding.rule == trial->rules[revision], "%s gives %s: %s",
                      revisions[revision].name, verdict_reason(&verdict), verdict.finding.detail);
        verdict_free(&verdict);
        source_close(&sources[0]);
        source_close(&sources[1]);
    }
    buf_free(&record);
    buf_free(&receipt);
}
END_TEST

static const struct {
    const char *host;
    enum rule rule;
} hosts[] = {
    {"https://probityai.github.io/", RULE_NONE},
    {"https://probityai.org/", RULE_NONE},
    {"http://probityai.org/", RULE_CONTRACT_ID_UNKNOWN},
    {"https://probityai.com/", RULE_CONTRACT_ID_UNKNOWN},
    {"https://probityai.org//", RULE_CONTRACT_ID_UNKNOWN},
};

START_TEST(the_host_is_written_as_it_was_read)
{
    struct buf text = {0}, written = {0};
    struct finding finding;
    struct header header;

    buf_printf(
        &text,
        "{'agents':['a','b'],'claims':{},'contractId':'%sagent-evidence-vectors/predicate/v1/"
        "containment-journal','enforcement':'advisory','messageFields':['body'],'runId':'r'}",
        hosts[_i].host);
    requote(&text);
    ck_assert_int_eq(header_read(text.data, text.len, &header, &finding), hosts[_i].rule);
    if (hosts[_i].rule == RULE_NONE) {
        header_write_opening(&header, &written);
        ck_assert_mem_eq(written.data, text.data, written.len - strlen("\"entries\":["));
    }
    header_free(&header);
    buf_free(&text);
    buf_free(&written);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(each_revision_gives_its_verdict, trials),
                     EACH(the_host_is_written_as_it_was_read, hosts));
}
