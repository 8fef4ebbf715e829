// gzip and zlib data through ISA-L, and bzip2. What follows the last stream, such as padding, is ignored.
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <string.h>

#include "formats/import/decoder.h"

// It stays in the cache on its way to the pipe.
static uint8_t batch[256 * KIB];

static ImportStatus refuse_at(const char *name, size_t byte, bool is_cut)
{
    return decoder_refuse("byte %zu of the %s data: it %s", byte, name, is_cut ? "ends early" : "is damaged");
}

// RFC 1952 and RFC 1950 give the two headers.
static bool starts_stream(bool is_gzip, const uint8_t *at, const uint8_t *end)
{
    if (end - at < 2)
        return false;
    return is_gzip ? at[0] == 0x1F && at[1] == 0x8B : (at[0] & 0x0F) == 8 && (256 * at[0] + at[1]) % 31 == 0;
}

ImportStatus decode_deflate(const char *name, Bytes file)
{
    static struct inflate_state state;
    bool is_gzip = strcmp(name, "gzip") == 0;
    const uint8_t *at = file.data, *end = at + file.size;
    do {
        isal_inflate_init(&state);
        state.crc_flag = is_gzip ? ISAL_GZIP : ISAL_ZLIB;
        while (state.block_state != ISAL_BLOCK_FINISH) {
            state.next_in = (uint8_t *)at;
            state.avail_in = (uint32_t)MIN((size_t)(end - at), GIB);
            state.next_out = batch;
            state.avail_out = sizeof batch;
            int status = isal_inflate(&state);
            at = state.next_in;
            if (status != ISAL_DECOMP_OK)
                return refuse_at(name, (size_t)(at - file.data), false);
            decoder_write(batch, sizeof batch - state.avail_out);
            if (at == end && state.avail_out && state.block_state != ISAL_BLOCK_FINISH)
                return refuse_at(name, file.size, true);
        }
        at -= state.read_in_length / 8; // It reads ahead.
    } while (starts_stream(is_gzip, at, end));
    return IMPORT_DONE;
}

ImportStatus decode_bzip2(const char *name, Bytes file)
{
    const uint8_t *at = file.data, *end = at + file.size;
    do {
        bz_stream stream = {0};
        if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK)
            return IMPORT_NO_MEMORY;
        for (int status = BZ_OK; status != BZ_STREAM_END;) {
            stream.next_in = (char *)at;
            stream.avail_in = (unsigned)MIN((size_t)(end - at), GIB);
            stream.next_out = (char *)batch;
            stream.avail_out = sizeof batch;
            status = BZ2_bzDecompress(&stream);
            at = (const uint8_t *)stream.next_in;
            if (status < 0)
                return status == BZ_MEM_ERROR ? IMPORT_NO_MEMORY : refuse_at(name, (size_t)(at - file.data), false);
            decoder_write(batch, sizeof batch - stream.avail_out);
            if (at == end && stream.avail_out && status != BZ_STREAM_END)
                return refuse_at(name, file.size, true);
        }
        BZ2_bzDecompressEnd(&stream);
    } while (end - at >= 3 && memcmp(at, "BZh", 3) == 0);
    return IMPORT_DONE;
}
