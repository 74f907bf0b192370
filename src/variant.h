/* What each build of kernels.c (one instruction set, one compute type) hands to dispatch.c. */
#pragma once
#include "fastloss.h"

typedef struct {
    fl_status (*run)(fl_job *job);
    int (*find_kernel)(const char *name);
} fl_variant;
