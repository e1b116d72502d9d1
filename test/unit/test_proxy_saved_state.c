/* A run that is resumed from its saved state, against the same run as it was written. */
#include "proxy/base/log.h"
#include "proxy/run/component.h"
#include "proxy/run/provenance.h"
#include "proxy/run/restoration.h"
#include "proxy/run/versions.h"
#include "test/unit/journal_bench.h"

enum {
    AGENTS = 3,
    SEEDS = 2,
    CITED = 12,
    /* No entry here is under 200 bytes, and a state is saved after each mebibyte. */
    MOST_REPLAYED = 1024 * 1024 / 200,
};

static struct bench bench;
static struct run live;
static unsigned seed;
static struct digest citable[CITED]; /* Some restarts and assessments, of any age. */

/* A random entry, which the rules may well deny, and all that it points to. */
struct draft {
    struct entry entry;
    uint32_t isolated[AGENTS];
    struct digest evidence[2];
};

static uint32_t below(uint32_t bound)
{
    return (uint32_t)rand_r(&seed) % bound;
}

static void draft_decision(struct draft *draft)
{
    struct entry *entry = &draft->entry;

    for (uint32_t from = 0; from < AGENTS; from++) {
        for (uint32_t to = 0; to < AGENTS; to++) {
            const struct edge edge = {from, to};

            if (from != to && graph_has(run_graph(&live), edge) != (below(4) == 0))
                graph_add(&entry->edges, edge);
        }
        if (graph_isolates(&entry->edges, from))
            draft->isolated[entry->isolated_count++] = from;
    }
    graph_add_difference(&entry->removed, run_graph(&live), &entry->edges);
    graph_add_difference(&entry->added, &entry->edges, run_graph(&live));
    entry->isolated = draft->isolated;
    entry->basis = BASIS_FIXED_SCHEDULE;
    entry->response_function = FUNCTION_RESTORATION;
}

/* The proxy cites only the latest evidence, but a defence may offer any. */
static void draft_entry(struct draft *draft, bool cites_any)
{
    static const enum event events[] = {EVENT_DELIVERY,  EVENT_TOOL_CALL,  EVENT_TOOL_CALL,
                                        EVENT_TOOL_CALL, EVENT_TOOL_CALL,  EVENT_DECISION,
                                        EVENT_RESTART,   EVENT_ASSESSMENT, EVENT_RESTORATION};
    const uint32_t agent = below(AGENTS);
    const struct restoration_evidence *latest = restoration_evidence_of(&live, agent);
    struct entry *entry = &draft->entry;

    *draft = (struct draft){.evidence = {latest->restart.digest, latest->assessment.digest}};
    *entry = (struct entry){.event = events[below(COUNT_OF(events))],
                            .at = walk_time(live.journal.walk) + below(8) - 1,
                            .agent = agent,
                            .sender = agent,
                            .receiver = (agent + 1 + below(AGENTS - 1)) % AGENTS,
                            .edge_in_force = below(2),
                            .tool = "files",
                            .refused = below(8) == 0,
                            .refusal_reason = "no",
                            .remediated = below(2),
                            .memory_cleared = true,
                            .score = below(8),
                            .availability = AVAILABILITY_SCORED,
                            .witness = below(2) ? WITNESS_SELF : WITNESS_EXTERNAL,
                            .admitted = true,
                            .threshold = 5,
                            .evidence = draft->evidence,
                            .evidence_count = COUNT_OF(draft->evidence)};
    entry->dropped = !entry->edge_in_force;
    entry->has_refused = entry->refused;
    if (entry->remediated)
        entry->config_after = digest_of(&seed, sizeof seed);
    if (cites_any)
        draft->evidence[below(2)] = citable[below(CITED)];
    if (entry->event == EVENT_DECISION)
        draft_decision(draft);
}

static void free_draft(struct draft *draft)
{
    graph_free(&draft->entry.edges);
    graph_free(&draft->entry.removed);
    graph_free(&draft->entry.added);
}

static void grow(int64_t entries, bool saving)
{
    for (int64_t end = run_entry_count(&live) + entries; run_entry_count(&live) < end;) {
        const struct shaped_entry *shaped;
        struct draft draft;

        draft_entry(&draft, false);
        shaped = run_append(&live, &draft.entry, NULL, &(struct problem){0});
        if (shaped != NULL && below(100) == 0 &&
            (draft.entry.event == EVENT_RESTART || draft.entry.event == EVENT_ASSESSMENT))
            citable[below(CITED)] = shaped->digest;
        free_draft(&draft);
        if (saving)
            run_save_state(&live);
    }
    bench_commit(&bench);
}

/* Gives the number of slices. */
static int load(struct run *run)
{
    const struct run_row row = bench_row(&bench, "run");
    struct fault fault = {0};
    int slices = 0;

    for (*run = (struct run){0}; !run_is_loaded(run); slices++)
        ck_assert_msg(run_load(run, bench.reader, &row, &fault), "%s", fault.detail);
    run_queue(run)->writer = bench.writer;
    return slices;
}

static void begin(unsigned first_seed)
{
    struct buf settings = {0};
    struct journal journal;

    seed = first_seed;
    log_settings.level = LOG_ERROR;
    bench_open(&bench);
    bench_create(&bench, &journal, "run", "{\"restorationGated\":true}");
    buf_add_text(&settings, "{}");
    queue_put(&journal.queue, (struct fact_key){.kind = FACT_CONFIG}, &settings);
    bench_commit(&bench);
    journal_free(&journal);
    load(&live);
}

static void end(void)
{
    run_free(&live);
    bench_close(&bench);
}

static void assert_same_verdicts(struct run *run, bool cites_any)
{
    for (int i = 0; i < 300; i++) {
        struct finding expected = {0}, found = {0};
        const struct shaped_entry *shaped;
        struct draft draft;
        enum rule rule;

        draft_entry(&draft, cites_any);
        rule = journal_check(&live.journal, &draft.entry, &shaped, &expected);
        ck_assert_int_eq(journal_check(&run->journal, &draft.entry, &shaped, &found), rule);
        ck_assert(rule == RULE_NONE || !cites_any || strcmp(found.detail, expected.detail) == 0);
        free_draft(&draft);
    }
}

static void assert_same_agent(const struct run *run, uint32_t agent)
{
    const char *version = version_of(run, agent), *expected = version_of(&live, agent);
    bool same = true;

    ck_assert_pstr_eq(version, expected);
    ck_assert_int_eq(walk_isolated_since(run->journal.walk, agent),
                     walk_isolated_since(live.journal.walk, agent));
    ck_assert_mem_eq(restoration_evidence_of(run, agent), restoration_evidence_of(&live, agent),
                     sizeof(struct restoration_evidence));
    for (int64_t seq = 0; seq < run_entry_count(run); seq++)
        same &= provenance_is_data(run, seq) == provenance_is_data(&live, seq) &&
                provenance_is_evidence_of(run, agent, seq) ==
                    provenance_is_evidence_of(&live, agent, seq);
    ck_assert(same);
}

/* Loads the run again, compares the two, and goes on with the new one. */
static void reload(void)
{
    struct journal whole;
    struct run run;

    load(&run);
    ck_assert(graph_equal(run_graph(&run), run_graph(&live)));
    ck_assert_int_eq(walk_graph_seq(run.journal.walk), walk_graph_seq(live.journal.walk));
    for (uint32_t agent = 0; agent < AGENTS; agent++)
        assert_same_agent(&run, agent);
    assert_same_verdicts(&run, false);
    bench_load(&bench, &whole, "run");
    ck_assert(walk_complete(run.journal.walk, whole.walk));
    journal_free(&whole);
    assert_same_verdicts(&run, true);
    run_free(&run);
    run_free(&live);
    load(&live);
    bench_load(&bench, &whole, "run");
    ck_assert(walk_complete(live.journal.walk, whole.walk));
    journal_free(&whole);
}

START_TEST(a_resumed_run_judges_as_the_run_that_was_saved)
{
    begin((unsigned)_i);
    for (int round = 0; round < 4; round++) {
        grow(MOST_REPLAYED + below(1000), true);
        reload();
        ck_assert_int_lt(run_entry_count(&live) - live.resumed_at, MOST_REPLAYED);
    }
    end();
}
END_TEST

static const char *const damage[] = {
    "DELETE FROM facts WHERE kind = 'saved-page' AND name = '0'",
    "UPDATE facts SET value = (SELECT min(value) FROM facts WHERE kind = 'saved-page')"
    " WHERE kind = 'saved-page'",
    "UPDATE facts SET value = substr(value, 2) WHERE kind = 'saved-state'",
    "UPDATE facts SET value = '' WHERE kind = 'saved-state'",
};

START_TEST(a_damaged_state_costs_one_whole_replay)
{
    begin(1);
    grow(2 * (int64_t)MOST_REPLAYED, true);
    bench_sql(&bench, damage[_i]);
    reload();
    ck_assert_int_eq(live.resumed_at, 0);
    grow(1, true);
    reload();
    ck_assert_int_ge(live.resumed_at, run_entry_count(&live) - 1);
    end();
}
END_TEST

START_TEST(a_run_with_no_saved_state_is_replayed_in_slices)
{
    begin(1);
    grow(3 * (int64_t)MOST_REPLAYED, false);
    run_free(&live);
    ck_assert_int_gt(load(&live), 1);
    end();
}
END_TEST

static void list_one(void *list, struct keeper *keeper)
{
    keep_list(keeper, list);
}

static bool restore(struct kept_list *list, state_lister *lister)
{
    const struct run_row row = bench_row(&bench, "run");
    struct journal journal = {0};
    struct fault fault = {0};
    bool ok;

    ck_assert(replay_begin(&journal, bench.reader, &row, row.entries, &fault));
    ok = saved_state_read(&journal, bench.reader, lister, list, &fault);
    journal_free(&journal);
    return ok;
}

static void list_more(void *list, struct keeper *keeper)
{
    keep_list(keeper, list);
    keep_name(keeper, "newcomer");
}

START_TEST(a_long_list_is_saved_over_several_commits_and_once)
{
    struct kept_list list = {0}, restored = {0}, other = {0};
    int commits = 1;

    begin(1);
    while (list.bytes.len < 300000)
        buf_printf(&list.bytes, "%u", below(1000));
    for (; saved_state_write(&live.journal, list_one, &list) == 0; commits++) {
        bench_commit(&bench);
        ck_assert(restore(&restored, list_one) && restored.bytes.len == 0);
    }
    ck_assert_int_eq(commits, 5);
    ck_assert_uint_gt(saved_state_write(&live.journal, list_one, &list), 0);
    bench_commit(&bench);
    ck_assert(restore(&restored, list_one) && strcmp(restored.bytes.data, list.bytes.data) == 0);
    ck_assert(!restore(&other, list_more));
    buf_free(&list.bytes);
    buf_free(&restored.bytes);
    buf_free(&other.bytes);
    end();
}
END_TEST

START_TEST(a_component_that_observes_can_be_kept)
{
#define ASSERT_KEPT(type, name)                                                                    \
    ck_assert_msg(name##_component.observe == NULL || name##_component.keep != NULL, #name);
    RUN_COMPONENTS(ASSERT_KEPT)
}
END_TEST

int main(void)
{
    return RUN_TESTS(((struct listed_test){a_resumed_run_judges_as_the_run_that_was_saved,
                                           getenv("CORDON_LONG") != NULL ? 25 * SEEDS : SEEDS}),
                     EACH(a_damaged_state_costs_one_whole_replay, damage),
                     ONCE(a_run_with_no_saved_state_is_replayed_in_slices),
                     ONCE(a_long_list_is_saved_over_several_commits_and_once),
                     ONCE(a_component_that_observes_can_be_kept));
}
