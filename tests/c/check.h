// What the C tests share: assertions, and small seeded problems.

#ifndef CHECK_H
#define CHECK_H

#define _GNU_SOURCE

#include <math.h>
#include <mercer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) insist(condition, #condition, __FILE__, __LINE__)
#define OK(call) insist((call) == MERCER_OK, #call, __FILE__, __LINE__)

// The call gives MERCER_ERROR_`error`, with a message that contains `words`.
#define FAILS(call, error, words)                                                                  \
    insist((call) == MERCER_ERROR_##error && strstr(mercer_last_error(), words), #call, __FILE__,  \
           __LINE__)

static inline void insist(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nThe last error: %s\n", file, line, what,
            mercer_last_error());
    exit(1);
}

// kernel-lda calls its scatter matrix a limit, and says how to make it smaller.
static inline bool lacks_memory(mercer_status status) {
    return status == MERCER_ERROR_OUT_OF_MEMORY ||
           (status == MERCER_ERROR_LIMIT && strstr(mercer_last_error(), "MB of memory"));
}

static inline bool near(const double *a, const double *b, size_t count, double tolerance) {
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(a[i] - b[i]) <= tolerance)) return false;
    }
    return true;
}

// From [0, 1).
static inline double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) / 9007199254740992.0;
}

// Overlapping classes 0, 1, ... in C order. The values are exact in single precision, and some are 0.
typedef struct {
    size_t rows, columns;
    double *x, *y;
    mercer_data *data;
} problem;

static inline problem make_problem(size_t rows, size_t columns, size_t classes) {
    problem made = {rows, columns, calloc(rows * columns, 8), calloc(rows, 8), NULL};
    CHECK(made.x && made.y);
    uint64_t state = rows;
    for (size_t row = 0; row < rows; row++) {
        made.y[row] = (double)(row % classes);
        for (size_t column = 0; column < columns; column++) {
            double value = 2 * uniform(&state) - 0.5 + (column % classes == row % classes);
            made.x[row * columns + column] = (float)fmax(value, 0);
        }
    }
    OK(mercer_data_view_dense_f64(made.x, rows, columns, (ptrdiff_t)columns, 1, &made.data));
    return made;
}

static inline void free_problem(problem made) {
    mercer_data_free(made.data);
    free(made.x);
    free(made.y);
}

// Takes the machine, and then options' names and values.
#define PARAMS(...) make_params((const char *[]){__VA_ARGS__, NULL})

static inline mercer_params *make_params(const char **words) {
    mercer_params *params;
    OK(mercer_params_new(*words++, &params));
    for (; *words; words += 2) OK(mercer_params_set_str(params, words[0], words[1]));
    return params;
}

// Frees `params`.
static inline mercer_model *fit(mercer_params *params, const mercer_data *data, const double *y) {
    size_t rows;
    mercer_model *model;
    OK(mercer_data_rows(data, &rows));
    OK(mercer_fit(params, data, y, y ? rows : 0, &model));
    mercer_params_free(params);
    return model;
}

static inline void score(const mercer_model *model, const mercer_data *data, double *out,
                         size_t capacity) {
    OK(mercer_model_evaluate(model, data, MERCER_OUTPUT_SCORES, 0, NULL, NULL, out, capacity));
}

static inline double reported(const mercer_model *model, const char *field) {
    double value;
    OK(mercer_model_report(model, field, &value));
    return value;
}

// The RBF kernel with gamma 1/2.
static inline double rbf(const double *x, const double *z, size_t columns) {
    double distance = 0;
    for (size_t j = 0; j < columns; j++) distance += (x[j] - z[j]) * (x[j] - z[j]);
    return exp(-0.5 * distance);
}

#endif
