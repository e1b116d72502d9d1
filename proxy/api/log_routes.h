/* The handlers of the store's log. */
#ifndef CORDON_PROXY_API_LOG_ROUTES_H
#define CORDON_PROXY_API_LOG_ROUTES_H

#include "proxy/run/call.h"

#define TEXT_MEDIA_TYPE "text/plain; charset=utf-8"

call_step show_log, send_log_checkpoint, send_whole_log, list_leaves, list_logged_runs;
call_step prove_inclusion, prove_consistency;
call_step send_run_proof, send_timestamp;

#endif
