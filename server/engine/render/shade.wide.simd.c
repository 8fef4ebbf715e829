// Deferred shading of a visibility buffer: the part of OpenGL's work that follows the depth test, and the counterpart
// of shaders/*.frag and shaders/maps.glsl. The shaders themselves are compiled as C, for a vector of pixels
// at a time: one block of the buffer, or two side by side.
#include "render/native_painter.h"

#include "geometry/materials.h"
#include "geometry/textures.h"
#include "geometry/triangle.h"
#include "render/material_lanes.h"

typedef struct Sight Sight;
typedef struct Pixel Pixel;
typedef struct Scatter Scatter;
typedef struct Scattered Scattered;
typedef struct Relief Relief;
typedef struct Bumps Bumps;
typedef struct Ground Ground;
typedef struct Immersion Immersion;
typedef struct LandPoint LandPoint;

// The shaders' uniforms and textures, for the band that this thread is shading.
static _Thread_local Stage stage;
static _Thread_local Cascades cascades;
static _Thread_local Float3 u_right, u_up, u_forward, u_place;
static _Thread_local Float2 u_lens;
static _Thread_local Float4 u_clip;
static _Thread_local float u_parallel;
static _Thread_local const NativeMaps *maps;

#include "shaders/sight.glsl"

// A texture's first column or row of `taps` about `place`, which is in texels, and how far the place is past that.
ALWAYS_INLINE I32xN first_tap(Real place, int size, int taps, Real *past)
{
    place = real_clamp(place - (float)(taps - 1) / 2, 0, (float)(size - taps));
    Real whole = real_floor(place);
    *past = place - whole;
    return f32xn_to_int(whole);
}

static Real shadow_map_lit(int map, Real x, Real y, Real depth)
{
    const NativeTexture *texture = &maps->shadows[map];
    Real right, up;
    I32xN first = first_tap(y, texture->height, 4, &up) * texture->width + first_tap(x, texture->width, 4, &right);
    const Real across[] = {1 - right, 2 - right, 1 + right, right}, upward[] = {1 - up, 2 - up, 1 + up, up};
    int32_t offsets[WIDE_LANES];
    i32xn_store(offsets, first * (int32_t)sizeof(float));
    depth = real_min(depth, real(1));
    Real lit = real(0);
    for (int row = 0; row < 4; row++) {
        I32xN texels[4];
        i32xn_gather_words((const char *)((const float *)texture->texels + row * texture->width), offsets, 4, texels);
        Real sum = real(0);
        for (int column = 0; column < 4; column++)
            sum += real_where(mask_not(is_less((Real)texels[column], depth)), across[column]);
        lit += sum * upward[row];
    }
    return lit * (1.0f / 16);
}

static Pixel mirrored_land(Real u, Real v)
{
    const NativeTexture *texture = &maps->mirror;
    Real channels[4] = {0};
    if (texture->texels && texture->width > 1 && texture->height > 1) {
        Real right, up;
        I32xN first = first_tap((0.5f + 0.5f * v) * (float)texture->height, texture->height, 2, &up) * texture->width +
                      first_tap((0.5f - 0.5f * u) * (float)texture->width, texture->width, 2, &right);
        for (int row = 0; row < 2; row++) {
            int32_t offsets[WIDE_LANES];
            I32xN texels[4];
            i32xn_store(offsets, (first + row * texture->width) * (int32_t)sizeof(Color));
            i32xn_gather_words(texture->texels, offsets, 2, texels);
            for (int i = 0; i < 4; i++)
                channels[i] += real_mix(f32xn_from_int(texels[0] >> 8 * i & 255),
                                        f32xn_from_int(texels[1] >> 8 * i & 255), right) *
                               (row ? up : 1 - up) * (1.0f / 255);
        }
    }
    return (Pixel){real3(channels[0], channels[1], channels[2]), channels[3]};
}

// From here on the compiler decides what to inline, as the functions are long and some have several callers.
#undef LANE_FUNCTION
#define LANE_FUNCTION static inline

#include "shaders/shadows.glsl"

#include "shaders/studio.glsl"

#include "shaders/studio_mesh.glsl"

#include "shaders/relief.glsl"

#include "shaders/scatter.glsl"

#include "shaders/ground.glsl"

#include "shaders/sky.glsl"

#include "shaders/water.glsl"

#include "shaders/landscape.glsl"

// A mesh's attributes, each NULL where it has none.
typedef struct VertexArrays {
    const RasterMesh *mesh;
    const float *normals;
    const uint8_t *occlusion;
    const Color *bytes[WEIGHT_ATTRIBUTES]; // A studio mesh's colours, or a landscape's paint.
    const float *texels;
} VertexArrays;

ALWAYS_INLINE VertexArrays arrays_of(const RasterMesh *mesh, bool is_studio)
{
    const Mesh *source = mesh->item->mesh;
    return (VertexArrays){mesh,
                          source->normals,
                          mesh_attribute(source, &attribute_occlusion),
                          {is_studio ? mesh_drawn_colors(source) : mesh_attribute(source, &attribute_paint[0]),
                           is_studio ? NULL : mesh_attribute(source, &attribute_paint[1])},
                          is_studio && source->textures ? mesh_attribute(source, &attribute_texel) : NULL};
}

// The visibility buffer at a vector of pixels.
typedef struct Visible {
    Real depth, second, third;
    I32xN hit;
} Visible;

// Four numbers for each lane, as four vectors.
ALWAYS_INLINE void transpose_wide(const F32x4 lanes[WIDE_LANES], Real out[4])
{
    F32x8 parts[WIDE_PARTS][4];
    EACH_PART (part)
        transpose_lanes(lanes + 8 * part, parts[part]);
    for (int i = 0; i < 4; i++)
        out[i] = FROM_PARTS(part, parts[part][i]);
}

// The vertices' values at those pixels.
typedef struct Fragments {
    Real normal[4]; // Then the occlusion.
    Real bytes[WEIGHT_ATTRIBUTES][4];
} Fragments;

// From 0 to 1, and white where the triangle has no texture. `width` is the pixel's in the mesh's units. The mipmap is
// chosen by the pixel's area on the triangle, so a texture that is seen at a slant stays sharp.
static F32x4 texture_at(const VertexArrays *arrays, const uint32_t *corners, const float weights[3], float width,
                        Vec3 ray)
{
    const Mesh *mesh = arrays->mesh->item->mesh;
    F32x4 at[3];
    for (int i = 0; i < 3; i++) {
        const float *texel = arrays->texels + 3 * (size_t)corners[i];
        at[i] = (F32x4){texel[0], texel[1], texel[2]};
    }
    if (at[0][2] == 0)
        return (F32x4){1, 1, 1, 1};
    F32x4 a = at[1] - at[0], b = at[2] - at[0], texel = weights[0] * at[0] + weights[1] * at[1] + weights[2] * at[2];
    double seen = fabs(vec3_dot(triangle_area_vector(mesh->positions, corners), ray));
    float footprint = (float)(width * sqrt(fabsf(a[0] * b[1] - a[1] * b[0]) / seen));
    return texture_array_filter(mesh->textures, (int)at[0][2], texel, footprint) * (1.0f / 255);
}

// `arrays` are those of the last mesh that was met, which is mostly the next one too.
ALWAYS_INLINE Fragments interpolate(const Rasteriser *rasteriser, const Visible *block, bool is_studio,
                                    const Sight *sight, Real distance, VertexArrays *arrays)
{
    F32x4 normals[WIDE_LANES], bytes[WEIGHT_ATTRIBUTES][WIDE_LANES] = {0};
    bool has_bytes = false;
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        size_t triangle = (size_t)block->hit[lane] / 2;
        const RasterMesh *mesh = &rasteriser->meshes[rasteriser->groups[triangle / GROUP_TRIANGLES].mesh];
        if (mesh != arrays->mesh)
            *arrays = arrays_of(mesh, is_studio);
        const uint32_t *corners = mesh->item->mesh->indices + 3 * (triangle - mesh->first_triangle);
        const float weights[] = {1 - block->second[lane] - block->third[lane], block->second[lane], block->third[lane]};
        normals[lane] = (F32x4){0};
        for (int i = 0; i < 3; i++) {
            const float *normal = arrays->normals + 3 * (size_t)corners[i];
            float occlusion = arrays->occlusion ? arrays->occlusion[corners[i]] : 0;
            normals[lane] += (F32x4){normal[0], normal[1], normal[2], occlusion} * weights[i];
        }
        for (int k = 0; k < WEIGHT_ATTRIBUTES && arrays->bytes[k]; k++) {
            has_bytes = true;
            for (int i = 0; i < 3; i++) {
                Color color = arrays->bytes[k][corners[i]];
                I32x4 whole = {color.red, color.green, color.blue, color.alpha};
                bytes[k][lane] += __builtin_convertvector(whole, F32x4) * (weights[i] * (1.0f / 255));
            }
        }
        if (arrays->texels) {
            Vec3 ray = vec3(sight->direction.x[lane], sight->direction.y[lane], sight->direction.z[lane]);
            bytes[0][lane] *=
                texture_at(arrays, corners, weights, sight->width[lane] + sight->spread[lane] * distance[lane], ray);
        }
    }
    Fragments fragments = {0};
    transpose_wide(normals, fragments.normal);
    fragments.normal[3] *= 1.0f / 255;
    for (int k = 0; has_bytes && k < WEIGHT_ATTRIBUTES; k++)
        transpose_wide(bytes[k], fragments.bytes[k]);
    return fragments;
}

ALWAYS_INLINE I32xN packed(Pixel pixel)
{
    return to_byte(real_clamp(pixel.color.x, 0, 1)) | to_byte(real_clamp(pixel.color.y, 0, 1)) << 8 |
           to_byte(real_clamp(pixel.color.z, 0, 1)) << 16 | (I32xN)((U32xN)to_byte(pixel.alpha) << 24);
}

// Lanes that hit nothing take the place of one that did, so that they ask for nothing that the others do not.
ALWAYS_INLINE Visible fill_misses(const VisibilityBlock *const blocks[WIDE_PARTS], Mask hit)
{
    I32xN first = (I32xN){0} + __builtin_ctz(wide_mask_bits(hit));
    I32xN source = (I32xN)real_select(hit, (Real)WIDE_INDICES, (Real)first);
#define FILLED(member) i32xn_permute((I32xN)FROM_PARTS(i, blocks[i]->member), source)
    return (Visible){(Real)FILLED(depth), (Real)FILLED(second), (Real)FILLED(third), FILLED(hit)};
}

static I32xN shade_surface(const Shading *shading, const Rasteriser *rasteriser, const Sight *sight,
                           const Visible *block, VertexArrays *arrays)
{
    bool is_studio = rasteriser->pass->look.style == STYLE_STUDIO;
    Real distance = block->depth * (float)rasteriser->unit * sight->stretch;
    Fragments fragments = interpolate(rasteriser, block, is_studio, sight, distance, arrays);
    Real3 normal = real3_normalize(real3(fragments.normal[0], fragments.normal[1], fragments.normal[2]));
    Real occlusion = fragments.normal[3];
    Mask front = mask_not(i32xn_above(block->hit & 1, 0));
    const Real *first = fragments.bytes[0], *second = fragments.bytes[1];
    if (!is_studio) {
        MaterialWeights paint = {first[0], first[1], first[2], first[3], second[0], second[1]};
        return packed((Pixel){landscape_at(*sight, (LandPoint){distance, normal, occlusion, paint, front}), real(1)});
    }
    Float4 tint = shading->uniforms.u_tint;
    Mask is_tinted =
        mask_or(mask_not(is_less(0.0f, first[0] + first[1] + first[2] + first[3])), is_less(0.0f, real(tint.w)));
    Real3 color = real3_select(is_tinted, real3_all(tint), real3(first[0], first[1], first[2]));
    return packed(studio_mesh_at(*sight, distance, normal, color, occlusion, front));
}

static I32xN shade_beyond(const Pass *pass, const Sight *sight)
{
    if (pass->look.style == STYLE_STUDIO)
        return packed(beyond_mesh(*sight));
    if (pass->output == PASS_MIRROR)
        return (I32xN){0};
    if (!pass->look.background.given)
        return packed((Pixel){beyond_land(*sight), real(1)});
    Float4 background = look_background(&pass->look);
    return packed((Pixel){real3_all(background), real(background.w)});
}

static void use_uniforms(const Uniforms *uniforms)
{
    land = uniforms->land;
    stage = uniforms->stage;
    cascades = uniforms->cascades;
    u_right = uniforms->u_right;
    u_up = uniforms->u_up;
    u_forward = uniforms->u_forward;
    u_place = uniforms->u_place;
    u_lens = uniforms->u_lens;
    u_clip = uniforms->u_clip;
    u_parallel = uniforms->u_parallel;
}

void WIDE(shade_band)(const void *context, const Rasteriser *rasteriser, const RasterBand *band)
{
    const Shading *shading = context;
    use_uniforms(&shading->uniforms);
    maps = shading->maps;
    Real pixel = real((float)(2 * rasteriser->lens.crop.half_v / rasteriser->height));
    VertexArrays arrays = {0};
    const VisibilityBlock *line = band->blocks;
    for (int row = band->first_row; row < band->first_row + band->rows;
         row += BLOCK_ROWS, line += rasteriser->block_columns) {
        for (int first = 0; first < rasteriser->block_columns; first += WIDE_PARTS) {
            const VisibilityBlock *blocks[WIDE_PARTS];
            int columns[WIDE_PARTS];
            F32x8 u[WIDE_PARTS], v[WIDE_PARTS];
            EACH_PART (i) {
                blocks[i] = line + MIN(first + i, rasteriser->block_columns - 1);
                columns[i] = (int)(blocks[i] - line) * BLOCK_COLUMNS;
                block_place(rasteriser, columns[i], row, &u[i], &v[i]);
            }
            Sight sight = sight_through(f32xn_from_parts(u), f32xn_from_parts(v), pixel);
            Mask hit = i32xn_above((I32xN)FROM_PARTS(i, blocks[i]->hit), -1);
            Real colors = mask_any(mask_not(hit)) ? (Real)shade_beyond(rasteriser->pass, &sight) : real(0);
            if (mask_any(hit)) {
                Visible filled = fill_misses(blocks, hit);
                colors = real_select(hit, (Real)shade_surface(shading, rasteriser, &sight, &filled, &arrays), colors);
            }
            EACH_PART (i)
                block_store(rasteriser, columns[i], row, i32xn_part(colors, i), shading->out);
        }
    }
}
