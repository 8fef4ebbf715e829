#include "formats/asset.h"
#include "formats/read/model_asset.h"

#include <iconv.h>
#include <stdio.h>

#include "base/text.h"
#include "formats/read/foreign.h"
#include "formats/read/readers.h"

const char *const asset_type_names[] = {"mesh", "particles", "volume", "image", NULL};

// Those with the surest signs come first.
static const Reader *const readers[] = {
    &nrrd_reader, &npy_reader, &nifti_reader,   &metaimage_reader, &image_reader, &ply_reader,
    &bgeo_reader, &vtk_reader, &vtk_xml_reader, &threemf_reader,   &glb_reader,   &fbx_reader,
    &stl_reader,  &off_reader, &collada_reader, &gltf_reader,      &obj_reader,   &table_reader,
};

Slice name_extension(const char *name)
{
    const char *end = name + strlen(name), *dot = strrchr(path_last_part(name), '.');
    return (Slice){dot ? dot + 1 : end, end};
}

void name_without_gz(const char *name, char out[BUNDLE_NAME_BYTES])
{
    size_t length = strlen(name) - (slice_is(name_extension(name), "gz") ? strlen(".gz") : 0);
    snprintf(out, BUNDLE_NAME_BYTES, "%.*s", (int)length, name);
}

// Raw heights have no header, so their first bytes may look like anything.
static bool is_headerless(const char *name)
{
    return slice_is_any(name_extension(name), r16_reader.extensions);
}

ReaderChoice readers_choose(const char *name, Slice file)
{
    if (is_headerless(name))
        return (ReaderChoice){&r16_reader, .is_sure = true};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->recognises && readers[i]->recognises(file))
            return (ReaderChoice){readers[i], .is_sure = true};
    const char *advice = foreign_advice(name_extension(name), file);
    if (advice)
        return (ReaderChoice){.advice = advice};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (slice_is_any(name_extension(name), readers[i]->extensions))
            return (ReaderChoice){readers[i], .is_sure = true};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i]->resembles && readers[i]->resembles(file))
            return (ReaderChoice){.reader = readers[i]};
    return (ReaderChoice){0};
}

static bool decode_utf16(Slice *file, Buffer *decoded, Error *err)
{
    size_t unread = slice_size(*file), room = unread / 2 * 3;
    char *from = (char *)file->at, *to = (char *)buffer_room(decoded, room, err);
    if (!to)
        return false;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return error_from_errno(err, "reading UTF-16");
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    if (unread)
        return error_set(err, ERROR_UNREADABLE, "byte %zu: this is not valid UTF-16", slice_size(*file) - unread);
    *file = (Slice){(char *)decoded->data, to};
    return true;
}

static bool replace_carriage_returns(Slice *file, Buffer *decoded, Error *err)
{
    if (!decoded->data && !buffer_append(decoded, file->at, slice_size(*file), err))
        return false;
    char *text = (char *)decoded->data;
    *file = (Slice){text, text + slice_size(*file)};
    for (char *at = text; at < file->end; at++)
        *at = *at == '\r' ? '\n' : *at;
    return true;
}

// Leaves `file` as readers expect text: a byte per letter, no byte-order mark, and a line feed at each line's end.
static bool decode_text(Slice *file, Buffer *decoded, Error *err)
{
    if (stl_reader.recognises(*file) && !reader_sees_text(*file))
        return true; // A binary STL may start with any bytes at all.
    if (slice_starts(*file, "\xEF\xBB\xBF"))
        file->at += 3;
    else if ((slice_starts(*file, "\xFF\xFE") || slice_starts(*file, "\xFE\xFF")) && !decode_utf16(file, decoded, err))
        return false;
    Slice head = slice_head(*file, READER_SNIFF_BYTES);
    if (slice_has(head, '\r') && !slice_has(head, '\n') && !slice_has(head, '\0'))
        return replace_carriage_returns(file, decoded, err);
    return true;
}

static bool refuse_unknown(Error *err)
{
    return error_set(err, ERROR_UNREADABLE,
                     "byte 0: the format is not recognised; meshes may be OBJ, PLY, STL, glTF, GLB, FBX, Collada, VTK, "
                     "OFF or 3MF, particles CSV, XYZ, LAMMPS, PLY, VTK, BGEO or NumPy, volumes NRRD, NIfTI, MetaImage, "
                     "VTK, NumPy or TIFF, and images PNG, JPEG, TIFF or .r16");
}

static bool read_decoded(const ReaderInput *input, Asset *out, Error *err)
{
    Slice file = input->file;
    ReaderChoice choice = readers_choose(input->name, file);
    const Reader *reader = choice.reader;
    if (!reader)
        return choice.advice ? error_set(err, ERROR_UNREADABLE, "%s", choice.advice) : refuse_unknown(err);
    if (reader->read_asset)
        return reader->read_asset(input, out, err);
    Model model = {0};
    bool ok = reader->read_model(file, &model, err) && model_to_asset(&model, out, err);
    model_free(&model);
    return ok;
}

static void name_after_file(Asset *asset, const char *path)
{
    const char *name = path_last_part(path), *dot = strrchr(name, '.');
    snprintf(asset->name, sizeof asset->name, "%.*s", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
    text_make_printable(asset->name);
}

bool readers_read(ReaderInput input, Asset *out, Error *err)
{
    name_after_file(out, input.name);
    Buffer decoded = {0};
    bool ok = is_headerless(input.name) || decode_text(&input.file, &decoded, err);
    input.may_borrow &= !decoded.data;
    ok = ok && read_decoded(&input, out, err);
    buffer_free(&decoded);
    return ok;
}

bool asset_add_frame(Asset *asset, Asset *frame, Error *err)
{
    AssetSummary *summary = &asset->summary;
    bool is_first =
        !asset->mesh.positions && !asset->particles.positions && !asset->volume.data && !asset->image.pixels;
    assert(!frame->later_frames && (is_first || frame->summary.type == summary->type));
    size_t list_bytes = mem_size(asset->later_frames);
    if (is_first) {
        *asset = *frame;
    } else if (mem_reserve(&asset->later_frames, summary->later_frames + 1, err)) {
        asset->later_frames[summary->later_frames++] = *frame;
        summary->loaded_bytes += frame->summary.loaded_bytes + mem_size(asset->later_frames) - list_bytes;
    } else {
        asset_free(frame);
        return false;
    }
    *frame = (Asset){0};
    return true;
}

void asset_free(Asset *asset)
{
    for (size_t i = 0; i < asset->summary.later_frames; i++)
        asset_free(&asset->later_frames[i]);
    mem_free(asset->later_frames);
    cJSON_Delete(asset->details);
    mesh_free(&asset->mesh);
    shape_keys_free(&asset->shape_keys);
    particles_free(&asset->particles);
    grid_free(&asset->volume);
    for (size_t i = 0; i < asset->later_layer_count; i++)
        grid_free(&asset->later_layers[i]);
    mem_free(asset->later_layers);
    mem_free(asset->labels);
    mem_free(asset->image.pixels);
    *asset = (Asset){0};
}

void asset_destroy(void *asset)
{
    asset_free(asset);
    mem_free(asset);
}
