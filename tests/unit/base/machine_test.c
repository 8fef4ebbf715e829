#include <unistd.h>

#include "base/machine.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/scratch.h"

// `files` holds pairs of a path and its text, then NULL.
static Machine limits_with(const char *const *files)
{
    Scratch root = scratch_create();
    for (; *files; files += 2)
        scratch_write(&root, files[0], files[1]);
    Machine machine = machine_limits_under(root.path);
    scratch_remove(&root);
    return machine;
}

TEST(version_2_takes_the_tightest_enclosing_group)
{
    Machine machine = limits_with((const char *[]){"proc/self/cgroup", "0::/outer/inner\n",               //
                                                   "sys/fs/cgroup/outer/memory.max", "1048576\n",         //
                                                   "sys/fs/cgroup/outer/cpu.max", "max 100000\n",         //
                                                   "sys/fs/cgroup/outer/inner/memory.max", "2097152\n",   //
                                                   "sys/fs/cgroup/outer/inner/cpu.max", "50000 100000\n", //
                                                   NULL});
    assert_int_equal(machine.memory, MIB);
    assert_int_equal(machine.cores, 1);
}

TEST(version_1_finds_a_container_s_group_at_the_top)
{
    Machine machine =
        limits_with((const char *[]){"proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n", //
                                     "sys/fs/cgroup/memory/memory.limit_in_bytes", "3145728\n",               //
                                     "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n",                //
                                     "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n",               //
                                     NULL});
    assert_int_equal(machine.memory, 3 * MIB);
    assert_int_equal(machine.cores, 1);
}

TEST(unlimited_groups_leave_the_whole_machine)
{
    Machine machine =
        limits_with((const char *[]){"proc/self/cgroup", "4:memory:/\n1:cpu:/\n0::/\n",                     //
                                     "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n", //
                                     "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",                          //
                                     "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n",                     //
                                     "sys/fs/cgroup/memory.max", "max\n",                                   //
                                     NULL});
    assert_int_equal(machine.memory, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    assert_int_equal(machine.cores, limits_with((const char *[]){NULL}).cores);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_enclosing_group),
        cmocka_unit_test(version_1_finds_a_container_s_group_at_the_top),
        cmocka_unit_test(unlimited_groups_leave_the_whole_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
