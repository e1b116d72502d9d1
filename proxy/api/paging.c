#include "proxy/api/paging.h"

enum {
    DEFAULT_LIMIT = 1000,
    MOST_ITEMS = 10000,
};

int64_t paging_limit(struct call *call)
{
    int64_t limit = request_count(call->request, "limit", DEFAULT_LIMIT, &call->problem);

    if (limit == 0)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "limit must be 1 or more");
    return limit < MOST_ITEMS ? limit : MOST_ITEMS;
}

int64_t paging_after(struct call *call)
{
    const char *given = request_parameter(call->request, "after");

    return given != NULL && strcmp(given, "-1") == 0
               ? -1
               : request_count(call->request, "after", -1, &call->problem);
}
