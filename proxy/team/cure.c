#include "proxy/team/cure.h"

#include "proxy/base/input.h"

#include <ctype.h>
#include <stdio.h>

enum {
    LONGEST_WORD = 64
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped to make one word of the other. */
static size_t distance(const char *a, const char *b)
{
    const size_t rows = strlen(a), columns = strlen(b);
    size_t steps[LONGEST_WORD + 1][LONGEST_WORD + 1];

    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                steps[i][j] = i + j;
                continue;
            }
            steps[i][j] = least(least(steps[i - 1][j], steps[i][j - 1]) + 1,
                                steps[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                steps[i][j] = least(steps[i][j], steps[i - 2][j - 2] + 1);
        }
    }
    return steps[rows][columns];
}

const char *cure_nearest(const char *word, const cJSON *names)
{
    size_t best = least(strlen(word), strlen(word) < 6 ? 2 : 3), steps;
    const char *nearest = NULL;
    const cJSON *each;

    cJSON_ArrayForEach (each, names) {
        const char *name = cJSON_IsObject(names) ? each->string : cJSON_GetStringValue(each);

        if (name != NULL && (steps = distance(word, name)) < best) {
            best = steps;
            nearest = name;
        }
    }
    return nearest;
}

static const cJSON *find_value(const cJSON *value, int place)
{
    const cJSON *item, *found = NULL;

    if (value->valueint == place)
        return value;
    for (item = value->child; item != NULL && found == NULL; item = item->next)
        found = find_value(item, place);
    return found;
}

/* The schema knows the members that only the file has, which the API's own list leaves out. */
static bool report_unknown(struct document *document, const cJSON *member, const cJSON *known)
{
    const char *nearest = cure_nearest(member->string, known);
    struct buf list = {0};
    const cJSON *each;

    if (nearest != NULL)
        return document_error(document, member->valueint,
                              "unknown member \"%.128s\": did you mean \"%s\"?", member->string,
                              nearest);
    cJSON_ArrayForEach (each, known)
        buf_printf(&list, "%s%s", list.len > 0 ? ", " : "", each->string);
    document_error(document, member->valueint,
                   "unknown member \"%.128s\": check its indentation; the members here are %s",
                   member->string, buf_text(&list));
    buf_free(&list);
    return false;
}

bool cure_report(struct document *document, const struct problem *problem)
{
    /* The first row whose words are in the problem's detail adds its cure. */
    static const char *const cures[][2] = {
        {"\"edges\" is missing",
         ": list who may send to whom as [from, to] pairs, or write edges: [] or edges: complete"},
        {"\"alias\" is missing", ": name the team, as in alias: my-team"},
        {"\" is missing", ": add it"},
        {"is not an agent of this run", ": list it under \"agents\""},
        {"must be a list of strings", ", such as [a, b], with quotes around any that has \": \""},
        {"must be an object", ", with \"name: value\" on each indented line"},
        {"must be a whole number", ", in plain digits with no leading zero and no unit"},
        {"must be a number", ", written as in 0.5 or 30, with no unit"},
        {"to itself", ": take it out"},
    };
    const cJSON *value = find_value(document->root, problem->place);
    const cJSON *known = document_place(document, problem->place)->siblings;
    const char *cure = "", *nearest = NULL;

    if (value != NULL && problem->kind == PROBLEM_UNKNOWN_MEMBER && known != NULL &&
        input_get(known, value->string) == NULL)
        return report_unknown(document, value, known);
    if (value != NULL && (cJSON_IsString(value) || value->string != NULL) &&
        strstr(problem->detail, "is not an agent") != NULL)
        nearest = cure_nearest(cJSON_IsString(value) ? value->valuestring : value->string,
                               input_get(document->root, "agents"));
    if (nearest != NULL)
        return document_error(document, problem->place, "%s: did you mean \"%s\"?", problem->detail,
                              nearest);
    for (size_t i = COUNT_OF(cures); i-- > 0;) {
        if (strstr(problem->detail, cures[i][0]) != NULL)
            cure = cures[i][1];
    }
    return document_error(document, problem->place, "%s%s", problem->detail, cure);
}
