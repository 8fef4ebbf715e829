// Handling words that users typed. All reentrant.
#pragma once

#include "base/macros.h"

bool text_is_utf8(const char *text, size_t size);

// Replaces control characters and broken UTF-8 with '?', so that the text is safe in a log line or in JSON.
void text_make_printable(char *text);

void text_replace(char *text, char from, char to);

// Finds the name that a mistyped word most likely meant: start from {.word = …} and offer each name.
typedef struct Suggestion {
    const char *word;
    const char *nearest;
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);
