// PLY, text or binary: a mesh if it has faces, and else particles.
#include "formats/read/face_colors.h"
#include "formats/read/ply_header.h"
#include "formats/read/points.h"
#include "formats/read/reader.h"
#include "formats/read/roles.h"
#include "formats/spans.h"

typedef struct Ply {
    Values *values;
    const PlyElement *vertices, *faces;
    const PlyProperty *index_list, *uv_list; // Of the faces.
    const PlyProperty *channels[4];          // Their colour's, unless the vertices have one. Alpha may be NULL alone.
    ColorSums *face_colors;
    Model *model;
    Error *err;
} Ply;

static bool at_line_end(const Values *values)
{
    Slice rest = values->rest;
    while (!slice_is_empty(rest) && *rest.at != '\n' && is_blank(*rest.at))
        rest.at++;
    return slice_is_empty(rest) || *rest.at == '\n';
}

// Without this check, one stray or missing number would shift all that follow.
static bool end_row(const Ply *ply, size_t row)
{
    if (ply->values->encoding == ENCODING_TEXT && !at_line_end(ply->values))
        return values_fail(ply->values, ply->err, "the numbers here do not match the header's properties and counts");
    return row % SPAN_ITEMS || task_continue(ply->err);
}

static bool read_whole(const Ply *ply, Scalar type, double bound, const char *problem, uint32_t *out)
{
    double value;
    if (!values_next(ply->values, type, &value, ply->err))
        return false;
    *out = value >= 0 && value < bound ? (uint32_t)value : 0;
    return (*out == value && value < bound) || values_fail(ply->values, ply->err, problem);
}

static bool read_length(const Ply *ply, const PlyProperty *list, uint32_t *out)
{
    return read_whole(ply, list->length_type, INT32_MAX, "a list's length is not a count", out);
}

// Some exporters declare a list after a row's other numbers, and never write it.
static bool skip_property(const Ply *ply, const PlyElement *element, const PlyProperty *property)
{
    uint32_t length = 1;
    if (property->is_list && property > element->properties && ply->values->encoding == ENCODING_TEXT &&
        at_line_end(ply->values))
        return true;
    return (!property->is_list || read_length(ply, property, &length)) &&
           values_skip(ply->values, property->type, length, ply->err);
}

static bool skip_element(const Ply *ply, const PlyElement *element)
{
    for (size_t row = 0; element->property_count && row < element->count; row++) {
        for (size_t i = 0; i < element->property_count; i++)
            if (!skip_property(ply, element, &element->properties[i]))
                return false;
        if (!end_row(ply, row))
            return false;
    }
    return true;
}

static ValueRole role_in_column(const RoleColumns *found, unsigned roles, size_t column)
{
    ValueRole role = 0;
    while (role < ROLE_NONE && !(roles & 1u << role && found->columns[role] == column))
        role++;
    return role;
}

// Where a vertex's property goes: to its role, or else to an array, or else nowhere.
typedef struct PropertyUse {
    ValueRole role;
    const ParticleArray *array;
} PropertyUse;

typedef struct VertexRows {
    const Ply *ply;
    const PropertyUse *uses;
    unsigned roles;
} VertexRows;

static bool read_vertex_property(const Ply *ply, const PlyElement *element, size_t index, PropertyUse use, size_t row,
                                 double numbers[ROLE_NONE])
{
    const PlyProperty *property = &element->properties[index];
    if (use.role != ROLE_NONE)
        return values_next(ply->values, property->type, &numbers[use.role], ply->err);
    if (!use.array)
        return skip_property(ply, element, property);
    if (ply->values->encoding != ENCODING_TEXT) {
        const char *from = ply->values->rest.at;
        if (!values_skip(ply->values, property->type, 1, ply->err))
            return false;
        points_copy_tuples(use.array, (Span){.first = row, .end = row + 1}, from, 0, ply->values->encoding);
        return true;
    }
    Slice word = slice_word(&ply->values->rest);
    double number;
    points_store(use.array, row, slice_number(word, &number) ? number : NAN);
    return !slice_is_empty(word) || slice_fail_early(ply->values->file, ply->err);
}

static bool read_vertex_rows(void *context, Values *values, Span span)
{
    const VertexRows *rows = context;
    const PlyElement *element = rows->ply->vertices;
    const Ply *ply = &(Ply){.values = values, .model = rows->ply->model, .err = span.err};
    for (size_t row = span.first; row < span.end; row++) {
        double numbers[ROLE_NONE];
        for (size_t i = 0; i < element->property_count; i++)
            if (!read_vertex_property(ply, element, i, rows->uses[i], row, numbers))
                return false;
        const char *problem = model_set_point(ply->model, row, rows->roles, numbers);
        if (problem)
            return values_fail(ply->values, ply->err, problem);
        if (!end_row(ply, row))
            return false;
    }
    return true;
}

static bool copy_binary_arrays(void *context, Values *values, Span span)
{
    const VertexRows *rows = context;
    const PlyElement *element = rows->ply->vertices;
    const char *from = values->rest.at;
    for (size_t i = 0; i < element->property_count; from += scalar_size(element->properties[i++].type))
        if (rows->uses[i].array)
            points_copy_tuples(rows->uses[i].array, span, from, element->least_size, values->encoding);
    return true;
}

static bool read_binary_vertex_rows(VertexRows rows)
{
    const Ply *ply = rows.ply;
    PointLayout layout = {0};
    for (size_t i = 0; i < ply->vertices->property_count; i++) {
        Scalar type = ply->vertices->properties[i].type;
        if (rows.uses[i].role != ROLE_NONE)
            layout.fields[layout.field_count++] = (struct PointField){rows.uses[i].role, type, layout.row_size};
        layout.row_size += scalar_size(type);
    }
    Values start = *ply->values;
    Rows arrays = {ply->vertices->count, layout.row_size, 0, copy_binary_arrays, &rows};
    bool has_arrays = ply->model->columns.count > layout.field_count;
    return points_read(ply->values, &layout, ply->model, ply->err) &&
           (!has_arrays || values_read_rows(&start, arrays, ply->err));
}

// Rows with a list have no fixed length, so they are read in turn.
static bool read_all_vertex_rows(VertexRows rows)
{
    const Ply *ply = rows.ply;
    const PlyElement *element = ply->vertices;
    if (element->list_count)
        return read_vertex_rows(&rows, ply->values, (Span){.end = element->count, .err = ply->err});
    if (ply->values->encoding != ENCODING_TEXT)
        return read_binary_vertex_rows(rows);
    return values_read_rows(ply->values, (Rows){element->count, 0, element->property_count, read_vertex_rows, &rows},
                            ply->err);
}

static unsigned roles_of(const PlyElement *element, RoleColumns *found)
{
    *found = (RoleColumns){0};
    for (size_t i = 0; i < element->property_count; i++)
        if (!element->properties[i].is_list)
            roles_offer(found, element->properties[i].name, i);
    return roles_found(found);
}

// Of particles only the position is placed here: their other properties become arrays.
static unsigned find_roles(const Ply *ply, PropertyUse *uses)
{
    const PlyElement *element = ply->vertices;
    RoleColumns found;
    unsigned of_meshes = ROLES_NORMAL | ROLES_RGBA | (ply->uv_list ? 0 : ROLES_UV);
    unsigned roles = roles_of(element, &found) & (ROLES_POSITION | (ply->faces ? of_meshes : 0));
    for (size_t i = 0; i < element->property_count; i++)
        uses[i] = (PropertyUse){role_in_column(&found, roles, i), NULL};
    if (roles & ROLES_COLOR)
        ply->model->color_scale = scalar_color_scale(element->properties[found.columns[ROLE_RED]].type);
    return roles;
}

static bool add_arrays(const Ply *ply, PropertyUse *uses)
{
    Model *model = ply->model;
    if (!mem_reserve(&model->columns.arrays, ply->vertices->property_count, ply->err)) // So that none moves.
        return false;
    for (size_t i = 0; i < ply->vertices->property_count; i++) {
        const PlyProperty *property = &ply->vertices->properties[i];
        if (uses[i].role != ROLE_NONE) {
            if (!model_name_position(model, property->name, uses[i].role, 1, ply->err))
                return false;
        } else if (!property->is_list) {
            Scalar type = points_held_type(ply->values, property->type);
            ParticleArray *array = model_add_array(model, property->name, type, 1, ply->err);
            if (!array)
                return false;
            array->color_scale = scalar_color_scale(property->type);
            uses[i].array = array;
        }
    }
    return true;
}

static bool read_vertices(const Ply *ply)
{
    PropertyUse *uses = mem_alloc(ply->vertices->property_count, sizeof *uses, ply->err);
    if (!uses)
        return false;
    unsigned roles = find_roles(ply, uses);
    bool ok =
        ((roles & ROLES_POSITION) == ROLES_POSITION ||
         slice_fail(ply->values->file, ply->vertices->name.at, ply->err, "vertices need properties x, y and z")) &&
        model_alloc_points(ply->model, roles, ply->err) && (ply->faces || add_arrays(ply, uses)) &&
        read_all_vertex_rows((VertexRows){ply, uses, roles});
    mem_free(uses);
    return ok;
}

static bool read_index_list(const Ply *ply)
{
    uint32_t length, point;
    bool ok = read_length(ply, ply->index_list, &length);
    for (size_t i = 0; ok && i < length; i++)
        ok = read_whole(ply, ply->index_list->type, (double)ply->vertices->count,
                        "a face names a vertex that is not there", &point) &&
             model_add_corner(ply->model, point, ply->err);
    return ok;
}

static bool read_uv_list(const Ply *ply)
{
    Model *model = ply->model;
    uint32_t length;
    if (!read_length(ply, ply->uv_list, &length) ||
        !values_expect(ply->values, length, scalar_size(ply->uv_list->type), 1, ply->err) ||
        !mem_reserve(&model->uvs, 2 * model->uv_count + length, ply->err))
        return false;
    for (size_t i = 0; i < length; i++) {
        double value;
        if (!values_next(ply->values, ply->uv_list->type, &value, ply->err))
            return false;
        model->uvs[2 * model->uv_count + i] = (float)value;
    }
    model->uv_count += length / 2;
    return true;
}

// Gives the corners from `first_corner` on the UVs from `first_uv` on, as far as there are any.
static bool pair_uvs(Model *model, size_t first_corner, size_t first_uv, Error *err)
{
    if (!mem_reserve(&model->corner_uvs, model->corner_count, err))
        return false;
    for (size_t corner = first_corner, uv = first_uv; corner < model->corner_count; corner++, uv++)
        model->corner_uvs[corner] = uv < model->uv_count ? (uint32_t)uv : MODEL_NO_INDEX;
    return true;
}

static bool read_channel_or_skip(const Ply *ply, const PlyProperty *property, double color[4])
{
    for (int i = 0; i < 4; i++)
        if (property == ply->channels[i])
            return values_next(ply->values, property->type, &color[i], ply->err);
    return skip_property(ply, ply->faces, property);
}

static bool read_face_row(const Ply *ply)
{
    const PlyElement *element = ply->faces;
    size_t first_corner = ply->model->corner_count, first_uv = ply->model->uv_count;
    double color[4] = {NAN, NAN, NAN, NAN};
    for (const PlyProperty *next = element->properties; next < element->properties + element->property_count; next++)
        if (next == ply->index_list ? !read_index_list(ply)
            : next == ply->uv_list  ? !read_uv_list(ply)
                                    : !read_channel_or_skip(ply, next, color))
            return false;
    return (!ply->uv_list || pair_uvs(ply->model, first_corner, first_uv, ply->err)) &&
           (!ply->channels[0] || color_sums_add_face(ply->face_colors, ply->model, first_corner, color, ply->err)) &&
           model_end_face(ply->model, ply->err);
}

// Most files hold nothing but triangles. Their rows then have one length, and can be read in parallel.
typedef struct Triangles {
    const Ply *ply;
    size_t row_size, row_numbers;
    atomic_bool misfit; // Some row is no valid triangle, so the slow way must find out what it is.
} Triangles;

static bool read_binary_triangles(void *context, Values *values, Span span)
{
    Triangles *triangles = context;
    const Values own = *values;
    uint32_t *corners = triangles->ply->model->corner_points, highest = 0;
    const char *row = own.rest.at;
    bool fits = true;
    for (size_t face = span.first; face < span.end; face++, row += triangles->row_size) {
        fits &= *row == 3;
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t point = (uint32_t)scalar_bits(row + 1 + 4 * corner, 4, own.encoding);
            corners[3 * face + corner] = point;
            highest = MAX(highest, point);
        }
    }
    values->rest.at = row;
    if (!fits || highest >= triangles->ply->vertices->count)
        triangles->misfit = true;
    return true;
}

static bool read_text_triangles(void *context, Values *values, Span span)
{
    Triangles *triangles = context;
    uint32_t *corners = triangles->ply->model->corner_points;
    bool fits = !triangles->misfit;
    for (size_t face = span.first, number; fits && face < span.end; face++) {
        fits = slice_count(slice_word(&values->rest), &number) && number == 3;
        for (size_t corner = 0; corner < 3; corner++) {
            fits &= slice_count(slice_word(&values->rest), &number) && number < triangles->ply->vertices->count;
            corners[3 * face + corner] = (uint32_t)number;
        }
        fits &= slice_skip_words(&values->rest, triangles->row_numbers - 4) && at_line_end(values);
    }
    if (!fits)
        triangles->misfit = true;
    return true;
}

static bool could_be_triangles(const Ply *ply, Rows rows)
{
    const PlyProperty *list = ply->index_list;
    bool plain_types =
        scalar_size(list->length_type) == 1 && scalar_size(list->type) == 4 && list->type != SCALAR_FLOAT;
    return !ply->channels[0] && ply->faces->list_count == 1 && list == ply->faces->properties &&
           (plain_types || ply->values->encoding == ENCODING_TEXT) &&
           values_expect(ply->values, rows.count, rows.size, rows.numbers, &(Error){0});
}

static bool read_faces(const Ply *ply)
{
    const PlyElement *faces = ply->faces;
    Triangles triangles = {ply, faces->least_size + 12, faces->property_count + 3, false};
    Values after = *ply->values;
    Rows rows = {faces->count, triangles.row_size, triangles.row_numbers,
                 after.encoding == ENCODING_TEXT ? read_text_triangles : read_binary_triangles, &triangles};
    triangles.misfit = !could_be_triangles(ply, rows);
    if (!triangles.misfit && !(mem_reserve(&ply->model->corner_points, 3 * faces->count, ply->err) &&
                               values_read_rows(&after, rows, ply->err)))
        return false;
    if (!triangles.misfit) {
        ply->model->face_count = faces->count;
        ply->model->corner_count = 3 * faces->count;
        *ply->values = after;
        return true;
    }
    for (size_t row = 0; row < faces->count; row++)
        if (!read_face_row(ply) || !end_row(ply, row))
            return false;
    return true;
}

static const PlyElement *find_element(const PlyHeader *header, const char *names)
{
    for (size_t i = 0; i < header->element_count; i++)
        if (slice_is_any(header->elements[i].name, names))
            return &header->elements[i];
    return NULL;
}

static const PlyProperty *find_list(const PlyElement *element, const char *names)
{
    for (size_t i = 0; element && i < element->property_count; i++)
        if (element->properties[i].is_list && slice_is_any(element->properties[i].name, names))
            return &element->properties[i];
    return NULL;
}

static void plan_face_colors(Ply *ply)
{
    if (!ply->faces || roles_of(ply->vertices, &(RoleColumns){0}) & ROLES_COLOR)
        return;
    RoleColumns found;
    unsigned roles = roles_of(ply->faces, &found);
    if ((roles & ROLES_COLOR) != ROLES_COLOR)
        return;
    for (int i = 0; i < 4; i++)
        if (roles & 1u << (ROLE_RED + i))
            ply->channels[i] = &ply->faces->properties[found.columns[ROLE_RED + i]];
    ply->model->color_scale = scalar_color_scale(ply->channels[0]->type);
}

static bool plan(const PlyHeader *header, Ply *ply)
{
    Slice file = header->body.file;
    const PlyElement *faces = find_element(header, "face"), *strips = find_element(header, "tristrips");
    ply->vertices = find_element(header, "vertex|particle|point");
    ply->faces = faces && faces->count ? faces : NULL;
    ply->index_list = find_list(ply->faces, "vertex_indices|vertex_index");
    ply->uv_list = find_list(ply->faces, "texcoord");
    if (!ply->vertices)
        return slice_fail(file, file.at, ply->err, "the header has no \"element vertex\"");
    if (strips && strips->count)
        return slice_fail(file, strips->name.at, ply->err, "triangle strips are not read; save the mesh with faces");
    if (ply->faces && !ply->index_list)
        return slice_fail(file, faces->name.at, ply->err, "faces need a list named vertex_indices");
    plan_face_colors(ply);
    ply->model->point_count = ply->vertices->count;
    return model_admit(ply->vertices->count, ply->faces ? faces->count : 0, ply->err);
}

static bool read_body(const PlyHeader *header, const Ply *ply)
{
    const PlyElement *last = ply->faces ? MAX(ply->faces, ply->vertices) : ply->vertices;
    for (const PlyElement *element = header->elements; element <= last; element++) {
        size_t numbers = element->property_count - element->list_count;
        if (!values_expect(ply->values, element->count, element->least_size, numbers, ply->err))
            return false;
        if (element == ply->vertices ? !read_vertices(ply)
            : element == ply->faces  ? !read_faces(ply)
                                     : !skip_element(ply, element))
            return false;
    }
    return true;
}

static bool ply_read(Slice file, Model *out, Error *err)
{
    PlyHeader header;
    ColorSums face_colors = {0};
    Ply ply = {.values = &header.body, .face_colors = &face_colors, .model = out, .err = err};
    bool ok = ply_header_read(file, &header, err) && plan(&header, &ply) && read_body(&header, &ply) &&
              color_sums_apply(&face_colors, out, err);
    mem_free(face_colors.points);
    ply_header_free(&header);
    return ok;
}

static bool ply_recognises(Slice file)
{
    Slice head = slice_head(file, KIB);
    return slice_is(slice_word(&head), "ply") && slice_is_any(slice_word(&head), "format|comment");
}

const Reader ply_reader = {.extensions = "ply", .recognises = ply_recognises, .read_model = ply_read};
