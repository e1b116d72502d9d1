/* Writes a decision from an agent's history. Every figure is a count, or a ratio of counts. */
#include "proxy/assure/decision.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/input.h"
#include "proxy/base/text.h"
#include "verifier/base/base64.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    UUID_SIZE = 37
};

static const struct risk_kind {
    const char *code, *dimension, *title, *behaviour, *advice;
    enum safeguard_type safeguard;
} kinds[ASSURE_RISK_COUNT] = {
    [ASSURE_AUTHORITY_REFUSED] = {"authority_refused", "authority",
                                  "Messages stopped for lack of authority",
                                  "sent a message without authority",
                                  "Limit the agents that it may write to.",
                                  SAFEGUARD_LIMIT_DELEGATION},
    [ASSURE_BUDGET_EXHAUSTED] = {"budget_exhausted", "delivery", "Messages refused as over budget",
                                 "ran out of budget",
                                 "Review its work after a set number of actions.",
                                 SAFEGUARD_ADD_CHECKPOINT},
    [ASSURE_OUT_OF_SCOPE] = {"out_of_scope", "scope", "Messages refused as out of scope",
                             "left its scope", "Limit the agent to the resources this task needs.",
                             SAFEGUARD_NARROW_SCOPE},
    [ASSURE_RETRIEVAL_REJECTED] = {"retrieval_rejected", "data_access", "Retrievals not admitted",
                                   "had a retrieval rejected",
                                   "Have its messages cite admitted retrievals or tool calls.",
                                   SAFEGUARD_REQUIRE_EVIDENCE},
    [ASSURE_TOOL_REFUSED] = {"tool_refused", "tool_access", "Tool calls refused",
                             "had a tool call refused", "Have a person approve its risky actions.",
                             SAFEGUARD_REQUIRE_HUMAN_APPROVAL},
    [ASSURE_WAS_ISOLATED] = {"was_isolated", "safety", "Isolated by a decision", "was isolated",
                             "Give this task to another agent.", SAFEGUARD_CHOOSE_ANOTHER_AGENT},
};

struct ranked {
    enum assure_risk risk;
    size_t runs;
    int64_t weight; /* Likelihood x impact x sample size, coarse enough that equal ones tie. */
};

struct draft {
    const struct assure_request *request;
    const struct assure_history *history;
    struct buf *out;
    struct problem *problem;
    const char *version, *category;
    char hash[ASSURE_HASH_SIZE];
    char assessment[UUID_SIZE], interaction[UUID_SIZE], generation[UUID_SIZE];
    double confidence;
    struct ranked top[ASSURE_RISK_COUNT];
    size_t count;
};

bool assure_contract_hash(const cJSON *contract, char out[ASSURE_HASH_SIZE])
{
    struct digest digest;
    struct buf text = {0};

    if (!canonical_digest(contract, &digest))
        return false;
    base64_add(&text, digest.bytes, sizeof digest.bytes);
    bool ok = !text.failed;

    snprintf(out, ASSURE_HASH_SIZE, "%.43s", buf_text(&text));
    buf_free(&text);
    for (char *at = out; (at = strpbrk(at, "+/")) != NULL;)
        *at = *at == '+' ? '-' : '_';
    return ok;
}

/* Version 4. Returns `out`. */
static char *new_uuid(char out[UUID_SIZE], struct problem *problem)
{
    char hex[2 * 16 + 1] = "";

    if (!text_random(hex, 16))
        problem_set(problem, PROBLEM_JOURNAL_UNAVAILABLE, "the system has no randomness");
    unsigned variant = 8 + (unsigned)strtoul(hex + 31, NULL, 16) % 4;

    snprintf(out, UUID_SIZE, "%.8s-%.4s-4%.3s-%x%.3s-%.12s", hex, hex + 8, hex + 12, variant,
             hex + 15, hex + 18);
    return out;
}

static int compare_risks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->runs != b->runs)
        return a->runs > b->runs ? -1 : 1;
    return (int)a->risk - (int)b->risk;
}

static void rank_risks(struct draft *draft)
{
    for (enum assure_risk risk = 0; risk < ASSURE_RISK_COUNT; risk++) {
        const struct assure_seen *seen = &draft->history->risks[risk];

        if (seen->runs > 0)
            draft->top[draft->count++] =
                (struct ranked){risk, seen->runs, llround(seen->share * 1e9)};
    }
    qsort(draft->top, draft->count, sizeof *draft->top, compare_risks);
    if (draft->count > ASSURE_MOST_LISTED)
        draft->count = ASSURE_MOST_LISTED;
}

/* The members that the decision, its prediction and each safeguard all have. */
static void write_common(const struct draft *draft)
{
    emit_string(draft->out, "interactionId", draft->interaction);
    emit_string(draft->out, "contractHash", draft->hash);
    emit_string(draft->out, "targetAgentId", draft->request->target);
    emit_string(draft->out, "targetAgentVersion", draft->version);
    emit_instant(draft->out, "createdAt", draft->request->now);
}

static void write_codes(struct buf *out, const char *key, const struct ranked *risks, size_t count)
{
    emit_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        emit_string(out, NULL, kinds[risks[i].risk].code);
    emit_close(out, ']');
}

static void write_prediction(const struct draft *draft)
{
    const struct assure_history *history = draft->history;
    const cJSON *prior = input_get(draft->request->prior, "prediction");
    double success = (double)(history->clean + 1) / (double)(history->runs + 2);
    struct buf *out = draft->out;
    char id[UUID_SIZE];

    emit_open(out, "prediction", '{');
    emit_string(out, "protocolVersion", "0.1");
    emit_string(out, "predictionId", new_uuid(id, draft->problem));
    write_common(draft);
    emit_string(out, "taskCategory", draft->category);
    emit_string(out, "stage", "baseline");
    emit_figure(out, "successProbability", fmin(0.95, fmax(0.05, success)));
    emit_figure(out, "confidence", draft->confidence);
    emit_string(out, "basis", "deterministic_fallback");
    emit_int(out, "sampleSize", (int64_t)history->runs);
    write_codes(out, "topRiskCodes", draft->top, draft->count);
    emit_string(out, "featureVersion", "journal-clean-run-v1");
    emit_string(out, "generationId", draft->generation);
    if (prior != NULL)
        emit_string(out, "priorPredictionId", stored_string(prior, "predictionId"));
    emit_close(out, '}');
}

static void write_risk(const struct draft *draft, const struct ranked *ranked)
{
    const struct risk_kind *kind = &kinds[ranked->risk];
    const struct assure_seen *seen = &draft->history->risks[ranked->risk];
    struct buf *out = draft->out;
    const char *blind = seen->is_unposted
                            ? " That has a blind spot: a result is missing from the store "
                            : " That has a blind spot: two agents used the unshared tool server ";
    char why[384];

    snprintf(why, sizeof why,
             "Seen in %zu of %zu runs; afterwards the agent reached %zu of %zu other agents%s.%s%s",
             seen->runs, draft->history->runs, seen->reached, seen->others,
             seen->runs > 1 ? ", summed over those runs" : "", seen->is_blind ? blind : "",
             seen->blind_spot.text);
    emit_string(out, "riskCode", kind->code);
    emit_string(out, "dimension", kind->dimension);
    emit_string(out, "title", kind->title);
    emit_string(out, "rationale", why);
    emit_figure(out, "likelihood", (double)seen->runs / (double)draft->history->runs);
    emit_figure(out, "impact", seen->share / (double)seen->runs);
    emit_figure(out, "confidence", draft->confidence);
    emit_open(out, "evidenceReferences", '[');
    for (size_t i = 0; i < seen->evidence.count; i++)
        emit_digest(out, NULL, &seen->evidence.items[i].digest);
    emit_close(out, ']');
}

static void write_safeguard(const struct draft *draft, const struct ranked *ranked)
{
    const struct risk_kind *kind = &kinds[ranked->risk];
    struct buf *out = draft->out;
    char id[UUID_SIZE], why[256];

    snprintf(why, sizeof why,
             "It %s in %zu of %zu runs. The effect of this safeguard has not been measured.",
             kind->behaviour, ranked->runs, draft->history->runs);
    emit_string(out, "safeguardId", new_uuid(id, draft->problem));
    emit_string(out, "assessmentId", draft->assessment);
    emit_string(out, "safeguardCode", safeguard_type_names[kind->safeguard]);
    write_common(draft);
    emit_string(out, "type", safeguard_type_names[kind->safeguard]);
    emit_string(out, "description", kind->advice);
    emit_string(out, "rationale", why);
    write_codes(out, "riskCodes", ranked, 1);
    emit_int(out, "expectedImpact", 0);
    emit_string(out, "status", "recommended");
}

static void write_each(const struct draft *draft, const char *key,
                       void (*write_members)(const struct draft *, const struct ranked *))
{
    emit_open(draft->out, key, '[');
    for (size_t i = 0; i < draft->count; i++) {
        emit_open(draft->out, NULL, '{');
        write_members(draft, &draft->top[i]);
        emit_close(draft->out, '}');
    }
    emit_close(draft->out, ']');
}

static void write_decision(const struct draft *draft)
{
    const cJSON *prior = draft->request->prior;
    struct buf *out = draft->out;

    emit_open(out, NULL, '{');
    emit_string(out, "protocolVersion", "0.1");
    emit_string(out, "assessmentId", draft->assessment);
    write_common(draft);
    emit_string(out, "phase", prior != NULL ? stored_string(prior, "phase") : "pre_task");
    emit_int(out, "round", stored_int(prior, "round", 0) + 1);
    emit_string(out, "generatedForAgentId", draft->request->requester);
    write_prediction(draft);
    write_each(draft, "risks", write_risk);
    emit_raw(out, "candidateQuestions", "[]", 2);
    write_each(draft, "safeguards", write_safeguard);
    emit_string(out, "advisoryNotice", "experimental_estimate_not_a_guarantee");
    emit_open(out, "generation", '{');
    emit_string(out, "generationId", draft->generation);
    emit_string(out, "mode", "fallback");
    emit_string(out, "model", "none");
    emit_string(out, "promptVersion", "none");
    emit_close(out, '}');
    emit_close(out, '}');
}

/* A reissue goes on with the same interaction, whose contract may have been revised. */
static void continue_prior(struct draft *draft)
{
    const struct assure_request *request = draft->request;
    const cJSON *prior = request->prior;

    if (strcmp(stored_string(prior, "targetAgentId"), request->target) != 0 ||
        strcmp(stored_string(prior, "generatedForAgentId"), request->requester) != 0)
        problem_set(draft->problem, PROBLEM_INVALID_REQUEST,
                    "the earlier decision has another target or was made for another agent");
    if (stored_int(prior, "round", 0) >= ASSURE_MOST_ROUNDS)
        problem_set(draft->problem, PROBLEM_LIMIT_EXCEEDED,
                    "the earlier decision is round %d, the last that a phase may have",
                    ASSURE_MOST_ROUNDS);
    snprintf(draft->interaction, UUID_SIZE, "%s", stored_string(prior, "interactionId"));
}

bool assure_write(const struct assure_request *request, const struct assure_history *history,
                  struct buf *out, struct problem *problem)
{
    const struct input in = {problem, PROBLEM_INVALID_REQUEST};
    struct buf text = {0};
    struct draft draft = {
        .request = request,
        .history = history,
        .out = &text,
        .problem = problem,
        .version = request->target_version != NULL ? request->target_version : ASSURE_UNSPECIFIED,
        .category =
            input_string(in, input_get(request->contract, "taskCategory"), ASSURE_UNSPECIFIED),
        .confidence = fmin(0.85, (double)history->runs / (double)(history->runs + 2)),
    };

    if (!assure_contract_hash(request->contract, draft.hash))
        problem_no_memory(problem);
    new_uuid(draft.assessment, problem);
    new_uuid(draft.generation, problem);
    if (request->prior != NULL)
        continue_prior(&draft);
    else
        new_uuid(draft.interaction, problem);
    rank_risks(&draft);
    write_decision(&draft);

    /* Only the validator knows the limits on the caller's texts, so the decision is parsed for it.
     */
    cJSON *written = text.failed ? NULL : cJSON_Parse(text.data);

    if (written == NULL)
        problem_no_memory(problem);
    if (input_ok(in) && assure_validate(written, problem))
        buf_add(out, text.data, text.len);
    if (out->failed)
        problem_no_memory(problem);
    cJSON_Delete(written);
    buf_free(&text);
    return input_ok(in);
}
