// Also the public functions that need no context.
#include "library/results.h"

#include <locale.h>

#include "base/version.h"
#include "formats/gather.h"
#include "kinds/kind.h"
#include "wire/message.h"

bool export_error(const Error *err, isoforge_error *out)
{
    static const isoforge_status statuses[ERROR_INTERNAL + 1] = {
        [ERROR_INVALID] = ISOFORGE_INVALID,       [ERROR_NOT_FOUND] = ISOFORGE_NOT_FOUND,
        [ERROR_UNREADABLE] = ISOFORGE_UNREADABLE, [ERROR_TOO_LARGE] = ISOFORGE_TOO_LARGE,
        [ERROR_NO_MEMORY] = ISOFORGE_NO_MEMORY,   [ERROR_BUSY] = ISOFORGE_NO_MEMORY,
        [ERROR_CANCELED] = ISOFORGE_CANCELED,     [ERROR_UNAVAILABLE] = ISOFORGE_UNAVAILABLE,
    };
    _Static_assert(sizeof out->param == sizeof err->param && sizeof out->message == sizeof err->detail, "copied whole");
    out->status = statuses[err->kind] ? statuses[err->kind] : ISOFORGE_INTERNAL;
    memcpy(out->param, err->param, sizeof out->param);
    memcpy(out->message, err->detail, sizeof out->message);
    return false;
}

static isoforge_mesh export_mesh(const Mesh *mesh)
{
    return (isoforge_mesh){.vertex_count = mesh->vertex_count,
                           .triangle_count = mesh->triangle_count,
                           .positions = mem_retain(mesh->positions),
                           .normals = mem_retain(mesh->normals),
                           .indices = mem_retain(mesh->indices),
                           .colors = mem_retain(mesh_colors(mesh)),
                           .uvs = mem_retain(mesh_uvs(mesh)),
                           .origin = {mesh->origin.x, mesh->origin.y, mesh->origin.z}};
}

// The points come first among the vertices, so the arrays of positions and colours serve as they are.
static bool weld(const Mesh *mesh, isoforge_mesh *out, Error *err)
{
    mem_free(out->normals);
    mem_free(out->indices);
    mem_free(out->uvs);
    out->uvs = NULL;
    out->vertex_count = mesh_point_count(mesh);
    out->normals = mesh_point_normals(mesh, err);
    out->indices = out->normals ? mem_alloc(out->triangle_count, sizeof(uint32_t[3]), err) : NULL;
    for (size_t i = 0; out->indices && i < 3 * out->triangle_count; i++)
        out->indices[i] = mesh_point_of(mesh, mesh->indices[i]);
    return out->indices != NULL;
}

bool export_frame(Frame *frame, const isoforge_request *request, isoforge_result *out, Error *err)
{
    const Image *image = &frame->image;
    if (request->parts & FRAME_MESH)
        out->mesh = export_mesh(&frame->mesh);
    out->image = (isoforge_image){image->width, image->height, mem_retain(image->pixels), mem_retain(image->depth)};
    bool ok = !(request->welded && out->mesh.indices && frame->mesh.split_count) || weld(&frame->mesh, &out->mesh, err);
    frame_free(frame);

    // The caller may change the arrays, so those that a cache holds too are copied.
    isoforge_mesh *mesh = &out->mesh;
    void *arrays[] = {&mesh->positions, &mesh->normals,     &mesh->indices,   &mesh->colors,
                      &mesh->uvs,       &out->image.pixels, &out->image.depth};
    for (size_t i = 0; ok && i < COUNT_OF(arrays); i++)
        ok = mem_unshare(arrays[i], err);
    return ok;
}

bool export_notes(const Notes *notes, isoforge_result *out, Error *err)
{
    Buffer text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < notes->count; i++)
        ok = buffer_print(&text, err, "%s\n", notes->text[i]);
    out->notes = (char *)text.data;
    return ok;
}

void isoforge_free(void *array)
{
    mem_free(array);
}

void isoforge_mesh_free(isoforge_mesh *mesh)
{
    mem_free(mesh->positions);
    mem_free(mesh->normals);
    mem_free(mesh->indices);
    mem_free(mesh->colors);
    mem_free(mesh->uvs);
    *mesh = (isoforge_mesh){0};
}

void isoforge_result_free(isoforge_result *result)
{
    isoforge_mesh_free(&result->mesh);
    mem_free(result->image.pixels);
    mem_free(result->image.depth);
    mem_free(result->file);
    mem_free(result->hits);
    mem_free(result->notes);
    *result = (isoforge_result){0};
}

const char *isoforge_version(void)
{
    return ISOFORGE_VERSION;
}

char *isoforge_describe(isoforge_error *error)
{
    Error err;
    Buffer text = {0};
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = uselocale(plain);
    cJSON *json = kinds_describe();
    if (!json_print(json, &text, &err)) {
        buffer_free(&text);
        export_error(&err, error);
    }
    cJSON_Delete(json);
    uselocale(callers);
    freelocale(plain);
    return (char *)text.data;
}

bool isoforge_bundle(const char *path, uint8_t **zip, size_t *size, isoforge_error *error)
{
    Error err;
    Gathered gathered;
    Bytes packed = {0};
    bool ok = gather_open(path, &gathered, &err) && (gathered.count == 1 || gather_pack(&gathered, &packed, &err));
    *zip = ok ? mem_retain(gathered.zip.data) : NULL;
    *size = packed.size;
    gather_close(&gathered);
    return ok || export_error(&err, error);
}

bool isoforge_decode(const void *bytes, size_t size, isoforge_message *message, isoforge_error *error)
{
    _Static_assert((int)ISOFORGE_PAYLOAD_JPEG == PAYLOAD_JPEG, "both are the numbers on the wire");
    *message = (isoforge_message){0};
    Error err;
    WireMessage read;
    if (!wire_read((Bytes){bytes, size}, &read, &err))
        return export_error(&err, error);
    *message = (isoforge_message){.payload = (isoforge_payload)read.header.payload,
                                  .level = read.header.level,
                                  .sequence = read.header.sequence,
                                  .time = read.header.time,
                                  .mesh = export_mesh(&read.mesh),
                                  .jpeg = read.jpeg.data,
                                  .jpeg_size = read.jpeg.size};
    mesh_free(&read.mesh);
    return true;
}
