#include "render/legend.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "render/stroke_font.h"

// In pixels: the height of a capital, which is the unit of the lengths below.
enum { SMALLEST_TEXT = 7, LARGEST_TEXT = 100, TEXT_SIZES_IN_PICTURE = 64 };

#define BAR_WIDTH 22
#define MARGIN 1.4
#define PADDING 1.4
// From the panel's top.
#define TITLE_BASELINE 2.0
#define BAR_TOP 2.8
#define BAR_BOTTOM 3.8
#define TICK_BOTTOM 4.2
#define LABEL_BASELINE 5.6
#define PANEL_HEIGHT 6.5
enum { MOST_STEPS = 7, LABEL_BYTES = 24 };

typedef struct PixelBox {
    int left, top, right, bottom; // The last two are just outside it.
} PixelBox;

typedef struct LegendTicks {
    size_t count;
    double shares[MOST_STEPS + 2], widths[MOST_STEPS + 2]; // The labels'.
    char labels[MOST_STEPS + 2][LABEL_BYTES];
} LegendTicks;

double legend_round_step(double least)
{
    double power = pow(10, floor(log10(least))), digits = least / power * (1 - 1e-9);
    return power * (digits <= 1 ? 1 : digits <= 2 ? 2 : digits <= 5 ? 5 : 10);
}

// Returns the label's width.
static double add_tick(LegendTicks *ticks, const Legend *legend, double value, int digits, double size)
{
    assert(ticks->count < COUNT_OF(ticks->shares));
    char *label = ticks->labels[ticks->count];
    snprintf(label, LABEL_BYTES, "%.*g", digits, value + 0.0); // Adding zero turns -0 into 0.
    ticks->shares[ticks->count] = (value - legend->from) / (legend->to - legend->from);
    return ticks->widths[ticks->count++] = stroke_font_width(label, size) / size;
}

// The finest round steps whose labels stand apart, or else the two ends.
static LegendTicks choose_ticks(const Legend *legend, double size)
{
    double low = MIN(legend->from, legend->to), high = MAX(legend->from, legend->to), span = high - low;
    double largest = MAX(fabs(low), fabs(high));
    int digits = (int)CLAMP(log10(largest / span) + 3, 6, 15);
    LegendTicks ticks = {0};
    for (double step = legend_round_step(span / MOST_STEPS); step < span && step > 1e-12 * largest;
         step = legend_round_step(1.5 * step)) {
        double widest = 0;
        for (int64_t i = (int64_t)ceil(low / step - 1e-6); (double)i <= high / step + 1e-6; i++)
            widest = fmax(widest, add_tick(&ticks, legend, (double)i * step, digits, size));
        if (ticks.count >= 2 && widest + PADDING <= BAR_WIDTH * step / span)
            return ticks;
        ticks.count = 0;
    }
    add_tick(&ticks, legend, low, digits, size);
    add_tick(&ticks, legend, high, digits, size);
    return ticks;
}

static void fill_box(const Image *image, PixelBox box, double corner_radius, Color color)
{
    for (int y = box.top; y < box.bottom; y++) {
        for (int x = box.left; x < box.right; x++) {
            double dx = MAX(corner_radius - MIN(x + 0.5 - box.left, box.right - x - 0.5), 0);
            double dy = MAX(corner_radius - MIN(y + 0.5 - box.top, box.bottom - y - 0.5), 0);
            pixel_cover(&image->pixels[(size_t)y * (size_t)image->width + (size_t)x], color,
                        dx > 0 && dy > 0 ? corner_radius + 0.5 - sqrt(dx * dx + dy * dy) : 1);
        }
    }
}

// A long one is set smaller, and then loses its end.
static void draw_title(const Image *image, const Legend *legend, PixelBox bar, double y, double size, Color ink)
{
    char title[sizeof legend->title];
    size_t length = strlen(strcpy(title, legend->title));
    double room = bar.right - bar.left;
    size = CLAMP(0.96 * size * room / MAX(stroke_font_width(title, size), 1), MAX(0.7 * size, SMALLEST_TEXT), size);
    while (stroke_font_width(title, size) > room + 1)
        title[--length] = '\0';
    stroke_font_draw(image, title, bar.left, y, size, ink);
}

void legend_draw(const Legend *legend, ColorChoice background, const Image *image)
{
    int size = CLAMP(MIN(image->height, image->width) / TEXT_SIZES_IN_PICTURE, SMALLEST_TEXT, LARGEST_TEXT);
    LegendTicks ticks = choose_ticks(legend, size);
    // A label may overhang the bar's end.
    double overhang = 0;
    for (size_t i = 0; i < ticks.count; i++)
        overhang = fmax(overhang, ticks.widths[i] / 2 - BAR_WIDTH * MIN(ticks.shares[i], 1 - ticks.shares[i]));
    int margin = (int)(MARGIN * size), padding = (int)(MAX(PADDING, overhang + PADDING / 2) * size);
    PixelBox panel = {.right = image->width - margin, .bottom = image->height - margin};
    panel.left = panel.right - BAR_WIDTH * size - 2 * padding;
    panel.top = panel.bottom - (int)(PANEL_HEIGHT * size);
    if (!image->pixels || panel.left < margin || panel.top < image->height / 2)
        return;

    Color behind = background.color;
    bool is_light = background.given && (behind.alpha < 128 || behind.red + 2 * behind.green + behind.blue > 4 * 140);
    Color ink = is_light ? (Color){28, 32, 38, 255} : (Color){240, 243, 247, 255};
    fill_box(image, panel, 0.6 * size, is_light ? (Color){255, 255, 255, 215} : (Color){14, 17, 22, 180});
    PixelBox bar = {panel.left + padding, panel.top + (int)(BAR_TOP * size), panel.right - padding,
                    panel.top + (int)(BAR_BOTTOM * size)};
    int line = MAX(size / 10, 1);
    fill_box(image, (PixelBox){bar.left - line, bar.top - line, bar.right + line, bar.bottom + line}, 0,
             (Color){ink.red, ink.green, ink.blue, 70});
    for (int x = bar.left; x < bar.right; x++)
        fill_box(image, (PixelBox){x, bar.top, x + 1, bar.bottom}, 0,
                 colormap_at(legend->colormap, (double)(x - bar.left) / (bar.right - 1 - bar.left)));
    draw_title(image, legend, bar, panel.top + (int)(TITLE_BASELINE * size) - 0.5, size, ink);
    for (size_t i = 0; i < ticks.count; i++) {
        int x = bar.left + (int)lround(ticks.shares[i] * (bar.right - bar.left - line));
        fill_box(image, (PixelBox){x, bar.bottom, x + line, panel.top + (int)(TICK_BOTTOM * size)}, 0, ink);
        stroke_font_draw(image, ticks.labels[i], x + 0.5 * line - ticks.widths[i] * size / 2,
                         panel.top + (int)(LABEL_BASELINE * size) - 0.5, size, ink);
    }
}
