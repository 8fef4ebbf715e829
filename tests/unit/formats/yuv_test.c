#include "formats/write/yuv.h"

#include "base/hash.h"
#include "tests/unit/support/check.h"

enum { WIDEST = 36, HIGHEST = 4 };

static Color pixel_at(const Image *image, int x, int y)
{
    return image->pixels[MIN(y, image->height - 1) * image->width + MIN(x, image->width - 1)];
}

// The coefficients for full-range R'G'B', as they are usually printed.
static double component(int which, Color color, bool over_white)
{
    static const double rows[3][4] = {
        {0.18259, 0.61423, 0.06201, 16}, {-0.10064, -0.33857, 0.43922, 128}, {0.43922, -0.39894, -0.04027, 128}};
    double alpha = over_white ? color.alpha / 255.0 : 1, sum = rows[which][3];
    for (int i = 0; i < 3; i++)
        sum += rows[which][i] * (alpha * (uint8_t[]){color.red, color.green, color.blue}[i] + (1 - alpha) * 255);
    return sum;
}

static void check_planes(const Image *image, YuvLayout layout, const uint8_t *at)
{
    for (int plane = 0; plane < 3; plane++) {
        int step = plane ? 2 : 1;
        for (int y = 0; y < layout.height; y += step) {
            for (int x = 0; x < layout.width; x += step) {
                double sum = 0;
                for (int i = 0; i < step * step; i++)
                    sum += component(plane, pixel_at(image, x + i % 2, y + i / 2), !layout.has_alpha);
                assert_true(fabs(*at++ - sum / (step * step)) < 0.51);
            }
        }
    }
    for (int i = 0; layout.has_alpha && i < layout.width * layout.height; i++)
        assert_int_equal(*at++, pixel_at(image, i % layout.width, i / layout.width).alpha);
}

TEST(every_sample_is_bt709s_at_any_size)
{
    Random random = {.seed = 1};
    Color pixels[WIDEST * HIGHEST];
    for (size_t i = 0; i < sizeof pixels; i++)
        ((uint8_t *)pixels)[i] = (uint8_t)random_between(&random, 0, 255.9);
    for (int trial = 0; trial < 2 * WIDEST * HIGHEST; trial++) {
        Image image = {1 + trial / 2 % WIDEST, 1 + trial / 2 / WIDEST, pixels, .transparent = true};
        YuvLayout layout = trial % 2 ? (YuvLayout){image.width, image.height, true}
                                     : (YuvLayout){roundup(image.width, 2), roundup(image.height, 2), false};
        uint8_t *planes;
        assert_succeeds((planes = mem_alloc(yuv_bytes(layout), 1, &err)));
        SIMD(yuv_from_image)(&image, layout, planes);
        check_planes(&image, layout, planes);
        mem_free(planes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_sample_is_bt709s_at_any_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
