// Zip files, through libarchive.
#include "formats/import/unzip.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "formats/import/decoder.h"

static ImportStatus write_content(struct archive *zip, const char *name, uint64_t size)
{
    static char batch[256 * KIB];
    for (la_ssize_t count; (count = archive_read_data(zip, batch, sizeof batch)) != 0; size -= (size_t)count) {
        if (count < 0)
            return decoder_refuse("the zip's entry \"%.200s\" is damaged: %s", name, archive_error_string(zip) ?: "");
        if ((size_t)count > size)
            return decoder_refuse("the zip's entry \"%.200s\" is damaged: it passes its stated size", name);
        decoder_write(batch, (size_t)count);
    }
    return size ? decoder_refuse("the zip's entry \"%.200s\" is damaged: it ends early", name) : IMPORT_DONE;
}

static ImportStatus write_entry(struct archive *zip, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry);
    if (!name)
        return decoder_refuse("the name of one of the zip's entries is not valid UTF-8");
    if (archive_entry_filetype(entry) == AE_IFDIR)
        return IMPORT_DONE;
    if (archive_entry_filetype(entry) != AE_IFREG)
        return decoder_refuse("the zip's entry \"%.200s\" is a link or a device; zip the file itself", name);
    if (archive_entry_is_encrypted(entry))
        return decoder_refuse("the zip's entry \"%.200s\" is encrypted; zip it without a password", name);
    ZipEntry header = {strlen(name), (uint64_t)archive_entry_size(entry)};
    decoder_write(&header, sizeof header);
    decoder_write(name, header.name_size);
    return write_content(zip, name, header.size);
}

ImportStatus decode_zip(const char *name, Bytes file)
{
    struct archive *zip = archive_read_new();
    // Only the central directory tells links from files, and gives each size before the bytes.
    if (!zip || archive_read_support_format_zip_seekable(zip) != ARCHIVE_OK)
        return IMPORT_NO_MEMORY;
    if (archive_read_open_memory(zip, file.data, file.size) != ARCHIVE_OK)
        return decoder_refuse("byte %zu: the %s has no directory at its end, so it is empty or cut short", file.size,
                              name);
    for (;;) {
        struct archive_entry *entry;
        int found = archive_read_next_header(zip, &entry);
        if (found == ARCHIVE_EOF)
            return IMPORT_DONE;
        if (found != ARCHIVE_OK && found != ARCHIVE_WARN)
            return decoder_refuse("the zip is damaged: %s", archive_error_string(zip) ?: "");
        ImportStatus status = write_entry(zip, entry);
        if (status != IMPORT_DONE)
            return status;
    }
}
