#include "pipeline/produce.h"

#include "base/compute.h"
#include "pipeline/encoder_thread.h"
#include "pipeline/tileset.h"

typedef struct Producer {
    const Production *production;
    Encoder encoders[MOST_FORMATS];
    MeshAnimation animation; // Empty unless frame 0, with which it is written, is among those to make.
    Frame surface;           // Its mesh and notes are those of every frame from now on, if `has_surface`.
    bool has_surface;
} Producer;

static bool open_encoders(Producer *producer, Error *err)
{
    const Production *production = producer->production;
    const JobSpec *spec = production->spec;
    const Scene *scene = spec->scene;
    bool animates = scene->has_animation && job_spec_wants_animation(spec);
    if (animates && production->first_frame == 0 &&
        !scene_animation(scene, &producer->animation, production->stats, err))
        return false;
    Sequence sequence = {.name = scene->kind->name,
                         .first = production->first_frame,
                         .count = production->frame_count,
                         .total = spec->frames,
                         .fps = scene->common.fps,
                         .animation = animates ? &producer->animation : NULL,
                         .space = scene->space,
                         .reservation = &production->spec->reservation};
    for (size_t i = 0; i < spec->format_count; i++) {
        const void *options = scene_format_options(scene, spec->formats[i]);
        if (!encoder_open(&producer->encoders[i], spec->formats[i], options, sequence, production->sinks[i], err))
            return false;
    }
    return true;
}

static bool encode_frame(void *context, const Frame *frame, Error *err)
{
    Producer *producer = context;
    const Production *production = producer->production;
    const Scene *scene = production->spec->scene;
    for (Encoder *encoder = producer->encoders; encoder < producer->encoders + production->spec->format_count;
         encoder++) {
        bool moves = encoder->encoding.format->part & PICTURE_PARTS ? scene_pictures_move(scene) : scene->moves;
        if (!encoder_add(encoder, frame, !moves && encoder->encoding.frame > production->first_frame, err))
            return false;
    }
    if (production->frames_done)
        ++*production->frames_done;
    return task_continue(err);
}

static unsigned parts_needed(const Producer *producer, int index)
{
    unsigned parts = 0;
    for (size_t i = 0; i < producer->production->spec->format_count; i++)
        parts |= encoder_parts(&producer->encoders[i], index);
    return parts;
}

// Once the surface has stopped moving, only the camera does, so one mesh serves from then on.
static bool make_frame(Producer *producer, int index, Frame *out, Error *err)
{
    const Scene *scene = producer->production->spec->scene;
    FrameRequest request =
        scene_request_at(scene, scene->common.time + index / scene->common.fps, parts_needed(producer, index));
    request.surface = producer->has_surface ? &producer->surface : NULL;
    if (!scene_frame(scene, &request, out, producer->production->stats, err))
        return false;
    if (!producer->has_surface && (!scene->moves || (scene->rests && request.time >= scene->duration))) {
        producer->surface = (Frame){mesh_share(&out->mesh), .notes = out->notes};
        producer->has_surface = true;
    }
    return true;
}

static bool produce_in_turn(Producer *producer, Error *err)
{
    const Production *production = producer->production;
    Frame frame = {0};
    bool ok = true;
    for (int i = 0; ok && i < production->frame_count; i++) {
        if (i > 0 && !job_spec_moves(production->spec)) {
            production->stats->vertices += frame.mesh.vertex_count;
            production->stats->triangles += frame.mesh.triangle_count;
        } else {
            frame_free(&frame);
            ok = make_frame(producer, production->first_frame + i, &frame, err);
        }
        ok = ok && encode_frame(producer, &frame, err);
    }
    frame_free(&frame);
    return ok;
}

static bool produce_overlapped(Producer *producer, Error *err)
{
    const Production *production = producer->production;
    EncoderThread *thread = encoder_thread_start(encode_frame, producer, err);
    if (!thread)
        return false;
    bool ok = true;
    for (int i = 0; ok && i < production->frame_count; i++) {
        Frame frame;
        ok = make_frame(producer, production->first_frame + i, &frame, err) && encoder_thread_wait(thread, err);
        if (ok)
            encoder_thread_pass(thread, &frame);
        frame_free(&frame);
    }
    ok = ok && encoder_thread_wait(thread, err);
    encoder_thread_stop(thread);
    return ok;
}

bool produce(const Production *production, Error *err)
{
    const JobSpec *spec = production->spec;
    if (job_spec_is_tileset(spec))
        return tileset_produce(production, err) || reservation_explain(&spec->reservation, err);
    Producer producer = {.production = production};
    bool ok = open_encoders(&producer, err);
    bool overlap = ok && spec->overlaps && production->frame_count > 1 && parts_needed(&producer, 1);
    ok = ok && (overlap ? produce_overlapped : produce_in_turn)(&producer, err);
    for (Encoder *encoder = producer.encoders; encoder < producer.encoders + spec->format_count; encoder++) {
        ok = ok && encoder_finish(encoder, err);
        production->stats->encode_ms += encoder->encode_ms;
        encoder_close(encoder);
    }
    mesh_animation_free(&producer.animation);
    frame_free(&producer.surface);
    return ok || reservation_explain(&spec->reservation, err);
}
