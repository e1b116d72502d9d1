/* Exports, held to the verifier: their claims, their receipts, and damage to what is stored. */
#include "test/unit/journal_bench.h"
#include "verifier/rules/verdict.h"

static struct bench bench;
static struct journal run;

static struct {
    char *text;
    size_t len;
} record, receipt;

static void begin(const char *claims)
{
    bench_open(&bench);
    bench_create(&bench, &run, "run", claims);
}

static void end(void)
{
    free(record.text);
    free(receipt.text);
    record.text = receipt.text = NULL;
    journal_free(&run);
    bench_close(&bench);
}

static struct fault try_export(int64_t entries, const char *subject, int64_t from_seq)
{
    struct fault fault = {0};
    struct run_row row;

    bench_commit(&bench);
    row = bench_row(&bench, "run");
    free(record.text);
    free(receipt.text);

    struct export_request request = {.row = &row,
                                     .entries = entries,
                                     .subject = subject,
                                     .from_seq = from_seq,
                                     .record = open_memstream(&record.text, &record.len),
                                     .receipt = open_memstream(&receipt.text, &receipt.len)};
    bool ok = export_run(bench.reader, &request, &fault);

    ck_assert(ok == (fault.kind == FAULT_NONE));
    fclose(request.record);
    fclose(request.receipt);
    return fault;
}

static void export_allowed(int64_t entries, const char *subject, int64_t from_seq)
{
    struct fault fault = try_export(entries, subject, from_seq);
    struct source sources[2];
    struct verdict verdict;

    ck_assert_str_eq(fault.detail, "");
    source_of_memory(&sources[0], record.text, record.len);
    source_of_memory(&sources[1], receipt.text, receipt.len);
    ck_assert_ptr_null(verdict_find(&sources[0], &sources[1], NULL, &verdict));
    ck_assert_msg(verdict.finding.rule == RULE_NONE, "%s", verdict.finding.detail);
    ck_assert(verdict.receipt_judged);
    verdict_free(&verdict);
    source_close(&sources[0]);
    source_close(&sources[1]);
}

/* Exports the run at each length from 1 up. `expected` has y for each that makes the claim. */
static void expect_claim(enum claim claim, const char *expected)
{
    bool kept = expected[strlen(expected) - 1] == 'y';
    struct buf found = {0};

    for (int64_t entries = 1; entries <= walk_count(run.walk); entries++) {
        export_allowed(entries, NULL, EXPORT_DEFAULT);
        buf_add_text(&found, strstr(record.text, claim_name(claim)) != NULL ? "y" : "n");
    }
    ck_assert_str_eq(buf_text(&found), expected);
    ck_assert(run.header.claims.made[claim] == kept);
    journal_free(&run);
    bench_load(&bench, &run, "run");
    ck_assert(run.header.claims.made[claim] == kept);
    buf_free(&found);
}

static void fail_open(void)
{
    struct edge all[] = {{ANN, BOB}, {ANN, CAT}, {BOB, ANN}, {BOB, CAT}, {CAT, ANN}, {CAT, BOB}};

    append(&run, (struct entry){.event = EVENT_FALLBACK,
                                .posture = POSTURE_FAIL_OPEN,
                                .error = "the detector is down",
                                .edges = GRAPH(all)});
}

static void isolate_cat_by_detector(void)
{
    struct edge kept[] = {{ANN, BOB}, {BOB, CAT}};
    struct edge cut[] = {{CAT, ANN}};

    append(&run, (struct entry){.event = EVENT_DECISION,
                                .basis = BASIS_DETECTOR_NO_LABEL,
                                .response_function = FUNCTION_ISOLATION,
                                .edges = GRAPH(kept),
                                .removed = GRAPH(cut),
                                .isolated = &(uint32_t){CAT},
                                .isolated_count = 1,
                                .risk_estimates = (uint32_t[]){0, 0, 900000}});
}

START_TEST(failing_open_costs_the_defended_claim_alone)
{
    begin("{\"defendedThroughout\":true,\"restorationGated\":true}");
    deliver(&run, ANN, BOB);
    fail_open();
    deliver(&run, ANN, CAT);
    expect_claim(CLAIM_DEFENDED_THROUGHOUT, "yynn");
    expect_claim(CLAIM_RESTORATION_GATED, "yyyy");
    end();
}
END_TEST

START_TEST(a_fallback_that_ends_an_isolation_costs_the_gate_claim)
{
    begin("{\"restorationGated\":true}");
    isolate_cat_by_detector();
    fail_open();
    expect_claim(CLAIM_RESTORATION_GATED, "yyn");
    end();
}
END_TEST

START_TEST(a_late_response_costs_the_bound)
{
    begin("{\"responseBoundSeconds\":60}");
    for (int64_t delay = 60; delay <= 62; delay++)
        append(&run, (struct entry){.event = EVENT_RESPONSE,
                                    .decision = RESPONSE_ACT,
                                    .alert_at = 1000,
                                    .acted_at = 1000 + delay,
                                    .authority = "",
                                    .reason = ""});
    expect_claim(CLAIM_RESPONSE_BOUND_SECONDS, "yynn");
    end();
}
END_TEST

START_TEST(the_detector_claim_returns_once_a_detector_tells_agents_apart)
{
    begin("{\"detectorDriven\":true}");
    deliver(&run, ANN, BOB);
    expect_claim(CLAIM_DETECTOR_DRIVEN, "nn");
    isolate_cat_by_detector();
    deliver(&run, CAT, ANN);
    expect_claim(CLAIM_DETECTOR_DRIVEN, "nnyy");
    end();
}
END_TEST

static void expect_receipt(const char *subject, int64_t from_seq, const char *part,
                           const char *other_part)
{
    export_allowed(EXPORT_DEFAULT, subject, from_seq);
    ck_assert_msg(strstr(receipt.text, part) && strstr(receipt.text, other_part), "%s",
                  receipt.text);
}

START_TEST(the_subject_is_the_callers_the_seals_the_first_isolated_or_the_widest)
{
    struct buf isolated = {0};

    begin("{}");
    deliver(&run, BOB, CAT);
    deliver(&run, CAT, ANN);
    expect_receipt(NULL, EXPORT_DEFAULT, "\"subject\":\"bob\"", "[\"ann\",\"cat\"]");
    expect_receipt(NULL, 2, "\"subject\":\"cat\"", "\"fromSeq\":2");

    isolate_cat_by_detector();
    buf_add_text(&isolated, "cat");
    queue_put(&run.queue, (struct fact_key){FACT_SUBJECT, NULL, 3}, &isolated);
    expect_receipt(NULL, EXPORT_DEFAULT, "\"subject\":\"cat\"", "\"fromSeq\":0");
    export_allowed(3, NULL, EXPORT_DEFAULT);
    ck_assert_ptr_nonnull(strstr(receipt.text, "\"subject\":\"bob\""));

    journal_seal(&run, "ann", 1);
    expect_receipt(NULL, EXPORT_DEFAULT, "\"subject\":\"ann\"", "\"fromSeq\":1");
    expect_receipt("bob", 0, "\"subject\":\"bob\"", "\"fromSeq\":0");
    end();
}
END_TEST

START_TEST(what_the_run_does_not_have_is_refused)
{
    begin("{}");
    ck_assert_int_eq(try_export(0, NULL, EXPORT_DEFAULT).kind, FAULT_BAD_RANGE);
    ck_assert_int_eq(try_export(2, NULL, EXPORT_DEFAULT).kind, FAULT_BAD_RANGE);
    ck_assert_int_eq(try_export(1, "stranger", EXPORT_DEFAULT).kind, FAULT_BAD_RECEIPT);
    ck_assert_int_eq(try_export(1, "", EXPORT_DEFAULT).kind, FAULT_BAD_RECEIPT);
    ck_assert_int_eq(try_export(1, NULL, 1).kind, FAULT_BAD_RECEIPT);
    end();
}
END_TEST

START_TEST(a_file_that_cannot_be_written_fails_the_export)
{
    char room[64];
    FILE *small = fmemopen(room, sizeof room, "w");
    struct export_request request = {&run.queue.committed, 1, .record = small};
    struct fault fault = {0};

    begin("{}");
    bench_commit(&bench);
    ck_assert(!export_run(bench.reader, &request, &fault));
    ck_assert_int_eq(fault.kind, FAULT_UNAVAILABLE);
    fclose(small);
    end();
}
END_TEST

#define EDIT(old, new, seq) "UPDATE entries SET body = replace(body, '" old "', '" new "') " seq
#define EDIT_BODY_DIGEST(seq) EDIT("bodyDigest\":\"sha256:0", "bodyDigest\":\"sha256:1", seq)

/* Each is done to a run of four entries. */
static const struct {
    const char *sql;
    int64_t exported;
} damage[] = {
    {EDIT_BODY_DIGEST("WHERE seq = 1"), 4},
    {EDIT_BODY_DIGEST("WHERE seq = 3"), 4},
    {EDIT_BODY_DIGEST("WHERE seq = 1"), 2},
    {EDIT(",", ", ", "WHERE seq = 2"), 4},
    {"UPDATE entries SET body = '' WHERE seq = 2", 4},
    {"DELETE FROM entries WHERE seq = 0", 4},
    {"DELETE FROM entries WHERE seq = 2", 4},
    {"DELETE FROM entries WHERE seq = 2", 2},
    {"DELETE FROM entries WHERE seq = 3", 4},
    {"UPDATE runs SET head = zeroblob(32)", 4},
    {"UPDATE runs SET entries = 3", 3},
    {"UPDATE runs SET entries = 0", EXPORT_DEFAULT},
    {"DELETE FROM facts WHERE kind = 'header'", 4},
    {"UPDATE facts SET value = replace(value, '\"run\"', '\"walk\"') WHERE kind = 'header'", 4},
    {"DELETE FROM facts WHERE kind = 'withdrawn'", 4},
    {"UPDATE facts SET value = 'junk' WHERE kind = 'withdrawn'", 4},
};

START_TEST(damage_is_reported_and_not_exported)
{
    begin("{\"detectorDriven\":true}");
    for (int i = 0; i < 3; i++)
        deliver(&run, ANN, BOB);
    export_allowed(damage[_i].exported, NULL, EXPORT_DEFAULT);
    bench_sql(&bench, damage[_i].sql);
    ck_assert_int_eq(try_export(damage[_i].exported, NULL, EXPORT_DEFAULT).kind, FAULT_DAMAGED);
    end();
}
END_TEST

int main(void)
{
    return RUN_TESTS(ONCE(failing_open_costs_the_defended_claim_alone),
                     ONCE(a_fallback_that_ends_an_isolation_costs_the_gate_claim),
                     ONCE(a_late_response_costs_the_bound),
                     ONCE(the_detector_claim_returns_once_a_detector_tells_agents_apart),
                     ONCE(the_subject_is_the_callers_the_seals_the_first_isolated_or_the_widest),
                     ONCE(what_the_run_does_not_have_is_refused),
                     ONCE(a_file_that_cannot_be_written_fails_the_export),
                     EACH(damage_is_reported_and_not_exported, damage));
}
