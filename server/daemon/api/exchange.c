#include "api/exchange.h"

#include <string.h>

#include "api/routes.h"
#include "base/budget.h"

#define ADMISSION_SECONDS 5.0

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->http, MHD_HEADER_KIND, name);
}

typedef struct ListWalk {
    const char *name;
    HeaderList list;
} ListWalk;

static enum MHD_Result join_line(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind;
    ListWalk *walk = context;
    if (value && strcasecmp(name, walk->name) == 0) {
        size_t used = strlen(walk->list.text);
        snprintf(walk->list.text + used, sizeof walk->list.text - used, "%s,", value);
    }
    return MHD_YES;
}

HeaderList exchange_list(const Exchange *exchange, const char *name)
{
    ListWalk walk = {.name = name};
    MHD_get_connection_values(exchange->http, MHD_HEADER_KIND, join_line, &walk);
    return walk.list;
}

bool list_next(const char **list, Bytes *item)
{
    if (!*list)
        return false;
    const char *start = *list + strspn(*list, ", \t");
    size_t length = strcspn(start, ",");
    *list = start + length;
    while (length > 0 && strchr(" \t", start[length - 1]))
        length--;
    *item = (Bytes){(const uint8_t *)start, length};
    return length > 0;
}

bool list_has(const char *list, const char *word)
{
    for (Bytes item; list_next(&list, &item);) {
        if (item.size == strlen(word) && strncasecmp((const char *)item.data, word, item.size) == 0)
            return true;
    }
    return false;
}

// Clears the word once it is found.
static enum MHD_Result look_for_word(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    (void)kind, (void)name;
    const char **word = context;
    char quoted[64];
    snprintf(quoted, sizeof quoted, "\"%s\"", *word);
    *word = list_has(value, *word) || (value && *value == '{' && strstr(value, quoted)) ? NULL : *word;
    return *word ? MHD_YES : MHD_NO;
}

bool exchange_query_has(const Exchange *exchange, const char *word)
{
    MHD_get_connection_values(exchange->http, MHD_GET_ARGUMENT_KIND, look_for_word, &word);
    return !word;
}

typedef struct QueryWalk {
    QueryReader *reader;
    const void *context;
    cJSON *object;
    Error *err;
    bool valid;
} QueryWalk;

static enum MHD_Result read_argument(void *context, enum MHD_ValueKind kind, const char *name, size_t name_size,
                                     const char *text, size_t text_size)
{
    (void)kind;
    QueryWalk *walk = context;
    if (name_size == 0 && !text) // As in "a=1&&b=2".
        return MHD_YES;
    text = text ? text : "";
    if (strlen(name) != name_size || strlen(text) != text_size)
        walk->valid = error_param(walk->err, name, "%s holds a NUL character (%%00)", name);
    else if (cJSON_GetObjectItemCaseSensitive(walk->object, name))
        walk->valid = error_param(walk->err, name, "%s is given twice; give it once, in the query or the body", name);
    else
        walk->valid = walk->reader(walk->context, name, text, walk->object, walk->err);
    return walk->valid ? MHD_YES : MHD_NO;
}

bool exchange_read_query(const Exchange *exchange, QueryReader *reader, const void *context, cJSON *object, Error *err)
{
    QueryWalk walk = {reader, context, object, err, true};
    MHD_get_connection_values_n(exchange->http, MHD_GET_ARGUMENT_KIND, read_argument, &walk);
    return walk.valid;
}

static bool read_by_table(const void *group, const char *name, const char *text, cJSON *object, Error *err)
{
    return params_add_text(group, 1, name, text, object, err);
}

cJSON *exchange_query(const Exchange *exchange, void *values, Error *err)
{
    ParamGroup group = {exchange->route->query, values};
    cJSON *query = json_checked(cJSON_CreateObject(), err);
    if (query && exchange_read_query(exchange, read_by_table, &group, query, err) &&
        params_read(&group, 1, query, "", err))
        return query;
    cJSON_Delete(query);
    return NULL;
}

cJSON *exchange_take_json(Exchange *exchange, Error *err)
{
    Bytes text = buffer_bytes(&exchange->body);
    cJSON *json = NULL;
    if (json_reserve(text, ADMISSION_SECONDS, &exchange->reserved, err))
        json = text.size ? json_parse(text, err) : json_checked(cJSON_CreateObject(), err);
    exchange_drop_body(exchange);
    if (!json || cJSON_IsObject(json))
        return json;
    cJSON_Delete(json);
    error_set(err, ERROR_INVALID, "the body must be a JSON object");
    return NULL;
}

// The HTTP thread cannot wait for room. The buffer's size is what it has reserved.
bool exchange_expect_input(Exchange *exchange, size_t bytes, Error *err)
{
    size_t room = mem_size(exchange->input.data), wanted = MAX(bytes, 2 * room);
    if (bytes <= room)
        return true;
    if (!budget_check(wanted, err) || !budget_reserve(wanted - room, 0, err))
        return false;
    uint8_t *grown = mem_resize(exchange->input.data, wanted, 1, err);
    if (grown)
        exchange->input.data = grown;
    else
        budget_release(wanted - room);
    return grown != NULL;
}

void exchange_drop_body(Exchange *exchange)
{
    if (exchange->input.data)
        budget_release(mem_size(exchange->input.data));
    buffer_free(&exchange->input);
    exchange->api->buffered_bytes -= exchange->body.size;
    buffer_free(&exchange->body);
}

// The exchange may be gone as soon as it is resumed.
static void resume(void *context)
{
    Exchange *exchange = context;
    Api *api = exchange->api;
    api->deferred[exchange->lane]--;
    MHD_resume_connection(exchange->http);
    api_wake(api);
}

static double run_step(void *context)
{
    Exchange *exchange = context;
    Error err;
    task_switch(&exchange->task);
    if (!exchange->step(exchange, &err))
        exchange->failure = err;
    task_switch(NULL);
    if (exchange->reserved > 0)
        budget_release(exchange->reserved);
    exchange->reserved = 0;
    if (!exchange->waiter.listed)
        pool_finish(exchange->api->pools[exchange->lane], &exchange->item);
    return exchange->waiter.deadline;
}

void exchange_defer(Exchange *exchange, Lane lane, Handler *step)
{
    exchange->api->deferred[lane]++;
    exchange->lane = lane;
    exchange->step = step;
    exchange->item = (WorkItem){.turn = run_step, .finish = resume, .context = exchange};
    exchange->connection->task = &exchange->task;
    connections_move(&exchange->api->connections, exchange->connection, PHASE_WORKING);
    MHD_suspend_connection(exchange->http);
    pool_wake(exchange->api->pools[lane], &exchange->item);
}
