#include "proxy/relay/consult/search.h"

#include "proxy/run/pools.h"

#include <stdlib.h>

enum {
    LOOP_SEARCH_BYTES = 128 * 1024
};

struct long_search {
    struct question question;
    struct search search;
    struct job job;
};

static void look(struct job *job, struct store *store)
{
    (void)store;
    search_finish(&CONTAINER_OF(job, struct long_search, job)->search);
}

static void looked(struct job *job)
{
    struct long_search *own = CONTAINER_OF(job, struct long_search, job);

    own->question.done(own->question.owner, NULL);
    free(own);
}

bool search_consult(const struct question *question, struct problem *problem)
{
    struct long_search *own = malloc(sizeof *own);

    if (own == NULL) {
        problem_no_memory(problem);
        return false;
    }
    *own = (struct long_search){*question, .job = {.work = look, .done = looked}};
    question->consulted->searched = true;
    search_begin(&own->search, question->run, &question->proposal->reading->destinations);
    if (own->search.work > LOOP_SEARCH_BYTES) {
        pools_submit(POOL_BODIES, &own->job);
        return true;
    }
    search_finish(&own->search);
    free(own);
    return false;
}
