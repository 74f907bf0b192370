/* The whole interface of the C core: describe a job on strided arrays, then run it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { FL_MAX_AXES = 32, FL_MAX_RESULTS = 8, FL_MAX_OPTIONS = 3, FL_MAX_THREADS = 1024 };

typedef enum {
    FL_FLOAT16,
    FL_BFLOAT16,
    FL_FLOAT32,
    FL_FLOAT64,
    FL_LONG_DOUBLE,
    FL_BOOL,
    FL_INT8,
    FL_INT16,
    FL_INT32,
    FL_INT64,
    FL_UINT8,
    FL_UINT16,
    FL_UINT32,
    FL_UINT64,
} fl_dtype;

/* What an array is to a job. The first four have a value per class, the others a value per sample.
 */
typedef enum {
    FL_X,      /* the prediction */
    FL_Y,      /* the target, or the second of two rows */
    FL_Z,      /* class weights, positive weights or variances */
    FL_OUT,    /* the transformed row, or the gradient */
    FL_LABEL,  /* class indices */
    FL_WEIGHT, /* sample weights */
    FL_RESULT, /* the first of the per-sample results */
    FL_ROLES = FL_RESULT + FL_MAX_RESULTS,
} fl_role;

typedef struct {
    char *data;
    fl_dtype dtype; /* outputs are native FLOAT32, FLOAT64, INT64 or BOOL */
    int item_size;
    bool swapped;
    int64_t strides[FL_MAX_AXES]; /* bytes along each axis of the job; 0 broadcasts */
} fl_array;

/* How the engine walks the arrays. Each has its file in engine/. */
typedef enum { FL_ANY_ROUTE, FL_FLAT, FL_NARROW, FL_ALONG, FL_ACROSS } fl_route;

typedef struct {
    int kernel;
    bool in_float64;
    int ndim;
    uint32_t class_axes; /* a bit per axis; the other axes count samples */
    uint32_t roles;      /* a bit per entry of `arrays` in use */

    int64_t top_k; /* unless 0: no kernel, but the indices and log-probabilities of so many classes,
                    * each contiguous from its per-sample result on, and that of the rest */
    double options[FL_MAX_OPTIONS]; /* in the order of fl_option_names */
    double order, temperature, smoothing, ignore_index;
    double weight_scale;   /* multiplies every sample weight */
    double gradient_scale; /* multiplies the gradient */
    int gradient_of;       /* FL_X or FL_Y */
    bool reuses_output;    /* the output's pages exist already, so stores may bypass the cache */
    bool watches_overflow; /* whether to find out `overflowed` */
    fl_route forced_route; /* for tests; taken if it can serve the job */
    bool (*interrupted)(void); /* asked on the calling thread, a few times a second */

    /* Written by fl_run. */
    double total, total_weight;
    bool overflowed; /* if not, a total that is infinite or NaN would be so in any precision */
    fl_route route;
    const char *broken_rule; /* of formula/row.h */

    int64_t shape[FL_MAX_AXES];
    fl_array arrays[FL_ROLES];
} fl_job;

typedef enum { FL_OK, FL_BAD_VALUE, FL_INTERRUPTED, FL_NO_MEMORY, FL_BROKEN_RULE } fl_status;

static inline bool has_role(const fl_job *job, int role) { return job->roles >> role & 1; }

/* A job with no arrays and default options. */
static inline void fl_start_job(fl_job *job, int kernel) {
    memset(job, 0, offsetof(fl_job, shape));
    job->kernel = kernel;
    job->temperature = job->weight_scale = job->gradient_scale = 1;
}

fl_status fl_run(fl_job *job);
int fl_find_kernel(const char *name);    /* -1 if there is none */
const char *fl_option_names(int kernel); /* separated by commas */

typedef enum { FL_L1, FL_L2, FL_COSINE } fl_metric;

/* The distances between the rows of two jobs' FL_X, which are matrices and not empty. `out` is
 * contiguous, in a's compute type. FL_COSINE takes each row's length from FL_WEIGHT. FL_BAD_VALUE
 * says that the squares for FL_L2 might leave the range. */
fl_status fl_run_pairs(const fl_job *a, const fl_job *b, fl_metric metric, void *out);

/* out[class][row] = sum over i of weight[class][i] * features[row][i], in float32. */
typedef struct {
    const float *features;      /* contiguous */
    bool features_are_bfloat16; /* they were widened from it, so pairs of them fit in a lane */
    const char *weight;         /* bfloat16, each class contiguous */
    int64_t class_stride;       /* bytes */
    int64_t rows, classes, width;
    float *out;
    int64_t out_pitch; /* values from one class to the next */
} fl_product;

fl_status fl_run_product(const fl_product *job);
bool fl_has_bfloat16_dot(void); /* in the instruction set in use */

/* A value per sample, contiguous and in native byte order. */
typedef struct {
    char *data; /* NULL: all are 1 */
    fl_dtype dtype;
    int item_size;
} fl_values;

/* Says where along one axis of a table a sample goes. An index beyond the axis means its last cell;
 * a negative one or NaN skips the sample. */
typedef struct {
    fl_values values;
    int64_t size;
    double bins_per_unit; /* unless 0, cell i takes the values in (i, i + 1] / bins_per_unit */
} fl_key;

/* Sums weight^weight_power * (value - centre)^power over the samples whose weight is not 0. */
typedef struct {
    fl_values values;
    const double *centres; /* NULL, or one for each cell along the first key */
    int power, weight_power;
    bool is_maximum; /* instead of a sum */
} fl_column;

enum { FL_MAX_KEYS = 4, FL_MAX_COLUMNS = 8, FL_MAX_CELLS = 1 << 26 };

typedef struct {
    int64_t count;
    fl_values weights;
    int key_count, column_count;
    fl_key keys[FL_MAX_KEYS];
    fl_column columns[FL_MAX_COLUMNS];
    double *table; /* by column and then by each key; added to */
} fl_tally;

fl_status fl_run_tally(const fl_tally *job);

const char *fl_available_isa(int rank); /* best first, then NULL */
const char *fl_current_isa(void);
bool fl_select_isa(const char *name);

/* Bytes from which glibc maps fresh pages at every call; see M_MMAP_THRESHOLD in mallopt(3). */
enum { FL_ALWAYS_MAPPED = 32 << 20 };

/* Like malloc, but starts on a huge page, and fills the last one if that wastes under 1 MiB. */
void *fl_allocate_huge_pages(size_t bytes);

void fl_set_num_threads(int count);
void fl_insist_on_team(bool insists); /* for tests: never fall back to one thread */
int fl_get_num_threads(void);
bool fl_has_openmp(void);
