#include "library/request.h"

#include "kinds/terrain.h"
#include "kinds/terrain_query.h"
#include "library/results.h"
#include "pipeline/produce.h"
#include "pipeline/run.h"
#include "render/device_check.h"
#include "render/gl_thread.h"

_Static_assert((int)ISOFORGE_MESH == FRAME_MESH && (int)ISOFORGE_PIXELS == FRAME_PIXELS &&
                   (int)ISOFORGE_DEPTH == FRAME_DEPTH,
               "the public parts are the engine's");

_Static_assert(sizeof(isoforge_hit) == sizeof(SurfaceHit) &&
                   offsetof(isoforge_hit, material) == offsetof(SurfaceHit, material),
               "the public hits are the engine's");

typedef struct ParsedRequest {
    const isoforge_request *given;
    const Kind *kind;
    const Format *format; // NULL if arrays are wanted.
    unsigned parts;
    cJSON *params;
    Inputs inputs;
    Stats stats;
    Buffer last_piece; // For a file that equals the one before.
} ParsedRequest;

static bool read_output(ParsedRequest *request, Error *err)
{
    const isoforge_request *given = request->given;
    int queries = !!given->query.heights + !!given->query.rays;
    if (!!given->parts + !!given->format + queries != 1 || (given->write && !given->format))
        return error_set(err, ERROR_INVALID,
                         "a request needs either parts, such as ISOFORGE_MESH, or a format, or heights, or rays");
    if (queries && request->kind != &terrain_kind)
        return error_set(err, ERROR_INVALID, "only terrain has heights and rays to query, not %s", request->kind->name);
    if (given->parts & ~(FRAME_MESH | PICTURE_PARTS))
        return error_set(err, ERROR_INVALID, "parts is %u, which is not made of isoforge_parts", given->parts);
    request->parts = given->parts;
    if (!given->format)
        return true;
    request->format = format_find(given->format, err);
    request->parts = request->format ? request->format->part : 0;
    return request->format != NULL;
}

static bool read_request(ParsedRequest *request, Error *err)
{
    const isoforge_request *given = request->given;
    request->kind = kind_find(given->kind ? given->kind : "", err);
    if (!request->kind || !read_output(request, err))
        return false;
    const char *text = given->params ? given->params : "{}";
    request->params = json_parse((Bytes){(const uint8_t *)text, strlen(text)}, err);
    if (!request->params)
        return false;
    if (!cJSON_IsObject(request->params))
        return error_set(err, ERROR_INVALID, "params must be a JSON object, such as {\"seed\": 7}");
    return inputs_open(&request->inputs, given, request->kind, request->params, err);
}

static bool make_arrays(ParsedRequest *request, isoforge_result *out, Error *err)
{
    Scene *scene = scene_open(request->kind, json_borrow(request->params), inputs_source(&request->inputs), err);
    if (!scene)
        return false;
    MemoryEstimate memory = scene_estimate_memory(scene, scene_request(scene, request->parts), NULL, 0);
    bool ok = budget_check(memory.setup + memory.frame, err) &&
              scene_prepare(scene, request->parts & PICTURE_PARTS, &request->stats, err);
    Frame frame;
    FrameRequest moment = scene_request(scene, request->parts); // Only now is the camera placed.
    ok = ok && scene_frame(scene, &moment, &frame, &request->stats, err) &&
         export_frame(&frame, request->given, out, err);
    scene_close(scene);
    return ok;
}

static bool make_hits(ParsedRequest *request, isoforge_result *out, Error *err)
{
    const isoforge_query *given = &request->given->query;
    Query query = {given->rays ? QUERY_RAYS : QUERY_HEIGHTS, given->rays ? given->rays : given->heights, given->count,
                   given->max_distance != 0 ? given->max_distance : QUERY_USUAL_DISTANCE};
    QueryResult result;
    bool ok = terrain_query(inputs_source(&request->inputs), request->params, &query, &result, &request->stats, err);
    out->hits = (isoforge_hit *)result.hits;
    return ok;
}

static bool make_file(ParsedRequest *request, isoforge_result *out, Error *err)
{
    Buffer file = {0};
    bool ok = run_request(inputs_source(&request->inputs), request->kind, request->params, request->format, &file,
                          &request->stats, err);
    out->file = file.data;
    out->file_size = file.size;
    return ok;
}

static bool write_piece(void *context, const FilePiece *piece, Error *err)
{
    ParsedRequest *request = context;
    Buffer *bytes = &request->last_piece;
    if (piece->bytes) {
        buffer_free(bytes);
        *bytes = *piece->bytes;
        *piece->bytes = (Buffer){0};
    }
    isoforge_piece exported = {piece->name, piece->continues, bytes->data, bytes->size};
    return request->given->write(request->given->user, &exported) ||
           error_set(err, ERROR_CANCELED, "%s was not written", piece->name);
}

// As a daemon's job would.
static bool write_files(ParsedRequest *request, Error *err)
{
    cJSON *job = json_with_text(cJSON_CreateObject(), "kind", request->kind->name);
    job = json_with(json_with_text(job, "formats", request->format->name), "params", json_borrow(request->params));
    JobSpec spec = {0};
    bool ok = json_checked(job, err) && job_spec_read(inputs_source(&request->inputs), job, &spec, err) &&
              job_spec_admit(&spec, 0, err) &&
              job_spec_prepare(&spec, request->parts & PICTURE_PARTS, &request->stats, err);
    Production production = {&spec, .frame_count = ok ? job_spec_length(&spec) : 0, .sinks = {{write_piece, request}},
                             .stats = &request->stats};
    ok = ok && produce(&production, err);
    job_spec_close(&spec);
    cJSON_Delete(job);
    return ok;
}

static bool await_renderer(Error *err)
{
    return (context_current()->gl_thread || renderer_start(RENDERER_AUTO, err)) && device_settle(err);
}

static bool make_result(ParsedRequest *request, isoforge_result *out, Error *err)
{
    if (request->parts & PICTURE_PARTS && !await_renderer(err))
        return false;
    if (!request->format)
        return (request->parts ? make_arrays : make_hits)(request, out, err);
    return request->given->write ? write_files(request, err) : make_file(request, out, err);
}

bool request_serve(const isoforge_request *given, InputStore *store, isoforge_result *out, Error *err)
{
    ParsedRequest request = {.given = given, .inputs.store = store};
    bool ok =
        read_request(&request, err) && make_result(&request, out, err) && export_notes(&request.stats.notes, out, err);
    if (!ok) {
        inputs_explain(&request.inputs, err);
        isoforge_result_free(out);
    }
    inputs_close(&request.inputs);
    cJSON_Delete(request.params);
    buffer_free(&request.last_piece);
    return ok;
}
