// Turns a sequence of frames into files. One thread at a time may use an encoder.
#pragma once

#include "formats/format.h"

// Some or all of a file.
typedef struct FilePiece {
    const char *name;
    int frame;          // The first that it shows.
    const Vec3 *origin; // That frame's, if it has one and the file starts with it.
    bool continues;     // It follows this encoder's previous piece, in the same file.
    bool is_side_file;  // Other files name it, so it must keep its name. Its extension is not the format's.
    Buffer *bytes;      // The sink may take it over. NULL for a file that equals the previous one.
} FilePiece;

typedef struct Sink {
    bool (*take)(void *context, const FilePiece *piece, Error *err);
    void *context;
} Sink;

// Starts as {0}, and needs encoder_close() however far it got.
typedef struct Encoder {
    Encoding encoding;
    Sink sink;
    bool has_begun;   // It has passed on a piece.
    double encode_ms; // Spent in the format's functions.
} Encoder;

// `options` must outlive the encoder.
MUST_USE bool encoder_open(Encoder *encoder, const Format *format, const void *options, Sequence sequence, Sink sink,
                           Error *err);

// The FrameParts that it needs of frame `index`.
unsigned encoder_parts(const Encoder *encoder, int index);

// Takes each frame of the sequence in turn. `repeats` says that it equals the one before.
MUST_USE bool encoder_add(Encoder *encoder, const Frame *frame, bool repeats, Error *err);

MUST_USE bool encoder_finish(Encoder *encoder, Error *err);
void encoder_close(Encoder *encoder);

// All of that for a lone frame, whose file is appended to `out`. NULL for `options` takes their defaults.
MUST_USE bool format_encode(const Format *format, const void *options, const Frame *frame, Buffer *out, Error *err);
