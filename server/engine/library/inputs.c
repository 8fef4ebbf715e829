// The engine caches what it derives from an asset under the asset's id, so an id must never stand for two values:
//   - A file is known by its inode and the time of its last change, and by those of its side files.
//   - A mesh's or an image's arrays are known by their digest, which takes less time than the set-up that it saves.
//   - Other arrays get a new id in each request, since reading them to know them would cost as much as meshing them.
#include "library/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/digest.h"
#include "formats/gather.h"
#include "formats/upload.h"
#include "library/arrays.h"

// File times are coarse, so a file that changed this recently could change again and keep its time.
enum { SETTLING_SECONDS = 2 };

typedef struct Input {
    Digest id;
    const isoforge_input *given;
    AssetType type; // What the parameter takes.
    AssetSummary summary;
    bool lasts; // A later request may have the same id.
    InputStore *store;
} Input;

static Bytes key_of(const Input *input)
{
    return BYTES_OF(input->id);
}

static bool read_file(const char *path, Asset *out, Error *err)
{
    Gathered gathered;
    bool ok = gather_open(path, &gathered, err) &&
              asset_read_with_side_files((Bundle){gathered.files, gathered.count}, out, err);
    gather_close(&gathered);
    return ok;
}

static bool build_value(void *context, void **value, size_t *bytes, Error *err)
{
    const Input *input = context;
    const char *path = input->given->path;
    Asset *asset = *value = mem_alloc_zeroed(1, sizeof *asset, err);
    if (!asset)
        return false;
    if (path ? read_file(path, asset, err) : arrays_read(input->given, input->type, asset, err)) {
        *bytes = asset->summary.loaded_bytes;
        return true;
    }
    asset_destroy(asset);
    return false;
}

static const CacheType value_type = {build_value, asset_destroy};

static bool build_summary(void *context, void **value, size_t *bytes, Error *err)
{
    const Input *input = context;
    CacheEntry *entry = cache_get(input->store->cache, &value_type, key_of(input), context, err);
    *bytes = sizeof(AssetSummary);
    *value = entry ? mem_copy(&((const Asset *)cache_value(entry))->summary, 1, *bytes, err) : NULL;
    cache_release(entry);
    return *value != NULL;
}

// Summaries are cached apart from values, so that one frame of a long list of files reads only its own file.
static const CacheType summary_type = {build_summary, mem_free};

static void name_anew(Input *input)
{
    snprintf(input->id.text, sizeof input->id.text, "%0*" PRIx64, DIGEST_LENGTH, ++input->store->last_serial);
}

static bool name_by(Input *input, Bytes identity, Error *err)
{
    input->lasts = true;
    return digest_bytes(identity, &input->id, err);
}

static bool name_file(Input *input, Error *err)
{
    Gathered gathered;
    if (!gather_open(input->given->path, &gathered, err))
        return false;
    bool has_settled = true;
    for (size_t i = 0; i < gathered.count; i++)
        has_settled &= time(NULL) - gathered.stamps[i].seconds > SETTLING_SECONDS;
    if (!has_settled)
        name_anew(input);
    Bytes identity = {(const uint8_t *)gathered.stamps, gathered.count * sizeof(FileStamp)};
    bool ok = !has_settled || name_by(input, identity, err);
    gather_close(&gathered);
    return ok;
}

static bool name_arrays(Input *input, Error *err)
{
    const isoforge_array *points = &input->given->array, *faces = &input->given->faces;
    if (!arrays_check(input->given, input->type, err))
        return false;
    if (input->type != ASSET_MESH && input->type != ASSET_IMAGE) {
        name_anew(input);
        return true;
    }
    Digest identity[3] = {0};
    snprintf(identity[0].text, sizeof identity[0].text, "%d %zu %d %zu", points->type, points->size[0], faces->type,
             faces->size[0]);
    return digest_bytes(table_bytes(points), &identity[1], err) &&
           (input->type == ASSET_IMAGE || digest_bytes(table_bytes(faces), &identity[2], err)) &&
           name_by(input, BYTES_OF(identity), err);
}

static bool summarize(Input *input, Error *err)
{
    if (!(input->given->path ? name_file : name_arrays)(input, err))
        return false;
    CacheEntry *entry = cache_get(input->store->cache, &summary_type, key_of(input), input, err);
    if (!entry)
        return false;
    input->summary = *(const AssetSummary *)cache_value(entry);
    cache_release(entry);
    const char *wanted = asset_type_names[input->type], *actual = asset_type_names[input->summary.type];
    return input->summary.type == input->type ||
           error_set(err, ERROR_INVALID, "%.300s takes %s %s file, but this is %s %s file", input->given->param,
                     asset_article(wanted), wanted, asset_article(actual), actual);
}

// `name` is a parameter's, or a path to a member inside one.
static const Param *find_row(const Kind *kind, const char *name, Error *err)
{
    const char *member = name ? strrchr(name, '.') : NULL;
    for (const Param *row = kind->params.rows; name && row < kind->params.rows + kind->params.count; row++) {
        if (row->type == PARAM_TYPE_ASSETS && strcmp(row->name, name) == 0)
            return row;
        size_t length = strlen(row->name);
        if (member && strncmp(row->name, name, length) == 0 && name[length] == '.' &&
            param_asset_inside(row, member + 1))
            return param_asset_inside(row, member + 1);
    }
    error_param(err, name ? name : "", "%s has no parameter \"%.64s\" that takes files", kind->name, name ? name : "");
    return NULL;
}

// Makes the id the member that a path such as "field.of[1].image" leads to.
static bool place_id(cJSON *params, const char *path, const char *id, Error *err)
{
    const char *member = strrchr(path, '.') + 1;
    cJSON *object = params;
    for (const char *rest = path; object && rest < member - 1; rest += *rest == '.') {
        char step[64];
        size_t length = 1 + strcspn(rest + 1, ".[");
        snprintf(step, sizeof step, "%.*s", (int)length, rest);
        object = *step == '[' ? cJSON_GetArrayItem(object, (int)strtol(step + 1, NULL, 10)) : json_get(object, step);
        rest += length;
    }
    if (!cJSON_IsObject(object))
        return error_param(err, path, "params has no node for the input %.300s", path);
    if (json_get(object, member))
        return error_param(err, path, "%.300s is given twice, in params or as an input", path);
    cJSON_DeleteItemFromObjectCaseSensitive(object, member);
    return json_checked(cJSON_AddStringToObject(object, member, id), err) != NULL;
}

static bool add_id(cJSON *lists, const Param *row, const char *id, Error *err)
{
    cJSON *list = json_get(lists, row->name);
    if (!list)
        list = cJSON_AddArrayToObject(lists, row->name);
    cJSON *item = json_checked(list ? cJSON_CreateString(id) : NULL, err);
    return item && cJSON_AddItemToArray(list, item);
}

// Adds the input's id to its parameter's list among `lists`, or puts it in its place inside `params`.
static bool open_input(Inputs *inputs, const isoforge_input *given, const Kind *kind, cJSON *lists, cJSON *params,
                       Error *err)
{
    const Param *row = find_row(kind, given->param, err);
    if (!row)
        return false;
    if (given->builtin && !(row->choices && param_has_choice(row, given->builtin)))
        return error_param(err, row->name, "%s has nothing built in that is called \"%.64s\"", row->name,
                           given->builtin);
    if (given->builtin)
        return add_id(lists, row, given->builtin, err);
    Input *input = &inputs->items[inputs->count++];
    *input = (Input){.given = given, .store = inputs->store};
    while (strcmp(asset_type_names[input->type], row->asset_type) != 0)
        input->type++;
    bool is_inside = strchr(given->param, '.') != NULL;
    if (summarize(input, err))
        return is_inside ? place_id(params, given->param, input->id.text, err)
                         : add_id(lists, row, input->id.text, err);
    if (given->path || is_inside)
        error_record(err, err->kind, given->param, "%.200s: %s", given->path ?: given->param, err->detail);
    else
        error_record(err, err->kind, row->name, "%s[%d]: %s", row->name, cJSON_GetArraySize(json_get(lists, row->name)),
                     err->detail);
    return false;
}

// The parameter's own check would advise the user to upload the files.
static bool check_counts(const Kind *kind, const cJSON *lists, Error *err)
{
    for (const Param *row = kind->params.rows; row < kind->params.rows + kind->params.count; row++) {
        int count = cJSON_GetArraySize(json_get(lists, row->name));
        if (row->type != PARAM_TYPE_ASSETS || (count == 0 && !row->required))
            continue;
        if (count < row->min || count > row->max)
            return error_param(err, row->name, "%s takes %.0f to %.0f files or arrays, not %d", row->name, row->min,
                               row->max, count);
    }
    return true;
}

static bool move_lists(cJSON *lists, cJSON *params, Error *err)
{
    for (cJSON *list; (list = lists->child);) {
        if (cJSON_GetObjectItemCaseSensitive(params, list->string))
            return error_param(err, list->string, "%s is given both in params and as an input", list->string);
        // An array's items and an object's members are the same list, and this way the key is not copied.
        cJSON_AddItemToArray(params, cJSON_DetachItemViaPointer(lists, list));
    }
    return true;
}

// An Input starts with its id, so this compares inputs and ids alike.
static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool inputs_open(Inputs *inputs, const isoforge_request *request, const Kind *kind, cJSON *params, Error *err)
{
    inputs->items = mem_alloc(request->input_count, sizeof(Input), err);
    cJSON *lists = inputs->items ? json_checked(cJSON_CreateObject(), err) : NULL;
    if (!lists)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < request->input_count; i++)
        ok = open_input(inputs, &request->inputs[i], kind, lists, params, err);
    ok = ok && check_counts(kind, lists, err) && move_lists(lists, params, err);
    cJSON_Delete(lists);
    qsort(inputs->items, inputs->count, sizeof(Input), compare_ids);
    return ok;
}

static Input *find_input(const Inputs *inputs, const char *id, Error *err)
{
    Input *input = bsearch(id, inputs->items, inputs->count, sizeof(Input), compare_ids);
    if (!input)
        error_set(err, ERROR_NOT_FOUND, "only a daemon has assets with ids; give the file as one of the inputs");
    return input;
}

static bool describe(void *context, const char *id, AssetSummary *out, Error *err)
{
    const Input *input = find_input(context, id, err);
    if (input)
        *out = input->summary;
    return input != NULL;
}

static CacheEntry *load(void *context, const char *id, Error *err)
{
    Input *input = find_input(context, id, err);
    return input ? cache_get(input->store->cache, &value_type, key_of(input), input, err) : NULL;
}

AssetSource inputs_source(Inputs *inputs)
{
    return (AssetSource){describe, load, .context = inputs};
}

void inputs_explain(const Inputs *inputs, Error *err)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const Input *input = &inputs->items[i];
        const char *id = strstr(err->detail, input->id.text), *name = input->given->path ?: "(an array)";
        if (id && *input->id.text)
            error_record(err, err->kind, err->param, "%.*s%.200s%s", (int)(id - err->detail), err->detail, name,
                         id + DIGEST_LENGTH);
    }
}

void inputs_close(Inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        const Input *input = &inputs->items[i];
        if (!input->lasts) {
            cache_forget(inputs->store->cache, &summary_type, key_of(input));
            cache_forget(inputs->store->cache, &value_type, key_of(input));
        }
    }
    mem_free(inputs->items);
}
