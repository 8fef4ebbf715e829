#include "formats/read/samples.h"

#include "base/budget.h"
#include "base/limits.h"
#include "formats/read/importer.h"
#include "formats/volume_asset.h"

enum { COPY_SPAN = 4 * SPAN_ITEMS, DEFLATE_BEST_RATIO = 1032 };

double metres_in_unit(Slice unit)
{
    static const struct {
        const char *names;
        double metres;
    } units[] = {
        {"km|kilometer|kilometers|kilometre|kilometres", 1e3},
        {"m|meter|meters|metre|metres", 1},
        {"dm|decimeter|decimeters|decimetre|decimetres", 1e-1},
        {"cm|centimeter|centimeters|centimetre|centimetres", 1e-2},
        {"mm|millimeter|millimeters|millimetre|millimetres", 1e-3},
        {"um|\u00B5m|\u03BCm|\xB5m|\\u00B5m|micron|microns|micrometer|micrometers|micrometre|micrometres", 1e-6},
        {"nm|nanometer|nanometers|nanometre|nanometres", 1e-9},
        {"\u00C5|\u212B|\\u00C5|angstrom|angstroms", 1e-10},
        {"pm|picometer|picometers|picometre|picometres", 1e-12},
        {"in|inch|inches", 0.0254},
        {"ft|foot|feet", 0.3048},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is_any(unit, units[i].names))
            return units[i].metres;
    return 0;
}

bool scalar_among(Slice name, const char *const names[SCALAR_COUNT], Scalar *out)
{
    for (*out = 0; *out < SCALAR_COUNT; ++*out)
        if (slice_is_any(name, names[*out]))
            return true;
    return false;
}

// Puts `count` big-endian numbers into the processor's order. `from` may be `to`.
static void samples_swap(Scalar type, const char *from, size_t count, char *to)
{
    WITH_SCALAR(type, {
        for (size_t at = 0; at < count * sizeof(Number); at += sizeof(Number)) {
            uint64_t bits = scalar_bits(from + at, sizeof(Number), ENCODING_BIG_ENDIAN);
            memcpy(to + at, &bits, sizeof(Number));
        }
    });
}

static size_t sample_count(const VolumeLayout *layout)
{
    return (size_t)grid_stride(&layout->grid, 3);
}

static bool needs_swapping(const VolumeLayout *layout)
{
    return layout->is_big_endian && scalar_size(layout->grid.type) > 1;
}

static bool is_interleaved(const VolumeLayout *layout)
{
    return layout->later_volumes && layout->run && layout->run < sample_count(layout);
}

bool volume_layout_bytes(const VolumeLayout *layout, size_t *out, Error *err)
{
    if (!volume_check_layout(&layout->grid, ERROR_UNREADABLE, err))
        return false;
    size_t most = layout->are_layers ? MOST_LAYERS : LIMIT_FRAMES;
    if (layout->later_volumes >= most)
        return error_set(err, ERROR_TOO_LARGE, "the volume's %zu %s pass the limit of %zu", layout->later_volumes + 1,
                         layout->are_layers ? "layers" : "frames", most);
    *out = (layout->later_volumes + 1) * sample_count(layout) * scalar_size(layout->grid.type);
    if (*out > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "the volume's %zu MiB pass the limit of %zu GiB once decompressed",
                         *out / MIB, LIMIT_DECOMPRESSED_BYTES / GIB);
    return budget_check(*out, err);
}

// Takes over the grid, even on failure.
static bool add_volume(const VolumeLayout *layout, Grid grid, Asset *out, Error *err)
{
    size_t list_bytes = mem_size(out->later_layers);
    bool is_layer = layout->are_layers && out->volume.data;
    if (!(grid.borrowed || grid_find_range(&grid, err)) ||
        (is_layer && !mem_reserve(&out->later_layers, out->later_layer_count + 1, err))) {
        grid_free(&grid);
        return false;
    }
    Asset frame = {volume_summary(&grid), .volume = grid, .space = layout->space,
                   .declares_labels = layout->declares_labels};
    if (!is_layer)
        return asset_add_frame(out, &frame, err);
    out->later_layers[out->later_layer_count++] = grid;
    out->summary.loaded_bytes += frame.summary.loaded_bytes + mem_size(out->later_layers) - list_bytes;
    out->summary.lowest = MIN(out->summary.lowest, frame.summary.lowest);
    out->summary.highest = MAX(out->summary.highest, frame.summary.highest);
    return true;
}

typedef struct SampleCopy {
    const VolumeLayout *layout;
    const char *from; // The volume's first sample.
    char *to;
} SampleCopy;

static bool copy_span(void *context, Span span)
{
    const SampleCopy *copy = context;
    Scalar type = copy->layout->grid.type;
    size_t size = scalar_size(type), first = span.first * size, count = span.end - span.first;
    if (needs_swapping(copy->layout))
        samples_swap(type, copy->from + first, count, copy->to + first);
    else
        memcpy(copy->to + first, copy->from + first, count * size);
    return true;
}

static bool gather_span(void *context, Span span)
{
    const SampleCopy *copy = context;
    Scalar type = copy->layout->grid.type;
    size_t run = copy->layout->run, gap = run * copy->layout->later_volumes;
    size_t from = span.first + span.first / run * gap, left = run - span.first % run;
    WITH_SCALAR(type, {
        for (size_t i = span.first; i < span.end; i++, from++) {
            memcpy(copy->to + i * sizeof(Number), copy->from + from * sizeof(Number), sizeof(Number));
            if (--left == 0) {
                from += gap;
                left = run;
            }
        }
    });
    char *gathered = copy->to + span.first * scalar_size(type);
    if (needs_swapping(copy->layout))
        samples_swap(type, gathered, span.end - span.first, gathered);
    return true;
}

static bool take_volumes(const VolumeLayout *layout, const char *samples, bool may_borrow, Asset *out, Error *err)
{
    bool interleaved = is_interleaved(layout);
    size_t count = sample_count(layout), size = scalar_size(layout->grid.type);
    for (size_t i = 0; i <= layout->later_volumes; i++) {
        Grid grid = layout->grid;
        SampleCopy copy = {layout, samples + i * (interleaved ? layout->run : count) * size, NULL};
        grid.borrowed = may_borrow && !interleaved && !needs_swapping(layout);
        if (!grid.borrowed) {
            copy.to = mem_alloc(count, size, err);
            if (!copy.to || !spans_for(count, COPY_SPAN, interleaved ? gather_span : copy_span, &copy, err)) {
                mem_free(copy.to);
                return false;
            }
        }
        grid.data = grid.borrowed ? copy.from : copy.to;
        if (!add_volume(layout, grid, out, err))
            return false;
    }
    return true;
}

bool samples_refuse_surplus(const Values *body, Error *err)
{
    return values_fail(body, err, "the data runs past the limit that the header's type and sizes set");
}

static bool check_raw_size(Values body, size_t size, Error *err)
{
    if (slice_size(body.rest) < size)
        return slice_fail_early(body.file, err);
    body.rest.at += size;
    body.encoding = ENCODING_LITTLE_ENDIAN;
    return slice_size(body.rest) <= strlen("\r\n") || samples_refuse_surplus(&body, err);
}

bool volume_from_bytes(const VolumeLayout *layout, Values body, bool may_borrow, Asset *out, Error *err)
{
    size_t size;
    return volume_layout_bytes(layout, &size, err) && check_raw_size(body, size, err) &&
           take_volumes(layout, body.rest.at, may_borrow, out, err);
}

bool volume_from_source(const VolumeLayout *layout, SampleSource *source, void *context, Asset *out, Error *err)
{
    size_t size;
    if (!volume_layout_bytes(layout, &size, err))
        return false;
    if (is_interleaved(layout)) {
        char *all = budget_check(2 * size, err) ? mem_alloc(size, 1, err) : NULL;
        bool ok = all && source(context, all, size, err) && take_volumes(layout, all, false, out, err);
        mem_free(all);
        return ok;
    }
    size /= layout->later_volumes + 1;
    for (size_t i = 0; i <= layout->later_volumes; i++) {
        char *samples = mem_alloc(size, 1, err);
        SampleCopy swap = {layout, samples, samples};
        if (!samples || !source(context, samples, size, err) ||
            (needs_swapping(layout) && !spans_for(sample_count(layout), COPY_SPAN, copy_span, &swap, err))) {
            mem_free(samples);
            return false;
        }
        Grid grid = layout->grid;
        grid.data = samples;
        if (!add_volume(layout, grid, out, err))
            return false;
    }
    return true;
}

// The file's samples and all after them, where they are raw.
static Values raw_body(const SampleFile *file, size_t share)
{
    size_t size = slice_size(file->data), skipped = file->at_end ? size - MIN(share, size) : MIN(file->skipped, size);
    return (Values){{file->data.at - file->start, file->data.end},
                    {file->data.at + skipped, file->data.end},
                    ENCODING_LITTLE_ENDIAN};
}

static bool admit_file(const SampleFile *file, size_t share, Error *err)
{
    Values body = raw_body(file, share);
    if (!file->codec)
        return check_raw_size(body, share, err);
    if (file->skipped > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "the bytes to skip pass the limit of %zu GiB once decompressed",
                         LIMIT_DECOMPRESSED_BYTES / GIB);
    return strcmp(file->codec, "bzip2") == 0 ||
           (file->skipped + share) / DEFLATE_BEST_RATIO <= slice_size(file->data) || slice_fail_early(body.file, err);
}

typedef struct SampleFileCursor {
    const SampleFile *file;
    size_t share, taken; // Of this file's samples, in bytes.
    Import *import;
} SampleFileCursor;

static bool read_from_file(SampleFileCursor *cursor, void *to, size_t size, Error *err)
{
    const SampleFile *file = cursor->file;
    if (!file->codec) {
        memcpy(to, raw_body(file, cursor->share).rest.at + cursor->taken, size);
        return task_continue(err);
    }
    if (cursor->taken == 0) {
        importer_close(cursor->import);
        cursor->import = importer_open(file->codec, &file->data, 1, err);
        if (!cursor->import || !importer_read(cursor->import, NULL, file->skipped, err))
            return false;
    }
    return importer_read(cursor->import, to, size, err) &&
           (cursor->taken + size < cursor->share || importer_finish(cursor->import, err));
}

static bool read_from_files(void *context, void *to, size_t size, Error *err)
{
    SampleFileCursor *cursor = context;
    for (size_t done = 0, step; done < size; done += step) {
        step = MIN(MIN(size - done, cursor->share - cursor->taken), 4 * MIB);
        if (!read_from_file(cursor, (char *)to + done, step, err))
            return false;
        cursor->taken = (cursor->taken + step) % cursor->share;
        cursor->file += cursor->taken == 0;
    }
    return true;
}

bool volume_from_files(const VolumeLayout *layout, const SampleFile *files, size_t count, bool may_borrow, Asset *out,
                       Error *err)
{
    size_t size;
    if (!volume_layout_bytes(layout, &size, err))
        return false;
    if (count == 0 || size / scalar_size(layout->grid.type) % count)
        return error_set(err, ERROR_UNREADABLE, "the samples cannot be shared equally among %zu data files", count);
    if (count == 1 && !files->codec)
        return volume_from_bytes(layout, raw_body(files, size), may_borrow, out, err);
    for (size_t i = 0; i < count; i++)
        if (!admit_file(&files[i], size / count, err))
            return false;
    SampleFileCursor cursor = {.file = files, .share = size / count};
    bool ok = volume_from_source(layout, read_from_files, &cursor, out, err);
    importer_close(cursor.import);
    return ok;
}
