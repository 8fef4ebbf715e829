// The brush strokes that this viewer has made, and which of them the daemon has yet to acknowledge. Each has a key, so
// it can be sent again without being applied twice.
#pragma once

#include "params/json.h"

typedef struct Stroke {
    cJSON *brush;
    uint64_t key;
    int64_t revision; // That it made, or 0 until that is known.
    bool is_undone;   // It goes once the daemon has acknowledged that.
    int request_id;   // Of the message that awaits an answer, or 0.
} Stroke;

// Starts as {0}.
typedef struct Strokes {
    Stroke *at;
    size_t count;
    size_t first_unsent; // None before this has a message to send.
} Strokes;

// Takes over the brush, which may be NULL for want of memory.
MUST_USE bool strokes_add(Strokes *strokes, cJSON *brush, Error *err);

// False if there is none left to undo.
bool strokes_undo(Strokes *strokes);

// The next message to send, which must get this id, or NULL.
cJSON *strokes_next_message(Strokes *strokes, int request_id);

// The stroke that awaits an answer with this id, or NULL.
Stroke *strokes_find(Strokes *strokes, int request_id);

void strokes_acknowledge(Strokes *strokes, Stroke *stroke, int64_t revision);
void strokes_remove(Strokes *strokes, Stroke *stroke);

// For a new subscription. What is unanswered will be sent again, and so will the rest unless a world has kept it.
void strokes_start_over(Strokes *strokes, bool are_stored);

// Appends those that are not undone to a list of edits, which it takes over.
cJSON *strokes_append_to(const Strokes *strokes, cJSON *edits);

// How many the daemon has in force.
int strokes_count_applied(const Strokes *strokes);

void strokes_free(Strokes *strokes);
