#include "store/rows.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define PAGE_BYTES MIB

// The store wrote this text itself, so it needs none of json_parse()'s checks, nor its limits.
cJSON *row_json(const SqlRow *row, int column)
{
    return row->cell[column] ? cJSON_Parse(row->cell[column]) : cJSON_CreateNull();
}

bool row_text_of(cJSON *json, Buffer *out, Error *err)
{
    bool ok = json_print(json, out, err);
    cJSON_Delete(json);
    return ok;
}

cJSON *row_time(const SqlRow *row, int column)
{
    if (!row->cell[column])
        return cJSON_CreateNull();
    int64_t microseconds = sql_number(row, column);
    time_t seconds = microseconds / SQL_SECOND;
    struct tm parts;
    char text[48];
    size_t length = strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(text + length, sizeof text - length, ".%03dZ", (int)(microseconds % SQL_SECOND / 1000));
    return cJSON_CreateString(text);
}

bool row_check_key(const char *key, Error *err)
{
    size_t length = strlen(key);
    return (length > 0 && length <= KEY_MOST && text_is_utf8(key, length)) ||
           error_param(err, "Idempotency-Key", "an Idempotency-Key is 1 to %d bytes of UTF-8", KEY_MOST);
}

cJSON *rows_end_with(Sql *sql, cJSON *json)
{
    sql->ok = sql->ok && json_checked(json, sql->err);
    if (sql_end(sql))
        return json;
    cJSON_Delete(json);
    return NULL;
}

// A cursor is "CREATED-ID" of the last item shown, so it stays good when items come and go.
static const SqlRow *rows_after(Sql *sql, const char *table, const char *cursor, int limit)
{
    char statement[256], *id = "-";
    int64_t created = cursor ? strtoll(cursor, &id, 10) : INT64_MAX;
    if (id == cursor || *id != '-')
        sql->ok = sql->ok && error_param(sql->err, "cursor", "the cursor must be the \"next\" of an earlier page");
    snprintf(statement, sizeof statement,
             "SELECT id, created FROM %s WHERE (created, id) < ($1, $2) ORDER BY created DESC, id DESC LIMIT $3",
             table);
    return sql->ok ? sql_run(sql, statement, SQL_INT(created), SQL_TEXT(id + 1), SQL_INT(limit)) : NULL;
}

cJSON *rows_page(Database *database, const char *table, Page page, RowDescriber *describe, Error *err)
{
    int limit = page.limit > 0 ? MIN(page.limit, PAGE_MOST) : PAGE_USUAL;
    char next[128] = "";
    size_t size = 0;
    Sql sql = sql_begin(database, SQL_READ, err);
    cJSON *items = cJSON_CreateArray();
    const SqlRow *row = rows_after(&sql, table, page.cursor, limit + 1);
    for (int count = 0; row && count < limit && size < PAGE_BYTES; row = row->next, count++) {
        items = json_append(items, describe(&sql, row->cell[0], &size));
        snprintf(next, sizeof next, "%s-%s", row->cell[1], row->cell[0]);
    }
    return rows_end_with(&sql,
                         json_with_text(json_with(cJSON_CreateObject(), table, items), "next", row ? next : NULL));
}
