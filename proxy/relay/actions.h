/* What an agent does besides sending messages: tool calls and retrievals. */
#ifndef CORDON_PROXY_RELAY_ACTIONS_H
#define CORDON_PROXY_RELAY_ACTIONS_H

#include "proxy/run/call.h"

/* ANY R/tools/{server}[/path], POST R/tool-calls and POST R/retrievals */
call_step relay_tool_call, ask_for_tool, ask_for_document;

#endif
