// Nothing here may fuse of itself: two triangles that share an edge must get exactly opposite values for it.
#include "render/raster.h"

#include "render/vertex_lanes.h"

// In pixels: more than rounding can move a corner.
#define SLACK (1.0f / 256)

// A back face loses a tie with the front face that it meets at a silhouette.
#define BACK_BIAS 1.000002f

// A box of more blocks across than this is narrowed to the triangle, row by row.
enum { WIDEST_UNNARROWED = 6 };

typedef struct ProjectedLanes {
    F32x8 x, y, w, depth;
} ProjectedLanes;

void SIMD(raster_project)(const Rasteriser *rasteriser, const RasterMesh *mesh, size_t first, size_t count)
{
    const Mesh *source = mesh->item->mesh;
    const float *eye = rasteriser->eye, *offset = mesh->offset;
    float projection[4][4];
    memcpy(projection, rasteriser->projection, sizeof projection);
    for (size_t end = first + count; first < end; first += LANES) {
        Real3 p = real3_load(source->positions, first, source->vertex_count);
        p = real3(p.x + offset[0] - eye[0], p.y + offset[1] - eye[1], p.z + offset[2] - eye[2]);
        F32x8 rows[4];
        for (int i = 0; i < 4; i++)
            rows[i] = real3_along(p, projection[i]) + projection[i][3];
        // The transposition is its own inverse.
        F32x4 halves[LANES];
        for (int i = 0; i < 4; i++) {
            halves[i] = __builtin_shufflevector(rows[i], rows[i], 0, 1, 2, 3);
            halves[i + 4] = __builtin_shufflevector(rows[i], rows[i], 4, 5, 6, 7);
        }
        transpose_lanes(halves, rows);
        F32x4 *out = rasteriser->points + mesh->first_point + first;
        for (int i = 0; i < 4; i++) {
            out[i] = __builtin_shufflevector(rows[i], rows[i], 0, 1, 2, 3);
            out[i + 4] = __builtin_shufflevector(rows[i], rows[i], 4, 5, 6, 7);
        }
    }
}

ALWAYS_INLINE ProjectedLanes load_corner(const F32x4 *points, const uint32_t *index)
{
    F32x4 lanes[LANES];
    EACH_LANE (lane)
        lanes[lane] = points[index[3 * lane]];
    F32x8 parts[4];
    transpose_lanes(lanes, parts);
    return (ProjectedLanes){parts[0], parts[1], parts[2], parts[3]};
}

ALWAYS_INLINE F32x8 least(F32x8 a, F32x8 b, F32x8 c)
{
    return f32x8_min(a, f32x8_min(b, c));
}

ALWAYS_INLINE F32x8 most(F32x8 a, F32x8 b, F32x8 c)
{
    return f32x8_max(a, f32x8_max(b, c));
}

typedef struct PixelSpan {
    I32x8 first, last;
} PixelSpan;

ALWAYS_INLINE PixelSpan span_between(F32x8 a, F32x8 b, F32x8 c, int size)
{
    return (PixelSpan){f32x8_to_int(f32x8_clamp(-f32x8_floor(SLACK - least(a, b, c)), 0, (float)size)),
                       f32x8_to_int(f32x8_clamp(f32x8_floor(SLACK + most(a, b, c)), -1, (float)size - 1))};
}

// A triangle that passes beside the eye may be anywhere along an axis, unless all of it is beyond one side of the view.
ALWAYS_INLINE PixelSpan widen_span(PixelSpan span, I32x8 beside, const F32x8 along[3], const F32x8 w[3], int size)
{
    float end = (float)size;
    I32x8 outside = WHERE(most(along[0] + w[0], along[1] + w[1], along[2] + w[2]), <, 0) |
                    WHERE(least(along[0] - end * w[0], along[1] - end * w[1], along[2] - end * w[2]), >, 0);
    return (PixelSpan){span.first & ~beside, i32x8_select(beside, outside | (size - 1), span.last)};
}

typedef int16_t I16x8 __attribute__((vector_size(16)));

ALWAYS_INLINE void store_shorts(int16_t *to, I32x8 values)
{
    I16x8 shorts = __builtin_convertvector(values, I16x8);
    memcpy(to, &shorts, sizeof shorts);
}

void SIMD(raster_bound_group)(const Rasteriser *rasteriser, size_t group)
{
    const RasterMesh *mesh = &rasteriser->meshes[rasteriser->groups[group].mesh];
    const F32x4 *points = rasteriser->points + mesh->first_point;
    size_t first = group * GROUP_TRIANGLES - mesh->first_triangle, left = mesh->item->mesh->triangle_count - first;
    const uint32_t *indices = mesh->item->mesh->indices + 3 * first;
    uint32_t padded[3 * GROUP_TRIANGLES];
    if (left < GROUP_TRIANGLES)
        indices = memcpy(memset(padded, 0, sizeof padded), indices, sizeof(uint32_t[3]) * left);

    TriangleBounds *bounds = &rasteriser->bounds[group];
    bool skips_fronts = pass_skips_fronts(rasteriser->pass);
    F32x8 lowest = f32x8_all(INT16_MAX), highest = f32x8_all(-1);
    for (int i = 0; i < GROUP_TRIANGLES; i += LANES, indices += 3 * LANES) {
        ProjectedLanes a = load_corner(points, indices), b = load_corner(points, indices + 1),
                       c = load_corner(points, indices + 2);
        F32x8 per_a = 1 / a.w, per_b = 1 / b.w, per_c = 1 / c.w;
        PixelSpan columns = span_between(a.x * per_a, b.x * per_b, c.x * per_c, rasteriser->width);
        PixelSpan rows = span_between(a.y * per_a, b.y * per_b, c.y * per_c, rasteriser->height);
        I32x8 beside = WHERE(least(a.w, b.w, c.w), <=, 0);
        if (i32x8_bits(beside)) {
            const F32x8 w[] = {a.w, b.w, c.w};
            columns = widen_span(columns, beside, (F32x8[]){a.x, b.x, c.x}, w, rasteriser->width);
            rows = widen_span(rows, beside, (F32x8[]){a.y, b.y, c.y}, w, rasteriser->height);
        }
        I32x8 kept = WHERE(columns.first, <=, columns.last) & WHERE(rows.first, <=, rows.last) &
                     WHERE(most(a.depth, b.depth, c.depth), >, 0) &
                     WHERE(LANE_INDICES + i, <, (int32_t)MIN(left, GROUP_TRIANGLES));
        if (skips_fronts) // Only parallel views do, where w is 1.
            kept &= WHERE((b.x - a.x) * (c.y - a.y), <, (b.y - a.y) * (c.x - a.x));
        rows.last |= ~kept;
        store_shorts(bounds->first_row + i, rows.first);
        store_shorts(bounds->last_row + i, rows.last);
        store_shorts(bounds->first_column + i, columns.first);
        store_shorts(bounds->last_column + i, columns.last);
        lowest = f32x8_min(lowest, f32x8_from_int(rows.first | (~kept & INT16_MAX)));
        highest = f32x8_max(highest, f32x8_from_int(rows.last));
    }
    EACH_LANE (lane) {
        lowest[0] = MIN(lowest[0], lowest[lane]);
        highest[0] = MAX(highest[0], highest[lane]);
    }
    rasteriser->groups[group].first_row = (int16_t)lowest[0];
    rasteriser->groups[group].last_row = (int16_t)highest[0];
}

// Narrows the depths that a block accepts to those at which its rays are inside the box.
ALWAYS_INLINE void clip_block(const Rasteriser *rasteriser, Box clip, F32x8 u, F32x8 v, VisibilityBlock *block)
{
    const CameraBasis *basis = &rasteriser->lens.basis;
    for (int axis = 0; axis < 3; axis++) {
        F32x8 aside = u * (float)(basis->right.at[axis] * basis->half_width) +
                      v * (float)(basis->up.at[axis] * basis->half_height);
        F32x8 start = basis->parallel ? aside : f32x8_all(0);
        F32x8 per_depth = 1 / ((aside - start + (float)basis->forward.at[axis]) * (float)rasteriser->unit);
        F32x8 low = ((float)clip.low.at[axis] - start) * per_depth,
              high = ((float)clip.high.at[axis] - start) * per_depth;
        block->near = f32x8_max(f32x8_min(low, high), block->near);
        block->depth = f32x8_min(f32x8_max(low, high), block->depth);
    }
}

void SIMD(raster_clear)(const Rasteriser *rasteriser, const RasterBand *band)
{
    const Pass *pass = rasteriser->pass;
    bool clips = pass->clips || pass->output == PASS_MIRROR;
    Box clip = pass_clip(pass);
    F32x8 far = f32x8_all((float)(pass->far / rasteriser->unit));
    VisibilityBlock *block = band->blocks;
    for (int row = 0; row < band->rows; row += BLOCK_ROWS) {
        for (int column = 0; column < rasteriser->width; column += BLOCK_COLUMNS, block++) {
            block->near = f32x8_all(0);
            block->depth = far;
            block->hit = i32x8_all(-1);
            if (!clips)
                continue;
            F32x8 u, v;
            block_place(rasteriser, column, band->first_row + row, &u, &v);
            clip_block(rasteriser, clip, u, v, block);
        }
    }
}

// For each edge: x·[0] + y·[1] + [2] is positive at the pixels on its inner side.
typedef struct EdgeLines {
    double at[3][3];
} EdgeLines;

static EdgeLines edge_lines(const F32x4 *const corners[3])
{
    Vec3 points[3];
    for (int i = 0; i < 3; i++)
        points[i] = vec3((*corners[i])[0], (*corners[i])[1], (*corners[i])[2]);
    double side = vec3_dot(points[0], vec3_cross(points[1], points[2])) < 0 ? -1 : 1;
    EdgeLines lines;
    for (int i = 0; i < 3; i++)
        memcpy(lines.at[i], vec3_scale(vec3_cross(points[i], points[(i + 1) % 3]), side).at, sizeof lines.at[i]);
    return lines;
}

// To the columns that the triangle may reach in the two rows from `row` on, with a pixel to spare.
static void narrow_columns(const EdgeLines *lines, int row, int *first, int *last)
{
    for (int i = 0; i < 3; i++) {
        const double *line = lines->at[i];
        double rest = line[2] + line[1] * (line[1] > 0 ? row + 1.01 : row - 0.01), crossing = -rest / line[0];
        if (line[0] > 0)
            *first = (int)CLAMP(crossing - 1, *first, INT16_MAX);
        else if (line[0] < 0)
            *last = (int)CLAMP(crossing + 1, -BLOCK_COLUMNS, *last);
    }
}

// A corner's offset from each pixel, times its w.
typedef struct CornerOffset {
    F32x8 x, y;
} CornerOffset;

ALWAYS_INLINE F32x8 offset_along(const F32x4 *corner, int axis, F32x8 pixels)
{
    return f32x8_fused(-pixels, f32x8_all((*corner)[2]), f32x8_all((*corner)[axis]));
}

ALWAYS_INLINE void draw_block(const F32x4 *const corners[3], const CornerOffset offsets[3], int32_t triangle,
                              I32x8 shown, bool shades, VisibilityBlock *block)
{
    CornerOffset a = offsets[0], b = offsets[1], c = offsets[2];
    F32x8 first = b.x * c.y - b.y * c.x, second = c.x * a.y - c.y * a.x, third = a.x * b.y - a.y * b.x;
    F32x8 per_sum = 1 / (first + second + third);
    first *= per_sum;
    second *= per_sum;
    third *= per_sum;
    F32x8 depth = f32x8_fused(first, f32x8_all((*corners[0])[3]),
                              f32x8_fused(second, f32x8_all((*corners[1])[3]), third * (*corners[2])[3]));
    I32x8 back = WHERE(per_sum, <, 0);
    if (shades)
        depth = f32x8_select(back, depth * BACK_BIAS, depth);
    I32x8 wins = WHERE(least(first, second, third), >=, 0) & WHERE(depth, <, block->depth) &
                 WHERE(depth, >, block->near) & shown;
    block->depth = f32x8_select(wins, depth, block->depth);
    if (!shades)
        return;
    block->hit = i32x8_select(wins, 2 * triangle - back, block->hit);
    block->second = f32x8_select(wins, second, block->second);
    block->third = f32x8_select(wins, third, block->third);
}

// For even and odd rows of blocks, the pixels that a fading mesh keeps: the Bayer matrix of shaders/facing.glsl.
ALWAYS_INLINE void dither_masks(const Drawable *item, I32x8 masks[2])
{
    const F32x8 matrix[] = {{0, 8, 2, 10, 12, 4, 14, 6}, {3, 11, 1, 9, 15, 7, 13, 5}};
    for (int i = 0; i < 2; i++) {
        F32x8 dither = (matrix[i] + 0.5f) * (1.0f / 16);
        masks[i] = WHERE(dither, >=, item->fade[0]) & WHERE(dither, <=, 1 - item->fade[1]);
    }
}

ALWAYS_INLINE uint64_t triangles_in_band(const TriangleBounds *bounds, int first_row, int last_row)
{
    uint64_t set = 0;
    for (int i = 0; i < GROUP_TRIANGLES; i += LANES) {
        I32x8 first = i32x8_load_shorts((const uint16_t *)bounds->first_row + i);
        I32x8 last = i32x8_load_shorts((const uint16_t *)bounds->last_row + i) << 16 >> 16;
        set |= (uint64_t)i32x8_bits(WHERE(first, <=, last_row) & WHERE(last, >=, first_row)) << i;
    }
    return set;
}

ALWAYS_INLINE size_t draw_group(const Rasteriser *rasteriser, size_t group, const RasterBand *band, bool shades)
{
    const RasterMesh *mesh = &rasteriser->meshes[rasteriser->groups[group].mesh];
    const TriangleBounds *bounds = &rasteriser->bounds[group];
    const F32x4 *points = rasteriser->points + mesh->first_point;
    const uint32_t *indices = mesh->item->mesh->indices + 3 * (group * GROUP_TRIANGLES - mesh->first_triangle);
    int band_start = band->first_row, band_end = band_start + band->rows - 1, stride = rasteriser->block_columns;
    VisibilityBlock *blocks = band->blocks;
    I32x8 shown[2] = {i32x8_all(-1), i32x8_all(-1)};
    if (rasteriser->pass->output == PASS_COLOR)
        dither_masks(mesh->item, shown);

    size_t tested = 0;
    EACH_BIT (i, triangles_in_band(bounds, band_start, band_end)) {
        const F32x4 *const corners[] = {points + indices[3 * i], points + indices[3 * i + 1],
                                        points + indices[3 * i + 2]};
        bool is_wide = bounds->last_column[i] - bounds->first_column[i] > WIDEST_UNNARROWED * BLOCK_COLUMNS;
        EdgeLines lines;
        if (is_wide)
            lines = edge_lines(corners);
        int last_row = MIN(bounds->last_row[i], band_end);
        for (int row = MAX(bounds->first_row[i], band_start) & -BLOCK_ROWS; row <= last_row; row += BLOCK_ROWS) {
            int column = bounds->first_column[i], last_column = bounds->last_column[i];
            if (is_wide)
                narrow_columns(&lines, row, &column, &last_column);
            CornerOffset offsets[3];
            for (int corner = 0; corner < 3; corner++)
                offsets[corner].y = offset_along(corners[corner], 1, f32x8_from_int(BLOCK_ROW_OF_LANES + row));
            VisibilityBlock *line = blocks + (unsigned)(row - band_start) / BLOCK_ROWS * stride;
            for (column &= -BLOCK_COLUMNS; column <= last_column; column += BLOCK_COLUMNS, tested++) {
                for (int corner = 0; corner < 3; corner++)
                    offsets[corner].x =
                        offset_along(corners[corner], 0, f32x8_from_int(BLOCK_COLUMN_OF_LANES + column));
                draw_block(corners, offsets, (int32_t)(group * GROUP_TRIANGLES + i),
                           shown[(unsigned)row / BLOCK_ROWS % 2], shades, line + (unsigned)column / BLOCK_COLUMNS);
            }
        }
    }
    return tested;
}

size_t SIMD(raster_draw_group)(const Rasteriser *rasteriser, size_t group, const RasterBand *band)
{
    return rasteriser->pass->output == PASS_SHADOW_MAP ? draw_group(rasteriser, group, band, false)
                                                       : draw_group(rasteriser, group, band, true);
}

void SIMD(raster_store_depth)(const void *picture, const Rasteriser *rasteriser, const RasterBand *band)
{
    bool is_map = rasteriser->pass->output == PASS_SHADOW_MAP;
    const VisibilityBlock *block = band->blocks;
    for (int row = 0; row < band->rows; row += BLOCK_ROWS) {
        for (int column = 0; column < rasteriser->width; column += BLOCK_COLUMNS, block++) {
            I32x8 depth = is_map ? (I32x8)block->depth
                                 : WHERE(block->hit, >=, 0) & (I32x8)(block->depth * (float)rasteriser->unit);
            block_store(rasteriser, column, band->first_row + row, depth, (void *)picture);
        }
    }
}
