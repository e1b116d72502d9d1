#include "proxy/flow/vouches.h"

#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/flow/rules.h"
#include "proxy/flow/sealed.h"
#include "proxy/flow/taint.h"
#include "proxy/flow/words.h"
#include "proxy/run/component.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_TEXT_BYTES = 1024, /* A text counts as at least so many, which bounds their number. */
    RECENT_TEXTS = 32,
    MOST_TIME = INT32_MAX,
};

/* A text never changes, apart from getting its `next`. It holds that one, so a search that holds
 * the oldest text keeps all the later ones. */
struct vouching_text {
    atomic_size_t holders;
    struct vouching_text *next;
    uint32_t number;
    size_t len;
    char bytes[]; /* The voucher's letter comes first. */
};

struct vouches {
    /* The results come first, and the principal's words second: the order in which they go. */
    struct vouching_text *oldest[2], *newest[2];
    size_t bytes;
    uint32_t last_number;
    /* A text that is repeated soon is not kept again. */
    struct {
        struct digest digest;
        uint32_t number;
    } recent[RECENT_TEXTS];
};

static struct vouching_text *hold(struct vouching_text *text)
{
    if (text != NULL)
        atomic_fetch_add(&text->holders, 1);
    return text;
}

static void release(struct vouching_text *text)
{
    while (text != NULL && atomic_fetch_sub(&text->holders, 1) == 1) {
        struct vouching_text *next = text->next;

        free(text);
        text = next;
    }
}

static size_t weight(const struct vouching_text *text)
{
    return text->len > LEAST_TEXT_BYTES ? text->len : LEAST_TEXT_BYTES;
}

static size_t list_of(const char *bytes)
{
    return bytes[0] == VOUCHER_PRINCIPAL;
}

static bool keep(struct vouches *vouches, uint32_t number, const struct buf *bytes)
{
    struct vouching_text *text = malloc(sizeof *text + bytes->len + 1);
    const size_t list = list_of(buf_text(bytes));

    if (text == NULL)
        return false;
    atomic_init(&text->holders, 1);
    text->next = NULL;
    text->number = vouches->last_number = number;
    text->len = bytes->len;
    memcpy(text->bytes, buf_text(bytes), bytes->len + 1);
    *(vouches->newest[list] != NULL ? &vouches->newest[list]->next : &vouches->oldest[list]) = text;
    vouches->newest[list] = text;
    vouches->bytes += weight(text);
    return true;
}

static void drop_oldest(struct run *run)
{
    struct vouches *vouches = run->vouches;
    const size_t list = vouches->oldest[0] == NULL;
    struct vouching_text *text = vouches->oldest[list];

    queue_erase(run_queue(run), (struct fact_key){FACT_VOUCHING_TEXT, "", text->number});
    vouches->bytes -= weight(text);
    if ((vouches->oldest[list] = hold(text->next)) == NULL)
        vouches->newest[list] = NULL;
    release(text);
}

uint32_t vouches_time(const struct run *run)
{
    const uint32_t next = run->vouches->last_number + 1;

    /* The newest texts may have been dropped since a taint was timed by them. */
    return next > taint_last_time(run) ? next : taint_last_time(run);
}

size_t vouches_bytes(const struct run *run)
{
    return run->vouches->bytes;
}

bool vouches_add(struct run *run, const struct buf *text, const struct digest *digest)
{
    struct vouches *vouches = run->vouches;
    const struct vouching_text *oldest = vouches->oldest[list_of(text->data)];
    const uint32_t number = vouches_time(run);

    /* The copy that is kept must not be about to go, or the repeat would soon count for nothing. */
    for (size_t i = 0; i < RECENT_TEXTS && oldest != NULL; i++) {
        if (vouches->recent[i].number >= oldest->number + (number - oldest->number) / 2 &&
            digest_equal(&vouches->recent[i].digest, digest))
            return false;
    }
    if (number >= MOST_TIME || text->len > limits.vouch_bytes)
        return false;
    if (!keep(vouches, number, text))
        queue_break(run_queue(run));
    sealed_put(run, (struct fact_key){FACT_VOUCHING_TEXT, "", number}, text);
    vouches->recent[number % RECENT_TEXTS].digest = *digest;
    vouches->recent[number % RECENT_TEXTS].number = number;
    while (vouches->bytes > limits.vouch_bytes)
        drop_oldest(run);
    return true;
}

static uint32_t earlier(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* A tool that hands back a planted address may put words of its own around it. Those do not clean
 * it, so a value is tainted as soon as any word of it that holds '@' or '.' is. */
static uint32_t tainted_since(const struct run *run, struct span marked)
{
    uint32_t time = taint_time(run, marked);
    const char *word = marked.at;
    bool is_address = false;

    for (const char *at = marked.at; at < marked.at + marked.len; at++) {
        if (*at == *WORD_END && is_address)
            time = earlier(time, taint_time(run, (struct span){word, (size_t)(at - word)}));
        word = *at == *WORD_START ? at : word;
        is_address = at != word && (is_address || *at == '@' || *at == '.');
    }
    return time;
}

void search_begin(struct search *search, const struct run *run, struct destinations *destinations)
{
    *search = (struct search){.destinations = destinations};
    for (size_t list = 0; list < COUNT_OF(search->oldest); list++) {
        search->oldest[list] = hold(run->vouches->oldest[list]);
        search->newest[list] = run->vouches->newest[list];
    }
    /* A list is tainted as soon as any of its parts is, and they come after it. */
    for (size_t i = destinations_count(destinations); i-- > 0;) {
        struct destination *each = destinations_at(destinations, i);

        each->tainted_at = NEVER_TAINTED;
        if (each->vouched || each->marked.len == 0)
            continue;
        each->tainted_at = tainted_since(run, destination_marked(destinations, each));
        for (size_t part = 1; part <= each->parts; part++)
            each->tainted_at = earlier(each->tainted_at, each[part].tainted_at);
        search->work += run->vouches->bytes;
    }
}

static bool is_in_list(const struct search *search, size_t list, const struct destination *sought)
{
    const struct span marked = destination_marked(search->destinations, sought);

    for (const struct vouching_text *text = search->oldest[list]; text != NULL;
         text = text != search->newest[list] ? text->next : NULL) {
        /* The marked form stands between two breaks, which only a whole value has to match. */
        const size_t cut = text->bytes[0] != VOUCHER_MEMBERS;

        if (text->bytes[0] != VOUCHER_PRINCIPAL && text->number >= sought->tainted_at)
            return false;
        if (memmem(text->bytes, text->len, marked.at + cut, marked.len - 2 * cut) != NULL)
            return true;
    }
    return false;
}

void search_finish(struct search *search)
{
    for (size_t i = 0; i < destinations_count(search->destinations); i++) {
        struct destination *each = destinations_at(search->destinations, i);

        if (!each->vouched && each->marked.len > 0)
            each->vouched = is_in_list(search, 1, each) || is_in_list(search, 0, each);
    }
    for (size_t list = 0; list < COUNT_OF(search->oldest); list++)
        release(search->oldest[list]);
}

/* A text that cannot be opened is kept as an empty one, so that it is erased in its turn. */
static bool load_text(void *context, const struct fact *fact, struct fault *fault)
{
    struct buf text = {0};
    bool ok;

    (void)!sealed_open(fact, &text);
    ok = !text.failed && keep(context, (uint32_t)fact->key.number, &text);
    buf_free(&text);
    return ok || FAULT_NO_MEMORY(fault);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return flow_rules_of(run) == NULL || flow_takes_over(run) ||
           store_read_facts(store, run_row(run)->key,
                            (struct fact_key){FACT_VOUCHING_TEXT, "", FACT_ANY_NUMBER}, load_text,
                            run->vouches, fault);
}

static void take_over(struct run *next, struct run *old)
{
    struct vouches *empty = next->vouches;

    if (!flow_takes_over(next))
        return;
    next->vouches = old->vouches;
    old->vouches = empty;
}

static void free_state(struct run *run)
{
    for (size_t list = 0; list < COUNT_OF(run->vouches->oldest); list++)
        release(run->vouches->oldest[list]);
}

const struct component vouches_component = {
    .size = sizeof(struct vouches),
    .load = load,
    .take_over = take_over,
    .free = free_state,
};
