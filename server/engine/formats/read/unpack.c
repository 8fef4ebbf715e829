#include "formats/read/unpack.h"

#include "base/budget.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/natural_order.h"
#include "base/text.h"
#include "formats/import/unzip.h"
#include "formats/read/importer.h"

enum { DEFLATE_BEST_RATIO = 1032 };

bool bytes_are_gzip(Bytes file)
{
    return file.size >= 4 && memcmp(file.data, "\x1F\x8B\x08", 3) == 0;
}

static Import *open_on(const char *decoder, Bytes file, Error *err)
{
    Slice input = slice_of_bytes(file);
    return importer_open(decoder, &input, 1, err);
}

static bool count_unpacked(size_t *total, uint64_t size, Error *err)
{
    if (size > LIMIT_DECOMPRESSED_BYTES - *total)
        return error_set(err, ERROR_TOO_LARGE, "the upload passes the limit of %zu GiB once unpacked",
                         LIMIT_DECOMPRESSED_BYTES / GIB);
    *total += size;
    return true;
}

// Counts the rest of the output, and keeps none of it.
static bool measure_rest(Import *import, size_t *total, size_t *size, Error *err)
{
    for (size_t count = 1; count; *size += count)
        if (!importer_read_some(import, NULL, 16 * MIB, &count, err) || !count_unpacked(total, count, err) ||
            !budget_check(*size + count, err))
            return false;
    return true;
}

// The file ends with the size of its last member, which is nearly always the only one. If there is more, it is measured
// and then unpacked again, so that a bomb takes no memory.
bool unpack_gzip(Bytes file, size_t *total, Buffer *out, Error *err)
{
    uint32_t stated;
    memcpy(&stated, file.data + file.size - sizeof stated, sizeof stated);
    bool is_credible = stated <= MIN(DEFLATE_BEST_RATIO * file.size, budget_total() / 2);
    size_t room = is_credible ? stated : 0, size = 0;
    Import *import = buffer_room(out, room, err) ? open_on("gzip", file, err) : NULL;
    bool ok = import && importer_read_some(import, out->data, room, &size, err) && count_unpacked(total, size, err) &&
              measure_rest(import, total, &size, err);
    importer_close(import);
    if (ok && size > room) {
        Slice data = slice_of_bytes(file);
        buffer_free(out);
        ok = buffer_room(out, size, err) && importer_decompress("gzip", data, 0, out->data, size, err);
    }
    out->size = ok ? size : 0;
    return ok;
}

static bool climbs(const char *path)
{
    for (const char *at = path; (at = strstr(at, "..")); at++)
        if ((at == path || at[-1] == '/') && (!at[2] || at[2] == '/'))
            return true;
    return false;
}

static bool read_name(Import *import, uint64_t size, char name[BUNDLE_NAME_BYTES], Error *err)
{
    char given[BUNDLE_NAME_BYTES] = "";
    if (size >= BUNDLE_NAME_BYTES - 1)
        return error_set(err, ERROR_TOO_LARGE, "a name in the zip passes the limit of %d bytes", BUNDLE_NAME_BYTES - 2);
    if (!importer_read(import, given, size, err))
        return false;
    text_replace(given, '\\', '/');
    if (path_is_absolute(given) || climbs(given) || !bundle_resolve("", given, name))
        return error_set(err, ERROR_UNREADABLE,
                         "the zip's entry \"%.200s\" lies outside it; names must be relative, and have no \"..\"",
                         given);
    return true;
}

static bool add_entry(Import *import, ZipEntry entry, size_t *total, Bundle *bundle, Error *err)
{
    if (bundle->count == BUNDLE_MOST_FILES)
        return error_set(err, ERROR_TOO_LARGE, "the zip passes the limit of %d entries", BUNDLE_MOST_FILES);
    char name[BUNDLE_NAME_BYTES];
    if (!read_name(import, entry.name_size, name, err) || !count_unpacked(total, entry.size, err) ||
        !budget_check(*total, err) || !mem_reserve(&bundle->files, bundle->count + 1, err))
        return false;
    NamedFile *file = (NamedFile *)&bundle->files[bundle->count++];
    uint8_t *data = mem_alloc(entry.size, 1, err);
    *file = (NamedFile){data ? mem_copy(name, strlen(name) + 1, 1, err) : NULL, {data, entry.size}};
    if (!file->name || !importer_read(import, data, entry.size, err))
        return false;
    return !bytes_are_zip(file->bytes) ||
           error_set(err, ERROR_UNREADABLE, "the zip holds another zip, \"%.200s\"; upload that by itself", name);
}

static bool add_entries(Import *import, size_t *total, Bundle *bundle, Error *err)
{
    for (;;) {
        ZipEntry entry;
        size_t count;
        if (!importer_read_some(import, &entry, sizeof entry, &count, err))
            return false;
        if (count < sizeof entry)
            return true;
        if (!add_entry(import, entry, total, bundle, err))
            return false;
    }
}

bool unpack_zip(Bytes file, size_t *total, Bundle *out, Error *err)
{
    *out = (Bundle){0};
    Import *import = open_on("zip", file, err);
    bool ok = import && add_entries(import, total, out, err);
    importer_close(import);
    if (!ok || !out->count)
        return ok;
    // Only equal names compare as equal.
    natural_sort_by_name((NamedFile *)out->files, out->count, sizeof(NamedFile));
    for (size_t i = 1; i < out->count; i++)
        if (strcmp(out->files[i - 1].name, out->files[i].name) == 0)
            return error_set(err, ERROR_UNREADABLE, "the name \"%.200s\" is repeated in the zip", out->files[i].name);
    return true;
}

void unpacked_free(Bundle *bundle)
{
    for (size_t i = 0; i < bundle->count; i++) {
        mem_free((char *)bundle->files[i].name);
        mem_free((uint8_t *)bundle->files[i].bytes.data);
    }
    mem_free((NamedFile *)bundle->files);
    *bundle = (Bundle){0};
}
