#include "proxy/team/draft.h"

#include "proxy/team/client_file.h"
#include "proxy/team/yaml_text.h"

static const char head[] =
    "# yaml-language-server: $schema=" DRAFT_SCHEMA_NAME "\n"
    "# A team for Cordon. `cordon check` checks this file, `cordon up` starts the team, and\n"
    "# `cordon apply` changes it while it runs. ${NAME} in a value comes from the environment.\n";

static const char members[] =
    "\n"
    "# The person or application that gives the team its tasks. It can reach every agent.\n"
    "principal: " FIRST_PRINCIPAL "\n"
    "\n"
    "# `cordon env NAME` prints an agent's URL and token. With no url, its messages wait in an "
    "inbox.\n"
    "agents:\n"
    "  " FIRST_AGENT ":\n"
    "  # reviewer:\n"
    "  #   url: http://127.0.0.1:9000/\n"
    "  #   policy: {tools: [files/read_*]} # Without this, it may call every tool.\n"
    "\n"
    "# Which agent may send to which, as in [[" FIRST_AGENT ", reviewer]].\n"
    "edges: []\n"
    "\n"
    "# Tool servers: a url, or a command that is an MCP server on stdio and gets only its env.\n"
    "# Cordon follows what passes from agent to agent through one that is shared.\n"
    "tools:\n";

static const char example_tool[] =
    "  # files:\n"
    "  #   command: npx\n"
    "  #   args: [\"-y\", \"@modelcontextprotocol/server-filesystem\", \"./work\"]\n"
    "  #   env: {PATH: \"${PATH}\", HOME: \"${HOME}\"}\n"
    "  #   shared: true\n";

static const char flow[] =
    "\n"
    "# The flow rule. Once an agent has read untrusted text, its calls with consequences wait for\n"
    "# `cordon approve`, unless they land where the principal or a trusted tool has named.\n";

static const char proposal[] = "# CONFIRM THESE LABELS, and each server's `shared` and `actions`. "
                               "They are proposed from what\n"
                               "# the servers say of themselves, which nothing checks.\n";

static const char results[] =
    "flow:\n"
    "  onViolation: hold\n"
    "\n"
    "  # Results are untrusted unless labelled. A tool is neutral if it returns only an\n"
    "  # acknowledgement, and trusted if only you write what it returns. No annotation tells "
    "that.\n"
    "  results:\n";

static const char sinks[] =
    "\n"
    "  # Tools with consequences, each with the arguments that say where a call lands. With [], "
    "each\n"
    "  # call of an agent that has read untrusted text waits. With false, the tool is no sink.\n"
    "  sinks:\n";

static const char example_sink[] = "    # files/*: []\n"
                                   "    # files/read_*: false\n"
                                   "    # files/write_file: [path]\n";

static void add_setting(struct buf *out, int depth, const cJSON *setting)
{
    const cJSON *each;

    if (!cJSON_IsString(setting) && setting->child == NULL)
        return;
    yaml_add_name(out, depth, setting->string);
    buf_add_text(out, cJSON_IsObject(setting) ? "\n" : " ");
    if (cJSON_IsObject(setting)) {
        cJSON_ArrayForEach (each, setting)
            add_setting(out, depth + 1, each);
        return;
    }
    if (cJSON_IsArray(setting))
        yaml_add_list(out, setting);
    else
        yaml_add_string(out, setting->valuestring);
    buf_add_text(out, "\n");
}

void draft_add_tool(struct draft *draft, const cJSON *tool, const cJSON *listed)
{
    add_setting(&draft->tools, 1, tool);
    labels_propose(&draft->labels, tool->string, listed, &draft->tools);
}

void draft_write(const struct draft *draft, const char *alias, const cJSON *secrets,
                 struct buf *out)
{
    const struct labels *labels = &draft->labels;
    const bool has_tools = draft->tools.len > 0;
    const cJSON *secret;

    buf_add_text(out, head);
    if (cJSON_GetArraySize(secrets) > 0)
        buf_add_text(out, "# These may be secrets, and were not copied here. Export them:\n");
    cJSON_ArrayForEach (secret, secrets)
        buf_printf(out, "#   %s\n", secret->string);
    buf_add_text(out, "\n# The team's name.\nalias: ");
    yaml_add_string(out, alias);
    buf_printf(out, "\n%s%s", members, has_tools ? buf_text(&draft->tools) : example_tool);
    buf_printf(out, "%s%s", flow, has_tools ? proposal : "");
    buf_printf(out, "%s%s", results, buf_text(&labels->results));
    buf_printf(out, "%s%s", sinks, has_tools ? buf_text(&labels->sinks) : example_sink);
    out->failed |= draft->tools.failed || labels->results.failed || labels->sinks.failed;
}

void draft_free(struct draft *draft)
{
    buf_free(&draft->tools);
    labels_free(&draft->labels);
}
