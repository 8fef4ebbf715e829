#include "formats/read/nrrd_segments.h"

#include <stdio.h>

#include "base/text.h"

enum { MOST_SEGMENTS = 65535 };

typedef struct SegmentKey {
    size_t segment;
    Slice name, value;
} SegmentKey;

// Moves to just after the next key of a segment.
static bool take_key(Slice *rest, SegmentKey *out)
{
    while (!slice_is_empty(*rest)) {
        Slice line = slice_line(rest);
        if (!slice_starts(line, "Segment"))
            continue;
        line.at += strlen("Segment");
        bool is_numbered = slice_count(slice_until(&line, '_'), &out->segment);
        out->name = slice_until(&line, ':');
        if (is_numbered && slice_take(&line, '=')) {
            out->value = slice_trim(line);
            return true;
        }
    }
    return false;
}

bool nrrd_has_segments(Slice header)
{
    return take_key(&header, &(SegmentKey){0});
}

static bool parse_color(Slice words, Vec3 *out)
{
    for (int i = 0; i < 3; i++)
        if (!slice_number(slice_word(&words), &out->at[i]) || !(out->at[i] >= 0 && out->at[i] <= 1))
            return false;
    return true;
}

// What the value should have been, or NULL if it is good.
static const char *apply_key(SegmentKey key, size_t layers, DeclaredLabel *label)
{
    // Before Slicer 4.11 each segment was a mask in a layer of its own, and had no key for either.
    if (label->value == 0)
        *label = (DeclaredLabel){.value = 1, .layer = key.segment < layers ? key.segment : 0};
    if (slice_is(key.name, "Name")) {
        snprintf(label->name, sizeof label->name, "%.*s", (int)MIN(slice_size(key.value), sizeof label->name),
                 key.value.at);
        text_make_printable(label->name);
    } else if (slice_is(key.name, "Color")) {
        label->has_color = parse_color(key.value, &label->color);
        return label->has_color ? NULL : "three numbers from 0 to 1";
    } else if (slice_is(key.name, "Layer")) {
        return slice_count(key.value, &label->layer) && label->layer < layers
                   ? NULL
                   : "one of the file's layers, counted from 0";
    } else if (slice_is(key.name, "LabelValue")) {
        size_t value;
        if (!slice_count(key.value, &value) || value == 0 || value > UINT32_MAX)
            return "a whole number from 1 to 4294967295";
        label->value = (double)value;
    }
    return NULL;
}

bool nrrd_read_segments(Slice header, Asset *asset, Error *err)
{
    SegmentKey key;
    size_t count = 0;
    for (Slice rest = header; take_key(&rest, &key);)
        count = MAX(count, key.segment + 1);
    if (count > MOST_SEGMENTS)
        return error_set(err, ERROR_TOO_LARGE, "the segments pass the limit of %d", MOST_SEGMENTS);
    asset->labels = mem_alloc_zeroed(count, sizeof *asset->labels, err);
    if (!asset->labels)
        return false;
    asset->summary.loaded_bytes += mem_size(asset->labels);
    for (Slice rest = header; take_key(&rest, &key);) {
        const char *need = apply_key(key, asset->later_layer_count + 1, &asset->labels[key.segment]);
        if (need)
            return slice_fail(header, key.name.at, err, "a segment's %.*s must be %s, not \"%.*s\"",
                              SLICE_SHOWN(key.name), need, SLICE_SHOWN(key.value));
    }
    for (size_t i = 0; i < count; i++)
        if (asset->labels[i].value != 0)
            asset->labels[asset->label_count++] = asset->labels[i];
    return true;
}
