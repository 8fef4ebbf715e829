#include "formats/read/gltf_document.h"

#include <ctype.h>
#include <openssl/evp.h>

#include "base/budget.h"
#include "formats/read/side_file.h"
#include "formats/read/values.h"

enum { GLB_HEADER_BYTES = 12, CHUNK_HEADER_BYTES = 8 };

static const char *const list_names[GLTF_LIST_COUNT] = {"accessors", "buffers",  "images",     "materials",
                                                        "meshes",    "nodes",    "samplers",   "scenes",
                                                        "skins",     "textures", "bufferViews"};

static uint32_t word_at(const char *at)
{
    return (uint32_t)scalar_bits(at, 4, ENCODING_LITTLE_ENDIAN);
}

// Leaves *out alone if the next chunk is of another type.
static bool take_chunk(const Gltf *gltf, Slice *rest, const char *type, Slice *out)
{
    if (slice_size(*rest) < CHUNK_HEADER_BYTES || memcmp(rest->at + 4, type, 4) != 0)
        return true;
    size_t size = word_at(rest->at);
    rest->at += CHUNK_HEADER_BYTES;
    if (size > slice_size(*rest))
        return gltf_fail(gltf, "the GLB is cut short: its %s chunk has %zu of %zu bytes", type, slice_size(*rest),
                         size);
    *out = slice_head(*rest, size);
    rest->at = slice_head(*rest, 4 * howmany(size, 4)).end;
    return true;
}

static bool split_glb(Gltf *gltf, Slice *text)
{
    Slice rest = gltf->input->file;
    if (slice_size(rest) < GLB_HEADER_BYTES)
        return slice_fail_early(rest, gltf->err);
    if (word_at(rest.at + 4) != 2)
        return gltf_fail(gltf, "byte 4: this GLB has version %u; export it as glTF 2.0", word_at(rest.at + 4));
    rest.at += GLB_HEADER_BYTES;
    *text = (Slice){0};
    if (!take_chunk(gltf, &rest, "JSON", text) || !take_chunk(gltf, &rest, "BIN", &gltf->binary_chunk))
        return false;
    return text->at || gltf_fail(gltf, "byte %d: a GLB's first chunk must be JSON", GLB_HEADER_BYTES);
}

// json_parse() is for requests: a model may be larger, and its exporter less careful.
static bool parse_json(Gltf *gltf, Slice text)
{
    size_t values = 0;
    for (const char *at = text.at; at < text.end; at++)
        values += (*at == ',') | (*at == '[') | (*at == '{');
    if (!budget_check(slice_size(text) + values * 2 * sizeof(cJSON), gltf->err))
        return false;
    const char *end = text.at;
    gltf->root = cJSON_ParseWithLengthOpts(text.at, slice_size(text), &end, false);
    if (gltf->root)
        return true;
    if (text.at == gltf->input->file.at)
        return slice_fail(text, end, gltf->err, "the glTF's JSON is malformed or cut short");
    return gltf_fail(gltf, "byte %td: the glTF's JSON is malformed or cut short", end - gltf->input->file.at);
}

static bool index_list(Gltf *gltf, GltfList list)
{
    for (const cJSON *item = gltf_first(gltf->root, list_names[list]); item; item = item->next) {
        if (!mem_reserve_items(&gltf->items[list], gltf->counts[list] + 1, sizeof(cJSON *), gltf->err))
            return false;
        gltf->items[list][gltf->counts[list]++] = item;
    }
    return true;
}

bool gltf_open(const ReaderInput *input, Gltf *out, Error *err)
{
    *out = (Gltf){input, err, .upload_bytes = slice_size(input->file)};
    for (size_t i = 0; input->bundle.count > 1 && i < input->bundle.count; i++)
        out->upload_bytes += input->bundle.files[i].bytes.size;
    Slice text = input->file;
    bool ok = (!slice_starts(text, "glTF") || split_glb(out, &text)) && parse_json(out, text);
    for (GltfList list = 0; ok && list < GLTF_LIST_COUNT; list++)
        ok = index_list(out, list);
    out->buffers = ok ? mem_alloc_zeroed(out->counts[GLTF_BUFFERS], sizeof *out->buffers, err) : NULL;
    return out->buffers != NULL;
}

void gltf_close(Gltf *gltf)
{
    for (size_t i = 0; gltf->buffers && i < gltf->counts[GLTF_BUFFERS]; i++)
        buffer_free(&gltf->buffers[i].decoded);
    for (GltfList list = 0; list < GLTF_LIST_COUNT; list++)
        mem_free(gltf->items[list]);
    mem_free(gltf->buffers);
    mem_free(gltf->meshopt_output);
    mem_free(gltf->meshopt_views);
    mem_free(gltf->draco_meshes);
    buffer_free(&gltf->draco_output);
    cJSON_Delete(gltf->root);
}

bool gltf_spend(Gltf *gltf, double bytes)
{
    size_t limit = 512 * MIB + 64 * gltf->upload_bytes, before = gltf->spent;
    if (bytes > (double)(limit - before))
        return error_set(gltf->err, ERROR_TOO_LARGE,
                         "with its instances and sparse data written out, the scene passes the limit of %zu MiB for a "
                         "file of its size",
                         limit / MIB);
    gltf->spent += (size_t)bytes;
    return gltf->spent / (16 * KIB) == before / (16 * KIB) || task_continue(gltf->err);
}

static bool is_whole(const cJSON *number, double end)
{
    return cJSON_IsNumber(number) && number->valuedouble >= 0 && number->valuedouble < end &&
           number->valuedouble == floor(number->valuedouble);
}

const cJSON *gltf_item(const Gltf *gltf, GltfList list, const cJSON *number, size_t *index)
{
    if (number && is_whole(number, (double)gltf->counts[list])) {
        if (index)
            *index = (size_t)number->valuedouble;
        return gltf->items[list][(size_t)number->valuedouble];
    }
    if (number && cJSON_IsNumber(number))
        error_record(gltf->err, ERROR_UNREADABLE, "", "the glTF refers to %s[%g], but lists %zu", list_names[list],
                     number->valuedouble, gltf->counts[list]);
    else
        error_record(gltf->err, ERROR_UNREADABLE, "", "the glTF lacks a number where it must refer to one of its %s",
                     list_names[list]);
    return NULL;
}

const cJSON *gltf_first(const cJSON *object, const char *key)
{
    const cJSON *array = json_get(object, key);
    return cJSON_IsArray(array) ? array->child : NULL;
}

const cJSON *gltf_extension(const cJSON *object, const char *name)
{
    return json_get(json_get(object, "extensions"), name);
}

bool gltf_numbers(const Gltf *gltf, const cJSON *object, const char *key, int count, double *out)
{
    const cJSON *number = gltf_first(object, key);
    int found = 0;
    for (; number && found < count && cJSON_IsNumber(number); number = number->next)
        out[found++] = number->valuedouble;
    return (found == count && !number) || !json_get(object, key) ||
           gltf_fail(gltf, "a \"%s\" in the glTF is not a list of %d numbers", key, count);
}

bool gltf_size(const Gltf *gltf, const cJSON *object, const char *key, size_t *out)
{
    const cJSON *number = json_get(object, key);
    if (number && !is_whole(number, 0x1p32))
        return gltf_fail(gltf, "a \"%s\" in the glTF is not a whole number from 0 to 2^32 - 1", key);
    *out = number ? (size_t)number->valuedouble : 0;
    return true;
}

typedef struct Base64 {
    const uint8_t *text;
    uint8_t *bytes;
} Base64;

// The items are groups of four digits.
static bool decode_groups(void *context, Span span)
{
    const Base64 *base64 = context;
    int groups = (int)(span.end - span.first);
    return EVP_DecodeBlock(base64->bytes + 3 * span.first, base64->text + 4 * span.first, 4 * groups) == 3 * groups ||
           error_set(span.err, ERROR_UNREADABLE, "a data URI in the glTF is not valid base64");
}

static bool decode_base64(const char *text, Buffer *decoded, Error *err)
{
    size_t digits = strcspn(text, "="), groups = digits / 4;
    uint8_t last[4] = {'A', 'A', 'A', 'A'}; // Exporters may leave the padding out.
    memcpy(last, text + 4 * groups, digits % 4);
    uint8_t *bytes = buffer_room(decoded, 3 * groups + 3, err);
    if (!bytes || !spans_for(groups, SPAN_ITEMS, decode_groups, &(Base64){(const uint8_t *)text, bytes}, err))
        return false;
    decoded->size = digits * 3 / 4;
    return decode_groups(&(Base64){last, bytes + 3 * groups}, (Span){.end = 1, .err = err});
}

// Undoes "%20" and the like, and leaves a NUL after the result.
static bool decode_percents(const char *text, Buffer *decoded, Error *err)
{
    uint8_t *to = buffer_room(decoded, strlen(text) + 1, err);
    if (!to)
        return false;
    while (*text) {
        bool escaped = text[0] == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);
        to[decoded->size++] = (uint8_t)(escaped ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : *text);
        text += escaped ? 3 : 1;
    }
    to[decoded->size] = 0;
    return true;
}

bool gltf_uri(const Gltf *gltf, const char *uri, Buffer *decoded, Slice *out)
{
    assert(!decoded->data);
    const char *comma = strncasecmp(uri, "data:", 5) == 0 ? strchr(uri, ',') : NULL;
    if (!comma) {
        Buffer path = {0};
        bool found = decode_percents(uri, &path, gltf->err) &&
                     reader_side_file(gltf->input, (const char *)path.data, out, gltf->err);
        buffer_free(&path);
        return found;
    }
    if (!(slice_contains((Slice){uri, comma}, ";base64") ? decode_base64 : decode_percents)(comma + 1, decoded,
                                                                                            gltf->err))
        return false;
    *out = slice_of_bytes(buffer_bytes(decoded));
    return true;
}

// A buffer's `byteLength` is not needed, and is not always right.
static bool get_buffer(Gltf *gltf, const cJSON *number, Slice *out)
{
    size_t index;
    const cJSON *json = gltf_item(gltf, GLTF_BUFFERS, number, &index);
    if (!json)
        return false;
    struct GltfBuffer *buffer = &gltf->buffers[index];
    const char *uri = json_get_text(json, "uri");
    if (!buffer->bytes.at && *uri && !gltf_uri(gltf, uri, &buffer->decoded, &buffer->bytes)) {
        buffer_free(&buffer->decoded);
        return false;
    }
    *out = index == 0 && !*uri ? gltf->binary_chunk : buffer->bytes;
    return out->at || gltf_fail(gltf, "buffers[%zu] has no data", index);
}

bool gltf_range(Gltf *gltf, const cJSON *view, size_t index, Slice *out)
{
    size_t offset, length;
    Slice buffer;
    if (!get_buffer(gltf, json_get(view, "buffer"), &buffer) || !gltf_size(gltf, view, "byteOffset", &offset) ||
        !gltf_size(gltf, view, "byteLength", &length))
        return false;
    if (offset + length > slice_size(buffer))
        return gltf_fail(gltf, "bufferViews[%zu] ends at byte %zu of a buffer that has %zu; the file may be cut short",
                         index, offset + length, slice_size(buffer));
    *out = (Slice){buffer.at + offset, buffer.at + offset + length};
    return true;
}

bool gltf_view(Gltf *gltf, const cJSON *number, Slice *out)
{
    size_t index;
    const cJSON *view = gltf_item(gltf, GLTF_VIEWS, number, &index);
    if (!view)
        return false;
    *out = gltf->meshopt_views ? gltf->meshopt_views[index] : (Slice){0};
    return out->at || gltf_range(gltf, view, index, out);
}

static bool get_component_type(const Gltf *gltf, const cJSON *object, Scalar *out)
{
    enum { FIRST_CODE = 5120 };
    static const Scalar types[] = {SCALAR_INT8,  SCALAR_UINT8,  SCALAR_INT16, SCALAR_UINT16,
                                   SCALAR_INT32, SCALAR_UINT32, SCALAR_FLOAT};
    size_t code;
    if (!gltf_size(gltf, object, "componentType", &code))
        return false;
    if (code - FIRST_CODE >= COUNT_OF(types))
        return gltf_fail(gltf, "the glTF has the unknown componentType %zu", code);
    *out = types[code - FIRST_CODE];
    return true;
}

// 0 for the two small matrices, which nothing that is read may use.
static int components_of(const cJSON *accessor)
{
    static const char *const names[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (json_has_text(accessor, "type", names[i]))
            return (int)i + 1;
    return json_has_text(accessor, "type", "MAT4") ? 16 : 0;
}

static size_t element_size(const GltfArray *accessor)
{
    return (size_t)accessor->components * scalar_size(accessor->type);
}

// Finds the data of an array whose shape is known. `place` has its view and offset.
static bool locate(Gltf *gltf, const cJSON *place, size_t index, GltfArray *array)
{
    const cJSON *number = json_get(place, "bufferView");
    Slice view;
    size_t offset, size = element_size(array);
    if (!gltf_view(gltf, number, &view) || !gltf_size(gltf, place, "byteOffset", &offset) ||
        !gltf_size(gltf, gltf_item(gltf, GLTF_VIEWS, number, NULL), "byteStride", &array->stride))
        return false;
    array->stride = array->stride ? array->stride : size;
    if (array->stride < size)
        return gltf_fail(gltf, "the elements of accessors[%zu] are longer than their view's byteStride", index);
    if (array->count && offset + (array->count - 1) * array->stride + size > slice_size(view))
        return gltf_fail(gltf, "accessors[%zu] runs past the end of its buffer view", index);
    array->data = slice_head(view, offset).end;
    return true;
}

static bool apply_sparse(Gltf *gltf, const cJSON *sparse, size_t index, GltfArray *accessor)
{
    GltfArray places = {.components = 1}, values = *accessor;
    size_t size = element_size(accessor);
    if (!gltf_size(gltf, sparse, "count", &places.count) ||
        !get_component_type(gltf, json_get(sparse, "indices"), &places.type))
        return false;
    values.count = places.count;
    if (!locate(gltf, json_get(sparse, "indices"), index, &places) ||
        !locate(gltf, json_get(sparse, "values"), index, &values) ||
        !gltf_spend(gltf, (double)(accessor->count + places.count * size)) ||
        !budget_check(accessor->count * size, gltf->err))
        return false;
    char *dense = accessor->owned = mem_alloc_zeroed(accessor->count, size, gltf->err);
    if (!dense)
        return false;
    for (size_t i = 0; accessor->stride && i < accessor->count; i++)
        memcpy(dense + i * size, accessor->data + i * accessor->stride, size);
    for (size_t i = 0; i < places.count; i++) {
        uint64_t place = accessor_index(&places, i);
        if (place >= accessor->count)
            return gltf_fail(gltf, "a sparse index of accessors[%zu] is past its count", index);
        memcpy(dense + place * size, values.data + i * values.stride, size);
    }
    accessor->data = dense;
    accessor->stride = size;
    return true;
}

bool gltf_accessor(Gltf *gltf, const cJSON *object, const char *key, int fewest, int most, GltfArray *out)
{
    static const char zeros[16 * sizeof(float)];
    *out = (GltfArray){0};
    if (!json_get(object, key))
        return true;
    size_t index;
    const cJSON *json = gltf_item(gltf, GLTF_ACCESSORS, json_get(object, key), &index);
    if (!json || !gltf_size(gltf, json, "count", &out->count) || !get_component_type(gltf, json, &out->type))
        return false;
    if (out->count > MODEL_MOST_CORNERS)
        return error_set(gltf->err, ERROR_TOO_LARGE, "accessors[%zu] passes the limit of %d elements", index,
                         MODEL_MOST_CORNERS);
    out->components = components_of(json);
    if (out->components < fewest || out->components > most)
        return gltf_fail(gltf, "accessors[%zu] has the type \"%.20s\", which %s cannot have", index,
                         json_get_text(json, "type"), key);
    out->normalized = json_get_bool(json, "normalized");
    out->data = zeros;
    const cJSON *sparse = json_get(json, "sparse");
    return (!json_get(json, "bufferView") || locate(gltf, json, index, out)) &&
           (!sparse || apply_sparse(gltf, sparse, index, out));
}
