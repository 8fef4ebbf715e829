#include "client/view/strokes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/memory.h"

bool strokes_add(Strokes *strokes, cJSON *brush, Error *err)
{
    Stroke stroke = {.brush = brush};
    if (json_checked(brush, err) && mem_reserve(&strokes->at, strokes->count + 1, err) &&
        (getrandom(&stroke.key, sizeof stroke.key, 0) > 0 || error_from_errno(err, "cannot make a key for an edit"))) {
        strokes->at[strokes->count++] = stroke;
        return true;
    }
    cJSON_Delete(brush);
    return false;
}

static void look_again_from(Strokes *strokes, const Stroke *stroke)
{
    strokes->first_unsent = MIN(strokes->first_unsent, (size_t)(stroke - strokes->at));
}

bool strokes_undo(Strokes *strokes)
{
    for (size_t i = strokes->count; i-- > 0;) {
        if (!strokes->at[i].is_undone) {
            strokes->at[i].is_undone = true;
            look_again_from(strokes, &strokes->at[i]);
            return true;
        }
    }
    return false;
}

// An undo names a revision, so it waits until its stroke is acknowledged.
static cJSON *message_for(const Stroke *stroke)
{
    const char *type = stroke->revision ? "undo" : "edit";
    char key[32];
    snprintf(key, sizeof key, "%s-%016" PRIx64, type, stroke->key);
    cJSON *message = json_with_text(json_with_text(cJSON_CreateObject(), "type", type), "key", key);
    if (stroke->revision)
        return json_with_number(message, "revision", (double)stroke->revision);
    return json_with(message, "edits", json_append(cJSON_CreateArray(), cJSON_Duplicate(stroke->brush, true)));
}

cJSON *strokes_next_message(Strokes *strokes, int request_id)
{
    while (strokes->first_unsent < strokes->count) {
        Stroke *stroke = &strokes->at[strokes->first_unsent++];
        if (!stroke->request_id && (!stroke->revision || stroke->is_undone)) {
            stroke->request_id = request_id;
            return message_for(stroke);
        }
    }
    return NULL;
}

Stroke *strokes_find(Strokes *strokes, int request_id)
{
    for (size_t i = strokes->count; request_id && i-- > 0;) {
        if (strokes->at[i].request_id == request_id)
            return &strokes->at[i];
    }
    return NULL;
}

void strokes_acknowledge(Strokes *strokes, Stroke *stroke, int64_t revision)
{
    if (stroke->revision) {
        strokes_remove(strokes, stroke);
        return;
    }
    stroke->revision = revision;
    stroke->request_id = 0;
    if (stroke->is_undone)
        look_again_from(strokes, stroke);
}

void strokes_remove(Strokes *strokes, Stroke *stroke)
{
    look_again_from(strokes, stroke);
    cJSON_Delete(stroke->brush);
    memmove(stroke, stroke + 1, (size_t)(strokes->at + --strokes->count - stroke) * sizeof *stroke);
}

void strokes_start_over(Strokes *strokes, bool are_stored)
{
    strokes->first_unsent = 0;
    for (size_t i = strokes->count; i-- > 0;) {
        Stroke *stroke = &strokes->at[i];
        stroke->request_id = 0;
        if (!are_stored)
            stroke->revision = 0;
        if (!are_stored && stroke->is_undone)
            strokes_remove(strokes, stroke);
    }
}

cJSON *strokes_append_to(const Strokes *strokes, cJSON *edits)
{
    for (size_t i = 0; i < strokes->count; i++) {
        if (!strokes->at[i].is_undone)
            edits = json_append(edits, cJSON_Duplicate(strokes->at[i].brush, true));
    }
    return edits;
}

int strokes_count_applied(const Strokes *strokes)
{
    int count = 0;
    for (size_t i = 0; i < strokes->count; i++)
        count += strokes->at[i].revision > 0;
    return count;
}

void strokes_free(Strokes *strokes)
{
    for (size_t i = 0; i < strokes->count; i++)
        cJSON_Delete(strokes->at[i].brush);
    mem_free(strokes->at);
    *strokes = (Strokes){0};
}
