#include "base/compute.h"

#include <omp.h>
#include <pthread.h>

#include "base/clock.h"

// Seconds. A turn is the least that a team keeps the cores from work of its own class.
#define TURN 0.005
// Batch work that has waited this long gets a short turn even while live work waits.
#define BATCH_PATIENCE 0.008
#define BATCH_SHORT_TURN 0.002
// How much computing counts against a batch task; beyond it, tasks simply alternate.
#define SENIORITY 0.05

typedef struct Waiter {
    double rank; // The lowest goes next.
    pthread_cond_t granted;
    bool has_turn, live;
    struct Waiter *next;
} Waiter;

typedef struct Loop {
    StepFunction *function;
    void *context;
    size_t count;
    Task *task;
    double turn_start, kept_until; // No waiter can take the cores before `kept_until`.
    atomic_size_t next;
    atomic_bool failed;
    Error *err;
} Loop;

static struct {
    pthread_mutex_t lock;
    bool busy;
    Waiter *waiters; // By rank.
    atomic_int live_waiting, waiting;
} cores = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int team_size;
static _Thread_local Task *current_task;
static _Thread_local bool inside_step;

void compute_set_threads(int threads)
{
    team_size = threads;
}

int compute_threads(void)
{
    return team_size ? team_size : omp_get_num_procs();
}

int compute_workers(void)
{
    return inside_step ? 1 : compute_threads();
}

Task *task_switch(Task *task)
{
    Task *previous = current_task;
    current_task = task;
    return previous;
}

bool task_continue(Error *err)
{
    const Task *task = current_task;
    if (task && task->canceled)
        return error_set(err, ERROR_CANCELED, "the work was canceled");
    if (task && task->deadline > 0 && clock_now() > task->deadline)
        return error_set(err, ERROR_TIMEOUT, "the work ran past the time limit for one job");
    return true;
}

// Returns whether live work is still waiting, having been passed over.
static bool turn_take(const Task *task)
{
    pthread_mutex_lock(&cores.lock);
    if (cores.busy) {
        Waiter self = {.rank = clock_now(), .granted = PTHREAD_COND_INITIALIZER, .live = task->live};
        if (!task->live)
            self.rank += BATCH_PATIENCE * (1 + MIN(task->computed / SENIORITY, 1));
        Waiter **place = &cores.waiters;
        while (*place && (*place)->rank <= self.rank)
            place = &(*place)->next;
        self.next = *place;
        *place = &self;
        cores.waiting++;
        cores.live_waiting += self.live;
        while (!self.has_turn)
            pthread_cond_wait(&self.granted, &cores.lock);
        pthread_cond_destroy(&self.granted);
    }
    cores.busy = true;
    bool passed_over = cores.live_waiting > 0;
    pthread_mutex_unlock(&cores.lock);
    return passed_over;
}

static void turn_give(void)
{
    pthread_mutex_lock(&cores.lock);
    Waiter *next = cores.waiters;
    cores.busy = next != NULL;
    if (next) {
        cores.waiters = next->next;
        cores.waiting--;
        cores.live_waiting -= next->live;
        next->has_turn = true;
        pthread_cond_signal(&next->granted);
    }
    pthread_mutex_unlock(&cores.lock);
}

static bool turn_is_over(const Loop *loop)
{
    if (!cores.waiting)
        return false;
    double now = clock_now();
    if (now < loop->kept_until)
        return false;
    if (loop->task->live)
        return now - loop->turn_start > (cores.live_waiting ? TURN : BATCH_PATIENCE * 2);
    return cores.live_waiting || now - loop->turn_start > TURN;
}

// Runs at least one step, so that every turn makes progress.
static void run_steps(Loop *loop, int worker, bool holds_turn)
{
    Task *outer_task = task_switch(loop->task);
    bool outer_step = inside_step;
    inside_step = true;
    Error err;
    for (size_t index; !loop->failed && (index = loop->next++) < loop->count;) {
        bool done = task_continue(&err) && loop->function(loop->context, (Step){index, worker, &err});
        if (!done && !atomic_exchange(&loop->failed, true))
            *loop->err = err;
        if (holds_turn && turn_is_over(loop))
            break;
    }
    inside_step = outer_step;
    task_switch(outer_task);
}

static void run_turn(Loop *loop)
{
    bool live_passed_over = turn_take(loop->task);
    loop->turn_start = clock_now();
    loop->kept_until = live_passed_over ? loop->turn_start + BATCH_SHORT_TURN : 0;
    // Always the whole team: libgomp ends and restarts threads when a team's size changes.
#pragma omp parallel num_threads(compute_threads()) if (loop->count > 1)
    run_steps(loop, omp_get_thread_num(), true);
    loop->task->computed += clock_now() - loop->turn_start;
    turn_give();
}

bool parallel_for(size_t count, StepFunction *function, void *context, Error *err)
{
    Task unnamed = {0};
    Loop loop = {.function = function, .context = context, .count = count, .err = err};
    loop.task = current_task ? current_task : &unnamed;
    if (inside_step)
        run_steps(&loop, 0, false);
    while (!loop.failed && loop.next < count)
        run_turn(&loop);
    return !loop.failed;
}
