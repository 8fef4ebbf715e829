// All results of a job as one zip file, made a slice at a time, as fast as the client takes it.
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "api/reply.h"
#include "api/routes.h"
#include "base/memory.h"

#define SLICE_BYTES MIB
#define BLOCK_BYTES (128 * KIB)

typedef struct Zip {
    Exchange *exchange;
    struct archive *archive;
    cJSON *job;
    const cJSON *next; // The entry of the job's "files" to start next.
    time_t finished;
    JobFile file; // What is left of the one being copied; its descriptor is -1 between files.
    Buffer slice;
    size_t sent; // Of the slice.
    bool complete;
    uint8_t block[BLOCK_BYTES];
} Zip;

static void zip_free(void *context)
{
    Zip *zip = context;
    archive_write_free(zip->archive); // It may still write to the slice.
    if (zip->file.descriptor >= 0)
        close(zip->file.descriptor);
    cJSON_Delete(zip->job);
    buffer_free(&zip->slice);
    mem_free(zip);
}

static la_ssize_t collect(struct archive *archive, void *context, const void *data, size_t size)
{
    Error err;
    if (buffer_append(&((Zip *)context)->slice, data, size, &err))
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
    JobFile file;
    if (!jobs_open_file(zip->exchange->api->services.store, zip->exchange->parts[0], name, &file, err))
        return false;
    zip->file = file;
    zip->next = zip->next->next;
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        return zip_failed(zip, err);
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)file.size);
    archive_entry_set_mtime(entry, zip->finished, 0);
    int result = archive_write_header(zip->archive, entry);
    archive_entry_free(entry);
    return result == ARCHIVE_OK || zip_failed(zip, err);
}

static bool copy_block(Zip *zip, Error *err)
{
    JobFile *file = &zip->file;
    ssize_t count = pread(file->descriptor, zip->block, MIN(file->size, BLOCK_BYTES), (off_t)file->offset);
    if (count < 0)
        return error_from_errno(err, "cannot read a stored file");
    if (count == 0 && file->size > 0)
        return error_set(err, ERROR_INTERNAL, "a stored file is shorter than its record says");
    file->offset += (uint64_t)count;
    file->size -= (uint64_t)count;
    if (file->size == 0) {
        close(file->descriptor);
        file->descriptor = -1;
    }
    return archive_write_data(zip->archive, zip->block, (size_t)count) == count || zip_failed(zip, err);
}

static bool finish(Zip *zip, Error *err)
{
    zip->complete = true;
    return archive_write_close(zip->archive) == ARCHIVE_OK || zip_failed(zip, err);
}

static bool make_slice(Exchange *exchange, Error *err)
{
    Zip *zip = exchange->producer;
    zip->slice.size = zip->sent = 0;
    bool sound = task_continue(err);
    while (sound && !zip->complete && zip->slice.size < SLICE_BYTES)
        sound = zip->file.descriptor >= 0 ? copy_block(zip, err) : zip->next ? start_file(zip, err) : finish(zip, err);
    return sound;
}

// Called on the HTTP thread.
static ssize_t give_bytes(void *context, uint64_t position, char *out, size_t room)
{
    Zip *zip = context;
    Exchange *exchange = zip->exchange;
    connections_move(&exchange->api->connections, exchange->connection, PHASE_SENDING);
    if (exchange->failure.kind != ERROR_NONE)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t count = MIN(room, zip->slice.size - zip->sent);
    if (count == 0 && zip->complete)
        return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(out, zip->slice.data + zip->sent, count);
    zip->sent += count;
    exchange->reply_bytes = position + count;
    if (count == 0)
        exchange_defer(exchange, LANE_STORE, make_slice);
    return (ssize_t)count;
}

static bool read_job(Zip *zip, Error *err)
{
    zip->job = jobs_get(zip->exchange->api->services.store, zip->exchange->parts[0], err);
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
    Zip *zip = exchange->producer = mem_alloc_zeroed(1, sizeof *zip, err);
    if (!zip)
        return false;
    zip->exchange = exchange;
    zip->file.descriptor = -1;
    bool ready = read_job(zip, err) && open_archive(zip, err) && make_slice(exchange, err);
    struct MHD_Response *response =
        ready ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, give_bytes, zip, zip_free) : NULL;
    if (!response)
        zip_free(zip);
    return ready && reply_with(exchange, MHD_HTTP_OK, "application/zip", response, err) &&
           reply_header(exchange, err, "Content-Disposition", "attachment; filename=\"%s-%s.zip\"",
                        json_get_text(zip->job, "kind"), json_get_text(zip->job, "id"));
}
