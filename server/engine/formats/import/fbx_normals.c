#include "formats/import/fbx_normals.h"

#include "formats/read/slice.h"

enum { VERSION_AT = 23, RECORDS_AT = 27, MOST_DEPTH = 64 };

typedef struct FbxCopy {
    Slice file;
    size_t word_size;
    Buffer *out;
    bool has_added, is_damaged;
    Error *err;
} FbxCopy;

// A binary record starts with three words: where in the file it ends, how many values it has, and their size. Its name,
// its values and its children follow.
typedef struct BinaryRecord {
    Slice words, name, values, children;
} BinaryRecord;

static uint64_t word_of(const FbxCopy *copy, const char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, copy->word_size);
    return word;
}

// False at the empty record that ends a list.
static bool take_record(FbxCopy *copy, Slice *rest, BinaryRecord *out)
{
    size_t head = 3 * copy->word_size + 1, start = (size_t)(rest->at - copy->file.at);
    uint64_t end = slice_size(*rest) >= head ? word_of(copy, rest->at) : 0;
    if (!end)
        return false;
    uint64_t values = word_of(copy, rest->at + 2 * copy->word_size), name = (uint8_t)rest->at[head - 1];
    copy->is_damaged |=
        end < start || end - start > slice_size(*rest) || values > end || head + name + values > end - start;
    if (copy->is_damaged)
        return false;
    const char *at = rest->at + head;
    *out = (BinaryRecord){{rest->at, at - 1},
                          {at, at + name},
                          {at + name, at + name + values},
                          {at + name + values, copy->file.at + end}};
    rest->at = out->children.end;
    return true;
}

static bool append(FbxCopy *copy, Slice bytes)
{
    return buffer_append(copy->out, bytes.at, slice_size(bytes), copy->err);
}

// A geometry's last value is its class.
static bool lacks_normals(FbxCopy *copy, BinaryRecord record)
{
    Slice tail = {record.values.end - MIN(slice_size(record.values), strlen("Shape")), record.values.end};
    bool lacks = slice_is(record.name, "Geometry") && slice_is(tail, "Shape");
    for (BinaryRecord child; lacks && take_record(copy, &record.children, &child);)
        lacks = !slice_is(child.name, "Normals");
    return lacks;
}

static bool copy_records(FbxCopy *copy, Slice rest, bool adds_normals, int depth);

static bool copy_record(FbxCopy *copy, BinaryRecord record, int depth)
{
    size_t start = copy->out->size;
    if (!append(copy, record.words) ||
        !buffer_append(copy->out, &(uint8_t){(uint8_t)slice_size(record.name)}, 1, copy->err) ||
        !append(copy, record.name) || !append(copy, record.values) ||
        !copy_records(copy, record.children, lacks_normals(copy, record), depth + 1))
        return false;
    memcpy(copy->out->data + start, &(uint64_t){copy->out->size}, copy->word_size);
    return true;
}

static bool copy_records(FbxCopy *copy, Slice rest, bool adds_normals, int depth)
{
    static const char normals[] = "Normals";
    copy->is_damaged |= depth > MOST_DEPTH;
    for (BinaryRecord record; take_record(copy, &rest, &record);) {
        if (!copy_record(copy, record, depth))
            return false;
        if (!adds_normals || !slice_is(record.name, "Vertices"))
            continue;
        record.name = slice_of_text(normals);
        copy->has_added = true;
        adds_normals = false;
        if (!copy_record(copy, record, depth))
            return false;
    }
    return append(copy, rest);
}

// Moves to just after the next `mark`, or to the end.
static void skip_past(Slice *rest, const char *mark)
{
    const char *found = memmem(rest->at, slice_size(*rest), mark, strlen(mark));
    rest->at = found ? found + strlen(mark) : rest->end;
}

// A shape's normals follow its offsets, as in `Vertices: *3 { a: 0,1,0 } Normals: …`.
static bool copy_text(FbxCopy *copy)
{
    for (Slice rest = copy->file; !slice_is_empty(rest);) {
        const char *start = rest.at;
        skip_past(&rest, "\"Shape\" {");
        skip_past(&rest, "Vertices:");
        const char *array = rest.at;
        skip_past(&rest, "}");
        bool lacks = slice_starts(slice_trim(slice_head(rest, KIB)), "}");
        copy->has_added |= lacks;
        if (!append(copy, (Slice){start, rest.at}) ||
            (lacks && !(buffer_print(copy->out, copy->err, "\nNormals:") && append(copy, (Slice){array, rest.at}))))
            return false;
    }
    return true;
}

bool fbx_add_shape_normals(Bytes file, Buffer *out, Error *err)
{
    Slice text = slice_of_bytes(file);
    FbxCopy copy = {text, sizeof(uint32_t), out, .err = err};
    if (!slice_contains(text, "BlendShapeChannel"))
        return true;
    bool ok;
    if (slice_starts(text, "Kaydara FBX Binary")) {
        copy.word_size = word_of(&copy, text.at + VERSION_AT) >= 7500 ? sizeof(uint64_t) : sizeof(uint32_t);
        ok = append(&copy, slice_head(text, RECORDS_AT)) &&
             copy_records(&copy, (Slice){text.at + RECORDS_AT, text.end}, false, 0);
    } else {
        ok = copy_text(&copy);
    }
    if (copy.is_damaged || !copy.has_added)
        buffer_free(out);
    return ok;
}
