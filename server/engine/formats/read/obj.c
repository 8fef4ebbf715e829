// Wavefront OBJ. Pieces of the file are counted, then parsed straight into place, both in parallel.
#include "formats/read/model_asset.h"
#include "formats/read/mtl.h"
#include "formats/spans.h"

typedef enum Keyword { KEYWORD_POINT, KEYWORD_UV, KEYWORD_NORMAL, KEYWORD_FACE, KEYWORD_MARK, KEYWORD_OTHER } Keyword;

typedef struct Counts {
    size_t of[KEYWORD_OTHER];
    size_t corners, colors;
} Counts;

typedef struct Obj {
    Slice file;
    Slice *pieces;
    size_t piece_count;
    Counts *counts; // What each piece holds; later, what comes before it.
    Counts total;
    Model *model;
    ObjMark *marks;
} Obj;

typedef struct Statements {
    Slice rest;
    bool plain; // There is no comment or continued line to look out for.
} Statements;

static Statements statements_in(Slice piece)
{
    return (Statements){piece, !slice_has(piece, '#') && !slice_has(piece, '\\')};
}

// Passes over the backslash that continues a line.
ALWAYS_INLINE Slice next_word(Slice *statement)
{
    for (;;) {
        Slice word = slice_word(statement);
        if (slice_is_empty(word) || word.end[-1] != '\\' || --word.end > word.at)
            return word;
    }
}

ALWAYS_INLINE Keyword keyword_of(Slice word)
{
    int first = slice_is_empty(word) ? 0 : word.at[0] | 0x20, second = slice_size(word) == 2 ? word.at[1] | 0x20 : 0;
    if (slice_size(word) == 1 && (first == 'v' || first == 'f'))
        return first == 'v' ? KEYWORD_POINT : KEYWORD_FACE;
    if (first == 'v')
        return second == 't' ? KEYWORD_UV : second == 'n' ? KEYWORD_NORMAL : KEYWORD_OTHER;
    return first > '#' && slice_is_any(word, "o|g|usemtl|mtllib") ? KEYWORD_MARK : KEYWORD_OTHER;
}

// Where the statement ends that starts with `line`. A comment ends it, even one that ends in a backslash.
static const char *statement_end(Slice line, Slice *rest)
{
    while (!slice_has(line, '#') && !slice_is_empty(line) && line.end[-1] == '\\')
        line = slice_line(rest);
    return slice_until(&line, '#').end;
}

ALWAYS_INLINE Keyword next_statement(Statements *statements, Slice *arguments)
{
    Slice line = *arguments = slice_line(&statements->rest);
    Keyword keyword = keyword_of(slice_word(arguments));
    if (keyword == KEYWORD_MARK) // It keeps its keyword, and its name may have a #.
        *arguments = line;
    else if (!statements->plain && keyword != KEYWORD_OTHER)
        arguments->end = statement_end(*arguments, &statements->rest);
    return keyword;
}

ALWAYS_INLINE size_t count_words(Slice arguments)
{
    size_t count = 0;
    while (!slice_is_empty(next_word(&arguments)))
        count++;
    return count;
}

static bool count_piece(void *context, Span span)
{
    const Obj *obj = context;
    Counts counts = {0};
    for (Statements statements = statements_in(obj->pieces[span.index]); !slice_is_empty(statements.rest);) {
        Slice arguments;
        Keyword keyword = next_statement(&statements, &arguments);
        size_t words = keyword == KEYWORD_FACE || keyword == KEYWORD_POINT ? count_words(arguments) : 0;
        if (keyword == KEYWORD_OTHER || (keyword == KEYWORD_FACE && words < 3))
            continue;
        counts.of[keyword]++;
        counts.corners += keyword == KEYWORD_FACE ? words : 0;
        counts.colors += keyword == KEYWORD_POINT && words >= 6;
    }
    obj->counts[span.index] = counts;
    return true;
}

static void sum_counts(Obj *obj)
{
    for (size_t piece = 0; piece < obj->piece_count; piece++) {
        Counts own = obj->counts[piece];
        obj->counts[piece] = obj->total;
        for (Keyword keyword = 0; keyword < KEYWORD_OTHER; keyword++)
            obj->total.of[keyword] += own.of[keyword];
        obj->total.corners += own.corners;
        obj->total.colors += own.colors;
    }
}

static bool alloc_model(Counts total, Model *model, Error *err)
{
    if (!total.of[KEYWORD_POINT])
        return error_set(err, ERROR_UNREADABLE, "line 1: this is not an OBJ mesh: no line starts with \"v\"");
    *model = (Model){.point_count = total.of[KEYWORD_POINT],
                     .uv_count = total.of[KEYWORD_UV],
                     .normal_count = total.of[KEYWORD_NORMAL],
                     .face_count = total.of[KEYWORD_FACE],
                     .corner_count = total.corners};
    return model_admit(model->point_count, model->face_count, err) &&
           model_alloc_points(model, total.colors ? ROLES_COLOR : 0, err) &&
           mem_reserve(&model->uvs, 2 * model->uv_count, err) &&
           mem_reserve(&model->normals, 3 * model->normal_count, err) &&
           mem_reserve(&model->corner_points, total.corners, err) &&
           (total.corners == 3 * model->face_count || mem_reserve(&model->face_ends, model->face_count, err)) &&
           (!model->uv_count || mem_reserve(&model->corner_uvs, total.corners, err)) &&
           (!model->normal_count || mem_reserve(&model->corner_normals, total.corners, err));
}

// x y z, then perhaps a weight, or red, green, blue and perhaps alpha.
static bool parse_point(const Obj *obj, Slice arguments, size_t point, Error *err)
{
    double values[7];
    size_t count = 0;
    for (Slice word; count < COUNT_OF(values) && !slice_is_empty(word = next_word(&arguments)); count++)
        if (!slice_number(word, &values[count]))
            return slice_fail(obj->file, word.at, err, "\"%.*s\" is not a number", SLICE_SHOWN(word));
    if (count < 3)
        return slice_fail(obj->file, arguments.at, err, "a vertex needs x, y and z, with spaces between them");
    for (size_t channel = 0; obj->model->colors && channel < 4; channel++)
        obj->model->colors[4 * point + channel] = count >= 6 && 3 + channel < count ? (float)values[3 + channel] : NAN;
    obj->model->points[point] = vec3(values[0], values[1], values[2]);
    return model_point_is_valid(obj->model->points[point]) || slice_fail(obj->file, arguments.at, err, MODEL_BAD_POINT);
}

// Exporters write such things as "-1.#IND" for a degenerate face. That spoils one normal or UV, not the mesh.
static void parse_floats(Slice arguments, int count, float *out)
{
    for (int i = 0; i < count; i++) {
        double value;
        out[i] = slice_number(next_word(&arguments), &value) ? (float)value : NAN;
    }
}

// Takes an index, which counts from 1, or back from the latest if it is negative. False if it names nothing.
ALWAYS_INLINE bool take_index(Slice *word, size_t so_far, size_t total, uint32_t *out)
{
    bool backward = slice_take_minus(word);
    const char *start = word->at;
    uint64_t number = slice_digits(word, 0), index = backward ? so_far - number : number - 1;
    *out = number ? (uint32_t)index : MODEL_NO_INDEX;
    return word->at - start < 19 && (number == 0 || index < total);
}

// point, point/uv, point//normal or point/uv/normal.
ALWAYS_INLINE bool parse_corner(const Obj *obj, Slice word, const Counts *so_far, size_t corner, Error *err)
{
    static const char *const names[] = {"vertices", "texture coordinates", "normals"};
    uint32_t *const arrays[] = {obj->model->corner_points, obj->model->corner_uvs, obj->model->corner_normals};
    Slice rest = word;
    for (Keyword part = KEYWORD_POINT; part <= KEYWORD_NORMAL; part++) {
        uint32_t index = MODEL_NO_INDEX;
        bool given = part == KEYWORD_POINT || slice_take(&rest, '/');
        if (given && !take_index(&rest, so_far->of[part], obj->total.of[part], &index) && arrays[part])
            return slice_fail(obj->file, word.at, err, "the corner \"%.*s\" is out of range: there are %zu %s",
                              SLICE_SHOWN(word), obj->total.of[part], names[part]);
        if (arrays[part])
            arrays[part][corner] = index;
    }
    if (!slice_is_empty(rest) || arrays[KEYWORD_POINT][corner] == MODEL_NO_INDEX)
        return slice_fail(obj->file, word.at, err,
                          "\"%.*s\" is not a corner, such as 1, 1/2 or 1/2/3; they count from 1", SLICE_SHOWN(word));
    return true;
}

// What has fewer than 3 corners is no face, and has no room.
static bool parse_face(const Obj *obj, Slice arguments, Counts *so_far, Error *err)
{
    Slice first = next_word(&arguments), second = next_word(&arguments), word = next_word(&arguments);
    if (slice_is_empty(word))
        return true;
    bool ok = parse_corner(obj, first, so_far, so_far->corners++, err) &&
              parse_corner(obj, second, so_far, so_far->corners++, err);
    for (; ok && !slice_is_empty(word); word = next_word(&arguments))
        ok = parse_corner(obj, word, so_far, so_far->corners++, err);
    if (obj->model->face_ends)
        obj->model->face_ends[so_far->of[KEYWORD_FACE]] = (uint32_t)so_far->corners;
    so_far->of[KEYWORD_FACE]++;
    return ok;
}

static bool parse_piece(void *context, Span span)
{
    const Obj *obj = context;
    Counts so_far = obj->counts[span.index];
    bool ok = true;
    for (Statements statements = statements_in(obj->pieces[span.index]); ok && !slice_is_empty(statements.rest);) {
        Slice arguments;
        Keyword keyword = next_statement(&statements, &arguments);
        if (keyword == KEYWORD_FACE)
            ok = parse_face(obj, arguments, &so_far, span.err);
        else if (keyword == KEYWORD_POINT)
            ok = parse_point(obj, arguments, so_far.of[keyword]++, span.err);
        else if (keyword == KEYWORD_UV)
            parse_floats(arguments, 2, &obj->model->uvs[2 * so_far.of[keyword]++]);
        else if (keyword == KEYWORD_NORMAL)
            parse_floats(arguments, 3, &obj->model->normals[3 * so_far.of[keyword]++]);
        else if (keyword == KEYWORD_MARK)
            obj->marks[so_far.of[keyword]++] = (ObjMark){arguments, so_far.corners - 2 * so_far.of[KEYWORD_FACE]};
    }
    return ok;
}

static bool is_not_continued(Slice line)
{
    return !slice_is_empty(line) && line.end[-1] != '\\';
}

static bool obj_read(const ReaderInput *input, Asset *out, Error *err)
{
    Model model = {0};
    Obj obj = {.file = input->file, .model = &model};
    bool ok = (obj.pieces = slice_split(obj.file, is_not_continued, &obj.piece_count, err)) &&
              mem_reserve(&obj.counts, obj.piece_count, err) && spans_for(obj.piece_count, 1, count_piece, &obj, err);
    if (ok)
        sum_counts(&obj);
    size_t mark_count = obj.total.of[KEYWORD_MARK];
    ok = ok && alloc_model(obj.total, &model, err) && mem_reserve(&obj.marks, mark_count, err) &&
         spans_for(obj.piece_count, 1, parse_piece, &obj, err) &&
         (mark_count && model.face_count ? mtl_model_to_asset(input, obj.marks, mark_count, &model, out, err)
                                         : model_to_asset(&model, out, err));
    model_free(&model);
    mem_free(obj.marks);
    mem_free(obj.pieces);
    mem_free(obj.counts);
    return ok;
}

// Only in lower case: "V 0 0 0" is an atom of vanadium in an XYZ file.
static bool obj_recognises(Slice file)
{
    for (Slice head = slice_head(file, READER_SNIFF_BYTES); !slice_is_empty(head);) {
        Slice line = slice_line(&head), keyword = slice_word(&line);
        double x;
        if (slice_size(keyword) == 1 && *keyword.at == 'v' && count_words(line) >= 3 &&
            slice_number(slice_word(&line), &x))
            return reader_sees_text(file);
    }
    return false;
}

const Reader obj_reader = {.extensions = "obj", .recognises = obj_recognises, .read_asset = obj_read};
