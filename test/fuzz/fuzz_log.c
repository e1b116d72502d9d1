/* The first part is read as a leaf, a proof and a log.txt, and the second as a witness's key. The
 * operator's signatures are waived, so that the code behind them is reached. */
#include "test/fuzz/fuzz.h"
#include "verifier/evidence/log_check.h"

static const struct keys waived = {.waived = true};

static void check_leaf(const struct buf *text)
{
    struct buf again = {0};
    struct leaf leaf;

    if (leaf_read(&leaf, text->data, text->len)) {
        leaf_write(&again, &leaf);
        CHECK(same_bytes(&again, text->data, text->len) && again.len <= MOST_LEAF_BYTES);
    }
    buf_free(&again);
}

static void check_proof(const struct buf *text, const struct demands *demands)
{
    struct tlog_proof proof;
    struct finding finding;
    struct buf again = {0};
    struct log_head head;
    struct digest leaf;

    if (tlog_proof_read(&proof, text->data, &leaf) != NULL)
        return;
    tlog_proof_write(&again, &proof);
    CHECK(same_bytes(&again, text->data, strlen(text->data)));
    if (log_head_read(&head, proof.checkpoint, waived, demands, RULE_PROOF_MALFORMED,
                      RULE_PROOF_INVALID, &finding) == RULE_NONE) {
        CHECK(head.cosigner_count == demands->witness_count);
        CHECK(!merkle_includes(head.size, &head.root, proof.index, &leaf, &proof.path) ||
              !merkle_includes(head.size, &head.root, proof.index ^ 1, &leaf, &proof.path) ||
              digest_equal(&leaf, &proof.path.hashes[0]));
    }
    buf_free(&again);
}

static void describe(void *context, const struct run_in_log *run)
{
    struct finding finding;

    buf_printf(context, "%s %d %d %d\n", run->id, (int)run->use, (int)run->entries,
               run_in_log_check(run, &finding));
}

/* The list must not depend on how many readings it takes. */
static void check_log(const struct buf *text, const struct demands *demands)
{
    struct log_file log = {as_file(text), waived, .demands = demands};
    struct tlog_proof proof = {.leaf = {.run_id = "b", .use = 1}};
    struct log_check check = {log, &proof, &log.head, .origin = "origin"};
    struct buf at_once = {0}, in_turns = {0};
    struct finding finding;

    if (log_runs_visit(&log, 128, describe, &at_once, &finding) && finding.rule == RULE_NONE) {
        CHECK(log_runs_visit(&log, 4, describe, &in_turns, &finding));
        CHECK(same_bytes(&at_once, buf_text(&in_turns), in_turns.len));
        CHECK(log_check_start(&check, &finding));
        CHECK(finding.rule != RULE_NONE || log_check_end(&check, 3, &finding) != RULE_NONE);
    }
    log_check_free(&check);
    buf_free(&at_once);
    buf_free(&in_turns);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct demands demands = {0};

    if (count > 1)
        CHECK((demands_add_witness(&demands, parts[1].data) == NULL) ==
              (demands.witness_count == 1));
    check_leaf(&parts[0]);
    check_proof(&parts[0], &demands);
    check_log(&parts[0], &demands);
    demands_free(&demands);
}
