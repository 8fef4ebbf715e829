// The header of a NRRD file (teem.sourceforge.net/nrrd/format.html). Reentrant.
#pragma once

#include "base/vec.h"
#include "formats/read/values.h"

typedef struct NrrdHeader {
    int samples[3];
    Vec3 origin, axes[3];
    Scalar type;
    Values body; // What follows the header and its skipped lines.
    bool gzip;
    size_t byte_skip; // After decompression.
    bool at_end;      // The samples are the file's last bytes.
} NrrdHeader;

MUST_USE bool nrrd_header_read(Slice file, NrrdHeader *out, Error *err);
