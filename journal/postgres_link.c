#include "journal/postgres_link.h"

#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* The files of migrations/postgres/, in order. The table `version` counts those applied. */
extern const char *const postgres_migrations[];

/* Whatever the server's defaults are. Each statement has an index that serves it, and must keep
 * to that although its plan was made while the tables were empty. */
static const char session[] =
    "SET search_path = cordon; SET default_transaction_isolation = 'read committed';"
    "SET lock_timeout = '2s'; SET jit = off; SET plan_cache_mode = force_generic_plan;"
    "SET enable_seqscan = off; SET enable_bitmapscan = off;"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";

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

/* Only the server's own words, since a caller may see them and libpq's name the host. */
static bool succeeded(const PGresult *result, struct fault *fault)
{
    const ExecStatusType status = PQresultStatus(result);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
           status == PGRES_SINGLE_TUPLE ||
           FAULT(fault, FAULT_UNAVAILABLE, "database: %s",
                 message != NULL ? message : "there is no connection");
}

static bool finish(PGresult *result, struct fault *fault)
{
    bool ok = succeeded(result, fault);

    PQclear(result);
    return ok;
}

/* A server that has stopped has left its goodbye on the socket. */
static bool is_connected(PGconn *connection)
{
    struct pollfd socket = {PQsocket(connection), POLLIN, 0};

    while (PQstatus(connection) == CONNECTION_OK && poll(&socket, 1, 0) > 0 &&
           PQconsumeInput(connection))
        ;
    return PQstatus(connection) == CONNECTION_OK;
}

static bool set_up(struct link *link, struct fault *fault)
{
    link->prepared = 0;
    return link->is_set_up = finish(PQexec(link->connection, session), fault);
}

static bool ensure_connected(struct link *link, struct fault *fault)
{
    if (link->in_transaction || (link->is_set_up && is_connected(link->connection)))
        return true;
    PQreset(link->connection);
    return set_up(link, fault);
}

bool link_execute(struct link *link, const char *sql, struct fault *fault)
{
    return ensure_connected(link, fault) && finish(PQexec(link->connection, sql), fault);
}

static bool send_query(struct link *link, struct statement statement,
                       const struct parameters *parameters, struct fault *fault)
{
    const uint32_t bit = UINT32_C(1) << statement.number;
    int binary[LINK_MAX_PARAMETERS];
    char name[16];

    snprintf(name, sizeof name, "s%u", statement.number);
    if ((link->prepared & bit) == 0 &&
        !finish(PQprepare(link->connection, name, statement.sql, 0, NULL), fault))
        return false;
    link->prepared |= bit;
    for (int i = 0; i < LINK_MAX_PARAMETERS; i++)
        binary[i] = 1;
    if (!PQsendQueryPrepared(link->connection, name, parameters->count, parameters->values,
                             parameters->lengths, binary, 1))
        return succeeded(NULL, fault);
    PQsetSingleRowMode(link->connection);
    return true;
}

bool link_query(struct link *link, struct statement statement, const struct parameters *parameters,
                row_reader *read, void *context, struct fault *fault)
{
    PGresult *result;

    if (!ensure_connected(link, fault) || !send_query(link, statement, parameters, fault))
        return false;
    while ((result = PQgetResult(link->connection)) != NULL) {
        if (succeeded(result, fault) && read != NULL && PQntuples(result) > 0 &&
            !read(context, result, fault))
            read = NULL;
        PQclear(result);
    }
    return fault->kind == FAULT_NONE;
}

static bool read_count(struct link *link, const char *sql, int64_t *out, struct fault *fault)
{
    PGresult *result = PQexecParams(link->connection, sql, 0, NULL, NULL, NULL, NULL, 1);

    *out = PQntuples(result) > 0 ? row_number(result, 0) : 0;
    return finish(result, fault);
}

/* Nodes that start together take turns, under a lock whose key spells "cordon". */
static bool migrate(struct link *link, enum store_mode mode, struct fault *fault)
{
    int64_t latest = 0, version = 0;

    while (postgres_migrations[latest] != NULL)
        latest++;
    if (read_count(link, "SELECT applied FROM cordon.version", &version, &(struct fault){0}) &&
        version == latest)
        return true;
    if (!link_execute(link,
                      "BEGIN; SET LOCAL lock_timeout = '60s';"
                      "SELECT pg_advisory_xact_lock(x'636f72646f6e'::bigint)",
                      fault) ||
        !read_count(link,
                    "SELECT count(*) FROM pg_tables"
                    " WHERE schemaname = 'cordon' AND tablename = 'version'",
                    &version, fault) ||
        (version > 0 && !read_count(link, "SELECT applied FROM cordon.version", &version, fault)))
        return false;
    if (version < 0 || version > latest)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "the database was written by a newer version of Cordon (storage version "
                     "%" PRId64 "; this version reads up to %" PRId64
                     "). It was left untouched: upgrade Cordon",
                     version, latest);
    if (mode == STORE_READ && version < latest)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "the database has storage version %" PRId64
                     ": start `cordon serve` on it once to bring it to %" PRId64,
                     version, latest);
    for (; version < latest; version++) {
        if (!finish(PQexec(link->connection, postgres_migrations[version]), fault) ||
            !finish(PQexec(link->connection, "UPDATE version SET applied = applied + 1"), fault))
            return false;
    }
    return finish(PQexec(link->connection, "COMMIT"), fault);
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

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

bool link_open(struct link *link, const char *url, enum store_mode mode, struct fault *fault)
{
    /* The URL comes last, so that it may change any of these. They find a dead server in 3 s. */
    const char *const keys[] = {
        "fallback_application_name", "connect_timeout",      "tcp_user_timeout", "keepalives_idle",
        "keepalives_interval",       "target_session_attrs", "dbname",           NULL};
    const char *const values[] = {"cordon", "2", "3000", "1", "1", "read-write", url, NULL};
    const char *message;

    if (!url_is_clear(url))
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "the store's URL is not valid: write postgresql://USER:PASSWORD@HOST:PORT/"
                     "DATABASE?OPTION=VALUE, with libpq's options, and percent-encode any of "
                     "@/?%% in the password");
    link->connection = PQconnectdbParams(keys, values, 1);
    if (PQstatus(link->connection) != CONNECTION_OK) {
        message = link->connection != NULL ? PQerrorMessage(link->connection) : "out of memory";
        return FAULT(fault, FAULT_UNAVAILABLE, "cannot reach the store: %.*s",
                     (int)strcspn(message, "\n"), message);
    }
    PQsetNoticeProcessor(link->connection, ignore_notice, NULL);
    return set_up(link, fault) && migrate(link, mode, fault);
}

void link_close(struct link *link)
{
    PQfinish(link->connection);
}
