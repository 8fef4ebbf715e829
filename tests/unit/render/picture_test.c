#include "render/picture.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/context.h"
#include "geometry/triangle.h"
#include "render/gl_thread.h"
#include "render/look_json.h"
#include "render/mesh_picture.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/with_renderer.h"

enum { WIDTH = 160, HEIGHT = 120, PIXELS = WIDTH * HEIGHT };

static const Technique plain = {.tile = 2048};

// A rippled sheet with `side` cells a side, in as many layers as asked for, one below the other.
static Mesh sheets(int side, int layers)
{
    Mesh mesh;
    int row = side + 1;
    assert_succeeds(mesh_alloc((size_t)layers * row * row, (size_t)layers * side * side * 2, &mesh, &err));
    uint32_t *index = mesh.indices;
    for (uint32_t vertex = 0; vertex < mesh.vertex_count; vertex++) {
        int x = vertex % row, z = vertex / row % row, layer = vertex / row / row;
        double a = x * 13.0 / side, b = z * 9.0 / side;
        vec3_store(mesh.positions + 3 * vertex, vec3(x, side * 0.1 * (sin(a) + sin(b) - layer), z));
        vec3_store(mesh.normals + 3 * vertex, vec3_normalize(vec3(-1.3 * cos(a), 1, -0.9 * cos(b))));
        if (x < side && z < side) {
            const uint32_t quad[] = {vertex, vertex + row, vertex + 1, vertex + 1, vertex + row, vertex + row + 1};
            index = mempcpy(index, quad, sizeof quad);
        }
    }
    return mesh;
}

static View view_of(const Mesh *mesh, Style style)
{
    View view = {.look = {style, -10, 10, 500, .tint = {200, 120, 60, 255}, .lighting = LIGHTING_FULL},
                 .width = WIDTH,
                 .height = HEIGHT};
    view.camera = camera_frame((Camera){vec3_all(NAN), vec3_all(NAN), vec3(0, 1, 0), .fov = 45}, mesh_bounds(mesh),
                               style, (double)WIDTH / HEIGHT);
    view.wants_pixels = view.wants_depth = true;
    return view;
}

static Image draw_with(MeshRenderer renderer, const Mesh *mesh, const View *view, Technique technique)
{
    Image image;
    Drawable item = {mesh, .bounds = mesh_bounds(mesh)};
    assert_succeeds(picture_draw_meshes(&item, 1, view, renderer, technique, &image, &err));
    return image;
}

static Image draw(const Mesh *mesh, const View *view, Technique technique)
{
    return draw_with(technique.multisamples ? MESHES_EGL : MESHES_NATIVE, mesh, view, technique);
}

// The mean difference in each channel, out of 255. Frees `image`.
static double difference(Image image, const Image *from)
{
    double sum = 0;
    for (size_t i = 0; i < PIXELS * sizeof(Color); i++)
        sum += abs(((const uint8_t *)image.pixels)[i] - ((const uint8_t *)from->pixels)[i]);
    image_free(&image);
    return sum / PIXELS / sizeof(Color);
}

// The depth at which the pixel's ray first meets the mesh, in doubles, or 0; and whether it passes near an edge.
static double cast_ray(const Mesh *mesh, const View *view, int column, int row, bool *grazes)
{
    CameraBasis basis = camera_basis(&view->camera, (double)WIDTH / HEIGHT);
    double u = (column + 0.5) * 2 / WIDTH - 1, v = 1 - (row + 0.5) * 2 / HEIGHT, nearest = INFINITY;
    Vec3 start = camera_point(&basis, u, v, 0), ray = vec3_sub(camera_point(&basis, u, v, 1), start);
    *grazes = false;
    for (size_t i = 0; i < mesh->triangle_count; i++) {
        Vec3 edges[2], corner = triangle_corner(mesh->positions, mesh->indices + 3 * i, 0);
        triangle_edges(mesh->positions, mesh->indices + 3 * i, edges);
        Vec3 from = vec3_sub(vec3_add(view->camera.eye, start), corner);
        Vec3 p = vec3_cross(ray, edges[1]), q = vec3_cross(from, edges[0]);
        double scale = 1 / vec3_dot(edges[0], p), s = vec3_dot(from, p) * scale, t = vec3_dot(ray, q) * scale;
        double depth = vec3_dot(edges[1], q) * scale, inside = MIN(MIN(s, t), 1 - s - t);
        *grazes |= depth > 0 && fabs(inside) < 2e-3;
        if (inside >= 0 && depth > 0)
            nearest = MIN(nearest, depth);
    }
    return isinf(nearest) ? 0 : nearest;
}

static View random_view(const Mesh *mesh, Style style, int round)
{
    View view = view_of(mesh, style);
    Box bounds = mesh_bounds(mesh);
    Vec3 offset = vec3(drand48() - 0.5, drand48() - 0.5, drand48() - 0.5);
    view.camera.eye = vec3_add_scaled(box_centre(bounds), offset, box_size(bounds).x * (round % 2 ? 0.5 : 5));
    view.camera.fov = round % 5 ? 60 : 3;
    view.camera.projection = round % 3 ? PROJECTION_PERSPECTIVE : PROJECTION_ORTHOGRAPHIC;
    return view;
}

// With two cells a side, most triangles pass beside an eye that is among them.
TEST(the_rasteriser_finds_what_rays_do_from_anywhere)
{
    srand48(1);
    int hits = 0;
    for (int round = 0; round < 60; round++) {
        Mesh mesh = sheets(round % 4 < 2 ? 2 : 21, 3);
        View view = random_view(&mesh, STYLE_STUDIO, round);
        Image image = draw(&mesh, &view, plain);
        for (int probe = 0; probe < 60; probe++) {
            int column = (int)(drand48() * WIDTH), row = (int)(drand48() * HEIGHT);
            bool grazes;
            double depth = cast_ray(&mesh, &view, column, row, &grazes);
            hits += depth > 0;
            assert_true(grazes || fabs(image.depth[row * WIDTH + column] - depth) <= 1e-4 * depth + 1e-4 * (depth > 0));
        }
        image_free(&image);
        mesh_free(&mesh);
    }
    assert_true(hits > 1200);
}

// From straight above, many pixel centres lie exactly on edges and corners.
TEST(no_ray_slips_between_triangles)
{
    Mesh mesh = sheets(64, 1);
    for (int round = 0; round < 8; round++) {
        View view = view_of(&mesh, STYLE_STUDIO);
        view.camera = (Camera){vec3(32.0625, 50, 32.0625), vec3(32.0625, 50 - 15.0 / (2 + round - round % 2), 32.0625),
                               vec3(0, 0, -1), round % 2 ? 90 : 10 + round, (CameraProjection)(round % 2)};
        Image image = draw(&mesh, &view, plain);
        for (size_t i = 0; i < PIXELS; i++)
            assert_true(image.depth[i] > 0);
        image_free(&image);
    }
    mesh_free(&mesh);
}

TEST(both_renderers_draw_alike_from_anywhere)
{
    srand48(2);
    Mesh mesh = sheets(40, 2);
    uint8_t *occlusion;
    assert_succeeds((occlusion = mesh_add_attribute(&mesh, &attribute_occlusion, &err)));
    for (size_t i = 0; i < mesh.vertex_count; i++)
        occlusion[i] = (uint8_t)(i % 41 * 5);
    for (int round = 0; round < 18; round++) {
        View view = random_view(&mesh, round / 6 % 3 ? STYLE_MEADOW : STYLE_STUDIO, round);
        view.wants_depth = false;
        view.look.has_water = round >= 12;
        view.look.stage = mesh_bounds(&mesh);
        view.look.floor_normal = vec3(0, round < 4, 0);
        view.look.floor_level = view.look.stage.low.y;
        Image native = draw(&mesh, &view, plain);
        assert_true(difference(draw_with(MESHES_EGL, &mesh, &view, plain), &native) < 0.5);
        image_free(&native);
    }
    mesh_free(&mesh);
}

TEST(a_cross_fade_gives_each_pixel_to_one_of_two_meshes)
{
    Mesh upper = sheets(20, 1), lower = mesh_share(&upper);
    lower.origin.y = -3;
    View view = view_of(&upper, STYLE_MEADOW);
    view.look.lighting = LIGHTING_PLAIN;
    Image before = draw(&upper, &view, plain), after = draw(&lower, &view, plain), mixed;
    const Drawable items[] = {{&upper, .bounds = mesh_bounds(&upper), .fade = {0.25f, 0}},
                              {&lower, .bounds = mesh_bounds(&lower), .fade = {0, 0.75f}}};
    assert_succeeds(picture_draw_meshes(items, 2, &view, MESHES_NATIVE, plain, &mixed, &err));
    int changed = 0, differing = 0;
    for (size_t i = 0; i < PIXELS; i++) {
        int from_before = abs(mixed.pixels[i].green - before.pixels[i].green);
        int from_after = abs(mixed.pixels[i].green - after.pixels[i].green);
        assert_in_range(MIN(from_before, from_after), 0, 1);
        differing += MAX(from_before, from_after) > 4;
        changed += from_before > 4;
    }
    assert_in_range(changed, differing * 22 / 100, differing * 28 / 100);
    image_free(&before);
    image_free(&after);
    image_free(&mixed);
    mesh_free(&upper);
    mesh_free(&lower);
}

TEST(tiles_leave_no_seams)
{
    Mesh mesh = sheets(40, 1);
    View view = view_of(&mesh, STYLE_MEADOW);
    const Technique techniques[] = {picture_technique(1, false), picture_technique(4, false),
                                    picture_technique(16, false), picture_technique(4, true)};
    for (size_t i = 0; i < COUNT_OF(techniques); i++) {
        Technique tiled = techniques[i];
        tiled.tile = 70;
        Image whole = draw(&mesh, &view, techniques[i]);
        assert_true(difference(draw(&mesh, &view, tiled), &whole) < 0.02);
        image_free(&whole);
    }
    mesh_free(&mesh);
}

TEST(each_kind_of_anti_aliasing_comes_nearer_to_sixteen_true_samples)
{
    Mesh mesh = sheets(40, 1);
    View view = view_of(&mesh, STYLE_STUDIO);
    view.look.background = (ColorChoice){true, {0, 0, 0, 0}};
    Image truth = draw(&mesh, &view, picture_technique(16, true));
    const Technique techniques[] = {plain, picture_technique(4, true), picture_technique(4, false),
                                    picture_technique(16, false)};
    double errors[COUNT_OF(techniques)] = {0};
    for (size_t i = 0; i < COUNT_OF(techniques); i++) {
        Image image = draw(&mesh, &view, techniques[i]);
        for (size_t pixel = 0; pixel < PIXELS; pixel++)
            errors[i] += pow(image.pixels[pixel].alpha - truth.pixels[pixel].alpha, 2);
        image_free(&image);
    }
    assert_true(errors[1] < errors[0] / 4);
    assert_true(errors[2] < errors[0] / 2);
    assert_true(errors[3] < errors[0] / 8);
    image_free(&truth);
    mesh_free(&mesh);
}

// A triangle that covers a sample but not the pixel's centre must not be shaded with values from beyond its corners.
TEST(multisampling_invents_no_colours)
{
    Mesh mesh = sheets(200, 1);
    View view = view_of(&mesh, STYLE_STUDIO);
    view.look.background = (ColorChoice){true, {0, 0, 0, 255}};
    assert_succeeds(mesh_add_attribute(&mesh, &attribute_color, &err));
    for (uint32_t vertex = 0; vertex < mesh.vertex_count; vertex++)
        mesh_colors(&mesh)[vertex] = (Color){vertex % 2 * 100, 0, 0, 255};
    Image striped = draw(&mesh, &view, picture_technique(4, true));
    view.look.color = (ColorChoice){true, {100, 0, 0, 255}};
    Image brightest = draw(&mesh, &view, picture_technique(4, true));
    for (size_t i = 0; i < PIXELS; i++)
        assert_in_range(striped.pixels[i].red, 0, brightest.pixels[i].red + 1);
    assert_true(difference(striped, &brightest) > 1);
    image_free(&brightest);
    mesh_free(&mesh);
}

// With both renderers.
static bool draw_landscape(void *mesh, Error *err)
{
    View view = view_of(mesh, STYLE_ALPINE);
    view.look.has_water = true;
    Drawable item = {mesh, .bounds = mesh_bounds(mesh)};
    bool drawn = true;
    for (MeshRenderer renderer = MESHES_NATIVE; drawn && renderer <= MESHES_EGL; renderer++) {
        Image image;
        drawn = picture_draw_meshes(&item, 1, &view, renderer, picture_technique(4, false), &image, err);
        image_free(&image);
    }
    return drawn;
}

TEST(a_failed_allocation_or_a_cancel_fails_that_picture_alone)
{
    Mesh mesh = sheets(8, 1);
    assert_survives_each_failed_allocation(draw_landscape, &mesh);
    Task task = {.canceled = true};
    task_switch(&task);
    assert_fails_with(draw_landscape(&mesh, &err), ERROR_CANCELED, "canceled");
    task_switch(NULL);
    assert_succeeds(draw_landscape(&mesh, &err));
    mesh_free(&mesh);
}

static bool misuse_opengl(void *context, Error *err)
{
    (void)context, (void)err;
    glEnable(0);
    return true;
}

// No driver can be made to lose a context on demand, so this reports what gl_check() would.
static bool lose_context(void *calls, Error *err)
{
    static _Thread_local int calls_in_this_context;
    *(int *)calls = ++calls_in_this_context;
    return error_set(err, ERROR_UNAVAILABLE, "lost");
}

TEST(an_opengl_error_or_a_lost_context_fails_one_call)
{
    Mesh mesh = sheets(8, 1);
    assert_fails_with(renderer_run(misuse_opengl, NULL, &err), ERROR_INTERNAL, "0x0500");
    for (int round = 0; round < 2; round++) {
        int calls = 0;
        assert_fails_with(renderer_run(lose_context, &calls, &err), ERROR_UNAVAILABLE, "lost");
        assert_int_equal(calls, 1);
        assert_succeeds(draw_landscape(&mesh, &err));
    }
    mesh_free(&mesh);
}

// Between the batches of one picture, as another thread's calls would come, the context is lost once.
typedef struct Interrupted {
    int batches, first_batches;
    pthread_t loser;
    Context *context;
} Interrupted;

static void *lose_from_another_thread(void *interrupted)
{
    context_switch(((Interrupted *)interrupted)->context);
    int calls;
    Error err;
    return renderer_run(lose_context, &calls, &err) ? interrupted : NULL;
}

// Each batch paints a column. The tile is unfinished until it has had to start again.
static bool paint_column(void *context, const Painter *painter, const Tile *tile, DrawProgress *progress, Error *err)
{
    (void)painter, (void)err;
    Interrupted *interrupted = context;
    interrupted->first_batches += progress->next == 0;
    if (interrupted->batches++ == 0)
        pthread_create(&interrupted->loser, NULL, lose_from_another_thread, interrupted);
    glEnable(GL_SCISSOR_TEST);
    glScissor((int)(progress->next++ % WIDTH), 0, 1, tile->height);
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glDisable(GL_SCISSOR_TEST);
    progress->finished = interrupted->first_batches > 1 && progress->next == WIDTH;
    return true;
}

TEST(other_calls_come_between_batches_and_a_loss_there_restarts_the_tile)
{
    Interrupted interrupted = {.context = context_current()};
    Subject subject = {.bounds = {vec3_all(0), vec3_all(1)}, .context = &interrupted, .draw = paint_column};
    View view = {{vec3_all(5), vec3_all(0), vec3(0, 1, 0), .fov = 45},
                 {.background = {true, {0, 0, 0, 255}}},
                 WIDTH,
                 HEIGHT,
                 .wants_pixels = true};
    Image image;
    assert_succeeds(picture_draw(&subject, &view, plain, &image, &err));
    pthread_join(interrupted.loser, NULL);
    assert_int_equal(interrupted.first_batches, 2);
    for (size_t i = 0; i < PIXELS; i++)
        assert_int_equal(image.pixels[i].red, 255);
    image_free(&image);
}

static struct {
    PFNGLDRAWELEMENTSPROC draw;
    GLsizei most_triangles;
} batches;

static void note_batch(GLenum mode, GLsizei count, GLenum type, const void *indices)
{
    batches.most_triangles = MAX(batches.most_triangles, count / 3);
    batches.draw(mode, count, type, indices);
}

TEST(triangles_that_each_fill_the_picture_are_drawn_a_few_at_a_time)
{
    Mesh mesh = sheets(1, 1), stack;
    View view = view_of(&mesh, STYLE_STUDIO);
    view.camera = (Camera){vec3(0.5, 0.5, 0.6), vec3(0.5, 0, 0.5), vec3(0, 1, 0), .fov = 30};
    view.look.lighting = LIGHTING_PLAIN;
    Image one = draw_with(MESHES_EGL, &mesh, &view, plain);
    assert_succeeds(mesh_alloc(4, 400, &stack, &err));
    memcpy(stack.positions, mesh.positions, mem_size(mesh.positions));
    memcpy(stack.normals, mesh.normals, mem_size(mesh.normals));
    for (size_t i = 0; i < 3 * 400; i++)
        stack.indices[i] = mesh.indices[i % 6];
    batches.draw = glDrawElements;
    glDrawElements = note_batch;
    assert_true(difference(draw_with(MESHES_EGL, &stack, &view, plain), &one) == 0);
    glDrawElements = batches.draw;
    assert_in_range(batches.most_triangles * PIXELS, 1, 5 << 20);
    image_free(&one);
    mesh_free(&stack);
    mesh_free(&mesh);
}

TEST(the_order_of_vertices_changes_no_pixel)
{
    Mesh mesh = sheets(30, 1), spread;
    enum { GAP = 40 };
    assert_succeeds(mesh_alloc((size_t)mesh.vertex_count * GAP, mesh.triangle_count, &spread, &err));
    for (size_t i = 0; i < 3 * (size_t)spread.vertex_count; i++) {
        spread.positions[i] = mesh.positions[i / 3 / GAP * 3 + i % 3];
        spread.normals[i] = mesh.normals[i / 3 / GAP * 3 + i % 3];
    }
    for (size_t i = 0; i < 3 * (size_t)mesh.triangle_count; i++)
        spread.indices[i] = mesh.indices[i] * GAP;
    View view = view_of(&mesh, STYLE_DESERT);
    Image compact = draw(&mesh, &view, plain);
    assert_true(difference(draw(&spread, &view, plain), &compact) == 0);
    image_free(&compact);
    mesh_free(&spread);
    mesh_free(&mesh);
}

TEST(a_far_unused_vertex_clips_nothing)
{
    Mesh mesh = sheets(20, 1);
    View view = view_of(&mesh, STYLE_STUDIO);
    view.look.stage = mesh_bounds(&mesh);
    mesh.triangle_count -= 1; // The only one with the last vertex.
    Image clean = draw(&mesh, &view, plain);
    for (int side = -1; side <= 1; side += 2) {
        vec3_store(mesh.positions + 3 * (mesh.vertex_count - 1), vec3(side * 1e12, side * 1e12, -1e13));
        assert_true(difference(draw(&mesh, &view, picture_technique(1, false)), &clean) < 0.01);
    }
    image_free(&clean);
    mesh_free(&mesh);
}

static bool compile_as_es(void *context, Error *err)
{
    (void)context;
    for (int program = 0; program < 4; program++) {
        const ShaderFiles *files = shader_files(program / 2 ? STYLE_MEADOW : STYLE_STUDIO, (ShaderLayer)(program % 2));
        for (int stage = 0; stage < 2; stage++) {
            const char *texts[GL_MOST_SOURCES] = {"#version 300 es\n#define HAS_MAPS\n"};
            int count = 1;
            for (const char *const *name = stage ? files->fragment : files->vertex; *name; name++)
                texts[count++] = shader_text(*name);
            GLuint shader = glCreateShader(stage ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
            glShaderSource(shader, count, texts, NULL);
            glCompileShader(shader);
            GLint compiled = 0;
            glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
            glGetShaderInfoLog(shader, sizeof err->detail, NULL, err->detail);
            glDeleteShader(shader);
            if (!compiled)
                return false;
        }
    }
    return true;
}

TEST(the_shaders_compile_for_webgl)
{
    assert_succeeds(renderer_run(compile_as_es, NULL, &err));
}

TEST(a_look_read_back_from_json_draws_the_same)
{
    Mesh mesh = sheets(20, 1);
    for (Style style = 0; style < STYLE_COUNT; style++) {
        View view = view_of(&mesh, style), copy = view;
        view.look.anchor = vec3(1099511627000, 0, -77.5);
        view.look.color = (ColorChoice){style == STYLE_ALPINE, {10, 200, 30, 255}};
        view.look.background = (ColorChoice){style == STYLE_DESERT, {1, 2, 3, 4}};
        view.look.sun = style == STYLE_CAVERN ? vec3(0.6, 0.8, 0) : vec3_all(0);
        view.look.has_water = style == STYLE_MEADOW;
        view.look.water_level = view.look.has_water;
        view.look.floor_normal = vec3(0, style == STYLE_STUDIO, 0);
        view.look.stage = mesh_bounds(&mesh);
        cJSON *json = look_json(&view.look);
        assert_succeeds(look_read(json, &copy.look, &err));
        Image image = draw(&mesh, &view, plain);
        assert_true(difference(draw(&mesh, &copy, plain), &image) == 0);
        image_free(&image);
        cJSON_Delete(json);
    }
    mesh_free(&mesh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rasteriser_finds_what_rays_do_from_anywhere),
        cmocka_unit_test(no_ray_slips_between_triangles),
        cmocka_unit_test(both_renderers_draw_alike_from_anywhere),
        cmocka_unit_test(a_cross_fade_gives_each_pixel_to_one_of_two_meshes),
        cmocka_unit_test(tiles_leave_no_seams),
        cmocka_unit_test(each_kind_of_anti_aliasing_comes_nearer_to_sixteen_true_samples),
        cmocka_unit_test(multisampling_invents_no_colours),
        cmocka_unit_test(a_failed_allocation_or_a_cancel_fails_that_picture_alone),
        cmocka_unit_test(an_opengl_error_or_a_lost_context_fails_one_call),
        cmocka_unit_test(other_calls_come_between_batches_and_a_loss_there_restarts_the_tile),
        cmocka_unit_test(triangles_that_each_fill_the_picture_are_drawn_a_few_at_a_time),
        cmocka_unit_test(the_order_of_vertices_changes_no_pixel),
        cmocka_unit_test(a_far_unused_vertex_clips_nothing),
        cmocka_unit_test(the_shaders_compile_for_webgl),
        cmocka_unit_test(a_look_read_back_from_json_draws_the_same),
    };
    return cmocka_run_group_tests(tests, start_renderer, stop_renderer);
}
