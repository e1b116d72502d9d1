#include "proxy/console/figures_rows.h"

#include <stdlib.h>

static const struct {
    size_t half;      /* So many of the first rows are kept, and so many of the last. */
    bool is_repeated; /* A row stands for its like until the graph changes, whatever is between. */
} traits[GROUP_COUNT] = {
    [GROUP_ISOLATION] = {1000, false}, [GROUP_CHANGE] = {500, false}, [GROUP_ACT] = {100, false},
    [GROUP_WATCH] = {20, true},        [GROUP_STOPPED] = {20, true},  [GROUP_BREACH] = {20, true},
};

static size_t count_kept(const struct rows *rows, enum row_group group)
{
    const size_t count = rows->groups[group].count, room = 2 * traits[group].half;

    return count < room ? count : room;
}

/* The row that already tells of this, or NULL. */
static struct row *find_like(struct rows *rows, enum row_group group, const struct buf *sentence)
{
    const int64_t since = traits[group].is_repeated ? rows->last_change : rows->newest;

    for (size_t i = 0; group != GROUP_ISOLATION && i < count_kept(rows, group); i++) {
        struct row *row = &rows->groups[group].kept[i];

        if (row->first.seq >= since && row->sentence.len == sentence->len &&
            memcmp(buf_text(&row->sentence), buf_text(sentence), sentence->len) == 0)
            return row;
    }
    return NULL;
}

static void widen_gap(struct row *gap, const struct row *lost)
{
    if (gap->count == 0)
        *gap = (struct row){lost->group, .first = lost->first};
    if (lost->last_seq > gap->last_seq)
        gap->last_seq = lost->last_seq;
    gap->count += lost->count;
}

bool rows_add(struct rows *rows, enum row_group which, struct moment at, const struct buf *sentence)
{
    const size_t half = traits[which].half;
    struct group *group = &rows->groups[which];
    struct row *row;

    if (sentence->failed ||
        (group->kept == NULL && (group->kept = calloc(2 * half, sizeof *group->kept)) == NULL))
        return false;
    if ((row = find_like(rows, which, sentence)) != NULL) {
        row->count++;
        row->last_seq = at.seq;
        return true;
    }
    row = &group->kept[group->count < half ? group->count : half + group->count % half];
    if (group->count++ >= 2 * half)
        widen_gap(&group->gap, row);
    *row = (struct row){which, at, at.seq, 1, row->sentence};
    buf_clear(&row->sentence);
    buf_add(&row->sentence, sentence->data, sentence->len);
    rows->newest = at.seq;
    if (which <= GROUP_CHANGE)
        rows->last_change = at.seq;
    return !row->sentence.failed;
}

static int compare(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    return (a->first.seq > b->first.seq) - (a->first.seq < b->first.seq);
}

void rows_list(const struct rows *rows, struct buf *out)
{
    for (int which = 0; which < GROUP_COUNT; which++) {
        const struct group *group = &rows->groups[which];

        buf_add(out, group->kept, count_kept(rows, which) * sizeof *group->kept);
        if (group->gap.count > 0)
            buf_add(out, &group->gap, sizeof group->gap);
    }
    if (out->len > 0)
        qsort(out->data, out->len / sizeof(struct row), sizeof(struct row), compare);
}

void rows_free(struct rows *rows)
{
    for (int which = 0; which < GROUP_COUNT; which++) {
        for (size_t i = 0; i < count_kept(rows, which); i++)
            buf_free(&rows->groups[which].kept[i].sentence);
        free(rows->groups[which].kept);
    }
    *rows = (struct rows){0};
}
