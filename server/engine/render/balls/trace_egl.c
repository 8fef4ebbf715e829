// Tracing through EGL: many bins are swept side by side, and a pass of the shader takes one round of each.
//
// The work of a pass is bounded, since drivers cut long shaders short. A tile whose list is too long for that, or
// whose rays the driver gave up on, is traced by the native kernel instead.
#include "base/compute.h"
#include "render/balls/ray_shader.h"
#include "render/balls/tracer.h"
#include "render/gl_thread.h"

// Every pass waits for a read-back, so rounds are few and long.
#define EGL_ROUNDS ((RoundLimits){.per_tile = 24, .growth = 5})

enum {
    MOST_SWEEPS = 512,
    LONGEST_GPU_LIST = 1 << 15,
    LONGEST_SOFTWARE_LIST = 1 << 10,
    // In tasks times the lengths of their lists. Others wait for the EGL thread meanwhile.
    MOST_GPU_WORK = 1 << 27,
    MOST_SOFTWARE_WORK = 1 << 19,
    BLOCK_SIDE = 4,
    FIRST_HEADER = 1, // Before it in a pass's balls is that of an empty list.
};

// A sweep and its share of the next pass.
typedef struct SweepSlot {
    BinSweep sweep;
    uint64_t tiles;
    size_t task_count, ball_count, work;
    bool in_pass;
    size_t first_task, first_ball;
} SweepSlot;

typedef struct EglTracer {
    RayPass pass;
    size_t longest_list, most_work;
    PassSize most;
    int first_bin;
    SweepSlot *slots;
    size_t slot_count;
    TraceScratch *scratches;
} EglTracer;

// Fragments run in small squares, and take as long as the slowest. So a tile's 16 tasks fill one square, not a row.
static size_t task_place(size_t task)
{
    size_t block = task / (BLOCK_SIDE * BLOCK_SIDE), blocks_across = TASK_COLUMNS / BLOCK_SIDE;
    size_t row = block / blocks_across * BLOCK_SIDE + (task >> 1 & 1) + (task >> 2 & 2);
    return row * TASK_COLUMNS + block % blocks_across * BLOCK_SIDE + (task & 1) + (task >> 1 & 2);
}

// Starts rounds until one has work for the shader, or the sweep is over.
static bool advance(const EglTracer *tracer, SweepSlot *slot, Step step)
{
    BinSweep *sweep = &slot->sweep;
    slot->tiles = slot->task_count = slot->ball_count = slot->work = 0;
    do {
        if (!task_continue(step.err) || !sweep_next_round(sweep, EGL_ROUNDS, step.err))
            return false;
        EACH_BIT (tile, sweep->active) {
            size_t length = sweep->ball_count[tile], tasks = howmany(sweep->ray_count[tile], TASK_RAYS);
            if (length <= tracer->longest_list && slot->work + tasks * length <= tracer->most_work &&
                FIRST_HEADER + slot->ball_count + length < tracer->most.balls) {
                slot->tiles |= (uint64_t)1 << tile;
                slot->task_count += tasks;
                slot->work += tasks * length;
                slot->ball_count += length + 1;
            } else if (!SIMD(trace_tile)(sweep, (int)tile, &tracer->scratches[step.worker], step.err)) {
                return false;
            }
        }
    } while (sweep->active && !slot->tiles);
    return true;
}

static bool begin_slot(void *context, Step step)
{
    const EglTracer *tracer = context;
    SweepSlot *slot = &tracer->slots[step.index];
    return sweep_begin(&slot->sweep, tracer->pass.cast, tracer->first_bin + (int)step.index, step.err) &&
           advance(tracer, slot, step);
}

static bool pack_slot(void *context, Step step)
{
    const EglTracer *tracer = context;
    const SweepSlot *slot = &tracer->slots[step.index];
    const BinSweep *sweep = &slot->sweep;
    size_t task = slot->first_task, header = slot->first_ball;
    EACH_BIT (tile, slot->in_pass ? slot->tiles : 0) {
        float start = MAX(sweep->start, sweep->clear_until[tile]);
        tracer->pass.balls[header] = (ViewBall){.x = (float)sweep->ball_count[tile], .y = start, .z = sweep->limit};
        sweep_list(sweep, (int)tile, tracer->pass.balls + header + 1);
        const RayCode *rays = sweep->rays + sweep->first_ray[tile];
        RayTask next = {.x = (uint16_t)sweep_tile_x(sweep, (int)tile), .y = (uint16_t)sweep_tile_y(sweep, (int)tile)};
        next.header = (uint32_t)header;
        for (uint32_t first = 0, last = sweep->ray_count[tile] - 1; first <= last; first += TASK_RAYS) {
            for (uint32_t i = 0; i < TASK_RAYS; i++)
                next.rays[i] = rays[MIN(first + i, last)];
            tracer->pass.tasks[task_place(task++)] = next;
        }
        header += sweep->ball_count[tile] + 1;
    }
    return true;
}

static bool unpack_slot(void *context, Step step)
{
    const EglTracer *tracer = context;
    SweepSlot *slot = &tracer->slots[step.index];
    if (!slot->in_pass)
        return true;
    BinSweep *sweep = &slot->sweep;
    size_t task = slot->first_task;
    EACH_BIT (tile, slot->tiles) {
        TileHits samples;
        bool complete = true;
        for (uint32_t first = 0; first < sweep->ray_count[tile]; first += TASK_RAYS) {
            size_t place = TASK_RAYS * task_place(task++);
            memcpy(samples.depths + first, tracer->pass.depths + place, TASK_RAYS * sizeof(float));
            memcpy(samples.colors + first, tracer->pass.colors + place, TASK_RAYS * sizeof(float));
            complete &= samples.depths[first] >= 0;
        }
        if (complete)
            sweep_store_hits(sweep, (int)tile, &samples);
        else if (!SIMD(trace_tile)(sweep, (int)tile, &tracer->scratches[step.worker], step.err))
            return false;
    }
    return advance(tracer, slot, step);
}

// Takes as many of the waiting slots as fit, and returns how many tasks they have.
static size_t choose_slots(EglTracer *tracer)
{
    size_t tasks = 0, balls = FIRST_HEADER, work = 0;
    for (SweepSlot *slot = tracer->slots; slot < tracer->slots + tracer->slot_count; slot++) {
        slot->in_pass = slot->tiles && tasks + slot->task_count <= tracer->most.tasks &&
                        balls + slot->ball_count <= tracer->most.balls && work + slot->work <= tracer->most_work;
        slot->first_task = tasks;
        slot->first_ball = balls;
        tasks += slot->in_pass ? slot->task_count : 0;
        balls += slot->in_pass ? slot->ball_count : 0;
        work += slot->in_pass ? slot->work : 0;
    }
    tracer->pass.ball_count = balls;
    return tasks;
}

static bool make_room(RayPass *pass, size_t task_count, Error *err)
{
    size_t padded = roundup(task_count, TASK_COLUMNS * BLOCK_SIDE);
    pass->rows = (int)(padded / TASK_COLUMNS);
    if (!mem_reserve(&pass->tasks, padded, err) || !mem_reserve(&pass->balls, pass->ball_count, err) ||
        !mem_reserve(&pass->depths, TASK_RAYS * padded, err) || !mem_reserve(&pass->colors, TASK_RAYS * padded, err))
        return false;
    pass->balls[0] = (ViewBall){0};
    for (size_t task = task_count; task < padded; task++)
        pass->tasks[task_place(task)] = (RayTask){0};
    return true;
}

static bool sweep_slots(EglTracer *tracer, Error *err)
{
    if (!parallel_for(tracer->slot_count, begin_slot, tracer, err))
        return false;
    for (size_t task_count = choose_slots(tracer); task_count; task_count = choose_slots(tracer)) {
        if (!make_room(&tracer->pass, task_count, err) || !parallel_for(tracer->slot_count, pack_slot, tracer, err) ||
            !ray_shader_run(&tracer->pass, err) || !parallel_for(tracer->slot_count, unpack_slot, tracer, err))
            return false;
    }
    return true;
}

static void tracer_free(EglTracer *tracer)
{
    for (size_t i = 0; i < mem_size(tracer->slots) / sizeof(SweepSlot); i++)
        sweep_free(&tracer->slots[i].sweep);
    for (size_t i = 0; i < mem_size(tracer->scratches) / sizeof(TraceScratch); i++)
        scratch_free(&tracer->scratches[i]);
    mem_free(tracer->slots);
    mem_free(tracer->scratches);
    mem_free(tracer->pass.tasks);
    mem_free(tracer->pass.balls);
    mem_free(tracer->pass.depths);
    mem_free(tracer->pass.colors);
}

bool trace_on_egl(const RayCast *cast, Error *err)
{
    EglTracer tracer = {.pass.cast = cast,
                        .longest_list = renderer_has_gpu() ? LONGEST_GPU_LIST : LONGEST_SOFTWARE_LIST};
    tracer.most_work = renderer_has_gpu() ? MOST_GPU_WORK : MOST_SOFTWARE_WORK;
    tracer.most = ray_shader_largest_pass();
    tracer.slots = mem_alloc_zeroed((size_t)MIN(cast->bins.count, MOST_SWEEPS), sizeof(SweepSlot), err);
    tracer.scratches = mem_alloc_zeroed((size_t)compute_workers(), sizeof(TraceScratch), err);
    bool traced = tracer.slots && tracer.scratches;
    for (; traced && tracer.first_bin < cast->bins.count; tracer.first_bin += MOST_SWEEPS) {
        tracer.slot_count = (size_t)MIN(cast->bins.count - tracer.first_bin, MOST_SWEEPS);
        traced = sweep_slots(&tracer, err);
    }
    tracer_free(&tracer);
    return traced;
}
