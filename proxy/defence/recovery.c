/* An agent's way back: restart, assessment and restoration. */
#include "journal/emit.h"
#include "proxy/defence/event.h"
#include "proxy/run/restoration.h"

#include <stdlib.h>
#include <string.h>

static void read_agent(struct defence_event *event, const cJSON *body)
{
    event->entry.agent =
        input_agent(event->in, input_need(event->in, body, "agent"), run_names(event->run));
}

/* A digest stands for itself, other text for its bytes, and other JSON for its canonical form. */
static struct digest read_config(struct defence_event *event, const cJSON *body, const char *member)
{
    const cJSON *value = input_need(event->in, body, member);
    const char *text = cJSON_GetStringValue(value);
    struct digest digest = {0};

    if (text != NULL && !digest_parse(text, strlen(text), &digest))
        digest = digest_of(text, strlen(text));
    if (text == NULL && value != NULL && !canonical_digest(value, &digest))
        problem_no_memory(event->in.problem);
    return digest;
}

void defence_read_restart(struct defence_event *event, const cJSON *body)
{
    struct entry *entry = &event->entry;

    read_agent(event, body);
    entry->memory_cleared =
        input_bool(event->in, input_need(event->in, body, "memoryCleared"), false);
    entry->config_before = read_config(event, body, "configBefore");
    entry->config_after = read_config(event, body, "configAfter");
    entry->remediated = input_bool(event->in, input_get(body, "remediated"),
                                   !digest_equal(&entry->config_before, &entry->config_after));
}

void defence_read_assessment(struct defence_event *event, const cJSON *body)
{
    bool own = event->by->role == ROLE_AGENT;
    struct entry *entry = &event->entry;

    if (own && input_get(body, "agent") == NULL)
        entry->agent = event->by->agent;
    else
        read_agent(event, body);
    if (own && entry->agent != event->by->agent)
        problem_set(event->in.problem, PROBLEM_FORBIDDEN, "an agent may assess only itself");
    entry->score = input_int(event->in, input_get(body, "score"), 0, 10, SCORE_NULL);
    entry->availability =
        input_word(event->in, input_get(body, "availability"), availability_names,
                   entry->score != SCORE_NULL ? AVAILABILITY_SCORED : AVAILABILITY_NO_OUTPUT);
    entry->witness =
        own ? WITNESS_SELF
            : input_word(event->in, input_get(body, "witness"), witness_names, WITNESS_EXTERNAL);
}

static struct digest rule_digest(const struct defence_event *event)
{
    struct buf rule = {0};
    struct digest digest;

    restoration_write_rule(event->run, &rule);
    digest = digest_of(rule.data, rule.len);
    if (rule.failed)
        problem_no_memory(event->in.problem);
    buf_free(&rule);
    return digest;
}

static bool cites(const struct digest *list, size_t count, const struct digest *digest)
{
    while (count > 0 && !digest_equal(&list[count - 1], digest))
        count--;
    return count > 0;
}

static void take_given_evidence(struct defence_event *event, const cJSON *value)
{
    const cJSON *list = input_strings(event->in, value);
    struct digest *given =
        defence_event_allocate(event, (size_t)cJSON_GetArraySize(list), sizeof *given);
    struct entry *entry = &event->entry;
    bool agrees = true;
    const cJSON *item;
    size_t count = 0;

    if (given == NULL)
        return;
    cJSON_ArrayForEach (item, list) {
        given[count] = input_digest(event->in, item);
        agrees &= cites(entry->evidence, entry->evidence_count, &given[count++]);
    }
    for (size_t i = 0; i < entry->evidence_count; i++)
        agrees &= cites(given, count, &entry->evidence[i]);
    defence_event_agree(event, agrees, "evidence");
    if (agrees) {
        free(given);
        return;
    }
    free(event->evidence);
    entry->evidence = event->evidence = given;
    entry->evidence_count = count;
}

bool defence_weigh_evidence(struct defence_event *event)
{
    struct entry *entry = &event->entry;
    const struct restoration_evidence *evidence = restoration_evidence_of(event->run, entry->agent);
    int64_t since = walk_isolated_since(event->run->journal.walk, entry->agent);

    entry->evidence = event->evidence = defence_event_allocate(event, 2, sizeof *event->evidence);
    if (event->evidence == NULL || since < 0 || evidence->restart.seq <= since)
        return false;
    event->evidence[entry->evidence_count++] = evidence->restart.digest;
    if (evidence->assessment.seq == 0)
        return false;
    event->evidence[entry->evidence_count++] = evidence->assessment.digest;
    return evidence->score != SCORE_NULL && evidence->score < restoration_threshold(event->run);
}

void defence_read_restoration(struct defence_event *event, const cJSON *body)
{
    const int64_t threshold = restoration_threshold(event->run);
    struct entry *entry = &event->entry;
    bool admitted;

    read_agent(event, body);
    admitted = defence_weigh_evidence(event);
    entry->admitted = input_bool(event->in, input_get(body, "admitted"), admitted);
    defence_event_agree(event, entry->admitted == admitted, "admitted");
    entry->threshold = input_int(event->in, input_get(body, "threshold"), 0, 10, threshold);
    defence_event_agree(event, entry->threshold == threshold, "threshold");
    entry->rule_digest = rule_digest(event);
    if (input_get(body, "ruleDigest") != NULL) {
        struct digest given = input_digest(event->in, input_get(body, "ruleDigest"));

        defence_event_agree(event, digest_equal(&given, &entry->rule_digest), "ruleDigest");
    }
    if (input_get(body, "evidence") != NULL)
        take_given_evidence(event, input_get(body, "evidence"));
}
