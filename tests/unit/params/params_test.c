#include "params/params.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "tests/unit/support/check.h"

static cJSON *parse(const char *text, Error *err)
{
    return json_parse((Bytes){(const uint8_t *)text, strlen(text)}, err);
}

TEST(json_that_cjson_would_take_silently_is_refused_by_cause)
{
    assert_fails_with(parse("{\"a\": 1} x", &err), ERROR_INVALID, "more text at line 1, column 10");
    assert_fails_with(parse("{\"a\": 1,\n \"b\": }", &err), ERROR_INVALID, "line 2");
    assert_fails_with(parse("{\"a\": {\"b\": 1, \"c\": 2, \"b\": 3}}", &err), ERROR_INVALID, "\"b\" appears twice");
    assert_fails_with(parse("[1e999]", &err), ERROR_INVALID, "too large");
    assert_fails_with(parse("\"a\\u0000b\"", &err), ERROR_INVALID, "NUL");
    assert_fails_with(parse("\"\xC0\xAF\"", &err), ERROR_INVALID, "UTF-8");
    char deep[10001] = "";
    assert_fails_with(parse(memset(deep, '[', 10000), &err), ERROR_TOO_LARGE, "nesting limit");
    cJSON *json;
    assert_succeeds(json = parse("\xEF\xBB\xBF[\"\\\\u0000 [[\"]\r\n", &err));
    cJSON_Delete(json);
}

static void assert_reads_back(double number)
{
    cJSON *list = json_vec3(vec3(number, 1, 0.1)), *back = NULL;
    Buffer text = {0};
    assert_succeeds(json_print(list, &text, &err) && (back = json_parse(buffer_bytes(&text), &err)));
    assert_true(back->child->valuedouble == number);
    assert_non_null(strstr((char *)text.data, ",1,0.1]"));
    char brief[64];
    snprintf(brief, sizeof brief, "[%.15g,1,0.1]", number);
    if (strtod(brief + 1, NULL) == number)
        assert_string_equal((const char *)text.data, brief);
    cJSON_Delete(list);
    cJSON_Delete(back);
    buffer_free(&text);
}

TEST(every_double_reads_back_unchanged)
{
    Random random = {.seed = 1};
    for (int round = 0; round < 30000; round++) {
        double scale = pow(10, round % 25 - 7), decimal = floor(random_between(&random, -1e4, 1e4)) / scale;
        const double numbers[] = {scale, decimal, random_between(&random, -scale, scale)};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            assert_reads_back(numbers[i]);
            // Next to a short decimal, cJSON alone would print that decimal.
            assert_reads_back(nextafter(numbers[i], round % 2 ? INFINITY : -INFINITY));
        }
    }
}

TEST(json_prints_as_it_was_read)
{
    const char *given = "{\"a\\\"\\n\":[[],{},null,true,false,-0.5,1e+300],\"\":\"\\u0001\\u0002é\\\\\"}";
    cJSON *json = NULL;
    Buffer text = {0};
    assert_succeeds((json = json_parse((Bytes){(const uint8_t *)given, strlen(given)}, &err)) &&
                    json_print(json, &text, &err));
    assert_string_equal((const char *)text.data, given);
    assert_int_equal(text.size, strlen(given));
    cJSON_Delete(json);
    buffer_free(&text);
}

typedef struct Example {
    int64_t count;
    double surface_level;
    Vec3 size;
    ColorChoice color;
    int mode;
    bool closed;
} Example;

static const Param rows[] = {
    PARAM_INT(Example, count, .min = 1, .max = UINT32_MAX, .initial = 4),
    PARAM_FLOAT(Example, surface_level, .min = 0, .max = 1, .automatic = true),
    PARAM_VECTOR(Example, size, .min = 1, .max = 9, .whole = true, .uniform = true, .initial_vector = {{1, 2, 3}}),
    PARAM_COLOR(Example, color, .help = ""),
    PARAM_CHOICE(Example, mode, .choices = (const char *const[]){"points", "balls", NULL}, .initial = 1),
    PARAM_BOOL(Example, closed, .help = ""),
};
static const ParamTable table = PARAM_TABLE(Example, rows);

// Reads one parameter as typed in a query, and prints what it became.
static bool typed(const char *name, const char *text, char printed[64], Error *err)
{
    ParamGroup group = {&table, &(Example){0}};
    cJSON *object = cJSON_CreateObject();
    bool valid = params_add_text(&group, 1, name, text, object, err) && params_read(&group, 1, object, "", err);
    cJSON *filled = valid ? params_json(&group, 1) : NULL;
    bool read = filled && cJSON_PrintPreallocated(json_get(filled, name), printed, 64, false);
    cJSON_Delete(object);
    cJSON_Delete(filled);
    return read;
}

TEST(values_are_read_as_people_type_them)
{
    static const char *const cases[][3] = {
        {"count", "4294967295", "4294967295"},
        {"count", "1e3", "1000"},
        {"surface_level", "1/64", "0.015625"},
        {"surface_level", ".5", "0.5"},
        {"size", "7", "[7,7,7]"},
        {"size", "4, 5, 6", "[4,5,6]"},
        {"size", "[4,5,6]", "[4,5,6]"},
        {"color", "F80", "\"#ff8800\""},
        {"color", "1,0,0.2", "\"#ff0033\""},
        {"color", "White", "\"#ffffff\""},
        {"color", "000000", "\"#000000\""},
        {"mode", "POINTS", "\"points\""},
        {"closed", "True", "true"},
        {"closed", "", "true"},
        {"closed", "0", "false"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char printed[64];
        assert_succeeds(typed(cases[i][0], cases[i][1], printed, &err));
        assert_string_equal(printed, cases[i][2]);
    }
}

TEST(a_wrong_value_is_told_what_would_be_right)
{
    static const char *const cases[][3] = {
        {"count", "4294967296", "from 1 to 4294967295, not 4294967296"},
        {"count", "2.5", "whole number"},
        {"surface_level", "nan", "a number from 0 to 1, not \"nan\""},
        {"surface_level", "0,5", "not \"0,5\""},
        {"size", "4,5", "one or three whole numbers"},
        {"size", "[4,5", "malformed"},
        {"color", "#12345", "a colour such as"},
        {"mode", "lines", "one of points, balls"},
        {"closed", "maybe", "true or false"},
        {"surfaceLevel", "1", "did you mean \"surface_level\""},
        {"level", "1", "did you mean \"surface_level\""},
        {"xyzzy", "1", "the names here are count, surface_level, size"},
        {"colour", "red", "did you mean \"color\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails_with(typed(cases[i][0], cases[i][1], (char[64]){0}, &err), ERROR_INVALID, cases[i][2]);
}

TEST(users_text_cannot_break_a_message)
{
    Error err;
    char long_name[2000] = "";
    for (size_t i = 0; i + 3 < sizeof long_name; i += 3)
        memcpy(long_name + i, i ? "€" : "a\r\n", 4);
    assert_false(typed(long_name, "1", (char[64]){0}, &err));
    assert_true(text_is_utf8(err.detail, strlen(err.detail)) && text_is_utf8(err.param, strlen(err.param)));
    assert_null(strpbrk(err.detail, "\r\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_that_cjson_would_take_silently_is_refused_by_cause),
        cmocka_unit_test(every_double_reads_back_unchanged),
        cmocka_unit_test(json_prints_as_it_was_read),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(a_wrong_value_is_told_what_would_be_right),
        cmocka_unit_test(users_text_cannot_break_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
