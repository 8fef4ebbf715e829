#include "render/legend.h"

#include <math.h>

#include "base/hash.h"
#include "render/stroke_font.h"
#include "tests/unit/support/check.h"

static Image clear_image(int width, int height)
{
    Image image = {.width = width, .height = height};
    assert_succeeds(image.pixels = mem_alloc_zeroed((size_t)width * (size_t)height, sizeof(Color), &err));
    return image;
}

TEST(letters_and_digits_all_differ_and_keep_to_their_width)
{
    const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,:-+_/|()[]^*=%'\x7F";
    enum { SIDE = 40, LEFT = 5, SIZE = 20 };
    Image drawn[sizeof characters - 1];
    for (size_t i = 0; i < COUNT_OF(drawn); i++) {
        const char text[] = {characters[i], '\0'};
        drawn[i] = clear_image(SIDE, SIDE);
        stroke_font_draw(&drawn[i], text, LEFT, 30, SIZE, (Color){255, 255, 255, 255});
        int right = 0;
        for (int pixel = 0; pixel < SIDE * SIDE; pixel++)
            right = drawn[i].pixels[pixel].alpha > 127 ? MAX(right, pixel % SIDE) : right;
        assert_float_equal(right, LEFT + stroke_font_width(text, SIZE), 2.5);
        for (size_t other = 0; other < i; other++)
            assert_memory_not_equal(drawn[i].pixels, drawn[other].pixels, sizeof(Color) * SIDE * SIDE);
    }
    for (size_t i = 0; i < COUNT_OF(drawn); i++)
        image_free(&drawn[i]);
}

// The ticks are the opaque pixels two rows below the bar.
TEST(ticks_stand_where_their_values_are)
{
    Image image = clear_image(640, 640);
    legend_draw(&(Legend){.colormap = COLORMAP_GRAY, .from = 5.5, .to = -0.5}, (ColorChoice){0}, &image);
    const Color *bar = image.pixels + 640 * 640 - 1;
    while (memcmp(bar, &(Color){0, 0, 0, 255}, sizeof *bar) != 0)
        bar--;
    int value = 5;
    for (const Color *at = bar; at < bar + 230; at++)
        if (at[2 * 640].alpha == 255)
            assert_float_equal(at->red, 255 * (5.5 - value--) / 6, 1.5);
    assert_int_equal(value, -1);
    image_free(&image);
}

TEST(any_range_and_title_stay_within_the_panel)
{
    for (uint64_t i = 0; i < 300; i++) {
        double size = pow(10, (double)(hash_mix(i, 0) % 350) - 320), from = size * ((double)(hash_mix(i, 1) % 21) - 10);
        double to = i % 3 ? from + size * pow(0.8, (double)(hash_mix(i, 2) % 200)) : -from;
        Legend legend = {.from = from, .to = to == from ? nextafter(from, INFINITY) : to};
        for (uint64_t byte = 0; i % 10 == 0 && byte < sizeof legend.title - 1; byte++)
            legend.title[byte] = (char)(1 + hash_mix(i, 3 + byte) % 255);
        Image image = clear_image(360, 120);
        legend_draw(&legend, (ColorChoice){0}, &image);
        assert_int_not_equal(image.pixels[100 * 360 + 300].alpha, 0);
        for (int row = 0; row < 120; row++)
            assert_int_equal(image.pixels[row * 360].alpha + image.pixels[row * 360 + 352].alpha, 0);
        image_free(&image);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_and_digits_all_differ_and_keep_to_their_width),
        cmocka_unit_test(ticks_stand_where_their_values_are),
        cmocka_unit_test(any_range_and_title_stay_within_the_panel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
