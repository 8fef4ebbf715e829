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
    TAILQ_HEAD(, Errand) queue; // By due time.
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

static void enqueue(Crew *crew, Errand *errand, double due)
{
    Errand *later = TAILQ_FIRST(&crew->queue);
    while (later && later->due <= due)
        later = TAILQ_NEXT(later, in_queue);
    if (later)
        TAILQ_INSERT_BEFORE(later, errand, in_queue);
    else
        TAILQ_INSERT_TAIL(&crew->queue, errand, in_queue);
    errand->due = due;
    errand->queued = true;
}

static void dequeue(Crew *crew, Errand *errand)
{
    TAILQ_REMOVE(&crew->queue, errand, in_queue);
    errand->queued = false;
}

// NULL once the crew stops and nothing is left to do.
static Errand *await_errand(Worker *self)
{
    Crew *crew = self->crew;
    for (;;) {
        bool watching = crew->idle[crew->idle_count - 1] == self;
        Errand *first = TAILQ_FIRST(&crew->queue);
        if (watching && (first ? first->due <= clock_now() : crew->stopping))
            return first;
        if (watching && first)
            clock_wait_until(&self->called, &crew->lock, first->due);
        else
            pthread_cond_wait(&self->called, &crew->lock);
    }
}

static void take_turn(Crew *crew, Errand *errand)
{
    bool ending = errand->ending;
    errand->running = true;
    errand->woken = false;
    pthread_mutex_unlock(&crew->lock);
    double due = INFINITY;
    if (ending)
        errand->end(errand->context);
    else
        due = errand->run(errand->context);
    pthread_mutex_lock(&crew->lock);
    if (ending)
        return;
    errand->running = false;
    // Never earlier than now: a busy errand goes behind the others that are ready.
    double now = clock_now();
    if (errand->woken || due < INFINITY)
        enqueue(crew, errand, errand->woken ? now : MAX(due, now));
}

static void *work(void *context)
{
    Worker *self = context;
    Crew *crew = self->crew;
    pthread_mutex_lock(&crew->lock);
    for (Errand *errand; (errand = await_errand(self)); crew->idle[crew->idle_count++] = self) {
        dequeue(crew, errand);
        if (--crew->idle_count == 0 && !crew->stopping)
            hire(crew); // If that fails, the others carry the load.
        else if (!TAILQ_EMPTY(&crew->queue) || crew->stopping)
            call_watcher(crew);
        take_turn(crew, errand);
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

static void wake(Crew *crew, Errand *errand, bool ending)
{
    pthread_mutex_lock(&crew->lock);
    double now = clock_now();
    errand->ending = ending;
    errand->woken = true;
    if (errand->queued && errand->due > now)
        dequeue(crew, errand);
    if (!errand->queued && !errand->running) {
        enqueue(crew, errand, now);
        call_watcher(crew);
    }
    pthread_mutex_unlock(&crew->lock);
}

void crew_wake(Crew *crew, Errand *errand)
{
    wake(crew, errand, false);
}

void crew_end(Crew *crew, Errand *errand)
{
    wake(crew, errand, true);
}
