#include "kinds/ball_fluid.h"

#include "kinds/scene.h"

typedef struct FluidRequest {
    const Particles *particles;
    double spacing;
} FluidRequest;

static bool build_packing(void *context, void **value, size_t *bytes, Error *err)
{
    Packing packing;
    *bytes = sizeof packing;
    bool measured = SIMD(fluid_measure_packing)(((const FluidRequest *)context)->particles, &packing, err);
    *value = measured ? mem_copy(&packing, 1, sizeof packing, err) : NULL;
    return *value != NULL;
}

static void destroy_fluid(void *fluid)
{
    fluid_balls_free(fluid);
    mem_free(fluid);
}

static bool build_fluid(void *context, void **value, size_t *bytes, Error *err)
{
    const FluidRequest *request = context;
    FluidBalls *fluid = *value = mem_alloc(1, sizeof *fluid, err);
    if (!fluid)
        return false;
    if (!SIMD(fluid_make_balls)(request->particles, request->spacing, fluid, err)) {
        destroy_fluid(fluid);
        return false;
    }
    *bytes = particles_bytes(&fluid->balls) + mem_size(fluid->sources);
    return true;
}

static const CacheType packing_type = {build_packing, mem_free}, fluid_type = {build_fluid, destroy_fluid};

// A file's frame is worked on once, however many pictures and meshes are made of it.
static CacheEntry *derive_from_frame(const CacheType *type, const Metaballs *params, const HeldBalls *held, Error *err)
{
    FluidRequest request = {&held->balls.particles, params->spacing};
    Buffer key = {0};
    bool has_key = buffer_print(&key, err, "%s %zu %a ", held->frame->id, held->frame->index, params->spacing) &&
                   (!params->columns || json_print(params->columns, &key, err));
    CacheEntry *entry = has_key ? context_cache_get(type, buffer_bytes(&key), &request, err) : NULL;
    buffer_free(&key);
    return entry;
}

static bool measure_packing(const Metaballs *params, const HeldBalls *held, Packing *out, Error *err)
{
    if (!held->frame)
        return SIMD(fluid_measure_packing)(&held->balls.particles, out, err);
    CacheEntry *entry = derive_from_frame(&packing_type, params, held, err);
    if (entry)
        *out = *(const Packing *)cache_value(entry);
    cache_release(entry);
    return entry != NULL;
}

static bool make_balls(const Metaballs *params, HeldBalls *held, Error *err)
{
    if (!held->frame)
        return SIMD(fluid_make_balls)(&held->balls.particles, params->spacing, &held->fluid, err);
    CacheEntry *entry = derive_from_frame(&fluid_type, params, held, err);
    if (entry)
        held->fluid = fluid_balls_share(cache_value(entry));
    cache_release(entry);
    return entry != NULL;
}

static bool shapes_balls(const Scene *scene)
{
    const Metaballs *params = scene->params;
    return scene_overrides(scene, "radius") || scene_overrides(scene, "reach") || scene_overrides(scene, "falloff") ||
           !isnan(params->threshold);
}

void ball_fluid_check(Scene *scene)
{
    Metaballs *params = scene->params;
    if (params->surface != SURFACE_UNSET) {
        if (params->surface == SURFACE_BALLS)
            scene_note_unused(scene, "spacing", "unless surface is fluid");
    } else if (!isnan(params->spacing)) {
        params->surface = SURFACE_FLUID;
    } else if (!params->particles.count || shapes_balls(scene)) {
        params->surface = SURFACE_BALLS;
    }
}

// In chemistry's XYZ, each row has an element's symbol, and then a position with no name or with this one.
static bool are_atoms(const ParticleColumns *columns)
{
    const ParticleArray *first = columns->arrays;
    return columns->count && first->column == 1 && (strcmp(first->name, "1") == 0 || strcmp(first->name, "pos") == 0);
}

bool ball_fluid_prepare(Scene *scene, const HeldBalls *typical, Error *err)
{
    Metaballs *params = scene->params;
    const Particles *particles = &typical->balls.particles;
    if (params->surface == SURFACE_UNSET &&
        (particles->radii || particles->strengths || are_atoms(&particles->columns)))
        params->surface = SURFACE_BALLS;
    if (params->surface == SURFACE_BALLS)
        return true;
    if (ball_source_is_emitter(params)) {
        params->spacing = isnan(params->spacing) ? params->radius / FLUID_DROP_RADIUS : params->spacing;
        return true;
    }
    if (isnan(params->spacing)) {
        Packing packing;
        if (!measure_packing(params, typical, &packing, err))
            return false;
        if (params->surface == SURFACE_UNSET && !packing.is_fluid) {
            params->surface = SURFACE_BALLS;
            params->radius = ball_source_radius_for(packing.spacing);
            return true;
        }
        params->surface = SURFACE_FLUID;
        params->spacing = packing.spacing > 0 ? CLAMP(packing.spacing, BALL_SMALLEST, BALL_FARTHEST) : 1;
    }
    double touching = MAX(params->spacing / 2, BALL_SMALLEST);
    if (params->mode == MODE_METABALLS && differs_from_automatic(params->radius, touching))
        scene_note_unused(scene, "radius", "on a fluid's surface, whose size follows from spacing");
    if (params->mode == MODE_METABALLS || isnan(params->radius))
        params->radius = touching;
    return true;
}

bool ball_fluid_apply(const Scene *scene, HeldBalls *held, Error *err)
{
    const Metaballs *params = scene->params;
    if (params->surface != SURFACE_FLUID)
        return true;
    const Color *colors = held->balls.particles.colors;
    FluidBalls *fluid = &held->fluid;
    if (!make_balls(params, held, err))
        return false;
    if (colors) {
        fluid->balls.colors = fluid_balls_pick(fluid, colors, sizeof *colors, err);
        if (!fluid->balls.colors)
            return false;
    }
    for (Attribute *array = held->arrays; array < held->arrays + held->array_count; array++) {
        void *of_particles = array->values;
        array->values = fluid_balls_pick(fluid, of_particles, attribute_stride(&array->layout), err);
        mem_free(of_particles);
        if (!array->values)
            return false;
    }
    held->balls = (Balls){.particles = fluid->balls,
                          .strengths = fluid->balls.strengths,
                          .radius = (float)params->radius,
                          .reach = FLUID_REACH,
                          .threshold = FLUID_THRESHOLD,
                          .falloff = FLUID_FALLOFF};
    return true;
}

size_t ball_fluid_bytes(const Scene *scene)
{
    BallSurface surface = ((const Metaballs *)scene->params)->surface;
    size_t each = surface == SURFACE_FLUID ? FLUID_BYTES_PER_PARTICLE : PACKING_BYTES_PER_PARTICLE;
    return surface == SURFACE_BALLS ? 0 : fluid_scratch_bytes() + each * ((const BallSource *)scene->state)->most_balls;
}
