#include "jobs/run.h"

#include "base/budget.h"
#include "jobs/produce.h"

enum { ADMISSION_SECONDS = 10 };

typedef struct Reply {
    Buffer *out;
    size_t reserved;
} Reply;

// The estimate covers one frame. How well the others compress is known only as they come, so they are admitted then,
// with room for the buffer's doubling.
static bool take_bytes(void *context, size_t format, const Frame *frame, Buffer *bytes, Error *err)
{
    (void)format;
    Reply *reply = context;
    if (frame->index == 0) {
        *reply->out = *bytes;
        *bytes = (Buffer){0};
        return true;
    }
    size_t more = 3 * bytes->size;
    if (!budget_check(reply->reserved + more, err) || !budget_reserve(more, ADMISSION_SECONDS, err))
        return false;
    reply->reserved += more;
    return buffer_append(reply->out, bytes->data, bytes->size, err);
}

static bool refuse_frames(const Format *format, Error *err)
{
    return error_param(err, "frames",
                       "one %s file holds one frame of this; ask for apng, or POST a job to get a file for each frame",
                       format->name);
}

// Whether a scene has an animation is known only once it is prepared, so until then it is taken to have one.
static bool prepare(Recipe *recipe, Stats *stats, Error *err)
{
    Scene *scene = recipe->scene;
    const Format *format = recipe->formats[0];
    bool several_asked = scene->common.frames > 1;
    bool may_hold_all = format->holds_frames || (format->write_animation && scene->duration > 0);
    if (several_asked && !may_hold_all)
        return refuse_frames(format, err);
    // An animation's file is not made of frames, so any count above 1 will do, however long it lasts.
    if (may_hold_all && !format->holds_frames && scene->common.frames == PARAM_UNSET)
        scene->common.frames = scene->common.time < scene->duration ? 2 : 1;
    if (!scene_supports(scene, format, err) || !recipe_measure(recipe, format->holds_frames, err) ||
        !recipe_admit(recipe, ADMISSION_SECONDS, err) ||
        !scene_prepare(scene, format->part & PICTURE_PARTS, stats, err))
        return false;
    if (format->holds_frames || recipe_animates(recipe, format))
        return true;
    scene->common.frames = 1;
    return !several_asked || refuse_frames(format, err);
}

bool run_request(Store *store, const Kind *kind, const cJSON *params, const Format *format, Buffer *out, Stats *stats,
                 Error *err)
{
    Reply reply = {.out = out};
    Recipe recipe = {.scene = scene_open(kind, json_borrow(params), assets_source(store), err),
                     .formats = {format},
                     .format_count = 1};
    bool ok = recipe.scene && prepare(&recipe, stats, err) &&
              produce(&(Production){.recipe = &recipe,
                                    .frame_count = (int)recipe.scene->common.frames,
                                    .take = take_bytes,
                                    .context = &reply,
                                    .stats = stats},
                      err);
    recipe_close(&recipe);
    budget_release(reply.reserved);
    if (!ok)
        buffer_free(out);
    return ok;
}
