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

INLINE void describe_all(operand operands[FL_ROLES], const fl_job *job) {
    int order[FL_MAX_AXES];
    sort_axes(job, order);
    FOR_EACH_BIT(role, job->roles) describe(&operands[role], job, role, order);
}
