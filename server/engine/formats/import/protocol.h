// Between the daemon and `isoforge-import EXTENSION MEMORY_BYTES SECONDS`, which has the file as standard input.
// On success its standard output is an ImportedPart and that part's arrays, for each mesh in the scene.
#pragma once

#include "base/vec.h"

typedef enum ImportStatus {
    IMPORT_DONE = 0,
    IMPORT_UNREADABLE = 65, // The output is the reason, as text.
    IMPORT_NO_SANDBOX = 69, // Likewise. The file has not been looked at.
    IMPORT_NO_MEMORY = 71,
} ImportStatus;

// The output ends with this plus the ImportStatus, as a uint64_t, unless the program crashed. The exit status would not
// do, as a library's host may ignore SIGCHLD or reap all children itself.
#define IMPORT_END_MARK UINT64_C(0x7FF8150F029E0000)

// Followed by its vertices, then for each face a uint32_t count and that many vertex numbers.
typedef struct ImportedPart {
    uint32_t vertex_count, face_count;
    uint32_t has_uvs, has_colors;
} ImportedPart;

// In the scene's space. What the part lacks is zero, but alpha is then 1.
typedef struct ImportedVertex {
    Vec3 position;
    float normal[3], uv[2], color[4];
    uint32_t unused;
} ImportedVertex;
