#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/sql_driver.h"

enum { MOST_CONNECTIONS = 4 };

struct Database {
    const SqlDriver *driver;
    void *state;
    atomic_uint_least64_t outages;

    pthread_mutex_t writer; // Queues SQLite's writers, which would otherwise poll.

    pthread_mutex_t pool_lock;
    pthread_cond_t returned;
    void *idle[MOST_CONNECTIONS];
    int idle_count, lent_count;

    pthread_mutex_t listener_lock;
    SqlListener *listeners;
};

Database *database_create(const SqlDriver *driver, void *state, Error *err)
{
    Database *database = mem_alloc(1, sizeof *database, err);
    if (!database) {
        driver->close(state);
        return NULL;
    }
    *database = (Database){.driver = driver,
                           .state = state,
                           .writer = PTHREAD_MUTEX_INITIALIZER,
                           .pool_lock = PTHREAD_MUTEX_INITIALIZER,
                           .returned = PTHREAD_COND_INITIALIZER,
                           .listener_lock = PTHREAD_MUTEX_INITIALIZER};
    return database;
}

void database_close(Database *database)
{
    if (!database)
        return;
    while (database->idle_count)
        database->driver->disconnect(database->idle[--database->idle_count]);
    database->driver->close(database->state);
    mem_free(database);
}

uint64_t database_outages(Database *database)
{
    return database->outages;
}

// An idle connection, or NULL if the caller may make one.
static void *pool_borrow(Database *database)
{
    pthread_mutex_lock(&database->pool_lock);
    while (database->lent_count == MOST_CONNECTIONS)
        pthread_cond_wait(&database->returned, &database->pool_lock);
    database->lent_count++;
    void *connection = database->idle_count ? database->idle[--database->idle_count] : NULL;
    pthread_mutex_unlock(&database->pool_lock);
    return connection;
}

static void pool_return(Database *database, void *connection)
{
    pthread_mutex_lock(&database->pool_lock);
    database->lent_count--;
    if (connection)
        database->idle[database->idle_count++] = connection;
    pthread_cond_signal(&database->returned);
    pthread_mutex_unlock(&database->pool_lock);
}

static void drop_connection(Sql *sql)
{
    if (sql->connection)
        sql->database->driver->disconnect(sql->connection);
    sql->connection = NULL;
}

static bool queues_as_writer(const Sql *sql)
{
    return sql->database->driver->one_writer && sql->mode != SQL_READ;
}

Sql sql_begin(Database *database, SqlMode mode, Error *err)
{
    Sql sql = {.err = err, .database = database, .mode = mode};
    if (queues_as_writer(&sql))
        pthread_mutex_lock(&database->writer);
    sql.connection = pool_borrow(database);
    sql.ok = sql.connection && database->driver->begin(database->state, &sql);
    // An idle connection may date from before a restart of the server.
    if (!sql.ok) {
        drop_connection(&sql);
        sql.connection = database->driver->connect(database->state, err);
        sql.ok = sql.connection && database->driver->begin(database->state, &sql);
    }
    return sql;
}

bool sql_add_row(Sql *sql, const char *const *cells, int count)
{
    size_t head = sizeof(SqlRow) + count * sizeof(char *), size = head;
    for (int i = 0; i < count; i++)
        size += cells[i] ? strlen(cells[i]) + 1 : 0;
    SqlRow *row = mem_alloc(1, size, sql->err);
    if (!row)
        return false;
    char *text = (char *)row + head;
    for (int i = 0; i < count; i++) {
        row->cell[i] = cells[i] ? text : NULL;
        if (cells[i])
            text = stpcpy(text, cells[i]) + 1;
    }
    row->next = NULL;
    row->older = sql->newest_row;
    sql->newest_row = *sql->next_row = row;
    sql->next_row = &row->next;
    return true;
}

const SqlRow *sql_run_values(Sql *sql, const char *statement, const SqlValue *values, size_t count)
{
    // PostgreSQL refuses such text, so SQLite must not take it either.
    for (size_t i = 0; i < count; i++)
        if (values[i].text && !text_is_utf8(values[i].text, strlen(values[i].text)))
            sql_fail(sql, ERROR_INVALID, "\"%.80s\" is not UTF-8 text", values[i].text);
    SqlRow *first = NULL;
    sql->next_row = &first;
    sql->ok = sql->ok && sql->database->driver->run(sql, statement, values, count);
    sql->next_row = NULL;
    return sql->ok ? first : NULL;
}

void sql_notify(Sql *sql, const char *notification)
{
    snprintf(sql->notification, sizeof sql->notification, "%s", notification);
    if (sql->database->driver->notify_statement)
        sql_run(sql, sql->database->driver->notify_statement, SQL_TEXT(notification));
}

static void roll_back(Sql *sql)
{
    Error ignored;
    Sql undo = {.err = &ignored, .connection = sql->connection};
    bool lost = sql->err->kind == ERROR_UNAVAILABLE;
    sql->database->outages += lost;
    if (lost || !sql->connection || !sql->database->driver->run(&undo, "ROLLBACK", NULL, 0))
        drop_connection(sql);
}

bool sql_end(Sql *sql)
{
    sql_run(sql, "COMMIT");
    if (!sql->ok)
        roll_back(sql);
    pool_return(sql->database, sql->connection);
    if (queues_as_writer(sql))
        pthread_mutex_unlock(&sql->database->writer);
    while (sql->newest_row) {
        SqlRow *row = sql->newest_row;
        sql->newest_row = row->older;
        mem_free(row);
    }
    if (sql->ok && sql->notification[0])
        database_notify_listeners(sql->database, sql->notification);
    return sql->ok;
}

void database_notify_listeners(Database *database, const char *notification)
{
    pthread_mutex_lock(&database->listener_lock);
    for (SqlListener *listener = database->listeners; listener; listener = listener->next)
        listener->notify(listener->context, notification);
    pthread_mutex_unlock(&database->listener_lock);
}

void database_listen(Database *database, SqlListener *listener)
{
    pthread_mutex_lock(&database->listener_lock);
    listener->next = database->listeners;
    database->listeners = listener;
    pthread_mutex_unlock(&database->listener_lock);
}

void database_unlisten(Database *database, SqlListener *listener)
{
    pthread_mutex_lock(&database->listener_lock);
    SqlListener **place = &database->listeners;
    while (*place != listener)
        place = &(*place)->next;
    *place = listener->next;
    pthread_mutex_unlock(&database->listener_lock);
}
