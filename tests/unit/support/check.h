// cmocka, and assertions for functions that report through an Error.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

// `call` passes `&err`, which the macro declares.
#define assert_succeeds(call)                                                                                          \
    do {                                                                                                               \
        Error err = {0};                                                                                               \
        if (!(call))                                                                                                   \
            fail_msg("%s: %s", #call, err.detail);                                                                     \
    } while (0)

#define assert_fails_with(call, expected_kind, words)                                                                  \
    do {                                                                                                               \
        Error err = {0};                                                                                               \
        assert_false(call);                                                                                            \
        if (err.kind != (expected_kind) || !strstr(err.detail, words))                                                 \
            fail_msg("%s gave error %d: %s", #call, err.kind, err.detail);                                             \
    } while (0)

// Runs `work` with its first allocation failing, then its second, and so on until it needs no more. It must report
// each failure and leak nothing; `work` frees what it made.
void assert_survives_each_failed_allocation(bool (*work)(void *context, Error *err), void *context);
