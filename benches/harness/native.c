// Times calls that are too short to time from Python, and prints JSON. LIBRARY is `mercer`, or else
// a build of LIBSVM. native.py writes ROWS.
//
//     native serve LIBRARY ROWS REPEATS MODEL
//     native fit LIBRARY ROWS REPEATS FITS ROWS_A_FIT C GAMMA TOLERANCE CACHE_MB

#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <math.h>
#include <mercer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <svm.h>
#include <time.h>

// The rows, in each form that a library takes. Sparse sets have no `columns`, and no `dense` form.
static size_t rows, columns;
static uint32_t *starts, *indices;
static double *values, *labels, *dense;
static struct svm_node **nodes;

// NULL when Mercer is timed.
static void *libsvm;
#define LIBSVM(name) ((__typeof__(&name))need(dlsym(libsvm, #name), "LIBSVM lacks " #name))

static void *need(void *pointer, const char *otherwise) {
    if (pointer) return pointer;
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
}

static void must(mercer_status status) {
    if (status != MERCER_OK) need(NULL, mercer_last_error());
}

static void *zeros(size_t count, size_t size) {
    return need(calloc(count + 1, size), "out of memory");
}

static void *take(FILE *file, size_t count, size_t size) {
    void *items = zeros(count, size);
    return need(fread(items, size, count, file) == count ? items : NULL, "the rows are cut short");
}

static void read_rows(const char *path) {
    FILE *file = need(fopen(path, "rb"), "cannot open the rows");
    uint32_t *head = take(file, 2, sizeof *head);
    rows = head[0], columns = head[1];
    starts = take(file, rows + 1, sizeof *starts);
    indices = take(file, starts[rows], sizeof *indices);
    values = take(file, starts[rows], sizeof *values);
    labels = take(file, rows, sizeof *labels);

    dense = zeros(rows * columns, sizeof *dense);
    nodes = zeros(rows, sizeof *nodes);
    struct svm_node *node = zeros(starts[rows] + rows, sizeof *node);
    for (size_t row = 0; row < rows; row++) {
        nodes[row] = node;
        for (size_t at = starts[row]; at < starts[row + 1]; at++) {
            *node++ = (struct svm_node){(int)indices[at] + 1, values[at]};
            if (columns) dense[row * columns + indices[at]] = values[at];
        }
        node++->index = -1;
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int rising(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static double predict(mercer_predictor *predictor, size_t row) {
    size_t at = starts[row], entries = starts[row + 1] - at;
    mercer_output output = MERCER_OUTPUT_LABELS;
    double label;
    must(columns
        ? mercer_predictor_dense_f64(predictor, dense + row * columns, columns, output, &label, 1)
        : mercer_predictor_sparse(predictor, indices + at, values + at, entries, output, &label, 1));
    return label;
}

static void serve(int repeats, const char *path) {
    mercer_model *ours = NULL;
    mercer_predictor *predictor = NULL;
    struct svm_model *theirs = NULL;
    double load = INFINITY;
    while (repeats--) {
        mercer_predictor_free(predictor);
        mercer_model_free(ours);
        if (theirs) LIBSVM(svm_free_and_destroy_model)(&theirs);
        double began = now();
        if (libsvm) {
            theirs = need(LIBSVM(svm_load_model)(path), "the model did not load");
        } else {
            must(mercer_model_load(path, &ours));
            must(mercer_predictor_new(ours, &predictor));
        }
        load = fmin(load, now() - began);
    }

    __typeof__(&svm_predict) their_predict = libsvm ? LIBSVM(svm_predict) : NULL;
    double *seconds = zeros(rows, sizeof *seconds), right = 0, squared_error = 0;
    for (size_t row = 0; row < rows; row++) {
        double began = now();
        double label = libsvm ? their_predict(theirs, nodes[row]) : predict(predictor, row);
        seconds[row] = now() - began;
        right += label == labels[row];
        squared_error += pow(label - labels[row], 2);
    }
    qsort(seconds, rows, sizeof *seconds, rising);
    printf("{\"read_seconds\": %g, \"predict_seconds\": %g, \"slow_predict_seconds\": %g, "
           "\"accuracy\": %g, \"mse\": %g}\n",
        load, seconds[rows / 2], seconds[rows * 99 / 100], right / rows, squared_error / rows);
}

static size_t fit_ours(const mercer_params *params, size_t first, size_t count) {
    mercer_data *data;
    mercer_model *model;
    size_t support;
    must(mercer_data_view_dense_f64(dense + first * columns, count, columns, columns, 1, &data));
    must(mercer_fit(params, data, labels + first, count, &model));
    must(mercer_model_support_indices(model, NULL, 0, &support));
    mercer_model_free(model);
    mercer_data_free(data);
    return support;
}

static void say_nothing(const char *text) {
    (void)text;
}

static size_t fit_theirs(const struct svm_parameter *parameter, size_t first, size_t count) {
    struct svm_problem problem = {(int)count, labels + first, nodes + first};
    struct svm_model *model = LIBSVM(svm_train)(&problem, parameter);
    size_t support = (size_t)LIBSVM(svm_get_nr_sv)(model);
    LIBSVM(svm_free_and_destroy_model)(&model);
    return support;
}

static void fit(int repeats, size_t fits, size_t count, char **options) {
    const char *names[] = {"C", "gamma", "tolerance", "cache-mb"};
    mercer_params *params;
    must(mercer_params_new("c-svc", &params));
    for (int at = 0; at < 4; at++) must(mercer_params_set_str(params, names[at], options[at]));
    struct svm_parameter parameter = {.svm_type = C_SVC, .kernel_type = RBF, .shrinking = 1,
        .C = atof(options[0]), .gamma = atof(options[1]), .eps = atof(options[2]),
        .cache_size = atof(options[3])};
    if (libsvm) LIBSVM(svm_set_print_string_function)(say_nothing);

    double best = INFINITY;
    size_t support = 0;
    while (repeats--) {
        double began = now();
        support = 0;
        for (size_t number = 0; number < fits; number++) {
            size_t first = number * (rows - count) / fits;
            support += libsvm ? fit_theirs(&parameter, first, count) : fit_ours(params, first, count);
        }
        best = fmin(best, now() - began);
    }
    printf("{\"fit_seconds\": %g, \"support_vectors\": %zu}\n", best, support);
}

int main(int argc, char **argv) {
    if (argc != 6 && argc != 11) return 2;
    if (strcmp(argv[2], "mercer") != 0) libsvm = need(dlopen(argv[2], RTLD_NOW), "no such LIBSVM");
    read_rows(argv[3]);
    if (strcmp(argv[1], "serve") == 0) {
        serve(atoi(argv[4]), argv[5]);
    } else {
        fit(atoi(argv[4]), (size_t)atoi(argv[5]), (size_t)atoi(argv[6]), argv + 7);
    }
}
