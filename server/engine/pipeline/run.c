#include "pipeline/run.h"

#include "pipeline/produce.h"

enum { ADMISSION_SECONDS = 10 };

typedef struct GrowingFile {
    Buffer *bytes;
    JobSpec *spec;
    Notes *notes;
} GrowingFile;

// The estimate covers one frame. How well the others compress is known only as they come, so they are admitted then,
// with room for the buffer's doubling.
static bool take_piece(void *context, const FilePiece *piece, Error *err)
{
    GrowingFile *file = context;
    if (piece->is_side_file) {
        notes_add(file->notes, "the materials and textures are in files of their own, which only a job gives; a GLB "
                               "holds them itself");
        return true;
    }
    if (!piece->continues) {
        *file->bytes = *piece->bytes;
        *piece->bytes = (Buffer){0};
        return true;
    }
    return reservation_grow(&file->spec->reservation, 3 * piece->bytes->size, err) &&
           buffer_append(file->bytes, piece->bytes->data, piece->bytes->size, err);
}

static bool check_fits_one_file(const JobSpec *spec, bool has_animation, Error *err)
{
    const Format *format = spec->formats[0];
    return spec->frames == 1 || format->holds_frames || (spec->animates && has_animation) ||
           error_param(
               err, "frames",
               "one %s file holds one frame of this; ask for apng or mp4, or POST a job to get a file for each frame",
               format->name);
}

// Whether a scene has a vertex animation is known only once it is prepared, so until then it is taken to have one.
static bool prepare(JobSpec *spec, Stats *stats, Error *err)
{
    return check_fits_one_file(spec, true, err) && job_spec_admit(spec, ADMISSION_SECONDS, err) &&
           job_spec_prepare(spec, spec->formats[0]->part & PICTURE_PARTS, stats, err) &&
           check_fits_one_file(spec, spec->scene->has_animation, err);
}

bool run_request(AssetSource assets, const Kind *kind, const cJSON *params, const Format *format, Buffer *out,
                 Stats *stats, Error *err)
{
    JobSpec spec;
    GrowingFile file = {out, &spec, &stats->notes};
    bool ok =
        job_spec_for_file(assets, kind, params, format, &spec, err) && prepare(&spec, stats, err) &&
        produce(&(Production){&spec, .frame_count = spec.frames, .sinks = {{take_piece, &file}}, .stats = stats}, err);
    job_spec_close(&spec);
    if (!ok)
        buffer_free(out);
    return ok;
}
