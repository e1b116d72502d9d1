/* https://sqlite.org/fileformat2.html#the_freelist has the format. The file's header leads to a
 * chain of trunk pages, each of which lists leaf pages. A leaf holds no information, and SQLite
 * does not read it, so it may be a hole.
 *
 * A page is free for good only if the log has nothing newer and no reader sees an older state. Each
 * step makes sure of that first, and then reads the chain afresh. */
#include "journal/store/sqlite_reclaim.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_TRUNK_AT = 32, /* In the file's header. */
    LARGEST_PAGE = 65536,
    FEWEST_PAGES = 64, /* Fewer free pages than this are left for the next commits. */
    STEP_HOLES = 32,
};

struct trunk {
    uint32_t next;
    uint32_t count;
    uint32_t leaves[LARGEST_PAGE / sizeof(uint32_t) - 2];
};

struct free_list {
    int64_t page_size;
    int64_t pages;
    int64_t free_pages;
};

static bool measure(sqlite3 *db, struct free_list *out, struct fault *fault)
{
    sqlite3_stmt *query = NULL;
    const bool ok = sqlite3_prepare_v2(db,
                                       "SELECT * FROM pragma_page_size, pragma_page_count,"
                                       " pragma_freelist_count",
                                       -1, &query, NULL) == SQLITE_OK &&
                    sqlite3_step(query) == SQLITE_ROW;

    if (ok)
        *out = (struct free_list){sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
                                  sqlite3_column_int64(query, 2)};
    else
        database_fault(db, fault);
    sqlite3_finalize(query);
    return ok;
}

static bool read_at(int file, void *out, size_t len, int64_t offset, struct fault *fault)
{
    return pread(file, out, len, offset) == (ssize_t)len ||
           FAULT(fault, FAULT_UNAVAILABLE, "database: its list of free pages cannot be read");
}

static bool is_damaged(struct fault *fault)
{
    return FAULT(fault, FAULT_DAMAGED, "database: its list of free pages is damaged");
}

/* Commits may have used up the trunk at which the last step ended. The walk then starts again. */
static bool find_place(struct database *database, const struct free_list *list, struct fault *fault)
{
    uint32_t first, at;
    int64_t steps = 0;

    if (!read_at(database->file, &first, sizeof first, FIRST_TRUNK_AT, fault))
        return false;
    for (at = be32toh(first); at != 0 && database->trunk != 0 && at != database->trunk;
         at = be32toh(at)) {
        if (steps++ > list->free_pages)
            return is_damaged(fault);
        if (!read_at(database->file, &at, sizeof at, (at - 1) * list->page_size, fault))
            return false;
    }
    if (at == 0 || database->trunk == 0) {
        database->trunk = be32toh(first);
        database->last_hole = 0;
    }
    return true;
}

static int page_order(const void *left, const void *right)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

static bool read_trunk(const struct database *database, const struct free_list *list,
                       struct trunk *out, struct fault *fault)
{
    if (!read_at(database->file, out, (size_t)list->page_size,
                 (database->trunk - 1) * list->page_size, fault))
        return false;
    out->next = be32toh(out->next);
    out->count = be32toh(out->count);
    if (out->count > list->page_size / 4 - 2 || out->next > list->pages)
        return is_damaged(fault);
    for (uint32_t i = 0; i < out->count; i++) {
        out->leaves[i] = be32toh(out->leaves[i]);
        if (out->leaves[i] < 2 || out->leaves[i] > list->pages)
            return is_damaged(fault);
    }
    qsort(out->leaves, out->count, sizeof *out->leaves, page_order);
    return true;
}

/* Makes holes of some of the current trunk's leaves, and moves on after the last. */
static bool punch(struct database *database, const struct free_list *list, struct fault *fault)
{
    struct trunk trunk;
    int holes = 0;

    if (!read_trunk(database, list, &trunk, fault))
        return false;
    for (uint32_t i = 0, end; i < trunk.count; i = end) {
        for (end = i + 1; end < trunk.count && trunk.leaves[end] == trunk.leaves[end - 1] + 1;)
            end++;
        if (trunk.leaves[end - 1] <= database->last_hole)
            continue;
        if (holes++ == STEP_HOLES)
            return true;
        if (fallocate(database->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      (trunk.leaves[i] - 1) * list->page_size, (end - i) * list->page_size) != 0) {
            if (errno != EOPNOTSUPP)
                return FAULT(fault, FAULT_UNAVAILABLE, "database: cannot free its pages: %s",
                             strerror(errno));
            trunk.next = 0; /* This file system has no holes. Later commits use the pages. */
            break;
        }
        database->last_hole = trunk.leaves[end - 1];
    }
    database->trunk = trunk.next;
    database->last_hole = 0;
    return true;
}

bool database_reclaim(struct database *database, enum reclaiming *state, struct fault *fault)
{
    struct free_list list;

    if (*state == RECLAIMING_DONE)
        database->trunk = 0;
    *state = RECLAIMING_DONE;
    if (!measure(database->db, &list, fault) || list.free_pages < FEWEST_PAGES)
        return fault->kind == FAULT_NONE;
    if (!checkpoints_catch_up(&database->checkpoints)) {
        *state = RECLAIMING_BLOCKED;
        return true;
    }
    if (database->file < 0 &&
        (database->file = open(sqlite3_db_filename(database->db, "main"), O_RDWR | O_CLOEXEC)) < 0)
        return FAULT(fault, FAULT_UNAVAILABLE, "database: cannot open it: %s", strerror(errno));
    if (!find_place(database, &list, fault) ||
        (database->trunk != 0 && !punch(database, &list, fault)))
        return false;
    if (database->trunk != 0)
        *state = RECLAIMING_MORE;
    else
        checkpoints_empty_log(&database->checkpoints);
    return true;
}
