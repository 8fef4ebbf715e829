// /v1/assets.
#include <ctype.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "base/digest.h"
#include "formats/bundle.h"
#include "store/disk.h"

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

static void close_download(void *file)
{
    disk_unmap(((AssetFile *)file)->bytes);
    mem_free(file);
}

// Encoded as RFC 8187 says. A client sends a model's zip under the model's name.
static bool name_download(Exchange *exchange, const AssetFile *file, Error *err)
{
    const char *name = *path_last_part(file->name) ? path_last_part(file->name) : exchange->parts[0];
    char encoded[3 * MAX(ASSET_NAME_MOST, PATH_PART_BYTES) + 1], *end = encoded;
    for (const char *at = name; *at; at++)
        end += snprintf(end, sizeof "%FF", isalnum((uint8_t)*at) || strchr("-._", *at) ? "%c" : "%%%02X", (uint8_t)*at);
    const char *extension = strrchr(name, '.') ?: "";
    bool hides_zip =
        bytes_are_zip(file->bytes) && strcasecmp(extension, ".zip") != 0 && strcasecmp(extension, ".3mf") != 0;
    return reply_header(exchange, err, "Content-Disposition", "attachment; filename*=UTF-8''%s%s", encoded,
                        hides_zip ? ".zip" : "");
}

// Anyone who may upload chooses these bytes, so a browser must never take them for a page of ours.
bool serve_asset_file(Exchange *exchange, Error *err)
{
    AssetFile *file = mem_alloc(1, sizeof *file, err);
    if (!file || !assets_map_file(exchange->api->services.store, exchange->parts[0], file, err)) {
        mem_free(file);
        return false;
    }
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        file->bytes.size, (void *)file->bytes.data, close_download, file);
    if (!response) {
        close_download(file);
        return reply_with(exchange, MHD_HTTP_OK, NULL, NULL, err);
    }
    bool made = reply_with(exchange, MHD_HTTP_OK, "application/octet-stream", response, err);
    exchange->reply_bytes = file->bytes.size;
    return made && name_download(exchange, file, err) &&
           reply_header(exchange, err, "Content-Security-Policy", "sandbox; default-src 'none'");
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
