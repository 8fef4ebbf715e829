#include "tests/unit/support/check.h"

void assert_survives_each_failed_allocation(bool (*work)(void *context, Error *err), void *context)
{
    size_t before = mem_in_use();
    for (long allowed = 0;; allowed++) {
        Error err = {0};
        mem_fail_after(allowed);
        bool succeeded = work(context, &err);
        bool delivered = mem_fail_after(-1) < 0;
        assert_int_equal(mem_in_use(), before);
        assert_int_equal(succeeded, !delivered);
        if (succeeded) {
            assert_true(allowed > 0); // Work that allocates nothing would prove nothing.
            return;
        }
        assert_int_equal(err.kind, ERROR_NO_MEMORY);
    }
}
