/* Every member of the good story, removed and then spoiled, and the bounds on a member's size. */
#include "test/unit/run_tests.h"
#include "test/unit/verifier/story.h"

#include "verifier/base/buf.h"

#include <stdio.h>
#include <string.h>

#define ALLOW "containment_consistent"

/* Each object: a line, and the text just before the object's brace. */
static const struct object {
    enum line line;
    const char *after;
} nested[] = {
    {HEADER, "'claims':"},
    {ISOLATION, "'riskEstimates':"},
    {RECEIPT, "'journal':"},
    {RECEIPT, "'reached':"},
};

/* Where the loss of a member is not simply malformed. */
static const struct loss {
    enum line line;
    const char *name;
    const char *reason;
    int entry;
} losses[] = {
    {HEADER, "contractId", "contract_id_missing", FINDING_NO_ENTRY},
    {HEADER, "componentProfileDigest", ALLOW, 0},
    {HEADER, "snapshotRoot", "retrieval_admitted_outside_snapshot", RETRIEVAL},
    {TOOL_CALL, "grantChainDigest", "tool_call_authority_unbound", TOOL_CALL},
    {RECEIPT, "contractId", "receipt_contract_id_missing", FINDING_NO_ENTRY},
};

static struct object object_at(int index)
{
    return index < LINE_COUNT ? (struct object){(enum line)index, ""} : nested[index - LINE_COUNT];
}

/* Starts the story afresh, and gives the object's text in it. */
static char *start(struct story *story, struct object object)
{
    story_init(story);
    story->with_receipt = object.line == RECEIPT;
    return strstr(story->lines[object.line], object.after) + strlen(object.after);
}

static void expect_malformed(const struct story *story, enum line line, const char *name)
{
    struct finding finding =
        story_expect(story, line == RECEIPT ? "receipt_malformed" : "record_malformed",
                     line < HEADER ? (int)line : FINDING_NO_ENTRY);

    ck_assert_msg(strstr(finding.detail, name) != NULL, "%s is not named in: %s", name,
                  finding.detail);
}

/* The estimates' keys are agents, so the member to blame is the object itself. */
static const char *blamed(struct object object, const char *name)
{
    return strstr(object.after, "riskEstimates") != NULL ? "riskEstimates" : name;
}

START_TEST(each_member_removed)
{
    struct object object = object_at(_i);
    struct story story;
    struct span span;
    size_t index = 0;

    for (char *text; story_member(text = start(&story, object), index, &span); index++) {
        char *first = text + span.start - (index > 0);
        const char *rest = first + strlen(span.member) + 1;
        const struct loss *loss = losses;

        memmove(first, rest, strlen(rest) + 1);
        while (loss < losses + COUNT_OF(losses) &&
               (loss->line != object.line || strcmp(loss->name, span.name) != 0))
            loss++;
        if (loss < losses + COUNT_OF(losses))
            story_expect(&story, loss->reason, loss->entry);
        else if (strstr(object.after, "claims") != NULL)
            story_expect(&story, ALLOW, 0);
        else
            expect_malformed(&story, object.line,
                             strcmp(span.name, "refused") == 0 ? "refusalReason"
                                                               : blamed(object, span.name));
    }
    ck_assert_uint_ge(index, 3);
}
END_TEST

static int type_of(const char *value)
{
    return strchr("tf", *value) != NULL ? 't' : strchr("'[{n", *value) != NULL ? *value : '0';
}

START_TEST(each_member_of_each_other_type)
{
    static const char *const values[] = {"null", "true", "1", "'x'", "[[[]]]", "{'x':{}}"};
    struct object object = object_at(_i);
    struct story story;
    struct span span;
    char spoiled[64];

    for (size_t i = 0; story_member(start(&story, object), i / COUNT_OF(values), &span); i++) {
        const char *value = values[i % COUNT_OF(values)];

        if (type_of(value) == type_of(strchr(span.member, ':') + 1))
            continue;
        snprintf(spoiled, sizeof spoiled, "'%s':%s", span.name, value);
        story_edit(&story, (struct edit){object.line, span.member, spoiled});
        if (strcmp(span.name, "contractId") == 0)
            story_expect(&story,
                         object.line == RECEIPT ? "receipt_contract_id_unknown"
                                                : "contract_id_unknown",
                         FINDING_NO_ENTRY);
        else if (strcmp(spoiled, "'score':null") == 0)
            story_expect(&story, "score_missing_unflagged", ASSESSMENT);
        else
            expect_malformed(&story, object.line, blamed(object, span.name));
    }
}
END_TEST

START_TEST(an_unknown_member)
{
    struct object object = object_at(_i);
    struct story story;
    char from[32];
    char to[64];

    start(&story, object);
    snprintf(from, sizeof from, "%s{", object.after);
    snprintf(to, sizeof to, "%s'Extra':0,", from);
    story_edit(&story, (struct edit){object.line, from, to});
    expect_malformed(&story, object.line, blamed(object, "Extra"));
}
END_TEST

static const struct bound {
    enum line line;
    const char *name;
    const char *from;
    const char *unit; /* So many of these take the place of `from`. */
    int most;
} bounds[] = {
    {TOOL_CALL, "tool", "shell", "x", 300},
    {REFUSED_CALL, "refusalReason", "isolated", "\\\\", 300},
    {ESCALATION, "authority", "on call", "x", 300},
    {ESCALATION, "reason", "unsure", "x", 300},
    {FALLBACK, "error", "timeout", "x", 300},
};

static void repeat(struct story *story, const struct bound *bound, int count)
{
    struct buf text = {0};

    while (count-- > 0)
        buf_add_text(&text, bound->unit);
    story_init(story);
    story_edit(story, (struct edit){bound->line, bound->from, buf_text(&text)});
    buf_free(&text);
}

START_TEST(text_at_and_past_its_bound)
{
    const struct bound *bound = &bounds[_i];
    struct story story;

    repeat(&story, bound, bound->most);
    story_expect(&story, ALLOW, 0);
    repeat(&story, bound, bound->most + 1);
    expect_malformed(&story, bound->line, bound->name);
}
END_TEST

START_TEST(a_proof_has_at_most_64_steps)
{
    struct story story;

    story_init(&story);
    for (int steps = 1; steps < 64; steps++)
        story_edit(&story, (struct edit){RETRIEVAL, "[[", "[['left','$b'],["});
    story_expect(&story, "retrieval_admitted_outside_snapshot", RETRIEVAL);
    story_edit(&story, (struct edit){RETRIEVAL, "[[", "[['left','$b'],["});
    expect_malformed(&story, RETRIEVAL, "proof");
}
END_TEST

int main(void)
{
    const size_t objects = LINE_COUNT + COUNT_OF(nested);

    return RUN_TESTS({each_member_removed, objects}, {each_member_of_each_other_type, objects},
                     {an_unknown_member, objects}, EACH(text_at_and_past_its_bound, bounds),
                     ONCE(a_proof_has_at_most_64_steps));
}
