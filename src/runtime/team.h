/* The threads behind fl_parallel_for: OpenMP's where the build has it, and otherwise our own. */
#pragma once
#include <stdbool.h>

typedef void fl_member(void *context, int thread);

/* Calls `member` on the caller as thread 0, and on helpers as threads below `threads`. A helper may
 * stay away. `size` is the team's, which stays the same from call to call. One caller at a time. */
void fl_run_team(int size, int threads, fl_member *member, void *context);

/* Whether this thread can lead a team without starting new threads for each call. */
bool fl_team_is_at_hand(void);

int fl_default_team_size(void);
int fl_largest_team_size(void);
int fl_cpus_for_team(void);

/* Called in the parent before a fork, with no job of ours running unless `is_busy`. */
void fl_prepare_team_for_fork(bool is_busy);
