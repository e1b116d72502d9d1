#include "verifier/evidence/canonical.h"

static bool begin(void *context, const struct header *header)
{
    struct canonical_check *check = context;

    (void)header;
    check->same = true;
    return true;
}

/* One byte between two entries can only be their comma. */
static bool collate(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    struct canonical_check *check = context;
    const uint64_t end = source_tell(check->record), start = end - shaped->canonical_len;

    (void)walk;
    if (shaped->entry.seq == 0)
        check->start = start;
    check->same = check->same && (shaped->entry.seq == 0 || start == check->end + 1) &&
                  source_just_took(check->record, shaped->canonical, shaped->canonical_len);
    check->end = end;
    return true;
}

struct record_observer canonical_check_observer(struct canonical_check *check,
                                                const struct record_observer *next)
{
    return (struct record_observer){begin, collate, check, next};
}

static bool spells(struct source *record, uint64_t from, uint64_t to, const struct header *header,
                   void (*write)(const struct header *, struct buf *))
{
    struct buf wanted = {0}, found = {0};
    bool same;

    write(header, &wanted);
    same = !wanted.failed && wanted.len == to - from &&
           source_read(record, from, wanted.len, &found) && found.len == wanted.len &&
           memcmp(found.data, wanted.data, wanted.len) == 0;
    buf_free(&wanted);
    buf_free(&found);
    return same;
}

bool canonical_check_holds(const struct canonical_check *check, const struct header *header)
{
    return check->same && spells(check->record, 0, check->start, header, header_write_opening) &&
           spells(check->record, check->end, source_size(check->record), header,
                  header_write_closing);
}
