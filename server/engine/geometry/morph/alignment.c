// Each mesh gets the user's rotation, then perhaps the best of the 24 turns that take a cube onto itself, and is then
// fitted to the first mesh's box. The best turn is found by comparing small distance fields of the mesh and of the one
// before it. Only vertices that triangles use count.
#include "geometry/morph/alignment.h"

#include "geometry/morph/solid.h"
#include "geometry/morph/steps.h"

// A turn must cut the difference by these factors to be taken, so a mesh stays as it is, or at least upright, unless
// another way is clearly better.
#define TURNING_COST 1.05
#define TIPPING_COST 1.5

// In-betweens bulge a little past the ends, so this share of the resolution is left free on each side.
enum { MARGIN_DIVISOR = 16 };

enum { THUMBNAIL_SIDE = 41, THUMBNAIL_MARGIN = SOUP_MARGIN + 1 };

// The new axis i is the old axes[i], times signs[i].
typedef struct QuarterTurn {
    int axes[3], signs[3];
} QuarterTurn;

static bool transformed_bounds(const Mesh *mesh, const AffineTransform *transform, Box *out, Error *err)
{
    Box box = BOX_EMPTY;
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++) {
        Vec3 point = vec3_load(&mesh->positions[3 * (size_t)mesh->indices[corner]]);
        box = box_include(box, transform_point(transform, point));
        if (!poll_task(corner, err))
            return false;
    }
    *out = box;
    return true;
}

// Rotates the mesh about the centre of its box. The transform, and the new box, are relative to `origin`.
static bool rotate(const Mesh *mesh, Vec3 degrees, Vec3 origin, AffineTransform *transform, Box *box, Error *err)
{
    *transform = TRANSFORM_IDENTITY;
    if (!transformed_bounds(mesh, transform, box, err))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        double angle = degrees.at[axis] * M_PI / 180;
        Vec3 first = transform->rows[(axis + 1) % 3], second = transform->rows[(axis + 2) % 3];
        transform->rows[(axis + 1) % 3] = vec3_add_scaled(vec3_scale(first, cos(angle)), second, -sin(angle));
        transform->rows[(axis + 2) % 3] = vec3_add_scaled(vec3_scale(second, cos(angle)), first, sin(angle));
    }
    Vec3 pivot = box_centre(*box), shift = vec3_sub(mesh->origin, origin);
    transform_rescale(transform, transform_point(transform, pivot), 1, vec3_add(pivot, shift));
    *box = box_move(*box, shift);
    return vec3_length(degrees) == 0 || transformed_bounds(mesh, transform, box, err);
}

// Replaces *thumbnail with a small solid of the transformed mesh, centred in a cube.
static bool make_thumbnail(const Mesh *mesh, AffineTransform transform, Solid *thumbnail, Error *err)
{
    grid_free(&thumbnail->sdf);
    Box box;
    if (!transformed_bounds(mesh, &transform, &box, err))
        return false;
    double scale = (THUMBNAIL_SIDE - 2 * THUMBNAIL_MARGIN) / vec3_largest(box_size(box));
    transform_rescale(&transform, box_centre(box), scale, vec3_all((THUMBNAIL_SIDE - 1) / 2.0));
    return solid_from_mesh(mesh, &transform, (int[]){THUMBNAIL_SIDE, THUMBNAIL_SIDE, THUMBNAIL_SIDE}, thumbnail, err);
}

// How unlike the two thumbnails are once the second is turned.
static double difference(const Solid thumbnails[2], QuarterTurn turn)
{
    const float *corner = thumbnails[1].sdf.values;
    ptrdiff_t strides[3];
    for (int axis = 0; axis < 3; axis++) {
        strides[axis] = turn.signs[axis] * grid_stride(&thumbnails[1].sdf, turn.axes[axis]);
        corner -= MIN(strides[axis], 0) * (THUMBNAIL_SIDE - 1);
    }
    // The variance, since a thin shape's signed distances are all lower than a stout one's, whichever way it faces.
    double sum = 0, squares = 0, count = THUMBNAIL_SIDE * THUMBNAIL_SIDE * THUMBNAIL_SIDE;
    for (int z = 0; z < THUMBNAIL_SIDE; z++)
        for (int y = 0; y < THUMBNAIL_SIDE; y++)
            for (int x = 0; x < THUMBNAIL_SIDE; x++) {
                double gap =
                    *grid_at(&thumbnails[0].sdf, x, y, z) - corner[x * strides[0] + y * strides[1] + z * strides[2]];
                sum += gap;
                squares += gap * gap;
            }
    return squares - sum * sum / count;
}

// Turn 0 changes nothing.
static QuarterTurn turn_numbered(int number)
{
    int x = number % 3, odd = number / 3 % 2, x_sign = number / 6 % 2 ? -1 : 1, y_sign = number / 12 ? -1 : 1;
    return (QuarterTurn){{x, (x + 1 + odd) % 3, (x + 2 - odd) % 3}, {x_sign, y_sign, x_sign * y_sign * (odd ? -1 : 1)}};
}

static QuarterTurn best_turn(const Solid thumbnails[2])
{
    QuarterTurn best = turn_numbered(0);
    double least = difference(thumbnails, best);
    for (int number = 1; number < 24; number++) {
        QuarterTurn turn = turn_numbered(number);
        bool upright = turn.axes[1] == 1 && turn.signs[1] > 0;
        double cost = (upright ? TURNING_COST : TIPPING_COST) * difference(thumbnails, turn);
        best = cost < least ? turn : best;
        least = MIN(least, cost);
    }
    return best;
}

// Turns the transform, and the box around its mesh, about the centre of that box.
static void apply_turn(QuarterTurn turn, AffineTransform *transform, Box *box)
{
    AffineTransform before = *transform;
    Vec3 centre = box_centre(*box), size = box_size(*box);
    for (int axis = 0; axis < 3; axis++) {
        int from = turn.axes[axis];
        transform->rows[axis] = vec3_scale(before.rows[from], turn.signs[axis]);
        transform->offset.at[axis] = centre.at[axis] + turn.signs[axis] * (before.offset.at[from] - centre.at[from]);
        box->low.at[axis] = centre.at[axis] - size.at[from] / 2;
        box->high.at[axis] = centre.at[axis] + size.at[from] / 2;
    }
}

static Box fit_onto(AffineTransform *transform, Box own, Box first)
{
    double scale = vec3_largest(box_size(first)) / vec3_largest(box_size(own));
    transform_rescale(transform, box_centre(own), scale, box_centre(first));
    Vec3 half = vec3_scale(box_size(own), scale / 2);
    return (Box){vec3_sub(box_centre(first), half), vec3_add(box_centre(first), half)};
}

static Grid grid_around(Box box, int resolution)
{
    // The longest side ends half-way between samples, where a flat face is caught best.
    int margins = 2 * MAX(resolution / MARGIN_DIVISOR, SOUP_MARGIN + 1) - 1;
    double cell = vec3_largest(box_size(box)) / (resolution - margins);
    Grid layout = {0};
    for (int axis = 0; axis < 3; axis++) {
        int cells = MAX((int)ceil(box_size(box).at[axis] / cell - 1e-6) + margins, LANES);
        layout.samples[axis] = cells + 1;
        layout.axes[axis].at[axis] = cell;
        layout.origin.at[axis] = box_centre(box).at[axis] - cell * cells / 2;
    }
    return layout;
}

// What is carried from each mesh to the next.
typedef struct Aligner {
    const AlignOptions *options;
    size_t count;
    Vec3 origin; // The first mesh's. The boxes are relative to it.
    Box first, all;
    Solid thumbnails[2]; // Of the mesh before, as it was placed, and of this one.
} Aligner;

static bool place_mesh(Aligner *aligner, size_t index, const Mesh *mesh, AffineTransform *transform, Error *err)
{
    Align align = aligner->options->align;
    if (index == 0)
        aligner->origin = mesh->origin;
    // A mesh that will be fitted is measured where it is, or a long way to the first would swallow its size.
    Vec3 origin = align == ALIGN_NONE ? aligner->origin : mesh->origin;
    Box box;
    if (!rotate(mesh, aligner->options->rotations[index], origin, transform, &box, err))
        return false;
    if (!(vec3_largest(box_size(box)) > 0))
        return error_param(err, "meshes", "mesh %zu has no extent: it needs a triangle with two different corners",
                           index + 1);
    if (index == 0) {
        aligner->first = box;
    } else if (align == ALIGN_TURN) {
        if (!make_thumbnail(mesh, *transform, &aligner->thumbnails[1], err))
            return false;
        apply_turn(best_turn(aligner->thumbnails), transform, &box);
    }
    aligner->all = box_join(aligner->all, align == ALIGN_NONE ? box : fit_onto(transform, box, aligner->first));
    bool next_turns = align == ALIGN_TURN && index + 1 < aligner->count;
    return !next_turns || make_thumbnail(mesh, *transform, &aligner->thumbnails[0], err);
}

bool alignment_create(MeshList meshes, const AlignOptions *options, Alignment *out, Error *err)
{
    *out = (Alignment){0};
    AffineTransform *transforms = mem_alloc(meshes.count, sizeof *transforms, err);
    Aligner aligner = {options, meshes.count, .all = BOX_EMPTY};
    bool ok = transforms != NULL;
    for (size_t i = 0; ok && i < meshes.count; i++) {
        Mesh mesh;
        ok = meshes.get(meshes.context, i, &mesh, err) && place_mesh(&aligner, i, &mesh, &transforms[i], err);
        mesh_free(&mesh);
    }
    grid_free(&aligner.thumbnails[0].sdf);
    grid_free(&aligner.thumbnails[1].sdf);
    if (!ok) {
        mem_free(transforms);
        return false;
    }
    Grid layout = grid_around(aligner.all, options->resolution);
    for (size_t i = 0; i < meshes.count; i++)
        transform_rescale(&transforms[i], layout.origin, 1 / layout.axes[0].x, vec3_all(0));
    layout.origin = vec3_add(layout.origin, aligner.origin);
    *out = (Alignment){layout, box_move(aligner.all, aligner.origin), transforms};
    return true;
}

bool alignment_move_mesh(const Alignment *alignment, size_t index, Mesh *mesh, Error *err)
{
    float *positions = solid_place_vertices(mesh, &alignment->transforms[index], alignment->layout.samples, err);
    if (!positions)
        return false;
    for (size_t i = 0; i < 3 * (size_t)mesh->vertex_count; i++)
        positions[i] = (float)(positions[i] * alignment->layout.axes[0].x);
    mem_free(mesh->positions);
    mesh->positions = positions;
    mesh->origin = alignment->layout.origin;
    return true;
}
