// PostgreSQL through libpq, with a thread that listens for other daemons' notifications.
#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/sql_driver.h"

#define CHANNEL "isoforge"
enum { BIGINT_TYPE = 20, RECONNECT_MILLISECONDS = 500 };

typedef struct PostgresServer {
    Database *database; // Set once the listening thread runs.
    pthread_t listener;
    int stop; // An eventfd.
    char url[];
} PostgresServer;

static bool report(PGconn *connection, const PGresult *result, Error *err)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!message)
        message = PQerrorMessage(connection);
    // Class 40 is a deadlock, and class 57 a shutdown: like a lost connection, they are worth another try.
    // So is 25006, a write to a standby: after a failover, a new connection may reach the primary.
    bool transient = !state || PQstatus(connection) != CONNECTION_OK || !strncmp(state, "40", 2) ||
                     !strncmp(state, "57", 2) || !strcmp(state, "25006");
    ErrorKind kind = transient ? ERROR_UNAVAILABLE : strcmp(state, "53100") == 0 ? ERROR_NO_SPACE : ERROR_INTERNAL;
    return error_set(err, kind, "PostgreSQL: %.*s", (int)strcspn(message, "\n"), message);
}

static bool succeeded(PGconn *connection, const PGresult *result, Error *err)
{
    ExecStatusType status = PQresultStatus(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || report(connection, result, err);
}

static bool run_script(PGconn *connection, const char *script, Error *err)
{
    PGresult *result = PQexec(connection, script);
    bool ok = succeeded(connection, result, err);
    PQclear(result);
    return ok;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static void *postgres_connect(void *context, Error *err)
{
    const PostgresServer *server = context;
    // The URL comes after these defaults, so it can override them. Of several hosts, libpq would otherwise take the
    // first that answers, which after a switchover is the standby.
    const char *keys[] = {"connect_timeout",
                          "tcp_user_timeout",
                          "keepalives_idle",
                          "keepalives_interval",
                          "target_session_attrs",
                          "application_name",
                          "dbname",
                          "client_encoding",
                          NULL};
    const char *values[] = {"5", "20000", "10", "5", "read-write", "isoforged", server->url, "UTF8", NULL};
    PGconn *connection = PQconnectdbParams(keys, values, true);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    bool connected = PQstatus(connection) == CONNECTION_OK || report(connection, NULL, err);
    // A daemon that freezes inside a transaction must not keep its locks.
    if (connected && run_script(connection, "SET idle_in_transaction_session_timeout = '10s'", err))
        return connection;
    PQfinish(connection);
    return NULL;
}

static void postgres_disconnect(void *connection)
{
    PQfinish(connection);
}

static bool postgres_begin(void *server, Sql *sql)
{
    (void)server;
    static const char *const openings[SQL_MODES] = {
        [SQL_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        [SQL_WRITE] = "BEGIN ISOLATION LEVEL READ COMMITTED",
        [SQL_NON_DURABLE] = "BEGIN ISOLATION LEVEL READ COMMITTED",
        [SQL_EXCLUSIVE] = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('isoforge'))",
    };
    return run_script(sql->connection, openings[sql->mode], sql->err);
}

static bool add_row(Sql *sql, const PGresult *result, int row)
{
    const char *cells[SQL_MOST_COLUMNS];
    for (int i = 0; i < PQnfields(result); i++)
        cells[i] = PQgetisnull(result, row, i) ? NULL : PQgetvalue(result, row, i);
    return sql_add_row(sql, cells, PQnfields(result));
}

static bool postgres_run(Sql *sql, const char *statement, const SqlValue *values, size_t count)
{
    char digits[SQL_MOST_VALUES][24];
    const char *texts[SQL_MOST_VALUES] = {0};
    Oid types[SQL_MOST_VALUES] = {0}; // The server infers the type of text from its place.
    for (size_t i = 0; i < count; i++) {
        snprintf(digits[i], sizeof digits[i], "%" PRId64, values[i].number);
        texts[i] = values[i].is_number ? digits[i] : values[i].text;
        types[i] = values[i].is_number ? BIGINT_TYPE : 0;
    }
    PGresult *result = PQexecParams(sql->connection, statement, (int)count, types, texts, NULL, NULL, 0);
    bool ok = succeeded(sql->connection, result, sql->err);
    for (int row = 0; ok && row < PQntuples(result); row++)
        ok = add_row(sql, result, row);
    PQclear(result);
    return ok;
}

// Waits for input on `socket`, if that is not -1. False once the server is closing.
static bool await_input(const PostgresServer *server, int socket, int milliseconds)
{
    struct pollfd sources[] = {{server->stop, POLLIN, 0}, {socket, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), milliseconds);
    return !sources[0].revents;
}

static void forward_notifications(const PostgresServer *server, PGconn *connection)
{
    database_notify_listeners(server->database, NULL);
    do {
        for (PGnotify *notice; (notice = PQnotifies(connection)); PQfreemem(notice))
            database_notify_listeners(server->database, notice->extra);
    } while (await_input(server, PQsocket(connection), -1) && PQconsumeInput(connection));
}

static void *listen_for_notifications(void *server)
{
    do {
        Error ignored;
        PGconn *connection = postgres_connect(server, &ignored);
        if (connection && run_script(connection, "LISTEN " CHANNEL, &ignored))
            forward_notifications(server, connection);
        PQfinish(connection);
    } while (await_input(server, -1, RECONNECT_MILLISECONDS));
    return NULL;
}

static void postgres_close(void *context)
{
    PostgresServer *server = context;
    if (server->database) {
        eventfd_write(server->stop, 1);
        pthread_join(server->listener, NULL);
    }
    if (server->stop >= 0)
        close(server->stop);
    mem_free(server);
}

// libpq's messages quote what it cannot parse, and it takes the tail of a password with a bare @ or / for a host.
static bool check_url(const char *url, Error *err)
{
    const char *authority = strstr(url, "://"), *at = strrchr(url, '@');
    bool ambiguous = authority && at && strpbrk(authority + 3, "@/") != at;
    PQconninfoOption *parsed = authority && !ambiguous ? PQconninfoParse(url, NULL) : NULL;
    bool ok = parsed != NULL;
    PQconninfoFree(parsed);
    return ok || error_set(err, ERROR_INVALID,
                           "the database must be a URL like postgresql://USER:PASSWORD@HOST/NAME, with any other "
                           "@, / or %% written as %%40, %%2F or %%25");
}

Database *database_open_postgres(const char *url, Error *err)
{
    static const SqlDriver driver = {false,          postgres_connect, postgres_disconnect,
                                     postgres_begin, postgres_run,     "SELECT pg_notify('" CHANNEL "', $1)",
                                     postgres_close};
    PostgresServer *server = check_url(url, err) ? mem_alloc_zeroed(1, sizeof *server + strlen(url) + 1, err) : NULL;
    if (!server)
        return NULL;
    memcpy(server->url, url, strlen(url));
    server->stop = eventfd(0, EFD_CLOEXEC);
    Database *database = database_create(&driver, server, err);
    if (!database)
        return NULL;
    server->database = database;
    if (server->stop >= 0 && pthread_create(&server->listener, NULL, listen_for_notifications, server) == 0)
        return database;
    server->database = NULL;
    database_close(database);
    error_set(err, ERROR_NO_MEMORY, "cannot start the thread that listens to PostgreSQL");
    return NULL;
}
