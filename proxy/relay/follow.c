#include "proxy/relay/follow.h"

#include "proxy/run/succession.h"

static bool move(struct exchange *exchange)
{
    struct call *call = exchange->call;
    const struct run *next = run_successor(call->run);
    struct attempt *asked = &exchange->asked;
    uint32_t receiver = 0;

    if (next == NULL ||
        (asked->kind == ATTEMPT_SEND &&
         !successor_agent(next, call->run, asked->receiver, &receiver)) ||
        !call_follow(call))
        return false;
    asked->agent = call->token->agent;
    asked->receiver = receiver;
    asked->token = call->token;
    exchange->passage.run = call->run;
    exchange->moved = true;
    return true;
}

bool follow_run(struct exchange *exchange)
{
    const bool listening = exchange->watcher.listening;
    const struct call *call = exchange->call;

    if (!run_is_superseded(call->run) || exchange->stranded)
        return true;
    listener_remove(&exchange->watcher);
    while (run_is_superseded(call->run) && !run_is_rolling_over(call->run) && !exchange->stranded)
        exchange->stranded = !move(exchange);
    if (listening || run_is_rolling_over(call->run))
        listener_add(run_watchers(call->run), &exchange->watcher);
    return !run_is_rolling_over(call->run);
}

bool follow_is_due(const struct exchange *exchange)
{
    const struct passage *passage = &exchange->passage;

    return !passage_passed(passage) && passage->verdict.problem.kind == PROBLEM_RUN_SEALED &&
           run_is_superseded(passage->run) && !exchange->stranded;
}
