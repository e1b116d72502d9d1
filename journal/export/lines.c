#include "journal/export/lines.h"

#include <stdlib.h>

enum {
    PAGE_RECORDS = 128 /* Paging keeps each transaction short. */
};

struct pager {
    struct lines *lines;
    struct hasher hasher;
    int64_t entries;
    struct fact_key next;
    int room;
};

static void add_bytes(struct pager *pager, const char *bytes, size_t len)
{
    hasher_add(&pager->hasher, bytes, len);
    if (pager->lines->out != NULL)
        fwrite(bytes, 1, len, pager->lines->out);
}

static bool add_line(void *context, const struct fact *fact, struct fault *fault)
{
    struct pager *pager = context;
    char *rest;
    int64_t seq = strtoll(fact->value, &rest, 10);

    if (fact->key.number != pager->next.number || rest[0] != ' ' || rest[1] != '{')
        return FAULT(fault, FAULT_DAMAGED, "a stored %s record is missing or damaged",
                     pager->next.kind);
    if (seq >= pager->entries)
        return false;
    add_bytes(pager, rest + 1, fact->len - (size_t)(rest + 1 - fact->value));
    add_bytes(pager, "\n", 1);
    pager->lines->count++;
    pager->next.number++;
    return --pager->room > 0;
}

bool lines_write(struct lines *lines, enum export_file file, struct store *store, int64_t run,
                 const struct export_outline *outline, struct fault *fault)
{
    struct pager pager = {.lines = lines, .entries = (int64_t)outline->log.size};
    const struct names *agents = &outline->header.agents;

    hasher_start(&pager.hasher);
    for (size_t i = 0; i < (file == FILE_FLIGHT ? 1 : agents->count); i++) {
        pager.next = file == FILE_FLIGHT ? (struct fact_key){FACT_FLIGHT, "", 0}
                                         : (struct fact_key){FACT_TRAJECTORY, agents->items[i], 0};
        do {
            pager.room = PAGE_RECORDS;
            if (!store_read_facts_from(store, run, pager.next, add_line, &pager, fault))
                return false;
        } while (pager.room == 0);
    }
    lines->digest = hasher_end(&pager.hasher);
    return true;
}
