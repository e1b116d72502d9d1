#include "proxy/run/upstreams.h"

#include "proxy/base/text.h"

#include <stdlib.h>

const struct upstream *upstream_of_agent(const struct run *run, uint32_t agent)
{
    return &run->agents[agent].upstream;
}

const struct upstream *upstream_of_inspector(const struct run *run)
{
    return &run->inspector;
}

const struct upstream *upstream_of_evaluator(const struct run *run)
{
    return &run->evaluator;
}

struct tool_server *upstreams_tool(const struct run *run, const char *name, struct problem *problem)
{
    struct tool_server *tool =
        bsearch(&name, run->tools, run->tool_count, sizeof *run->tools, text_compare);

    if (tool == NULL)
        problem_set(problem, PROBLEM_TOOL_NOT_FOUND, "this run has no tool server \"%s\"", name);
    return tool;
}
