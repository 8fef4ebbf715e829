#include "formats/read/particle_frames.h"

#include "base/limits.h"
#include "formats/read/column_roles.h"
#include "formats/read/columns.h"
#include "formats/read/model_asset.h"
#include "formats/read/roles.h"
#include "formats/spans.h"

// A frame from this many bytes has work for every core.
#define LARGE_FRAME_BYTES (4 * MIB)

typedef struct FrameLoop {
    FrameReading *read;
    void *context;
    Asset *frames;
} FrameLoop;

static bool read_span(void *context, Span span)
{
    const FrameLoop *loop = context;
    for (size_t i = span.first; i < span.end; i++) {
        Asset *frame = &loop->frames[i];
        if (!task_continue(span.err) || !loop->read(loop->context, i, frame, span.err))
            return false;
        if (i) {
            cJSON_Delete(frame->details);
            frame->details = NULL;
        }
    }
    return true;
}

bool particle_frames_make(size_t count, size_t bytes, FrameReading *read, void *context, Asset *out, Error *err)
{
    assert(count > 0);
    if (count == 1)
        return read(context, 0, out, err);
    FrameLoop loop = {read, context, mem_alloc_zeroed(count, sizeof(Asset), err)};
    if (!loop.frames)
        return false;
    bool ok = bytes / count < LARGE_FRAME_BYTES ? spans_for(count, 1, read_span, &loop, err)
                                                : read_span(&loop, (Span){.end = count, .err = err});
    for (size_t i = 0; i < count; i++) {
        ok = ok && asset_add_frame(out, &loop.frames[i], err);
        asset_free(&loop.frames[i]);
    }
    mem_free(loop.frames);
    return ok;
}

// The distinct values of a column of times, and the rows that have each.
typedef struct TimeSteps {
    const Model *model;
    Column column;
    size_t count;
    struct TimeStep {
        double time;
        uint32_t first, size;     // In `rows`.
    } * steps;                    // By rising time.
    bool is_sorted, is_irregular; // The latter if a time is missing, or there are too many.
    uint32_t *rows;
} TimeSteps;

// The first step that is not before `time`. It is mostly that of the row before.
static size_t find_step(const TimeSteps *times, double time, size_t likely)
{
    if (likely < times->count && times->steps[likely].time == time)
        return likely;
    size_t low = 0;
    for (size_t high = times->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (times->steps[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool count_steps(TimeSteps *times, Error *err)
{
    times->is_sorted = true;
    for (size_t row = 0, step = 0; row < times->model->point_count; row++) {
        double time = column_get(&times->column, row);
        step = find_step(times, time, step);
        if (step == times->count || times->steps[step].time != time) {
            times->is_irregular = isnan(time) || times->count == LIMIT_FRAMES;
            if (times->is_irregular)
                return true;
            if (!mem_reserve(&times->steps, times->count + 1, err))
                return false;
            memmove(&times->steps[step + 1], &times->steps[step], (times->count++ - step) * sizeof *times->steps);
            times->steps[step] = (struct TimeStep){.time = time};
        }
        times->steps[step].size++;
        times->is_sorted &= step + 1 == times->count;
        if (row % SPAN_ITEMS == 0 && !task_continue(err))
            return false;
    }
    return true;
}

// A scanner's or a track's rows each have a time of their own, and a particle may have its time of birth. Steps are
// shared by several rows, and come in order or with the same particles in each, unless their name leaves no doubt.
static bool are_frames(const TimeSteps *times, Notes *doubts)
{
    const char *name = times->column.array->name;
    Slice spelt = slice_of_text(name);
    size_t counted = 0;
    bool even = true;
    for (size_t i = 0; i < times->count; i++) {
        counted += times->steps[i].size;
        even &= times->steps[i].size == times->steps->size;
    }
    if (times->count < 2 || counted < 2 * times->count)
        return false;
    bool sure = role_name_counts_steps(spelt) || (even && !role_name_is_vague(spelt));
    if (times->is_irregular || !(sure || even || times->is_sorted)) {
        notes_add(doubts, "column \"%s\" was not read as time steps, as %s, so all rows are shown together", name,
                  !times->is_irregular           ? "its rows are not in order"
                  : times->count == LIMIT_FRAMES ? "it has more values than the limit on frames"
                                                 : "a row has no time");
        return false;
    }
    if (!sure)
        notes_add(doubts,
                  "column \"%s\" was read as %zu time steps; to show all rows together, set columns to "
                  "{\"time\": null}",
                  name, times->count);
    return true;
}

static bool sort_rows(TimeSteps *times, Error *err)
{
    times->rows = mem_alloc(times->model->point_count, sizeof *times->rows, err);
    if (!times->rows)
        return false;
    for (uint32_t step = 0, first = 0; step < times->count; step++) {
        times->steps[step].first = first;
        first += times->steps[step].size;
        times->steps[step].size = 0;
    }
    for (size_t row = 0, step = 0; row < times->model->point_count; row++) {
        step = find_step(times, column_get(&times->column, row), step);
        times->rows[times->steps[step].first + times->steps[step].size++] = (uint32_t)row;
        if (row % SPAN_ITEMS == 0 && !task_continue(err))
            return false;
    }
    return true;
}

static bool pick_rows(const ParticleArray *from, const uint32_t *rows, Model *frame, Error *err)
{
    ParticleArray *to = &frame->columns.arrays[frame->columns.count++];
    const size_t components = from->components, count = frame->point_count;
    *to = *from;
    to->values = mem_alloc(count, components * scalar_size(from->type), err);
    if (!to->values)
        return false;
    WITH_SCALAR(from->type, {
        for (size_t component = 0; component < components; component++)
            for (size_t i = 0; i < count; i++)
                ((Number *)to->values)[i * components + component] =
                    ((const Number *)from->values)[rows[i] * components + component];
    });
    return true;
}

static bool read_step(void *context, size_t index, Asset *out, Error *err)
{
    const TimeSteps *times = context;
    const ParticleColumns *columns = &times->model->columns;
    Model frame = {
        .point_count = times->steps[index].size, .columns.roles = columns->roles, .doubts = times->model->doubts};
    bool ok = mem_reserve(&frame.columns.arrays, columns->count, err);
    for (size_t i = 0; ok && i < columns->count; i++)
        ok = pick_rows(&columns->arrays[i], times->rows + times->steps[index].first, &frame, err);
    ok = ok && model_with_roles_to_asset(&frame, out, err);
    model_free(&frame);
    return ok;
}

bool model_to_frames(Model *model, Asset *out, Error *err)
{
    assert(!model->points);
    ColumnRoles *roles = &model->columns.roles;
    if (!columns_find_roles(model, err))
        return false;
    if (!(roles->given & 1u << ROLE_TIME))
        return model_with_roles_to_asset(model, out, err);
    TimeSteps times = {.model = model, .column = model_column(model, roles->columns[ROLE_TIME])};
    bool ok = count_steps(&times, err);
    if (ok && are_frames(&times, &model->doubts)) {
        size_t bytes = model->point_count * model->columns.count * sizeof(double);
        ok = sort_rows(&times, err) && particle_frames_make(times.count, bytes, read_step, &times, out, err);
    } else if (ok) {
        roles->given &= ~(1u << ROLE_TIME);
        ok = model_with_roles_to_asset(model, out, err);
    }
    mem_free(times.steps);
    mem_free(times.rows);
    return ok;
}
