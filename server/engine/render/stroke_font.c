// A glyph is strokes, with spaces between them. A stroke is points, each two hexadecimal digits for x and y. One after
// a ~ is the control point of a quadratic Bézier curve; as in TrueType, a curve ends halfway between two such points.
#include "render/stroke_font.h"

#include <math.h>
#include <string.h>

// In the glyphs' units, in which lower-case letters rise to 10 and descend to 0.
enum { BASELINE = 3, CAPITAL_HEIGHT = 10, LETTER_GAP = 3, SPACE_WIDTH = 4, GLYPH_SIDE = 15 };
#define PEN_RADIUS 0.62
enum { CURVE_SEGMENTS = 6, MOST_SEGMENTS = 64 };

#define BOWL "3a~6a~63~03~0a3a"
#define RING "4d~8d8987~83~030709~0d4d"

// clang-format off
// NOLINTBEGIN(bugprone-suspicious-missing-comma): letters share their bowls.
static const char *const glyphs[128] = {
    ['a'] = "19~2a3a~6a6763 67~07~03~5365", ['b'] = "0d03 " BOWL, ['c'] = "69~5a3a~0a~0333~5364",
    ['d'] = "6d63 " BOWL, ['e'] = "0767~6a~0a~0333~5364", ['f'] = "5d~2d2b23 0a5a", ['g'] = "6a63~6030~2011 " BOWL,
    ['h'] = "0d03 07~0a~6a6763", ['i'] = "0a03 0d0d", ['j'] = "2a22~2000 2d2d", ['k'] = "0d03 5a05 2763",
    ['l'] = "0d05~0323", ['m'] = "0a03 08~0a~5a5853 58~5a~aaa8a3", ['n'] = "0a03 07~0a~6a6763", ['o'] = BOWL,
    ['p'] = "0a00 " BOWL, ['q'] = "6a60 " BOWL, ['r'] = "0a03 07~0a4a", ['s'] = "59~4a3a~0a~07~56~5323~1304",
    ['t'] = "2c25~2353 0a5a", ['u'] = "0a06~03~6366 6a63", ['v'] = "0a336a", ['w'] = "0a235a83aa",
    ['x'] = "0a63 6a03", ['y'] = "0a33 6a33~2000", ['z'] = "0a6a0363",

    ['A'] = "034d83 1676", ['B'] = "08030d3d~6d~6838 0838~78~733303", ['C'] = "8b~7d4d~0d0907~0343~7385",
    ['D'] = "030d3d~8d~833303", ['E'] = "6d0d0363 0858", ['F'] = "6d0d03 0858", ['G'] = "8b~7d4d~0d0907~03~838757",
    ['H'] = "0d03 7d73 0878", ['I'] = "0d03", ['J'] = "5d56~53~0305", ['K'] = "0d03 7d06 3973", ['L'] = "0d0363",
    ['M'] = "030d55ada3", ['N'] = "030d737d", ['O'] = RING, ['P'] = "030d3d~7d~773707", ['Q'] = ("5682 " RING),
    ['R'] = "030d3d~7d~783808 3873", ['S'] = "7c~6d4d~0d~09~77~7333~1304", ['T'] = "0d8d 4d43",
    ['U'] = "0d07~03~73777d", ['V'] = "0d438d", ['W'] = "0d336d93cd", ['X'] = "0d83 8d03", ['Y'] = "0d488d 4843",
    ['Z'] = "0d7d0373",

    ['0'] = "3d~6d6967~63~030709~0d3d", ['1'] = "0b3d33", ['2'] = "0b~1d3d~6d6a~68360363",
    ['3'] = "0c~1d3d~6d~6828~68~6333~1304", ['4'] = "535d0676", ['5'] = "6d1d08~2939~69~6333~1304",
    ['6'] = "5d~0d06~03~63~69~0906", ['7'] = "0d6d23", ['8'] = "38~08~0d~6d~6838~08~03~63~6838",
    ['9'] = "13~636a~6d~0d~07~676a",

    [' '] = "", ['.'] = "0303", [','] = "1301", [':'] = "0303 0909", ['-'] = "0757", ['+'] = "0767 3a34",
    ['_'] = "0161", ['/'] = "014e", ['|'] = "000e", ['('] = "2e~0b~0421", [')'] = "0e~2b~2401",
    ['['] = "2e0e0121", [']'] = "0e2e2101", ['^'] = "0a3d6a", ['*'] = "3c36 0b67 6b07", ['='] = "0969 0666",
    ['%'] = "139d 2d~4d~49~09~0d2d 87~a7~a3~63~6787", ['\''] = "0d0a",
};
// NOLINTEND(bugprone-suspicious-missing-comma)
// clang-format on

static const struct {
    const char *character, *strokes;
} unit_signs[] = {
    {"°", "2d~4d~49~09~0d2d"},     {"²", "0d~1e~4e~4b0949"},      {"³", "0e~4e~4c1c~4c~4909"}, {"·", "0707"},
    {"µ", "0a00 06~03~6366 6a63"}, {"μ", "0a00 06~03~6366 6a63"},
};

typedef struct PenPoint {
    double x, y;
} PenPoint;

typedef struct Glyph {
    PenPoint segments[MOST_SEGMENTS][2];
    size_t count;
    double advance;
} Glyph;

static const char *take_strokes(const char **text)
{
    const char *first = (*text)++;
    while ((**text & 0xC0) == 0x80)
        ++*text;
    for (size_t i = 0; i < COUNT_OF(unit_signs); i++)
        if (strncmp(first, unit_signs[i].character, strlen(unit_signs[i].character)) == 0)
            return unit_signs[i].strokes;
    uint8_t byte = (uint8_t)*first;
    return byte < COUNT_OF(glyphs) && glyphs[byte] ? glyphs[byte] : "030d6d6303";
}

static PenPoint point_at(const char *digits)
{
    static const char hexadecimal[] = "0123456789abcdef";
    return (PenPoint){(double)(strchr(hexadecimal, digits[0]) - hexadecimal),
                      (double)(strchr(hexadecimal, digits[1]) - hexadecimal)};
}

static PenPoint between(PenPoint a, PenPoint b, double share)
{
    return (PenPoint){a.x + share * (b.x - a.x), a.y + share * (b.y - a.y)};
}

static void line_to(Glyph *glyph, PenPoint *pen, PenPoint to)
{
    assert(glyph->count < MOST_SEGMENTS);
    glyph->segments[glyph->count][0] = *pen;
    glyph->segments[glyph->count++][1] = to;
    glyph->advance = MAX(glyph->advance, MAX(pen->x, to.x) + LETTER_GAP);
    *pen = to;
}

static Glyph take_glyph(const char **text)
{
    Glyph glyph = {.advance = **text == ' ' ? SPACE_WIDTH : 0};
    for (const char *at = take_strokes(text); *at; at += *at == ' ') {
        PenPoint pen = point_at(at);
        for (at += 2; *at && *at != ' ';) {
            if (*at != '~') {
                line_to(&glyph, &pen, point_at(at));
                at += 2;
                continue;
            }
            PenPoint from = pen, control = point_at(at + 1);
            at += 3;
            PenPoint to = *at == '~' ? between(control, point_at(at + 1), 0.5) : point_at(at);
            at += *at == '~' ? 0 : 2;
            for (int i = 1; i <= CURVE_SEGMENTS; i++) {
                double share = (double)i / CURVE_SEGMENTS;
                line_to(&glyph, &pen, between(between(from, control, share), between(control, to, share), share));
            }
        }
    }
    return glyph;
}

static double distance_to_strokes(const Glyph *glyph, PenPoint point)
{
    double least = INFINITY;
    for (size_t i = 0; i < glyph->count; i++) {
        PenPoint from = glyph->segments[i][0], to = glyph->segments[i][1];
        double dx = to.x - from.x, dy = to.y - from.y, square = dx * dx + dy * dy;
        double along = square > 0 ? ((point.x - from.x) * dx + (point.y - from.y) * dy) / square : 0;
        PenPoint nearest = between(from, to, CLAMP(along, 0, 1));
        double x = point.x - nearest.x, y = point.y - nearest.y;
        least = MIN(least, (x * x + y * y) / (square > 0 ? 1 : 2)); // A dot is wider than a line.
    }
    return sqrt(least);
}

void pixel_cover(Color *pixel, Color color, double coverage)
{
    double over = CLAMP(coverage, 0, 1) * color.alpha / UINT8_MAX, under = (1 - over) * pixel->alpha / UINT8_MAX;
    if (over == 0)
        return;
    double share = over / (over + under);
    *pixel = (Color){(uint8_t)(pixel->red + share * (color.red - pixel->red) + 0.5),
                     (uint8_t)(pixel->green + share * (color.green - pixel->green) + 0.5),
                     (uint8_t)(pixel->blue + share * (color.blue - pixel->blue) + 0.5),
                     (uint8_t)((over + under) * UINT8_MAX + 0.5)};
}

double stroke_font_width(const char *text, double size)
{
    double unit = size / CAPITAL_HEIGHT, width = 0;
    while (*text)
        width += round(take_glyph(&text).advance * unit);
    return MAX(width - LETTER_GAP * unit, 0);
}

void stroke_font_draw(const Image *image, const char *text, double x, double y, double size, Color ink)
{
    double unit = size / CAPITAL_HEIGHT, bottom = y + BASELINE * unit;
    int top_row = MAX((int)(bottom - GLYPH_SIDE * unit) - 1, 0), end_row = MIN((int)(bottom + unit) + 2, image->height);
    while (*text) {
        Glyph glyph = take_glyph(&text);
        double left = floor(x) + 0.5, right = left + glyph.advance * unit; // Stems are sharpest on pixel centres.
        for (int row = top_row; row < end_row; row++) {
            for (int column = MAX((int)(left - unit) - 1, 0); column < MIN((int)right, image->width); column++) {
                PenPoint point = {(column + 0.5 - left) / unit, (bottom - row - 0.5) / unit};
                pixel_cover(&image->pixels[(size_t)row * (size_t)image->width + (size_t)column], ink,
                            (PEN_RADIUS - distance_to_strokes(&glyph, point)) * unit + 0.5);
            }
        }
        x += round(glyph.advance * unit);
    }
}
