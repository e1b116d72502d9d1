/* `cordon serve`: its flags. */
#include "proxy/cli/serve_command.h"

#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/cli/content_key_file.h"
#include "proxy/cli/key_files.h"
#include "proxy/http/address.h"
#include "proxy/transport/fetch.h"
#include "proxy/transport/outgoing_proxy.h"
#include "verifier/base/scan.h"

#include <stdlib.h>

enum {
    MILLION = 1000 * 1000,
    DAY_SECONDS = 24 * 60 * 60,
    BRIDGE_FLAGS = 3, /* The first rows of the table. */
};

static struct serve_options options = {.listen = "127.0.0.1:7420", .data = DEFAULT_DATA};
const struct serve_options *const serve_options = &options;

const struct flag up_flags[] = {
    {"--max-children", "N", &flag_count, &limits.children, 1, 4096, "running servers on stdio"},
    {"--max-agent-children", "N", &flag_count, &limits.agent_children, 1, 4096,
     "those of one agent"},
    {"--idle-child-seconds", "N", &flag_count, &limits.idle_child_seconds, 1, DAY_SECONDS,
     "how long an unused one runs"},
    {"--listen", "HOST:PORT", &flag_address, &options.listen,
     .help = "where to listen; port 0 picks one"},
    DATA_FLAG(&options.data),
    STORE_FLAG(&options.store),
    {"--node-url", "URL", &flag_url, &options.node_url,
     .help = "where the other nodes of that database reach this one"},
    SIGNING_KEY_FLAG(&options.signing_key),
    CONTENT_KEY_FLAG(&options.content_key),
    {"--public-url", "URL", &flag_url, &options.public_url,
     .help = "the address at which agents reach this server"},
    {"--tls-cert", "FILE", &flag_text, &options.tls_cert,
     .help = "serve HTTPS with this PEM certificate chain"},
    {"--tls-key", "FILE", &flag_text, &options.tls_key, .help = "its PEM private key"},
    {"--ca-file", "FILE", &flag_text, &options.ca_file,
     .help = "the only authorities to trust for https upstreams"},
    {"--allow-origin", "ORIGIN", &flag_origins, &address_allowed_origins,
     .help = "let pages of this origin call the server; repeat it, or give a list"},
    {"--upstream-proxy", "URL", &flag_proxy, &outgoing_proxy.url,
     .help = "reach upstreams on other machines through this HTTP proxy"},
    {"--direct-hosts", "HOSTS", &flag_hosts, &outgoing_proxy.exceptions,
     .help = "the hosts and domains to reach without it"},
    {"--witness", "URL=VKEY", &flag_witness,
     .help = "have this witness cosign the log; repeat it, or give a list"},
    {"--timestamp-url", "URL", &flag_url, &options.timestamp_url,
     .help = "have this RFC 3161 authority timestamp checkpoints"},
    {"--archive", "DIR", &flag_text, &options.archive,
     .help = "export sealed runs that have retention here, so that they can be deleted"},
    {"--transport", "NAME", &flag_choice,
     &(struct choice){fetch_transport_names, &fetch_plain_transport},
     .help = "what carries requests to http upstreams"},
    {"--log-format", "FORMAT", &flag_choice,
     &(struct choice){log_format_names, &log_settings.format}, .help = "text or json"},
    {"--log-level", "LEVEL", &flag_choice, &(struct choice){log_level_names, &log_settings.level},
     .help = "debug (every request), info, warning or error"},
    {"--max-body", "SIZE", &flag_size, &limits.body_bytes, KIB, 512 * MIB, "one request or reply"},
    {"--max-agents", "N", &flag_count, &limits.agents, 1, CEILING_OF_AGENTS, "agents in a run"},
    {"--max-edges", "N", &flag_count, &limits.edges, 1, CEILING_OF_EDGES, "edges in a run"},
    {"--max-json-depth", "N", &flag_count, &limits.json_depth, 4, SCAN_MAX_DEPTH,
     "nesting in a JSON body"},
    {"--max-open-requests", "N", &flag_count, &limits.open_requests, 1, MILLION,
     "one agent's open requests"},
    {"--max-inbox-bytes", "SIZE", &flag_size, &limits.inbox_bytes, 1, SIZE_MAX,
     "one sender's bytes in an inbox"},
    {"--max-inbox-messages", "N", &flag_count, &limits.inbox_messages, 1, INT32_MAX,
     "one sender's messages in an inbox"},
    {"--max-waiting-bytes", "SIZE", &flag_size, &limits.waiting_bytes, 1, SIZE_MAX,
     "one sender's bytes in all inboxes"},
    {"--max-waiting-messages", "N", &flag_count, &limits.waiting_messages, 1, INT32_MAX,
     "one sender's messages in all inboxes"},
    {"--max-buffered-bytes", "SIZE", &flag_size, &limits.buffered_bytes, KIB, SIZE_MAX,
     "all bodies in memory"},
    {"--denied-burst", "N", &flag_count, &limits.denied_burst, 1, INT32_MAX,
     "an agent's denied sends at once"},
    {"--denied-rate", "N", &flag_count, &limits.denied_rate, 1, MILLION,
     "the same, each second after that"},
    {"--unrecorded-burst", "SIZE", &flag_size, &limits.unrecorded_burst, 8 * KIB, 1024 * MIB,
     "an agent's MCP handshakes and listings at once"},
    {"--unrecorded-rate", "SIZE", &flag_size, &limits.unrecorded_rate, 1, 1024 * MIB,
     "the same, each second after that"},
    {"--min-free-disk", "SIZE", &flag_size, &limits.free_disk_bytes, 0, SIZE_MAX,
     "space kept free for the defence"},
    {"--max-connections", "N", &flag_count, &limits.connections, 1, MILLION, "open connections"},
    {"--max-ids", "N", &flag_count, &limits.ids, 1, INT32_MAX,
     "tasks or contexts of an agent at one peer"},
    {"--max-vouch-bytes", "SIZE", &flag_size, &limits.vouch_bytes, KIB, 1024 * MIB,
     "one team's texts that vouch for destinations"},
    {"--max-kept-bytes", "SIZE", &flag_size, &limits.kept_bytes, 1, SIZE_MAX,
     "one run's kept content"},
    {"--max-kept-queue-bytes", "SIZE", &flag_size, &limits.kept_queue_bytes, 1, SIZE_MAX,
     "content that waits in memory to be kept"},
    {"--client-timeout-seconds", "N", &flag_count, &limits.client_timeout_seconds, 1, DAY_SECONDS,
     "how long a client may be silent"},
    {"--idle-run-seconds", "N", &flag_count, &limits.idle_run_seconds, 1, DAY_SECONDS,
     "how long an unused run stays in memory"},
    {"--checkpoint-seconds", "N", &flag_count, &limits.checkpoint_seconds, 1, DAY_SECONDS,
     "how often runs that have grown get a leaf in the log"},
    {"--stop-grace-seconds", "N", &flag_count, &limits.stop_grace_seconds, 0, DAY_SECONDS,
     "the wait for open exchanges at a stop"},
    {0},
};

int serve_check_flags(const struct command *command)
{
    if ((options.tls_cert == NULL) != (options.tls_key == NULL))
        return command_misused(command, "--tls-cert and --tls-key go together: add %s",
                               options.tls_key == NULL ? "--tls-key" : "--tls-cert");
    if (options.node_url != NULL && options.store == NULL)
        return command_misused(command, "--node-url is for nodes that share a --store");
    return EXIT_SUCCESS;
}

static int run(void)
{
    const int status = serve_check_flags(&serve_command);

    return status != EXIT_SUCCESS ? status : serve_run(&options, NULL);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the proxy",
    .flags = up_flags + BRIDGE_FLAGS,
    .makes_requests = true,
    .run = run,
};
