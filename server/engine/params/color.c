#include "params/color.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *hex;
} names[] = {
    {"transparent", "00000000"}, {"black", "000000"},  {"white", "ffffff"},   {"gray", "808080"}, {"grey", "808080"},
    {"silver", "c0c0c0"},        {"red", "ff0000"},    {"orange", "ffa500"},  {"gold", "ffd700"}, {"yellow", "ffff00"},
    {"green", "008000"},         {"lime", "00ff00"},   {"teal", "008080"},    {"cyan", "00ffff"}, {"blue", "0000ff"},
    {"navy", "000080"},          {"purple", "800080"}, {"magenta", "ff00ff"}, {"pink", "ffc0cb"}, {"brown", "a52a2a"},
};

static bool read_text(const char *text, uint8_t channels[4])
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(text, names[i].name) == 0)
            return read_text(names[i].hex, channels);
    }
    text += *text == '#';
    size_t length = strspn(text, "0123456789abcdefABCDEF");
    if (text[length] || (length != 3 && length != 6 && length != 8))
        return false;
    size_t digits = length == 3 ? 1 : 2;
    for (size_t i = 0; i < length / digits; i++) {
        char pair[] = {text[i * digits], text[(i + 1) * digits - 1], 0};
        channels[i] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return true;
}

static bool read_list(const cJSON *list, uint8_t channels[4])
{
    int count = 0;
    const cJSON *part;
    cJSON_ArrayForEach (part, list) {
        if (count == 4 || !cJSON_IsNumber(part) || part->valuedouble < 0 || part->valuedouble > 1)
            return false;
        channels[count++] = (uint8_t)lround(part->valuedouble * 255);
    }
    return count >= 3;
}

bool color_from_json(const cJSON *json, Color *out)
{
    uint8_t channels[4] = {0, 0, 0, 255};
    bool read = cJSON_IsString(json) ? read_text(json->valuestring, channels)
                                     : cJSON_IsArray(json) && read_list(json, channels);
    *out = (Color){channels[0], channels[1], channels[2], channels[3]};
    return read;
}

cJSON *color_json(Color color)
{
    char hex[sizeof "#rrggbbaa"];
    snprintf(hex, sizeof hex, "#%02x%02x%02x%02x", color.red, color.green, color.blue, color.alpha);
    if (color.alpha == 255)
        hex[strlen("#rrggbb")] = 0;
    return cJSON_CreateString(color.alpha ? hex : "transparent");
}
