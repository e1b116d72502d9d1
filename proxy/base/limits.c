#include "proxy/base/limits.h"

struct limits limits = {
    .body_bytes = 16 * MIB,
    .agents = 1024,
    .edges = 16384,
    .json_depth = 64,
    .open_requests = 256,
    .inbox_bytes = 64 * MIB,
    .inbox_messages = 65536,
    .waiting_bytes = 256 * MIB,
    .waiting_messages = 262144,
    .buffered_bytes = 512 * MIB,
    .denied_burst = 1000,
    .denied_rate = 10,
    .unrecorded_burst = 256 * KIB,
    .unrecorded_rate = 4 * KIB,
    .free_disk_bytes = 64 * MIB,
    .connections = 16384,
    .ids = 10000,
    .idle_run_seconds = 60,
    .client_timeout_seconds = 60,
    .stop_grace_seconds = 5,
};
