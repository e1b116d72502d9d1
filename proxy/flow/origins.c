#include "proxy/flow/origins.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[] = {"read", "write", "transmit", "transform", "aggregate"};

/* What was written to a resource. It outlives a rollover, so its agents go by name. */
struct mark {
    struct digest resource;
    struct origin origin;
    TAILQ_ENTRY(mark) link;
    const char *writers_source; /* In case the writer reads the resource back. Empty for none. */
    char writer[];
};

static const struct names *agents_of(const struct marks *marks)
{
    return &marks->journal->header.agents;
}

/* An agent that has left the team counts as none. */
static int64_t agent_named(const char *name, const struct names *agents)
{
    uint32_t agent;

    return name != NULL && names_find(agents, name, &agent) ? (int64_t)agent : NO_AGENT_INDEX;
}

static void label(const char *text, char out[LABEL_SIZE])
{
    char ascii[ENTRY_TEXT_MAX + 1];

    snprintf(out, LABEL_SIZE, "%.*s", LABEL_SIZE - 1, text_for_journal(text, ascii));
}

void domain_of(const char *resource, char out[LABEL_SIZE])
{
    size_t scheme = strcspn(resource, ":");
    const char *authority = resource + scheme + strspn(resource + scheme, ":/");
    char text[RESOURCE_SIZE];

    snprintf(text, sizeof text, "%.*s.%.*s", (int)scheme, resource, (int)strcspn(authority, "/"),
             authority);
    label(text, out);
}

static bool own_origin(const struct action *action, const struct traits *traits, int64_t now,
                       struct origin *out)
{
    struct buf text = {0};
    struct hasher shared;
    bool ok;

    *out = (struct origin){
        .at = now, .classification = traits->classification, .from = NO_AGENT_INDEX};
    label(action->resource, out->label);
    if (action->parameters != NULL)
        emit_canonical(&text, NULL, action->parameters);
    else
        buf_add_text(&text, "{}");
    /* Each hash is that of "resource|parameters|kind". */
    hasher_start(&shared);
    hasher_add(&shared, action->resource, strlen(action->resource));
    hasher_add(&shared, "|", 1);
    hasher_add(&shared, buf_text(&text), text.len);
    hasher_add(&shared, "|", 1);
    for (size_t kind = 0; kind < MOVEMENT_KIND_COUNT; kind++) {
        struct hasher hasher = shared;

        hasher_add(&hasher, kind_names[kind], strlen(kind_names[kind]));
        out->hashes[kind] = hasher_end(&hasher);
    }
    ok = !text.failed;
    buf_free(&text);
    return ok;
}

static enum movement_kind kind_of(const struct action *action, const struct traits *traits)
{
    if (action->type == ACTION_READ)
        return MOVEMENT_READ;
    if (action->type == ACTION_SEND ||
        (action->type == ACTION_WRITE && traits->destination != ZONE_INTERNAL))
        return MOVEMENT_TRANSMIT;
    if (traits->role == RESOURCE_AGGREGATE)
        return MOVEMENT_AGGREGATE;
    return action->type == ACTION_EXECUTE ? MOVEMENT_TRANSFORM : MOVEMENT_WRITE;
}

static struct mark *find_mark(const struct marks *marks, const char *resource)
{
    const struct digest key = digest_of(resource, strlen(resource));

    return tree_find(&marks->tree, &key, digest_compare);
}

struct movement movement_of(const struct marks *marks, uint32_t agent, const struct origin *carried,
                            const struct action *action, const struct traits *traits, int64_t now)
{
    const struct mark *mark =
        action->type == ACTION_READ ? find_mark(marks, action->resource) : NULL;
    struct movement movement = {.destination = traits->destination};
    struct origin *origin = &movement.origin;

    if (mark != NULL && lineage_lasts(mark->origin.at, now)) {
        *origin = mark->origin;
        origin->at = now;
        origin->from = agent_named(mark->writer, agents_of(marks));
        if (origin->from == agent)
            origin->from = agent_named(mark->writers_source, agents_of(marks));
    } else if (action->type != ACTION_READ && lineage_lasts(carried->at, now)) {
        *origin = *carried;
    } else {
        movement.failed = !own_origin(action, traits, now, origin);
    }
    movement.hash = origin->hashes[kind_of(action, traits)];
    movement.crosses = traits->destination != ZONE_INTERNAL;
    if (action->type == ACTION_READ && traits->classification > origin->classification) {
        origin->classification = traits->classification;
        movement.crosses = true;
    }
    movement.crosses = movement.crosses && origin->from != NO_AGENT_INDEX;
    return movement;
}

static void carry(struct footprint *footprint, const struct origin *origin, int64_t now)
{
    if (!lineage_lasts(footprint->carried.at, now) ||
        origin->classification >= footprint->carried.classification)
        footprint->carried = *origin;
}

static void visit_domain(struct footprint *footprint, const char *resource, int64_t now)
{
    struct domain *place = footprint->domains;
    char name[LABEL_SIZE];

    domain_of(resource, name);
    for (struct domain *domain = place;
         domain < footprint->domains + MOST_DOMAINS && strcmp(place->name, name) != 0; domain++) {
        if (domain->at < place->at || strcmp(domain->name, name) == 0)
            place = domain;
    }
    place->at = now;
    memcpy(place->name, name, sizeof name);
}

void footprint_follow(struct footprint *footprint, const struct action *action,
                      const struct movement *movement, int64_t now)
{
    const struct origin *origin = &movement->origin;
    struct data_use *link;
    size_t index = 0;

    footprint->acted_at = now;
    visit_domain(footprint, action->resource, now);
    if (action->type == ACTION_READ)
        carry(footprint, origin, now);
    if (origin->from == NO_AGENT_INDEX)
        return;
    while (index < footprint_link_count(footprint) &&
           footprint_link(footprint, index)->from != origin->from)
        index++;
    if (index == footprint_link_count(footprint))
        buf_add(&footprint->links, &(struct data_use){.from = (uint32_t)origin->from},
                sizeof(struct data_use));
    if (footprint->links.failed)
        return;
    link = footprint_link(footprint, index);
    link->at = now;
    link->via = origin->via;
    link->hash = movement->hash;
    memcpy(link->source, origin->label, sizeof link->source);
    if (movement->crosses) {
        link->crossed_at = now;
        link->destination = movement->destination;
        link->classification = origin->classification;
        memcpy(link->target, action->resource, strlen(action->resource) + 1);
    }
}

static struct origin handed_on(uint32_t agent, const struct movement *movement, int64_t now)
{
    struct origin origin = movement->origin;

    origin.at = now;
    origin.from = agent;
    origin.via = movement->hash;
    return origin;
}

void footprint_receive(struct footprint *receiver, uint32_t sender, const struct movement *movement,
                       int64_t now)
{
    const struct origin origin = handed_on(sender, movement, now);

    carry(receiver, &origin, now);
}

static void emit_agent(struct buf *out, const char *key, int64_t agent, const struct names *agents)
{
    emit_string(out, key, agent != NO_AGENT_INDEX ? agents->items[agent] : NULL);
}

static int64_t load_agent(const cJSON *value, const char *key, const struct names *agents)
{
    return agent_named(stored_string(value, key), agents);
}

static void emit_origin(struct buf *out, const struct origin *origin, const struct names *agents)
{
    emit_int(out, "at", origin->at);
    emit_string(out, "label", origin->label);
    for (size_t kind = 0; kind < MOVEMENT_KIND_COUNT; kind++)
        emit_digest(out, kind_names[kind], &origin->hashes[kind]);
    emit_int(out, "classification", origin->classification);
    emit_agent(out, "from", origin->from, agents);
    emit_digest(out, "via", &origin->via);
}

static void load_text(const cJSON *value, const char *name, char *out, size_t size)
{
    snprintf(out, size, "%s", stored_string(value, name) != NULL ? stored_string(value, name) : "");
}

static bool load_origin(struct origin *origin, const cJSON *value, const struct names *agents)
{
    origin->at = stored_int(value, "at", 0);
    load_text(value, "label", origin->label, sizeof origin->label);
    for (size_t kind = 0; kind < MOVEMENT_KIND_COUNT; kind++)
        origin->hashes[kind] = stored_digest(value, kind_names[kind]);
    origin->classification = (enum classification)stored_int(value, "classification", 0);
    origin->from = load_agent(value, "from", agents);
    origin->via = stored_digest(value, "via");
    return origin->classification <= CLASS_TRADE_SECRET;
}

static void forget_mark(struct marks *marks, struct mark *mark)
{
    char name[DIGEST_TEXT_SIZE];

    queue_erase(&marks->journal->queue,
                (struct fact_key){FACT_MARK, digest_format(&mark->resource, name), 0});
    tree_remove(&marks->tree, mark, digest_compare);
    TAILQ_REMOVE(&marks->by_age, mark, link);
    free(mark);
}

static bool keep_mark(struct marks *marks, const struct mark *model, const char *writer,
                      const char *source)
{
    const size_t writer_size = strlen(writer) + 1, source_size = strlen(source) + 1;
    struct mark *mark = malloc(sizeof *mark + writer_size + source_size);

    if (mark != NULL) {
        *mark = *model;
        memcpy(mark->writer, writer, writer_size);
        mark->writers_source = memcpy(mark->writer + writer_size, source, source_size);
    }
    if (mark == NULL || tree_add(&marks->tree, mark, digest_compare) != mark) {
        free(mark);
        return false;
    }
    TAILQ_INSERT_TAIL(&marks->by_age, mark, link);
    return true;
}

void marks_expire(struct marks *marks, int most, int64_t now)
{
    struct mark *old;

    while (most-- > 0 && (old = TAILQ_FIRST(&marks->by_age)) != NULL &&
           !lineage_lasts(old->origin.at, now))
        forget_mark(marks, old);
}

void marks_move(struct marks *to, struct marks *from)
{
    to->tree = from->tree;
    from->tree = NULL;
    TAILQ_CONCAT(&to->by_age, &from->by_age, link);
}

void marks_add(struct marks *marks, uint32_t writer, const struct action *action,
               const struct movement *movement, int64_t now)
{
    const struct mark model = {.resource = digest_of(action->resource, strlen(action->resource)),
                               .origin = handed_on(writer, movement, now)};
    const int64_t source = movement->origin.from;
    struct mark *old = find_mark(marks, action->resource);
    char name[DIGEST_TEXT_SIZE];
    struct buf value = {0};

    if (old != NULL)
        forget_mark(marks, old);
    /* Two expired marks go for each that is added, so that they never pile up and never stall the
     * loop. */
    marks_expire(marks, 2, now);
    value.failed = !keep_mark(marks, &model, agents_of(marks)->items[writer],
                              source != NO_AGENT_INDEX ? agents_of(marks)->items[source] : "");
    emit_open(&value, NULL, '{');
    emit_origin(&value, &model.origin, agents_of(marks));
    emit_agent(&value, "writersSource", source, agents_of(marks));
    emit_close(&value, '}');
    queue_put(&marks->journal->queue,
              (struct fact_key){FACT_MARK, digest_format(&model.resource, name), 0}, &value);
}

bool marks_load(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *writer = stored_string(value, "from"),
               *source = stored_string(value, "writersSource");
    struct mark model = {0};

    return digest_parse(key->name, strlen(key->name), &model.resource) &&
           load_origin(&model.origin, value, agents_of(context)) &&
           keep_mark(context, &model, writer != NULL ? writer : "", source != NULL ? source : "");
}

static void emit_link(struct buf *out, const struct data_use *link, const struct names *agents)
{
    emit_open(out, NULL, '{');
    emit_agent(out, "from", link->from, agents);
    emit_int(out, "at", link->at);
    emit_digest(out, "via", &link->via);
    emit_digest(out, "hash", &link->hash);
    emit_int(out, "crossedAt", link->crossed_at);
    emit_int(out, "destination", link->destination);
    emit_int(out, "classification", link->classification);
    emit_string(out, "source", link->source);
    emit_string(out, "target", link->target);
    emit_close(out, '}');
}

struct footprint footprint_for_team(const struct footprint *footprint, const struct names *old,
                                    const struct names *team)
{
    struct footprint copy = *footprint;
    uint32_t from;

    if (copy.carried.from != NO_AGENT_INDEX)
        copy.carried.from =
            names_find(team, old->items[copy.carried.from], &from) ? (int64_t)from : NO_AGENT_INDEX;
    copy.links = (struct buf){.failed = footprint->links.failed};
    for (size_t i = 0; i < footprint_link_count(footprint); i++) {
        struct data_use link = *footprint_link(footprint, i);

        if (names_find(team, old->items[link.from], &link.from))
            buf_add(&copy.links, &link, sizeof link);
    }
    return copy;
}

void footprint_emit(struct buf *out, const char *key, const struct footprint *footprint,
                    const struct names *agents)
{
    emit_open(out, key, '{');
    emit_int(out, "actedAt", footprint->acted_at);
    emit_origin(out, &footprint->carried, agents);
    emit_open(out, "domains", '{');
    for (size_t i = 0; i < MOST_DOMAINS; i++) {
        if (footprint->domains[i].at != 0)
            emit_int(out, footprint->domains[i].name, footprint->domains[i].at);
    }
    emit_close(out, '}');
    emit_open(out, "links", '[');
    for (size_t i = 0; i < footprint_link_count(footprint); i++)
        emit_link(out, footprint_link(footprint, i), agents);
    emit_close(out, ']');
    emit_close(out, '}');
    out->failed |= footprint->links.failed;
}

bool footprint_load(struct footprint *footprint, const cJSON *value, const struct names *agents)
{
    const cJSON *domains = input_get(value, "domains"), *links = input_get(value, "links");
    const cJSON *item;
    size_t count = 0;

    footprint->acted_at = stored_int(value, "actedAt", 0);
    cJSON_ArrayForEach (item, domains) {
        if (count == MOST_DOMAINS || item->string == NULL)
            return false;
        footprint->domains[count].at = stored_int(domains, item->string, 0);
        snprintf(footprint->domains[count++].name, LABEL_SIZE, "%s", item->string);
    }
    cJSON_ArrayForEach (item, links) {
        struct data_use link = {
            .from = (uint32_t)load_agent(item, "from", agents),
            .at = stored_int(item, "at", 0),
            .via = stored_digest(item, "via"),
            .hash = stored_digest(item, "hash"),
            .crossed_at = stored_int(item, "crossedAt", 0),
            .destination = (enum zone)stored_int(item, "destination", 0),
            .classification = (enum classification)stored_int(item, "classification", 0),
        };

        load_text(item, "source", link.source, sizeof link.source);
        load_text(item, "target", link.target, sizeof link.target);
        if (link.destination > ZONE_EXTERNAL)
            return false;
        if (link.from < agents->count)
            buf_add(&footprint->links, &link, sizeof link);
    }
    return load_origin(&footprint->carried, value, agents) && !footprint->links.failed;
}
