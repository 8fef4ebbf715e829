#include "store/changes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "formats/description.h"

enum { SENTENCE_BYTES = 1024, PHRASE_BYTES = 200 };

typedef struct Phrase {
    char text[PHRASE_BYTES];
} Phrase;

static Phrase phrase_of_content(AssetSummary summary)
{
    Phrase phrase;
    const int *sides = summary.dimensions;
    const char *type = asset_type_names[summary.type];
    int length;
    if (summary.type == ASSET_MESH)
        length = snprintf(phrase.text, PHRASE_BYTES, "a mesh of %llu vertices and %llu triangles",
                          (unsigned long long)summary.vertices, (unsigned long long)summary.triangles);
    else if (summary.type == ASSET_PARTICLES)
        length = snprintf(phrase.text, PHRASE_BYTES, "%llu particles", (unsigned long long)summary.particles);
    else
        length = snprintf(phrase.text, PHRASE_BYTES, "a %d x %d x %d %s", sides[0], sides[1], sides[2], type);
    if (summary.later_frames)
        snprintf(phrase.text + length, PHRASE_BYTES - length, " in the first of %zu frames", summary.later_frames + 1);
    return phrase;
}

static Phrase phrase_of_bounds(Box box)
{
    Phrase phrase;
    snprintf(phrase.text, PHRASE_BYTES, "(%g, %g, %g) to (%g, %g, %g)", box.low.x, box.low.y, box.low.z, box.high.x,
             box.high.y, box.high.z);
    return phrase;
}

static bool bounds_differ(Box a, Box b)
{
    double moved = vec3_length(vec3_sub(a.low, b.low)) + vec3_length(vec3_sub(a.high, b.high));
    return moved > 1e-5 * vec3_length(vec3_sub(a.high, a.low));
}

// Values were once held as floats.
static bool ranges_differ(AssetSummary a, AssetSummary b)
{
    return fabs(a.lowest - b.lowest) + fabs(a.highest - b.highest) > 1e-6 * (fabs(a.lowest) + fabs(a.highest));
}

cJSON *changes_note(cJSON *today, const cJSON *uploaded)
{
    AssetSummary was = asset_summary_from_json(uploaded), is = asset_summary_from_json(today);
    Phrase before = phrase_of_content(was), after = phrase_of_content(is);
    char text[SENTENCE_BYTES];
    int length = 0;
    if (strcmp(before.text, after.text) != 0)
        length += snprintf(text, sizeof text, "; it was read as %s, and is now read as %s", before.text, after.text);
    if (bounds_differ(was.bounds, is.bounds))
        length += snprintf(text + length, sizeof text - length, "; its bounds were %s, and are now %s",
                           phrase_of_bounds(was.bounds).text, phrase_of_bounds(is.bounds).text);
    if (was.type == is.type && ranges_differ(was, is))
        length += snprintf(text + length, sizeof text - length, "; its range was %g to %g, and is now %g to %g",
                           was.lowest, was.highest, is.lowest, is.highest);
    return length ? json_with_text(today, "changed", text + strlen("; ")) : today;
}

cJSON *changes_note_refusal(cJSON *uploaded, const char *reason)
{
    char text[SENTENCE_BYTES];
    snprintf(text, sizeof text, "it no longer reads: %s", reason);
    return json_with_bool(json_with_text(uploaded, "changed", text), "unreadable", true);
}
