#include "journal/store/postgres_connection.h"

#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    GLANCE_MS = 100,
    /* How long a server may be silent. The scout's two tries last as long as a lease is trusted. */
    SCOUT_PATIENCE_MS = 2000,
    FIRST_TRY_PATIENCE_MS = 500, /* For a statement that can be repeated on a new connection. */
    PATIENCE_MS = 10000,
    OPENING_PATIENCE_MS = 3000,
};

/* Goes up when the scout loses the server, and again when it next succeeds. A connection is not
 * enough for that: a server that waits for a standby gives those, and commits nothing. */
static atomic_uint era;

/* The files of migrations/postgres/, in order. The table `version` counts those applied. */
extern const char *const postgres_migrations[];

/* What a session sets, no reload of the server's settings changes. Each statement has an index
 * that serves it, and must keep to that although its plan was made while the tables were empty.
 * A session that has been set up already is one that a pooler shares between clients. */
static const char session[] =
    "DO $$ BEGIN IF current_setting('cordon.session', true) = 'taken' THEN RAISE 'a pooler shares "
    "its sessions between clients: give PgBouncer pool_mode = session, and leave its "
    "server_reset_query as it comes'; END IF; END $$; SET cordon.session = taken;"
    "SET search_path = cordon; SET default_transaction_isolation = 'read committed';"
    "SET lock_timeout = '2s'; SET jit = off; SET plan_cache_mode = force_generic_plan;"
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET client_min_messages = warning;"
    "SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit')"
    " WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)";

/* This ends a statement that Cordon has given up, and frees its locks. Not every server has it. */
static const char watch_client[] = "SET client_connection_check_interval = '1s'";

void parameters_add(struct parameters *parameters, const void *bytes, size_t len)
{
    parameters->values[parameters->count] = bytes;
    parameters->lengths[parameters->count++] = (int)len;
}

void parameters_add_text(struct parameters *parameters, const char *text)
{
    parameters_add(parameters, text, strlen(text));
}

void parameters_add_number(struct parameters *parameters, int64_t number)
{
    uint64_t *place = &parameters->numbers[parameters->count];

    *place = htobe64((uint64_t)number);
    parameters_add(parameters, place, sizeof *place);
}

int64_t row_number(const PGresult *row, int column)
{
    uint64_t number = 0;

    if (PQgetlength(row, 0, column) == sizeof number)
        memcpy(&number, PQgetvalue(row, 0, column), sizeof number);
    return (int64_t)be64toh(number);
}

bool row_copy_number(void *out, const PGresult *row, struct fault *fault)
{
    (void)fault;
    *(int64_t *)out = row_number(row, 0);
    return true;
}

/* A fault quotes only the server's message: a client may see it, and libpq's own names the host. */
static bool succeeded(const PGresult *result, struct fault *fault)
{
    const ExecStatusType status = PQresultStatus(result);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
           status == PGRES_SINGLE_TUPLE ||
           FAULT(fault, FAULT_UNAVAILABLE, "database: %s",
                 message != NULL ? message : "there is no connection");
}

/* A server that has stopped has left a last message on the socket, which this reads. */
static bool is_connected(PGconn *connection)
{
    struct pollfd socket = {PQsocket(connection), POLLIN, 0};

    while (PQstatus(connection) == CONNECTION_OK && poll(&socket, 1, 0) > 0 &&
           PQconsumeInput(connection))
        ;
    return PQstatus(connection) == CONNECTION_OK;
}

static bool is_outage(unsigned of_era)
{
    return of_era % 2 == 1;
}

static bool is_hopeless(const struct connection *connection, int silent_ms)
{
    return (connection->patience_ms > 0 && silent_ms >= connection->patience_ms) ||
           (!connection->is_scout && connection->era != era);
}

/* libpq would wait for ever for a server that is frozen, since its machine still answers. */
static PGresult *next_result(struct connection *connection)
{
    PGconn *pg = connection->pg;
    int unsent, silent_ms = 0;

    while ((unsent = PQflush(pg)) > 0 || (unsent == 0 && PQisBusy(pg))) {
        struct pollfd socket = {PQsocket(pg), unsent > 0 ? POLLIN | POLLOUT : POLLIN, 0};

        if (poll(&socket, 1, GLANCE_MS) == 0 && is_hopeless(connection, silent_ms += GLANCE_MS)) {
            connection->last.was_silent = true;
            shutdown(socket.fd, SHUT_RDWR);
        }
        if (!PQconsumeInput(pg))
            break;
    }
    return PQgetResult(pg);
}

static bool has_field(const PGresult *result, int field, const char *value)
{
    const char *found = PQresultErrorField(result, field);

    return found != NULL && strcmp(found, value) == 0;
}

/* A commit whose wait for a standby is cancelled succeeds with a warning. That has no SQLSTATE of
 * its own and may be translated, so it is known by its source. */
static void hear_notice(void *context, const PGresult *notice)
{
    struct connection *connection = context;

    if (has_field(notice, PG_DIAG_SOURCE_FILE, "syncrep.c"))
        connection->last.is_unreplicated = true;
}

static void note_result(struct connection *connection, const PGresult *result)
{
    if (has_field(result, PG_DIAG_SQLSTATE, "55P03"))
        connection->last.met_lock = true;
    /* The server has become read-only, so the next statement looks for the primary again. */
    if (has_field(result, PG_DIAG_SQLSTATE, "25006"))
        connection->is_set_up = false;
    if (PQntuples(result) > 0)
        connection->last.gave_rows = true;
}

/* `sent` is what one of libpq's PQsend functions has returned. */
static bool collect(struct connection *connection, int sent, row_reader *read, void *context,
                    struct fault *fault)
{
    bool ok = sent || succeeded(NULL, fault);
    PGresult *result;

    connection->last = (struct outcome){0};
    while (sent && (result = next_result(connection)) != NULL) {
        note_result(connection, result);
        if (connection->last.was_silent)
            ok = FAULT(fault, FAULT_UNAVAILABLE, "database: a statement got no answer");
        ok = succeeded(result, fault) && ok;
        if (ok && read != NULL && PQntuples(result) > 0 && !read(context, result, fault))
            read = NULL;
        PQclear(result);
    }
    return ok && (!connection->last.is_unreplicated ||
                  FAULT(fault, FAULT_UNAVAILABLE,
                        "database: the wait for a standby was cancelled, so the commit may not "
                        "survive a failover"));
}

static bool execute(struct connection *connection, const char *sql, struct fault *fault)
{
    return collect(connection, PQsendQuery(connection->pg, sql), NULL, NULL, fault);
}

/* libpq's words name the host, and so are not for a fault that a caller may see. */
static bool was_reached(const struct connection *connection, struct fault *fault)
{
    const char *why = connection->pg != NULL ? PQerrorMessage(connection->pg) : "out of memory";

    return PQstatus(connection->pg) == CONNECTION_OK ||
           FAULT(fault, FAULT_UNAVAILABLE, "cannot reach the store: %.*s", (int)strcspn(why, "\n"),
                 why);
}

static bool set_up(struct connection *connection, struct fault *fault)
{
    connection->prepared = 0;
    PQsetnonblocking(connection->pg, 1);
    connection->is_set_up = execute(connection, session, fault);
    if (connection->is_set_up)
        (void)execute(connection, watch_client, &(struct fault){0});
    return connection->is_set_up;
}

/* A connection from before an outage may be to a server that has since been replaced. */
static bool ensure_connected(struct connection *connection, struct fault *fault)
{
    const unsigned now = connection->is_scout ? connection->era : era;

    if (is_outage(now))
        return succeeded(NULL, fault);
    if (connection->in_transaction ||
        (connection->is_set_up && connection->era == now && is_connected(connection->pg)))
        return true;
    connection->era = now;
    connection->is_set_up = false;
    PQreset(connection->pg);
    return (!connection->is_scout || was_reached(connection, fault)) && set_up(connection, fault);
}

bool connection_execute(struct connection *connection, const char *sql, struct fault *fault)
{
    connection->patience_ms = 0;
    return ensure_connected(connection, fault) && execute(connection, sql, fault);
}

static bool run_prepared(struct connection *connection, struct statement statement,
                         const struct parameters *parameters, row_reader *read, void *context,
                         struct fault *fault)
{
    const uint32_t bit = UINT32_C(1) << statement.number;
    int binary[CONNECTION_MAX_PARAMETERS], sent;
    char name[16];

    snprintf(name, sizeof name, "s%u", statement.number);
    if ((connection->prepared & bit) == 0 &&
        !collect(connection, PQsendPrepare(connection->pg, name, statement.sql, 0, NULL), NULL,
                 NULL, fault))
        return false;
    connection->prepared |= bit;
    for (int i = 0; i < CONNECTION_MAX_PARAMETERS; i++)
        binary[i] = 1;
    sent = PQsendQueryPrepared(connection->pg, name, parameters->count, parameters->values,
                               parameters->lengths, binary, 1);
    PQsetSingleRowMode(connection->pg);
    return collect(connection, sent, read, context, fault);
}

static int patience_for(const struct connection *connection, bool may_repeat)
{
    if (connection->is_scout)
        return SCOUT_PATIENCE_MS;
    if (connection->in_transaction)
        return 0;
    return may_repeat ? FIRST_TRY_PATIENCE_MS : PATIENCE_MS;
}

/* One hung connection says nothing of the server, so a statement that allows it gets a second. */
bool connection_query(struct connection *connection, struct statement statement,
                      const struct parameters *parameters, row_reader *read, void *context,
                      struct fault *fault)
{
    bool may_repeat = statement.is_repeatable && !connection->in_transaction && !is_outage(era);
    bool ok, was_silent = false;
    struct fault own;

    for (;; may_repeat = false) {
        own.kind = FAULT_NONE;
        connection->last = (struct outcome){0};
        connection->patience_ms = patience_for(connection, may_repeat);
        ok = ensure_connected(connection, &own) &&
             run_prepared(connection, statement, parameters, read, context, &own);
        was_silent = was_silent || connection->last.was_silent;
        if (ok || !may_repeat || !was_silent || connection->last.gave_rows)
            break;
    }
    if (own.kind != FAULT_NONE)
        fault_set(fault, own.kind, "%s", own.detail);
    if (connection->is_scout &&
        (is_outage(era) ? ok
                        : !ok && (was_silent || !connection->is_set_up ||
                                  PQstatus(connection->pg) != CONNECTION_OK)))
        era++;
    return ok && fault->kind == FAULT_NONE;
}

int64_t connection_storage_version(void)
{
    int64_t count = 0;

    while (postgres_migrations[count] != NULL)
        count++;
    return count;
}

static bool read_count(struct connection *connection, const char *sql, int64_t *out,
                       struct fault *fault)
{
    PGresult *result = PQexecParams(connection->pg, sql, 0, NULL, NULL, NULL, NULL, 1);
    bool ok = succeeded(result, fault);

    *out = PQntuples(result) > 0 ? row_number(result, 0) : 0;
    PQclear(result);
    return ok;
}

/* Nodes that start together take turns, under a lock whose key spells "cordon". */
static bool migrate(struct connection *connection, enum store_mode mode, struct fault *fault)
{
    const int64_t latest = connection_storage_version();
    int64_t version = 0;

    if (read_count(connection, "SELECT applied FROM cordon.version", &version,
                   &(struct fault){0}) &&
        version == latest)
        return true;
    if (!connection_execute(connection,
                            "BEGIN; SET LOCAL lock_timeout = '60s';"
                            "SELECT pg_advisory_xact_lock(x'636f72646f6e'::bigint)",
                            fault) ||
        !read_count(connection,
                    "SELECT count(*) FROM pg_tables"
                    " WHERE schemaname = 'cordon' AND tablename = 'version'",
                    &version, fault) ||
        (version > 0 &&
         !read_count(connection, "SELECT applied FROM cordon.version", &version, fault)))
        return false;
    if (version < 0 || version > latest)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "the database was written by a newer version of Cordon (storage version "
                     "%" PRId64 "; this version reads up to %" PRId64
                     "). It was left untouched: upgrade Cordon",
                     version, latest);
    /* No migration after the first has changed what a reader uses. */
    if (mode == STORE_READ && version == 0)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "the database has storage version %" PRId64
                     ": start `cordon serve` on it once to bring it to %" PRId64,
                     version, latest);
    for (; mode == STORE_WRITE && version < latest; version++) {
        if (!execute(connection, postgres_migrations[version], fault) ||
            !execute(connection, "UPDATE version SET applied = applied + 1", fault))
            return false;
    }
    return execute(connection, "COMMIT", fault);
}

/* libpq's complaints quote a URL that it cannot parse, and the host, port and database of one that
 * it can. A missing or stray '@', '/' or '?' would put a password, or a part of it, in those. */
static bool url_is_clear(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool clear = options != NULL;

    for (const PQconninfoOption *option = options; clear && option->keyword != NULL; option++) {
        const char *value = option->val != NULL ? option->val : "";

        if (strcmp(option->keyword, "port") == 0)
            clear = value[strspn(value, "0123456789,")] == '\0';
        else if (strcmp(option->keyword, "host") == 0 || strcmp(option->keyword, "dbname") == 0)
            clear = strpbrk(value, "@=") == NULL;
    }
    PQconninfoFree(options);
    return clear;
}

/* A pooler accepts a client, and then keeps it waiting until one of its own connections is free. */
static bool explain_silence(const struct connection *connection, const struct fault *cause,
                            struct fault *fault)
{
    if (!connection->last.was_silent)
        return FAULT(fault, cause->kind, "%s", cause->detail);
    return FAULT(fault, FAULT_UNAVAILABLE,
                 "the store accepted a connection but does not answer on it. A pooler such as "
                 "PgBouncer needs room for all the connections of every node: raise its pool_size");
}

bool connection_open(struct connection *connection, const char *url, enum store_mode mode,
                     struct fault *fault)
{
    /* The URL comes last, so that it may change any of these. They find a dead server in 3 s. */
    const char *const keys[] = {
        "fallback_application_name", "connect_timeout",      "tcp_user_timeout", "keepalives_idle",
        "keepalives_interval",       "target_session_attrs", "dbname",           NULL};
    const char *const values[] = {"cordon", "2", "3000", "1", "1", "read-write", url, NULL};
    struct fault cause = {0};

    if (!url_is_clear(url))
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "the store's URL is not valid: write postgresql://USER:PASSWORD@HOST:PORT/"
                     "DATABASE?OPTION=VALUE, with libpq's options, and percent-encode any of "
                     "@/?%% in the password");
    connection->pg = PQconnectdbParams(keys, values, 1);
    if (!was_reached(connection, fault))
        return false;
    PQsetNoticeReceiver(connection->pg, hear_notice, connection);
    connection->patience_ms = OPENING_PATIENCE_MS;
    if (!set_up(connection, &cause))
        return explain_silence(connection, &cause, fault);
    return migrate(connection, mode, fault);
}

void connection_close(struct connection *connection)
{
    PQfinish(connection->pg);
}
