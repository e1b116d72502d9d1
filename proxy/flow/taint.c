#include "proxy/flow/taint.h"

#include "proxy/base/log.h"
#include "proxy/flow/rules.h"
#include "proxy/flow/sealed.h"
#include "proxy/flow/words.h"
#include "proxy/run/component.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define TIME_BIT (UINT32_C(1) << 31)

enum {
    CELL_BITS = 20,
    CELL_COUNT = 1 << CELL_BITS,
    CELLS_PER_WORD = 3,
    EVERY_CELL = CELL_COUNT, /* In the log, it stands for all that are still clean. */
    /* More cells would hold up the loop and the commit, so such a list taints every cell. */
    FULL_LIST_BYTES = CELL_COUNT / 4 * sizeof(uint32_t),
    SHORT_LIST_BYTES = 64 * 1024,
    WORDS_COMPARED = 16, /* A longer value counts as tainted once its first words are. */
    PAGE_BYTES = 2048,
};

/* The store has a log in numbered pages: each time with TIME_BIT, and then the cells that it set.
 */
struct taint {
    uint32_t *times; /* By cell, 0 while it is clean. NULL until the first taint. */
    size_t used;
    uint32_t last_time;
    uint32_t full_since; /* The time of EVERY_CELL, or 0. */
    int64_t page_number;
    struct buf page; /* The last, which is written anew as it grows. */
    bool unreadable; /* Part of the log is, so any value may have been tainted. */
};

/* The length of what is no part of any word here, or 0. Typographic marks separate words too. */
static size_t separator(const unsigned char *at, const unsigned char *end)
{
    if (*at < 0x80)
        return !isalnum(*at) && *at != '.' && *at != '_' && *at != '+' && *at != '-' && *at != '@';
    if (*at == 0xC2 || (*at == 0xE2 && end - at >= 3 && at[1] <= 0x81))
        return utf8_char_len((const char *)at, (size_t)(end - at));
    return 0;
}

/* Takes the next word off the text, and gives the cells of it less any punctuation at its ends.
 * The hash is FNV-1a with a final mix. Stored logs depend on it. */
static bool next_word(struct span *text, uint32_t cells[CELLS_PER_WORD])
{
    const unsigned char *at = (const unsigned char *)text->at, *end = at + text->len;
    uint64_t hash = UINT64_C(0xCBF29CE484222325), whole = 0;

    while (at < end && (separator(at, end) > 0 || ispunct(*at)))
        at += separator(at, end) > 0 ? separator(at, end) : 1;
    if (at == end)
        return false;
    for (; at < end; at++) {
        const unsigned char byte = (unsigned char)words_lower((char)*at);
        const bool is_plain = (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9');

        if (!is_plain && separator(at, end) > 0)
            break;
        hash = (hash ^ byte) * UINT64_C(0x100000001B3);
        whole = is_plain || byte >= 0x80 ? hash : whole;
    }
    *text = (struct span){(const char *)at, (size_t)(end - at)};
    whole = (whole ^ whole >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    whole ^= whole >> 29;
    for (size_t i = 0; i < CELLS_PER_WORD; i++)
        cells[i] = (uint32_t)(whole >> (i * CELL_BITS)) % CELL_COUNT;
    return true;
}

static void add_words(struct cells *cells, struct span text)
{
    uint32_t found[CELLS_PER_WORD];

    while (!cells->list.failed && cells->list.len < FULL_LIST_BYTES && next_word(&text, found)) {
        if (cells->list.len < SHORT_LIST_BYTES) {
            buf_add(&cells->list, found, sizeof found);
            continue;
        }
        if (cells->listed == NULL && (cells->listed = calloc(CELL_COUNT / 8, 1)) == NULL)
            cells->list.failed = true;
        for (size_t i = 0; i < CELLS_PER_WORD && cells->listed != NULL; i++) {
            if ((cells->listed[found[i] / 8] >> found[i] % 8 & 1) == 0)
                buf_add(&cells->list, &found[i], sizeof *found);
            cells->listed[found[i] / 8] |= (uint8_t)(1 << found[i] % 8);
        }
    }
}

void cells_add(struct cells *cells, struct span text)
{
    struct buf decoded = {0};
    bool encoded = false;

    add_words(cells, text);
    for (const char *sign = "%\\&+"; *sign != '\0'; sign++)
        encoded |= text.len > 0 && memchr(text.at, *sign, text.len) != NULL;
    if (!encoded)
        return;
    /* A result that is JSON is decoded before it vouches, and a tool may return this as one. */
    if (memchr(text.at, '\\', text.len) != NULL) {
        words_unescape(&decoded, text);
        buf_add_text(&decoded, " ");
    }
    for (const char *at = text.at, *end = at + text.len; at < end;) {
        const bool is_space = *at == '+' || (*at == '\\' && at + 1 < end && isalpha(at[1] & 0x7F) &&
                                             at[1] != 'u' && at++);
        const char byte = words_decode(&at, end);

        buf_add(&decoded, is_space ? " " : &byte, 1);
    }
    add_words(cells, (struct span){buf_text(&decoded), decoded.len});
    cells->list.failed |= decoded.failed;
    buf_free(&decoded);
}

void cells_free(struct cells *cells)
{
    buf_free(&cells->list);
    free(cells->listed);
    cells->listed = NULL;
}

/* Applies one item of the log. False if it changes nothing. */
static bool apply(struct taint *taint, uint32_t item)
{
    if ((item & TIME_BIT) != 0) {
        taint->last_time = item & ~TIME_BIT;
        return true;
    }
    if (item == EVERY_CELL) {
        taint->full_since = taint->last_time;
        taint->used = CELL_COUNT;
    }
    if (item >= CELL_COUNT || taint->times[item] != 0)
        return false;
    taint->times[item] = taint->last_time;
    taint->used++;
    return true;
}

static bool has_table(struct taint *taint)
{
    if (taint->times == NULL)
        taint->times = calloc(CELL_COUNT, sizeof *taint->times);
    return taint->times != NULL;
}

static void save_page(struct run *run)
{
    sealed_put(run, (struct fact_key){FACT_TAINT, "", run->taint->page_number}, &run->taint->page);
}

static void log_item(struct run *run, uint32_t item)
{
    struct taint *taint = run->taint;

    if (taint->page.len >= PAGE_BYTES) {
        save_page(run);
        buf_clear(&taint->page);
        taint->page_number++;
    }
    apply(taint, item);
    buf_add(&taint->page, &(uint32_t){htole32(item)}, sizeof item);
}

void taint_add(struct run *run, const struct cells *cells, uint32_t time)
{
    const uint32_t *list = (const uint32_t *)(const void *)cells->list.data;
    struct taint *taint = run->taint;
    const size_t before = taint->used;

    if (cells->list.len > 0 && !has_table(taint)) {
        queue_break(run_queue(run));
        return;
    }
    if (taint->full_since == 0 && cells->list.len >= FULL_LIST_BYTES) {
        log_item(run, time | TIME_BIT);
        log_item(run, EVERY_CELL);
    }
    for (size_t i = 0; taint->full_since == 0 && i < cells->list.len / sizeof *list; i++) {
        if (taint->times[list[i]] != 0)
            continue;
        if (taint->last_time != time)
            log_item(run, time | TIME_BIT);
        log_item(run, list[i]);
    }
    if (taint->used > before)
        save_page(run);
}

uint32_t taint_time(const struct run *run, struct span value)
{
    const struct taint *taint = run->taint;
    uint32_t cells[CELLS_PER_WORD], latest = 1;

    if (taint->unreadable)
        return latest;
    if (taint->times == NULL)
        return NEVER_TAINTED;
    for (size_t count = 0; count < WORDS_COMPARED && next_word(&value, cells); count++) {
        for (size_t i = 0; i < CELLS_PER_WORD; i++) {
            const uint32_t own = taint->times[cells[i]], time = own != 0 ? own : taint->full_since;

            if (time == 0)
                return NEVER_TAINTED;
            latest = time > latest ? time : latest;
        }
    }
    return latest;
}

uint32_t taint_last_time(const struct run *run)
{
    return run->taint->last_time;
}

double taint_fullness(const struct run *run)
{
    return run->taint->unreadable ? 1 : (double)run->taint->used / CELL_COUNT;
}

static bool load_page(void *context, const struct fact *fact, struct fault *fault)
{
    struct taint *taint = context;
    uint32_t item;

    buf_clear(&taint->page);
    taint->page_number = fact->key.number;
    if (!sealed_open(fact, &taint->page)) {
        taint->unreadable = true;
        taint->page_number++;
    }
    if (taint->page.failed || !has_table(taint))
        return FAULT_NO_MEMORY(fault);
    for (size_t at = 0; at + sizeof item <= taint->page.len; at += sizeof item) {
        memcpy(&item, taint->page.data + at, sizeof item);
        apply(taint, le32toh(item));
    }
    return true;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    if (flow_rules_of(run) == NULL || flow_takes_over(run))
        return true;
    if (!store_read_facts(store, run_row(run)->key,
                          (struct fact_key){FACT_TAINT, "", FACT_ANY_NUMBER}, load_page, run->taint,
                          fault))
        return false;
    if (run->taint->unreadable)
        log_run(LOG_WARNING, run_id(run),
                "no tool's result will vouch, since the content key does not open the run's "
                "tainted values (see --content-key)");
    return true;
}

static void take_over(struct run *next, struct run *old)
{
    struct taint *empty = next->taint;

    if (!flow_takes_over(next))
        return;
    next->taint = old->taint;
    old->taint = empty;
}

static void free_state(struct run *run)
{
    free(run->taint->times);
    buf_free(&run->taint->page);
}

const struct component taint_component = {
    .size = sizeof(struct taint),
    .load = load,
    .take_over = take_over,
    .free = free_state,
};
