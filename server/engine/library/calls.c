// Contexts and calls. Each context has one thread that takes the calls in turn and leads its OpenMP team.
//
// The caller's threads never compute. So they can wait interruptibly, their locale and floating-point mode play no
// part, and a forked child does not find itself in a team whose other threads are gone.
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/compute.h"
#include "base/machine.h"
#include "base/team.h"
#include "library/request.h"
#include "library/results.h"
#include "render/gl_thread.h"

// Shares of the machine's memory.
#define ALLOCATOR_SHARE 0.9
#define WORK_SHARE 0.7
#define INPUT_CACHE_SHARE 0.1

// After this long without a call, the blocks that the allocator keeps for reuse go back to the system.
#define IDLE_SECONDS 10.0
enum { MOST_THREADS = 1024 };

// What a context is in one process.
typedef struct Runner {
    pid_t process;
    Context engine;
    InputStore inputs;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wanted, call_ended;
    TAILQ_HEAD(, isoforge_call) queue;
    bool closing;
} Runner;

struct isoforge_context {
    int threads;
    _Atomic(Runner *) runner;
};

struct isoforge_call {
    Runner *runner;
    isoforge_request request;
    Task task;
    TAILQ_ENTRY(isoforge_call) in_queue;
    enum { CALL_QUEUED, CALL_RUNNING, CALL_ENDED } state;
    bool succeeded;
    isoforge_result result;
    Error err;
};

// With the lock held.
static void end_call(isoforge_call *call)
{
    call->state = CALL_ENDED;
    pthread_cond_broadcast(&call->runner->call_ended);
}

// Called, and returns, with the lock held.
static void serve_call(Runner *runner, isoforge_call *call)
{
    TAILQ_REMOVE(&runner->queue, call, in_queue);
    call->state = CALL_RUNNING;
    pthread_mutex_unlock(&runner->lock);
    task_switch(&call->task);
    call->succeeded = request_serve(&call->request, &runner->inputs, &call->result, &call->err);
    task_switch(NULL);
    pthread_mutex_lock(&runner->lock);
    end_call(call);
}

static void serve_calls(void *context)
{
    Runner *runner = context;
    pthread_mutex_lock(&runner->lock);
    while (!runner->closing) {
        if (!TAILQ_EMPTY(&runner->queue))
            serve_call(runner, TAILQ_FIRST(&runner->queue));
        else if (!clock_wait_until(&runner->wanted, &runner->lock, clock_now() + IDLE_SECONDS))
            mem_trim();
    }
    pthread_mutex_unlock(&runner->lock);
}

static void *run_thread(void *context)
{
    Runner *runner = context;
    context_switch(&runner->engine);
    fesetenv(FE_DFL_ENV); // It was inherited, and the host may trap on NaN or flush small numbers to zero.
    team_stand_by(compute_threads(), serve_calls, runner);
    renderer_stop();
    context_cache_close();
    return NULL;
}

// The threads that it starts inherit the mask, so every signal goes to one of the host's.
static bool start_thread(Runner *runner, Error *err)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&runner->thread, NULL, run_thread, runner) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started || error_set(err, ERROR_NO_MEMORY, "cannot start a thread");
}

static void runner_free(Runner *runner)
{
    cache_destroy(runner->inputs.cache);
    freelocale(runner->engine.locale);
    mem_free(runner);
}

static Runner *runner_start(int threads, Error *err)
{
    Runner *runner = mem_alloc(1, sizeof *runner, err);
    if (!runner)
        return NULL;
    *runner = (Runner){.process = getpid(),
                       .engine = CONTEXT_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .wanted = PTHREAD_COND_INITIALIZER,
                       .call_ended = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&runner->queue);

    Machine machine = machine_limits();
    mem_set_limit((size_t)(ALLOCATOR_SHARE * (double)machine.memory));
    Context *callers = context_switch(&runner->engine);
    compute_set_threads(threads ? threads : machine.cores);
    budget_set_total((size_t)(WORK_SHARE * (double)machine.memory));
    runner->inputs.cache = cache_create((size_t)(INPUT_CACHE_SHARE * (double)machine.memory), err);
    context_switch(callers);
    runner->engine.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); // It cannot fail: glibc has this one built in.

    if (runner->inputs.cache && start_thread(runner, err))
        return runner;
    runner_free(runner);
    return NULL;
}

static void runner_stop(Runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    runner->closing = true;
    pthread_cond_signal(&runner->wanted);
    pthread_mutex_unlock(&runner->lock);
    pthread_join(runner->thread, NULL);
    runner_free(runner);
}

// A forked child leaves the runner that it inherited untouched, as threads that are gone may hold its locks.
static bool is_inherited(const Runner *runner)
{
    return runner->process != getpid();
}

static Runner *runner_of(isoforge_context *context, Error *err)
{
    Runner *known = context->runner;
    if (known && !is_inherited(known))
        return known;
    Runner *fresh = runner_start(context->threads, err);
    if (!fresh || atomic_compare_exchange_strong(&context->runner, &known, fresh))
        return fresh;
    runner_stop(fresh); // Another thread was quicker.
    return known;
}

static isoforge_context *create_context(int threads, Error *err)
{
    if (threads < 0 || threads > MOST_THREADS) {
        error_param(err, "threads", "threads must be from 1 to %d, or 0 for all processors", MOST_THREADS);
        return NULL;
    }
    return mem_copy(&(isoforge_context){.threads = threads}, 1, sizeof(isoforge_context), err);
}

isoforge_context *isoforge_context_create(int threads, isoforge_error *error)
{
    Error err;
    isoforge_context *context = create_context(threads, &err);
    if (!context)
        export_error(&err, error);
    return context;
}

void isoforge_context_destroy(isoforge_context *context)
{
    Runner *runner = context ? context->runner : NULL;
    if (runner && !is_inherited(runner))
        runner_stop(runner);
    mem_free(context);
    mem_trim();
}

isoforge_call *isoforge_start(isoforge_context *context, const isoforge_request *request, isoforge_error *error)
{
    Error err;
    Runner *runner = runner_of(context, &err);
    isoforge_call *call = runner ? mem_alloc(1, sizeof *call, &err) : NULL;
    if (!call) {
        export_error(&err, error);
        return NULL;
    }
    *call = (isoforge_call){.runner = runner, .request = *request, .state = CALL_QUEUED};
    pthread_mutex_lock(&runner->lock);
    TAILQ_INSERT_TAIL(&runner->queue, call, in_queue);
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->wanted);
    return call;
}

bool isoforge_wait(isoforge_call *call, double seconds)
{
    Runner *runner = call->runner;
    if (is_inherited(runner))
        return true;
    double deadline = clock_now() + seconds;
    pthread_mutex_lock(&runner->lock);
    while (call->state != CALL_ENDED && clock_now() < deadline)
        clock_wait_until(&runner->call_ended, &runner->lock, MIN(deadline, clock_now() + IDLE_SECONDS));
    bool ended = call->state == CALL_ENDED;
    pthread_mutex_unlock(&runner->lock);
    return ended;
}

void isoforge_cancel(isoforge_call *call)
{
    Runner *runner = call->runner;
    if (is_inherited(runner))
        return;
    pthread_mutex_lock(&runner->lock);
    call->task.canceled = true;
    if (call->state == CALL_QUEUED) {
        TAILQ_REMOVE(&runner->queue, call, in_queue);
        error_set(&call->err, ERROR_CANCELED, "the work was canceled");
        end_call(call);
    }
    pthread_mutex_unlock(&runner->lock);
}

bool isoforge_finish(isoforge_call *call, isoforge_result *result, isoforge_error *error)
{
    isoforge_wait(call, INFINITY);
    if (is_inherited(call->runner))
        *call =
            (isoforge_call){.err = {ERROR_CANCELED, .detail = "the call was started before this process was forked"}};
    *result = call->result;
    bool succeeded = call->succeeded || export_error(&call->err, error);
    mem_free(call);
    return succeeded;
}

void isoforge_abandon(isoforge_call *call)
{
    if (!call)
        return;
    isoforge_result result;
    isoforge_cancel(call);
    if (isoforge_finish(call, &result, &(isoforge_error){0}))
        isoforge_result_free(&result);
}

bool isoforge_run(isoforge_context *context, const isoforge_request *request, isoforge_result *result,
                  isoforge_error *error)
{
    *result = (isoforge_result){0};
    isoforge_call *call = isoforge_start(context, request, error);
    return call && isoforge_finish(call, result, error);
}
