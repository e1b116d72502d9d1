#include "proxy/gate/labels.h"

#include "proxy/base/text.h"
#include "proxy/http/headers.h"
#include "proxy/run/provenance.h"
#include "proxy/run/succession.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ", \t"

static void read_sources(struct labels *labels, const char *list, const struct run *run,
                         struct problem *problem)
{
    for (list += strspn(list, SEPARATORS); *list != '\0'; list += strspn(list, SEPARATORS)) {
        size_t len = strcspn(list, SEPARATORS);
        int64_t seq = strtoll(list, NULL, 10);
        bool valid = strspn(list, "0123456789") == len &&
                     (seq < run_entry_count(run) || succession_recalls(run, seq));

        if (!valid)
            problem_set(
                problem, PROBLEM_INVALID_REQUEST,
                "Cordon-Derived-From must list seqs of this run's entries, with commas between");
        labels->from_data |=
            !valid || provenance_is_data(run, seq) || succession_recalls_data(run, seq);
        if (valid && provenance_is_data(run, seq) && labels->source_count < MOST_SOURCES)
            labels->sources[labels->source_count++] = seq;
        list += len;
    }
}

static void read_purpose(struct labels *labels, const char *value, bool repeated,
                         struct problem *problem)
{
    size_t len = strlen(value);

    while (len > 0 && (value[len - 1] == ' ' || value[len - 1] == '\t'))
        len--;
    if (repeated || len > PURPOSE_MAX) {
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "send one Cordon-Purpose, of at most %d characters", PURPOSE_MAX);
        len = 0;
    }
    snprintf(labels->purpose, sizeof labels->purpose, "%.*s", (int)len, value);
}

void labels_read(struct labels *labels, const struct buf *headers, const struct run *run,
                 struct problem *problem)
{
    int purposes = 0;

    for (struct header_field field = {0}; headers_next(headers, &field);) {
        if (strcasecmp(field.name, "Cordon-Purpose") == 0)
            read_purpose(labels, field.value, purposes++ > 0, problem);
        else if (strcasecmp(field.name, "Cordon-Role") == 0)
            labels->instruction |= strcasestr(field.value, "instruction") != NULL;
        else if (strcasecmp(field.name, "Cordon-Derived-From") == 0)
            read_sources(labels, field.value, run, problem);
        else if (strcasecmp(field.name, "Cordon-Held") == 0 &&
                 !text_to_count(field.value, &labels->hold))
            problem_set(problem, PROBLEM_INVALID_REQUEST, "Cordon-Held must be the id of a hold");
    }
    if (headers->failed)
        problem_no_memory(problem);
}

void labels_read_again(struct labels *labels, const struct buf *headers, const struct run *run)
{
    labels->source_count = 0;
    if (headers != NULL)
        labels_read(labels, headers, run, &(struct problem){0});
}
