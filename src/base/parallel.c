#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct work {
    void (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *take_jobs(void *argument) {
    struct work *work = argument;
    for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->job(work->context, index);
    return NULL;
}

void for_each_in_parallel(size_t count, void (*job)(void *context, size_t index), void *context) {
    enum { MOST_THREADS = 8, CPU_SETS = 16 };
    cpu_set_t allowed[CPU_SETS] = {0};
    sched_getaffinity(0, sizeof allowed, allowed);
    size_t wanted =
        min_size(min_size((size_t)CPU_COUNT_S(sizeof allowed, allowed), count), MOST_THREADS);
    struct work work = {job, context, count, 0};
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, take_jobs, &work) == 0)
        started++;
    take_jobs(&work);
    while (started)
        pthread_join(helpers[--started], NULL);
}
