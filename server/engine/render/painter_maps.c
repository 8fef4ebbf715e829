// The passes that come before a view's own: its shadow maps, and the water's mirror image.
#include "render/painter.h"

#include "base/compute.h"

static void bind_texture(GLenum target, GLuint *texture)
{
    if (!*texture)
        glGenTextures(1, texture);
    glBindTexture(target, *texture);
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexParameteri(target, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(target, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

// The array only grows, as a moving camera's maps change size with every frame.
static void size_shadows(PainterMaps *maps)
{
    int side = MAX(maps->shadow_side, 1);
    for (int i = 0; i < maps->plan.count; i++)
        while (side < MAX(maps->plan.widths[i], maps->plan.heights[i]))
            side *= 2;
    if (side == maps->shadow_side)
        return;
    maps->shadow_side = side;
    bind_texture(GL_TEXTURE_2D_ARRAY, &maps->shadows);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    glTexImage3D(GL_TEXTURE_2D_ARRAY, 0, GL_DEPTH_COMPONENT24, side, side, MOST_CASCADES, 0, GL_DEPTH_COMPONENT,
                 GL_UNSIGNED_INT, NULL);
}

static void size_mirror(PainterMaps *maps, int width, int height)
{
    if (width == maps->mirror_width && height == maps->mirror_height)
        return;
    maps->mirror_width = width;
    maps->mirror_height = height;
    bind_texture(GL_TEXTURE_2D, &maps->mirror);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    bind_texture(GL_TEXTURE_2D, &maps->mirror_depth);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_DEPTH_COMPONENT24, width, height, 0, GL_DEPTH_COMPONENT, GL_UNSIGNED_INT, NULL);
}

static void attach_color(GLuint texture)
{
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glDrawBuffer(texture ? GL_COLOR_ATTACHMENT0 : GL_NONE);
    glReadBuffer(GL_NONE);
}

static bool draw_all(Painter *painter, const Pass *pass, const PainterMaps *maps, const Drawable *items, size_t count,
                     Error *err)
{
    if (!gl_check(err) || !painter_begin(painter, pass, (PainterOptions){.maps = maps}, err))
        return false;
    size_t drawn = 0;
    for (; drawn < count && task_continue(err); drawn++)
        painter_draw(painter, &items[drawn], 0, items[drawn].mesh->triangle_count);
    painter_end(painter);
    return drawn == count;
}

bool painter_fill_maps(Painter *painter, const Pass *view, const Drawable *items, size_t count, int width, int height,
                       PainterMaps *maps, Error *err)
{
    if (!maps->framebuffer)
        glGenFramebuffers(1, &maps->framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, maps->framebuffer);
    maps->plan = shadow_plan(view, pass_bounds(view, items, count), height);
    size_shadows(maps);
    attach_color(0);
    for (int i = 0; i < maps->plan.count; i++) {
        glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, maps->shadows, 0, i);
        glViewport(0, 0, maps->plan.widths[i], maps->plan.heights[i]);
        if (!draw_all(painter, &maps->plan.passes[i], NULL, items, count, err))
            return false;
    }

    // Without a mirror image, the water reads one clear texel.
    Pass mirror;
    bool mirrors = pass_for_mirror(view, &mirror, &width, &height);
    size_mirror(maps, mirrors ? width : 1, mirrors ? height : 1);
    attach_color(maps->mirror);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, maps->mirror_depth, 0);
    glViewport(0, 0, maps->mirror_width, maps->mirror_height);
    glClearBufferfv(GL_COLOR, 0, (float[4]){0});
    return !mirrors || draw_all(painter, &mirror, maps, items, count, err);
}

void painter_maps_free(PainterMaps *maps)
{
    glDeleteFramebuffers(1, &maps->framebuffer);
    glDeleteTextures(3, (GLuint[]){maps->shadows, maps->mirror, maps->mirror_depth});
    *maps = (PainterMaps){0};
}
