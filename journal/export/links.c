#include "journal/export/links.h"

#include "journal/store/stored.h"

#include <stdio.h>

static bool read_end(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *name = stored_string(value, "runId");
    struct run_row *row = context;

    (void)key;
    snprintf(row->run_id, sizeof row->run_id, "%s", name != NULL ? name : "");
    row->entries = stored_int(value, "entries", 0);
    row->head = stored_digest(value, "head");
    return name != NULL;
}

bool links_read_predecessor(struct store *store, int64_t run, struct run_row *out,
                            struct fault *fault)
{
    *out = (struct run_row){0};
    return stored_objects(store, run, (struct fact_key){FACT_PREDECESSOR, "", 0}, read_end, out,
                          fault);
}

bool links_read_successor(struct store *store, const struct run_row *row, struct run_row *out,
                          struct fault *fault)
{
    *out = (struct run_row){0};
    return !row->sealed || stored_objects(store, row->key, (struct fact_key){FACT_SUCCESSOR, "", 0},
                                          read_end, out, fault);
}

bool links_find_successor(struct store *store, const struct run_row *row, const char *id,
                          struct run_row *out, struct fault *fault)
{
    struct run_row before;

    return store_find_run(store, id, out, fault) &&
           links_read_predecessor(store, out->key, &before, fault) &&
           ((strcmp(out->run_id, id) == 0 && strcmp(before.run_id, row->run_id) == 0 &&
             digest_equal(&before.head, &row->head)) ||
            FAULT(fault, FAULT_NOT_FOUND, "run %s has been deleted", id));
}

bool links_find_predecessor(struct store *store, const struct run_row *link, struct run_row *out,
                            struct fault *fault)
{
    return store_find_run(store, link->run_id, out, fault) &&
           ((strcmp(out->run_id, link->run_id) == 0 && digest_equal(&out->head, &link->head)) ||
            FAULT(fault, FAULT_NOT_FOUND, "run %s has been deleted", link->run_id));
}
