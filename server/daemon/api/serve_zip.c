// All results of a job as one zip file, made a slice at a time, as fast as the client takes it.
//
// Nothing is compressed: pictures are already, and deflating meshes is slower than sending them.
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "api/slices.h"
#include "base/memory.h"
#include "formats/write/zip.h"

typedef struct ZipDownload {
    Slicer slicer;
    ZipWriter writer;
    cJSON *job;
    const cJSON *next; // The entry of the job's "files" to start next.
    JobFile file;      // The one being copied.
} ZipDownload;

static void zip_destroy(Slicer *slicer)
{
    ZipDownload *zip = (ZipDownload *)slicer;
    buffer_free(&zip->writer.directory);
    stored_close(&zip->file.content);
    cJSON_Delete(zip->job);
}

static bool start_file(ZipDownload *zip, Error *err)
{
    const char *name = json_get_text(zip->next, "name");
    const Exchange *exchange = zip->slicer.exchange;
    zip->next = zip->next->next;
    stored_close(&zip->file.content);
    uint32_t crc;
    return jobs_find_file(exchange->api->services.store, exchange->parts[0], name, &zip->file, err) &&
           stored_crc(&zip->file.content, &crc, err) &&
           zip_add_entry(&zip->writer, name, zip->file.content.left, crc, &zip->slicer.slice, err);
}

static bool zip_make(Slicer *slicer, Error *err)
{
    ZipDownload *zip = (ZipDownload *)slicer;
    bool ok = true;
    while (ok && !slicer->complete && slicer->slice.size < SLICE_BYTES) {
        if (zip->file.content.left) {
            ok = stored_read(&zip->file.content, SLICE_BYTES - slicer->slice.size, &slicer->slice, err);
        } else if (zip->next) {
            ok = start_file(zip, err);
        } else {
            ok = zip_finish(&zip->writer, &slicer->slice, err);
            slicer->complete = true;
        }
    }
    return ok;
}

static bool read_job(ZipDownload *zip, const Exchange *exchange, Error *err)
{
    zip->job = jobs_get(exchange->api->services.store, exchange->parts[0], err);
    if (!zip->job)
        return false;
    const char *status = json_get_text(zip->job, "status");
    if (strcmp(status, job_status_names[JOB_SUCCEEDED]) != 0)
        return error_set(err, ERROR_CONFLICT, "only a job that has succeeded has files; this one's status is %s",
                         status);
    zip->next = json_get(zip->job, "files")->child;
    struct tm parts = {0};
    strptime(json_get_text(zip->job, "finished"), "%Y-%m-%dT%T", &parts);
    zip->writer.modified = timegm(&parts);
    return true;
}

// With a Content-Length, any client can tell a download that had to stop at a damaged file from a whole one.
static bool measure(const cJSON *files, uint64_t *size, Error *err)
{
    ZipWriter writer = {0};
    Buffer unused = {0};
    bool ok = true;
    for (const cJSON *file = files; ok && file; file = file->next, unused.size = 0)
        ok = zip_add_entry(&writer, json_get_text(file, "name"), (uint64_t)json_get_number(file, "bytes", 0), 0,
                           &unused, err);
    ok = ok && zip_finish(&writer, &unused, err);
    *size = writer.size;
    buffer_free(&writer.directory);
    buffer_free(&unused);
    return ok;
}

bool serve_job_zip(Exchange *exchange, Error *err)
{
    ZipDownload *zip = mem_alloc_zeroed(1, sizeof *zip, err);
    if (!zip)
        return false;
    zip->slicer = (Slicer){.make = zip_make, .destroy = zip_destroy};
    uint64_t size;
    if (!read_job(zip, exchange, err) || !measure(zip->next, &size, err)) {
        slicer_free(&zip->slicer);
        return false;
    }
    return reply_slices(exchange, MHD_HTTP_OK, "application/zip", size, &zip->slicer, err) &&
           reply_header(exchange, err, "Content-Disposition", "attachment; filename=\"%s-%s.zip\"",
                        json_get_text(zip->job, "kind"), json_get_text(zip->job, "id"));
}
