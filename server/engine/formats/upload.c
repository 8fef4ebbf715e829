// From an upload to plain files: it may be gzipped, and may be a zip, whose files may be gzipped in their turn.
#include "formats/upload.h"

#include "base/budget.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/read/contents.h"
#include "formats/read/readers.h"
#include "formats/read/unpack.h"

typedef struct Unpacking {
    Bundle bundle;
    bool may_borrow, is_in_zip;
    size_t *total; // The bytes unpacked so far.
} Unpacking;

static bool read_file(Unpacking unpacking, NamedFile file, Asset *out, Error *err);

static bool check_frame(const Asset *sequence, const Asset *frame, Error *err)
{
    const AssetSummary *so_far = &sequence->summary, *next = &frame->summary;
    if (next->type != so_far->type)
        return error_set(err, ERROR_UNREADABLE, "it is a %s file, but the zip's first frame is a %s file",
                         asset_type_names[next->type], asset_type_names[so_far->type]);
    if (so_far->later_frames + next->later_frames + 2 > LIMIT_FRAMES)
        return error_set(err, ERROR_TOO_LARGE, "the zip passes the limit of %d frames", LIMIT_FRAMES);
    return budget_check(so_far->loaded_bytes + next->loaded_bytes, err);
}

// A file may hold several frames itself. Leaves it to be freed.
static bool append_frames(Asset *sequence, Asset *file, Error *err)
{
    Asset *later = file->later_frames;
    size_t later_count = file->summary.later_frames;
    for (size_t i = 0; i < later_count; i++)
        file->summary.loaded_bytes -= later[i].summary.loaded_bytes;
    file->later_frames = NULL;
    file->summary.later_frames = 0;
    bool ok = asset_add_frame(sequence, file, err);
    for (size_t i = 0; i < later_count; i++) {
        ok = ok && asset_add_frame(sequence, &later[i], err);
        asset_free(&later[i]);
    }
    mem_free(later);
    return ok;
}

static bool read_later_frames(Unpacking unpacking, NamedFile file, Asset *sequence, Error *err)
{
    Asset frame = {0};
    bool ok = read_file(unpacking, file, &frame, err) && check_frame(sequence, &frame, err) &&
              append_frames(sequence, &frame, err);
    asset_free(&frame);
    return ok;
}

static bool read_zip(Unpacking unpacking, NamedFile zip, Asset *out, Error *err)
{
    if (unpacking.is_in_zip)
        return error_set(err, ERROR_UNREADABLE, "it is another zip; upload that by itself");
    Unpacking inner = {.is_in_zip = true, .total = unpacking.total};
    Bundle chosen = {0};
    bool ok = unpack_zip(zip.bytes, inner.total, &inner.bundle, err) && contents_choose(inner.bundle, &chosen, err);
    for (size_t i = 0; ok && i < chosen.count; i++) {
        NamedFile file = chosen.files[i];
        ok = (i ? read_later_frames : read_file)(inner, file, out, err);
        // A client sends a model's zip under the model's name, and names that in its messages.
        if (!ok && strcmp(file.name, path_last_part(zip.name)) != 0)
            error_record(err, err->kind, "", "%.150s: %s", file.name, err->detail);
    }
    mem_free((NamedFile *)chosen.files);
    unpacked_free(&inner.bundle);
    return ok;
}

static bool read_unpacked(Unpacking unpacking, NamedFile file, Asset *out, Error *err)
{
    if (file.bytes.size == 0)
        return error_set(err, ERROR_UNREADABLE, "the file is empty");
    if (bytes_are_zip(file.bytes))
        return read_zip(unpacking, file, out, err);
    if (bytes_are_gzip(file.bytes))
        return error_set(err, ERROR_UNREADABLE, "the file is gzipped twice; unpack it once");
    // A browser may have unpacked a download and kept its name.
    char name[BUNDLE_NAME_BYTES];
    name_without_gz(file.name, name);
    Slice text = slice_of_bytes(file.bytes);
    return readers_read((ReaderInput){name, text, unpacking.bundle, unpacking.may_borrow}, out, err);
}

static bool read_file(Unpacking unpacking, NamedFile file, Asset *out, Error *err)
{
    if (!bytes_are_gzip(file.bytes))
        return read_unpacked(unpacking, file, out, err);
    Buffer plain = {0};
    unpacking.may_borrow = false;
    bool ok = unpack_gzip(file.bytes, unpacking.total, &plain, err) &&
              read_unpacked(unpacking, (NamedFile){file.name, buffer_bytes(&plain)}, out, err);
    buffer_free(&plain);
    return ok;
}

static bool read_upload(Bundle files, bool may_borrow, Asset *out, Error *err)
{
    *out = (Asset){0};
    if (read_file((Unpacking){files, may_borrow, .total = &(size_t){0}}, files.files[0], out, err))
        return true;
    asset_free(out);
    text_make_printable(err->detail); // It may quote the file.
    return false;
}

bool asset_read_with_side_files(Bundle files, Asset *out, Error *err)
{
    return read_upload(files, false, out, err);
}

bool asset_read(const char *name, Bytes file, Asset *out, Error *err)
{
    return read_upload((Bundle){&(NamedFile){name, file}, 1}, false, out, err);
}

bool asset_read_in_place(const char *name, Bytes file, Asset *out, Error *err)
{
    return read_upload((Bundle){&(NamedFile){name, file}, 1}, true, out, err);
}
