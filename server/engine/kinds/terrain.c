// A window onto an endless landscape.
#include "kinds/terrain.h"

#include "base/limits.h"
#include "geometry/field/field_mesh.h"
#include "geometry/field/paint.h"
#include "geometry/field/skylight.h"
#include "geometry/mesher/coverage.h"
#include "geometry/mesher/march.h"
#include "kinds/scene.h"
#include "kinds/terrain_assets.h"
#include "kinds/terrain_chunks.h"
#include "kinds/terrain_edits.h"
#include "kinds/terrain_field.h"
#include "kinds/terrain_opening.h"
#include "kinds/terrain_params.h"
#include "kinds/terrain_presets.h"
#include "kinds/terrain_range.h"
#include "kinds/terrain_scenery.h"
#include "kinds/terrain_world.h"
#include "render/ground.h"
#include "render/look.h"

enum { DEFAULT_HEIGHT = 128 }; // Of the window, in cells.

// From STYLE_MEADOW on.
static const char *const style_names[] = {"meadow", "alpine", "desert", "cavern", NULL};

static const Param terrain_params[] = {
    PARAM_CHOICE(Terrain, preset, .ground = true, .choices = terrain_preset_names, .automatic = true,
                 .help = "A ready-made field and style. Left out, the terrain is Perlin noise with a height penalty."),
    PARAM_INT(Terrain, seed, .ground = true, .min = 0, .max = UINT32_MAX, .slider_min = 0, .slider_max = 100,
              .help = "Picks the world."),
    PARAM_VECTOR(Terrain, size, .min = 1, .max = LIMIT_TILESET_CELLS_PER_SIDE, .whole = true, .uniform = true,
                 .initial_vector = {{256, DEFAULT_HEIGHT, 256}}, .slider_min = 16, .slider_max = 512,
                 .help = "Size in cells of the window, the box that is meshed: one number, or one for each axis. At "
                         "most 2048, but tiles may be up to 65536 wide."),
    PARAM_CHOICE(Terrain, style, .choices = style_names, .automatic = true,
                 .help = "Which materials lie where, their colours, and the sky. Left out, the preset's, or meadow."),
    PARAM_FLOAT(Terrain, view_distance, .pictures_only = true, .min = 1, .max = COVERAGE_MOST_LOD_DISTANCE,
                .automatic = true, .slider_min = 128, .slider_max = 8192, .logarithmic = true,
                .help = "Pictures and streams show the world out to this many cells from the eye, coarser further "
                        "away. Left out, they show the window."),
    PARAM_FLOAT(Terrain, water_level, .min = -2 * LIMIT_COORDINATE, .max = 2 * LIMIT_COORDINATE, .automatic = true,
                .slider_min = 0, .slider_max = 128,
                .help = "World height of a sea, in cells. Left out, it is the preset's, or there is none."),
    PARAM_BOOL(Terrain, closed, .help = "Cap the window's sides, so that the mesh is a solid."),
    PARAM_VECTOR(Terrain, origin, .min = -LIMIT_COORDINATE, .max = LIMIT_COORDINATE, .whole = true,
                 .help = "The world cell at the window's low corner. Vertices and the camera are relative to it."),
    PARAM_BOOL(Terrain, scroll, .help = "Move the window through the world as time passes."),
    PARAM_FLOAT(Terrain, scroll_speed, .min = -1e5, .max = 1e5, .initial = 20, .slider_min = 0, .slider_max = 200,
                .help = "Speed of scrolling, in cells a second."),
    PARAM_VECTOR(Terrain, scroll_direction, .min = -1e6, .max = 1e6, .initial_vector = {{0, 0, -1}},
                 .help = "The way that the window moves; its length does not matter."),
    PARAM_FLOAT(Terrain, noise_scale, .ground = true, .min = 1e-6, .max = 4, .initial = 1.0 / 96,
                .slider_min = 1.0 / 512, .slider_max = 1.0 / 8, .logarithmic = true,
                .help = "Periods of the coarsest noise per cell."),
    PARAM_INT(Terrain, octaves, .ground = true, .min = 1, .max = NOISE_MOST_OCTAVES, .initial = 5,
              .help = "Layers of ever finer noise."),
    PARAM_FLOAT(Terrain, persistence, .ground = true, .min = 0, .max = 1, .initial = 0.5,
                .help = "Each octave's amplitude, relative to the one before."),
    PARAM_FLOAT(Terrain, lacunarity, .ground = true, .min = 1, .max = 4, .initial = 2,
                .help = "Each octave's frequency, relative to the one before."),
    PARAM_FLOAT(Terrain, surface_level, .ground = true, .min = 0, .max = 1, .initial = 0.5,
                .help = "Density at which the surface lies; solid is above it."),
    PARAM_FLOAT(Terrain, height_penalty, .ground = true, .min = 0, .max = 1000, .initial = 1.0 / 100, .slider_min = 0,
                .slider_max = 0.05,
                .help =
                    "Density lost per cell of height; 0 gives a block of caves. A preset or a field takes its place."),
    PARAM_FLOAT(Terrain, ground_height, .ground = true, .min = -2 * LIMIT_COORDINATE, .max = 2 * LIMIT_COORDINATE,
                .automatic = true, .slider_min = 0, .slider_max = 256,
                .help = "World height of the average ground, in cells. Left out, it is half the height in size, or 64 "
                        "where it places only the colours."),
    PARAM_JSON(Terrain, field, .ground = true, .make_schema = terrain_field_schema,
               .assets_inside = &terrain_field_assets,
               .help = "A graph of nodes that gives the signed distance in cells, positive inside. It replaces the "
                       "preset's."),
    PARAM_JSON(Terrain, edits, .ground = true, .make_schema = terrain_edits_schema,
               .help = "Brushes that add, dig, flatten and paint, applied in order."),
    PARAM_TEXT(Terrain, world, .automatic = true,
               .help = "The name of a stored world, which then gives the terrain its shape and its edits."),
    PARAM_INT(Terrain, revision, .min = 0, .max = 1e15, .automatic = true,
              .help = "How many of the world's changes to show. Left out, all of them."),
};

static bool build_field(const Scene *scene, Field *field, ShapeUses *uses, Error *err)
{
    const Terrain *terrain = scene->params;
    TerrainShape shape = {terrain->seed,       terrain->noise_scale,   terrain->octaves,        terrain->persistence,
                          terrain->lacunarity, terrain->surface_level, terrain->height_penalty, terrain->ground_height,
                          terrain->field,      scene->assets};
    cJSON *preset = NULL;
    if (!shape.field && terrain->preset >= 0) {
        shape.field = preset = json_checked(cJSON_Parse(terrain_presets[terrain->preset].field), err);
        if (!preset)
            return false;
    }
    bool built = terrain_field_build(&shape, field, uses, err);
    cJSON_Delete(preset);
    return built;
}

static void note_unused(Scene *scene, ShapeUses uses)
{
    const Terrain *terrain = scene->params;
    if (terrain->field || terrain->preset >= 0)
        scene_note_unused(scene, "height_penalty", terrain->field ? "with a field" : "with a preset");
    if (!terrain->scroll)
        scene_note_unused(scene, "scroll_speed scroll_direction", "without scroll");
    else if (terrain->scroll_speed == 0)
        scene_note_unused(scene, "scroll scroll_direction", "at a scroll_speed of 0");
    if (!uses.noise) {
        scene_note_unused(scene, "seed noise_scale octaves persistence lacunarity", "on a field with no noise");
        return;
    }
    const char *overridden = terrain->field ? "on this field, whose noise nodes set their own or have one octave"
                             : terrain->preset >= 0 ? "on this preset, whose noise nodes set their own"
                                                    : "with one octave";
    if (!uses.octaves)
        scene_note_unused(scene, "octaves", overridden);
    if (!uses.persistence)
        scene_note_unused(scene, "persistence", overridden);
    if (!uses.lacunarity)
        scene_note_unused(scene, "lacunarity", overridden);
}

// The world's ground takes the place of the parameters that shape the terrain.
static bool take_world(Scene *scene, Error *err)
{
    Terrain *terrain = scene->params;
    if (!terrain_world_open(scene, terrain->world, terrain->revision, err) ||
        !params_read_some((ParamGroup){&scene->kind->params, terrain}, scene->ground, "", err))
        return false;
    terrain->revision = scene->revision;
    terrain->low = json_get_number(scene->ground, "low", NAN);
    terrain->high = json_get_number(scene->ground, "high", NAN);
    return true;
}

static bool take_own_edits(Scene *scene, Error *err)
{
    Terrain *terrain = scene->params;
    if (terrain->revision != PARAM_UNSET)
        return error_param(err, "revision", "revision needs a world");
    terrain->low = terrain->preset >= 0 ? terrain_presets[terrain->preset].low : NAN;
    terrain->high = terrain->preset >= 0 ? terrain_presets[terrain->preset].high : NAN;
    Buffer change = {0};
    if (terrain_edits_read(terrain->edits, &change, err))
        scene->log = edit_log_create(buffer_bytes(&change), err);
    buffer_free(&change);
    return scene->log != NULL;
}

static bool terrain_check(Scene *scene, Error *err)
{
    Terrain *terrain = scene->params;
    if (terrain->scroll && vec3_length(terrain->scroll_direction) == 0)
        return error_param(err, "scroll_direction",
                           "scroll_direction must be a direction, such as [1, 0, 0], not zero");
    if (!(terrain->world ? take_world : take_own_edits)(scene, err))
        return false;
    bool follows_size = isnan(terrain->ground_height);
    if (follows_size)
        terrain->ground_height = terrain->size.y / 2;
    ShapeUses uses;
    Field *field = scene->state;
    if (!build_field(scene, field, &uses, err) || !edit_log_snapshot(scene->log, scene->revision, &field->edits, err))
        return false;
    // Windows of any height then show one world, so they must agree on its colours too.
    if (follows_size && !uses.ground_height)
        terrain->ground_height = DEFAULT_HEIGHT / 2.0;
    note_unused(scene, uses);
    if (terrain->style < 0)
        terrain->style = terrain->preset < 0 ? 0 : (int)terrain_presets[terrain->preset].style - STYLE_MEADOW;
    if (isnan(terrain->water_level) && terrain->preset >= 0)
        terrain->water_level = terrain->ground_height + terrain_presets[terrain->preset].water_level;
    scene->moves = terrain->scroll && terrain->scroll_speed != 0;
    if (scene->moves)
        scene->velocity = vec3_scale(vec3_normalize(terrain->scroll_direction), terrain->scroll_speed);
    return true;
}

static Region window_at(const Scene *scene, const FrameRequest *request)
{
    if (request->region)
        return *request->region;
    const Terrain *terrain = scene->params;
    Vec3 origin = vec3_add(terrain->origin, scene_scrolled_cells(scene, request));
    Region region = {.step = 1};
    for (int axis = 0; axis < 3; axis++) {
        region.origin[axis] = (int64_t)origin.at[axis];
        region.samples[axis] = (int)terrain->size.at[axis] + 1;
    }
    return region;
}

static bool wants_materials(const Scene *scene, const FrameRequest *request)
{
    int given = scene->common.vertex_colors;
    return given < 0 ? (request->parts & FRAME_MATERIALS) != 0 : given;
}

static MemoryEstimate terrain_estimate_memory(const Scene *scene, const FrameRequest *request)
{
    const Terrain *terrain = scene->params;
    Region window = window_at(scene, request);
    double vertices = request->parts & FRAME_MESH ? field_estimate_vertices(scene->state, &window, terrain->closed) : 0;
    size_t grid =
        request->parts & FRAME_GRID ? sizeof(float) * window.samples[0] * window.samples[1] * window.samples[2] : 0;
    grid += request->parts & FRAME_HEIGHTS ? sizeof(uint16_t) * window.samples[0] * window.samples[2] : 0;
    size_t materials = wants_materials(scene, request) ? (size_t)vertices * GROUND_VERTEX_BYTES : 0;
    materials += field_paint_bytes(scene->state, &window, vertices);
    bool is_lit = request->parts & FRAME_PIXELS && scene->common.lighting == LIGHTING_FULL;
    size_t occlusion = is_lit ? skylight_bytes(scene->state, &window) + (size_t)vertices : 0;
    return (MemoryEstimate){.setup = field_assets_bytes(scene->state),
                            .frame = field_working_bytes(scene->state, &window) + march_peak_bytes(vertices) +
                                     materials + occlusion + grid,
                            .mesh = march_mesh_bytes(vertices) + materials,
                            .grid = grid};
}

// The heights in the world over which the colours run. They depend neither on the window nor on the edits.
static void choose_heights(const Scene *scene, Look *look)
{
    const Terrain *terrain = scene->params;
    if (!isnan(terrain->low)) {
        look->low = terrain->ground_height + terrain->low;
        look->high = terrain->ground_height + terrain->high;
    } else {
        terrain_usual_heights(scene->state, terrain->ground_height, DEFAULT_HEIGHT, &look->low, &look->high);
    }
}

static bool terrain_prepare(Scene *scene, Error *err)
{
    if (!field_assets_load(scene->state, &scene->assets, err))
        return false;
    Terrain *terrain = scene->params;
    terrain->has_occlusion = scene->common.lighting == LIGHTING_FULL && field_has_sky(scene->state);
    Look *look = &scene->look;
    look->style = (Style)(STYLE_MEADOW + terrain->style);
    look->haze_distance = 10 * vec3_length(terrain->size);
    look->window_size = terrain->size;
    look->has_water = !isnan(terrain->water_level);
    look->water_level = look->has_water ? terrain->water_level : 0;
    choose_heights(scene, look);
    *look = look_anchored(*look, terrain->origin);
    return true;
}

// An orbit or an orthographic view would run into the land from so close.
static bool open_on_subject(Scene *scene, Error *err)
{
    const Terrain *terrain = scene->params;
    Camera camera = scene_view(scene).camera;
    if (isnan(terrain->view_distance) || !isnan(camera.eye.x) || !isnan(camera.target.x) || scene->common.orbit != 0 ||
        camera.projection != PROJECTION_PERSPECTIVE)
        return true;
    if (!opening_camera(scene->state, &scene->look, &camera, err))
        return false;
    scene->common.eye = camera.eye;
    scene->common.target = camera.target;
    return true;
}

static bool terrain_aim(Scene *scene, Error *err)
{
    const Terrain *terrain = scene->params;
    Region window = window_at(scene, &(FrameRequest){0});
    if (!scenery_bounds(scene->state, &window, &scene->look, scene->moves, &scene->bounds, err))
        return false;
    if (terrain->closed || scene->velocity.y != 0)
        scene->bounds.low.y = 0;
    if (scene->velocity.y != 0)
        scene->bounds.high.y = terrain->size.y;
    return open_on_subject(scene, err);
}

static bool terrain_add_scenery(const Scene *scene, const FrameRequest *request, Look *look, Scenery *out, Error *err)
{
    const Terrain *terrain = scene->params;
    Region window = window_at(scene, request);
    look->haze_distance = look_window_haze(look, request->view.camera.eye);
    return terrain->closed ||
           scenery_add_cuts(scene->state, &window, (int)scene->bounds.low.y, request->view.camera.eye, out, err);
}

static void terrain_close(Scene *scene)
{
    field_assets_release(scene->state);
    field_free(scene->state);
}

// For the region's mesh, at any step.
static bool add_materials(const Scene *scene, const Region *region, Mesh *mesh, Error *err)
{
    Box bounds = region_bounds(region);
    Look look = look_anchored(scene->look, bounds.low);
    look.window_size = box_size(bounds);
    bool in_all_formats = scene->common.vertex_colors == true;
    return ground_paint(mesh, &look, in_all_formats ? &attribute_color : &attribute_material_color, err);
}

static bool terrain_mesh(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    const Terrain *terrain = scene->params;
    Region window = window_at(scene, request);
    Grid layout = {.axes = {vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)}};
    memcpy(layout.samples, window.samples, sizeof layout.samples);
    out->cut = cut_at_grid(&layout, vec3_all(0));
    out->cut.continues = !terrain->closed;
    unsigned caps = request->region ? request->caps : terrain->closed ? MARCH_ALL_CAPS : 0;
    return field_mesh(scene->state, &window, caps, &out->mesh, err) &&
           field_paint(scene->state, &window, false, &out->mesh, err) &&
           (!wants_materials(scene, request) || add_materials(scene, &window, &out->mesh, err));
}

static bool terrain_grid(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    Region window = window_at(scene, request);
    out->surface.level = ((const Field *)scene->state)->level;
    return field_grid(scene->state, &window, &out->grid, err);
}

// A raw heightmap says nothing of itself, so a note has what an engine's importer asks for.
static bool terrain_heights(const Scene *scene, const FrameRequest *request, Frame *out, Error *err)
{
    // Unreal's unit is the centimetre, and at a scale of 1 a step of the heightmap is 1/128 of that.
    const double unreal_steps = 100.0 * 128;
    Vec3 size = ((const Terrain *)scene->params)->size;
    Region window = window_at(scene, request);
    out->heights = field_heights(scene->state, &window, err);
    if (!out->heights)
        return false;
    notes_add(
        &out->notes,
        "the heightmap is %d by %d samples; for cells of a metre, Unity's terrain size is %g, %g, %g, and Unreal's "
        "scale is 100, 100, %.6g",
        window.samples[0], window.samples[2], size.x, size.y, size.z, size.y * unreal_steps / UINT16_MAX);
    bool is_clipped = false;
    for (size_t i = 0; i < (size_t)window.samples[0] * (size_t)window.samples[2]; i++)
        is_clipped |= out->heights[i] == 0 || out->heights[i] == UINT16_MAX;
    if (is_clipped)
        notes_add(&out->notes,
                  "the ground leaves the window at its top or bottom, where the heightmap is cut off flat; "
                  "check origin and size");
    return true;
}

static cJSON *terrain_describe_presets(void)
{
    cJSON *presets = cJSON_CreateObject();
    for (size_t i = 0; terrain_preset_names[i]; i++) {
        cJSON *preset = json_with_text(cJSON_CreateObject(), "help", terrain_presets[i].help);
        preset = json_with(preset, "params", json_with_text(cJSON_CreateObject(), "preset", terrain_preset_names[i]));
        preset = json_with(preset, "field", cJSON_Parse(terrain_presets[i].field));
        presets = json_with(presets, terrain_preset_names[i], preset);
    }
    return presets;
}

static bool terrain_occlude(const Scene *scene, const FrameRequest *request, Mesh *mesh, Error *err)
{
    const Terrain *terrain = scene->params;
    Region window = window_at(scene, request);
    return terrain_add_occlusion(scene, &window, 0, terrain->closed, mesh, err);
}

cJSON *terrain_ground(const Scene *scene, Buffer *first, Error *err)
{
    const Terrain *terrain = scene->params;
    if (terrain->world) {
        error_param(err, "world", "a new world takes terrain parameters, not another world");
        return NULL;
    }
    cJSON *ground = terrain_world_ground(scene);
    if (!terrain->field && terrain->preset >= 0)
        ground = json_with(ground, "field", cJSON_Parse(terrain_presets[terrain->preset].field));
    if (!isnan(terrain->low))
        ground = json_with_number(json_with_number(ground, "low", terrain->low), "high", terrain->high);
    if (json_checked(ground, err) && terrain_edits_read(terrain->edits, first, err))
        return ground;
    cJSON_Delete(ground);
    return NULL;
}

const Kind terrain_kind = {
    .name = "terrain",
    .help = "An endless landscape of 3D noise, seen through a window that can scroll over it.",
    .when_empty = "no ground crosses the window; check origin, size and ground_height",
    .params = PARAM_TABLE(Terrain, terrain_params),
    .state_size = sizeof(Field),
    .immersive = true,
    .check = terrain_check,
    .estimate_memory = terrain_estimate_memory,
    .prepare = terrain_prepare,
    .aim = terrain_aim,
    .close = terrain_close,
    .mesh = terrain_mesh,
    .grid = terrain_grid,
    .heights = terrain_heights,
    .occlude = terrain_occlude,
    .add_scenery = terrain_add_scenery,
    .presets = terrain_describe_presets,
    .materials = material_names,
    .world = &terrain_chunks,
};
