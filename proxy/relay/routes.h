/* The routes by which an agent makes an attempt. */
#ifndef CORDON_PROXY_RELAY_ROUTES_H
#define CORDON_PROXY_RELAY_ROUTES_H

#include "proxy/run/call.h"

/* ANY R/agents/{receiver}[/path] and ANY R/tools/{server}[/path] */
call_step send_message, relay_tool_call;
/* POST R/tool-calls and POST R/retrievals, by which an agent asks before it acts by itself. */
call_step post_hop, ask_for_tool, post_result, ask_for_document;

#endif
