#include "proxy/relay/consult/access_token.h"

#include "proxy/run/oauth.h"

#include <stdlib.h>

struct token_wait {
    struct question question;
    struct oauth_wait wait;
};

static void waited(struct oauth_wait *wait)
{
    struct token_wait *own = CONTAINER_OF(wait, struct token_wait, wait);

    own->question.consulted->token_overdue = wait->overdue;
    own->question.done(own->question.owner, NULL);
    free(own);
}

bool access_token_consult(const struct question *question, struct problem *problem)
{
    const struct upstream *upstream = question->proposal->upstream;
    struct token_wait *own = malloc(sizeof *own);

    if (own == NULL) {
        problem_no_memory(problem);
        return false;
    }
    *own = (struct token_wait){*question, {.done = waited}};
    if (oauth_await(upstream->oauth, &own->wait, upstream->timeout_ms, problem))
        return true;
    free(own);
    return false;
}
