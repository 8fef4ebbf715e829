#include "stream/crew.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

enum { MOST_WORKERS = 32 };

typedef struct Worker {
    Crew *crew;
    pthread_t thread;
    pthread_cond_t called;
} Worker;

struct Crew {
    pthread_mutex_t lock;
    TAILQ_HEAD(, Routine) queue; // By due time.
    Worker workers[MOST_WORKERS];
    // A stack. Only its top watches the queue, so the work stays on the few threads whose caches are warm.
    Worker *idle[MOST_WORKERS];
    int worker_count, idle_count;
    bool stopping;
};

static void *work(void *context);

static bool hire(Crew *crew)
{
    if (crew->worker_count == MOST_WORKERS)
        return false;
    Worker *worker = &crew->workers[crew->worker_count];
    *worker = (Worker){.crew = crew, .called = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&worker->thread, NULL, work, worker) != 0)
        return false;
    crew->worker_count++;
    crew->idle[crew->idle_count++] = worker;
    return true;
}

static void call_watcher(Crew *crew)
{
    if (crew->idle_count > 0)
        pthread_cond_signal(&crew->idle[crew->idle_count - 1]->called);
}

static void enqueue(Crew *crew, Routine *routine, double due)
{
    Routine *later = TAILQ_FIRST(&crew->queue);
    while (later && later->due <= due)
        later = TAILQ_NEXT(later, in_queue);
    if (later)
        TAILQ_INSERT_BEFORE(later, routine, in_queue);
    else
        TAILQ_INSERT_TAIL(&crew->queue, routine, in_queue);
    routine->due = due;
    routine->queued = true;
}

static void dequeue(Crew *crew, Routine *routine)
{
    TAILQ_REMOVE(&crew->queue, routine, in_queue);
    routine->queued = false;
}

// NULL once the crew stops and nothing is left to do.
static Routine *await_routine(Worker *self)
{
    Crew *crew = self->crew;
    for (;;) {
        bool watching = crew->idle[crew->idle_count - 1] == self;
        Routine *first = TAILQ_FIRST(&crew->queue);
        if (watching && (first ? first->due <= clock_now() : crew->stopping))
            return first;
        if (watching && first)
            clock_wait_until(&self->called, &crew->lock, first->due);
        else
            pthread_cond_wait(&self->called, &crew->lock);
    }
}

static void take_turn(Crew *crew, Routine *routine)
{
    bool ending = routine->ending;
    routine->running = true;
    routine->woken = false;
    pthread_mutex_unlock(&crew->lock);
    double due = INFINITY;
    if (ending)
        routine->end(routine->context);
    else
        due = routine->run(routine->context);
    pthread_mutex_lock(&crew->lock);
    if (ending)
        return;
    routine->running = false;
    // Never earlier than now: a busy routine goes behind the others that are ready.
    double now = clock_now();
    if (routine->woken || due < INFINITY)
        enqueue(crew, routine, routine->woken ? now : MAX(due, now));
}

static void *work(void *context)
{
    Worker *self = context;
    Crew *crew = self->crew;
    pthread_mutex_lock(&crew->lock);
    for (Routine *routine; (routine = await_routine(self)); crew->idle[crew->idle_count++] = self) {
        dequeue(crew, routine);
        if (--crew->idle_count == 0 && !crew->stopping)
            hire(crew); // If that fails, the others carry the load.
        else if (!TAILQ_EMPTY(&crew->queue) || crew->stopping)
            call_watcher(crew);
        take_turn(crew, routine);
    }
    crew->idle_count--;
    call_watcher(crew);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

Crew *crew_start(Error *err)
{
    Crew *crew = mem_alloc_zeroed(1, sizeof *crew, err);
    if (!crew)
        return NULL;
    pthread_mutex_init(&crew->lock, NULL);
    TAILQ_INIT(&crew->queue);
    pthread_mutex_lock(&crew->lock);
    bool hired = hire(crew);
    pthread_mutex_unlock(&crew->lock);
    if (hired)
        return crew;
    error_set(err, ERROR_NO_MEMORY, "cannot start a thread for streams");
    crew_stop(crew);
    return NULL;
}

void crew_stop(Crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    call_watcher(crew);
    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < crew->worker_count; i++)
        pthread_join(crew->workers[i].thread, NULL);
    pthread_mutex_destroy(&crew->lock);
    mem_free(crew);
}

static void wake(Crew *crew, Routine *routine, bool ending)
{
    pthread_mutex_lock(&crew->lock);
    double now = clock_now();
    routine->ending = ending;
    routine->woken = true;
    if (routine->queued && routine->due > now)
        dequeue(crew, routine);
    if (!routine->queued && !routine->running) {
        enqueue(crew, routine, now);
        call_watcher(crew);
    }
    pthread_mutex_unlock(&crew->lock);
}

void crew_wake(Crew *crew, Routine *routine)
{
    wake(crew, routine, false);
}

void crew_end(Crew *crew, Routine *routine)
{
    wake(crew, routine, true);
}
