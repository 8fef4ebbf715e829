#include "base/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void notes_add(Notes *notes, const char *format, ...)
{
    if (notes->count == MOST_NOTES)
        return;
    char *note = notes->text[notes->count];
    va_list values;
    va_start(values, format);
    vsnprintf(note, NOTE_BYTES, format, values);
    va_end(values);
    text_make_printable(note);
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->text[i], note) == 0)
            return;
    }
    notes->count++;
}

void notes_merge(Notes *notes, const Notes *more)
{
    for (size_t i = 0; i < more->count; i++)
        notes_add(notes, "%s", more->text[i]);
}
