#include "base/team.h"

#include <omp.h>
#include <stdatomic.h>

#include "base/clock.h"

// Long enough to bridge two loops, or the end of another thread's step.
#define SPIN_SECONDS 100e-6

typedef struct Assignment {
    TeamWork *work;
    void *context;
} Assignment;

// A count that threads wait on.
typedef struct Counter {
    atomic_uint value;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} Counter;

typedef struct StandingTeam {
    _Atomic(const Assignment *) assignment; // NULL once the leader has found no more to do.
    atomic_bool dismissed;
    Counter rounds;  // It rises with each assignment, and with the dismissal.
    Counter helpers; // The threads that may be using the assignment.
} StandingTeam;

static _Thread_local StandingTeam *standing_team;

static void counter_wake(Counter *counter)
{
    pthread_mutex_lock(&counter->lock); // Whoever has seen the old value is now waiting.
    pthread_mutex_unlock(&counter->lock);
    pthread_cond_broadcast(&counter->changed);
}

// Waits until the count equals `value` or, if not `equal`, differs from it.
static void counter_await(Counter *counter, unsigned value, bool equal)
{
    for (double until = clock_now() + SPIN_SECONDS; clock_now() < until;) {
        if ((counter->value == value) == equal)
            return;
    }
    pthread_mutex_lock(&counter->lock);
    while ((counter->value == value) != equal)
        pthread_cond_wait(&counter->changed, &counter->lock);
    pthread_mutex_unlock(&counter->lock);
}

static void start_round(StandingTeam *team)
{
    team->rounds.value++;
    counter_wake(&team->rounds);
}

static void follow(StandingTeam *team, int worker)
{
    for (unsigned round = 0; !team->dismissed;) {
        counter_await(&team->rounds, round, false);
        round = team->rounds.value;
        team->helpers.value++; // First, so that the leader either waits for this thread or has withdrawn the work.
        const Assignment *assignment = team->assignment;
        if (assignment)
            assignment->work(assignment->context, worker);
        if (--team->helpers.value == 0)
            counter_wake(&team->helpers);
    }
}

void team_stand_by(int threads, void (*lead)(void *context), void *context)
{
    StandingTeam team = {.rounds = {0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
                         .helpers = {0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}};
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() > 0) {
        follow(&team, omp_get_thread_num());
    } else {
        standing_team = &team;
        lead(context);
        standing_team = NULL;
        team.dismissed = true;
        start_round(&team);
    }
}

static void run_standing(StandingTeam *team, Assignment assignment)
{
    team->assignment = &assignment;
    start_round(team);
    assignment.work(assignment.context, 0);
    team->assignment = NULL;
    counter_await(&team->helpers, 0, true);
}

void team_run(int threads, TeamWork *work, void *context)
{
    if (threads == 1) {
        work(context, 0);
    } else if (standing_team) {
        run_standing(standing_team, (Assignment){work, context});
    } else {
#pragma omp parallel num_threads(threads)
        work(context, omp_get_thread_num());
    }
}

int team_processors(void)
{
    return omp_get_num_procs();
}
