#include "proxy/cli/stored_runs.h"

enum {
    PAGE_RUNS = 64
};

struct page {
    struct run_row rows[PAGE_RUNS];
    size_t count;
};

static bool add_row(void *context, const struct run_row *row, struct fault *fault)
{
    struct page *page = context;

    (void)fault;
    page->rows[page->count++] = *row;
    return true;
}

bool stored_runs_visit(struct store *store, run_visitor *visit, void *context, struct fault *fault)
{
    struct page page;
    int64_t after = 0;

    do {
        page.count = 0;
        if (!store_list_runs(store, after, PAGE_RUNS, add_row, &page, fault))
            return false;
        for (size_t i = 0; i < page.count; i++) {
            if (!visit(context, &page.rows[i], fault))
                return fault->kind == FAULT_NONE;
            after = page.rows[i].key;
        }
    } while (page.count == PAGE_RUNS);
    return true;
}
