/* Checks a decision: its shape against tables, and then that its parts agree. */
#include "proxy/assure/decision.h"

#include "journal/store/stored.h"
#include "proxy/base/input.h"
#include "proxy/base/text.h"
#include "verifier/base/instant.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *const safeguard_type_names[] = {
    "require_evidence",  "narrow_scope",           "extend_deadline",
    "grant_tool_access", "require_human_approval", "limit_delegation",
    "add_checkpoint",    "choose_another_agent",   NULL,
};

enum form {
    FORM_TEXT,
    FORM_WORD,
    FORM_CODE,
    FORM_UUID,
    FORM_TIME,
    FORM_REAL,
    FORM_WHOLE,
    FORM_BOOL,
    FORM_OBJECT,
};

/* One member. A table ends in a row of zeros. */
struct field {
    const char *name;
    enum form form;
    bool optional;
    bool inherited;   /* The value must equal the decision's own of that name. */
    bool unique;      /* No two items of the enclosing list share the value. */
    double min, max;  /* These bound a number, or a text's length in characters. */
    int fewest, most; /* With `most`, the member is a list of such values. */
    const char *const *words;
    const struct field *fields;
};

#define TEXT(longest) FORM_TEXT, .min = 1, .max = (longest)
#define WORD(...) FORM_WORD, .words = WORDS(__VA_ARGS__)
#define SHARE FORM_REAL, .max = 1
#define OBJECT(table) FORM_OBJECT, .fields = (table)

static const char *const dimensions[] = {
    "capability", "scope",     "deadline", "tool_access", "data_access", "evidence",
    "dependency", "authority", "safety",   "delivery",    NULL,
};

static const struct field prediction_fields[] = {
    {"protocolVersion", WORD("0.1")},
    {"predictionId", .form = FORM_UUID},
    {"interactionId", FORM_UUID, .inherited = true},
    {"contractHash", TEXT(INFINITY), .inherited = true},
    {"targetAgentId", TEXT(INFINITY), .inherited = true},
    {"targetAgentVersion", TEXT(200), .inherited = true},
    {"taskCategory", TEXT(100)},
    {"stage", WORD("baseline", "after_probe", "after_safeguard", "final")},
    {"successProbability", FORM_REAL, .min = 0.05, .max = 0.95},
    {"confidence", SHARE},
    {"basis", WORD("cold_start_hybrid", "historical_hybrid", "deterministic_fallback")},
    {"sampleSize", FORM_WHOLE, .max = (double)INPUT_INT_MAX},
    {"topRiskCodes", FORM_CODE, .most = ASSURE_MOST_LISTED},
    {"featureVersion", TEXT(100)},
    {"generationId", FORM_UUID, .optional = true},
    {"priorPredictionId", FORM_UUID, .optional = true},
    {"triggerResponseId", FORM_UUID, .optional = true},
    {"createdAt", .form = FORM_TIME},
    {0},
};

static const struct field risk_fields[] = {
    {"riskCode", .form = FORM_CODE},
    {"dimension", FORM_WORD, .words = dimensions},
    {"title", TEXT(160)},
    {"rationale", TEXT(500)},
    {"likelihood", SHARE},
    {"impact", SHARE},
    {"confidence", SHARE},
    {"evidenceReferences", TEXT(2048), .most = ASSURE_MOST_EVIDENCE},
    {0},
};

static const struct field signal_fields[] = {
    {"answer", TEXT(80)},
    {"effect", WORD("increase_success", "reduce_success", "neutral")},
    {"probabilityDelta", FORM_REAL, .min = -0.5, .max = 0.5},
    {0},
};

static const struct field question_fields[] = {
    {"probeId", FORM_UUID, .unique = true},
    {"questionCode", .form = FORM_CODE},
    {"prompt", TEXT(240)},
    {"responseType", WORD("boolean", "enum", "number", "short_text")},
    {"choices", TEXT(80), .fewest = 2, .most = 6, .optional = true},
    {"evidenceRequested", .form = FORM_BOOL},
    {"required", .form = FORM_BOOL},
    {"questionFamily", FORM_WORD, .words = dimensions},
    {"riskHypothesis", TEXT(280)},
    {"expectedSignals", OBJECT(signal_fields), .fewest = 1, .most = 6},
    {"expectedInformationGain", SHARE},
    {"selectionReason", TEXT(280)},
    {"recommendedSafeguardCodes", FORM_CODE, .most = ASSURE_MOST_LISTED},
    {0},
};

static const struct field safeguard_fields[] = {
    {"safeguardId", FORM_UUID, .unique = true},
    {"assessmentId", FORM_UUID, .inherited = true},
    {"safeguardCode", .form = FORM_CODE},
    {"interactionId", FORM_UUID, .inherited = true},
    {"contractHash", TEXT(INFINITY), .inherited = true},
    {"targetAgentId", TEXT(INFINITY), .inherited = true},
    {"targetAgentVersion", TEXT(200), .inherited = true},
    {"type", FORM_WORD, .words = safeguard_type_names},
    {"description", TEXT(500)},
    {"rationale", TEXT(500)},
    {"riskCodes", FORM_CODE, .fewest = 1, .most = ASSURE_MOST_LISTED},
    {"expectedImpact", FORM_REAL, .max = 0.5},
    {"status", WORD("recommended", "accepted", "rejected", "modified")},
    {"decisionReason", FORM_TEXT, .max = 500, .optional = true},
    {"decidedAt", FORM_TIME, .optional = true},
    {"createdAt", .form = FORM_TIME},
    {0},
};

static const struct field generation_fields[] = {
    {"generationId", .form = FORM_UUID},
    {"mode", WORD("ai", "fallback")},
    {"model", TEXT(INFINITY)},
    {"promptVersion", TEXT(INFINITY)},
    {0},
};

/* What is inherited comes first, so it has passed by the time that it is compared. */
static const struct field decision_fields[] = {
    {"protocolVersion", WORD("0.1")},
    {"assessmentId", .form = FORM_UUID},
    {"interactionId", .form = FORM_UUID},
    {"contractHash", TEXT(INFINITY)},
    {"targetAgentId", TEXT(INFINITY)},
    {"targetAgentVersion", TEXT(200)},
    {"phase", WORD("pre_task", "post_task")},
    {"round", FORM_WHOLE, .min = 1, .max = ASSURE_MOST_ROUNDS},
    {"generatedForAgentId", TEXT(INFINITY)},
    {"prediction", OBJECT(prediction_fields)},
    {"risks", OBJECT(risk_fields), .most = ASSURE_MOST_LISTED},
    {"candidateQuestions", OBJECT(question_fields), .most = ASSURE_MOST_LISTED},
    {"selectedProbeId", FORM_UUID, .optional = true},
    {"safeguards", OBJECT(safeguard_fields), .most = ASSURE_MOST_LISTED},
    {"advisoryNotice", WORD("experimental_estimate_not_a_guarantee")},
    {"generation", OBJECT(generation_fields)},
    {"createdAt", .form = FORM_TIME},
    {0},
};

/* Where a check stands. Each level has a copy, so the path unwinds by itself. */
struct place {
    const cJSON *decision;
    const cJSON *list; /* The innermost one around it. */
    struct problem *problem;
    char path[96];
};

#define WRONG(place, format, ...)                                                                  \
    PROBLEM((place)->problem, PROBLEM_INVALID_REQUEST, "%s " format, (place)->path, __VA_ARGS__)

static bool is_code(const char *text)
{
    size_t len = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");

    return text[0] >= 'a' && len >= 2 && len <= 64 && text[len] == '\0';
}

static bool is_uuid(const char *text)
{
    static const char nil[] = "00000000-0000-0000-0000-000000000000";

    if (strcmp(text, nil) == 0 || strcmp(text, "ffffffff-ffff-ffff-ffff-ffffffffffff") == 0)
        return true;
    for (size_t i = 0; i < sizeof nil; i++) {
        if (nil[i] == '0' ? !isxdigit((unsigned char)text[i]) : text[i] != nil[i])
            return false;
    }
    return text[14] >= '1' && text[14] <= '8' && strchr("89abAB", text[19]) != NULL;
}

/* A time is in UTC. It may leave out the seconds, or give a fraction of one. */
static bool is_time(const char *text)
{
    size_t len = strlen(text);
    char plain[INSTANT_TEXT_SIZE];
    int64_t instant;

    if (len == strlen("0000-00-00T00:00Z"))
        snprintf(plain, sizeof plain, "%.16s:00Z", text);
    else if (len == 20 ||
             (len > 21 && text[19] == '.' && strspn(text + 20, "0123456789") == len - 21))
        snprintf(plain, sizeof plain, "%.19sZ", text);
    else
        return false;
    if (text_matches("0000*", plain))
        plain[0] = '2'; /* This format has a year 0, with the calendar of 2000. */
    return text[len - 1] == 'Z' && instant_parse(plain, sizeof plain - 1, &instant);
}

static bool check_text(const struct place *place, const struct field *field, const char *text)
{
    double characters = 0;

    for (; *text != '\0'; text++)
        characters += ((unsigned char)*text & 0xC0) != 0x80;
    if (characters < field->min)
        return WRONG(place, "%s", "must not be empty");
    return characters <= field->max || WRONG(place, "must have at most %g characters", field->max);
}

static bool check_word(const struct place *place, const struct field *field, const char *text)
{
    struct buf known = {0};

    if (vocabulary_find(field->words, text) >= 0)
        return true;
    for (size_t i = 0; field->words[i] != NULL; i++)
        buf_printf(&known, "%s\"%s\"", i > 0 ? " or " : "", field->words[i]);
    (void)WRONG(place, "must be %s", buf_text(&known));
    buf_free(&known);
    return false;
}

static bool check_string(const struct place *place, const struct field *field, const char *text)
{
    if (text == NULL)
        return WRONG(place, "%s", "must be a string");
    if (field->form == FORM_CODE)
        return is_code(text) ||
               WRONG(place, "%s", "must be 2 to 64 of a-z, 0-9 and _, and start with a letter");
    if (field->form == FORM_UUID)
        return is_uuid(text) || WRONG(place, "%s", "must be a UUID");
    if (field->form == FORM_TIME)
        return is_time(text) || WRONG(place, "%s", "must be a time as YYYY-MM-DDTHH:MM:SSZ");
    return (field->form == FORM_WORD ? check_word : check_text)(place, field, text);
}

static bool check_object(const struct place *place, const struct field *fields,
                         const cJSON *object);

static bool check_value(const struct place *place, const struct field *field, const cJSON *value)
{
    double number = cJSON_GetNumberValue(value);
    bool whole = field->form == FORM_WHOLE;

    if (field->form == FORM_OBJECT)
        return check_object(place, field->fields, value);
    if (field->form == FORM_BOOL)
        return cJSON_IsBool(value) || WRONG(place, "%s", "must be true or false");
    if (field->form != FORM_REAL && !whole)
        return check_string(place, field, cJSON_GetStringValue(value));
    return (number >= field->min && number <= field->max && (!whole || number == floor(number))) ||
           WRONG(place, "must be a %snumber from %.16g to %.16g", whole ? "whole " : "", field->min,
                 field->max);
}

static bool check_list(const struct place *place, const struct field *field, const cJSON *list)
{
    int count = cJSON_GetArraySize(list);
    struct place inner = *place;
    size_t end = strlen(inner.path);

    if (!cJSON_IsArray(list) || count < field->fewest || count > field->most)
        return WRONG(place, "must be a list of %d to %d items", field->fewest, field->most);
    inner.list = list;
    for (int i = 0; i < count; i++) {
        snprintf(inner.path + end, sizeof inner.path - end, "[%d]", i);
        if (!check_value(&inner, field, cJSON_GetArrayItem(list, i)))
            return false;
    }
    return true;
}

/* The first item of the list that has this string as this member, or NULL. */
static const cJSON *find_item(const cJSON *list, const char *name, const cJSON *value)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, list) {
        if (cJSON_Compare(input_get(item, name), value, true))
            return item;
    }
    return NULL;
}

static bool check_member(struct place place, const struct field *field, const cJSON *object)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, field->name);
    size_t end = strlen(place.path);

    snprintf(place.path + end, sizeof place.path - end, ".%s", field->name);
    if (value == NULL)
        return field->optional || WRONG(&place, "%s", "is missing");
    if (!(field->most > 0 ? check_list : check_value)(&place, field, value))
        return false;
    if (field->inherited && !cJSON_Compare(value, input_get(place.decision, field->name), true))
        return WRONG(&place, "differs from decision.%s", field->name);
    return !field->unique || find_item(place.list, field->name, value) == object ||
           WRONG(&place, "%s", "repeats an earlier one");
}

static bool check_object(const struct place *place, const struct field *fields, const cJSON *object)
{
    const struct field *field;
    const cJSON *member;

    if (!cJSON_IsObject(object))
        return WRONG(place, "%s", "must be an object");
    cJSON_ArrayForEach (member, object) {
        for (field = fields; field->name != NULL && strcmp(field->name, member->string) != 0;)
            field++;
        if (field->name == NULL)
            return PROBLEM(place->problem, PROBLEM_UNKNOWN_MEMBER,
                           "%s has the unknown member \"%.128s\"", place->path, member->string);
    }
    for (field = fields; field->name != NULL; field++) {
        if (!check_member(*place, field, object))
            return false;
    }
    return true;
}

static bool check_questions(const struct place *top)
{
    const cJSON *questions = input_get(top->decision, "candidateQuestions");
    const cJSON *selected = input_get(top->decision, "selectedProbeId");

    for (int i = 0; i < cJSON_GetArraySize(questions); i++) {
        const cJSON *question = cJSON_GetArrayItem(questions, i);
        bool is_enum = strcmp(stored_string(question, "responseType"), "enum") == 0;

        if (is_enum != (input_get(question, "choices") != NULL))
            return PROBLEM(top->problem, PROBLEM_INVALID_REQUEST,
                           "decision.candidateQuestions[%d].choices %s an enum question", i,
                           is_enum ? "is missing from" : "belongs only with");
    }
    return selected == NULL || find_item(questions, "probeId", selected) != NULL ||
           PROBLEM(top->problem, PROBLEM_INVALID_REQUEST,
                   "decision.selectedProbeId names no candidate question");
}

bool assure_validate(const cJSON *decision, struct problem *problem)
{
    const struct place top = {.decision = decision, .problem = problem, .path = "decision"};
    const cJSON *cited = input_get(input_get(decision, "prediction"), "generationId");
    const cJSON *generation = input_get(input_get(decision, "generation"), "generationId");

    if (!check_object(&top, decision_fields, decision) || !check_questions(&top))
        return false;
    return cited == NULL || cJSON_Compare(cited, generation, true) ||
           PROBLEM(problem, PROBLEM_INVALID_REQUEST,
                   "decision.prediction.generationId differs from decision.generation's");
}
