#include "formats/read/mtl.h"

#include <stdio.h>

#include "base/compute.h"
#include "formats/shininess.h"

// Finding a file scans the bundle, and a library is read whole.
enum { MOST_LIBRARIES = 64 };

typedef struct MaterialName {
    char text[256];
} MaterialName;

typedef struct MtlReader {
    const ReaderInput *input;
    Extras extras;
    bool has_uvs;
    IndexMap names;             // Of the materials that faces use.
    ClassicMaterial *materials; // By those numbers.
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
        reader->materials[known] = classic_material(name);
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

static bool add_parts(MtlReader *reader, const ObjMark *marks, size_t count, const Asset *asset)
{
    const char *naming = has_objects(marks, count) ? "o" : "g";
    ObjRun run = {slice_of_text(asset->name), slice_of_text("")}, last = run;
    for (size_t i = 0, done = 0; i <= count; i++) {
        size_t end = i < count ? marks[i].triangles : asset->mesh.triangle_count;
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

// Each option has one argument, but those that take vectors or ranges may have up to two more numbers.
static bool read_map(MtlReader *reader, const char *library, Slice rest, ClassicMaterial *material, TextureRole role)
{
    for (rest = slice_trim(rest); slice_starts(rest, "-") && slice_has(rest, ' '); rest = slice_trim(rest)) {
        Slice option = slice_word(&rest), argument = slice_word(&rest);
        if (slice_is(option, "-clamp"))
            material->maps[role].clamps = slice_is(argument, "on");
        for (int more = 0; more < 2 && slice_is_any(option, "-o|-s|-t|-mm"); more++)
            take_number(&rest, &(double){0});
    }
    return !reader->has_uvs || slice_is_empty(rest) ||
           extras_find_image(&reader->extras, reader->input->bundle, library, rest, &material->maps[role].image);
}

// Pr and Pm are from the format's PBR extension. Pr wins over Ns, whichever comes first.
static bool read_statement(MtlReader *reader, const char *library, Slice keyword, Slice rest, ClassicMaterial *material,
                           bool *has_roughness)
{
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
        return read_map(reader, library, rest, material, MAP_BASE_COLOR);
    else if (slice_is(keyword, "map_Ke"))
        return read_map(reader, library, rest, material, MAP_EMISSION);
    else if (slice_is(keyword, "norm"))
        return read_map(reader, library, rest, material, MAP_NORMAL);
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

bool mtl_add_parts(const ReaderInput *input, const ObjMark *marks, size_t count, Asset *asset, Error *err)
{
    MtlReader reader = {input, {.err = err}, .has_uvs = mesh_uvs(&asset->mesh) != NULL};
    bool ok = add_parts(&reader, marks, count, asset);
    for (size_t i = 0; ok && reader.names.count && i < count; i++) {
        Slice line = marks[i].line;
        if (slice_is(slice_word(&line), "mtllib"))
            ok = read_libraries(&reader, slice_trim(line));
    }
    for (size_t i = 0; ok && i < reader.names.count; i++)
        ok = extras_add_classic_material(&reader.extras, &reader.materials[i]);
    ok = ok && extras_finish(&reader.extras, asset);
    extras_free(&reader.extras);
    index_map_free(&reader.names);
    mem_free(reader.materials);
    return ok;
}
