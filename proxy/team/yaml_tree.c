#include "proxy/team/yaml_tree.h"

#include "proxy/base/limits.h"

#include <stdlib.h>
#include <yaml.h>

enum {
    MOST_ANCHORS = 1024,
    MOST_COPIED_BYTES = 16 * 1024 * 1024, /* What anchors and aliases may add, in memory. */
};

struct reader {
    struct document *document;
    const struct buf *text;
    yaml_parser_t parser;
    yaml_event_t event; /* The one last read. */
    cJSON *anchors;     /* A copy of each anchored value, by name. */
    size_t copied_bytes;
};

static int place_of_event(struct reader *reader)
{
    return document_add_place(reader->document, reader->event.start_mark.line + 1, false);
}

/* The start of a line, counted from 0. It gives an empty text for a file in UTF-16. */
static const char *find_line(const struct buf *text, size_t line)
{
    const char *at = buf_text(text);

    for (; line > 0 && *at != '\0'; line--) {
        at += strcspn(at, "\r\n");
        at += at[0] == '\r' && at[1] == '\n' ? 2 : at[0] != '\0';
    }
    return at;
}

static bool line_has(const char *line, const char *part)
{
    return memmem(line, strcspn(line, "\r\n"), part, strlen(part)) != NULL;
}

/* The likely cure for a syntax error. No message quotes the line, since it may hold a secret. */
static const char *cure_for(const yaml_parser_t *parser, const char *text, const char *line)
{
    const char *context = parser->context != NULL ? parser->context : "";

    if (strstr(parser->problem, "tab") != NULL || line[strspn(line, " ")] == '\t')
        return "indent with spaces, since YAML allows no tab there";
    if (strncmp(line, "```", 3) == 0)
        return "take out the ``` lines of Markdown";
    if (strstr(text, ":\xC2\xA0") != NULL || strstr(text, "\n\xC2\xA0") != NULL)
        return "the file has no-break spaces, as text from a web page may: make them plain ones";
    if (strstr(context, "flow") != NULL && line_has(line, "${"))
        return "inside [ ] or { }, put a value that has ${NAME} in quotes";
    if (strstr(context, "alias") != NULL || strstr(context, "anchor") != NULL ||
        strstr(parser->problem, "cannot start") != NULL)
        return "put a name or value that starts with * & @ ` or % in quotes";
    if (strstr(parser->problem, "escape") != NULL || strstr(parser->problem, "hexdec") != NULL)
        return "inside double quotes, write \\\\ for a backslash";
    if (strstr(context, "quoted") != NULL)
        return "close the quotation";
    if (strstr(context, "flow") != NULL)
        return "look for a missing comma, quotation mark or bracket";
    return "check the indentation, put a space after each name's colon, and put a value that has "
           "\": \" in quotes";
}

static bool report_bad_bytes(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    size_t line = 1;

    for (size_t i = 0; i < parser->problem_offset && i < reader->text->len; i++)
        line += reader->text->data[i] == '\n';
    return document_error(reader->document, document_add_place(reader->document, line, false),
                          "%s: save the file as UTF-8 text", parser->problem);
}

static bool report_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    size_t line = parser->problem_mark.line;
    char within[128] = "";

    if (parser->error == YAML_MEMORY_ERROR || parser->problem == NULL)
        return document_no_memory(reader->document);
    if (parser->error == YAML_READER_ERROR)
        return report_bad_bytes(reader);
    /* What was left unfinished is noticed only further on. */
    if (parser->context != NULL && (strstr(parser->context, "simple key") != NULL ||
                                    strstr(parser->context, "scanning a quoted") != NULL))
        line = parser->context_mark.line;
    if (parser->context != NULL)
        snprintf(within, sizeof within,
                 parser->context_mark.line == line ? " %s" : " %s that starts on line %zu",
                 parser->context, parser->context_mark.line + 1);
    return document_error(reader->document, document_add_place(reader->document, line + 1, false),
                          "%s%s: %s", parser->problem, within,
                          cure_for(parser, buf_text(reader->text), find_line(reader->text, line)));
}

static bool next_event(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return reader->document->error_count == 0 &&
           (yaml_parser_parse(&reader->parser, &reader->event) || report_syntax(reader));
}

static bool depth_fits(struct reader *reader, size_t depth)
{
    return depth < limits.json_depth ||
           document_error(reader->document, place_of_event(reader),
                          "this nests deeper than the limit of %zu levels: make it flatter",
                          limits.json_depth);
}

/* Counts a copy of the value, at this depth, against the limits. */
static bool copy_fits(struct reader *reader, const cJSON *value, size_t depth)
{
    const cJSON *item;

    reader->copied_bytes += sizeof *value + (value->string != NULL ? strlen(value->string) : 0) +
                            (value->valuestring != NULL ? strlen(value->valuestring) : 0);
    if (reader->copied_bytes > MOST_COPIED_BYTES)
        return document_error(reader->document, place_of_event(reader),
                              "anchors and aliases repeat over %d bytes: use fewer of them",
                              MOST_COPIED_BYTES);
    if (!cJSON_IsString(value) && !depth_fits(reader, depth))
        return false;
    cJSON_ArrayForEach (item, value) {
        if (!copy_fits(reader, item, depth + 1))
            return false;
    }
    return true;
}

static cJSON *read_alias(struct reader *reader, size_t depth)
{
    struct document *document = reader->document;
    const cJSON *anchored =
        cJSON_GetObjectItemCaseSensitive(reader->anchors, (char *)reader->event.data.alias.anchor);
    cJSON *copy = NULL;

    if (anchored == NULL)
        document_error(document, place_of_event(reader),
                       "this alias has no anchor that ends before it: put a name or value that "
                       "starts with * in quotes");
    else if (copy_fits(reader, anchored, depth) && (copy = cJSON_Duplicate(anchored, true)) == NULL)
        document_no_memory(document);
    if (copy != NULL) {
        cJSON_free(copy->string);
        copy->string = NULL;
        copy->valueint = document_add_place(document, reader->event.start_mark.line + 1,
                                            document_place(document, copy->valueint)->plain);
    }
    return copy;
}

static void keep_anchor(struct reader *reader, const char *name, const cJSON *value)
{
    cJSON *copy;

    cJSON_DeleteItemFromObjectCaseSensitive(reader->anchors, name);
    if (cJSON_GetArraySize(reader->anchors) == MOST_ANCHORS)
        document_error(reader->document, value->valueint,
                       "the file has over %d anchors: use fewer of them", MOST_ANCHORS);
    if (reader->document->error_count > 0 || !copy_fits(reader, value, 0))
        return;
    if (!cJSON_AddItemToObject(reader->anchors, name, copy = cJSON_Duplicate(value, true))) {
        cJSON_Delete(copy);
        document_no_memory(reader->document);
    }
}

/* A member of a mapping. Of two with one name, the mapping's own or else the earlier one counts. */
struct candidate {
    cJSON *member;
    size_t order;
};

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    const int by_name = strcmp(first->member->string, second->member->string);

    return by_name != 0 ? by_name : (first->order > second->order) - (first->order < second->order);
}

/* The first `own` members are the mapping's own, and must differ. The rest were merged in. */
static void drop_repeats(struct document *document, cJSON *object, size_t own)
{
    struct candidate *all = calloc((size_t)cJSON_GetArraySize(object) + 1, sizeof *all);
    size_t count = 0;
    cJSON *member;

    if (all == NULL) {
        document_no_memory(document);
        return;
    }
    cJSON_ArrayForEach (member, object) {
        all[count] = (struct candidate){member, count};
        count++;
    }
    qsort(all, count, sizeof *all, compare_candidates);
    for (size_t kept = 0, i = 1; i < count; i++) {
        if (strcmp(all[i].member->string, all[kept].member->string) != 0)
            kept = i;
        else if (all[i].order >= own)
            cJSON_Delete(cJSON_DetachItemViaPointer(object, all[i].member));
        else
            document_error(document, all[i].member->valueint,
                           "\"%.128s\" is given twice, first on line %zu: keep one of them",
                           all[i].member->string,
                           document_place(document, all[kept].member->valueint)->line);
    }
    free(all);
}

/* Moves the members of what "<<" names to the end of the object. */
static void merge(struct document *document, cJSON *object, cJSON *sources)
{
    for (cJSON *source = cJSON_IsArray(sources) ? sources->child : sources; source != NULL;
         source = source->next) {
        if (!cJSON_IsObject(source))
            document_error(
                document, sources->valueint,
                "\"<<\" merges mappings only: give it an alias of one, or a list of them");
        while (cJSON_IsObject(source) && source->child != NULL)
            cJSON_AddItemToArray(object, cJSON_DetachItemViaPointer(source, source->child));
    }
}

static cJSON *read_value(struct reader *reader, size_t depth);

static void read_member(struct reader *reader, cJSON *object, cJSON **merged, size_t depth)
{
    struct document *document = reader->document;
    cJSON *key = read_value(reader, depth), *value = NULL;

    if (key != NULL && !cJSON_IsString(key))
        document_error(document, key->valueint,
                       "a list or a mapping stands where a name belongs: put the text in quotes");
    if (key != NULL && next_event(reader) && (value = read_value(reader, depth)) != NULL) {
        const struct place name = *document_place(document, key->valueint);

        document_place(document, value->valueint)->line = name.line;
        if (name.plain && strcmp(key->valuestring, "<<") == 0) {
            if (*merged != NULL)
                document_error(document, key->valueint,
                               "\"<<\" is given twice: write one, with a list such as [*a, *b]");
            cJSON_Delete(*merged);
            *merged = value;
        } else if (!cJSON_AddItemToObject(object, key->valuestring, value)) {
            cJSON_Delete(value);
            document_no_memory(document);
        }
    }
    cJSON_Delete(key);
}

static void read_members(struct reader *reader, cJSON *object, size_t depth)
{
    cJSON *merged = NULL;
    size_t own;

    while (next_event(reader) && reader->event.type != YAML_MAPPING_END_EVENT)
        read_member(reader, object, &merged, depth);
    own = (size_t)cJSON_GetArraySize(object);
    if (merged != NULL)
        merge(reader->document, object, merged);
    cJSON_Delete(merged);
    if (reader->document->error_count == 0)
        drop_repeats(reader->document, object, own);
}

/* The scalar, or the empty list or mapping, that the event starts. */
static cJSON *begin_value(struct reader *reader, const yaml_char_t **anchor)
{
    const yaml_event_t *event = &reader->event;
    struct document *document = reader->document;
    const int place = place_of_event(reader);
    const yaml_char_t *tag;
    cJSON *value;

    if (event->type == YAML_SCALAR_EVENT) {
        value = cJSON_CreateString((char *)event->data.scalar.value);
        *anchor = event->data.scalar.anchor;
        tag = event->data.scalar.tag;
        document_place(document, place)->plain =
            tag == NULL && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        if (tag != NULL && strcmp((const char *)tag, YAML_STR_TAG) == 0)
            tag = NULL;
        if (strlen((char *)event->data.scalar.value) != event->data.scalar.length)
            document_error(document, place, "this text has a NUL character: take it out");
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        value = cJSON_CreateArray();
        *anchor = event->data.sequence_start.anchor;
        tag = event->data.sequence_start.tag;
    } else {
        value = cJSON_CreateObject();
        *anchor = event->data.mapping_start.anchor;
        tag = event->data.mapping_start.tag;
    }
    if (tag != NULL)
        document_error(document, place,
                       "YAML's tags have no meaning here: leave the tag out, or put a value that "
                       "starts with ! in quotes");
    if (value == NULL)
        document_no_memory(document);
    else
        value->valueint = place;
    return value;
}

/* Reads the value that the current event starts. NULL after an error. */
static cJSON *read_value(struct reader *reader, size_t depth)
{
    const yaml_char_t *anchor = NULL;
    cJSON *value = reader->event.type == YAML_ALIAS_EVENT ? read_alias(reader, depth)
                                                          : begin_value(reader, &anchor);
    const yaml_event_type_t type = reader->event.type;
    yaml_event_t start = reader->event; /* It owns the anchor's name. */

    if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT)
        depth_fits(reader, depth);
    reader->event = (yaml_event_t){.start_mark = start.start_mark};
    if (type == YAML_MAPPING_START_EVENT)
        read_members(reader, value, depth + 1);
    while (type == YAML_SEQUENCE_START_EVENT && next_event(reader) &&
           reader->event.type != YAML_SEQUENCE_END_EVENT)
        cJSON_AddItemToArray(value, read_value(reader, depth + 1));
    if (anchor != NULL && value != NULL)
        keep_anchor(reader, (const char *)anchor, value);
    yaml_event_delete(&start);
    if (reader->document->error_count == 0)
        return value;
    cJSON_Delete(value);
    return NULL;
}

/* A document with nothing in it, as a stray "---" makes, does not count. */
static void read_documents(struct reader *reader)
{
    struct document *document = reader->document;

    while (next_event(reader) && reader->event.type != YAML_STREAM_END_EVENT) {
        const yaml_event_t *event = &reader->event;

        if (event->type == YAML_STREAM_START_EVENT || event->type == YAML_DOCUMENT_START_EVENT ||
            event->type == YAML_DOCUMENT_END_EVENT ||
            (event->type == YAML_SCALAR_EVENT && event->data.scalar.length == 0))
            continue;
        if (document->root != NULL)
            document_error(document, place_of_event(reader),
                           "a second document starts here: take out the \"---\" before it, or give "
                           "it a file of its own");
        else if ((document->root = read_value(reader, 0)) != NULL &&
                 !cJSON_IsObject(document->root) && next_event(reader))
            document_error(document, document->root->valueint,
                           "the file must be a mapping, with lines such as \"name: value\"");
    }
    if (document->root == NULL && document->error_count == 0)
        document_error(document, 0, "the file is empty: write the settings in it");
}

void yaml_tree_read(struct document *document, const struct buf *text)
{
    struct reader reader = {.document = document, .text = text, .anchors = cJSON_CreateObject()};

    if (reader.anchors != NULL && yaml_parser_initialize(&reader.parser)) {
        yaml_parser_set_input_string(&reader.parser, (const unsigned char *)buf_text(text),
                                     text->len);
        read_documents(&reader);
        yaml_event_delete(&reader.event);
        yaml_parser_delete(&reader.parser);
    } else {
        document_no_memory(document);
    }
    cJSON_Delete(reader.anchors);
}
