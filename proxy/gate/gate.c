#include "proxy/gate/gate.h"

/* True to let the attempt on to the next gate. Otherwise it has given the verdict. */
typedef bool gate(const struct run *run, const struct attempt *attempt, struct verdict *out);

static bool run_takes_entries(const struct run *run, const struct attempt *attempt,
                              struct verdict *out)
{
    (void)attempt;
    out->kind = VERDICT_HALT;
    return run_is_open(run, &out->problem);
}

static bool edge_is_there(const struct run *run, const struct attempt *attempt, struct verdict *out)
{
    out->kind = VERDICT_DROP;
    return !run->journal.header.enforced ||
           graph_has(run_graph(run), (struct edge){attempt->agent, attempt->receiver}) ||
           PROBLEM(&out->problem, PROBLEM_EDGE_ABSENT,
                   "the graph in force has no edge from \"%s\" to \"%s\"",
                   run->agents[attempt->agent].name, run->agents[attempt->receiver].name);
}

/* In order: the first that stops an attempt decides. */
static gate *const gates[] = {
    run_takes_entries,
    edge_is_there,
};

void gates_judge(const struct run *run, const struct attempt *attempt, struct verdict *out)
{
    out->problem.status = 0;
    for (size_t i = 0; i < COUNT_OF(gates); i++) {
        if (!gates[i](run, attempt, out))
            return;
    }
    out->kind = VERDICT_PASS;
}
