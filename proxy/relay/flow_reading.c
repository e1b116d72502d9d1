#include "proxy/relay/flow_reading.h"

#include "proxy/run/members.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALLOW_BYTES_PER_PARSE = 256 /* Matching against so many costs about as much as all the rest. */
};

const struct flow_rules *flow_that_reads(const struct run *run, const struct proposal *proposal)
{
    const struct flow_rules *rules = flow_rules_of(run);
    const struct tool_use *use = &proposal->use;

    if (rules == NULL || proposal->kind == ATTEMPT_TOOL_CALL)
        return rules;
    if (proposal->kind == ATTEMPT_TOOL_RESULT)
        return use->form != TOOL_NONE && !use->unsure && results_can_vouch(rules, use->name) ? rules
                                                                                             : NULL;
    return proposal->kind == ATTEMPT_SEND && member_is_principal(run, proposal->agent) ? rules
                                                                                       : NULL;
}

size_t flow_read_cost(const struct flow_rules *rules, const struct proposal *proposal,
                      const struct message_head *head)
{
    const size_t url = (head->path != NULL ? strlen(head->path) : 0) +
                       (head->query != NULL ? strlen(head->query) : 0);

    return (proposal->body->len + url + (head->headers != NULL ? head->headers->len : 0)) *
           (1 + flow_allow_bytes(rules) / ALLOW_BYTES_PER_PARSE);
}

void flow_read(const struct flow_rules *rules, struct proposal *proposal,
               const struct message_head *head, struct problem *problem)
{
    const struct tool_request request = {&proposal->use, proposal->body, head->method,
                                         head->path,     head->query,    head->headers};

    if (proposal->kind == ATTEMPT_SEND)
        statement_of_principal(&proposal->statement, proposal->body, proposal->is_a2a);
    else if (proposal->kind == ATTEMPT_TOOL_RESULT)
        statement_of_result(&proposal->statement, rules, &proposal->use, proposal->body);
    else if (proposal->kind == ATTEMPT_TOOL_CALL &&
             ((proposal->reading = calloc(1, sizeof *proposal->reading)) == NULL ||
              !call_reading_fill(proposal->reading, rules, &request)))
        problem_no_memory(problem);
}
