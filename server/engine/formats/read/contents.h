// Which of a zip's files are to be read: one model or header, or the frames of a sequence. Reentrant.
#pragma once

#include "formats/bundle.h"

// Gives some of the bundle's files, at least one, in order. The caller frees out->files, after a failure too.
MUST_USE bool contents_choose(Bundle bundle, Bundle *out, Error *err);
