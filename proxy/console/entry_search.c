#include "proxy/console/entry_search.h"

#include "proxy/base/text.h"
#include "proxy/console/phrase.h"
#include "proxy/content/reading.h"

#include <stdlib.h>

enum {
    MOST_SEARCH_BYTES = 1024,
    MOST_TERMS = 16,
    LEAST_BARE_DIGITS = 6, /* Fewer hex digits would match some digest by chance. */
    LOOKUP_COST = 4096,    /* What asking the store for a piece counts as, in bytes. */
};

static const char digest_prefix[] = "sha256:";

/* An entry is meant if it has every term. */
struct term {
    struct phrase phrase;
    const char *digits;  /* The start of a digest, if the term can be one. */
    bool is_only_digest; /* It has the prefix, so it is not looked for as text. */
    uint32_t agent;      /* If the phrase is a name. */
    bool is_found;
};

struct entry_search {
    struct term terms[MOST_TERMS];
    size_t count;
    size_t missing; /* The terms that the entry in hand has not shown yet. */
    struct vault *vault;
    bool may_see_content;
    bool is_in_content;
    int64_t cost;
    struct buf bytes, folded;
};

bool entry_search_is_seq(const char *text, int64_t entries, int64_t *seq)
{
    return *text == '#' ? text_to_count(text + 1, seq) : text_to_count(text, seq) && *seq < entries;
}

static void read_digest(struct term *term)
{
    const char *text = term->phrase.text.data;
    const bool has_prefix = strncmp(text, digest_prefix, DIGEST_PREFIX_LEN) == 0;
    const char *digits = text + (has_prefix ? DIGEST_PREFIX_LEN : 0);
    const size_t len = strspn(digits, "0123456789abcdef");

    if (digits[len] == '\0' && len >= (has_prefix ? 1 : LEAST_BARE_DIGITS)) {
        term->digits = digits;
        term->is_only_digest = has_prefix;
    }
}

/* Of two names that differ only in case, the one that was typed is meant. */
static void read_name(struct term *term, const struct names *agents, const char *typed, size_t len)
{
    struct phrase *phrase = &term->phrase;

    phrase->is_name = names_find_bytes(agents, typed, len, &term->agent);
    for (uint32_t i = 0; !phrase->is_name && i < agents->count; i++) {
        phrase->is_name = strcasecmp(agents->items[i], phrase->text.data) == 0;
        term->agent = i;
    }
}

/* Reads a word, or a phrase in quotes, and returns what follows it. */
static const char *read_term(struct term *term, const char *text, const struct names *agents)
{
    struct phrase *phrase = &term->phrase;
    const bool is_quoted = *text == '"';
    size_t len = is_quoted ? strcspn(++text, "\"") : strcspn(text, " \t\r\n");
    const char *rest = text + len + (text[len] != '\0');

    if (!is_quoted && len > 1 && (phrase->open_end = text[len - 1] == '*'))
        len--;
    if (!is_quoted && len > 1 && (phrase->open_start = *text == '*'))
        text++, len--;
    phrase_fold(&phrase->text, text, len);
    if (phrase->text.len > 0 && !is_quoted)
        read_digest(term);
    if (phrase->text.len > 0 && !phrase->open_start && !phrase->open_end)
        read_name(term, agents, text, len);
    return rest;
}

struct entry_search *entry_search_new(const char *text, const struct names *agents,
                                      struct vault *vault, bool may_see_content,
                                      struct problem *problem)
{
    struct entry_search *search = calloc(1, sizeof *search);
    const bool is_short = strlen(text) <= MOST_SEARCH_BYTES;
    bool has_memory = search != NULL;

    while (has_memory && is_short && *(text += strspn(text, " \t\r\n")) != '\0' &&
           search->count < MOST_TERMS) {
        struct term *term = &search->terms[search->count];

        text = read_term(term, text, agents);
        has_memory = !term->phrase.text.failed;
        search->count += term->phrase.text.len > 0;
    }
    if (!has_memory) {
        problem_no_memory(problem);
    } else if (*text != '\0') {
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "search takes up to %d bytes and %d words: put a longer phrase in quotes",
                    MOST_SEARCH_BYTES, MOST_TERMS);
    } else {
        search->vault = vault;
        search->may_see_content = may_see_content;
        return search;
    }
    entry_search_free(search);
    return NULL;
}

void entry_search_free(struct entry_search *search)
{
    if (search == NULL)
        return;
    for (size_t i = 0; i < MOST_TERMS; i++)
        buf_free(&search->terms[i].phrase.text);
    buf_free(&search->bytes);
    buf_free(&search->folded);
    free(search);
}

static bool is_digest(const struct term *term, const struct digest *digest)
{
    char text[DIGEST_TEXT_SIZE];

    return strncmp(digest_format(digest, text) + DIGEST_PREFIX_LEN, term->digits,
                   strlen(term->digits)) == 0;
}

/* An entry's own digest finds it, and does not find the next one, which has it as `prev`. */
static bool has_digest(const struct term *term, const struct shaped_entry *shaped)
{
    static const char link[] = "\"prev\":\"";
    const char *at = shaped->canonical, *end = at + shaped->canonical_len;
    const size_t len = strlen(term->digits), link_len = sizeof link - 1;

    while ((at = memmem(at, (size_t)(end - at), digest_prefix, DIGEST_PREFIX_LEN)) != NULL) {
        const bool is_link = memcmp(at - link_len, link, link_len) == 0;

        at += DIGEST_PREFIX_LEN;
        if (!is_link && len <= (size_t)(end - at) && memcmp(at, term->digits, len) == 0)
            return true;
    }
    return is_digest(term, &shaped->digest);
}

static bool has_code(const struct term *term, const struct timeline_item *item)
{
    const char *codes[ITEM_MOST_CODES];

    for (size_t i = timeline_item_codes(item, codes); i-- > 0;) {
        if (strcasecmp(codes[i], term->phrase.text.data) == 0)
            return true;
    }
    return false;
}

/* A name means its agent. A cut is about those whom it names or isolates, and not about everyone
 * who had an edge to them. */
static bool has_name(const struct term *term, const struct timeline_item *item,
                     const struct buf *sentence)
{
    const struct entry *entry = &item->shaped->entry;

    if (item->has_change &&
        graph_isolates(&item->before, term->agent) != graph_isolates(&entry->edges, term->agent))
        return true;
    if (entry->event == EVENT_DECISION || entry->event == EVENT_FALLBACK ||
        entry->event == EVENT_RESPONSE)
        return phrase_is_in(&term->phrase, sentence);
    return timeline_item_concerns(item, term->agent);
}

static bool is_in_entry(const struct term *term, const struct timeline_item *item,
                        const struct buf *sentence)
{
    if (term->digits != NULL && has_digest(term, item->shaped))
        return true;
    if (term->is_only_digest)
        return false;
    return term->phrase.is_name ? has_name(term, item, sentence)
                                : has_code(term, item) || phrase_is_in(&term->phrase, sentence);
}

static bool search_text(void *context, const struct buf *text)
{
    struct entry_search *search = context;

    phrase_fold(&search->folded, text->data, text->len);
    for (struct term *term = search->terms; term < search->terms + search->count; term++) {
        if (term->is_found || term->is_only_digest || !phrase_is_in(&term->phrase, &search->folded))
            continue;
        term->is_found = search->is_in_content = true;
        search->missing--;
    }
    return search->missing == 0;
}

/* A piece's digest is evidence, which an auditor may search too. */
static bool search_piece(void *context, const struct kept_piece *piece, struct fault *fault)
{
    struct entry_search *search = context;
    bool wants_text = false;

    search->cost += LOOKUP_COST;
    for (struct term *term = search->terms; term < search->terms + search->count; term++) {
        if (!term->is_found && term->digits != NULL && !kept_piece_is_absent(piece) &&
            (term->is_found = is_digest(term, &piece->digest)))
            search->missing--;
        wants_text |= !term->is_found && !term->is_only_digest;
    }
    if (wants_text && search->may_see_content &&
        vault_read(search->vault, piece, &search->bytes, fault)) {
        search->cost += piece->bytes;
        content_try_readings(&search->bytes, search_text, search);
    }
    return fault->kind == FAULT_NONE && search->missing > 0;
}

static bool may_be_in_pieces(const struct entry_search *search, const struct entry *entry)
{
    const bool is_call = entry->event == EVENT_TOOL_CALL;
    bool may = search->vault->ledger.lifetime > 0 &&
               (is_call || entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL);

    for (const struct term *term = search->terms; term < search->terms + search->count; term++)
        may &= term->is_found || (is_call && term->digits != NULL) ||
               (search->may_see_content && !term->is_only_digest);
    return may;
}

enum entry_match entry_search_try(struct entry_search *search, struct timeline_item *item,
                                  int64_t *cost, struct fault *fault)
{
    const struct entry *entry = &item->shaped->entry;
    const struct buf *sentence = timeline_item_sentence(item);
    struct vault *vault = search->vault;
    bool ok = true;

    phrase_fold(&search->folded, sentence->data, sentence->len);
    search->is_in_content = false;
    search->missing = 0;
    for (struct term *term = search->terms; term < search->terms + search->count; term++)
        search->missing += !(term->is_found = is_in_entry(term, item, &search->folded));
    if (search->missing > 0 && may_be_in_pieces(search, entry)) {
        search->cost = LOOKUP_COST;
        ok = kept_pieces_visit(vault->store, vault->run, entry->seq, entry->seq + 1, search_piece,
                               search, fault);
        *cost += search->cost;
    }
    if (sentence->failed || search->folded.failed)
        ok = FAULT_NO_MEMORY(fault);
    if (!ok || search->missing > 0)
        return MATCH_NONE;
    return search->is_in_content ? MATCH_IN_CONTENT : MATCH_IN_ENTRY;
}
