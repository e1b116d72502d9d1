/* --reach: the blast radius of an agent of the auditor's choice, and the path to each other. */
#ifndef CORDON_VERIFIER_CLI_TRACE_H
#define CORDON_VERIFIER_CLI_TRACE_H

#include "verifier/rules/reach.h"
#include "verifier/rules/record.h"

/* All zeros asks nothing. */
struct trace {
    const char *agent;
    bool has_from_seq;
    int64_t from_seq;
    struct reach *reach; /* NULL when the record has no such agent. */
};

struct record_observer trace_observer(struct trace *trace);
/* Both need a record that passed. The first gives NULL, or why the flags do not fit the record. */
const char *trace_query_error(const struct trace *trace, const struct record_outcome *record);
void trace_print(const struct trace *trace, const struct record_outcome *record);
/* One line on whom the subject reached. */
void print_reach(const char *label, const struct blast_receipt *receipt,
                 const struct header *header);

#endif
