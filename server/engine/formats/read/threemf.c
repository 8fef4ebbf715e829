// 3MF, after the "3MF Core Specification", with the colour groups of its materials extension and the further model
// parts of its production extension. The build's items become one mesh, in the file's own coordinates.

#include "base/index_map.h"
#include "formats/description.h"
#include "formats/read/face_colors.h"
#include "formats/read/model_asset.h"
#include "formats/read/reader.h"
#include "formats/read/samples.h"
#include "formats/read/side_file.h"
#include "formats/read/xml.h"

enum { THREEMF_MOST_NESTING = 64, THREEMF_MOST_PARTS = 1024 };

// Ids are a part's own.
typedef struct ResourceKey {
    size_t part, id;
} ResourceKey;

// A point goes to x·rows[0] + y·rows[1] + z·rows[2] + rows[3].
typedef struct ThreeMfTransform {
    Vec3 rows[4];
} ThreeMfTransform;

#define NO_TRANSFORM ((ThreeMfTransform){{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}})

// A build's item, or an object's component.
typedef struct ObjectUse {
    ResourceKey object;
    ThreeMfTransform transform;
    XmlTag tag; // Only its place in the file stays valid.
} ObjectUse;

// An object or a group of colours, as ranges of the package's arrays.
typedef struct ThreeMfResource {
    size_t first_point, point_count, first_corner, corner_count, first_use, use_count, first_color, color_count;
    int height;                     // Of its tree of components; 0 until it is measured.
    double all_points, all_corners; // With those of its components.
} ThreeMfResource;

typedef struct ThreeMf {
    const ReaderInput *input;
    Slice parts[THREEMF_MOST_PARTS];
    size_t part_count, part; // The one being parsed.
    IndexMap keys;           // They number the resources.
    ThreeMfResource *resources;
    ThreeMfResource build;
    size_t object_group, object_color; // The current object's own, or SIZE_MAX.
    Model meshes;                      // Those of all objects. Corners count from each one's first point.
    ObjectUse *uses;
    double (*colors)[4];
    size_t use_count, color_count;
    ColorSums point_colors;
    double metres_per_unit;
    Notes notes;
    Error *err;
} ThreeMf;

static ThreeMfResource *find_resource(const ThreeMf *package, ResourceKey key)
{
    uint32_t number = index_map_find(&package->keys, &key, sizeof key);
    return number == INDEX_MAP_ABSENT ? NULL : &package->resources[number];
}

static ThreeMfResource *current_resource(const ThreeMf *package)
{
    assert(package->keys.count);
    return &package->resources[package->keys.count - 1];
}

// Leaves *out as it is if the attribute is absent.
static bool optional_count(const XmlTag *tag, const char *name, size_t *out, Error *err)
{
    return slice_is_empty(xml_attribute(tag, name)) || xml_count(tag, name, out, err);
}

static bool add_resource(ThreeMf *package, const XmlTag *tag)
{
    ResourceKey key = {.part = package->part};
    uint32_t number;
    if (!xml_count(tag, "id", &key.id, package->err))
        return false;
    if (find_resource(package, key))
        return xml_fail(tag, package->err, "two resources have the id %zu", key.id);
    if (!mem_reserve(&package->resources, package->keys.count + 1, package->err) ||
        !index_map_add(&package->keys, &key, sizeof key, &number, package->err))
        return false;
    package->resources[number] = (ThreeMfResource){.first_point = package->meshes.point_count,
                                                   .first_corner = package->meshes.corner_count,
                                                   .first_color = package->color_count};
    package->object_group = package->object_color = SIZE_MAX;
    return optional_count(tag, "pid", &package->object_group, package->err) &&
           optional_count(tag, "pindex", &package->object_color, package->err);
}

static bool add_color(ThreeMf *package, const XmlTag *tag, const char *attribute)
{
    Slice text = slice_trim(xml_attribute(tag, attribute));
    if (!mem_reserve(&package->colors, package->color_count + 1, package->err))
        return false;
    size_t digits = slice_take(&text, '#') ? strspn(text.at, "0123456789abcdefABCDEF") : 0;
    if (digits != slice_size(text) || (digits != 6 && digits != 8))
        return xml_fail(tag, package->err, "a colour must be #RRGGBB or #RRGGBBAA");
    unsigned long bits = strtoul(text.at, NULL, 16);
    bits = digits == 6 ? bits << 8 | 0xFF : bits;
    for (int i = 0; i < 4; i++)
        package->colors[package->color_count][i] = (uint8_t)(bits >> (24 - 8 * i));
    package->color_count++;
    current_resource(package)->color_count++;
    return true;
}

static bool add_vertex(ThreeMf *package, const XmlTag *tag)
{
    Model *meshes = &package->meshes;
    if (!mem_reserve(&meshes->points, meshes->point_count + 1, package->err))
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (!xml_numbers(tag, (char[]){(char)('x' + axis), 0}, true, 1, &meshes->points[meshes->point_count].at[axis],
                         package->err))
            return false;
    meshes->point_count++;
    current_resource(package)->point_count++;
    return true;
}

// A group that is not of plain colours, such as a texture's, gives none.
static bool color_triangle(ThreeMf *package, const XmlTag *tag, const uint32_t corners[3])
{
    ResourceKey key = {package->part, package->object_group};
    size_t first = package->object_color;
    if (!optional_count(tag, "pid", &key.id, package->err) || !optional_count(tag, "p1", &first, package->err))
        return false;
    const ThreeMfResource *group = find_resource(package, key);
    for (int i = 0; group && group->color_count && first != SIZE_MAX && i < 3; i++) {
        size_t color = first, point = current_resource(package)->first_point + corners[i];
        if (!optional_count(tag, (char[]){'p', (char)('1' + i), 0}, &color, package->err))
            return false;
        if (color >= group->color_count)
            return xml_fail(tag, package->err, "a triangle uses colour %zu, but its group has %zu, counted from 0",
                            color, group->color_count);
        if (!color_sums_add(&package->point_colors, point, package->colors[group->first_color + color], package->err))
            return false;
    }
    return true;
}

static bool add_triangle(ThreeMf *package, const XmlTag *tag)
{
    Model *meshes = &package->meshes;
    ThreeMfResource *object = current_resource(package);
    for (int i = 0; i < 3; i++) {
        size_t point;
        if (!xml_count(tag, (char[]){'v', (char)('1' + i), 0}, &point, package->err))
            return false;
        if (point >= object->point_count)
            return xml_fail(tag, package->err, "a triangle uses vertex %zu, but there are %zu, counted from 0", point,
                            object->point_count);
        if (!model_add_corner(meshes, (uint32_t)point, package->err))
            return false;
    }
    object->corner_count += 3;
    return !package->color_count || color_triangle(package, tag, &meshes->corner_points[meshes->corner_count - 3]);
}

// Lists the part for parsing, if it is new.
static bool find_part(ThreeMf *package, const char *path, size_t *out)
{
    Slice part;
    if (!reader_side_file(package->input, path, &part, package->err))
        return false;
    for (*out = 0; *out < package->part_count; ++*out)
        if (package->parts[*out].end == part.end)
            return true;
    if (package->part_count == THREEMF_MOST_PARTS)
        return error_set(package->err, ERROR_TOO_LARGE, "the model passes the limit of %d parts", THREEMF_MOST_PARTS);
    package->parts[package->part_count++] = part;
    return true;
}

static bool add_use(ThreeMf *package, const XmlTag *tag, ThreeMfResource *user)
{
    ObjectUse use = {.object.part = package->part, .tag = *tag};
    double numbers[12] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    Slice path = xml_attribute(tag, "path");
    if (user->use_count && user->first_use + user->use_count != package->use_count)
        return xml_fail(tag, package->err, "the model has two builds");
    if (!xml_count(tag, "objectid", &use.object.id, package->err) ||
        !xml_numbers(tag, "transform", false, 12, numbers, package->err) ||
        !(slice_is_empty(path) || find_part(package, path.at, &use.object.part)) ||
        !mem_reserve(&package->uses, package->use_count + 1, package->err))
        return false;
    memcpy(&use.transform, numbers, sizeof use.transform);
    user->first_use = package->use_count - user->use_count++;
    package->uses[package->use_count++] = use;
    return true;
}

static bool read_root(ThreeMf *package, const XmlTag *tag)
{
    Slice unit = xml_attribute(tag, "unit");
    if (!slice_is(tag->name, "model"))
        return xml_fail(tag, package->err, "a 3MF model's root is model, not %.*s", SLICE_SHOWN(tag->name));
    if (package->part == 0)
        package->metres_per_unit = slice_is_empty(unit) ? 1e-3 : metres_in_unit(unit);
    return package->metres_per_unit ||
           xml_fail(tag, package->err, "\"%.*s\" is not a unit, such as millimeter or inch", SLICE_SHOWN(unit));
}

static bool visit(void *context, const XmlPath *path)
{
    ThreeMf *package = context;
    const XmlTag *tag = &path->tags[path->depth];
    if (path->depth == 0)
        return read_root(package, tag);
    if (xml_is_at(path, "resources/object/mesh/triangles/triangle"))
        return add_triangle(package, tag);
    if (xml_is_at(path, "resources/object/mesh/vertices/vertex"))
        return add_vertex(package, tag);
    if (xml_is_at(path, "resources/object") || xml_is_at(path, "resources/basematerials") ||
        xml_is_at(path, "resources/colorgroup"))
        return add_resource(package, tag);
    if (xml_is_at(path, "resources/basematerials/base"))
        return add_color(package, tag, "displaycolor");
    if (xml_is_at(path, "resources/colorgroup/color"))
        return add_color(package, tag, "color");
    if (xml_is_at(path, "resources/object/components/component"))
        return add_use(package, tag, current_resource(package));
    if (xml_is_at(path, "build/item"))
        return package->part || add_use(package, tag, &package->build);
    if (xml_is_at(path, "resources/texture2dgroup"))
        notes_add(&package->notes, "the model's textures were not read");
    return !slice_is_any(tag->name, "beamlattice|booleanshape|displacementmesh|levelset") ||
           xml_fail(tag, package->err, "3MF's %.*s is not read; export the model as plain triangles",
                    SLICE_SHOWN(tag->name));
}

// Each object is measured once, so components that multiply cost nothing until their sum has been admitted.
static bool measure(ThreeMf *package, ThreeMfResource *object, int depth)
{
    int height = 1;
    double points = (double)object->point_count, corners = (double)object->corner_count;
    for (size_t i = 0; i < object->use_count; i++) {
        const ObjectUse *use = &package->uses[object->first_use + i];
        ThreeMfResource *used = find_resource(package, use->object);
        if (!used)
            return xml_fail(&use->tag, package->err, "there is no object with the id %zu", use->object.id);
        if (depth + MAX(used->height, 1) > THREEMF_MOST_NESTING)
            return xml_fail(&use->tag, package->err, "components hold themselves, or pass the limit of %d deep",
                            THREEMF_MOST_NESTING);
        if (!used->height && !measure(package, used, depth + 1))
            return false;
        height = MAX(height, used->height + 1);
        points += used->all_points;
        corners += used->all_corners;
    }
    object->height = height;
    object->all_points = corners ? MIN(points, 1e15) : 0;
    object->all_corners = MIN(corners, 1e15);
    return true;
}

static Vec3 transform_vector(const ThreeMfTransform *transform, Vec3 vector, Vec3 offset)
{
    for (int axis = 0; axis < 3; axis++)
        offset = vec3_add_scaled(offset, transform->rows[axis], vector.at[axis]);
    return offset;
}

// A mirror would turn the mesh inside out, so its triangles are wound the other way.
static bool place_mesh(const ThreeMf *package, const ThreeMfResource *object, const ThreeMfTransform *transform,
                       Model *out)
{
    const Vec3 *rows = transform->rows;
    bool mirrors = vec3_dot(vec3_cross(rows[0], rows[1]), rows[2]) < 0;
    for (size_t i = 0; i < object->corner_count; i++) {
        size_t corner = object->first_corner + (mirrors ? i - i % 3 + (3 - i % 3) % 3 : i);
        out->corner_points[out->corner_count++] = (uint32_t)out->point_count + package->meshes.corner_points[corner];
    }
    for (size_t i = object->first_point; i < object->first_point + object->point_count; i++, out->point_count++) {
        out->points[out->point_count] = transform_vector(transform, package->meshes.points[i], rows[3]);
        if (!model_point_is_valid(out->points[out->point_count]))
            return error_set(package->err, ERROR_UNREADABLE, "vertex %zu: " MODEL_BAD_POINT, i - object->first_point);
        if (out->colors)
            color_sums_mean(&package->point_colors, i, &out->colors[4 * out->point_count]);
    }
    return task_continue(package->err);
}

static bool place(const ThreeMf *package, const ThreeMfResource *object, const ThreeMfTransform *transform, Model *out)
{
    if (!object->all_corners)
        return true;
    bool ok = place_mesh(package, object, transform, out);
    for (size_t i = 0; ok && i < object->use_count; i++) {
        const ObjectUse *use = &package->uses[object->first_use + i];
        ThreeMfTransform both;
        for (int row = 0; row < 4; row++)
            both.rows[row] =
                transform_vector(transform, use->transform.rows[row], row == 3 ? transform->rows[3] : vec3_all(0));
        ok = place(package, find_resource(package, use->object), &both, out);
    }
    return ok;
}

static bool assemble(ThreeMf *package, Model *out)
{
    Error *err = package->err;
    if (!measure(package, &package->build, 0))
        return false;
    size_t points = (size_t)package->build.all_points, corners = (size_t)package->build.all_corners;
    if (!corners)
        return error_set(err, ERROR_UNREADABLE, "the model's build holds no triangle");
    *out = (Model){.face_count = corners / 3, .color_scale = UINT8_MAX};
    return model_admit(points, out->face_count, err) && mem_reserve(&out->points, points, err) &&
           mem_reserve(&out->corner_points, corners, err) &&
           (!package->point_colors.count || mem_reserve(&out->colors, 4 * points, err)) &&
           place(package, &package->build, &NO_TRANSFORM, out);
}

static bool parse_parts(ThreeMf *package)
{
    bool ok = true;
    for (; ok && package->part < package->part_count; package->part++) {
        Slice part = package->parts[package->part];
        Buffer records = {0};
        ok = xml_parse(part, "", &records, package->err) &&
             xml_visit(part, buffer_bytes(&records), visit, package, package->err);
        buffer_free(&records);
    }
    return ok;
}

static bool threemf_read(const ReaderInput *input, Asset *out, Error *err)
{
    ThreeMf package = {input, {input->file}, 1, .err = err};
    Model model = {0};
    bool ok = parse_parts(&package) && assemble(&package, &model) && model_to_asset(&model, out, err) &&
              asset_add_notes(out, &package.notes, err);
    out->space = (AssetSpace){.up = vec3(0, 0, 1), .front = vec3(0, -1, 0), package.metres_per_unit};
    model_free(&model);
    model_free(&package.meshes);
    index_map_free(&package.keys);
    mem_free(package.resources);
    mem_free(package.uses);
    mem_free(package.colors);
    mem_free(package.point_colors.points);
    return ok;
}

static bool threemf_recognises(Slice file)
{
    return xml_has_root(file, "model") && slice_contains(slice_head(file, READER_SNIFF_BYTES), "/3dmanufacturing/");
}

const Reader threemf_reader = {.extensions = "model|3mf", .recognises = threemf_recognises, .read_asset = threemf_read};
