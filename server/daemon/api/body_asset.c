#include "api/body_asset.h"

#include "base/budget.h"
#include "base/text.h"
#include "formats/bundle.h"

enum { ADMISSION_SECONDS = 10 };

static bool read_value(void *context, void **value, size_t *bytes, Error *err)
{
    const NamedFile *file = context;
    size_t guess = MIN(asset_guess_bytes(file->bytes.size), (budget_total() - file->bytes.size) / 2);
    if (!budget_reserve(guess, ADMISSION_SECONDS, err))
        return false;
    Asset *asset = *value = mem_alloc(1, sizeof *asset, err);
    bool read = asset && asset_read_in_place(file->name, file->bytes, asset, err);
    budget_release(guess);
    if (read)
        *bytes = asset->summary.loaded_bytes;
    else
        mem_free(asset);
    return read;
}

static const CacheType body_type = {read_value, asset_destroy};

typedef struct WordSwap {
    const Param *row;
    const char *id;
    int count; // Of the places.
} WordSwap;

static bool replace_word(void *context, cJSON *text, Error *err)
{
    WordSwap *swap = context;
    if (strcmp(text->valuestring, BODY_ASSET_WORD) != 0 ||
        (swap->row->type != PARAM_TYPE_ASSETS && !param_asset_inside(swap->row, text->string)))
        return true;
    swap->count++;
    return cJSON_SetValuestring(text, swap->id) || json_checked(NULL, err);
}

bool body_asset_open(BodyAsset *asset, const char *name, Bytes file, const Kind *kind, cJSON *params, Error *err)
{
    if (!digest_random(asset->id.text, sizeof asset->id.text, err))
        return false;
    WordSwap swap = {.id = asset->id.text};
    for (swap.row = kind->params.rows; swap.row < kind->params.rows + kind->params.count; swap.row++) {
        cJSON *value = json_get(params, swap.row->name);
        if (!(cJSON_IsString(value) ? replace_word(&swap, value, err)
                                    : json_each_text(value, replace_word, &swap, err)))
            return false;
    }
    if (swap.count == 0)
        return error_set(err, ERROR_INVALID, "only a parameter that takes a file can be \"" BODY_ASSET_WORD "\"");
    if (file.size == 0)
        return error_set(err, ERROR_INVALID, "the body is empty; send the file as the body: curl --data-binary @FILE");
    asset->value = context_cache_get(&body_type, BYTES_OF(asset->id), &(NamedFile){name, file}, err);
    return asset->value != NULL;
}

static bool describe(void *context, const char *id, AssetSummary *out, Error *err)
{
    const BodyAsset *asset = context;
    if (strcmp(id, asset->id.text) != 0)
        return asset->others.describe(asset->others.context, id, out, err);
    *out = ((const Asset *)cache_value(asset->value))->summary;
    return true;
}

static CacheEntry *load(void *context, const char *id, Error *err)
{
    const BodyAsset *asset = context;
    return strcmp(id, asset->id.text) == 0 ? cache_retain(asset->value)
                                           : asset->others.load(asset->others.context, id, err);
}

static bool tell_change(void *context, const char *id, Error *failure)
{
    const BodyAsset *asset = context;
    return strcmp(id, asset->id.text) != 0 && asset->others.tell_change(asset->others.context, id, failure);
}

AssetSource body_asset_source(BodyAsset *asset, AssetSource others)
{
    asset->others = others;
    return (AssetSource){describe, load, asset, tell_change, others.worlds};
}

void body_asset_explain(const BodyAsset *asset, const char *name, Error *err)
{
    for (const char *id; asset->value && (id = strstr(err->detail, asset->id.text));) {
        Error was = *err;
        int start = (int)(id - err->detail);
        error_record(err, was.kind, was.param, "%.*s%.200s%s", start, was.detail, *name ? name : BODY_ASSET_WORD,
                     was.detail + start + DIGEST_LENGTH);
        text_make_printable(err->detail);
    }
}

void body_asset_close(BodyAsset *asset)
{
    if (asset->value)
        cache_forget(context_cache(&(Error){0}), &body_type, BYTES_OF(asset->id));
    cache_release(asset->value);
}
