// The engine's values as the public header has them. All reentrant.
#pragma once

#include "formats/format.h"
#include "isoforge.h"

// Returns false.
bool export_error(const Error *err, isoforge_error *out);

// Each of these fills in its part of *out, which the caller frees, after a failure too. The frame is taken over.
MUST_USE bool export_frame(Frame *frame, const isoforge_request *request, isoforge_result *out, Error *err);
MUST_USE bool export_notes(const Notes *notes, isoforge_result *out, Error *err);
