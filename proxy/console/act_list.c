#include "proxy/console/act_list.h"

#include "journal/emit.h"
#include "journal/replay.h"
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/console/act_words.h"

#include <string.h>

enum {
    MOST_PAGE_BYTES = 4 * 1024 * 1024,
    ENTRIES_AT_ONCE = 1024,
    MOST_ENTRIES_SEARCHED = 16 * ENTRIES_AT_ONCE, /* For one page. */
};

/* A search of entries for the acts that made them. */
struct search {
    struct journal journal; /* Only its header and its reader are used. */
    int64_t from, to;       /* Acts from the first of these entries, up to the second, count. */
    act_visitor *visit;
    void *context;
    /* The last entry, if that is a decision or an act: a response that signs it may follow. */
    struct act act;
    bool is_act;
    struct buf sentence, authority, reason;
};

static void visit_last(struct search *search)
{
    if (search->is_act && search->act.seq >= search->from && search->act.seq < search->to)
        search->visit(search->context, &search->act);
    search->act = (struct act){0};
    search->is_act = false;
}

static const char *readable(const char *journaled, struct buf *out)
{
    buf_clear(out);
    if (journaled != NULL)
        text_from_journal(journaled, out);
    return out->len > 0 ? out->data : NULL;
}

/* Most entries are messages and tool calls, which are not worth parsing. */
static bool may_be_act(const struct fact *stored)
{
    static const char member[] = "\"event\":\"";
    const char *event = memmem(stored->value, stored->len, member, sizeof member - 1);

    if (event == NULL)
        return true;
    event += sizeof member - 1;
    return strncmp(event, "delivery\"", 9) != 0 && strncmp(event, "tool_call\"", 10) != 0;
}

static bool follow_entry(void *context, const struct fact *stored, struct fault *fault)
{
    struct search *search = context;
    struct act *act = &search->act;
    const struct shaped_entry *shaped;

    if (!may_be_act(stored)) {
        visit_last(search);
        return true;
    }
    if (!replay_read_entry(&search->journal, stored, &shaped, fault))
        return false;
    const struct entry *entry = &shaped->entry;
    const bool signs = entry->event == EVENT_RESPONSE && entry->decision == RESPONSE_ACT &&
                       act->has_entry && act->at == entry->at;

    if (!signs) {
        visit_last(search);
        buf_clear(&search->sentence);
        act_describe(act, &search->sentence, entry, &search->journal.header.agents, NULL);
        act->id = entry->seq;
        act->sentence = buf_text(&search->sentence);
        act->from_entries = true;
    }
    search->is_act = signs || entry_is_act(entry);
    if (entry->event == EVENT_RESPONSE) {
        act->authority = readable(entry->authority, &search->authority);
        act->reason = readable(entry->reason, &search->reason);
    }
    if (entry->event != EVENT_DECISION)
        visit_last(search);
    return (!search->sentence.failed && !search->authority.failed && !search->reason.failed) ||
           FAULT_NO_MEMORY(fault);
}

/* It reads one entry more at each end, since a decision and its response are one act. */
static bool search_entries(struct search *search, struct store *store, const struct run_row *row,
                           struct fault *fault)
{
    bool ok = replay_begin(&search->journal, store, row, row->entries, fault);

    for (int64_t at = search->from - 1; ok && at <= search->to; at += ENTRIES_AT_ONCE) {
        const int64_t end =
            at + ENTRIES_AT_ONCE <= search->to ? at + ENTRIES_AT_ONCE : search->to + 1;

        ok = store_read_entries(store, row->key, at, end, follow_entry, search, fault);
    }
    if (ok)
        visit_last(search);
    journal_free(&search->journal);
    buf_free(&search->sentence);
    buf_free(&search->authority);
    buf_free(&search->reason);
    return ok;
}

static bool visit_stored(void *context, const struct fact_key *key, const cJSON *value)
{
    const struct search *search = context;
    struct problem problem = {0};
    const struct act act = {
        .id = key->number,
        .kind = stored_string(value, "act"),
        .sentence = stored_string(value, "sentence"),
        .agent = stored_string(value, "agent"),
        .at = input_time((struct input){&problem, PROBLEM_MALFORMED}, input_get(value, "at"), 0),
        .seq = stored_int(value, "seq", 0),
        .has_entry = stored_flag(value, "hasEntry"),
        .role = stored_string(value, "role"),
        .authority = stored_string(value, "authority"),
        .subject = stored_string(value, "subject"),
        .reason = stored_string(value, "reason"),
    };

    if (act.kind == NULL || act.sentence == NULL || problem.kind != PROBLEM_NONE)
        return false;
    if (act.seq < search->to)
        search->visit(search->context, &act);
    return true;
}

bool acts_each(struct store *store, const struct run_row *row, int64_t entries, act_visitor *visit,
               void *context, struct fault *fault)
{
    struct search search = {.from = 1, .visit = visit, .context = context};
    struct act_ids ids;

    if (!acts_read_ids(store, row, &ids, fault))
        return false;
    search.to = ids.base < entries ? ids.base + 1 : entries;
    if (search.to > search.from && !search_entries(&search, store, row, fault))
        return false;
    search.to = entries;
    return stored_objects(store, row->key, (struct fact_key){.kind = FACT_ACT}, visit_stored,
                          &search, fault);
}

/* Acts are found oldest first and listed the other way. So each is packed to be read from its end:
 * its id, its JSON, and the length of that. */
static void collect(void *context, const struct act *act)
{
    struct buf *found = context, text = {0};

    act_emit(&text, act);
    buf_add(found, &act->id, sizeof act->id);
    buf_add(found, buf_text(&text), text.len);
    buf_add(found, &text.len, sizeof text.len);
    found->failed |= text.failed;
    buf_free(&text);
}

/* Searches back from page->before, and lowers that to where it has got. */
static bool add_from_entries(struct store *store, const struct run_row *row, struct act_page *page,
                             struct buf *out, struct fault *fault)
{
    const int64_t floor = page->before - MOST_ENTRIES_SEARCHED;
    struct buf found = {0};
    struct search search = {.from = floor > page->after ? floor : page->after + 1,
                            .to = page->before,
                            .visit = collect,
                            .context = &found};
    const bool ok = search_entries(&search, store, row, fault);
    size_t end = found.failed ? 0 : found.len, len;

    for (; end > 0 && page->limit > 0; page->limit--) {
        memcpy(&len, found.data + (end -= sizeof len), sizeof len);
        emit_raw(out, NULL, found.data + (end -= len), len);
        memcpy(&page->before, found.data + (end -= sizeof page->before), sizeof page->before);
    }
    if (end == 0)
        page->before = search.from;
    out->failed |= found.failed;
    buf_free(&found);
    return ok;
}

static bool add_stored(void *out, const struct fact *act, struct fault *fault)
{
    (void)fault;
    emit_raw(out, NULL, act->value, act->len);
    return true;
}

static bool has_room(const struct act_page *page, const struct buf *out)
{
    return page->before - 1 > page->after && page->limit > 0 && out->len < MOST_PAGE_BYTES;
}

bool acts_write_page(struct store *store, const struct run_row *row, struct act_page page,
                     struct buf *out, struct fault *fault)
{
    struct act_ids ids;

    if (!acts_read_ids(store, row, &ids, fault))
        return false;
    page.after = page.after > 0 ? page.after : 0;
    page.before = page.before <= ids.last ? page.before : ids.last + 1;
    if (!page.may_search && page.after < ids.base && page.before - page.limit <= ids.base)
        return false;
    emit_open(out, NULL, '{');
    emit_open(out, "acts", '[');
    for (; has_room(&page, out) && page.before - 1 > ids.base; page.limit--) {
        if (!store_read_facts(store, row->key, (struct fact_key){FACT_ACT, "", --page.before},
                              add_stored, out, fault))
            return false;
    }
    if (has_room(&page, out) && !add_from_entries(store, row, &page, out, fault))
        return false;
    emit_close(out, ']');
    if (page.before - 1 > page.after)
        emit_int(out, "next", page.before);
    else
        emit_string(out, "next", NULL);
    emit_int(out, "last", ids.last);
    emit_close(out, '}');
    return true;
}
