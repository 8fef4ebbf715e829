// VTK's XML files: finding their arrays, and undoing base64 and compression, after which vtk_dataset.h reads them.
//
// A binary array is a header of 32- or 64-bit numbers and then its data. The header is the data's size; or, if the
// file is compressed, the count of blocks, their size, the last one's if it is shorter, and then each one's packed
// size.
#include <stdio.h>

#include "base/budget.h"
#include "base/limits.h"
#include "formats/import/blocks.h"
#include "formats/read/importer.h"
#include "formats/read/reader.h"
#include "formats/read/vtk_dataset.h"
#include "formats/read/xml.h"

#define APPENDED_TAG "<AppendedData"
#define NOT_APPENDED SIZE_MAX
#define BYTES_WORTH_A_CHILD (2 * MIB)
enum { NOT_BASE64 = 64 };

typedef struct PackedBlock {
    BlockSizes sizes;
    const char *from;
    char *to;
    const VtkArray *array;
} PackedBlock;

typedef struct VtkXml {
    VtkDataset dataset;
    ValueEncoding byte_order;
    size_t header_size;
    const char *codec; // NULL if nothing is compressed.
    bool skips_piece;  // The current one is empty.
    Slice appended;
    bool appended_is_raw;
    size_t *offsets; // For each array of each piece in turn: its place in `appended`, or NOT_APPENDED.
    size_t offset_count;
    uint8_t digits[256]; // What each letter is worth in base64.
    PackedBlock *blocks;
    size_t block_count, decoded_bytes;
    void **held; // Blocks of memory that `blocks` point into.
    size_t held_count;
    Error *err;
} VtkXml;

static bool read_root(VtkXml *xml, const XmlTag *tag)
{
    static const char *const shapes[] = {[VTK_POINT_SET] = "PolyData|UnstructuredGrid",
                                         [VTK_STRUCTURED_GRID] = "StructuredGrid",
                                         [VTK_IMAGE] = "ImageData",
                                         [VTK_RECTILINEAR_GRID] = "RectilinearGrid"};
    Slice type = xml_attribute(tag, "type"), compressor = xml_attribute(tag, "compressor");
    Slice order = xml_attribute(tag, "byte_order"), header = xml_attribute(tag, "header_type");
    if (!slice_is(tag->name, "VTKFile"))
        return xml_fail(tag, xml->err, "a VTK file's root is VTKFile, not %.*s", SLICE_SHOWN(tag->name));
    while (!slice_is_any(type, shapes[xml->dataset.shape]))
        if (++xml->dataset.shape == COUNT_OF(shapes))
            return xml_fail(tag, xml->err,
                            "a VTK file of the type \"%.*s\" is not read; if it lists other files, upload one of "
                            "those, or join them with ParaView's Merge Blocks and save a .vtu, .vtp or .vti",
                            SLICE_SHOWN(type));
    xml->byte_order = slice_is(order, "BigEndian") ? ENCODING_BIG_ENDIAN : ENCODING_LITTLE_ENDIAN;
    xml->header_size = slice_is(header, "UInt64") ? 8 : 4;
    xml->codec = slice_is(compressor, "vtkZLibDataCompressor")   ? "zlib"
                 : slice_is(compressor, "vtkLZ4DataCompressor")  ? "lz4"
                 : slice_is(compressor, "vtkLZMADataCompressor") ? "xz"
                                                                 : NULL;
    if (!slice_is_empty(order) && !slice_is_any(order, "BigEndian|LittleEndian"))
        return xml_fail(tag, xml->err, "byte_order must be LittleEndian or BigEndian");
    if (!slice_is_empty(header) && !slice_is_any(header, "UInt32|UInt64"))
        return xml_fail(tag, xml->err, "header_type must be UInt32 or UInt64");
    return xml->codec || slice_is_empty(compressor) ||
           xml_fail(tag, xml->err, "the compressor must be zlib, LZ4 or LZMA, not %.*s", SLICE_SHOWN(compressor));
}

static bool read_placement(VtkXml *xml, const XmlTag *tag)
{
    VtkDataset *dataset = &xml->dataset;
    return xml_numbers(tag, "Origin", false, 3, dataset->origin, xml->err) &&
           xml_numbers(tag, "Spacing", false, 3, dataset->spacing, xml->err) &&
           xml_numbers(tag, "Direction", false, 9, dataset->direction, xml->err);
}

static bool read_piece(VtkXml *xml, const XmlTag *tag)
{
    VtkPiece piece = {0};
    double lines = 0, points = 1;
    if (xml->dataset.shape == VTK_POINT_SET) {
        if (!xml_count(tag, "NumberOfPoints", &piece.point_count, xml->err) ||
            !xml_numbers(tag, "NumberOfLines", false, 1, &lines, xml->err))
            return false;
    } else {
        if (!xml_numbers(tag, "Extent", true, 6, piece.extent, xml->err))
            return false;
        for (int axis = 0; axis < 3; axis++)
            points *= CLAMP(piece.extent[2 * axis + 1] - piece.extent[2 * axis] + 1, 0, 1e18);
        piece.point_count = (size_t)MIN(points, 1e18);
    }
    xml->dataset.has_lines |= lines > 0;
    xml->skips_piece = piece.point_count == 0;
    if (xml->skips_piece)
        return true;
    VtkPiece *added = vtk_add_piece(&xml->dataset, xml->err);
    if (added)
        *added = piece;
    return added;
}

static VtkSlot slot_of(const VtkXml *xml, Slice group, Slice name)
{
    const VtkPiece *piece = &xml->dataset.pieces[xml->dataset.piece_count - 1];
    bool is_volume = vtk_is_volume(&xml->dataset);
    if (slice_is(group, "PointData"))
        return VTK_POINT_DATA;
    if (is_volume && slice_is(group, "Coordinates"))
        return !vtk_find_array(piece, VTK_X_COORDINATES)   ? VTK_X_COORDINATES
               : !vtk_find_array(piece, VTK_Y_COORDINATES) ? VTK_Y_COORDINATES
                                                           : VTK_Z_COORDINATES;
    if (is_volume)
        return slice_is(group, "CellData") ? VTK_CELL_DATA : VTK_UNUSED;
    if (slice_is(group, "Points"))
        return VTK_POINTS;
    VtkSlot cells = slice_is(group, "Polys")    ? VTK_POLYGONS
                    : slice_is(group, "Strips") ? VTK_STRIPS
                    : slice_is(group, "Cells")  ? VTK_CELLS
                                                : VTK_UNUSED;
    if (cells == VTK_UNUSED || slice_is(name, "connectivity"))
        return cells;
    return slice_is(name, "offsets") ? cells + 1 : slice_is(name, "types") ? VTK_CELL_TYPES : VTK_UNUSED;
}

static VtkAttribute attribute_of(const XmlTag *group, Slice name)
{
    static const char *const keys[] = {[VTK_SCALARS] = "Scalars", [VTK_NORMALS] = "Normals", [VTK_UVS] = "TCoords"};
    for (VtkAttribute attribute = 0; attribute < COUNT_OF(keys) && !slice_is_empty(name); attribute++)
        if (keys[attribute] && strcmp(xml_attribute(group, keys[attribute]).at, name.at) == 0)
            return attribute;
    return VTK_PLAIN;
}

static size_t count_words(Slice text)
{
    size_t count = !slice_is_empty(text) && !is_blank(*text.at);
    for (size_t i = 1; i < slice_size(text); i++)
        count += is_blank(text.at[i - 1]) > is_blank(text.at[i]);
    return count;
}

static bool is_of_a_later_time(VtkXml *xml, const XmlTag *tag)
{
    Slice steps = xml_attribute(tag, "TimeStep"), first = slice_word(&steps);
    if (slice_is_empty(first) || slice_is(first, "0"))
        return false;
    notes_add(&xml->dataset.notes, "only the first time step was read; to animate, upload a file for each as one zip");
    return true;
}

static bool read_array(VtkXml *xml, const XmlTag *group, const XmlTag *tag)
{
    Slice name = xml_attribute(tag, "Name"), type = xml_attribute(tag, "type"), format = xml_attribute(tag, "format");
    VtkArray array = {.slot = slot_of(xml, group->name, name),
                      .attribute = attribute_of(group, name),
                      .type = SCALAR_UINT8,
                      .components = 1,
                      .values = {tag->file, xml_text(tag), xml->byte_order},
                      .where = tag->source.at};
    if (array.slot == VTK_UNUSED || slice_is_any(type, "String|Variant") || is_of_a_later_time(xml, tag))
        return true;
    snprintf(array.name, sizeof array.name, "%.63s", slice_is_empty(name) ? group->name.at : name.at);
    size_t offset = NOT_APPENDED;
    if (!slice_is(type, "Bit") && !scalar_find(type, &array.type))
        return xml_fail(tag, xml->err, "\"%.*s\" is not a type of number, such as Int16 or Float32", SLICE_SHOWN(type));
    if (!slice_is_any(format, "ascii|binary|appended"))
        return xml_fail(tag, xml->err, "an array's format must be ascii, binary or appended");
    if ((slice_is(format, "appended") && !xml_count(tag, "offset", &offset, xml->err)) ||
        (!slice_is_empty(xml_attribute(tag, "NumberOfComponents")) &&
         !xml_count(tag, "NumberOfComponents", &array.components, xml->err)))
        return false;
    array.is_bits = slice_is(type, "Bit") && !slice_is(format, "ascii");
    if (slice_is(format, "ascii"))
        array.values.encoding = ENCODING_TEXT;
    if (!mem_reserve(&xml->offsets, xml->offset_count + 1, xml->err))
        return false;
    xml->offsets[xml->offset_count++] = offset;
    return vtk_add_array(&xml->dataset, array, xml->err);
}

static bool find_appended(VtkXml *xml, const XmlTag *tag)
{
    Slice encoding = xml_attribute(tag, "encoding");
    xml->appended_is_raw = slice_is(encoding, "raw");
    xml->appended = (Slice){tag->source.end, tag->file.end};
    slice_skip_blanks(&xml->appended);
    return (slice_is_any(encoding, "raw|base64") && slice_take(&xml->appended, '_')) ||
           xml_fail(tag, xml->err, "AppendedData must have the encoding raw or base64, and start with \"_\"");
}

static bool visit(void *context, const XmlPath *path)
{
    VtkXml *xml = context;
    const XmlTag *tag = &path->tags[path->depth];
    if (path->depth == 0)
        return read_root(xml, tag);
    if (path->depth == 1)
        return slice_is(tag->name, "AppendedData") ? find_appended(xml, tag) : read_placement(xml, tag);
    if (!slice_is(path->tags[2].name, "Piece"))
        return true;
    if (path->depth == 2)
        return read_piece(xml, tag);
    return path->depth != 4 || xml->skips_piece || !slice_is_any(tag->name, "DataArray|Array") ||
           read_array(xml, &path->tags[3], tag);
}

// The bytes of one array. In base64 its header may be padded by itself, or run on into its data.
typedef struct ArraySource {
    VtkXml *xml;
    VtkArray *array;
    Slice rest;
    bool is_raw;
    uint32_t bits; // The lowest `bit_count` are decoded, but not yet taken.
    int bit_count;
} ArraySource;

static bool refuse_data(const VtkXml *xml, const VtkArray *array, const char *problem, Error *err)
{
    return slice_fail(xml->dataset.file, array->where, err, "the data of the array \"%s\" %s", array->name, problem);
}

static bool refuse_short(const ArraySource *source)
{
    return refuse_data(source->xml, source->array, "is damaged, or ends early; was the file cut short?",
                       source->xml->err);
}

// Takes whole groups of four digits, for as long as nothing else comes between.
static size_t take_base64_groups(const uint8_t digits[256], Slice *rest, uint8_t *to, size_t size)
{
    const uint8_t *at = (const uint8_t *)rest->at;
    size_t groups = MIN(size / 3, slice_size(*rest) / 4), done = 0;
    for (; done < groups; done++, at += 4, to += 3) {
        uint32_t a = digits[at[0]], b = digits[at[1]], c = digits[at[2]], d = digits[at[3]];
        if ((a | b | c | d) & NOT_BASE64)
            break;
        uint32_t bits = a << 18 | b << 12 | c << 6 | d;
        to[0] = (uint8_t)(bits >> 16);
        to[1] = (uint8_t)(bits >> 8);
        to[2] = (uint8_t)bits;
    }
    rest->at = (const char *)at;
    return 3 * done;
}

static bool take_base64(ArraySource *source, uint8_t *to, size_t size)
{
    for (size_t done = 0, checked = 0; done < size;) {
        if (done - checked >= MIB && (checked = done, !task_continue(source->xml->err)))
            return false;
        if (source->bit_count == 0)
            done += take_base64_groups(source->xml->digits, &source->rest, to + done, MIN(size - done, MIB));
        if (done == size)
            break;
        slice_skip_blanks(&source->rest);
        if (slice_take(&source->rest, '=')) {
            source->bit_count = 0;
            continue;
        }
        uint32_t digit = slice_is_empty(source->rest) ? NOT_BASE64 : source->xml->digits[(uint8_t)*source->rest.at++];
        if (digit == NOT_BASE64)
            return refuse_short(source);
        source->bits = source->bits << 6 | digit;
        source->bit_count += 6;
        if (source->bit_count >= 8)
            to[done++] = (uint8_t)(source->bits >> (source->bit_count -= 8));
    }
    return true;
}

static bool take_size(ArraySource *source, size_t *out)
{
    size_t size = source->xml->header_size;
    char bytes[8];
    if (source->is_raw && slice_size(source->rest) < size)
        return refuse_short(source);
    if (source->is_raw)
        memcpy(bytes, (source->rest.at += size) - size, size);
    else if (!take_base64(source, (uint8_t *)bytes, size))
        return false;
    *out = scalar_bits(bytes, size, source->xml->byte_order);
    return true;
}

// Raw bytes stay in the file. Others go to a new block, which is left in *owner even on failure.
static bool take_bytes(ArraySource *source, size_t size, void **owner, Slice *out)
{
    if (size > slice_size(source->rest))
        return refuse_short(source);
    if (source->is_raw) {
        *out = slice_head(source->rest, size);
        return true;
    }
    *owner = mem_alloc(size, 1, source->xml->err);
    if (*owner)
        *out = (Slice){*owner, (char *)*owner + size};
    return *owner && take_base64(source, *owner, size);
}

// Arrays may share their bytes, so the file's size does not bound their sum.
static bool admit_bytes(VtkXml *xml, size_t size)
{
    if (size > LIMIT_DECOMPRESSED_BYTES - xml->decoded_bytes)
        return error_set(xml->err, ERROR_TOO_LARGE, "the arrays pass the limit of %zu GiB once decompressed",
                         LIMIT_DECOMPRESSED_BYTES / GIB);
    xml->decoded_bytes += size;
    return budget_check(xml->decoded_bytes, xml->err);
}

// Makes room for a compressed array, and lists the blocks that are to fill it.
static bool list_blocks(ArraySource *source, Slice *out)
{
    VtkXml *xml = source->xml;
    size_t count, full, last, packed = 0, size = 0;
    if (!take_size(source, &count) || !take_size(source, &full) || !take_size(source, &last))
        return false;
    if (count > slice_size(source->rest) / xml->header_size || (count && (!full || full > UINT32_MAX || last > full)))
        return refuse_short(source);
    if (!budget_check((xml->block_count + count) * sizeof *xml->blocks, xml->err) ||
        !mem_reserve(&xml->blocks, xml->block_count + count, xml->err) ||
        !mem_reserve(&xml->held, xml->held_count + 1, xml->err))
        return false;
    PackedBlock *blocks = &xml->blocks[xml->block_count];
    for (size_t i = 0, one; i < count; i++) {
        if (!take_size(source, &one) || (one > UINT32_MAX && !refuse_short(source)))
            return false;
        blocks[i] =
            (PackedBlock){{(uint32_t)one, (uint32_t)(i + 1 == count && last ? last : full)}, .array = source->array};
        packed += one;
        size += blocks[i].sizes.unpacked;
    }
    Slice from;
    xml->held[xml->held_count] = NULL;
    if (!take_bytes(source, packed, &xml->held[xml->held_count++], &from) || !admit_bytes(xml, MAX(size, packed)))
        return false;
    char *to = source->array->decoded = mem_alloc(size, 1, xml->err);
    if (!to)
        return false;
    *out = (Slice){to, to + size};
    for (size_t i = 0; i < count; i++) {
        blocks[i].from = from.at;
        blocks[i].to = to;
        from.at += blocks[i].sizes.packed;
        to += blocks[i].sizes.unpacked;
    }
    xml->block_count += count;
    return true;
}

static bool locate_values(VtkXml *xml, VtkArray *array, size_t offset)
{
    if (array->values.encoding == ENCODING_TEXT) {
        array->count = count_words(array->values.rest);
        return true;
    }
    ArraySource source = {xml, array, .rest = array->values.rest};
    if (offset != NOT_APPENDED) {
        if (!xml->appended.at || offset > slice_size(xml->appended))
            return refuse_short(&source);
        source.rest = (Slice){xml->appended.at + offset, xml->appended.end};
        source.is_raw = xml->appended_is_raw;
    }
    Slice *data = &array->values.rest;
    size_t size;
    if (!source.is_raw && slice_is_empty(slice_trim(source.rest)))
        data->end = data->at;
    else if (xml->codec ? !list_blocks(&source, data)
                        : !(take_size(&source, &size) && take_bytes(&source, size, &array->decoded, data) &&
                            admit_bytes(xml, size)))
        return false;
    if (array->decoded)
        array->values.file = *data;
    array->count = slice_size(*data) / scalar_size(array->type);
    return true;
}

// One child decompresses a span of blocks, straight into their arrays.
static bool unpack_span(void *context, Span span)
{
    const VtkXml *xml = context;
    size_t piece_count = 0;
    Slice *pieces = mem_alloc(2 * (span.end - span.first), sizeof *pieces, span.err);
    if (!pieces)
        return false;
    for (const PackedBlock *block = &xml->blocks[span.first]; block < &xml->blocks[span.end]; block++) {
        if (strcmp(xml->codec, "zlib") != 0) // Its streams mark their own ends.
            pieces[piece_count++] = (Slice){(const char *)&block->sizes, (const char *)(&block->sizes + 1)};
        pieces[piece_count++] = (Slice){block->from, block->from + block->sizes.packed};
    }
    Import *import = importer_open(xml->codec, pieces, piece_count, span.err);
    bool ok = import;
    size_t next = span.first;
    for (; ok && next < span.end; next++)
        ok = importer_read(import, xml->blocks[next].to, xml->blocks[next].sizes.unpacked, span.err);
    ok = ok && importer_finish(import, span.err);
    if (import && !ok && span.err->kind == ERROR_UNREADABLE)
        refuse_data(xml, xml->blocks[next - 1].array, "is damaged: it does not decompress to the size that it gives",
                    span.err);
    importer_close(import);
    mem_free(pieces);
    return ok;
}

static bool decode_arrays(VtkXml *xml)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    memset(xml->digits, NOT_BASE64, sizeof xml->digits);
    for (uint8_t digit = 0; letters[digit]; digit++)
        xml->digits[(uint8_t)letters[digit]] = digit;
    const size_t *offset = xml->offsets;
    for (size_t i = 0; i < xml->dataset.piece_count; i++) {
        VtkPiece *piece = &xml->dataset.pieces[i];
        for (size_t j = 0; j < piece->array_count; j++, offset++) {
            VtkArray *array = &piece->arrays[j];
            bool lists_cells = array->slot == VTK_POLYGONS || array->slot == VTK_STRIPS || array->slot == VTK_CELLS;
            if (array->slot != VTK_UNUSED && !(locate_values(xml, array, *offset) && task_continue(xml->err)))
                return false;
            if (lists_cells && array->count && !vtk_find_array(piece, array->slot + 1))
                return refuse_data(xml, array, "has no offsets beside it", xml->err);
        }
    }
    size_t children = CLAMP(xml->decoded_bytes / BYTES_WORTH_A_CHILD, 1, (size_t)compute_workers());
    return !xml->block_count ||
           spans_for(xml->block_count, howmany(xml->block_count, children), unpack_span, xml, xml->err);
}

bool vtk_xml_read_records(Slice file, Bytes records, bool may_borrow, Asset *out, Error *err)
{
    VtkXml xml = {.dataset = VTK_DATASET(file), .err = err};
    bool ok =
        xml_visit(file, records, visit, &xml, err) && vtk_choose_samples(&xml.dataset, err) && decode_arrays(&xml);
    for (size_t i = 0; i < xml.held_count; i++)
        mem_free(xml.held[i]);
    mem_free(xml.held);
    mem_free(xml.blocks);
    mem_free(xml.offsets);
    ok = ok && vtk_to_asset(&xml.dataset, may_borrow, out, err);
    vtk_dataset_free(&xml.dataset);
    return ok;
}

// Raw appended data is not XML, so the parser sees only what comes before it.
static bool vtk_xml_read(const ReaderInput *input, Asset *out, Error *err)
{
    Slice file = input->file, markup = file;
    const char *appended = memmem(file.at, slice_size(file), APPENDED_TAG, strlen(APPENDED_TAG));
    const char *end = appended ? memchr(appended, '>', (size_t)(file.end - appended)) : NULL;
    if (end && end[-1] != '/')
        markup.end = end + 1;
    Buffer records = {0};
    bool ok = xml_parse(markup, markup.end < file.end ? "</AppendedData></VTKFile>" : "", &records, err) &&
              vtk_xml_read_records(file, buffer_bytes(&records), input->may_borrow, out, err);
    buffer_free(&records);
    return ok;
}

static bool vtk_xml_recognises(Slice file)
{
    return xml_has_root(file, "VTKFile");
}

const Reader vtk_xml_reader = {
    .extensions = "vti|vtp|vtu|vtr|vts", .recognises = vtk_xml_recognises, .read_asset = vtk_xml_read};
