#include "render/picture.h"

#include <stdlib.h>

#include "base/compute.h"
#include "base/context.h"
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
    View view = {.look = {style, -10, 10, 500, .tint = {200, 120, 60, 255}}, .width = WIDTH, .height = HEIGHT};
    view.camera = camera_frame((Camera){vec3_all(NAN), vec3_all(NAN), vec3(0, 1, 0), .fov = 45}, mesh_bounds(mesh),
                               style, (double)WIDTH / HEIGHT);
    view.wants_pixels = view.wants_depth = true;
    return view;
}

static Image draw(const Mesh *mesh, const View *view, Technique technique)
{
    Image image;
    assert_succeeds(picture_draw_mesh(mesh, view, technique, &image, &err));
    return image;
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

TEST(culling_changes_no_pixel_from_anywhere)
{
    srand48(1);
    Mesh mesh = sheets(61, 3);
    int hits = 0;
    for (int round = 0; round < 40; round++) {
        View view = view_of(&mesh, STYLE_STUDIO);
        double reach = round % 2 ? 30 : 300;
        view.camera.eye =
            vec3(30 + reach * (drand48() - 0.5), reach * (drand48() - 0.5), 30 + reach * (drand48() - 0.5));
        view.camera.fov = round % 5 ? 60 : 1;
        Image all = draw(&mesh, &view, plain), culled = draw(&mesh, &view, (Technique){.culls = true, .tile = 2048});
        hits += all.depth[PIXELS / 2 + WIDTH / 2] > 0;
        assert_memory_equal(all.depth, culled.depth, PIXELS * sizeof(float));
        assert_true(difference(culled, &all) == 0);
        image_free(&all);
    }
    assert_true(hits > 30);
    mesh_free(&mesh);
}

TEST(culling_leaves_about_a_triangle_for_each_pixel)
{
    Mesh mesh = sheets(200, 4), visible;
    View view = view_of(&mesh, STYLE_STUDIO);
    Image image = draw(&mesh, &view, plain);
    size_t covered = 0;
    for (size_t i = 0; i < PIXELS; i++)
        covered += image.depth[i] > 0;
    Tile tile = {view.camera.eye, camera_lens(&view.camera, (double)WIDTH / HEIGHT, (Crop){0}), WIDTH, HEIGHT, 1};
    assert_succeeds(cull_mesh(&mesh, &tile, &visible, &err));
    assert_in_range(visible.triangle_count, covered * 9 / 10, covered * 2);
    image_free(&image);
    mesh_free(&visible);
    mesh_free(&mesh);
}

TEST(deferred_shading_gives_the_same_landscape_from_both_sides)
{
    Mesh mesh = sheets(60, 2);
    for (int side = -1; side <= 1; side += 2) {
        View view = view_of(&mesh, STYLE_ALPINE);
        view.camera.eye.y *= side;
        Image direct = draw(&mesh, &view, plain);
        assert_true(difference(draw(&mesh, &view, (Technique){.defers = true, .tile = 2048}), &direct) < 0.02);
        image_free(&direct);
    }
    mesh_free(&mesh);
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

static bool draw_landscape(void *mesh, Error *err)
{
    View view = view_of(mesh, STYLE_ALPINE);
    view.samples = 4;
    Image image;
    bool drawn = renderer_draw_mesh(mesh, &view, &image, err);
    image_free(&image);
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
    Image one = draw(&mesh, &view, plain);
    assert_succeeds(mesh_alloc(4, 400, &stack, &err));
    memcpy(stack.positions, mesh.positions, mem_size(mesh.positions));
    memcpy(stack.normals, mesh.normals, mem_size(mesh.normals));
    for (size_t i = 0; i < 3 * 400; i++)
        stack.indices[i] = mesh.indices[i % 6];
    batches.draw = glDrawElements;
    glDrawElements = note_batch;
    assert_true(difference(draw(&stack, &view, (Technique){.culls = true, .tile = 2048}), &one) == 0);
    glDrawElements = batches.draw;
    assert_in_range(batches.most_triangles * PIXELS, 1, 2 << 20);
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
            const char *texts[GL_MOST_SOURCES] = {"#version 300 es\n"};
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
        cmocka_unit_test(culling_changes_no_pixel_from_anywhere),
        cmocka_unit_test(culling_leaves_about_a_triangle_for_each_pixel),
        cmocka_unit_test(deferred_shading_gives_the_same_landscape_from_both_sides),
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
