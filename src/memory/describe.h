/* Turns the arrays of a job into operands. */
#pragma once
#include "operand.h"

/* Orders axes as the prediction lies in memory, with those it is broadcast along outermost. */
INLINE void sort_axes(const fl_job *job, int order[FL_MAX_AXES]) {
    const int64_t *strides = job->arrays[has_role(job, FL_X) ? FL_X : FL_WEIGHT].strides;
    for (int done = 0; done < job->ndim; done++) {
        int axis = job->ndim - 1 - done, i = done;
        uint64_t key = magnitude(strides[axis]) - 1;
        for (; i > 0 && (uint64_t)(magnitude(strides[order[i - 1]]) - 1) > key; i--)
            order[i] = order[i - 1];
        order[i] = axis;
    }
}

INLINE void describe(operand *array, const fl_job *job, int role, const int *order) {
    const fl_array *given = &job->arrays[role];
    array->data = given->data;
    array->dtype = given->dtype;
    array->item_size = given->item_size;
    array->is_output = role == FL_OUT || role >= FL_RESULT;
    array->is_swapped = given->swapped;
    array->is_native = given->dtype == NATIVE_DTYPE && !given->swapped;
    array->converts_on_load = may_widen_on_load(role) && !given->swapped &&
                              (given->dtype == FL_FLOAT16 || given->dtype == FL_BFLOAT16);
    array->convert = array->is_output ? writer_of(given->dtype) : reader_of(given->dtype, role);

    start_axes(&array->samples, given->item_size);
    start_axes(&array->classes, given->item_size);
    start_axes(&array->elements, given->item_size);
    for (int of_classes = role <= FL_OUT; of_classes >= 0; of_classes--) {
        for (int i = 0; i < job->ndim; i++) {
            int axis = order[i];
            if ((int)(job->class_axes >> axis & 1) != of_classes) continue;
            add_axis(of_classes ? &array->classes : &array->samples, job->shape[axis],
                     given->strides[axis]);
            add_axis(&array->elements, job->shape[axis], given->strides[axis]);
        }
    }
}

enum { MIN_STRIP = 32, MAX_STRIP = 1024 };

/* An elementwise target that is transposed against its prediction is read many rows at a time, so
 * that whole cache lines are used. Where those would not fit a tile, both are walked in strips. */
__attribute__((noinline)) static bool describe_in_strips(operand operands[FL_ROLES],
                                                         const fl_job *job, const int *order) {
    const int inner = order[0], added = job->ndim;
    int strip = MAX_STRIP, in_strips[FL_MAX_AXES] = {inner};
    while (job->shape[inner] % strip && strip >= MIN_STRIP) strip--;
    if (strip < MIN_STRIP || added == FL_MAX_AXES) return false;

    fl_job split = *job;
    split.ndim++, split.shape[added] = job->shape[inner] / strip, split.shape[inner] = strip;
    for (int i = 1; i < added; i++) in_strips[i] = order[i];
    in_strips[added] = added;
    FOR_EACH_BIT(role, job->roles) {
        split.arrays[role].strides[added] = strip * job->arrays[role].strides[inner];
        describe(&operands[role], &split, role, in_strips);
    }
    return true;
}

INLINE bool has_transposed_target(const fl_job *job, const int *order) {
    if (job->class_axes || job->ndim < 2 || !has_role(job, FL_Y)) return false;
    const fl_array *y = &job->arrays[FL_Y];
    return job->shape[order[0]] > 2 * MAX_STRIP && magnitude(y->strides[order[0]]) > 256 &&
           magnitude(y->strides[order[1]]) == y->item_size;
}

INLINE void describe_all(operand operands[FL_ROLES], const fl_job *job) {
    int order[FL_MAX_AXES];
    sort_axes(job, order);
    if (RARELY(has_transposed_target(job, order)) && describe_in_strips(operands, job, order))
        return;
    FOR_EACH_BIT(role, job->roles) describe(&operands[role], job, role, order);
}
