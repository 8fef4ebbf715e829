#include "formats/texture_array.h"

#include "base/compute.h"
#include "formats/asset.h"

// Small textures are enlarged this much, so that those that are not to be filtered keep their edges.
enum { LEAST_SIDE = 256 };

// A pixel of a layer averages this many of the image's along each side, at most.
enum { MOST_TAPS = 4 };

static F32x4 raster_pixel(const Raster *image, const SrgbTables *tables, int x, int y)
{
    size_t first = ((size_t)y * (size_t)image->width + (size_t)x) * (size_t)image->channels;
    uint8_t bytes[3];
    for (int channel = 0; channel < 3; channel++) {
        size_t at = first + (image->channels < 3 ? 0 : (size_t)channel);
        bytes[channel] = image->type == SCALAR_UINT16 ? ((const uint16_t *)image->pixels)[at] >> 8
                                                      : ((const uint8_t *)image->pixels)[at];
    }
    return color_to_linear(tables, (Color){bytes[0], bytes[1], bytes[2], 255});
}

static int wrap_index(int index, int size, uint32_t wrap)
{
    if (index >= 0 && index < size)
        return index;
    if (wrap == WRAP_CLAMP)
        return CLAMP(index, 0, size - 1);
    int period = wrap == WRAP_MIRROR ? 2 * size : size, within = (index + period) % period;
    return within < size ? within : period - 1 - within;
}

typedef struct Resampling {
    const Raster *image;
    const Texture *texture;
    int side;
    Color *layer;
} Resampling;

// `place` is in the image's pixels.
static F32x4 filtered(const Resampling *job, const SrgbTables *tables, const float place[2])
{
    const int sizes[2] = {job->image->width, job->image->height};
    int at[2][2];
    float shares[2];
    for (int axis = 0; axis < 2; axis++) {
        float from_centre = job->texture->magnification == FILTER_NEAREST ? floorf(place[axis]) : place[axis] - 0.5f;
        shares[axis] = from_centre - floorf(from_centre);
        for (int i = 0; i < 2; i++)
            at[axis][i] = wrap_index((int)floorf(from_centre) + i, sizes[axis], job->texture->wraps[axis]);
    }
    F32x4 sum = {0};
    for (int i = 0; i < 4; i++) {
        float weight = (i % 2 ? shares[0] : 1 - shares[0]) * (i / 2 ? shares[1] : 1 - shares[1]);
        if (weight > 0)
            sum += weight * raster_pixel(job->image, tables, at[0][i % 2], at[1][i / 2]);
    }
    return sum;
}

// In the image's pixels. A mirrored texture goes into its layer twice.
static int span_of(const Raster *image, const Texture *texture, int axis)
{
    return (axis ? image->height : image->width) * (texture->wraps[axis] == WRAP_MIRROR ? 2 : 1);
}

static bool resample_row(void *context, Step step)
{
    const Resampling *job = context;
    const SrgbTables *tables = srgb_tables();
    float scales[2];
    int taps[2];
    for (int axis = 0; axis < 2; axis++) {
        scales[axis] = (float)span_of(job->image, job->texture, axis) / (float)job->side;
        taps[axis] = MIN((int)ceilf(scales[axis]), MOST_TAPS);
    }
    for (int x = 0; x < job->side; x++) {
        F32x4 sum = {0};
        for (int j = 0; j < taps[1]; j++)
            for (int i = 0; i < taps[0]; i++)
                sum += filtered(job, tables,
                                (float[]){((float)x + ((float)i + 0.5f) / (float)taps[0]) * scales[0],
                                          ((float)step.index + ((float)j + 0.5f) / (float)taps[1]) * scales[1]});
        job->layer[step.index * (size_t)job->side + (size_t)x] =
            color_from_linear(tables, sum / (float)(taps[0] * taps[1]));
    }
    return true;
}

// Each texture is first made a square of its own size, as the array's side is not known until all have been seen.
typedef struct DecodedTexture {
    uint32_t number;
    Raster square;
} DecodedTexture;

static bool resample(const Raster *image, const Texture *texture, int side, Color *out, Error *err)
{
    return parallel_for((size_t)side, resample_row, &(Resampling){image, texture, side, out}, err);
}

static bool decode(const Appearance *appearance, int most_side, DecodedTexture *out, Notes *notes, Error *err)
{
    const Texture *texture = &appearance->textures[out->number];
    if (appearance->images[texture->image].codec > CODEC_JPEG) {
        notes_add(notes, "WebP and KTX2 textures are kept in files, but count as white in pictures and field morphs");
        return true;
    }
    Asset asset;
    if (!asset_read("", appearance_image(appearance, texture->image), &asset, err)) {
        bool is_images_fault = err->kind == ERROR_UNREADABLE || err->kind == ERROR_TOO_LARGE;
        if (is_images_fault)
            notes_add(notes, "a texture counts as white in pictures and field morphs: %.150s", err->detail);
        return is_images_fault;
    }
    int side = LEAST_SIDE;
    while (side < MIN(MAX(span_of(&asset.image, texture, 0), span_of(&asset.image, texture, 1)), most_side))
        side *= 2;
    out->square = (Raster){side, side, 4, SCALAR_UINT8, mem_alloc((size_t)side * (size_t)side, sizeof(Color), err)};
    bool ok = out->square.pixels && resample(&asset.image, texture, side, out->square.pixels, err);
    asset_free(&asset);
    return ok;
}

static size_t list_textures(const Mesh *mesh, DecodedTexture textures[TEXTURE_MOST_LAYERS], Notes *notes)
{
    size_t count = 0;
    for (const MeshPart *part = mesh->parts; part < mesh->parts + mesh->part_count; part++) {
        uint32_t number = part->material ? mesh_part_material(mesh, part)->base_texture : NO_TEXTURE;
        size_t known = 0;
        while (known < count && textures[known].number != number)
            known++;
        if (number == NO_TEXTURE || known < count)
            continue;
        if (count < TEXTURE_MOST_LAYERS)
            textures[count++] = (DecodedTexture){.number = number};
        else
            notes_add(notes, "textures past the first %d count as white in pictures and field morphs",
                      TEXTURE_MOST_LAYERS);
    }
    return count;
}

static bool stack_layers(const DecodedTexture *textures, size_t count, Mesh *mesh, Error *err)
{
    int side = 0, layer_count = 0;
    for (size_t i = 0; i < count; i++) {
        side = MAX(side, textures[i].square.width);
        layer_count += textures[i].square.pixels != NULL;
    }
    if (!layer_count)
        return true;
    TextureArray *array = mesh->textures = texture_array_alloc(side, layer_count, mesh->appearance->texture_count, err);
    if (!array)
        return false;
    memset(array->layers, 0, mesh->appearance->texture_count * sizeof *array->layers);
    for (size_t i = 0, layer = 0, area = (size_t)side * (size_t)side; i < count; i++) {
        const Raster *square = &textures[i].square;
        if (!square->pixels)
            continue;
        Texture repeating = {.magnification = mesh->appearance->textures[textures[i].number].magnification};
        if (square->width == side)
            memcpy(array->pixels + layer * area, square->pixels, area * sizeof(Color));
        else if (!resample(square, &repeating, side, array->pixels + layer * area, err))
            return false;
        array->layers[textures[i].number] = (int)++layer;
    }
    texture_array_make_mipmaps(array);
    return true;
}

bool mesh_decode_textures(Mesh *mesh, Notes *notes, Error *err)
{
    DecodedTexture textures[TEXTURE_MOST_LAYERS];
    size_t count = mesh->appearance && mesh_uvs(mesh) ? list_textures(mesh, textures, notes) : 0;
    int most_side = TEXTURE_MOST_SIDE;
    while (count * (size_t)most_side * (size_t)most_side * sizeof(Color) > TEXTURE_ARRAY_BYTES)
        most_side /= 2;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = decode(mesh->appearance, most_side, &textures[i], notes, err);
    ok = ok && stack_layers(textures, count, mesh, err);
    for (size_t i = 0; i < count; i++)
        mem_free(textures[i].square.pixels);
    return ok;
}
