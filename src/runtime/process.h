/* What the operating system says about this process. */
#pragma once
#include <time.h>

#include "../fastloss.h"

double fl_seconds_on(clockid_t clock);

bool fl_forked_without_exec(void);

/* CPUs that the cgroup quota pays for, rounded up; FL_MAX_THREADS if there is none. */
int fl_cpu_quota(void);

/* The same, for the given `/proc/self/cgroup` file and cgroup mount point. */
int fl_cpu_quota_at(const char *membership, const char *mount);

/* CPUs that this process may run on. */
int fl_usable_cpus(void);
