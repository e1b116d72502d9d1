#include "proxy/relay/passage.h"

#include "proxy/run/usage.h"

#include <inttypes.h>

static void halt(struct passage *passage, const struct problem *problem)
{
    passage->verdict = (struct verdict){.kind = VERDICT_HALT, .problem = *problem};
    passage->seq = 0;
}

static struct entry entry_for(const struct passage *passage)
{
    const struct attempt *attempt = &passage->attempt;

    return (struct entry){
        .event = EVENT_DELIVERY,
        .sender = attempt->agent,
        .receiver = attempt->receiver,
        .body_digest = attempt->digest,
        .edge_in_force =
            graph_has(run_graph(passage->run), (struct edge){attempt->agent, attempt->receiver}),
        .dropped = !passage_passed(passage),
    };
}

void passage_record(struct passage *passage)
{
    const struct shaped_entry *shaped = NULL;
    struct problem problem = {0};
    struct entry entry;

    passage->seq = 0;
    gates_judge(passage->run, &passage->attempt, &passage->verdict);
    if (passage->verdict.kind == VERDICT_HALT || (passage_passed(passage) && passage->deferred))
        return;
    entry = entry_for(passage);
    if (passage_passed(passage) || !passage->throttled ||
        usage_allows_attempt(passage->run, passage->attempt.agent, &problem))
        shaped = run_append(passage->run, &entry, passage->attempt.body, &problem);
    if (shaped == NULL) {
        halt(passage, &problem);
        return;
    }
    passage->seq = entry.seq;
    passage->entry = shaped->digest;
}

static void committed(struct waiter *waiter, bool on_disk)
{
    struct passage *passage = CONTAINER_OF(waiter, struct passage, waiter);
    struct problem problem = {0};

    if (!on_disk && !run_is_open(passage->run, &problem))
        halt(passage, &problem);
    passage->done(passage);
}

void passage_start(struct passage *passage)
{
    passage_record(passage);
    passage->waiter.done = committed;
    if (passage->seq != 0)
        ledger_sync(&passage->run->journal.ledger, &passage->waiter);
    else
        passage->done(passage);
}

struct entry_tag passage_tag(const struct passage *passage)
{
    struct entry_tag tag;

    snprintf(tag.seq, sizeof tag.seq, "%" PRId64, passage->seq);
    digest_format(&passage->entry, tag.digest);
    return tag;
}

void passage_announce(const struct passage *passage, struct request *request, bool is_reply)
{
    struct entry_tag tag = passage_tag(passage);

    if (passage->seq == 0)
        return;
    request_add_header(request, is_reply ? "Cordon-Reply-Seq" : "Cordon-Seq", tag.seq);
    request_add_header(request, is_reply ? "Cordon-Reply-Entry" : "Cordon-Entry", tag.digest);
}
