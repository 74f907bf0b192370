/* Row formulas that each break one rule of formula/row.h. Prints what every route makes of them. */
#include <stdio.h>

#include "formula/row.h"

REDUCTION(sum, READS_X, nothing, "+", x) { total->x += at.x; }
REDUCTION(sum_of_y, READS_Y, nothing, "+", y) { total->y += at.y; }
MAP(fill, 0, vec) { return given; }
MAP(recall, READS_X | RECALLS, nothing) { return at.x; }

#define FORMULA(name, ...)                                                                         \
    ROW_KERNEL(name, 0, no_options) {                                                              \
        __VA_ARGS__;                                                                               \
        return ZERO;                                                                               \
    }

FORMULA(obeys, fill(b, sum(b, (nothing){}).x + picked(b, FL_X)))
FORMULA(reduces_after_its_map, fill(b, ONE); sum(b, (nothing){}))
FORMULA(maps_twice, fill(b, ONE); fill(b, ONE))
FORMULA(never_maps, sum(b, (nothing){}))
FORMULA(maps_some_rows, batch some = only(b, b->live); fill(&some, ONE))
FORMULA(recalls_nothing, recall(b, (nothing){}))
FORMULA(reads_a_missing_y, fill(b, sum_of_y(b, (nothing){}).y))
FORMULA(picks_after_its_map, fill(b, ONE); picked(b, FL_X))
FORMULA(makes_forty_passes, for (int i = 0; i < 40; i++) sum(b, (nothing){}); fill(b, ONE))
FORMULA(loops_for_ever, while (any_live(b, at_most(ZERO, sum(b, (nothing){}).x))); fill(b, ONE))

#if defined(MISSING_FOLD)
REDUCTION(mistake, READS_X, nothing, "+", a, b) {}
#elif defined(SCALAR_GIVEN)
MAP(mistake, READS_X, real) { return ONE; }
#elif defined(MAP_THAT_KEEPS)
MAP(mistake, READS_X | KEEPS, nothing) { return ONE; }
#elif defined(NINTH_RESULT)
FORMULA(mistake, report(b, 8, ONE, 0))
#elif defined(LOOKS_INTO_THE_ENGINE)
FORMULA(mistake, b->engine.progress->first)
#endif

#include "engine/run.h"

int main(void) {
    enum { ROWS = 37, WIDTH = 50 };
    static float x[ROWS][WIDTH], out[ROWS][WIDTH], labels[ROWS];
    const char *routes[] = {[FL_NARROW] = "narrow", [FL_ALONG] = "along", [FL_ACROSS] = "across"};
    for (int kernel = 0; KERNELS[kernel]; kernel++) {
        for (fl_route route = FL_NARROW; route <= FL_ACROSS; route++) {
            fl_job job;
            fl_start_job(&job, kernel);
            job.ndim = 2, job.shape[0] = ROWS, job.shape[1] = WIDTH, job.class_axes = 2;
            job.roles = 1 << FL_X | 1 << FL_OUT | 1 << FL_LABEL, job.ignore_index = -100;
            job.arrays[FL_X] = (fl_array){(char *)x, FL_FLOAT32, 4, false, {4 * WIDTH, 4}};
            job.arrays[FL_OUT] = (fl_array){(char *)out, FL_FLOAT32, 4, false, {4 * WIDTH, 4}};
            job.arrays[FL_LABEL] = (fl_array){(char *)labels, FL_FLOAT32, 4, false, {4, 0}};
            job.forced_route = route;
            const char *outcome = run_job(&job) == FL_OK ? "ok" : job.broken_rule;
            printf("%s %s: %s\n", KERNELS[kernel]->name, routes[job.route], outcome);
        }
    }
}
