// Blocks of known size, each compressed by itself: in LZ4's block format, or as an xz stream.
#include "formats/import/blocks.h"

#include <lz4.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "formats/import/decoder.h"

static bool unpack_lz4(const uint8_t *from, BlockSizes sizes, uint8_t *to)
{
    return MAX(sizes.packed, sizes.unpacked) <= LZ4_MAX_INPUT_SIZE &&
           LZ4_decompress_safe((const char *)from, (char *)to, (int)sizes.packed, (int)sizes.unpacked) ==
               (int)sizes.unpacked;
}

static bool unpack_xz(const uint8_t *from, BlockSizes sizes, uint8_t *to)
{
    static lzma_stream stream = LZMA_STREAM_INIT; // It keeps its dictionary's memory from block to block.
    if (lzma_stream_decoder(&stream, UINT64_MAX, 0) != LZMA_OK)
        return false;
    stream.next_in = from;
    stream.avail_in = sizes.packed;
    stream.next_out = to;
    stream.avail_out = sizes.unpacked;
    return lzma_code(&stream, LZMA_FINISH) == LZMA_STREAM_END && stream.avail_out == 0;
}

ImportStatus decode_blocks(const char *name, Bytes file)
{
    static uint8_t *block;
    size_t room = 0;
    for (size_t at = 0; at < file.size;) {
        BlockSizes sizes;
        if (file.size - at < sizeof sizes)
            return decoder_refuse("the %s data ends early", name);
        memcpy(&sizes, file.data + at, sizeof sizes);
        at += sizeof sizes;
        if (sizes.unpacked > room) {
            free(block);
            block = malloc(room = sizes.unpacked);
        }
        if (!block)
            return IMPORT_NO_MEMORY;
        if (sizes.packed > file.size - at ||
            !(strcmp(name, "lz4") == 0 ? unpack_lz4 : unpack_xz)(file.data + at, sizes, block))
            return decoder_refuse("the %s data is damaged", name);
        decoder_write(block, sizes.unpacked);
        at += sizes.packed;
    }
    return IMPORT_DONE;
}
