// Local files as assets. An id is the SHA-256 of what is sent, so what the daemon keeps already is not sent again.
//
// Inputs are uploaded as temporary. The daemon counts who holds such an asset, and deletes it when the last lets go,
// unless someone has meanwhile uploaded it to stay. One thread at a time may resolve and release.
#pragma once

#include "base/digest.h"
#include "client/http.h"

// A copy of `params` with each path, in an asset parameter or in a field, replaced by its id and uploaded.
// `kind` is an entry of the daemon's catalog. Free the result with cJSON_Delete().
MUST_USE cJSON *uploads_resolve(Http *http, const cJSON *kind, const cJSON *params, Error *err);

// The parameter that names a file, if there is just one file and no other asset beside it. *path is that file's.
const char *uploads_sole_file(const cJSON *kind, const cJSON *params, const char **path);

// Whether uploads_resolve() would have no need to send the file.
bool uploads_is_kept(Http *http, const char *path);

// Sends the files that uploads_resolve() left out because the daemon had them, which repairs any that it has since
// found lost or damaged. False if there were none, or one could not be sent.
bool uploads_send_skipped(Http *http);

// Lets go of all that uploads_resolve() has sent, even after an interrupt. The error is about one that stays.
MUST_USE bool uploads_release(Http *http, Error *err);

// Uploads a file to stay. Free the asset's description with cJSON_Delete().
MUST_USE bool uploads_add(Http *http, const char *path, cJSON **asset, Error *err);

// The id that a word stands for: itself, or that of the file which it names.
MUST_USE bool uploads_find_id(const char *word, Digest *out, Error *err);

// Puts the paths of the files that were read in place of their ids. Thread-safe.
void uploads_name_files(char *text, size_t size);
