// The formats that results are written in. All reentrant.
#pragma once

#include "base/budget.h"
#include "base/buffer.h"
#include "base/notes.h"
#include "formats/asset.h"
#include "geometry/finish/cut.h"
#include "params/params.h"

// The parts of a frame, as bits.
typedef enum FramePart {
    FRAME_MESH = 1,
    FRAME_PIXELS = 2,
    FRAME_DEPTH = 4,
    FRAME_GRID = 8,
    FRAME_HEIGHTS = 16
} FramePart;
enum { PICTURE_PARTS = FRAME_PIXELS | FRAME_DEPTH };
enum { FRAME_MATERIALS = 256 }; // With FRAME_MESH: a kind that has materials puts them on the mesh.
enum { FRAME_DRAWN = 512 };     // With FRAME_MESH: it is to be drawn, so it gets any textures. Pixels imply that.

// One moment of a scene, which starts as {0}. Only the parts that were asked for are filled in.
typedef struct Frame {
    Mesh mesh;
    Cut cut; // Where the mesh meets the sides of its grid, if it can.
    Image image;
    Grid grid;
    uint16_t *heights;    // As field_heights() gives them.
    Isosurface surface;   // Where the solid is in the grid. The level is NaN for a label map.
    AssetSpace space;     // What is known of the mesh's coordinates.
    const char *renderer; // What made the image: "egl" or "cpu".
    Notes notes;
    bool has_origin; // It is a window onto a world,
    Vec3 origin;     // and this is the whole cell at which the mesh and the grid start.
} Frame;

void frame_free(Frame *frame);

// What an encoder is to write: some or all of the frames of an animation.
typedef struct Sequence {
    const char *name; // What its files are called, before any number and the extension.
    int first, count; // The frames that this encoder gets,
    int total;        // of so many.
    double fps;
    const MeshAnimation *animation; // Set if the whole is wanted as a vertex animation, where the format has them.
    AssetSpace space;               // The animation's.
    Reservation *reservation;       // The work's, which a format adds to as it holds output back. Or NULL.
} Sequence;

// What a format's functions work with. encoder.h calls them.
typedef struct Encoding {
    const struct Format *format;
    Sequence sequence;
    int frame;           // The number of the one at hand.
    const void *options; // The struct that the format's table describes.
    void *state;         // The format's own: `state_size` bytes, zeroed.
} Encoding;

// Takes a file that another one names, and may take `bytes` over.
typedef bool SideFileTaker(void *context, const char *name, Buffer *bytes, Error *err);

// Its functions append to `out`; on failure, what was appended is of no use. The bytes do not depend on the thread
// count.
typedef struct Format {
    const char *name;  // Also the file extension.
    const char *alias; // Another extension that it answers to, or NULL.
    const char *media_type;
    const char *help;
    FramePart part;     // What it is written from.
    ParamTable options; // Parameters that every kind takes beside the common ones. Formats may share a table.
    size_t state_size;
    double expansion; // The most memory that writing a frame takes, output included, per byte of the frame's part.

    double most_fps; // 0 for no limit.

    bool shows_materials;  // It writes their weights and colours.
    bool holds_attributes; // It writes the arrays that the parameter `attributes` puts on the vertices.

    bool holds_frames; // All frames go in one file. Otherwise each is a file.
    bool sequential;   // One encoder must get them all. Otherwise what several write is joined, in order.
    bool is_tileset;   // It is a folder of files, which pipeline/tileset.h makes. It has no functions here.

    bool (*write)(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err);

    // The rest are optional.

    // What these options add to `expansion`.
    double (*further_expansion)(const void *options);

    // The memory that it holds from the first frame to the last, for pictures of this size.
    size_t (*lasting_bytes)(int width, int height);

    // Set up and free what the state holds. `close` follows `open`, even one that failed.
    bool (*open)(const Encoding *encoding, Error *err);
    void (*close)(const Encoding *encoding);

    // With `holds_frames`: what follows the last frame of all.
    bool (*finish)(const Encoding *encoding, Buffer *out, Error *err);

    // The files that all the frames name, such as an OBJ's MTL, from the first frame.
    bool (*write_side_files)(const Frame *frame, SideFileTaker *take, void *context, Error *err);

    // One file for the sequence's vertex animation, in place of its frames.
    bool (*write_animation)(const Encoding *encoding, Buffer *out, Error *err);
} Format;

// What a frame must have for it.
static inline unsigned format_parts(const Format *format)
{
    return format->part | (format->shows_materials ? FRAME_MATERIALS : 0);
}

enum { MOST_FORMATS = 16 };

// NULL-terminated.
extern const Format *const formats[];

// The place in `formats` of the first that has this one's options; and whether it has any, and is that first.
size_t format_options_index(const Format *format);
bool format_owns_options(const Format *format);

// By name or alias, ignoring case. The error lists the formats.
MUST_USE const Format *format_find(const char *name, Error *err);
