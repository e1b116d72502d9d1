#include "journal/store/postgres_batch.h"

#include "journal/store/team.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

enum {
    /* The object ids of the elements' types. */
    TYPE_BYTEA = 17,
    TYPE_BIGINT = 20,
    TYPE_TEXT = 25,
    /* Where each of the three tables starts among the columns. */
    CHANGE_COLUMNS = 0,
    ENTRY_COLUMNS = 12,
    WRITE_COLUMNS = 15,
    /* PostgreSQL takes no message of 1 GiB. */
    MAX_BYTES = 1000 * 1024 * 1024,
};

/* An array starts with this, in network order. Each element is then its length and its bytes. */
struct array_head {
    uint32_t dimensions, has_nulls, type, count, first_index;
};

static const uint32_t types[BATCH_COLUMNS] = {
    TYPE_BIGINT,
    TYPE_BIGINT,
    TYPE_BIGINT,
    TYPE_BYTEA,
    TYPE_BIGINT,
    TYPE_BYTEA,
    TYPE_BIGINT,
    TYPE_TEXT,
    TYPE_TEXT,
    TYPE_BIGINT,
    TYPE_BIGINT,
    TYPE_BIGINT,
    [ENTRY_COLUMNS] = TYPE_BIGINT,
    TYPE_BIGINT,
    TYPE_TEXT,
    [WRITE_COLUMNS] = TYPE_BIGINT,
    TYPE_TEXT,
    TYPE_TEXT,
    TYPE_BYTEA,
    TYPE_BIGINT,
    TYPE_BYTEA,
};

static const char *const write_names[] = {
    [WRITE_FACT] = "fact",
    [WRITE_FIRST] = "first",
    [WRITE_ERASE] = "erase",
    [WRITE_COPY_KIND] = "copy kind",
    [WRITE_DELETE_RUN] = "delete run",
    [WRITE_TAKE_TEAM] = "take team",
};

static void add_bytes(struct buf *column, const void *bytes, size_t len)
{
    const uint32_t prefix = htobe32((uint32_t)len);
    struct array_head *head = (void *)column->data;

    if (!column->failed)
        head->count = htobe32(be32toh(head->count) + 1);
    buf_add(column, &prefix, sizeof prefix);
    buf_add(column, bytes, len);
}

static void add_text(struct buf *column, const char *text)
{
    add_bytes(column, text, strlen(text));
}

static void add_number(struct buf *column, int64_t number)
{
    const uint64_t bytes = htobe64((uint64_t)number);

    add_bytes(column, &bytes, sizeof bytes);
}

static void add_change(struct buf *column, const struct change *change)
{
    const struct run_row *row = &change->row;

    add_number(column++, row->key);
    add_number(column++, row->epoch);
    add_number(column++, change->base_entries);
    add_bytes(column++, change->base_head.bytes, DIGEST_BYTES);
    add_number(column++, row->entries);
    add_bytes(column++, row->head.bytes, DIGEST_BYTES);
    add_number(column++, row->sealed);
    add_text(column++, row->run_id);
    add_text(column++, row->alias);
    add_number(column++, row->created_at);
    add_number(column++, row->owner);
    add_number(column, row->predecessor);
}

static void add_write(struct buf *columns, int64_t place, const struct write *write)
{
    const struct fact *fact = &write->fact;
    struct buf *column = &columns[write->what == WRITE_ENTRY ? ENTRY_COLUMNS : WRITE_COLUMNS];

    add_number(column++, place);
    if (write->what != WRITE_ENTRY) {
        char what[32];

        snprintf(what, sizeof what, "%s%s", team_has_kind(fact->key.kind) ? "team " : "",
                 write_names[write->what]);
        add_text(column++, what);
        add_text(column++, fact->key.kind != NULL ? fact->key.kind : "");
        add_text(column++, fact->key.name);
    }
    add_number(column++, fact->key.number);
    add_bytes(column, fact->value, fact->len);
}

bool batch_encode(const struct change *changes, struct buf columns[BATCH_COLUMNS],
                  struct parameters *parameters, struct fault *fault)
{
    struct write write;
    int64_t place = 1;
    size_t total = 0;

    for (size_t i = 0; i < BATCH_COLUMNS; i++)
        buf_add(&columns[i], &(struct array_head){htobe32(1), 0, htobe32(types[i]), 0, htobe32(1)},
                sizeof(struct array_head));
    for (const struct change *change = changes; change != NULL; change = change->next, place++) {
        add_change(&columns[CHANGE_COLUMNS], change);
        if (change->row.key == 0 && change->row.predecessor != 0)
            add_write(columns, place, &(struct write){WRITE_TAKE_TEAM, .fact.key.name = ""});
        for (size_t at = 0; change_next(change, &at, &write);)
            add_write(columns, place, &write);
    }
    for (size_t i = 0; i < BATCH_COLUMNS; i++) {
        if (columns[i].failed)
            return FAULT_NO_MEMORY(fault);
        total += columns[i].len;
        parameters_add(parameters, columns[i].data, columns[i].len);
    }
    return total <= MAX_BYTES || FAULT(fault, FAULT_UNAVAILABLE,
                                       "database: one commit is limited to %d bytes", MAX_BYTES);
}
