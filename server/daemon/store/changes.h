// What has changed between the description that an asset got when it was uploaded and today's. Reentrant.
#pragma once

#include "params/json.h"

// Both follow json.h's builders, taking over their first argument. This adds "changed" to today's description, if the
// two differ by more than rounding.
MUST_USE cJSON *changes_note(cJSON *today, const cJSON *uploaded);

// This adds "changed" and "unreadable" to the old one.
MUST_USE cJSON *changes_note_refusal(cJSON *uploaded, const char *reason);
