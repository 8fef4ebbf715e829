// libisoforge: meshes, pictures and files of terrain, volumes, metaballs and morphs, made in the calling process.
//
//     isoforge_error error;
//     isoforge_result result;
//     isoforge_context *context = isoforge_context_create(0, &error);
//     isoforge_request request = {.kind = "terrain", .params = "{\"seed\": 7}", .parts = ISOFORGE_MESH};
//     if (context && isoforge_run(context, &request, &result, &error))
//         ...use result.mesh, then call isoforge_result_free(&result)...
//
// Build with the flags of `pkg-config --cflags --libs isoforge`. Zero is the default for each member of a struct that
// you fill in. A function that can fail returns false or NULL, and then fills in `*error`, which must not be NULL.
//
// The library leaves the environment, the locale, the signal handlers and malloc's settings as they are, and prints
// nothing. Its own threads block every signal.
#ifndef ISOFORGE_H
#define ISOFORGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// Errors

typedef enum isoforge_status {
    ISOFORGE_INVALID = 1, // A parameter or an array is wrong.
    ISOFORGE_NOT_FOUND,   // An input file does not exist.
    ISOFORGE_UNREADABLE,  // An input file or a stream message is malformed, or cannot be opened.
    ISOFORGE_TOO_LARGE,   // The request passes a limit, or cannot fit in this machine's memory.
    ISOFORGE_NO_MEMORY,   // Memory ran out on the way.
    ISOFORGE_CANCELED,    // By isoforge_cancel(), or by a request's `write`.
    ISOFORGE_UNAVAILABLE, // Something that the request needs is missing, such as EGL for a picture.
    ISOFORGE_INTERNAL,
} isoforge_status;

typedef struct isoforge_error {
    isoforge_status status;
    char param[512];   // The parameter at fault, or a path inside it such as "field.of[1].scale". Else empty.
    char message[512]; // What is wrong and what would be right, in UTF-8, for a person to read.
} isoforge_error;

// What the library is and can do

// The version of the library that is loaded, such as "1.2.3".
const char *isoforge_version(void);

// Lists the kinds, each with the JSON Schema of its parameters, and the formats. It is the JSON text that a daemon
// serves as /v1/kinds. Pass it to isoforge_free() afterwards.
char *isoforge_describe(isoforge_error *error);

// Contexts

// Owns the threads that do the work, the caches and, from the first picture on, an OpenGL context. Any number of your
// threads may use one context at once: it runs their requests one after another, each on all of its threads. Separate
// contexts work side by side. After fork() the child may go on using a context; only the calls that had started fail.
typedef struct isoforge_context isoforge_context;

// `threads` is how many compute. 0 takes every processor that this process may use. Idle threads sleep.
isoforge_context *isoforge_context_create(int threads, isoforge_error *error);

// Every call that was started in it must have been finished or abandoned. Its results stay valid. Accepts NULL.
void isoforge_context_destroy(isoforge_context *context);

// Requests

typedef enum isoforge_type {
    ISOFORGE_FLOAT32,
    ISOFORGE_FLOAT64,
    ISOFORGE_INT8,
    ISOFORGE_UINT8,
    ISOFORGE_INT16,
    ISOFORGE_UINT16,
    ISOFORGE_INT32,
    ISOFORGE_UINT32,
    ISOFORGE_INT64,
    ISOFORGE_UINT64,
} isoforge_type;

// Numbers without gaps, in the processor's byte order. The library only reads them, and only until the call ends.
typedef struct isoforge_array {
    const void *data;
    isoforge_type type;
    size_t size[3]; // The axis that varies fastest comes first. A table is {columns, rows}.
} isoforge_array;

// One value for a parameter that takes files. Give `param`, and then `path`, `builtin` or `array`. Inputs with the same
// `param` make a list, in their order.
typedef struct isoforge_input {
    const char *param;   // Such as "volume" or "meshes"; or a member that `params` leaves out, as "field.of[1].image".
    const char *path;    // A file that a daemon would take. It and its side files are remembered until they change.
    const char *builtin; // A name that the parameter knows, such as "builtin:torus".

    // A volume:  its samples, which are meshed where they lie.
    // Particles: a row for each, of x, y, z, then optionally a radius, then optionally red, green, blue.
    // A mesh:    a row for each vertex, of x, y, z, then optionally red, green, blue.
    // An image:  a table of grey pixels.
    // Colours are sRGB, from 0 to 1 or from 0 to 255.
    isoforge_array array;

    // A mesh: a row of 3 or more vertex numbers for each face, counter-clockwise from outside.
    isoforge_array faces;

    // A volume: sample (i, j, k) lies at origin + i·axes[0] + j·axes[1] + k·axes[2]. If all of `axes` are zero, they
    // are x, y and z.
    double axes[3][3];
    double origin[3];
} isoforge_input;

typedef enum isoforge_part { ISOFORGE_MESH = 1, ISOFORGE_PIXELS = 2, ISOFORGE_DEPTH = 4 } isoforge_part;

// Some or all of a file. It is valid only while `write` runs.
typedef struct isoforge_piece {
    const char *name; // Such as "morph.apng" or, where each frame is a file, "morph_0012.png".
    bool continues;   // It follows the previous piece, in the same file.
    const uint8_t *data;
    size_t size;
} isoforge_piece;

// Questions about terrain, in world cells. Give either `heights` or `rays`.
typedef struct isoforge_query {
    const double *heights; // x and z for each. It finds the highest ground there.
    const double *rays;    // x, y, z, dx, dy and dz for each. It finds the first surface, from either side.
    size_t count;
    double max_distance; // How many cells a ray goes. 0 stands for 4096.
} isoforge_query;

// Give one of `parts`, `format` and `query`.
typedef struct isoforge_request {
    const char *kind;   // "terrain", "volume", "metaballs" or "morph".
    const char *params; // A JSON object, or NULL for the defaults.
    const isoforge_input *inputs;
    size_t input_count;

    // The isoforge_parts, joined with `|`, that are wanted as arrays. They show the moment in the parameter `time`.
    unsigned parts;

    // A morph of poses repeats a vertex that lies on a crease or a seam of UVs, as a renderer needs. This keeps the
    // inputs' own vertices instead, in their order, with mean normals. A mesh that had such repeats then has no UVs.
    bool welded;

    // The file that is wanted, such as "glb" or "png". Without `write` there is one file, which comes in the result.
    const char *format;

    // Optional: takes the files as they are made, so there may be one for each frame. An animation that has an end is
    // then written whole, unless `frames` says otherwise. It runs on a thread of the context, which it must not use.
    // The format "tiles" needs it. Returning false cancels the request.
    bool (*write)(void *user, const isoforge_piece *piece);
    void *user;

    isoforge_query query;
} isoforge_request;

// Results

// Triangles run counter-clockwise from outside.
typedef struct isoforge_mesh {
    size_t vertex_count, triangle_count;
    float *positions;  // 3 for each vertex, relative to `origin`.
    float *normals;    // 3 for each vertex, of unit length.
    uint32_t *indices; // 3 for each triangle.
    uint8_t *colors;   // sRGB and alpha for each vertex, or NULL.
    float *uvs;        // 2 for each vertex, with v running upward, or NULL.
    double origin[3];  // Zero, unless the mesh lies so far out that floats would collapse it.
} isoforge_mesh;

// Rows run from the top.
typedef struct isoforge_image {
    int width, height;
    uint8_t *pixels; // sRGB and straight alpha, 4 bytes for each pixel.
    float *depth;    // Along the view axis; 0 where nothing is hit.
} isoforge_image;

// A point on the full-detail mesh, in world cells.
typedef struct isoforge_hit {
    double position[3];
    float normal[3];  // Of unit length, and away from the solid side.
    int32_t material; // An index into terrain's `materials` in isoforge_describe(); or -1 for a miss, with NaN above.
} isoforge_hit;

// What was not asked for is zero. The arrays are yours, to change and to keep.
typedef struct isoforge_result {
    isoforge_mesh mesh;
    isoforge_image image;
    uint8_t *file;
    size_t file_size;
    isoforge_hit *hits; // One for each of the query's heights or rays.
    char *notes;        // What the user should know, such as a parameter that had no effect, a line for each. Or NULL.
} isoforge_result;

// Frees the result's arrays, and zeroes it.
void isoforge_result_free(isoforge_result *result);

// Frees one array that the library returned. To keep one of a result's arrays for longer than the rest, set its member
// to NULL before isoforge_result_free(), and pass it to this later. Any thread may call it. Accepts NULL.
void isoforge_free(void *array);

// Running a request

// Runs the request and waits for it. On failure `*result` is zero.
bool isoforge_run(isoforge_context *context, const isoforge_request *request, isoforge_result *result,
                  isoforge_error *error);

// The same in steps, for a caller that has other things to do meanwhile, or that may change its mind.
typedef struct isoforge_call isoforge_call;

// Returns at once. All that `*request` points to must stay as it is until the call is finished or abandoned.
isoforge_call *isoforge_start(isoforge_context *context, const isoforge_request *request, isoforge_error *error);

// Waits for at most `seconds`, and says whether the call has ended, in success or failure. 0 only looks.
bool isoforge_wait(isoforge_call *call, double seconds);

// Asks the call to end early, which takes some milliseconds. Any thread may do so, before isoforge_finish().
void isoforge_cancel(isoforge_call *call);

// Waits for the call to end, gives its outcome as isoforge_run() does, and frees the call.
bool isoforge_finish(isoforge_call *call, isoforge_result *result, isoforge_error *error);

// In place of isoforge_finish(), for a call whose outcome is no longer wanted: cancels it, waits, and frees it. Accepts
// NULL.
void isoforge_abandon(isoforge_call *call);

// A daemon's uploads

// Packs the model or header at `path` with its side files, such as a glTF's buffers, as the zip that a daemon takes.
// Only files in its own folder and below are taken, and the same files always give the same bytes. If it has no side
// files then `*zip` is NULL, and the file itself is the upload. Pass `*zip` to isoforge_free() afterwards.
bool isoforge_bundle(const char *path, uint8_t **zip, size_t *size, isoforge_error *error);

// A daemon's stream

typedef enum isoforge_payload {
    ISOFORGE_PAYLOAD_PLAIN,    // A mesh.
    ISOFORGE_PAYLOAD_LATTICE,  // A mesh that was sent in the compact encoding.
    ISOFORGE_PAYLOAD_VERTICES, // New positions and normals for the mesh that you hold. `indices` is NULL.
    ISOFORGE_PAYLOAD_JPEG,     // A picture.
} isoforge_payload;

typedef struct isoforge_message {
    isoforge_payload payload;
    int level;         // Of detail. With the mesh's `origin`, it names the mesh that this one replaces.
    uint32_t sequence; // To acknowledge.
    double time;
    isoforge_mesh mesh;  // Pass it to isoforge_mesh_free() afterwards.
    const uint8_t *jpeg; // Points into the bytes that were decoded.
    size_t jpeg_size;
} isoforge_message;

// Decodes one binary message of the websocket /v1/stream, on the calling thread, with no context. It checks every
// byte, so whatever the message, a mesh's indices are below its vertex count. On failure `*message` is zero.
bool isoforge_decode(const void *bytes, size_t size, isoforge_message *message, isoforge_error *error);

// Frees the mesh's arrays, and zeroes it.
void isoforge_mesh_free(isoforge_mesh *mesh);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
