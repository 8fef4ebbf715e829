#include "jobs/produce.h"

#include "base/clock.h"
#include "base/compute.h"
#include "jobs/relay.h"

static bool encode(const Production *production, size_t index, const Frame *frame, Error *err)
{
    const Recipe *recipe = production->recipe;
    const Format *format = recipe->formats[index];
    Buffer bytes = {0};
    double start = clock_now();
    bool ok = recipe_animates(recipe, format) ? format->write_animation(recipe->scene->animation, &bytes, err)
                                              : format->write(frame, &bytes, err);
    production->stats->encode_ms += clock_milliseconds_since(start);
    ok = ok && production->take(production->context, index, frame, &bytes, err);
    buffer_free(&bytes);
    return ok;
}

static bool write_frame(void *context, const Frame *frame, Error *err)
{
    const Production *production = context;
    const Recipe *recipe = production->recipe;
    bool repeats = !recipe->scene->moves && frame->index > production->first_frame;
    for (size_t i = 0; i < recipe->format_count; i++) {
        if (recipe_animates(recipe, recipe->formats[i]) && frame->index > 0)
            continue;
        bool ok = repeats && !recipe->formats[i]->holds_frames
                      ? production->take(production->context, i, frame, NULL, err)
                      : encode(production, i, frame, err);
        if (!ok)
            return false;
    }
    if (production->frames_done)
        ++*production->frames_done;
    return task_continue(err);
}

// Frame 0 of an animation is made even so, which gives the job its counts.
static unsigned parts_needed(const Recipe *recipe, int index)
{
    unsigned parts = 0;
    for (size_t i = 0; i < recipe->format_count; i++)
        if (index == 0 || !recipe_animates(recipe, recipe->formats[i]))
            parts |= recipe->formats[i]->part;
    return parts;
}

static bool make_frame(const Production *production, int index, Frame *out, Error *err)
{
    const Scene *scene = production->recipe->scene;
    FrameRequest request = scene_request(scene, parts_needed(production->recipe, index));
    request.time += index / scene->common.fps;
    if (!scene_frame(scene, &request, out, production->stats, err))
        return false;
    out->index = index;
    out->count = (int)scene->common.frames;
    return true;
}

static bool produce_in_turn(const Production *production, Error *err)
{
    Frame frame = {0};
    bool ok = true;
    for (int i = 0; ok && i < production->frame_count; i++) {
        if (i == 0 || production->recipe->scene->moves) {
            frame_free(&frame);
            ok = make_frame(production, production->first_frame + i, &frame, err);
        } else {
            frame.index++;
            production->stats->vertices += frame.mesh.vertex_count;
            production->stats->triangles += frame.mesh.triangle_count;
        }
        ok = ok && write_frame((void *)production, &frame, err);
    }
    frame_free(&frame);
    return ok;
}

// Of the stats, the relay's thread touches only `encode_ms`, and this one only the rest.
static bool produce_overlapped(const Production *production, Error *err)
{
    Relay *relay = relay_start(write_frame, (void *)production, err);
    if (!relay)
        return false;
    bool ok = true;
    for (int i = 0; ok && i < production->frame_count; i++) {
        Frame frame;
        ok = make_frame(production, production->first_frame + i, &frame, err) && relay_wait(relay, err);
        if (ok)
            relay_pass(relay, &frame);
        frame_free(&frame);
    }
    ok = ok && relay_wait(relay, err);
    relay_stop(relay);
    return ok;
}

bool produce(const Production *production, Error *err)
{
    const Recipe *recipe = production->recipe;
    bool overlap = recipe->overlaps && production->frame_count > 1 && parts_needed(recipe, 1);
    return overlap ? produce_overlapped(production, err) : produce_in_turn(production, err);
}
