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

void name_list_add(NameList *names, const char *name)
{
    size_t used = strlen(names->text);
    snprintf(names->text + used, sizeof names->text - used, "%s%s", names->count++ ? ", " : "", name);
}

void notes_add_unused(Notes *notes, const NameList *names, const char *reason)
{
    if (names->count)
        notes_add(notes, "%s %s no effect %s", names->text, names->count > 1 ? "have" : "has", reason);
}
