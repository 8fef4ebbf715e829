#include "render/balls/sprites.h"

#include "render/picture.h"
#include "render/studio.h"

EMBED(sprite_vert, "shaders/sprite.vert");
EMBED(sprite_geom, "shaders/sprite.geom");
EMBED(sprite_frag, "shaders/sprite.frag");

// A dot's side, as a share of the picture's height.
#define DOT_SIZE (3.0 / 720)
// Balls go to OpenGL in batches of this many at most, which cover about this many pixels at most, so that other
// pictures and a cancel never wait long.
enum { BATCH_BALLS = 16384, BATCH_PIXELS = 1 << 21 };
enum { POSITION, RADIUS, COLOR, ATTRIBUTE_COUNT };

typedef struct Sprites {
    const Balls *balls;
    bool billboards;
    int height;
} Sprites;

static _Thread_local struct {
    GLuint programs[2][2]; // By billboards or not, and depth or not.
    GLuint array, buffers[ATTRIBUTE_COUNT];
} kept;

static GLuint program_for(bool billboards, bool measures_depth, Error *err)
{
    const char *shape = billboards ? "#define BILLBOARDS\n" : "";
    const char *plane = measures_depth ? "#define MEASURES_DEPTH\n" : "";
    ProgramSource source = {
        .vertex = {shader_text("camera.glsl"), sprite_vert},
        .geometry = {shape, shader_text("camera.glsl"), sprite_geom},
        .fragment = {shape, plane, shader_text("lanes.glsl"), shader_text("vectors.glsl"), shader_text("studio.glsl"),
                     sprite_frag},
    };
    GLuint *program = &kept.programs[billboards][measures_depth];
    if (!*program)
        *program = gl_program(&source, err);
    return *program;
}

// Every attribute is made of 4-byte words: floats, or the channels of one colour.
static void feed(GLuint attribute, const void *all, size_t words, size_t first, size_t count)
{
    if (!all) {
        glDisableVertexAttribArray(attribute);
        return;
    }
    glBindBuffer(GL_ARRAY_BUFFER, kept.buffers[attribute]);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(4 * words * count), (const char *)all + 4 * words * first,
                 GL_STREAM_DRAW);
    if (attribute == COLOR)
        glVertexAttribPointer(attribute, 4, GL_UNSIGNED_BYTE, GL_TRUE, 0, NULL);
    else
        glVertexAttribPointer(attribute, (GLint)words, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(attribute);
}

static void place_eye(GLuint program, Vec3 eye)
{
    float near[3], rest[3];
    vec3_store(near, eye);
    vec3_store(rest, vec3_sub(eye, vec3_load(near)));
    gl_uniform(program, "u_from", 3, near);
    gl_uniform(program, "u_from_rest", 3, rest);
}

static bool draw_range(const Balls *balls, size_t first, size_t count, Error *err)
{
    const Particles *particles = &balls->particles;
    if (!kept.array) {
        glGenVertexArrays(1, &kept.array);
        glGenBuffers(ATTRIBUTE_COUNT, kept.buffers);
    }
    glBindVertexArray(kept.array);
    glVertexAttrib1f(RADIUS, balls->radius);
    glVertexAttrib4f(COLOR, 0, 0, 0, 0);
    feed(POSITION, particles->positions, 3, first, count);
    feed(RADIUS, particles->radii, 1, first, count);
    feed(COLOR, particles->colors, 1, first, count);
    if (!gl_check(err))
        return false;
    glDrawArrays(GL_POINTS, 0, (GLsizei)count);
    return true;
}

// In the tile's pixels.
static double dot_side(const Tile *tile, int picture_height)
{
    return MAX(round(DOT_SIZE * picture_height), 1) * tile->height / tile->lens.crop.half_v / picture_height;
}

// The share of the tile, along one of its lens's axes, that a square spans.
static double share_spanned(Vec3 axis, Vec3 side, Vec3 offset, double shift, double radius, double depth)
{
    double middle = vec3_dot(offset, axis) + shift, half = radius * vec3_dot(side, axis);
    return MAX(MIN(middle + half, depth) - MAX(middle - half, -depth), 0) / (2 * depth);
}

static double billboard_pixels(const Balls *balls, size_t index, const Tile *tile)
{
    const Lens *lens = &tile->lens;
    Vec3 offset =
        vec3_add(vec3_load(balls->particles.positions + 3 * index), vec3_sub(balls->particles.origin, tile->eye));
    double depth = vec3_dot(offset, lens->basis.forward), radius = balls_radius(balls, index);
    if (depth <= 0)
        return 0;
    depth = lens->basis.parallel ? 1 : depth;
    return share_spanned(lens->x, lens->basis.right, offset, lens->shift_x, radius, depth) * tile->width *
           share_spanned(lens->y, lens->basis.up, offset, lens->shift_y, radius, depth) * tile->height;
}

static size_t batch_end(const Sprites *sprites, const Tile *tile, size_t first)
{
    size_t end = first, limit = MIN(first + BATCH_BALLS, sprites->balls->particles.count);
    double dot = dot_side(tile, sprites->height);
    for (double pixels = 0; end < limit && pixels < BATCH_PIXELS; end++)
        pixels += sprites->billboards ? billboard_pixels(sprites->balls, end, tile) : dot * dot;
    return end;
}

// A driver may drop a whole dot whose centre is outside the viewport, so that is widened past the tile.
static void size_dots(GLuint program, const Tile *tile, int picture_height)
{
    Crop crop = tile->lens.crop;
    double size = dot_side(tile, picture_height);
    glPointSize((float)size);
    int margin = (int)(size / 2) + 1, width = tile->width + 2 * margin, height = tile->height + 2 * margin;
    glViewport(-margin, -margin, width, height);
    gl_uniform(program, "u_crop", 4,
               (float[]){crop.u, crop.v, crop.half_u * width / tile->width, crop.half_v * height / tile->height});
}

static bool draw_batch(void *context, const Painter *painter, const Tile *tile, DrawProgress *progress, Error *err)
{
    const Sprites *sprites = context;
    size_t first = progress->next;
    progress->next = batch_end(sprites, tile, first);
    progress->finished = progress->next == sprites->balls->particles.count;
    GLuint program = program_for(sprites->billboards, painter->pass.output == PASS_DEPTH, err);
    if (!program)
        return false;
    painter_use(painter, program);
    place_eye(program, vec3_sub(painter->pass.camera.eye, sprites->balls->particles.origin));
    float key[3];
    vec3_store(key, studio_key_in_view(&painter->pass.camera, &painter->pass.look));
    gl_uniform(program, "u_sprite_key", 3, key);
    if (!sprites->billboards)
        size_dots(program, tile, sprites->height);
    bool drawn = draw_range(sprites->balls, first, progress->next - first, err);
    glViewport(0, 0, tile->width, tile->height);
    return drawn;
}

bool sprites_draw(const Balls *balls, bool billboards, const View *view, Image *out, Error *err)
{
    Subject subject = {
        .bounds = balls_bounds(balls, 1), .context = &(Sprites){balls, billboards, view->height}, .draw = draw_batch};
    // Multisampling does nothing for a disc, whose edge is not its polygon's.
    return picture_draw(&subject, view, picture_technique(view->samples, false), out, err);
}

size_t sprites_estimate_bytes(const View *view)
{
    return picture_estimate_bytes(view) + 16 * MIB;
}
