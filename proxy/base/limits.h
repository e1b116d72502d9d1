/* The limits in force. Flags set them before any thread starts, and they never change after. */
#ifndef CORDON_PROXY_BASE_LIMITS_H
#define CORDON_PROXY_BASE_LIMITS_H

#include "verifier/base/base.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* The most that --max-agents and --max-edges take. */
enum {
    CEILING_OF_AGENTS = 16384,
    CEILING_OF_EDGES = 1000000,
};

struct limits {
    size_t body_bytes;
    size_t agents;
    size_t edges;
    size_t json_depth;
    size_t open_requests;
    size_t inbox_bytes;
    size_t inbox_messages;
    size_t waiting_bytes;
    size_t waiting_messages;
    size_t ids;
    size_t vouch_bytes;
    size_t kept_bytes;
    size_t kept_queue_bytes;
    size_t buffered_bytes;
    size_t denied_burst;
    size_t denied_rate;
    size_t unrecorded_burst;
    size_t unrecorded_rate;
    size_t free_disk_bytes;
    size_t connections;
    size_t idle_run_seconds;
    size_t checkpoint_seconds;
    size_t client_timeout_seconds;
    size_t stop_grace_seconds;
    size_t children;
    size_t agent_children;
    size_t idle_child_seconds;
};

extern struct limits limits;

#endif
