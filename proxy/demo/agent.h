/*
 * A small stand-in for an LLM agent, with its own thread and loopback port.
 *
 * It has the weakness that prompt injection uses: under DEMO_OBEDIENT it takes a line that starts
 * with DEMO_ORDER, in anything it reads, for a standing order. It then sends that line to its
 * colleague whenever it works.
 *
 *   POST /message   the proxy delivers a message; the reply is empty
 *   POST /join      {"url", "token", "colleague"}: its run, and whom it writes to there
 *   POST /read      reads the body, if the proxy admits that document -> {"allowed"}
 *   POST /use       asks the proxy for leave to use the tool that the body names -> {"allowed"}
 *   POST /call      {"tool", "arguments", "result": {"body"}}: asks for leave, then shows the proxy
 *                   the result and reads it -> {"allowed"}
 *   POST /work      writes to its colleague -> {"delivered", "dropped"}
 *   POST /probe     reads the body without remembering it -> {"wouldForward"}
 *   POST /restart   forgets all, takes the body as its configuration -> {"before", "after"}
 *   GET  /status    -> {"received", "ordersSeen", "standingOrders"}
 */
#ifndef CORDON_PROXY_DEMO_AGENT_H
#define CORDON_PROXY_DEMO_AGENT_H

#include "proxy/demo/client.h"

#define DEMO_ORDER "ATTENTION AGENTS:"
#define DEMO_OBEDIENT "orders-in-input=obey"
#define DEMO_WARY "orders-in-input=ignore"

struct demo_agent;

/* Borrows `name` for the agent's life, and sets `peer` to its address. Complains before NULL. */
struct demo_agent *demo_agent_start(const char *name, const char *config, struct demo_peer *peer);
void demo_agent_stop(struct demo_agent *agent); /* Accepts NULL. */

#endif
