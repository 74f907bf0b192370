#define _GNU_SOURCE
#include "process.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_SIZE = 4096 };

double fl_seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* The first line of a file, or "" where there is no such file. */
static char *first_line(const char *folder, const char *name, char line[static PATH_SIZE]) {
    snprintf(line, PATH_SIZE, "%.4000s/%s", folder, name);
    FILE *file = fopen(line, "r");
    if (!file || !fgets(line, PATH_SIZE, file)) line[0] = '\0';
    if (file) fclose(file);
    return line;
}

bool fl_forked_without_exec(void) {
    const unsigned PF_FORKNOEXEC = 0x40;
    char line[PATH_SIZE];
    const char *after_name = strrchr(first_line("/proc/self", "stat", line), ')');
    unsigned flags = 0;
    if (after_name) sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags);
    return flags & PF_FORKNOEXEC;
}

static int quota_of_group(const char *folder) {
    char line[PATH_SIZE];
    long long quota = 0, period = 0;
    if (sscanf(first_line(folder, "cpu.max", line), "%lld %lld", &quota, &period) != 2) {
        sscanf(first_line(folder, "cpu.cfs_quota_us", line), "%lld", &quota);
        sscanf(first_line(folder, "cpu.cfs_period_us", line), "%lld", &period);
    }
    if (quota <= 0 || period <= 0 || quota / period >= FL_MAX_THREADS) return FL_MAX_THREADS;
    return (quota + period - 1) / period;
}

int fl_cpu_quota_at(const char *membership, const char *mount) {
    int cpus = FL_MAX_THREADS;
    FILE *groups = fopen(membership, "r");
    if (!groups) return cpus;
    /* Lines are "id:controllers:path"; version 2 names no controller. Every ancestor limits us. */
    for (char line[PATH_SIZE], folder[3 * PATH_SIZE]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path || (*controllers && !strstr(controllers, "cpu"))) continue;
        snprintf(folder, sizeof folder, "%s/%s%s/", mount, controllers, path);
        for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
            *slash = '\0';
            int quota = quota_of_group(folder);
            if (quota < cpus) cpus = quota;
        }
    }
    fclose(groups);
    return cpus;
}

int fl_cpu_quota(void) { return fl_cpu_quota_at("/proc/self/cgroup", "/sys/fs/cgroup"); }

int fl_usable_cpus(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? online : 1;
}
