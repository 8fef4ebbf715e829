// A raw heightmap: no header, and a little-endian 16-bit number for each column of samples, with x fastest.
#include "formats/format.h"
#include "formats/write/records.h"

static bool r16_write(const Encoding *encoding, const Frame *frame, Buffer *out, Error *err)
{
    (void)encoding;
    return buffer_append(out, frame->heights, mem_size(frame->heights), err);
}

const Format r16_format = {
    .name = "r16",
    .media_type = "application/octet-stream",
    .help = "Terrain's heights as raw 16-bit numbers, which Unity and Unreal import.",
    .part = FRAME_HEIGHTS,
    .write = r16_write,
    .expansion = 1,
};
