// The ZIP64 records, found as a reader finds them, at the offsets that the specification gives.
#include "formats/write/zip.h"

#include "tests/unit/support/check.h"

static uint64_t number_at(const uint8_t *at, int bytes)
{
    uint64_t number = 0;
    while (bytes--)
        number = number << 8 | at[bytes];
    return number;
}

// `tail` holds the end of a file of `size` bytes. Returns the central directory.
static const uint8_t *find_zip64_directory(const Buffer *tail, uint64_t size, uint64_t entry_count)
{
    const uint8_t *end = tail->data + tail->size, *locator = end - 22 - 20;
    assert_memory_equal(end - 22, "PK\5\6", 4);
    assert_int_equal(number_at(end - 22 + 10, 2), MIN(entry_count, 0xFFFF));
    assert_memory_equal(locator, "PK\6\7", 4);
    const uint8_t *record = end - (size - number_at(locator + 8, 8));
    assert_memory_equal(record, "PK\6\6", 4);
    assert_int_equal(number_at(record + 32, 8), entry_count);
    const uint8_t *directory = end - (size - number_at(record + 48, 8));
    assert_ptr_equal(directory + number_at(record + 40, 8), record);
    return directory;
}

TEST(sizes_and_offsets_past_4_gib_go_in_extra_fields)
{
    ZipWriter zip = {0};
    Buffer out = {0};
    assert_succeeds(zip_add_entry(&zip, "a", 5 * GIB, 0, &out, &err));
    uint64_t second_offset = out.size + 5 * GIB;
    assert_int_equal(number_at(out.data + 18, 8), UINT64_MAX);
    assert_int_equal(number_at(out.data + 31, 4), 16 << 16 | 1);
    assert_true(number_at(out.data + 35, 8) == 5 * GIB && number_at(out.data + 43, 8) == 5 * GIB);
    assert_succeeds(zip_add_entry(&zip, "b", 0, 0, &out, &err) && zip_finish(&zip, &out, &err));
    assert_int_equal(zip.size, out.size + 5 * GIB);

    const uint8_t *first = find_zip64_directory(&out, zip.size, 2), *second = first + 47 + number_at(first + 30, 2);
    assert_true(number_at(first + 42, 4) == 0 && number_at(first + 51, 8) == 5 * GIB);
    assert_memory_equal(second, "PK\1\2", 4);
    assert_int_equal(number_at(second + 42, 4), UINT32_MAX);
    assert_int_equal(number_at(second + 47, 4), 8 << 16 | 1);
    assert_int_equal(number_at(second + 51, 8), second_offset);
    buffer_free(&out);
    buffer_free(&zip.directory);
}

TEST(entries_past_65535_are_counted)
{
    ZipWriter zip = {0};
    Buffer out = {0};
    for (int i = 0; i < 70000; i++)
        assert_succeeds(zip_add_entry(&zip, "a", 0, 0, &out, &err));
    assert_succeeds(zip_finish(&zip, &out, &err));
    assert_memory_equal(find_zip64_directory(&out, out.size, 70000), "PK\1\2", 4);
    buffer_free(&out);
    buffer_free(&zip.directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_and_offsets_past_4_gib_go_in_extra_fields),
        cmocka_unit_test(entries_past_65535_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
