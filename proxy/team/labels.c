#include "proxy/team/labels.h"

#include "proxy/base/input.h"
#include "proxy/team/client_file.h"
#include "proxy/team/yaml_text.h"
#include "verifier/format/vocabulary.h"

#include <stdio.h>

enum {
    NAME_LEN = 100,
    MOST_ARGUMENTS = 32,
    MOST_SINKS = 800, /* The flow rule takes 1024 patterns, and each server needs one. */
};

/* What a call says, as opposed to where it lands. Links in these are judged all the same. */
#define PAYLOAD_NAMES WORDS("body", "content", "description", "message", "subject", "text", "title")

static const char *name_of(const cJSON *tool)
{
    const char *name = cJSON_GetStringValue(input_get(tool, "name"));

    return name != NULL ? name : "";
}

/* Any other name could be read as a pattern, a variable or a path. */
static bool is_plain(const char *name)
{
    const size_t len = strspn(name, PLAIN_NAME_CHARACTERS ".");

    return name[len] == '\0' && len > strspn(name, ".") && len <= NAME_LEN;
}

/* A tool that fails this gets no line, and so falls under its server's strictest label. */
static bool can_label(const cJSON *tools, const cJSON *tool)
{
    const cJSON *other;

    cJSON_ArrayForEach (other, tools) {
        if (other != tool && strcmp(name_of(other), name_of(tool)) == 0)
            return false;
    }
    return is_plain(name_of(tool)) && strcmp(name_of(tool), "response") != 0;
}

static const cJSON *hint(const cJSON *tool, const char *name)
{
    return input_get(input_get(tool, "annotations"), name);
}

static bool only_reads(const cJSON *tool)
{
    return cJSON_IsTrue(hint(tool, "readOnlyHint")) && !cJSON_IsTrue(hint(tool, "destructiveHint"));
}

static bool stays_inside(const cJSON *tool)
{
    return cJSON_IsFalse(hint(tool, "openWorldHint"));
}

static bool says_where(const cJSON *tool, const cJSON *argument)
{
    const char *type = cJSON_GetStringValue(input_get(argument, "type"));
    const int kind =
        type != NULL ? vocabulary_find(WORDS("boolean", "integer", "number"), type) : -1;

    /* A tool that reads carries out all of its text. One that writes may take a number as an id. */
    if (only_reads(tool))
        return kind < 0;
    return kind != 0 && vocabulary_find(PAYLOAD_NAMES, argument->string) < 0;
}

/* Adds every argument that might say where a call lands, or else an empty list. */
static void add_destinations(struct buf *out, const cJSON *tool)
{
    const cJSON *arguments = input_get(input_get(tool, "inputSchema"), "properties"), *each;
    cJSON *names = cJSON_CreateArray();
    bool whole = cJSON_IsObject(arguments) && cJSON_GetArraySize(arguments) <= MOST_ARGUMENTS;

    cJSON_ArrayForEach (each, arguments) {
        whole = whole && is_plain(each->string) &&
                (!says_where(tool, each) ||
                 cJSON_AddItemToArray(names, cJSON_CreateString(each->string)));
    }
    yaml_add_list(out, whole ? names : NULL);
    cJSON_Delete(names);
}

static void begin_line(struct buf *out, const char *server, const char *tool)
{
    char name[2 * NAME_LEN];

    snprintf(name, sizeof name, "%s/%s", server, tool);
    yaml_add_name(out, 2, name);
    buf_add_text(out, " ");
}

static void add_sink(struct labels *labels, const char *server, const char *tool, const char *rest)
{
    begin_line(&labels->sinks, server, tool);
    buf_add_text(&labels->sinks, rest);
    labels->sink_count++;
}

static void label_tool(struct labels *labels, const char *server, const cJSON *tool)
{
    struct buf *out = &labels->sinks;

    if (only_reads(tool) && stays_inside(tool)) {
        add_sink(labels, server, name_of(tool), "false\n");
    } else if (only_reads(tool) || cJSON_IsFalse(hint(tool, "destructiveHint"))) {
        add_sink(labels, server, name_of(tool), "");
        add_destinations(out, tool);
        buf_add_text(out, only_reads(tool) ? " # It may reach outside.\n" : " # It writes.\n");
    } else {
        add_sink(labels, server, name_of(tool), "[] # It may destroy. Less strict: ");
        add_destinations(out, tool);
        buf_add_text(out, "\n");
    }
    if (!only_reads(tool) && stays_inside(tool))
        buf_printf(&labels->results, "    # %s/%s: neutral\n", server, name_of(tool));
}

static void add_reads(struct buf *out, const char *server, const cJSON *tools)
{
    const char *heading = "    actions: # These say that they only read.\n";
    const cJSON *tool;

    cJSON_ArrayForEach (tool, tools) {
        if (!can_label(tools, tool) || !only_reads(tool))
            continue;
        buf_add_text(out, heading);
        heading = "";
        yaml_add_name(out, 3, name_of(tool));
        buf_printf(out, " {action_type: READ, resource: \"tool://%s/%s\"}\n", server,
                   name_of(tool));
    }
}

void labels_propose(struct labels *labels, const char *server, const cJSON *tools,
                    struct buf *settings)
{
    bool writes = false, closed = true, all_labelled = true;
    const cJSON *tool;

    if (labels->sink_count + (size_t)cJSON_GetArraySize(tools) + 4 > MOST_SINKS)
        tools = NULL;
    begin_line(&labels->results, server, "*");
    buf_add_text(&labels->results, "untrusted\n");
    if (tools == NULL) {
        add_sink(labels, server, "*",
                 "[] # Its tools are not known. List those that are no sinks.\n");
        buf_add_text(settings,
                     "    shared: true # For all that is known, it keeps what agents write.\n");
        return;
    }
    add_sink(labels, server, "*", "[] # Any tool that is not named below.\n");
    cJSON_ArrayForEach (tool, tools) {
        writes |= !only_reads(tool);
        closed &= stays_inside(tool);
        if (can_label(tools, tool))
            label_tool(labels, server, tool);
        else
            all_labelled = false;
    }
    if (all_labelled) {
        add_sink(labels, server, "*/*", "false # MCP's other methods, such as prompts/get.\n");
        add_sink(labels, server, "response", "false\n");
    }
    if (all_labelled && !closed)
        add_sink(labels, server, "resources/read", "[uri] # Its address may reach outside.\n");
    if (writes) {
        buf_add_text(settings, "    shared: true # One agent may write what another reads.\n");
        add_reads(settings, server, tools);
    }
}

void labels_free(struct labels *labels)
{
    buf_free(&labels->results);
    buf_free(&labels->sinks);
}
