#include "formats/read/mtl.h"

#include <stdio.h>

#include "base/compute.h"
#include "formats/read/model_asset.h"
#include "formats/read/vertices.h"
#include "formats/shininess.h"

// Finding a file scans the bundle, and a library is read whole.
enum { MOST_LIBRARIES = 64 };

typedef struct MaterialName {
    char text[256];
} MaterialName;

// A map's -s and -o: it is looked up at uv * scale + offset.
typedef struct UvTransform {
    double scale[2], offset[2];
} UvTransform;

static const UvTransform identity = {.scale = {1, 1}};

typedef struct MtlMaterial {
    ClassicMaterial classic;
    UvTransform transforms[MAP_COUNT];
} MtlMaterial;

typedef struct MtlReader {
    const ReaderInput *input;
    Extras extras;
    bool has_uvs;
    IndexMap names;         // Of the materials that faces use.
    MtlMaterial *materials; // By those numbers.
    size_t library_count;
} MtlReader;

static MaterialName name_key(Slice name)
{
    MaterialName key = {0};
    memcpy(key.text, name.at, MIN(slice_size(name), sizeof key.text - 1));
    return key;
}

// *number counts from 1.
static bool use_material(MtlReader *reader, Slice name, uint32_t *number)
{
    Error *err = reader->extras.err;
    MaterialName key = name_key(name);
    size_t known = reader->names.count;
    if (!index_map_add(&reader->names, &key, sizeof key, number, err) ||
        !mem_reserve(&reader->materials, known + 1, err))
        return false;
    if (*number == known)
        reader->materials[known] = (MtlMaterial){.classic = classic_material(name)};
    ++*number;
    return true;
}

// A group names its faces only in a file that has no objects.
static bool has_objects(const ObjMark *marks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Slice line = marks[i].line;
        if (slice_is(slice_word(&line), "o"))
            return true;
    }
    return false;
}

typedef struct ObjRun {
    Slice name, material;
} ObjRun;

// Adds the triangles since the last part, which was of the run `last`.
static bool add_run(MtlReader *reader, ObjRun run, ObjRun last, size_t end)
{
    Extras *extras = &reader->extras;
    bool continues = extras->part_count && slices_equal(run.name, last.name);
    if (continues && slices_equal(run.material, last.material)) {
        MeshPart *part = &extras->parts[extras->part_count - 1];
        part->triangle_count = (uint32_t)end - part->first_triangle;
        return true;
    }
    uint32_t material = 0;
    return (slice_is_empty(run.material) || use_material(reader, run.material, &material)) &&
           extras_add_part(extras, run.name, end, material, continues);
}

static bool add_parts(MtlReader *reader, const ObjMark *marks, size_t count, const char *name, size_t triangles)
{
    const char *naming = has_objects(marks, count) ? "o" : "g";
    ObjRun run = {slice_of_text(name), slice_of_text("")}, last = run;
    for (size_t i = 0, done = 0; i <= count; i++) {
        size_t end = i < count ? marks[i].triangles : triangles;
        if (end > done) {
            if (!add_run(reader, run, last, end) || !task_continue(reader->extras.err))
                return false;
            last = run;
            done = end;
        }
        Slice line = i < count ? marks[i].line : slice_of_text(""), keyword = slice_word(&line);
        if (slice_is(keyword, naming))
            run.name = slice_trim(line);
        else if (slice_is(keyword, "usemtl"))
            run.material = slice_trim(line);
    }
    return true;
}

// Leaves *out alone if there is no number.
static bool take_number(Slice *rest, double *out)
{
    Slice after = *rest;
    double value;
    if (!slice_number(slice_word(&after), &value) || !isfinite(value))
        return false;
    *rest = after;
    *out = value;
    return true;
}

// One number stands for all three.
static void take_color(Slice rest, Vec3 *out)
{
    if (!take_number(&rest, &out->x))
        return;
    *out = vec3_all(out->x);
    if (take_number(&rest, &out->y))
        take_number(&rest, &out->z);
}

// Options that take vectors or ranges have up to three numbers, and the others one argument.
static bool read_map(MtlReader *reader, const char *library, Slice rest, MtlMaterial *owner, TextureRole role)
{
    ClassicMaterial *material = &owner->classic;
    UvTransform *transform = &owner->transforms[role];
    *transform = identity;
    for (rest = slice_trim(rest); slice_starts(rest, "-") && slice_has(rest, ' '); rest = slice_trim(rest)) {
        Slice option = slice_word(&rest);
        if (slice_is_any(option, "-o|-s|-t|-mm")) {
            double *kept = slice_is(option, "-s")   ? transform->scale
                           : slice_is(option, "-o") ? transform->offset
                                                    : NULL;
            for (int i = 0; i < 3; i++)
                take_number(&rest, kept && i < 2 ? &kept[i] : &(double){0});
        } else if (slice_is(option, "-clamp")) {
            material->maps[role].clamps = slice_is(slice_word(&rest), "on");
        } else {
            slice_word(&rest);
        }
    }
    return !reader->has_uvs || slice_is_empty(rest) ||
           extras_find_image(&reader->extras, reader->input->bundle, library, rest, &material->maps[role].image);
}

// Pr and Pm are from the format's PBR extension. Pr wins over Ns, whichever comes first.
static bool read_statement(MtlReader *reader, const char *library, Slice keyword, Slice rest, MtlMaterial *owner,
                           bool *has_roughness)
{
    ClassicMaterial *material = &owner->classic;
    double number;
    if (slice_is(keyword, "Kd"))
        take_color(rest, &material->diffuse);
    else if (slice_is(keyword, "Ke"))
        take_color(rest, &material->emission);
    else if (slice_is(keyword, "d"))
        take_number(&rest, &material->opacity);
    else if (slice_is(keyword, "Pm"))
        take_number(&rest, &material->metalness);
    else if (slice_is(keyword, "Pr"))
        *has_roughness = take_number(&rest, &material->roughness);
    else if (slice_is(keyword, "Ns") && !*has_roughness && take_number(&rest, &number))
        material->roughness = roughness_of_shininess(number, MTL_MOST_SHININESS);
    else if (slice_is(keyword, "map_d"))
        material->has_cutouts = true;
    else if (slice_is(keyword, "map_Kd"))
        return read_map(reader, library, rest, owner, MAP_BASE_COLOR);
    else if (slice_is(keyword, "map_Ke"))
        return read_map(reader, library, rest, owner, MAP_EMISSION);
    else if (slice_is(keyword, "norm"))
        return read_map(reader, library, rest, owner, MAP_NORMAL);
    return true;
}

static bool read_library(MtlReader *reader, const NamedFile *file)
{
    Slice rest = slice_of_bytes(file->bytes);
    if (slice_starts(rest, "\xEF\xBB\xBF"))
        rest.at += 3;
    uint32_t current = INDEX_MAP_ABSENT;
    bool has_roughness = false;
    while (!slice_is_empty(rest)) {
        Slice line = slice_line(&rest), keyword = slice_word(&line);
        if (slice_is(keyword, "newmtl")) {
            MaterialName key = name_key(slice_trim(line));
            current = index_map_find(&reader->names, &key, sizeof key);
            has_roughness = false;
        } else if (current != INDEX_MAP_ABSENT &&
                   !read_statement(reader, file->name, keyword, line, &reader->materials[current], &has_roughness)) {
            return false;
        }
    }
    return task_continue(reader->extras.err);
}

static const NamedFile *find_library(MtlReader *reader, Slice path)
{
    char name[BUNDLE_NAME_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)MIN(slice_size(path), sizeof name), path.at);
    return reader->library_count++ < MOST_LIBRARIES ? bundle_find(reader->input->bundle, reader->input->name, name)
                                                    : NULL;
}

// The statement is one path, which may have spaces, or else a list of them.
static bool read_libraries(MtlReader *reader, Slice paths)
{
    const NamedFile *file = find_library(reader, paths);
    if (file)
        return read_library(reader, file);
    while (!slice_is_empty(paths)) {
        file = find_library(reader, slice_word(&paths));
        if (file && !read_library(reader, file))
            return false;
    }
    return true;
}

// A material's maps share their UVs, so the first one's transform stands for all. NULL if it changes nothing.
static const UvTransform *transform_of(const MtlMaterial *material)
{
    for (TextureRole role = 0; role < MAP_COUNT; role++) {
        const UvTransform *own = &material->transforms[role];
        if (material->classic.maps[role].image != NO_IMAGE)
            return own->scale[0] != 1 || own->scale[1] != 1 || own->offset[0] != 0 || own->offset[1] != 0 ? own : NULL;
    }
    return NULL;
}

// The corner gets a UV of its own, as faces of another material may share the one it has.
static bool transform_uv(Model *model, size_t corner, const UvTransform *transform, Error *err)
{
    size_t from = model->corner_uvs[corner], to = model->uv_count;
    if (from == MODEL_NO_INDEX)
        return true;
    if (!mem_reserve(&model->uvs, 2 * (to + 1), err))
        return false;
    for (int axis = 0; axis < 2; axis++)
        model->uvs[2 * to + axis] =
            (float)(model->uvs[2 * from + axis] * transform->scale[axis] + transform->offset[axis]);
    model->corner_uvs[corner] = (uint32_t)model->uv_count++;
    return true;
}

static size_t triangles_before(const Model *model, size_t face)
{
    return model_face_start(model, face) - 2 * face;
}

static bool transform_uvs(const MtlReader *reader, Model *model)
{
    const Extras *extras = &reader->extras;
    size_t face = 0;
    for (const MeshPart *part = extras->parts; part < extras->parts + extras->part_count; part++) {
        const UvTransform *transform = part->material ? transform_of(&reader->materials[part->material - 1]) : NULL;
        if (!transform)
            continue;
        for (; triangles_before(model, face) < part->first_triangle + part->triangle_count; face++) {
            if (triangles_before(model, face) < part->first_triangle)
                continue;
            for (size_t corner = model_face_start(model, face); corner < model_face_start(model, face + 1); corner++)
                if (!transform_uv(model, corner, transform, extras->err))
                    return false;
        }
    }
    return true;
}

bool mtl_model_to_asset(const ReaderInput *input, const ObjMark *marks, size_t count, Model *model, Asset *asset,
                        Error *err)
{
    MtlReader reader = {input, {.err = err}, .has_uvs = vertices_have_uvs(model)};
    bool ok = add_parts(&reader, marks, count, asset->name, triangles_before(model, model->face_count));
    for (size_t i = 0; ok && reader.names.count && i < count; i++) {
        Slice line = marks[i].line;
        if (slice_is(slice_word(&line), "mtllib"))
            ok = read_libraries(&reader, slice_trim(line));
    }
    for (size_t i = 0; ok && i < reader.names.count; i++)
        ok = extras_add_classic_material(&reader.extras, &reader.materials[i].classic);
    ok = ok && transform_uvs(&reader, model) && model_to_asset(model, asset, err) &&
         extras_finish(&reader.extras, asset);
    extras_free(&reader.extras);
    index_map_free(&reader.names);
    mem_free(reader.materials);
    return ok;
}
