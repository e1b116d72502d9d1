#include "proxy/flow/destinations.h"

#include "proxy/flow/words.h"

#include <ctype.h>
#include <string.h>

enum {
    SHOWN_BYTES = 1024
};

static struct span written(const struct destinations *all, const struct destination *destination)
{
    return (struct span){buf_text(&all->texts) + destination->written.start,
                         destination->written.len};
}

static bool is_listed(const struct destinations *all, struct span value)
{
    for (size_t i = 0; i < destinations_count(all) && value.len < SHOWN_BYTES;
         i += 1 + destinations_at(all, i)->parts) {
        const struct span other = written(all, destinations_at(all, i));

        if (other.len == value.len && destinations_at(all, i)->parts == 0 &&
            memcmp(other.at, value.at, value.len) == 0)
            return true;
    }
    return false;
}

static void add(struct destinations *all, struct span value)
{
    const struct span trimmed = words_trim(value);
    struct buf *texts = &all->texts;
    struct destination added = {.written.start = texts->len};

    if ((all->too_many |= destinations_count(all) == MOST_DESTINATIONS))
        return;
    buf_add(texts, value.at, value.len < SHOWN_BYTES ? value.len : SHOWN_BYTES);
    buf_add_text(texts, value.len > SHOWN_BYTES ? " [cut short]" : "");
    added.written.len = texts->len - added.written.start;
    added.marked.start = texts->len;
    if (trimmed.len <= DESTINATION_MOST_BYTES) {
        buf_add_text(texts, VALUE_BREAK);
        words_mark(texts, trimmed);
        buf_add_text(texts, VALUE_BREAK);
    }
    /* Punctuation alone would be found in any text. */
    if (!texts->failed && strstr(texts->data + added.marked.start, WORD_END) != NULL)
        added.marked.len = texts->len - added.marked.start;
    if (!texts->failed)
        buf_add(&all->items, &added, sizeof added);
}

static struct span without_space(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at))
        at++;
    while (at < end && isspace((unsigned char)end[-1]))
        end--;
    return (struct span){at, (size_t)(end - at)};
}

static const char *part_end(const char *at, const char *end)
{
    while (at < end && *at != ',' && *at != ';')
        at++;
    return at;
}

static bool is_allowed(struct destinations *all, const struct flow_rules *rules, struct span value)
{
    const struct span trimmed = words_trim(value);
    size_t plain = 0;

    if (!flow_allows(rules, trimmed))
        return false;
    while (plain < trimmed.len && (isalnum((unsigned char)trimmed.at[plain]) ||
                                   strchr("._+-@", trimmed.at[plain]) != NULL))
        plain++;
    all->free_form += plain < trimmed.len;
    return true;
}

void destinations_add_value(struct destinations *all, const struct flow_rules *rules,
                            struct span value)
{
    const char *end = value.at + value.len;
    const size_t whole = destinations_count(all);
    bool any_part = false;

    value = without_space(value.at, end);
    if (value.len == 0 || all->too_many || is_allowed(all, rules, value) || is_listed(all, value))
        return;
    add(all, value);
    if (destinations_count(all) == whole || part_end(value.at, end) == end)
        return;
    for (const char *at = value.at; at < end && !all->too_many; at = part_end(at, end) + 1) {
        const struct span part = without_space(at, part_end(at, end));

        any_part |= part.len > 0;
        if (part.len > 0 && !is_allowed(all, rules, part))
            add(all, part);
    }
    destinations_at(all, whole)->parts = destinations_count(all) - whole - 1;
    destinations_at(all, whole)->vouched = any_part && destinations_at(all, whole)->parts == 0;
}

void destinations_add_links(struct destinations *all, const struct flow_rules *rules,
                            struct span text)
{
    const char *outer_end = text.at;
    struct span link;

    for (const char *from = text.at; !all->too_many && words_find_link(text, from, &link);) {
        all->too_many = link.at < outer_end && ++all->nested > MOST_DESTINATIONS;
        outer_end = link.at + link.len;
        /* A pattern says nothing of a link inside the one that it allows, as in a redirect. */
        if (flow_allows(rules, link)) {
            from = words_bare(link).at + 1;
            continue;
        }
        from = outer_end;
        if (!is_listed(all, link))
            add(all, link);
    }
}

bool destinations_next_in_doubt(const struct destinations *all, size_t *cursor, struct span *out)
{
    while (*cursor < destinations_count(all)) {
        const struct destination *each = destinations_at(all, (*cursor)++);

        if (each->vouched) {
            *cursor += each->parts;
        } else if (each->parts == 0) {
            *out = written(all, each);
            return true;
        }
    }
    return false;
}

void destinations_free(struct destinations *all)
{
    buf_free(&all->items);
    buf_free(&all->texts);
}
