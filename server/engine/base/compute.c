#include "base/compute.h"

#include <math.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/context.h"
#include "base/team.h"

// Seconds. A turn is the least that a team keeps the cores from work of its own class.
#define TURN 0.005
// Batch work that has waited this long gets a short turn even while live work waits.
#define BATCH_WAIT 0.012
#define BATCH_SHORT_TURN 0.002
// How much computing counts against a batch task; beyond it, tasks simply alternate.
#define SENIORITY 0.05
// Live work comes in several loops, with messages to send between them. Batch work stays out of such gaps.
#define LIVE_GAP 0.002
// How long a waiting loop lets a team finish its steps once its turn is over, before it takes the cores regardless.
#define OVERRUN 0.01
// How often a task that waits for something else looks at whether it has been cancelled.
#define CANCEL_POLL 0.02

typedef struct Loop {
    StepFunction *function;
    void *context;
    size_t count;
    Context *owner;
    Task *task;
    atomic_size_t next;
    atomic_bool failed;
    Error *err;

    double queued_at, seniority; // The latter is what its task had computed by then.
    double rank;                 // Among the waiting loops, the lowest goes next.
    struct Loop *next_waiting;
    pthread_cond_t called;
    double turn_start, kept_until; // Nothing can take the cores before `kept_until`.
} Loop;

static _Thread_local Task *current_task;
static _Thread_local const Loop *team_loop; // The loop whose team this thread is in; NULL outside a step.

void compute_set_threads(int threads)
{
    context_current()->scheduler.team_size = threads;
}

int compute_threads(void)
{
    int team_size = context_current()->scheduler.team_size;
    return team_size ? team_size : team_processors();
}

int compute_workers(void)
{
    return team_loop ? 1 : compute_threads();
}

// From Linux 6.12 a thread that wakes displaces one that has asked for longer slices, rather than waiting for the next
// tick. The share of the processor stays as it was, and older kernels ignore the request.
void compute_in_background(void)
{
    struct { // The first version of sched_attr, which glibc 2.36 does not declare.
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.slice_ns = 50000000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Task *task_switch(Task *task)
{
    Task *previous = current_task;
    current_task = task;
    return previous;
}

// When the cores are no longer wanted by live work, or by a task that has computed little. Others can share them.
static double urgent_work_ends(const Scheduler *cores)
{
    const Loop *holder = cores->holder;
    if (holder && holder->task->live)
        return INFINITY;
    return fmax(cores->live_ended + LIVE_GAP, holder ? holder->turn_start + SENIORITY - holder->seniority : 0);
}

// A step that has lost the cores stands aside, but no longer than it would have waited for a turn.
static void stand_aside(Scheduler *cores)
{
    double give_up = clock_now() + 2 * BATCH_WAIT;
    pthread_mutex_lock(&cores->lock);
    for (double until; (until = fmin(urgent_work_ends(cores), give_up)) > clock_now();)
        clock_wait_until(&cores->turn_ended, &cores->lock, until);
    pthread_mutex_unlock(&cores->lock);
}

static bool task_is_alive(Error *err)
{
    const Task *task = current_task;
    if (task && task->canceled)
        return error_set(err, ERROR_CANCELED, "the work was canceled");
    if (task && task->deadline > 0 && clock_now() > task->deadline)
        return error_set(err, ERROR_TIMEOUT, "the work ran past the time limit for one job");
    return true;
}

bool task_continue(Error *err)
{
    if (team_loop && team_loop->owner->scheduler.holder != team_loop)
        stand_aside(&team_loop->owner->scheduler);
    return task_is_alive(err);
}

bool task_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double until, Error *err)
{
    clock_wait_until(condition, lock, MIN(until, clock_now() + CANCEL_POLL));
    return task_is_alive(err);
}

// When a waiting loop may start, as things stand. Live work does not wait for a batch team to finish its steps.
static double turn_due(const Loop *loop)
{
    const Scheduler *cores = &loop->owner->scheduler;
    const Loop *holder = cores->holder;
    if (cores->waiting != loop)
        return INFINITY;
    if (holder && loop->task->live && !holder->task->live)
        return holder->kept_until;
    if (holder)
        return fmax(holder->turn_start + (holder->task->live ? 2 * BATCH_WAIT : TURN), loop->queued_at) + OVERRUN;
    return loop->task->live ? 0 : MIN(loop->rank, cores->live_ended + LIVE_GAP);
}

static void call_next(const Scheduler *cores)
{
    if (cores->waiting)
        pthread_cond_signal(&cores->waiting->called);
}

static void join_queue(Loop *loop)
{
    Scheduler *cores = &loop->owner->scheduler;
    const Task *task = loop->task;
    loop->queued_at = clock_now();
    loop->seniority = task->computed;
    loop->rank = loop->queued_at + (task->live ? 0 : BATCH_WAIT * (1 + MIN(task->computed / SENIORITY, 1)));
    Loop **place = &cores->waiting;
    while (*place && (*place)->rank <= loop->rank)
        place = &(*place)->next_waiting;
    loop->next_waiting = *place;
    *place = loop;
    cores->waiting_count++;
    cores->live_waiting_count += task->live;
}

static void turn_take(Loop *loop)
{
    Scheduler *cores = &loop->owner->scheduler;
    pthread_mutex_lock(&cores->lock);
    join_queue(loop);
    for (double due; (due = turn_due(loop)) > (loop->turn_start = clock_now());) {
        if (isinf(due))
            pthread_cond_wait(&loop->called, &cores->lock);
        else
            clock_wait_until(&loop->called, &cores->lock, due);
    }
    cores->waiting = loop->next_waiting;
    cores->waiting_count--;
    cores->live_waiting_count -= loop->task->live;
    loop->kept_until = loop->turn_start + (cores->live_waiting_count ? BATCH_SHORT_TURN : 0);
    cores->holder = loop;
    call_next(cores);
    pthread_mutex_unlock(&cores->lock);
}

static void turn_give(Loop *loop)
{
    Scheduler *cores = &loop->owner->scheduler;
    pthread_mutex_lock(&cores->lock);
    double now = clock_now();
    loop->task->computed += now - loop->turn_start;
    if (loop->task->live)
        cores->live_ended = now;
    pthread_cond_broadcast(&cores->turn_ended);
    if (cores->holder == loop)
        cores->holder = NULL;
    call_next(cores);
    pthread_mutex_unlock(&cores->lock);
}

static bool turn_is_over(const Loop *loop)
{
    const Scheduler *cores = &loop->owner->scheduler;
    if (cores->holder != loop || !cores->waiting_count)
        return cores->holder != loop;
    double now = clock_now();
    if (loop->task->live)
        return now - loop->turn_start > (cores->live_waiting_count ? TURN : 2 * BATCH_WAIT);
    return now >= loop->kept_until && (cores->live_waiting_count || now - loop->turn_start > TURN);
}

// Runs at least one step, so that every turn makes progress.
static void run_steps(Loop *loop, int worker)
{
    Task *outer_task = task_switch(loop->task);
    Error err;
    for (size_t index; !loop->failed && (index = loop->next++) < loop->count;) {
        bool done = task_continue(&err) && loop->function(loop->context, (Step){index, worker, &err});
        if (!done && !atomic_exchange(&loop->failed, true))
            *loop->err = err;
        if (loop == team_loop && turn_is_over(loop))
            break;
    }
    task_switch(outer_task);
}

static void join_turn(void *context, int worker)
{
    Loop *loop = context;
    context_switch(loop->owner); // A team serves the one thread that started it, so this needs no undoing.
    team_loop = loop;
    run_steps(loop, worker);
    team_loop = NULL;
}

static void run_turn(Loop *loop)
{
    turn_take(loop);
    // The whole team or none of it: libgomp ends and restarts threads when a team's size changes.
    team_run(loop->count > 1 ? compute_threads() : 1, join_turn, loop);
    turn_give(loop);
}

bool parallel_for(size_t count, StepFunction *function, void *context, Error *err)
{
    Task unnamed = {0};
    Loop loop = {
        .function = function, .context = context, .count = count, .err = err, .called = PTHREAD_COND_INITIALIZER};
    loop.owner = context_current();
    loop.task = current_task ? current_task : &unnamed;
    if (team_loop)
        run_steps(&loop, 0);
    while (!loop.failed && loop.next < count)
        run_turn(&loop);
    pthread_cond_destroy(&loop.called);
    return !loop.failed;
}
