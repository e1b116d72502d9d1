#include "verifier/rules/blind_spots.h"

#include "verifier/base/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARK_CALLED = 1, /* A server has the agent's name. */
    MARK_ACTED = 2,  /* The agent did what no store does. */
};

struct place {
    struct digest pair;
    size_t index;
};

static struct tool_user *rows_of(const struct buf *rows, size_t *count)
{
    *count = rows->len / sizeof(struct tool_user);
    return (struct tool_user *)rows->data;
}

static void free_row(const struct tool_user *row)
{
    free(row->server);
    free(row->agent);
}

static void free_rows(struct buf *buf)
{
    size_t count;
    const struct tool_user *rows = rows_of(buf, &count);

    for (size_t i = 0; i < count; i++)
        free_row(&rows[i]);
    buf_free(buf);
}

static bool add_row(struct buf *rows, const char *server, const char *agent)
{
    const struct tool_user row = {.server = strdup(server),
                                  .agent = agent != NULL ? strdup(agent) : NULL};

    if (row.server == NULL || (agent != NULL && row.agent == NULL) ||
        !buf_reserve(rows, sizeof row)) {
        free_row(&row);
        return false;
    }
    buf_add(rows, &row, sizeof row);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the room is reserved, so the buffer took it. */
    return true;
}

static void forget_run(struct tool_users *users)
{
    free_rows(&users->current);
    hashmap_free(&users->places);
    free(users->marks);
    users->marks = NULL;
}

bool tool_users_begin_run(struct tool_users *users, const struct header *header)
{
    forget_run(users);
    users->places =
        (struct hashmap){.key_size = sizeof(struct digest), .item_size = sizeof(struct place)};
    users->header = header;
    return (users->marks = calloc(header->agents.count + 1, 1)) != NULL;
}

static bool is_text(const char *bytes, size_t len)
{
    return memchr(bytes, '\0', len) == NULL && utf8_is_well_formed(bytes, len);
}

/* The journal percent-encodes a name, and may cut it short. One that does not decode to text stays
 * as it is written. */
static void server_of(const char *tool, char out[ENTRY_TEXT_MAX + 1])
{
    const size_t written = strnlen(tool, ENTRY_TEXT_MAX);
    size_t len = 0, at = 0;

    for (; at < written && tool[at] != '/'; len++) {
        const bool encoded = tool[at] == '%' && at + 2 < written &&
                             isxdigit((unsigned char)tool[at + 1]) &&
                             isxdigit((unsigned char)tool[at + 2]);

        out[len] = tool[at];
        if (encoded)
            out[len] = (char)strtol((const char[]){tool[at + 1], tool[at + 2], '\0'}, NULL, 16);
        at += encoded ? 3 : 1;
    }
    if (!is_text(out, len))
        memcpy(out, tool, len = at);
    out[len] = '\0';
}

static struct digest pair_of(const char *server, uint32_t agent)
{
    char bytes[sizeof agent + ENTRY_TEXT_MAX];
    const size_t len = strnlen(server, ENTRY_TEXT_MAX);

    memcpy(bytes, &agent, sizeof agent);
    memcpy(bytes + sizeof agent, server, len);
    return digest_of(bytes, sizeof agent + len);
}

static bool take_call(struct tool_users *users, const struct entry *entry)
{
    const struct names *agents = &users->header->agents;
    char server[ENTRY_TEXT_MAX + 1];
    struct place place;
    uint32_t namesake;
    size_t count;

    server_of(entry->tool, server);
    place.pair = pair_of(server, entry->agent);
    const struct place *known = hashmap_find(&users->places, &place.pair);

    place.index = known != NULL ? known->index : users->places.count;
    if (known == NULL) {
        if (!hashmap_reserve(&users->places, 1) ||
            !add_row(&users->current, server, agents->items[entry->agent]))
            return false;
        hashmap_put(&users->places, &place);
        if (names_find(agents, server, &namesake))
            users->marks[namesake] |= MARK_CALLED;
    }
    rows_of(&users->current, &count)[place.index].awaiting = true;
    return true;
}

static void take_answer(struct tool_users *users, const struct entry *entry)
{
    const struct digest pair = pair_of(users->header->agents.items[entry->sender], entry->receiver);
    const struct place *place = hashmap_find(&users->places, &pair);
    size_t count;

    if (place != NULL)
        rows_of(&users->current, &count)[place->index].awaiting = false;
}

bool tool_users_feed(struct tool_users *users, const struct entry *entry)
{
    if (entry->event == EVENT_TOOL_CALL || entry->event == EVENT_RETRIEVAL)
        users->marks[entry->agent] |= MARK_ACTED;
    else if ((entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL) &&
             (users->marks[entry->sender] & MARK_CALLED) != 0)
        take_answer(users, entry);
    return entry->event != EVENT_TOOL_CALL || entry->refused || take_call(users, entry);
}

/* A row without an agent comes first among its server's. */
static int compare_rows(const void *left, const void *right)
{
    const struct tool_user *a = left, *b = right;
    const int order = strcmp(a->server, b->server);

    if (order != 0)
        return order;
    return strcmp(a->agent != NULL ? a->agent : "", b->agent != NULL ? b->agent : "");
}

static void merge_rows(struct buf *buf)
{
    size_t count, kept = 0;
    struct tool_user *rows = rows_of(buf, &count);

    if (count == 0)
        return;
    qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 1; i < count; i++) {
        if (compare_rows(&rows[kept], &rows[i]) != 0) {
            rows[++kept] = rows[i];
            continue;
        }
        rows[kept].unseen |= rows[i].unseen;
        rows[kept].unposted |= rows[i].unposted;
        free_row(&rows[i]);
    }
    buf->len = (kept + 1) * sizeof *rows;
}

static void judge_row(const struct tool_users *users, struct tool_user *row,
                      const struct node *manifest)
{
    uint32_t agent;

    if (!names_find(&users->header->agents, row->server, &agent)) {
        row->unseen = true;
    } else if (manifest != NULL) {
        row->unseen = !node_lists(node_member(manifest, "stores"), row->server);
    } else {
        const bool acted = (users->marks[agent] & MARK_ACTED) != 0;

        row->unseen = acted || row->awaiting;
        row->unposted = !acted && row->awaiting;
    }
}

static bool copy_name(const struct node *name, char out[ENTRY_TEXT_MAX + 1])
{
    if (name == NULL || name->type != NODE_STRING || name->len > ENTRY_TEXT_MAX)
        return false;
    memcpy(out, name->text, name->len);
    out[name->len] = '\0';
    return true;
}

static void mark_unposted(struct tool_users *users, const struct node *pairs)
{
    char store[ENTRY_TEXT_MAX + 1], name[ENTRY_TEXT_MAX + 1];
    uint32_t agent;
    size_t count;

    if (pairs == NULL || pairs->type != NODE_ARRAY)
        return;
    for (const struct node *each = pairs + 1; each < node_next(pairs); each = node_next(each)) {
        if (!copy_name(node_member(each, "store"), store) ||
            !copy_name(node_member(each, "agent"), name) ||
            !names_find(&users->header->agents, name, &agent))
            continue;
        const struct digest pair = pair_of(store, agent);
        const struct place *place = hashmap_find(&users->places, &pair);

        if (place != NULL)
            rows_of(&users->current, &count)[place->index].unposted = true;
    }
}

bool tool_users_end_run(struct tool_users *users, const struct node *manifest)
{
    const struct names *agents = &users->header->agents;
    const struct node *stores = manifest != NULL ? node_member(manifest, "stores") : NULL;
    size_t count;
    struct tool_user *rows = rows_of(&users->current, &count);

    for (size_t i = 0; i < count; i++)
        judge_row(users, &rows[i], manifest);
    if (manifest != NULL)
        mark_unposted(users, node_member(manifest, "unpostedResults"));
    buf_add(&users->of_ended_runs, rows, users->current.len);
    if (users->of_ended_runs.failed)
        return false;
    users->current.len = 0;
    forget_run(users);
    for (size_t i = 0; i < agents->count; i++) {
        if (node_lists(stores, agents->items[i]) &&
            !add_row(&users->of_ended_runs, agents->items[i], NULL))
            return false;
    }
    merge_rows(&users->of_ended_runs);
    return true;
}

static bool begin(void *users, const struct header *header)
{
    return tool_users_begin_run(users, header);
}

static bool take(void *users, const struct shaped_entry *shaped, const struct walk *walk)
{
    (void)walk;
    return tool_users_feed(users, &shaped->entry);
}

struct record_observer tool_users_observer(struct tool_users *users,
                                           const struct record_observer *next)
{
    return (struct record_observer){begin, take, users, next};
}

void tool_users_free(struct tool_users *users)
{
    forget_run(users);
    free_rows(&users->of_ended_runs);
}

/* One unseen call is enough: it could have left something for any other user, or taken something
 * from one. A server that has been a store needs no second user, since hops and listings reach it
 * with no call. An unposted result matters even to a reached agent, which it may have reached
 * sooner. Going back, it matters if its user leads to the subject, whether or not the store does.
 */
bool blind_spot_next(const struct tool_users *users, struct reached reached, size_t *cursor,
                     struct blind_spot *out)
{
    size_t count;
    const struct tool_user *rows = rows_of(&users->of_ended_runs, &count);

    while (*cursor < count) {
        const char *server = rows[*cursor].server;
        const bool was_store = rows[*cursor].agent == NULL;
        size_t reached_users = 0;
        bool unseen = false, unposted = false;

        *cursor += was_store;
        *out = (struct blind_spot){.users = &rows[*cursor]};
        for (; *cursor < count && strcmp(rows[*cursor].server, server) == 0; ++*cursor) {
            const struct tool_user *user = &rows[*cursor];
            const bool is_in = reached.has(reached.context, user->agent);

            out->count++;
            unseen |= user->unseen;
            unposted |= user->unposted &&
                        (reached.backward ? is_in : strcmp(user->agent, reached.subject) != 0);
            reached_users += is_in;
        }
        const bool is_reached = reached.has(reached.context, server);

        out->in_reach = unseen && (was_store ? reached_users > 0 || is_reached
                                             : reached_users > 0 && out->count > 1);
        /* A bare record cannot tell such a store from an unshared server with an agent's name. */
        out->unposted = !out->in_reach && unposted && (is_reached || reached.backward) &&
                        (was_store || out->count == 1);
        out->in_reach |= out->unposted;
        if (out->in_reach || (unseen && out->count > 1))
            return true;
    }
    return false;
}
