// Which jobs may start, and which must stop, given the times that have been measured.
#include "jobs/schedule.h"

#include "tests/unit/support/check.h"

static const JobPart still = {.job = "a", .weight = 4000, .job_frames = 1};
static const JobPart other_still = {.job = "b", .weight = 8000, .job_frames = 1};
static const JobPart film = {.job = "c", .weight = 9000, .job_frames = 1000};

TEST(two_different_jobs_run_in_order_for_any_time)
{
    RunningPart running[] = {{&still, 1, 0}, {&film, 1e6, 1}};
    ClaimFilter filter = schedule_filter(running, 1);
    assert_false(filter.overtakes);
    assert_non_null(strstr(filter.excluded, " a "));
    assert_true(schedule_overrun(running, 0) == 0 && schedule_overrun(running, 1) == 0);
}

TEST(any_size_is_tried_once_the_running_jobs_have_proved_long)
{
    ClaimFilter early = schedule_filter((RunningPart[]){{&still, 60, 0}, {&other_still, 0.1, 0}}, 2);
    assert_true(early.overtakes && early.most_weight == 999);
    assert_true(!strstr(early.excluded, " 4000 ") && strstr(early.excluded, " 8000 "));

    ClaimFilter late = schedule_filter((RunningPart[]){{&still, 60, 0}, {&other_still, 40, 0}}, 2);
    assert_true(late.most_weight == INT64_MAX && late.most_seconds == 5 && !strstr(late.excluded, " 8000 "));
}

TEST(a_film_is_as_long_as_its_pace_says_over_all_its_parts)
{
    JobPart late_part = {.job = "d", .weight = 1, .job_frames = 800, .job_frames_done = 99, .job_seconds = 100};
    assert_true(schedule_filter((RunningPart[]){{&film, 10, 4}, {&late_part, 0, 0}}, 2).most_seconds == 100);
}

TEST(an_overtaker_stops_when_it_proves_long_and_is_not_tried_again_soon)
{
    RunningPart running[] = {{&still, 80, 0}, {&still, 80, 0}, {&other_still, 9, 0}, {&film, 0.4, 1}};
    assert_true(schedule_overrun(running, 2) == 0 && schedule_overrun(running, 3) == 0);
    running[3].seconds = 0.6;
    assert_true(schedule_overrun(running, 3) > 300);
    running[2].seconds = 11;
    assert_true(schedule_overrun(running, 2) > 4 * schedule_filter(running, 2).most_seconds);
    assert_true(schedule_overrun(running + 1, 1) == 0); // One of those ahead of it has ended.
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_different_jobs_run_in_order_for_any_time),
        cmocka_unit_test(any_size_is_tried_once_the_running_jobs_have_proved_long),
        cmocka_unit_test(a_film_is_as_long_as_its_pace_says_over_all_its_parts),
        cmocka_unit_test(an_overtaker_stops_when_it_proves_long_and_is_not_tried_again_soon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
