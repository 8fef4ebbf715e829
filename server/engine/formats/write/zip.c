// Follows PKWARE's ".ZIP File Format Specification" (APPNOTE.TXT), and uses ZIP64 only where a number needs it.
//
// libarchive, as a stream, can only write an entry's CRC after its bytes, which Java's ZipInputStream refuses.
#include "formats/write/zip.h"

#include <string.h>
#include <sys/stat.h>

enum {
    LOCAL_HEADER = 0x04034b50,
    CENTRAL_HEADER = 0x02014b50,
    ZIP64_END = 0x06064b50,
    ZIP64_LOCATOR = 0x07064b50,
    END = 0x06054b50,
    ZIP64_FIELD = 0x0001,
    UNIX_TIME_FIELD = 0x5455,
    PLAIN_VERSION = 10,
    ZIP64_VERSION = 45,
    MADE_BY = 3 << 8 | ZIP64_VERSION, // On Unix.
    MOST_RECORD_BYTES = 128,          // Beside a name.
};

// Little-endian. A number that does not fit gives all ones, which sends the reader to the ZIP64 record.
static uint8_t *put(uint8_t *at, int bytes, uint64_t number)
{
    uint64_t written = MIN(number, UINT64_MAX >> (64 - 8 * bytes));
    for (int i = 0; i < bytes; i++)
        *at++ = (uint8_t)(written >> 8 * i);
    return at;
}

static uint32_t dos_time(time_t time)
{
    struct tm t;
    gmtime_r(&time, &t);
    return (uint32_t)(t.tm_year - 80) << 25 | (t.tm_mon + 1) << 21 | t.tm_mday << 16 | t.tm_hour << 11 | t.tm_min << 5 |
           t.tm_sec / 2;
}

static bool write_header(const ZipWriter *zip, bool central, const char *name, uint64_t size, uint32_t crc, Buffer *out,
                         Error *err)
{
    size_t length = strlen(name);
    uint8_t *at = buffer_room(out, MOST_RECORD_BYTES + length, err);
    if (!at)
        return false;
    bool large = size >= UINT32_MAX, far = zip->size >= UINT32_MAX;
    int zip64_bytes = (large ? 16 : 0) + (central && far ? 8 : 0);
    at = central ? put(put(at, 4, CENTRAL_HEADER), 2, MADE_BY) : put(at, 4, LOCAL_HEADER);
    at = put(at, 2, large || far ? ZIP64_VERSION : PLAIN_VERSION);
    at = put(at, 4, 0); // No flags, and no compression.
    at = put(at, 4, dos_time(zip->modified));
    at = put(at, 4, crc);
    at = put(put(at, 4, size), 4, size);
    at = put(at, 2, length);
    at = put(at, 2, (zip64_bytes ? 4 + zip64_bytes : 0) + 9);
    if (central) {
        at = put(at, 6, 0); // No comment, the first disk, and not text.
        at = put(at, 4, (uint32_t)(S_IFREG | 0644) << 16);
        at = put(at, 4, zip->size);
    }
    at = mempcpy(at, name, length);
    if (zip64_bytes)
        at = put(put(at, 2, ZIP64_FIELD), 2, zip64_bytes);
    if (large)
        at = put(put(at, 8, size), 8, size);
    if (central && far)
        at = put(at, 8, zip->size);
    at = put(put(at, 2, UNIX_TIME_FIELD), 2, 5);
    at = put(put(at, 1, 1), 4, zip->modified); // The flag says that only the time of modification follows.
    out->size = at - out->data;
    return true;
}

bool zip_add_entry(ZipWriter *zip, const char *name, uint64_t size, uint32_t crc, Buffer *out, Error *err)
{
    size_t before = out->size;
    if (!write_header(zip, false, name, size, crc, out, err) ||
        !write_header(zip, true, name, size, crc, &zip->directory, err))
        return false;
    zip->size += out->size - before + size;
    zip->entry_count++;
    return true;
}

static uint8_t *put_directory_place(const ZipWriter *zip, uint8_t *at, int count_bytes, int offset_bytes)
{
    at = put(put(at, count_bytes, zip->entry_count), count_bytes, zip->entry_count); // On this disk, and on all.
    return put(put(at, offset_bytes, zip->directory.size), offset_bytes, zip->size);
}

bool zip_finish(ZipWriter *zip, Buffer *out, Error *err)
{
    size_t before = out->size;
    if (!buffer_append(out, zip->directory.data, zip->directory.size, err))
        return false;
    uint8_t *at = buffer_room(out, MOST_RECORD_BYTES, err);
    if (!at)
        return false;
    if (zip->entry_count >= UINT16_MAX || zip->size >= UINT32_MAX) {
        at = put(put(at, 4, ZIP64_END), 8, 44); // The bytes that are left of this record.
        at = put(put(at, 2, MADE_BY), 2, ZIP64_VERSION);
        at = put_directory_place(zip, put(at, 8, 0), 8, 8); // The zeros, here and below, number the disks.
        at = put(put(at, 4, ZIP64_LOCATOR), 4, 0);
        at = put(put(at, 8, zip->size + zip->directory.size), 4, 1);
    }
    at = put(put(at, 4, END), 4, 0);
    at = put(put_directory_place(zip, at, 2, 4), 2, 0); // No comment.
    out->size = at - out->data;
    zip->size += out->size - before;
    return true;
}
