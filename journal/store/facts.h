/* What a run keeps outside its journal. A fact is a value under a kind, a name and a number, and
 * commits in the same transaction as the entry that goes with it. These strings are stored. */
#ifndef CORDON_JOURNAL_STORE_FACTS_H
#define CORDON_JOURNAL_STORE_FACTS_H

#include "verifier/base/base.h"

/* The record less its entries, with the claims as declared. The chain does not cover it, so it is
 * named by its digest. One with no name is taken on trust. */
#define FACT_HEADER "header"
/* Named by claim: {"seq", "why", "until"}. */
#define FACT_WITHDRAWN "withdrawn"
/* {"subject", "fromSeq"}, each optional. */
#define FACT_SEAL "seal"
/* These link the two runs of a rollover: {"runId", "entries", "head"} and {"runId"}. */
#define FACT_PREDECESSOR "predecessor"
#define FACT_SUCCESSOR "successor"
/* Numbered by the key under which the run finds its team's facts, or 0 once it has passed them on.
 * Only the store writes it: see team.h. */
#define FACT_TEAM "team"
/* A bit for each of the predecessor's last entries, set for a tool call or a retrieval. It is
 * numbered by the seq of the first. */
#define FACT_PAST_DATA "past-data"
/* Numbered by the seq of a decision: the name of the agent that it set out to isolate. */
#define FACT_SUBJECT "subject"
/* Numbered in order: {"type", "seq", "at", ...}, an event for which the format has no entry. */
#define FACT_NOTE "note"
/* Numbered by id: an act as GET R/acts gives it. proxy/run/acts.h describes them. */
#define FACT_ACT "act"
/* The request that made the run, less its tokens. */
#define FACT_CONFIG "config"
/* Named by the token's digest: {"role", "agent", "revokedAt", "expiresAt"}. Under the number 1 it
 * is an identity, named by its holder's digest: {"role", "agent", "issuer", "audience"}. */
#define FACT_TOKEN "token"
/* Named by agent: how it was isolated, and the edges that it lost. */
#define FACT_ISOLATION "standing"
/* {"edges", "unrecorded"}, by name: what a defence had cut when the run began. */
#define FACT_CUTS "cuts"
/* {"edges"}: what fallbacks have taken, and no decision has dealt with since. */
#define FACT_FALLBACK_CUTS "fallback-cuts"
/* What the admin last declared for each agent: see proxy/run/declarations.h. */
#define FACT_DECLARATIONS "declarations"
/* Named by agent: what it has used, and how often it was throttled. */
#define FACT_USAGE "usage"
/* Named by counter: its last value. */
#define FACT_COUNTER "counter"
/* Numbered by message id: what is known of a message in an inbox. */
#define FACT_INBOX_MESSAGE "letter"
/* Numbered by the message's "body", or else by its id, and named by piece: "", "1", "2"... */
#define FACT_INBOX_BODY "letter-body"
/* Numbered as a body that no message has, and that is to be erased: {"sender", "bytes"}. */
#define FACT_INBOX_LOOSE "inbox-loose"
/* One for an edge: {"sender", "receiver", "last"}. Its messages up to that id are dead. */
#define FACT_INBOX_CUT "inbox-cut"
/* Named by a digest of token, key and request: the answer that was given. */
#define FACT_ANSWER "answer"
/* Numbered by the microsecond in which an answer was given: its name. */
#define FACT_ANSWER_AGE "answer-age"
/* Named by agent: {"departures", "revocations", "revokedAt"}. */
#define FACT_TEAMMATE "teammate"
/* Named by agent: the policy that has replaced the one in the run's settings. */
#define FACT_POLICY "policy"
/* Named "agents/NAME" or "tools/NAME": the upstream that has replaced the one in the settings. */
#define FACT_UPSTREAM "upstream"
/* Named by its digest: a restoration rule, a grant chain or a component profile. */
#define FACT_DOCUMENT "document"
/* Named by "inspector" or "watchdog", while its outage lasts: {"seq"}. */
#define FACT_OUTAGE "outage"
/* Marks a run that must be in memory: an unsealed one that has a watchdog, or under the name
 * "inbox", one whose inboxes are being drained, or under "alerts", one with pending alerts. */
#define FACT_WATCHDOG "watchdog"
/* Named by endpoint, and numbered in order: {"id", "type", "at", "failingMs", "data"}, a pending
 * alert. */
#define FACT_ALERT "alert"
/* Named by a digest of an MCP session, A2A task or A2A context: {"agent", "peer", "kind", "term",
 * "used"}, or from the release {"agent", "session"}. */
#define FACT_BINDING "binding"
/* Named by agent: the terms of its intent contract and its key; and all that changes under it. */
#define FACT_CONTRACT "contract"
#define FACT_CONDUCT "conduct"
/* Named by a resource's digest: where the data that was written to it came from. */
#define FACT_MARK "mark"
/* Numbered by id: what waits for a person, or has just been resolved. */
#define FACT_HOLD "hold"
/* Named by a digest of a set of agents and its criteria, for which an event has been written. */
#define FACT_SWARM_SEEN "swarm-seen"
/* {"records", "head", "swarms", "holds"}: the end of the flight recorder, and the last ids. */
#define FACT_RECORDER "recorder"
/* Each numbered from 0, and a trajectory named by agent: the seq of the journal's last entry when
 * the record was made, a space, and the record's canonical bytes. */
#define FACT_TRAJECTORY "trajectory"
#define FACT_FLIGHT "flight"
#define FACT_SWARM "swarm"
/* Numbered from 0: {"decision", "byOperator"}, an assurance decision. */
#define FACT_ASSURANCE "assurance"
/* Named by that decision's id, and numbered by its place there: what was chosen of a safeguard. */
#define FACT_SAFEGUARD "safeguard"
/* Both are named by agent, and numbered by the seq of a call that it asked for. The first is
 * {"tool", "storeExposure"} until the result is posted, and then {}. The second is {}, for the
 * result of a call of the predecessor's. */
#define FACT_ASKED "asked"
#define FACT_PAST_RESULT "past-result"
/* Named "STORE/AGENT", and numbered by the seq of an asked call to a store, until its result is
 * posted to this run: {"agent", "store"}. */
#define FACT_UNPOSTED "unposted"
/* Named by an exposed agent or store: {"id", "path"}. */
#define FACT_EXPOSURE "exposure"
/* The same value, named by agent and numbered by the seq of the restart that ended the exposure. */
#define FACT_PAST_EXPOSURE "past-exposure"
/* Both are numbered in order, and sealed under the content key: a text that vouches for
 * destinations, and a page of the log that proxy/flow/taint.c keeps. */
#define FACT_VOUCHING_TEXT "vouching-text"
#define FACT_TAINT "taint"
/* Numbered by the seq of a tool call that broke the flow rule: what GET R/flow lists of it. */
#define FACT_VIOLATION "violation"
/* A run's kept content, which journal/kept.h describes. A piece is numbered by its seq and part, or
 * named by its digest. Chunks and batches are numbered by id. */
#define FACT_KEPT_LEDGER "kept-ledger"
#define FACT_KEPT_PIECE "kept-piece"
#define FACT_KEPT_CHUNK "kept-chunk"
#define FACT_KEPT_BATCH "kept-batch"
/* {"documents", "parts"}: how many digests the run's snapshot was made from, and where they are. */
#define FACT_SNAPSHOT "snapshot"
/* What a replay up to one entry would give, and the pages of its lists, which are named by list and
 * numbered. Both can be erased at any time. proxy/run/saved_state.c describes them. */
#define FACT_SAVED_STATE "saved-state"
#define FACT_SAVED_PAGE "saved-page"
/* The scene as of one entry. Any can be erased at any time. journal/milestone.c describes them. */
#define FACT_MILESTONE "milestone"
/* Of a run with "retention": when it rolls over and is deleted. See proxy/run/retention.c. */
#define FACT_RETENTION "retention"
/* What the list of runs says of the run: see proxy/run/run_summary.c. */
#define FACT_SUMMARY "summary"
/* A fact of SHARED_RUN, named by the digest of all its pieces, which are numbered: raw digests. */
#define FACT_SNAPSHOT_PART "snapshot-part"
/* A fact of SHARED_RUN, named as a part that a run has used: the millisecond in which it was found
 * unused, or 0 until then. */
#define FACT_UNUSED_PART "unused-part"
/* Named by the digest of a revoked token: as FACT_TOKEN, and its agent's "departures". */
#define FACT_OLD_TOKEN "old-token"
/* A fact of SHARED_RUN in a shared store: the private key that signs exports, as PEM. */
#define FACT_SIGNING_KEY "signing-key"
/* A fact of SHARED_RUN in a shared store: the secret of proxy/base/content_key.h. */
#define FACT_CONTENT_KEY "content-key"
/* A fact of SHARED_RUN that is only written, to learn whether the store takes commits again. */
#define FACT_PROBE "probe"
/* The store's log, which journal/log/ describes. All are facts of SHARED_RUN. A run's change puts a
 * FACT_LOG_PENDING under a number below PENDING_PER_RUN. The store keeps it with SHARED_RUN, under
 * that number plus PENDING_PER_RUN times the run's key, so that it outlives the run. */
#define FACT_LOG_PREFIX "log-"
#define FACT_LOG_PENDING "log-pending"
#define FACT_LOG_HEAD "log-head"
#define FACT_LOG_LEAF "log-leaf"
#define FACT_LOG_HASH "log-hash"
#define FACT_LOG_RUN "log-run"
#define FACT_LOG_PLACE "log-place"
#define FACT_LOG_COSIGNATURE "log-cosignature"
/* A fact of SHARED_RUN, named by the digest of a checkpoint.txt: its RFC 3161 response. */
#define FACT_TIMESTAMP "timestamp"
/* A fact of SHARED_RUN, named "ORIGIN/KEYID": how many of that log's leaves have been searched for
 * seals to timestamp under that signing key. */
#define FACT_TIMESTAMPED_TO "timestamped-to"

enum {
    FACT_ANY_NUMBER = -1,
    PENDING_PER_RUN = 4,
    SHARED_RUN = -1, /* The key under which facts that belong to no one run are kept. */
};

/* In a query, a NULL kind matches every fact of the run, a NULL name every fact of the kind, and
 * FACT_ANY_NUMBER every fact of the name. In a write, a NULL name is "". */
struct fact_key {
    const char *kind; /* One of the constants above. */
    const char *name;
    int64_t number;
};

struct fact {
    struct fact_key key;
    const char *value;
    size_t len;
};

#endif
