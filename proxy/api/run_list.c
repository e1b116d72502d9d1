/* GET /v1/runs. A worker reads each run's row and stored summary, and no run is loaded. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/paging.h"
#include "proxy/base/text.h"
#include "proxy/run/pools.h"
#include "proxy/run/run_summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CURSOR_SIZE = 48
};

/* The groups that a list counts, and can be narrowed to. Each concern is one too, before these. */
enum {
    GROUP_ATTENTION = CONCERN_COUNT,
    GROUP_UNKNOWN, /* Open, and with no summary. */
    GROUP_QUIET,
    GROUP_SEALED,
    GROUP_ALL,
    GROUP_COUNT
};

static const char *group_name(size_t group)
{
    static const char *const others[] = {"attention", "unknown", "quiet", "sealed", "all"};

    return group < CONCERN_COUNT ? concern_names[group] : others[group - CONCERN_COUNT];
}

/* Where a run stands in the order of attention. The greater rank comes first, and then the newer
 * run. A run that needs attention has a rank above these, by its concerns. */
struct position {
    int64_t rank;
    int64_t key;
};

enum {
    RANK_SEALED,
    RANK_QUIET,
    RANK_UNKNOWN,
};

struct item {
    struct position position; /* First, for compare_positions. */
    struct run_row row;
    struct run_summary summary;
};

struct listing {
    struct call *call;
    struct job job;
    STAILQ_ENTRY(listing) link;
    int64_t now;
    size_t limit;
    struct buf after;
    struct buf stored; /* The summary of the run that is being visited. */
    struct buf items;

    /* The rest is only for the order of attention. */
    struct position cursor;
    struct buf search;
    size_t only;
    int64_t counts[GROUP_COUNT];
    int64_t skipped; /* How many runs of the group come before the page. */
};

/* A listing may read every run. So that the quick pool always has a thread for the load that a cut
 * needs, only the first of these is in it. */
static STAILQ_HEAD(, listing) listings = STAILQ_HEAD_INITIALIZER(listings);

static size_t item_count(const struct listing *listing)
{
    return listing->items.len / sizeof(struct item);
}

static bool add_item(struct listing *listing, const struct item *item, struct fault *fault)
{
    buf_add(&listing->items, item, sizeof *item);
    return !listing->items.failed || FAULT_NO_MEMORY(fault);
}

/* Opens the answer with its runs. Returns the last of them if more follow, and otherwise NULL. */
static const struct item *begin_page(struct listing *listing)
{
    const struct item *items = (const void *)listing->items.data;
    struct buf *out = &listing->call->answer;

    emit_open(out, NULL, '{');
    emit_open(out, "runs", '[');
    for (size_t i = 0; i < item_count(listing) && i < listing->limit; i++)
        run_summary_emit_item(out, &items[i].row, &items[i].summary, listing->now);
    emit_close(out, ']');
    return item_count(listing) > listing->limit ? &items[listing->limit - 1] : NULL;
}

static bool take_in_turn(void *context, const struct run_row *row, struct fault *fault)
{
    struct listing *listing = context;
    const struct item item = {.row = *row,
                              .summary = run_summary_read(&listing->stored, listing->now)};

    return add_item(listing, &item, fault);
}

static void list_by_age(struct job *job, struct store *store)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    struct run_row after = {0};
    const struct item *last;

    if ((listing->after.len > 0 &&
         !store_find_run(store, listing->after.data, &after, &job->fault)) ||
        !store_list_summaries(store, after.key, (int64_t)listing->limit + 1, &listing->stored,
                              take_in_turn, listing, &job->fault))
        return;
    last = begin_page(listing);
    emit_string(&listing->call->answer, "next", last != NULL ? last->row.run_id : NULL);
    emit_close(&listing->call->answer, '}');
}

static int compare_positions(const void *first, const void *second)
{
    const struct position *a = first, *b = second;

    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a->key < b->key) - (a->key > b->key);
}

/* Keeps the page and one run more, in order, so that memory does not grow with the store. */
static void keep_foremost(struct listing *listing)
{
    if (item_count(listing) > 1)
        qsort(listing->items.data, item_count(listing), sizeof(struct item), compare_positions);
    if (item_count(listing) > listing->limit + 1)
        listing->items.len = (listing->limit + 1) * sizeof(struct item);
}

static bool is_searched_for(const struct listing *listing, const struct run_row *row)
{
    return listing->search.len == 0 || strcasestr(row->run_id, listing->search.data) != NULL ||
           strcasestr(row->alias, listing->search.data) != NULL;
}

static bool take_by_rank(void *context, const struct run_row *row, struct fault *fault)
{
    struct listing *listing = context;
    struct item item = {.position.key = row->key};
    bool belongs[GROUP_COUNT] = {[GROUP_ALL] = true};
    unsigned attention;

    if (!is_searched_for(listing, row))
        return true;
    item.row = *row;
    item.summary = run_summary_read(&listing->stored, listing->now);
    attention = run_summary_attention(&item.summary, row->sealed, listing->now);
    for (enum concern i = 0; i < CONCERN_COUNT; i++)
        belongs[i] = (attention & concern_bit(i)) != 0;
    if (attention != 0) {
        belongs[GROUP_ATTENTION] = true;
        item.position.rank = RANK_UNKNOWN + (int64_t)attention;
    } else if (row->sealed) {
        belongs[GROUP_SEALED] = true;
        item.position.rank = RANK_SEALED;
    } else {
        belongs[item.summary.known ? GROUP_QUIET : GROUP_UNKNOWN] = true;
        item.position.rank = item.summary.known ? RANK_QUIET : RANK_UNKNOWN;
    }
    for (size_t group = 0; group < GROUP_COUNT; group++)
        listing->counts[group] += belongs[group];
    if (!belongs[listing->only])
        return true;
    if (compare_positions(&item.position, &listing->cursor) <= 0) {
        listing->skipped++;
        return true;
    }
    if (item_count(listing) > 2 * listing->limit)
        keep_foremost(listing);
    return add_item(listing, &item, fault);
}

static void list_by_attention(struct job *job, struct store *store)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    struct buf *out = &listing->call->answer;
    const struct item *last;
    char next[CURSOR_SIZE];

    if (!store_list_summaries(store, 0, INT64_MAX, &listing->stored, take_by_rank, listing,
                              &job->fault))
        return;
    keep_foremost(listing);
    if ((last = begin_page(listing)) != NULL)
        snprintf(next, sizeof next, "%" PRId64 ".%" PRId64, last->position.rank,
                 last->position.key);
    emit_string(out, "next", last != NULL ? next : NULL);
    emit_int(out, "skipped", listing->skipped);
    emit_open(out, "counts", '{');
    for (size_t group = 0; group < GROUP_COUNT; group++)
        emit_int(out, group_name(group), listing->counts[group]);
    emit_close(out, '}');
    emit_close(out, '}');
}

static void read_cursor(struct listing *listing, struct problem *problem)
{
    char *dot = listing->after.len > 0 ? strchr(listing->after.data, '.') : NULL;

    listing->cursor.rank = INT64_MAX;
    if (dot != NULL)
        *dot = '\0';
    if (listing->after.len > 0 &&
        (dot == NULL || !text_to_count(listing->after.data, &listing->cursor.rank) ||
         !text_to_count(dot + 1, &listing->cursor.key)))
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "with order=attention, after must be the \"next\" of a page in that order");
}

static size_t read_group(const char *name, struct problem *problem)
{
    struct buf names = {0};

    for (size_t group = 0; group < GROUP_COUNT; group++) {
        if (name == NULL ? group == GROUP_ALL : strcmp(name, group_name(group)) == 0)
            return group;
    }
    for (size_t group = 0; group < GROUP_COUNT; group++)
        buf_printf(&names, "%s%s", group > 0 ? ", " : "", group_name(group));
    problem_set(problem, PROBLEM_INVALID_REQUEST, "only must be one of %s", buf_text(&names));
    buf_free(&names);
    return GROUP_ALL;
}

static void read_query(struct listing *listing, const struct request *request,
                       struct problem *problem)
{
    const char *order = request_parameter(request, "order");
    const char *after = request_parameter(request, "after");
    const char *search = request_parameter(request, "search");
    const char *only = request_parameter(request, "only");

    listing->limit = (size_t)paging_limit(listing->call);
    buf_add_text(&listing->after, after != NULL ? after : "");
    buf_add_text(&listing->search, search != NULL ? search : "");
    if (listing->after.failed || listing->search.failed) {
        problem_no_memory(problem);
    } else if (order != NULL && strcmp(order, "attention") == 0) {
        listing->job.work = list_by_attention;
        listing->only = read_group(only, problem);
        read_cursor(listing, problem);
    } else if (order != NULL && strcmp(order, "oldest") != 0) {
        problem_set(problem, PROBLEM_INVALID_REQUEST, "order must be oldest or attention");
    } else if (search != NULL || only != NULL) {
        problem_set(problem, PROBLEM_INVALID_REQUEST, "search and only need order=attention");
    }
}

static void submit_first(void)
{
    struct listing *listing = STAILQ_FIRST(&listings);

    if (listing == NULL)
        return;
    listing->now = journal_clock_ms();
    pools_submit(POOL_QUICK, &listing->job);
}

static void answer(struct job *job)
{
    struct call *call = CONTAINER_OF(job, struct listing, job)->call;

    STAILQ_REMOVE_HEAD(&listings, link);
    submit_first();
    call_reply_read(call, &job->fault);
}

static void clean_up(struct call *call)
{
    struct listing *listing = call->state;

    buf_free(&listing->after);
    buf_free(&listing->stored);
    buf_free(&listing->items);
    buf_free(&listing->search);
}

void list_runs(struct call *call)
{
    struct listing *listing = call_keep(call, sizeof *listing, clean_up);

    if (listing == NULL)
        return;
    *listing = (struct listing){call, .job = {.work = list_by_age, .done = answer}};
    read_query(listing, call->request, &call->problem);
    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    STAILQ_INSERT_TAIL(&listings, listing, link);
    if (STAILQ_FIRST(&listings) == listing)
        submit_first();
}
