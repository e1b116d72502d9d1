/* One run of libmicrohttpd serves every connection of its daemon that is ready, however many. So
 * the connections are spread over small daemons, and a turn runs as many as it has time for. */
#ifndef CORDON_PROXY_HTTP_SHARDS_H
#define CORDON_PROXY_HTTP_SHARDS_H

#include "verifier/base/base.h"

#include <microhttpd.h>

enum {
    SHARD_CONNECTIONS = 64
};

struct shard;

/* `start` makes a shard's daemon, which uses epoll and has no listening socket. */
MUST_USE bool shards_open(struct MHD_Daemon *(*start)(struct shard *shard));
void shards_close(void);
/* Takes the socket. */
void shards_add(int fd, const struct sockaddr *address, socklen_t len);
bool shards_are_due(void);
void shards_run(void);

/* The shard is to be run. An urgent one does not wait for the others. */
void shard_wake(struct shard *shard, bool urgent);
/* How often it has been run. */
uint64_t shard_runs(const struct shard *shard);

#endif
