/* Jobs of every size from several callers at once, for ThreadSanitizer to watch. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/threads.h"

enum { CALLERS = 3, JOBS = 3000, MAX_TASKS = 200, TEAM = 5 };

typedef struct {
    int runs[MAX_TASKS], by_thread[TEAM]; /* plain, so that any sharing is a race */
} job;

static atomic_int helped;

static void count_task(void *context, int task, int thread) {
    job *own = context;
    own->runs[task]++, own->by_thread[thread]++;
    if (task % 64 == 63) usleep(20); /* so that helpers arrive even on a busy machine */
}

static void *call(void *unused) {
    for (int i = 0; i < JOBS; i++) {
        job own = {0};
        const int tasks = 1 + i * 37 % MAX_TASKS, threads = 1 + i % TEAM;
        fl_parallel_for(tasks, threads, 1 << 20, count_task, &own);
        for (int task = 0; task < MAX_TASKS; task++)
            if (own.runs[task] != (task < tasks)) abort();
        for (int thread = threads; thread < TEAM; thread++)
            if (own.by_thread[thread]) abort();
        helped += own.by_thread[0] < tasks;
        if (i % 500 == 0) usleep(5000); /* lets the helpers fall asleep */
    }
    return unused;
}

int main(void) {
    pthread_t callers[CALLERS];
    fl_set_num_threads(TEAM);
    fl_insist_on_team(true);
    for (int i = 0; i < CALLERS; i++) pthread_create(&callers[i], NULL, call, NULL);
    for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);
    printf("helpers took part in %d jobs\n", helped);
    return !helped;
}
