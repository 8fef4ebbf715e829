#include "base/arena.h"
#include "base/buffer.h"
#include "tests/unit/support/check.h"

TEST(the_limit_and_overflow_refuse_and_leave_nothing_counted)
{
    size_t before = mem_in_use();
    assert_fails_with(mem_alloc(SIZE_MAX / 2, 4, &err), ERROR_NO_MEMORY, "out of memory");
    mem_set_limit(before + 3 * MIB);
    void *block;
    assert_succeeds(block = mem_alloc(2, MIB, &err));
    assert_int_equal((uintptr_t)block % 64, 0);
    assert_fails_with(mem_alloc(2, MIB, &err), ERROR_NO_MEMORY, "2.0 MiB");
    mem_free(block);
    assert_int_equal(mem_in_use(), before);
    mem_set_limit(SIZE_MAX);
}

TEST(a_reused_large_block_can_still_be_had_zeroed)
{
    uint8_t *block;
    assert_succeeds(block = mem_alloc(1, MIB, &err));
    mem_free(memset(block, 0xFF, MIB));
    assert_succeeds(block = mem_alloc_zeroed(1, MIB, &err));
    assert_null(memchr(block, 0xFF, MIB));
    mem_free(block);
}

static void skip_if_sanitized(void)
{
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
    skip(); // Sanitizers get every block from malloc.
#endif
#endif
}

TEST(a_large_block_of_any_size_is_reused)
{
    skip_if_sanitized();
    for (size_t size = 128 * KIB; size < 20 * MIB; size += size / 5) {
        uint8_t *block;
        mem_trim();
        assert_succeeds(block = mem_alloc(size, 1, &err));
        block[0] = 77; // A fresh mapping is all zeros, even at the same address.
        mem_free(block);
        assert_succeeds(block = mem_alloc(size, 1, &err));
        assert_int_equal(block[0], 77);
        mem_free(block);
    }
}

// Holds blocks of one size at once, and returns how many had been used before.
static int reused_in_stage(int count, size_t size)
{
    uint8_t *blocks[8];
    int reused = 0;
    for (int i = 0; i < count; i++) {
        assert_succeeds(blocks[i] = mem_alloc(size, 1, &err));
        reused += blocks[i][0] == 77;
        blocks[i][0] = 77;
    }
    while (count--)
        mem_free(blocks[count]);
    return reused;
}

TEST(a_repeated_job_reuses_the_blocks_of_each_stage_within_bounds)
{
    skip_if_sanitized();
    mem_trim();
    for (int round = 0; round < 3; round++) {
        assert_int_equal(reused_in_stage(8, 9 * MIB), round ? 8 : 0);
        assert_int_equal(reused_in_stage(2, 100 * MIB), round ? 2 : 0);
    }
    assert_int_equal(reused_in_stage(5, 40 * MIB), 0);
    assert_int_equal(reused_in_stage(8, 9 * MIB), 0);
}

static bool grow_things(void *context, Error *err)
{
    (void)context;
    Buffer buffer = {0};
    Arena arena = {0};
    bool grown = true;
    for (int i = 0; i < 3000 && grown; i++) {
        int *number = arena_alloc(&arena, (size_t)i % 50 + 1, sizeof(int), err);
        grown = number && buffer_print(&buffer, err, "%04d", *number = i);
    }
    if (grown) {
        assert_int_equal(buffer.size, 12000);
        assert_string_equal((const char *)buffer.data + 11992, "29982999");
    }
    buffer_free(&buffer);
    arena_free(&arena);
    return grown;
}

TEST(buffers_and_arenas_keep_their_content_as_they_grow)
{
    assert_survives_each_failed_allocation(grow_things, NULL);
}

TEST(a_block_lasts_until_its_last_holder_frees_it)
{
    size_t before = mem_in_use();
    void *block;
    assert_succeeds(block = mem_alloc(100, 1, &err));
    mem_free(mem_retain(block));
    assert_int_equal(mem_in_use(), before + 100);
    mem_free(block);
    assert_int_equal(mem_in_use(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_and_overflow_refuse_and_leave_nothing_counted),
        cmocka_unit_test(a_reused_large_block_can_still_be_had_zeroed),
        cmocka_unit_test(a_large_block_of_any_size_is_reused),
        cmocka_unit_test(a_repeated_job_reuses_the_blocks_of_each_stage_within_bounds),
        cmocka_unit_test(buffers_and_arenas_keep_their_content_as_they_grow),
        cmocka_unit_test(a_block_lasts_until_its_last_holder_frees_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
