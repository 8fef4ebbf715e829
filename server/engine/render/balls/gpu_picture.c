// A pass is dispatched in slices. Its first is small, and the time of each sizes the next, so that none comes near a
// watchdog's limit, and cancels and other pictures get their turn in between. The processor reads nothing meanwhile.
#include "render/balls/gpu_picture.h"

#include "base/clock.h"
#include "base/compute.h"
#include "render/balls/ray_scene.h"
#include "render/gl.h"
#include "render/gl_thread.h"
#include "render/shaders.h"

EMBED(rays_scene_glsl, "shaders/rays_scene.glsl");
EMBED(rays_buffers_glsl, "shaders/rays_buffers.glsl");
EMBED(rays_roots_glsl, "shaders/rays_roots.glsl");
EMBED(rays_grid_glsl, "shaders/rays_grid.glsl");
EMBED(rays_hits_glsl, "shaders/rays_hits.glsl");
EMBED(rays_light_glsl, "shaders/rays_light.glsl");
EMBED(rays_occlusion_glsl, "shaders/rays_occlusion.glsl");
EMBED(rays_build_comp, "shaders/rays_build.comp");
EMBED(rays_draw_comp, "shaders/rays_draw.comp");

// What a slice should take, and after which a call on the EGL thread starts no other.
#define SLICE_SECONDS 0.008
// Buffers up to this size are kept for the next picture.
#define MOST_KEPT_BYTES (256 * MIB)

// All in runs of groups, and so in units of 1,024 invocations.
enum {
    FIRST_BUILD_SLICE = 1024,
    FIRST_DRAW_SLICE = 16,
    SOFTWARE_SLOWNESS = 16, // The first slices are this much smaller there.
    MOST_GROWTH = 16,
    LARGEST_SLICE = 65535 / RUN_GROUPS, // OpenGL promises no more groups in a dispatch.
    LARGE_BALL_RUNS = 16,
};
enum { MOST_LARGE_BALLS = 16384, GROUP_SIDE = 8 };

// All but the last by their bindings in the shaders.
enum { SOURCE, BALLS, LISTS, ENTRIES, CODES, PLANES, COUNTERS, SCENE_BLOCK, BUFFER_COUNT };
enum { BUILDS, MEASURES, SHADES, PROGRAM_COUNT };

typedef struct GpuBuffers {
    GLuint names[BUFFER_COUNT];
    size_t sizes[BUFFER_COUNT];
} GpuBuffers;

typedef struct GpuPicture {
    const Balls *balls;
    const Image *image;
    GridShape shape;
    RayScene scene;
    GLuint starts[4]; // As u_arrays has them.
    size_t sizes[BUFFER_COUNT];
    bool has_gpu;

    GpuBuffers buffers;
    unsigned context; // The number of the one that those are in; 0 while it holds none.
    int pass;
    size_t next_run, slice; // The second is 0 at the start of a pass.
    bool finished, drawn;
} GpuPicture;

static _Thread_local struct {
    unsigned number; // Not that of any earlier context.
    GLuint programs[PROGRAM_COUNT];
    GpuBuffers spare;
} kept;

// From here to draw_slices(), all runs on the EGL thread.

static GLuint program_for(int pass, Error *err)
{
    int which = pass < DRAW_DEPTH ? BUILDS : pass < DRAW_CENTRES ? MEASURES : SHADES;
    if (kept.programs[which])
        return kept.programs[which];
    static const char *const defines[] = {"#define BUILT\n", "#define BUILT readonly\n",
                                          "#define BUILT readonly\n#define SHADES\n"};
    bool builds = which == BUILDS;
    ProgramSource source = {.compute = {defines[which], shader_text("lanes.glsl"), shader_text("vectors.glsl"),
                                        shader_text("studio.glsl"), rays_scene_glsl, rays_buffers_glsl, rays_roots_glsl,
                                        rays_grid_glsl, builds ? rays_build_comp : rays_hits_glsl,
                                        builds ? NULL : rays_light_glsl, rays_occlusion_glsl, rays_draw_comp}};
    return kept.programs[which] = gl_program(&source, err);
}

static void zero_bytes(const GpuPicture *picture, int buffer, size_t offset, size_t size)
{
    glBindBuffer(GL_COPY_WRITE_BUFFER, picture->buffers.names[buffer]);
    glClearBufferSubData(GL_COPY_WRITE_BUFFER, GL_R32UI, (GLintptr)offset, (GLsizeiptr)size, GL_RED_INTEGER,
                         GL_UNSIGNED_INT, NULL);
}

static void write_bytes(const GpuPicture *picture, int buffer, size_t offset, size_t size, const void *bytes)
{
    glBindBuffer(GL_COPY_WRITE_BUFFER, picture->buffers.names[buffer]);
    if (bytes && size)
        glBufferSubData(GL_COPY_WRITE_BUFFER, (GLintptr)offset, (GLsizeiptr)size, bytes);
}

static size_t plane_bytes(const GpuPicture *picture)
{
    return 4 * (size_t)picture->image->width * (size_t)picture->image->height;
}

static bool upload(GpuPicture *picture, Error *err)
{
    static atomic_uint contexts;
    picture->context = kept.number = kept.number ? kept.number : ++contexts;
    GpuBuffers *buffers = &picture->buffers;
    *buffers = kept.spare;
    kept.spare = (GpuBuffers){0};
    if (!buffers->names[0])
        glGenBuffers(BUFFER_COUNT, buffers->names);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT); // A cancelled picture's shaders may still be writing to them.
    for (int i = 0; i < BUFFER_COUNT; i++) {
        if (picture->sizes[i] <= buffers->sizes[i])
            continue;
        buffers->sizes[i] = picture->sizes[i];
        glBindBuffer(GL_COPY_WRITE_BUFFER, buffers->names[i]);
        glBufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr)buffers->sizes[i], NULL,
                     i == SOURCE || i == SCENE_BLOCK ? GL_DYNAMIC_DRAW : GL_DYNAMIC_COPY);
    }
    if (!gl_check(err))
        return false;
    const Particles *particles = &picture->balls->particles;
    const void *arrays[] = {particles->radii, picture->balls->strengths,
                            picture->scene.colored ? particles->colors : NULL};
    write_bytes(picture, SOURCE, 0, 12 * particles->count, particles->positions);
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        write_bytes(picture, SOURCE, 4 * (size_t)picture->starts[i + 1], 4 * particles->count, arrays[i]);
    write_bytes(picture, SCENE_BLOCK, 0, sizeof(RayScene), &picture->scene);
    zero_bytes(picture, LISTS, 0, picture->sizes[LISTS]);
    zero_bytes(picture, COUNTERS, 0, 8);
    zero_bytes(picture, PLANES, plane_bytes(picture), 4);
    zero_bytes(picture, PLANES, 2 * plane_bytes(picture) + 4, 4);
    return true;
}

static bool release_buffers(void *context, Error *err)
{
    (void)err;
    GpuPicture *picture = context;
    size_t bytes = 0;
    for (int i = 0; i < BUFFER_COUNT; i++)
        bytes += picture->buffers.sizes[i];
    if (picture->context == kept.number && !kept.spare.names[0] && bytes <= MOST_KEPT_BYTES)
        kept.spare = picture->buffers;
    else if (picture->context == kept.number)
        glDeleteBuffers(BUFFER_COUNT, picture->buffers.names);
    picture->context = 0;
    return true;
}

// A buffer that a larger picture left is bound only as far as this one needs, which keeps within the driver's limit.
static void bind_buffers(const GpuPicture *picture)
{
    for (int i = 0; i < BUFFER_COUNT; i++)
        glBindBufferRange(i == SCENE_BLOCK ? GL_UNIFORM_BUFFER : GL_SHADER_STORAGE_BUFFER,
                          i == SCENE_BLOCK ? 0 : (GLuint)i, picture->buffers.names[i], 0,
                          (GLsizeiptr)picture->sizes[i]);
}

static size_t groups_over(int width, int height)
{
    return (size_t)howmany(width, GROUP_SIDE) * (size_t)howmany(height, GROUP_SIDE);
}

// 0 for a pass that the picture does not need.
static size_t groups_in_pass(const GpuPicture *picture)
{
    const RayScene *scene = &picture->scene;
    bool paints = picture->image->pixels != NULL;
    switch (picture->pass) {
    case BUILD_COUNT:
    case BUILD_FILL:
        return howmany(picture->balls->particles.count, GROUP_SIZE);
    case BUILD_COUNT_LARGE:
    case BUILD_FILL_LARGE:
        return picture->balls->particles.radii ? (size_t)LARGE_BALL_RUNS * RUN_GROUPS : 0;
    case DRAW_DEPTH:
        return groups_over(scene->width, scene->height);
    case DRAW_OCCLUSION:
    case DRAW_BLUR:
        return paints && scene->occlusion ? groups_over(howmany(scene->width, 2), howmany(scene->height, 2)) : 0;
    case DRAW_CENTRES:
    case DRAW_EDGES:
        return paints && (picture->pass == DRAW_CENTRES || scene->samples > 1)
                   ? groups_over(scene->width, scene->height)
                   : 0;
    default:
        return howmany(grid_cell_count(&picture->shape), GROUP_SIZE);
    }
}

static void set_uniforms(const GpuPicture *picture, GLuint program, size_t runs)
{
    const GridShape *shape = &picture->shape;
    // Two primes, small enough that a product with any run's number fits 32 bits.
    GLuint stride = runs % 4093 ? 4093 : 4091;
    float rate = (float)(1 / shape->cell);
    glUniform1i(glGetUniformLocation(program, "u_pass"), picture->pass);
    glUniform4ui(glGetUniformLocation(program, "u_slice"), (GLuint)picture->next_run * RUN_GROUPS, (GLuint)runs, stride,
                 2);
    glUniform4uiv(glGetUniformLocation(program, "u_arrays"), 1, picture->starts);
    glUniform2ui(glGetUniformLocation(program, "u_room"), (GLuint)(picture->sizes[ENTRIES] / 4), MOST_LARGE_BALLS);
    gl_uniform(program, "u_grid", 4, (float[]){(float)shape->low.x, (float)shape->low.y, (float)shape->low.z, rate});
    gl_uniform(program, "u_reach", 2, (float[]){picture->balls->reach * rate, picture->balls->radius});
}

static void await_gpu(void)
{
    GLsync done = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glClientWaitSync(done, GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
    glDeleteSync(done);
}

// A pass's last slice is not waited for, so the GPU goes straight on to the next pass.
static bool dispatch_slice(GpuPicture *picture, size_t runs, Error *err)
{
    GLuint program = program_for(picture->pass, err);
    if (!program)
        return false;
    if (!picture->slice)
        picture->slice = (picture->pass < DRAW_DEPTH ? FIRST_BUILD_SLICE : FIRST_DRAW_SLICE) /
                         (picture->has_gpu ? 1 : SOFTWARE_SLOWNESS);
    size_t count = MIN(picture->slice, runs - picture->next_run);
    double start = clock_now();
    glUseProgram(program);
    set_uniforms(picture, program, runs);
    glDispatchCompute((GLuint)count * RUN_GROUPS, 1, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    picture->next_run += count;
    if (picture->next_run < runs) {
        await_gpu();
        double growth = MIN(SLICE_SECONDS / MAX(clock_now() - start, 1e-9), MOST_GROWTH);
        picture->slice = (size_t)CLAMP((double)count * growth, 1, LARGEST_SLICE);
    }
    return true;
}

// Returns whether the shaders got through.
static bool read_plane(const GpuPicture *picture, size_t offset, void *out)
{
    uint32_t gave_up = 0;
    if (out) {
        glGetBufferSubData(GL_COPY_READ_BUFFER, (GLintptr)offset, (GLsizeiptr)plane_bytes(picture) + 4, out);
        memcpy(&gave_up, (char *)out + plane_bytes(picture), sizeof gave_up);
    }
    return !gave_up;
}

static bool read_back(GpuPicture *picture, Error *err)
{
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    glBindBuffer(GL_COPY_READ_BUFFER, picture->buffers.names[PLANES]);
    picture->drawn = read_plane(picture, 0, picture->image->pixels) &&
                     read_plane(picture, plane_bytes(picture) + 4, picture->image->depth);
    picture->finished = true;
    return release_buffers(picture, err);
}

static bool draw_slices(void *context, Error *err)
{
    GpuPicture *picture = context;
    if (picture->context != kept.number) // It is new, or lost its buffers together with an earlier context.
        picture->context = picture->next_run = picture->slice = picture->pass = 0;
    if (!picture->context && !upload(picture, err))
        return false;
    bind_buffers(picture);
    for (double until = clock_now() + SLICE_SECONDS; clock_now() < until;) {
        if (!task_continue(err))
            return false;
        if (picture->pass == PASS_COUNT)
            return read_back(picture, err);
        size_t runs = howmany(groups_in_pass(picture), RUN_GROUPS);
        if (runs && !dispatch_slice(picture, runs, err))
            return false;
        if (picture->next_run == runs) {
            picture->pass++;
            picture->next_run = picture->slice = 0;
        }
    }
    return true;
}

// Returns whether each buffer is within the driver's limit.
static bool size_buffers(GpuPicture *picture, size_t limit)
{
    const Balls *balls = picture->balls;
    size_t count = balls->particles.count, words = 3 * count, cells = grid_cell_count(&picture->shape),
           *sizes = picture->sizes;
    bool has_array[] = {balls->particles.radii != NULL, picture->scene.weighted, picture->scene.colored};
    picture->starts[0] = (GLuint)count;
    for (size_t i = 0; i < COUNT_OF(has_array); i++) {
        picture->starts[i + 1] = has_array[i] ? (GLuint)words : 0;
        words += has_array[i] * count;
    }
    sizes[SOURCE] = 4 * words;
    sizes[BALLS] = 16 * count;
    sizes[LISTS] = sizes[CODES] = 8 * cells;
    // The count is known only to the GPU. Balls on a lattice may meet twice as many cells as they would on average.
    sizes[ENTRIES] = CLAMP(limit, 4 * picture->shape.entries, 9 * picture->shape.entries + MIB) / 16 * 16;
    sizes[PLANES] = 3 * plane_bytes(picture) + 8 + 8 * ray_scene_texels(&picture->scene);
    sizes[COUNTERS] = 8 + 4 * MOST_LARGE_BALLS;
    sizes[SCENE_BLOCK] = sizeof(RayScene);
    bool fits = true;
    for (int i = 0; i < BUFFER_COUNT; i++) {
        sizes[i] = roundup(MAX(sizes[i], 1), 16);
        fits &= sizes[i] <= limit;
    }
    return fits;
}

bool gpu_picture_draw(const Balls *balls, const View *view, const Image *image, bool *drawn, Error *err)
{
    *drawn = false;
    GpuPicture picture = {balls, image, .has_gpu = renderer_has_gpu()};
    if (!grid_shape_choose(balls, &picture.shape, err))
        return false;
    picture.scene = ray_scene_of(balls, view, &picture.shape);
    if (!size_buffers(&picture, renderer_limits().storage))
        return true;
    bool done = true;
    while (done && !picture.finished)
        done = renderer_run(draw_slices, &picture, err);
    if (picture.context) {
        // With no task, the call cannot be cancelled. It fails only where the context, and so the buffers, are gone.
        Task *task = task_switch(NULL);
        bool released = renderer_run(release_buffers, &picture, &(Error){0});
        (void)released;
        task_switch(task);
    }
    *drawn = done && picture.drawn;
    return done;
}
