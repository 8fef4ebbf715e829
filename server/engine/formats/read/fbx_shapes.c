// An FBX file is a tree of records, each a name and some values. Objects are joined by a list of connections, from a
// Shape to its BlendShapeChannel, to a BlendShape, to a Geometry, to a Model. The channel has the DeformPercent, and
// FullWeights says at which percentage each of its shapes is whole. All that can be had from the records in file order,
// with no regard to their nesting.
#include "formats/read/fbx_shapes.h"

#include <math.h>

#include "base/index_map.h"
#include "formats/read/values.h"

enum { BINARY_VERSION_AT = 23, BINARY_RECORDS_AT = 27, MOST_NUMBERS = 16 };

typedef struct FbxRecord {
    Slice name, texts[2];
    long double numbers[MOST_NUMBERS]; // Wide enough for a 64-bit id.
    int text_count, number_count;
} FbxRecord;

static void add_text(FbxRecord *record, Slice text)
{
    if (record->text_count < 2)
        record->texts[record->text_count++] = text;
}

static void add_number(FbxRecord *record, long double number)
{
    if (record->number_count < MOST_NUMBERS)
        record->numbers[record->number_count++] = number;
}

static Slice take_bytes(Slice *rest, size_t size)
{
    Slice taken = slice_head(*rest, size);
    rest->at = taken.end;
    return taken;
}

// 0 past the end.
static uint64_t take_bits(Slice *rest, size_t size)
{
    Slice bytes = take_bytes(rest, size);
    return slice_size(bytes) == size ? scalar_bits(bytes.at, size, ENCODING_LITTLE_ENDIAN) : 0;
}

static void take_doubles(Slice values, FbxRecord *record)
{
    while (slice_size(values) >= sizeof(double) && record->number_count < MOST_NUMBERS)
        add_number(record, scalar_get(SCALAR_DOUBLE, take_bytes(&values, sizeof(double)).at, 0));
}

// Values are taken up to the first of a type that no wanted record has.
static void take_binary_values(Slice values, FbxRecord *record)
{
    for (;;) {
        uint64_t type = take_bits(&values, 1);
        if (type == 'L') {
            add_number(record, (int64_t)take_bits(&values, 8));
        } else if (type == 'D') {
            take_doubles(take_bytes(&values, sizeof(double)), record);
        } else if (type == 'S') {
            Slice text = take_bytes(&values, take_bits(&values, 4));
            add_text(record, slice_until(&text, '\0')); // An object's class follows its name.
        } else {
            // An array has a count, an encoding and a size. One short enough to be wanted is not compressed.
            if (type == 'd' && take_bits(&values, 4) && !take_bits(&values, 4))
                take_doubles(take_bytes(&values, take_bits(&values, 4)), record);
            return;
        }
    }
}

// The empty record that ends each list has the same form as the others.
static void take_binary_record(Slice *rest, size_t word_size, FbxRecord *record)
{
    take_bytes(rest, 2 * word_size); // Where it ends, and its count of values.
    size_t values_size = take_bits(rest, word_size);
    record->name = take_bytes(rest, take_bits(rest, 1));
    take_binary_values(take_bytes(rest, values_size), record);
}

static void take_text_value(Slice *line, FbxRecord *record)
{
    if (slice_take(line, '"')) {
        Slice text = slice_until(line, '"');
        const char *colons = memmem(text.at, slice_size(text), "::", 2); // An object's class precedes its name.
        add_text(record, (Slice){colons ? colons + 2 : text.at, text.end});
        slice_until(line, ',');
        return;
    }
    Slice word = slice_trim(slice_until(line, ',')), digits = word;
    long double sign = slice_take_minus(&digits) ? -1 : 1, whole = slice_digits(&digits, 0);
    double number;
    if (slice_number(word, &number))
        add_number(record, slice_is_empty(digits) ? sign * whole : number);
}

static void take_text_record(Slice *rest, FbxRecord *record)
{
    Slice line = slice_line(rest);
    record->name = slice_until(&line, ':');
    if (slice_is(record->name, "FullWeights")) { // An array is "*COUNT { a: VALUES }", on any number of lines.
        rest->at = line.at;
        line = slice_until(rest, '}');
        slice_until(&line, ':');
    }
    for (line = slice_trim(line); record->number_count < MOST_NUMBERS && line.at < line.end; line = slice_trim(line))
        take_text_value(&line, record);
}

typedef struct FbxObject {
    Slice name;
    bool is_shape;
    uint32_t parent; // Or INDEX_MAP_ABSENT.
    int place, child_count;
    double percent, full_percents[MOST_NUMBERS];
    int full_count;
} FbxObject;

typedef struct FbxObjects {
    IndexMap ids;
    FbxObject *items;
    uint32_t latest;
} FbxObjects;

static int64_t id_of(long double number)
{
    return fabsl(number) < 0x1p63L ? (int64_t)number : 0;
}

static FbxObject *find_object(const FbxObjects *objects, long double number)
{
    uint32_t index = index_map_find(&objects->ids, &(int64_t){id_of(number)}, sizeof(int64_t));
    return index == INDEX_MAP_ABSENT ? NULL : &objects->items[index];
}

static bool note_record(FbxObjects *objects, const FbxRecord *record, Error *err)
{
    if (!record->number_count)
        return true;
    if (record->text_count == 2 && slice_is_any(record->name, "Geometry|Deformer|Model")) {
        if (!mem_reserve(&objects->items, objects->ids.count + 1, err) ||
            !index_map_add(&objects->ids, &(int64_t){id_of(record->numbers[0])}, sizeof(int64_t), &objects->latest,
                           err))
            return false;
        objects->items[objects->latest] =
            (FbxObject){record->texts[0], slice_is(record->texts[1], "Shape"), .parent = INDEX_MAP_ABSENT};
    }
    if (!objects->items)
        return true;
    FbxObject *latest = &objects->items[objects->latest];
    if (slice_is(record->name, "DeformPercent")) {
        latest->percent = (double)record->numbers[0];
    } else if (slice_is(record->name, "FullWeights")) {
        latest->full_count = record->number_count;
        for (int i = 0; i < record->number_count; i++)
            latest->full_percents[i] = (double)record->numbers[i];
    } else if (slice_is(record->name, "C") && record->number_count >= 2) {
        FbxObject *child = find_object(objects, record->numbers[0]), *parent = find_object(objects, record->numbers[1]);
        if (child && parent && child->parent == INDEX_MAP_ABSENT) {
            child->parent = (uint32_t)(parent - objects->items);
            child->place = parent->child_count++;
        }
    }
    return true;
}

// Where a channel's shape is whole. Place -1 is the base. Blender uses FullWeights for something else, but gives a
// channel only one shape.
static double full_percent(const FbxObject *channel, int place)
{
    if (place >= 0 && channel->child_count > 1 && channel->full_count == channel->child_count)
        return channel->full_percents[place];
    return 100.0 * (place + 1) / channel->child_count;
}

// The channel's percentage falls between two of its shapes, or beyond the first or the last.
static double weight_of(const FbxObject *channel, int place)
{
    int upper = 0;
    while (upper < MIN(channel->child_count, MOST_NUMBERS) - 1 && full_percent(channel, upper) < channel->percent)
        upper++;
    double low = full_percent(channel, upper - 1), t = (channel->percent - low) / (full_percent(channel, upper) - low);
    return !isfinite(t) ? 0 : place == upper ? t : place == upper - 1 ? 1 - t : 0;
}

static const FbxObject *parent_of(const FbxObjects *objects, const FbxObject *object)
{
    return object && object->parent != INDEX_MAP_ABSENT ? &objects->items[object->parent] : NULL;
}

static bool list_shapes(const FbxObjects *objects, FbxShape **out, size_t *count, Error *err)
{
    for (size_t i = 0; i < objects->ids.count; i++) {
        const FbxObject *shape = &objects->items[i], *channel = parent_of(objects, shape);
        const FbxObject *geometry = parent_of(objects, parent_of(objects, channel));
        const FbxObject *model = parent_of(objects, geometry);
        if (!shape->is_shape || !model)
            continue;
        if (!mem_reserve(out, *count + 1, err))
            return false;
        (*out)[(*count)++] =
            (FbxShape){shape->name, channel->name, geometry->name, model->name, weight_of(channel, shape->place)};
    }
    return true;
}

bool fbx_shapes(Slice file, FbxShape **out, size_t *count, Error *err)
{
    *out = NULL;
    *count = 0;
    size_t word_size = 0;
    if (slice_starts(file, "Kaydara FBX Binary")) {
        take_bytes(&file, BINARY_VERSION_AT);
        word_size = take_bits(&file, BINARY_RECORDS_AT - BINARY_VERSION_AT) >= 7500 ? 8 : 4;
    }
    FbxObjects objects = {0};
    bool ok = true;
    while (ok && !slice_is_empty(file)) {
        FbxRecord record = {0};
        if (word_size)
            take_binary_record(&file, word_size, &record);
        else
            take_text_record(&file, &record);
        ok = note_record(&objects, &record, err);
    }
    ok = ok && list_shapes(&objects, out, count, err);
    index_map_free(&objects.ids);
    mem_free(objects.items);
    return ok;
}
