/* Runs numbered tasks on a team of threads. Callers cut work into tasks by its size alone and
 * combine the results in task order, so the thread count never changes a bit. */
#pragma once
#include <stdatomic.h>

#include "../fastloss.h"

typedef void fl_task(void *context, int task, int thread);

/* How many threads `work` (a unit is about 0.1 ns) is worth to this caller. */
int fl_threads_for(int64_t work);

/* Calls `run` once per task, with `thread` below `threads`. Thread 0 is the caller, and works
 * alone while other threads hold the cores. */
void fl_parallel_for(int tasks, int threads, int64_t work, fl_task *run, void *context);

/* Lets a long job notice Ctrl-C. */
typedef struct {
    bool (*interrupted)(void);
    double next_time;
    atomic_bool stopped;
} fl_watch;

/* For thread 0 alone: asks `interrupted`, if it has not been asked lately. */
void fl_poll(fl_watch *watch);
