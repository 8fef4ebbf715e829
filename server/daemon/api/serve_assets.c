// /v1/assets.
#include "api/reply.h"
#include "api/routes.h"
#include "base/digest.h"

bool upload_spool(Exchange *exchange, Error *err)
{
    if (!exchange->spool)
        exchange->spool = store_open_spool(exchange->api->services.store, err);
    bool written = exchange->spool && spool_write(exchange->spool, buffer_bytes(&exchange->body), err);
    exchange_drop_body(exchange);
    return written;
}

static cJSON *add_asset(Exchange *exchange, Error *err)
{
    UploadQuery asked;
    cJSON *query = exchange_query(exchange, &asked, err), *asset = NULL;
    if (query && exchange->received == 0)
        error_set(err, ERROR_INVALID, "the upload is empty; send the file as the body: curl --data-binary @FILE");
    else if (query && upload_spool(exchange, err))
        asset = assets_add(exchange->api->services.store, asked.name, asked.temporary, exchange->spool, err);
    cJSON_Delete(query);
    return asset;
}

bool serve_asset_upload(Exchange *exchange, Error *err)
{
    cJSON *asset = add_asset(exchange, err);
    if (!asset)
        return false;
    Digest id;
    snprintf(id.text, sizeof id.text, "%s", json_get_text(asset, "id"));
    return reply_json(exchange, MHD_HTTP_CREATED, asset, err) && reply_location(exchange, "/v1/assets/", id.text, err);
}

bool serve_asset_list(Exchange *exchange, Error *err)
{
    return reply_page(exchange, assets_list, err);
}

bool serve_asset(Exchange *exchange, Error *err)
{
    return reply_json(exchange, MHD_HTTP_OK, assets_get(exchange->api->services.store, exchange->parts[0], err), err);
}

bool serve_asset_delete(Exchange *exchange, Error *err)
{
    Store *store = exchange->api->services.store;
    AssetDeletionQuery asked;
    cJSON *query = exchange_query(exchange, &asked, err);
    bool deleted = query && (asked.temporary ? assets_release : assets_delete)(store, exchange->parts[0], err);
    cJSON_Delete(query);
    return deleted && reply_empty(exchange, MHD_HTTP_NO_CONTENT, err);
}
