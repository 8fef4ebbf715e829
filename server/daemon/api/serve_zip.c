// All results of a job as one zip file, made a slice at a time, as fast as the client takes it.
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>

#include "api/reply.h"
#include "api/routes.h"
#include "api/slices.h"
#include "base/memory.h"

#define BLOCK_BYTES (128 * KIB)

typedef struct Zip {
    Slicer slicer;
    struct archive *archive;
    cJSON *job;
    const cJSON *next; // The entry of the job's "files" to start next.
    time_t finished;
    JobFile file; // The one being copied.
    Buffer block;
} Zip;

static void zip_destroy(Slicer *slicer)
{
    Zip *zip = (Zip *)slicer;
    archive_write_free(zip->archive);
    stored_close(&zip->file.content);
    cJSON_Delete(zip->job);
    buffer_free(&zip->block);
}

static la_ssize_t collect(struct archive *archive, void *context, const void *data, size_t size)
{
    Error err;
    if (buffer_append(&((Slicer *)context)->slice, data, size, &err))
        return (la_ssize_t)size;
    archive_set_error(archive, ENOMEM, "%s", err.detail);
    return -1;
}

static bool zip_failed(const Zip *zip, Error *err)
{
    const char *cause = zip->archive ? archive_error_string(zip->archive) : NULL;
    return error_set(err, ERROR_INTERNAL, "cannot write the zip file: %s", cause ? cause : "out of memory");
}

static bool start_file(Zip *zip, Error *err)
{
    const char *name = json_get_text(zip->next, "name");
    const Exchange *exchange = zip->slicer.exchange;
    stored_close(&zip->file.content);
    if (!jobs_find_file(exchange->api->services.store, exchange->parts[0], name, &zip->file, err))
        return false;
    zip->next = zip->next->next;
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        return zip_failed(zip, err);
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)zip->file.content.left);
    archive_entry_set_mtime(entry, zip->finished, 0);
    int result = archive_write_header(zip->archive, entry);
    archive_entry_free(entry);
    return result == ARCHIVE_OK || zip_failed(zip, err);
}

static bool copy_block(Zip *zip, Error *err)
{
    Buffer *block = &zip->block;
    block->size = 0;
    return stored_read(&zip->file.content, BLOCK_BYTES, block, err) &&
           (archive_write_data(zip->archive, block->data, block->size) == (la_ssize_t)block->size ||
            zip_failed(zip, err));
}

static bool finish(Zip *zip, Error *err)
{
    zip->slicer.complete = true;
    return archive_write_close(zip->archive) == ARCHIVE_OK || zip_failed(zip, err);
}

static bool zip_make(Slicer *slicer, Error *err)
{
    Zip *zip = (Zip *)slicer;
    bool sound = true;
    while (sound && !slicer->complete && slicer->slice.size < SLICE_BYTES)
        sound = zip->file.content.left ? copy_block(zip, err) : zip->next ? start_file(zip, err) : finish(zip, err);
    return sound;
}

static bool read_job(Zip *zip, const Exchange *exchange, Error *err)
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
    zip->finished = timegm(&parts);
    return true;
}

// Nothing is compressed: pictures are already, and deflating meshes is slower than sending them.
static bool open_archive(Zip *zip, Error *err)
{
    zip->archive = archive_write_new();
    return (zip->archive && archive_write_set_format_zip(zip->archive) == ARCHIVE_OK &&
            archive_write_zip_set_compression_store(zip->archive) == ARCHIVE_OK &&
            archive_write_set_bytes_per_block(zip->archive, 0) == ARCHIVE_OK &&
            archive_write_open(zip->archive, zip, NULL, collect, NULL) == ARCHIVE_OK) ||
           zip_failed(zip, err);
}

bool serve_job_zip(Exchange *exchange, Error *err)
{
    Zip *zip = mem_alloc_zeroed(1, sizeof *zip, err);
    if (!zip)
        return false;
    zip->slicer = (Slicer){.make = zip_make, .destroy = zip_destroy};
    if (!read_job(zip, exchange, err) || !open_archive(zip, err)) {
        slicer_free(&zip->slicer);
        return false;
    }
    return reply_slices(exchange, MHD_HTTP_OK, "application/zip", MHD_SIZE_UNKNOWN, &zip->slicer, err) &&
           reply_header(exchange, err, "Content-Disposition", "attachment; filename=\"%s-%s.zip\"",
                        json_get_text(zip->job, "kind"), json_get_text(zip->job, "id"));
}
