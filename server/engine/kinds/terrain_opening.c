// The field is sampled coarsely, and views from a few hundred places are scored by what lies along their rays. Places
// and lengths are in samples.
#include "kinds/terrain_opening.h"

#include <stdlib.h>

#include "geometry/field/field_mesh.h"
#include "render/look.h"

// Eyes stand within EYE_RANGE of the middle, and see SIGHT from there.
enum { EYE_RANGE = 18, SIGHT = 30, MIDDLE = EYE_RANGE + SIGHT, SIDE = 2 * MIDDLE + 1 };

// The step is the least power of two that gives the look's heights no more than this many rows.
enum { FINEST_STEP = 8, MOST_ROWS = 16, ROWS_BEYOND = 4 };

// A view takes in the rays at its heading and two to each side.
enum { HEADINGS = 24, SIDE_RAYS = 2 };

// In radians, below the level.
#define VISTA_PITCH 0.15
#define GORGE_PITCH 0.26
#define HALL_PITCH (-0.04)
#define HALF_VIEW 0.39

typedef struct LandColumn {
    double top;  // Of the highest ground; 0 if there is none.
    int solids;  // How many of its samples are.
    int floor;   // The lowest sample of air above ground, or 0.
    int ceiling; // The next solid one above that, or 0.
} LandColumn;

typedef struct Land {
    Grid grid;
    float level;
    double low, high, water; // Heights.
    Vec3 sun;
    bool is_desert;
    LandColumn columns[SIDE][SIDE]; // By z and x.
} Land;

typedef struct Viewpoint {
    Vec3 eye, target;
    double score;
} Viewpoint;

// A good view has some of each of two things, such as peaks and water, or roof and sky.
typedef struct Sights {
    double high, low;
} Sights;

typedef Sights RayScorer(const Land *land, Vec3 eye, Vec3 way);

static float density_at(const Land *land, int x, int y, int z)
{
    return *(const float *)grid_at(&land->grid, x, y, z) - land->level;
}

static bool is_solid_near(const Land *land, Vec3 at)
{
    int x = (int)(at.x + 0.5), y = (int)floor(at.y + 0.5), z = (int)(at.z + 0.5);
    return x >= 0 && x < SIDE && z >= 0 && z < SIDE && y >= 0 && y < land->grid.samples[1] &&
           density_at(land, x, y, z) > 0;
}

static const LandColumn *column_near(const Land *land, Vec3 at)
{
    return &land->columns[(int)(at.z + 0.5)][(int)(at.x + 0.5)];
}

static LandColumn read_column(const Land *land, int x, int z)
{
    LandColumn column = {0};
    float below = 0;
    for (int y = 0; y < land->grid.samples[1]; y++) {
        float here = density_at(land, x, y, z);
        if (here > 0) {
            column.top = y;
            column.solids++;
            column.ceiling = column.floor && !column.ceiling ? y : column.ceiling;
        } else if (below > 0) {
            column.top += below / (below - here);
            column.floor = column.floor ? column.floor : y;
        }
        below = here;
    }
    return column;
}

static Vec3 heading_way(int heading)
{
    return vec3(sin(2 * M_PI * heading / HEADINGS), 0, -cos(2 * M_PI * heading / HEADINGS));
}

// Light from the side shows shapes best, and light from ahead worst.
static double light_score(const Land *land, Vec3 way)
{
    double ahead = vec3_dot(way, vec3_normalize(vec3(land->sun.x, 0, land->sun.z))) + 0.3;
    return 1 - 0.4 * ahead * ahead;
}

static void try_eye(const Land *land, Vec3 eye, double pitch, double weight, RayScorer *score_ray, Viewpoint *best)
{
    Sights rays[HEADINGS];
    for (int heading = 0; heading < HEADINGS; heading++)
        rays[heading] = score_ray(land, eye, heading_way(heading));
    for (int heading = 0; heading < HEADINGS; heading++) {
        Sights view = {0};
        double clear = 1; // Each ray that meets a wall at once spoils the view.
        for (int side = -SIDE_RAYS; side <= SIDE_RAYS; side++) {
            Sights ray = rays[(heading + side + HEADINGS) % HEADINGS];
            double share = SIDE_RAYS + 1 - abs(side);
            clear *= ray.high + ray.low > 0 ? 1 : 0.3;
            view = (Sights){view.high + share * ray.high, view.low + share * ray.low};
        }
        Vec3 way = heading_way(heading);
        double score = weight * clear * view.high * view.low * light_score(land, way);
        if (score > best->score)
            *best = (Viewpoint){eye, vec3_add_scaled(eye, vec3(way.x, -tan(pitch), way.z), SIGHT / 3.0), score};
    }
}

static double height_share(const Land *land, double height)
{
    return CLAMP((height - land->low) / (land->high - land->low), 0, 1);
}

static double vista_pitch(const Land *land)
{
    return land->is_desert ? GORGE_PITCH : VISTA_PITCH;
}

// Each piece of ground counts by how much of the view's height it fills, unless it is too near to be taken in.
static Sights score_vista(const Land *land, Vec3 eye, Vec3 way)
{
    Sights seen = {1e-3, 1e-3};
    double skyline = -vista_pitch(land) - HALF_VIEW, top = HALF_VIEW - vista_pitch(land);
    for (int away = 2; away <= SIGHT; away++) {
        double ground = column_near(land, vec3_add_scaled(eye, way, away))->top;
        double slope = (MAX(ground, land->water) - eye.y) / away;
        if (slope > top)
            return (Sights){0};
        double filled = MAX(slope - skyline, 0) * MIN(away * away / 200.0, 1), high = height_share(land, ground);
        seen.high += filled * high * high;
        seen.low += filled * (isfinite(land->water) ? ground < land->water : (1 - high) * (1 - high));
        skyline = MAX(skyline, slope);
    }
    return seen;
}

// A gorge is seen from over its floor, and above its rims.
static Viewpoint find_vista(const Land *land)
{
    Viewpoint best = {0};
    int around = land->is_desert ? 6 : 2;
    for (int z = MIDDLE - EYE_RANGE; z <= MIDDLE + EYE_RANGE; z += 3) {
        for (int x = MIDDLE - EYE_RANGE; x <= MIDDLE + EYE_RANGE; x += 3) {
            double height = MAX(land->water, land->low + 0.45 * (land->high - land->low));
            for (int i = 0; i < (2 * around + 1) * (2 * around + 1); i++)
                height = MAX(height,
                             land->columns[z - around + i / (2 * around + 1)][x - around + i % (2 * around + 1)].top);
            double depth = 1.01 - height_share(land, land->columns[z][x].top);
            try_eye(land, vec3(x, height + 2.5, z), vista_pitch(land), land->is_desert ? depth * depth : 1, score_vista,
                    &best);
        }
    }
    return best;
}

// Roof counts near the eye, and the sky's light in the middle distance, where it falls into the picture.
static Sights score_hall(const Land *land, Vec3 eye, Vec3 way)
{
    Sights seen = {0};
    for (int away = 1; away <= SIGHT; away++) {
        Vec3 at = vec3_add_scaled(eye, way, away);
        if (is_solid_near(land, at))
            return away < 4 ? (Sights){0} : seen;
        bool has_roof = column_near(land, at)->top > eye.y;
        seen.high += has_roof * (away < 7 ? 1 : 0.3);
        seen.low += 0.01 + (!has_roof && away >= 4 && away < 14);
    }
    return seen;
}

static Viewpoint find_hall(const Land *land)
{
    Viewpoint best = {0};
    for (int z = MIDDLE - EYE_RANGE; z <= MIDDLE + EYE_RANGE; z += 2) {
        for (int x = MIDDLE - EYE_RANGE; x <= MIDDLE + EYE_RANGE; x += 2) {
            const LandColumn *column = &land->columns[z][x];
            if (column->ceiling >= column->floor + 3)
                try_eye(land, vec3(x, column->floor + 1, z), HALL_PITCH, 1, score_hall, &best);
        }
    }
    return best;
}

// How much of the view from the eye is not blocked on the way to an island whose rim is `radius` from the target.
static double clear_share(const Land *land, Vec3 eye, Vec3 target, double radius)
{
    Vec3 line = vec3_sub(target, eye), side = vec3_cross(line, vec3(0, 1, 0));
    double length = vec3_length(line), clear = 0;
    for (int ray = 0; ray < 15; ray++) {
        int column = ray % 5 - 2, row = ray / 5 - 1;
        Vec3 way = vec3_add_scaled(vec3_add_scaled(line, side, 0.2 * column), vec3(0, length, 0), 0.25 * row);
        int away = 0;
        while (away < length - radius && !is_solid_near(land, vec3_add_scaled(eye, way, away / length)))
            away++;
        clear += MIN(away / (length - radius), 1) / 15;
    }
    return clear;
}

// The thickest is seen from a little above its top.
static Viewpoint find_island(const Land *land)
{
    Viewpoint best = {0};
    for (int z = MIDDLE - EYE_RANGE; z <= MIDDLE + EYE_RANGE; z++) {
        for (int x = MIDDLE - EYE_RANGE; x <= MIDDLE + EYE_RANGE; x++) {
            const LandColumn *column = &land->columns[z][x];
            double thickness =
                column->floor ? column->solids - (column->ceiling ? column->top - column->ceiling : 0) : 0;
            if (thickness <= best.score)
                continue;
            Vec3 target = vec3(x, column->floor - thickness / 3, z);
            double distance = 9 + 1.6 * thickness;
            for (int heading = 0; heading < HEADINGS; heading++) {
                Vec3 way = heading_way(heading), eye = vec3_add_scaled(vec3(x, column->floor + 2, z), way, -distance);
                eye = vec3_floor(eye);
                if (thickness * light_score(land, way) <= best.score)
                    continue;
                double score =
                    thickness * light_score(land, way) * pow(clear_share(land, eye, target, distance / 3), 6);
                best = score > best.score ? (Viewpoint){eye, target, score} : best;
            }
        }
    }
    return best;
}

static Region region_to_sample(const Look *look)
{
    Region region = {.samples = {SIDE, 0, SIDE}, .step = FINEST_STEP};
    while (region.step * (double)MOST_ROWS < look->high - look->low && region.step < 1 << 20)
        region.step *= 2;
    Vec3 middle = vec3_add_scaled(look->anchor, look->window_size, 0.5);
    Vec3 first = vec3(middle.x, look->anchor.y + look->low, middle.z);
    for (int axis = 0; axis < 3; axis++)
        region.origin[axis] =
            ((int64_t)floor(first.at[axis] / region.step) - (axis == 1 ? ROWS_BEYOND : MIDDLE)) * region.step;
    region.samples[1] = (int)MIN((look->high - look->low) / region.step, MOST_ROWS) + 2 * ROWS_BEYOND + 2;
    return region;
}

static Viewpoint find_viewpoint(Land *land, Style style)
{
    int solid_bottoms = 0, solid_tops = 0;
    for (int z = 0; z < SIDE; z++) {
        for (int x = 0; x < SIDE; x++) {
            land->columns[z][x] = read_column(land, x, z);
            solid_bottoms += density_at(land, x, 0, z) > 0;
            solid_tops += density_at(land, x, land->grid.samples[1] - 1, z) > 0;
        }
    }
    if (solid_bottoms < SIDE * SIDE / 4)
        return find_island(land);
    bool is_buried = solid_tops > SIDE * SIDE / 4;
    Viewpoint hall = style == STYLE_CAVERN || is_buried ? find_hall(land) : (Viewpoint){0};
    return hall.score > 0 || is_buried ? hall : find_vista(land);
}

bool opening_camera(const Field *field, const Look *look, Camera *camera, Error *err)
{
    Region region = region_to_sample(look);
    Land *land = mem_alloc_zeroed(1, sizeof *land, err);
    if (!land || !field_grid(field, &region, &land->grid, err)) {
        mem_free(land);
        return false;
    }
    Vec3 corner = vec3_sub(region_bounds(&region).low, look->anchor);
    land->level = field->level;
    land->low = (look->low - corner.y) / region.step;
    land->high = (look->high - corner.y) / region.step;
    land->water = look->has_water ? (look->water_level - corner.y) / region.step : -INFINITY;
    land->sun = look_sun(&(Look){.style = look->style});
    land->is_desert = look->style == STYLE_DESERT;
    Viewpoint best = find_viewpoint(land, look->style);
    if (best.score > 0) {
        camera->eye = vec3_add_scaled(corner, best.eye, region.step);
        camera->target = vec3_add_scaled(corner, best.target, region.step);
    }
    grid_free(&land->grid);
    mem_free(land);
    return true;
}
