// What a user should know of a result that succeeded, such as a parameter that had no effect.
#pragma once

#include "base/macros.h"

enum { MOST_NOTES = 8, NOTE_BYTES = 256 };

// Starts as {0}.
typedef struct Notes {
    size_t count;
    char text[MOST_NOTES][NOTE_BYTES];
} Notes;

// A note is worded as an error's detail is. One that is there already, or that finds no room, is dropped.
void notes_add(Notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void notes_merge(Notes *notes, const Notes *more);

// Names with commas between them. Starts as {0}.
typedef struct NameList {
    char text[NOTE_BYTES];
    size_t count;
} NameList;

void name_list_add(NameList *names, const char *name);

// "NAMES have no effect REASON", if there are any. They share a note, so as to leave room for those about the result.
void notes_add_unused(Notes *notes, const NameList *names, const char *reason);
