/* A milestone is two FACT_MILESTONEs. The one named SCENE is numbered by the count of entries that
 * it covers. The one named INDEX is empty, and is numbered down from INDEX_TOP by the same count,
 * so that reading on from any number finds the last milestone before it.
 *
 * A scene is a row of numbers, each seven bits to a byte with the lowest first, and then their
 * digest. It has the count of entries; the count of edges, and each edge; and each agent with its
 * tools. A build that changes this must change both names. */
#include "journal/milestone.h"

#include "journal/replay.h"

#include <inttypes.h>
#include <string.h>

#define SCENE "scene"
#define INDEX "index"
#define INDEX_TOP ((int64_t)1 << 62)

enum {
    PAGE_ENTRIES = 1024,
    /* A stride is this long, or so many times the last milestone's size if that is more. The first
     * bounds a replay, and the second the share of the store that milestones take. */
    STRIDE_BYTES = 2 * 1024 * 1024,
    STRIDE_MILESTONES = 16,
    LEAST_PART_OF_STRIDE = 4,
};

static void put_number(struct buf *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        buf_add(out, &(uint8_t){(uint8_t)(number | 0x80)}, 1);
    buf_add(out, &(uint8_t){(uint8_t)number}, 1);
}

static void put_outcomes(struct buf *out, const struct outcomes *outcomes)
{
    put_number(out, (uint64_t)outcomes->passed);
    put_number(out, (uint64_t)outcomes->stopped);
    put_number(out, (uint64_t)outcomes->last_stopped);
}

static void put_agent(struct buf *out, const struct scene_agent *agent)
{
    put_outcomes(out, &agent->retrievals);
    put_outcomes(out, &agent->other_tools);
    put_outcomes(out, &agent->other_edges);
    put_number(out, agent->tool_count);
    for (size_t i = 0; i < agent->tool_count; i++) {
        put_number(out, strlen(agent->tools[i].name));
        buf_add_text(out, agent->tools[i].name);
        put_outcomes(out, &agent->tools[i].calls);
    }
}

void milestone_encode(const struct scene *scene, struct buf *out)
{
    struct digest sum;

    put_number(out, (uint64_t)scene->entries);
    put_number(out, scene_edge_count(scene));
    for (size_t i = 0; i < scene_edge_count(scene); i++) {
        const struct scene_edge *edge = scene_edge_at(scene, i);

        put_number(out, edge->edge.from);
        put_number(out, edge->edge.to);
        put_number(out, edge->state);
        put_number(out, (uint64_t)edge->cut_at);
        put_outcomes(out, &edge->messages);
    }
    for (size_t i = 0; i < scene->agent_count; i++)
        put_agent(out, &scene->agents[i]);
    sum = digest_of(buf_text(out), out->len);
    buf_add(out, &sum, sizeof sum);
}

void milestone_put(struct write_queue *queue, int64_t entries, struct buf *encoded)
{
    queue_put(queue, (struct fact_key){FACT_MILESTONE, SCENE, entries}, encoded);
    queue_write(queue,
                &(struct write){.what = WRITE_FACT,
                                .fact = {{FACT_MILESTONE, INDEX, INDEX_TOP - entries}, "", 0}});
}

/* Like a buf, it keeps its error. */
struct cursor {
    const char *at, *end;
    bool failed;
};

/* 0 after a failure, which a number over `most` is. */
static int64_t take_number(struct cursor *in, int64_t most)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 63 && in->at < in->end && !in->failed; shift += 7) {
        const uint8_t byte = (uint8_t)*in->at++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && (int64_t)number <= most)
            return (int64_t)number;
        in->failed = byte < 0x80;
    }
    in->failed = true;
    return 0;
}

static void take_outcomes(struct cursor *in, const struct scene *scene, struct outcomes *outcomes)
{
    outcomes->passed = take_number(in, scene->entries);
    outcomes->stopped = take_number(in, scene->entries);
    outcomes->last_stopped = take_number(in, scene->entries);
}

static void take_edge(struct cursor *in, struct scene *scene)
{
    struct scene_edge edge = {0};

    edge.edge.from = (uint32_t)take_number(in, (int64_t)scene->agent_count - 1);
    edge.edge.to = (uint32_t)take_number(in, (int64_t)scene->agent_count - 1);
    edge.state = (enum edge_state)take_number(in, EDGE_CUT_BY_FALLBACK);
    edge.cut_at = take_number(in, scene->entries);
    take_outcomes(in, scene, &edge.messages);
    in->failed |= scene_add_edge(scene, edge) == NULL;
}

static void take_agent(struct cursor *in, const struct scene *scene, struct scene_agent *agent)
{
    take_outcomes(in, scene, &agent->retrievals);
    take_outcomes(in, scene, &agent->other_tools);
    take_outcomes(in, scene, &agent->other_edges);
    for (int64_t left = take_number(in, scene->entries); left > 0 && !in->failed; left--) {
        const int64_t len = take_number(in, in->end - in->at - 2);
        struct scene_tool *tool = scene_add_tool(agent, in->at, (size_t)len);

        in->at += len;
        if (tool == NULL)
            in->failed = true;
        else
            take_outcomes(in, scene, &tool->calls);
    }
}

/* Fills a new scene. False if the bytes are no scene of so many entries, or memory runs out. */
static bool decode(const struct buf *stored, int64_t entries, struct scene *scene)
{
    struct digest sum;
    struct cursor in;

    if (stored->failed || stored->len < sizeof sum)
        return false;
    in = (struct cursor){.at = stored->data, .end = stored->data + stored->len - sizeof sum};
    sum = digest_of(stored->data, stored->len - sizeof sum);
    in.failed = memcmp(&sum, in.end, sizeof sum) != 0;
    scene->entries = take_number(&in, entries);
    for (int64_t left = take_number(&in, INT64_MAX); left > 0 && !in.failed; left--)
        take_edge(&in, scene);
    for (size_t i = 0; i < scene->agent_count; i++)
        take_agent(&in, scene, &scene->agents[i]);
    return !in.failed && in.at == in.end && scene->entries == entries;
}

static bool take_index(void *entries, const struct fact *index, struct fault *fault)
{
    (void)fault;
    *(int64_t *)entries = INDEX_TOP - index->key.number;
    return false;
}

/* Reads the last milestone that covers at most *entries, and sets that to its count, or to 0. */
static bool read_last(struct store *store, int64_t run, int64_t *entries, struct buf *stored,
                      struct fault *fault)
{
    const struct fact_key first = {FACT_MILESTONE, INDEX, INDEX_TOP - *entries};

    *entries = 0;
    buf_clear(stored);
    return store_read_facts_from(store, run, first, take_index, entries, fault) &&
           (*entries <= 0 ||
            store_read_value(store, run, (struct fact_key){FACT_MILESTONE, SCENE, *entries}, stored,
                             fault));
}

bool scene_reader_open(struct scene_reader *reader, struct store *store, const struct run_row *row,
                       int64_t entries, struct fault *fault)
{
    struct scene *scene = &reader->scene;
    struct buf stored = {0};
    bool ok = replay_begin(&reader->journal, store, row, row->entries, fault);

    for (; ok; entries--) {
        ok = (scene_init(scene, reader->journal.header.agents.count) || FAULT_NO_MEMORY(fault)) &&
             read_last(store, row->key, &entries, &stored, fault);
        if (!ok || entries <= 0 || decode(&stored, entries, scene))
            break;
        scene_free(scene);
    }
    reader->stride_bytes = stored.len * STRIDE_MILESTONES;
    if (reader->stride_bytes < STRIDE_BYTES)
        reader->stride_bytes = STRIDE_BYTES;
    buf_free(&stored);
    return ok;
}

struct advance {
    struct scene_reader *reader;
    size_t most_bytes;
};

static bool take_entry(void *context, const struct fact *stored, struct fault *fault)
{
    const struct advance *advance = context;
    struct scene_reader *reader = advance->reader;
    const struct shaped_entry *shaped;

    if (stored->key.number != reader->scene.entries ||
        !replay_read_entry(&reader->journal, stored, &shaped, fault))
        return false;
    if (!scene_take(&reader->scene, &shaped->entry))
        return FAULT_NO_MEMORY(fault);
    reader->replayed_bytes += stored->len;
    return reader->replayed_bytes < advance->most_bytes;
}

bool scene_reader_advance(struct scene_reader *reader, struct store *store, int64_t entries,
                          size_t most_bytes, struct fault *fault)
{
    const struct run_row *row = &reader->journal.queue.row;

    while (reader->scene.entries < entries && reader->replayed_bytes < most_bytes) {
        const int64_t from = reader->scene.entries;
        const int64_t to = entries - from < PAGE_ENTRIES ? entries : from + PAGE_ENTRIES;

        if (!store_read_entries(store, row->key, from, to, take_entry,
                                &(struct advance){reader, most_bytes}, fault))
            return false;
        if (reader->scene.entries == from)
            return FAULT(fault, FAULT_DAMAGED,
                         "the stored journal of run %s is damaged at entry %" PRId64
                         ": the entry is missing",
                         row->run_id, from);
    }
    return true;
}

void scene_reader_free(struct scene_reader *reader)
{
    scene_free(&reader->scene);
    journal_free(&reader->journal);
    *reader = (struct scene_reader){0};
}

bool milestone_is_due(const struct scene_reader *reader)
{
    return reader->replayed_bytes >= reader->stride_bytes / LEAST_PART_OF_STRIDE;
}
