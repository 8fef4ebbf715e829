// A picture is drawn a tile at a time, which bounds its memory. A tile is drawn in short steps, so that other pictures
// get the EGL thread in between and a cancelled one stops soon.
#include "render/picture.h"

#include "base/clock.h"
#include "base/compute.h"
#include "render/fxaa.h"
#include "render/gl_thread.h"

// The near plane's least depth, as a share of the far plane's.
#define CLOSEST 1e-4
#define CLOSEST_REVERSED 1e-7

// Seconds after which a call on the EGL thread starts no further step.
#define CALL_SECONDS 0.008

enum { TILE = 2048, BAND = 32, STRIP_PIXELS = 1 << 18 }; // The last is what one step shades.

typedef enum TileStage { TILE_CLEAR, TILE_DRAW, TILE_SHADE, TILE_READ, TILE_DONE } TileStage;

typedef struct Picture {
    const Subject *subject;
    const View *view;
    Image *image;
    void *drawn, *smoothed; // A tile's pixels, bottom row first.

    // The plane that is being made.
    Technique technique;
    Pass pass;
    PainterOptions options;
    int scale;
    TargetShape shape;

    // The tile that is being made: what the image takes of it, and all that is drawn, in drawn pixels. Both are
    // measured from the lower left corner.
    Rectangle kept, whole;
    Tile tile;
    bool is_last_tile;
    TileStage stage;
    DrawProgress progress;
    int shaded_rows;

    // From the plane's first step to its last, the picture has a target of its own and is in the context's list.
    bool holds_target;
    Target target;
    struct Picture *next;
} Picture;

static _Thread_local struct {
    Painter painter;
    Picture *pictures;
    Target spare, resolved;
    GLsync last_step;
} kept_by_context;

// Multisampling more than doubles what drawing in software takes, whereas FXAA costs next to nothing.
Technique picture_technique(int samples, bool has_gpu)
{
    if (has_gpu)
        return (Technique){.multisamples = samples > 1 ? 4 : 0, .doubles = samples > 4, .tile = TILE};
    return (Technique){.doubles = samples > 4, .smooths = samples > 1, .tile = TILE};
}

static void set_depth_range(Picture *picture, double closest)
{
    Pass *pass = &picture->pass;
    camera_depth_range(&pass->camera, picture->subject->bounds, closest, &pass->near, &pass->far);
    if (picture->view->far > 0) {
        pass->far = picture->view->far;
        pass->near = MIN(pass->near, pass->far / 2);
    }
}

// From here to draw_steps(), all runs on the EGL thread.

// The link that points at the picture, or else the NULL at the list's end.
static Picture **link_to(const Picture *picture)
{
    Picture **link = &kept_by_context.pictures;
    while (*link && *link != picture)
        link = &(*link)->next;
    return link;
}

// A picture that is not in the list is new, or lost its target together with an earlier context.
static bool hold_target(Picture *picture, Error *err)
{
    Picture **link = link_to(picture);
    if (*link)
        return true;
    *link = picture;
    picture->next = NULL;
    picture->target = kept_by_context.spare;
    kept_by_context.spare = (Target){0};
    picture->holds_target = true;
    picture->stage = TILE_CLEAR;
    picture->options = (PainterOptions){.reverses_z = epoxy_has_gl_extension("GL_ARB_clip_control"),
                                        .biases_back_faces = !picture->technique.multisamples};
    // With nearer mapped to greater, a float depth buffer resolves equally well however close the near plane is.
    set_depth_range(picture, picture->options.reverses_z ? CLOSEST_REVERSED : CLOSEST);
    const Subject *subject = picture->subject;
    Pass whole = picture->pass;
    whole.crop = (Crop){0};
    return !subject->upload ||
           subject->upload(subject->context, &kept_by_context.painter, &whole, &picture->options, err);
}

static bool release_target(void *context, Error *err)
{
    (void)err;
    Picture *picture = context, **link = link_to(picture);
    if (*link) {
        *link = picture->next;
        if (picture->subject->release)
            picture->subject->release(picture->subject->context);
        target_free(&kept_by_context.spare);
        kept_by_context.spare = picture->target;
    }
    picture->holds_target = false;
    return true;
}

static bool clear_tile(Picture *picture, Error *err)
{
    if (!painter_begin(&kept_by_context.painter, &picture->pass, picture->options, err))
        return false;
    painter_suspend(&kept_by_context.painter);
    picture->progress = (DrawProgress){0};
    picture->shaded_rows = 0;
    picture->stage = TILE_DRAW;
    return true;
}

static bool draw_batch(Picture *picture, Error *err)
{
    Painter *painter = &kept_by_context.painter;
    const Subject *subject = picture->subject;
    if (!painter_resume(painter, &picture->pass, picture->options, err))
        return false;
    bool drawn = subject->draw(subject->context, painter, &picture->tile, &picture->progress, err);
    painter_suspend(painter);
    picture->stage = picture->progress.finished ? TILE_SHADE : TILE_DRAW;
    return drawn;
}

static bool shade_strip(Picture *picture, Error *err)
{
    if (!painter_resume(&kept_by_context.painter, &picture->pass, picture->options, err))
        return false;
    int width = picture->whole.width, rows = STRIP_PIXELS / width;
    glEnable(GL_SCISSOR_TEST);
    glScissor(0, picture->shaded_rows, width, rows);
    painter_end(&kept_by_context.painter);
    glDisable(GL_SCISSOR_TEST);
    picture->shaded_rows += rows;
    picture->stage = picture->shaded_rows < picture->whole.height ? TILE_SHADE : TILE_READ;
    return true;
}

static bool read_back(Picture *picture, Error *err)
{
    Target *target = picture->shape.samples ? &kept_by_context.resolved : &picture->target;
    if (picture->shape.samples && !target_resolve(&picture->target, target, err))
        return false;
    int width = picture->whole.width, height = picture->whole.height;
    bool depth = picture->pass.output == PASS_DEPTH;
    target_read(target, width, height, depth ? GL_RED : GL_RGBA, depth ? GL_FLOAT : GL_UNSIGNED_BYTE, picture->drawn);
    picture->stage = TILE_DONE;
    return !picture->is_last_tile || release_target(picture, err);
}

// OpenGL fills one step's pixels while this thread sets up the next, but is never left further behind than that.
static void submit_step(void)
{
    GLsync before = kept_by_context.last_step;
    kept_by_context.last_step = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    if (before) {
        glClientWaitSync(before, 0, GL_TIMEOUT_IGNORED);
        glDeleteSync(before);
    }
}

static bool draw_steps(void *context, Error *err)
{
    static bool (*const steps[])(Picture *, Error *) = {
        [TILE_CLEAR] = clear_tile, [TILE_DRAW] = draw_batch, [TILE_SHADE] = shade_strip, [TILE_READ] = read_back};
    Picture *picture = context;
    double until = INFINITY;
    if (!hold_target(picture, err) || !target_bind(&picture->target, picture->shape, err))
        return false;
    do {
        glViewport(0, 0, picture->whole.width, picture->whole.height);
        if (!steps[picture->stage](picture, err))
            return false;
        submit_step();
        // The first step may have waited for another picture's last, so the clock starts after it.
        until = fmin(until, clock_now() + CALL_SECONDS);
    } while (picture->stage != TILE_DONE && clock_now() < until);
    return true;
}

static bool draw_tile(Picture *picture, Error *err)
{
    const Subject *subject = picture->subject;
    if (subject->paint)
        return subject->paint(subject->context, &picture->pass, &picture->tile, picture->drawn, err);
    picture->stage = TILE_CLEAR;
    while (picture->stage != TILE_DONE) {
        if (!renderer_run(draw_steps, picture, err))
            return false;
    }
    return true;
}

// With no task, the call cannot be cancelled. It fails only where the context, and so the list, is gone.
static void abandon_target(Picture *picture)
{
    Task *task = task_switch(NULL);
    Error ignored;
    bool released = renderer_run(release_target, picture, &ignored);
    (void)released;
    task_switch(task);
}

static void halve_row(const Color *from, size_t stride, int count, Color *to)
{
    const uint8_t *lower = (const uint8_t *)from, *upper = (const uint8_t *)(from + stride);
    for (uint8_t *out = (uint8_t *)to; count--; out += 4, lower += 8, upper += 8)
        for (int i = 0; i < 4; i++)
            out[i] = (lower[i] + lower[i + 4] + upper[i] + upper[i + 4] + 2) / 4;
}

static void straighten_alpha(Color *pixels, int count, Color background)
{
    uint8_t clear = background.alpha;
    for (Color *pixel = pixels; pixel < pixels + count; pixel++) {
        unsigned alpha = pixel->alpha;
        if (alpha == clear) // Dividing would not give the user's colour back exactly.
            *pixel = background;
        else if (alpha < 255 && alpha > 0)
            *pixel = (Color){MIN((pixel->red * 255 + alpha / 2) / alpha, 255),
                             MIN((pixel->green * 255 + alpha / 2) / alpha, 255),
                             MIN((pixel->blue * 255 + alpha / 2) / alpha, 255), alpha};
    }
}

static bool store_band(void *context, Step step)
{
    const Picture *picture = context;
    const Image *image = picture->image;
    Rectangle kept = picture->kept, whole = picture->whole;
    int scale = picture->scale, first = kept.y + (int)step.index * BAND;
    const Color *tile = picture->technique.smooths ? picture->smoothed : picture->drawn;
    for (int y = first; y < MIN(first + BAND, kept.y + kept.height); y++) {
        const Color *from = tile + (size_t)(y * scale - whole.y) * whole.width + (kept.x * scale - whole.x);
        size_t place = (size_t)(image->height - 1 - y) * image->width + kept.x;
        if (picture->pass.output == PASS_DEPTH) {
            memcpy(image->depth + place, from, kept.width * sizeof(float));
            continue;
        }
        if (scale == 2)
            halve_row(from, whole.width, kept.width, image->pixels + place);
        else
            memcpy(image->pixels + place, from, kept.width * sizeof(Color));
        if (image->transparent)
            straighten_alpha(image->pixels + place, kept.width, picture->view->look.background.color);
    }
    return true;
}

// FXAA looks past a tile's edges: one pixel past the picture's own, and its full reach into other tiles.
static void widen(const Picture *picture, int start, int length, int limit, int *wide_start, int *wide_length)
{
    int scale = picture->scale, reach = picture->technique.smooths ? FXAA_REACH : 0, rim = MIN(reach, 1);
    *wide_start = MAX(start * scale - reach, -rim);
    *wide_length = MIN((start + length) * scale + reach, limit * scale + rim) - *wide_start;
}

static bool make_tile(Picture *picture, Rectangle kept, Error *err)
{
    const View *view = picture->view;
    Rectangle *whole = &picture->whole;
    picture->kept = kept;
    picture->is_last_tile = kept.x + kept.width == view->width && kept.y + kept.height == view->height;
    widen(picture, kept.x, kept.width, view->width, &whole->x, &whole->width);
    widen(picture, kept.y, kept.height, view->height, &whole->y, &whole->height);
    double width = view->width * picture->scale, height = view->height * picture->scale;
    picture->pass.crop = (Crop){(2 * whole->x + whole->width) / width - 1, (2 * whole->y + whole->height) / height - 1,
                                whole->width / width, whole->height / height};

    picture->tile.lens = camera_lens(&view->camera, picture->pass.aspect, picture->pass.crop);
    picture->tile.width = whole->width;
    picture->tile.height = whole->height;
    return draw_tile(picture, err) &&
           (!picture->technique.smooths ||
            fxaa_apply(picture->drawn, whole->width, whole->height, picture->smoothed, err)) &&
           parallel_for(howmany(kept.height, BAND), store_band, picture, err);
}

// The side of the fewest equal tiles that cover `length` pixels, and the most that is drawn for one.
static int tile_side(Technique technique, int length, int *drawn)
{
    int scale = technique.doubles ? 2 : 1, side = howmany(length, howmany(length, technique.tile / scale));
    *drawn = side * scale + (!technique.smooths ? 0 : side < length ? 2 * FXAA_REACH : 2);
    return side;
}

static bool make_plane(Picture *picture, Technique technique, bool depth, Error *err)
{
    const View *view = picture->view;
    TargetShape *shape = &picture->shape;
    picture->technique = technique;
    picture->scale = technique.doubles ? 2 : 1;
    picture->pass =
        (Pass){view->camera, view->look, (double)view->width / view->height, .output = depth ? PASS_DEPTH : PASS_COLOR};
    set_depth_range(picture, CLOSEST);
    *shape = (TargetShape){.samples = technique.multisamples, .format = depth ? GL_R32F : GL_RGBA8, .depth_test = true};
    int across = tile_side(technique, view->width, &shape->width),
        up = tile_side(technique, view->height, &shape->height);

    size_t pixels = (size_t)shape->width * shape->height;
    picture->drawn = mem_alloc(pixels, sizeof(Color), err);
    picture->smoothed = mem_alloc(technique.smooths ? pixels : 0, sizeof(Color), err);
    bool done = picture->drawn && picture->smoothed;
    for (int y = 0; done && y < view->height; y += up)
        for (int x = 0; done && x < view->width; x += across)
            done = make_tile(picture, (Rectangle){x, y, MIN(across, view->width - x), MIN(up, view->height - y)}, err);
    if (picture->holds_target)
        abandon_target(picture);
    mem_free(picture->drawn);
    mem_free(picture->smoothed);
    return done;
}

bool picture_draw(const Subject *subject, const View *view, Technique technique, Image *out, Error *err)
{
    if (!subject->paint)
        technique.tile = MIN(technique.tile, renderer_limits().side / 2); // The rest is room for margins.
    ColorChoice background = view->look.background;
    *out = (Image){view->width, view->height, .transparent = background.given && background.color.alpha < 255};
    Picture picture = {subject, view, .image = out, .tile.eye = view->camera.eye};
    size_t pixels = (size_t)view->width * view->height;
    bool done = true;
    if (view->wants_pixels) {
        out->pixels = mem_alloc(pixels, sizeof *out->pixels, err);
        done = out->pixels && make_plane(&picture, technique, false, err);
    }
    if (done && view->wants_depth) {
        out->depth = mem_alloc(pixels, sizeof *out->depth, err);
        done = out->depth && make_plane(&picture, (Technique){.tile = technique.tile}, true, err);
    }
    if (!done)
        image_free(out);
    return done;
}

size_t picture_estimate_bytes(const View *view)
{
    Technique technique = picture_technique(view->samples, false);
    int width, height;
    tile_side(technique, view->width, &width);
    tile_side(technique, view->height, &height);
    size_t image = (size_t)view->width * view->height * 4 * (view->wants_pixels + view->wants_depth);
    // A tile has colour and depth in OpenGL; here, two copies and their luma. The driver has its bins.
    return image + (size_t)width * height * 17 + 16 * MIB;
}
