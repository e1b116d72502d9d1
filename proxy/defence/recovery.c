/* An agent's way back: restart, assessment and restoration. */
#include "journal/emit.h"
#include "proxy/defence/draft.h"
#include "proxy/run/restoration.h"

#include <stdlib.h>
#include <string.h>

static void read_agent(struct draft *draft, const cJSON *body)
{
    draft->entry.agent =
        input_agent(draft->in, input_need(draft->in, body, "agent"), run_names(draft->run));
}

/* A digest stands for itself, other text for its bytes, and other JSON for its canonical form. */
static struct digest read_config(struct draft *draft, const cJSON *body, const char *member)
{
    const cJSON *value = input_need(draft->in, body, member);
    const char *text = cJSON_GetStringValue(value);
    struct digest digest = {0};

    if (text != NULL && !digest_parse(text, strlen(text), &digest))
        digest = digest_of(text, strlen(text));
    if (text == NULL && value != NULL && !canonical_digest(value, &digest))
        problem_no_memory(draft->in.problem);
    return digest;
}

void draft_restart(struct draft *draft, const cJSON *body)
{
    struct entry *entry = &draft->entry;

    read_agent(draft, body);
    entry->memory_cleared =
        input_bool(draft->in, input_need(draft->in, body, "memoryCleared"), false);
    entry->config_before = read_config(draft, body, "configBefore");
    entry->config_after = read_config(draft, body, "configAfter");
    entry->remediated = input_bool(draft->in, input_get(body, "remediated"),
                                   !digest_equal(&entry->config_before, &entry->config_after));
}

void draft_assessment(struct draft *draft, const cJSON *body)
{
    bool own = draft->by->role == ROLE_AGENT;
    struct entry *entry = &draft->entry;

    if (own && input_get(body, "agent") == NULL)
        entry->agent = draft->by->agent;
    else
        read_agent(draft, body);
    if (own && entry->agent != draft->by->agent)
        problem_set(draft->in.problem, PROBLEM_FORBIDDEN, "an agent may assess only itself");
    entry->score = input_int(draft->in, input_get(body, "score"), 0, 10, SCORE_NULL);
    entry->availability =
        input_word(draft->in, input_get(body, "availability"), availability_names,
                   entry->score != SCORE_NULL ? AVAILABILITY_SCORED : AVAILABILITY_NO_OUTPUT);
    entry->witness =
        own ? WITNESS_SELF
            : input_word(draft->in, input_get(body, "witness"), witness_names, WITNESS_EXTERNAL);
}

static struct digest rule_digest(const struct draft *draft)
{
    struct buf rule = {0};
    struct digest digest;

    restoration_write_rule(draft->run, &rule);
    digest = digest_of(rule.data, rule.len);
    if (rule.failed)
        problem_no_memory(draft->in.problem);
    buf_free(&rule);
    return digest;
}

static bool cites(const struct digest *list, size_t count, const struct digest *digest)
{
    while (count > 0 && !digest_equal(&list[count - 1], digest))
        count--;
    return count > 0;
}

static void take_given_evidence(struct draft *draft, const cJSON *value)
{
    const cJSON *list = input_strings(draft->in, value);
    struct digest *given = draft_allocate(draft, (size_t)cJSON_GetArraySize(list), sizeof *given);
    struct entry *entry = &draft->entry;
    bool agrees = true;
    const cJSON *item;
    size_t count = 0;

    if (given == NULL)
        return;
    cJSON_ArrayForEach (item, list) {
        given[count] = input_digest(draft->in, item);
        agrees &= cites(entry->evidence, entry->evidence_count, &given[count++]);
    }
    for (size_t i = 0; i < entry->evidence_count; i++)
        agrees &= cites(given, count, &entry->evidence[i]);
    draft_agree(draft, agrees, "evidence");
    if (agrees) {
        free(given);
        return;
    }
    free(draft->evidence);
    entry->evidence = draft->evidence = given;
    entry->evidence_count = count;
}

static bool weigh_evidence(struct draft *draft)
{
    struct entry *entry = &draft->entry;
    const struct restoration_evidence *evidence = restoration_evidence_of(draft->run, entry->agent);
    int64_t since = walk_isolated_since(draft->run->journal.walk, entry->agent);

    entry->evidence = draft->evidence = draft_allocate(draft, 2, sizeof *draft->evidence);
    if (draft->evidence == NULL || since < 0 || evidence->restart.seq <= since)
        return false;
    draft->evidence[entry->evidence_count++] = evidence->restart.digest;
    if (evidence->assessment.seq == 0)
        return false;
    draft->evidence[entry->evidence_count++] = evidence->assessment.digest;
    return evidence->score != SCORE_NULL && evidence->score < restoration_threshold(draft->run);
}

void draft_restoration(struct draft *draft, const cJSON *body)
{
    const int64_t threshold = restoration_threshold(draft->run);
    struct entry *entry = &draft->entry;
    bool admitted;

    read_agent(draft, body);
    admitted = weigh_evidence(draft);
    entry->admitted = input_bool(draft->in, input_get(body, "admitted"), admitted);
    draft_agree(draft, entry->admitted == admitted, "admitted");
    entry->threshold = input_int(draft->in, input_get(body, "threshold"), 0, 10, threshold);
    draft_agree(draft, entry->threshold == threshold, "threshold");
    entry->rule_digest = rule_digest(draft);
    if (input_get(body, "ruleDigest") != NULL) {
        struct digest given = input_digest(draft->in, input_get(body, "ruleDigest"));

        draft_agree(draft, digest_equal(&given, &entry->rule_digest), "ruleDigest");
    }
    if (input_get(body, "evidence") != NULL)
        take_given_evidence(draft, input_get(body, "evidence"));
}
