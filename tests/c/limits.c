// With 1 GB of address space, input past each limit is refused within two seconds of processor time,
// and work that cannot get its memory makes do or fails.
// Runs natively, as valgrind needs more room than that.

#include "check.h"

#include <sys/resource.h>
#include <time.h>

#define REFUSED(call, error, words)                                                                \
    do {                                                                                           \
        clock_t began = clock();                                                                   \
        FAILS(call, error, words);                                                                 \
        CHECK(clock() - began < 2 * CLOCKS_PER_SEC);                                               \
    } while (0)

static const size_t most_rows = INT32_MAX, most_columns = (size_t)1 << 31;

static void shapes(void) {
    // The sizes are refused before these arrays are read.
    const double x[] = {1};
    const int64_t offsets[] = {0, 1}, indices[] = {0};
    mercer_data *data;
    REFUSED(mercer_data_view_dense_f64(x, most_rows + 1, 1, 1, 1, &data), LIMIT, "rows");
    REFUSED(mercer_data_view_dense_f64(x, 1, most_columns + 1, 1, 1, &data), LIMIT, "columns");
    REFUSED(mercer_data_view_csr_i64(offsets, indices, x, SIZE_MAX, 1, 1, 0, &data), LIMIT, "rows");
    REFUSED(mercer_data_view_csr_i64(offsets, indices, x, 1, most_columns + 1, 1, 0, &data), LIMIT,
            "columns");
    REFUSED(mercer_data_view_csc_i64(offsets, indices, x, most_rows + 1, 1, 1, 0, &data), LIMIT,
            "rows");
    REFUSED(mercer_data_object_range(0, most_rows + 1, &data), LIMIT, "rows");
    REFUSED(mercer_data_object_range(0, most_rows, &data), OUT_OF_MEMORY, "bytes");
    REFUSED(mercer_data_view_csc_i64(offsets, indices, x, most_rows, 1, 1, 0, &data), OUT_OF_MEMORY,
            "bytes");
}

static void the_widest_sparse_rows_fit(void) {
    const double values[] = {1, 1}, y[] = {0, 1};
    const int64_t offsets[] = {0, 1, 2}, indices[] = {0, (int64_t)most_columns - 1};
    mercer_data *data;
    mercer_predictor *predictor;
    double labels[2];
    OK(mercer_data_view_csr_i64(offsets, indices, values, 2, most_columns, 2, 0, &data));
    mercer_model *model = fit(PARAMS("c-svc"), data, y);
    OK(mercer_model_predict(model, data, labels, 2));
    CHECK(near(labels, y, 2, 0));
    OK(mercer_predictor_new(model, &predictor));
    mercer_predictor_free(predictor);
    mercer_model_free(model);

    // The weights would take 16 GB, which neither their size nor the intercept needs.
    size_t size;
    model = fit(PARAMS("c-svc", "kernel", "linear"), data, y);
    OK(mercer_model_weights(model, NULL, 0, &size));
    CHECK(size == most_columns);
    REFUSED(mercer_model_weights(model, labels, 2, NULL), BUFFER_TOO_SMALL, "capacity");
    OK(mercer_model_intercepts(model, labels, 1, NULL));
    CHECK(fabs(labels[0]) < 1e-9);
    mercer_model_free(model);
    mercer_data_free(data);
}

static void classes(const char *machine, size_t count) {
    problem p = make_problem(2 * count, 1, count);
    mercer_params *params = PARAMS(machine);
    mercer_model *model;
    REFUSED(mercer_fit(params, p.data, p.y, p.rows, &model), LIMIT, "classes");
    REFUSED(mercer_params_set_f64(params, "threads", 4097), INVALID_OPTION, "4096");
    mercer_params_free(params);
    free_problem(p);
}

// Applies a rule to a kernel until that is refused.
static mercer_status grow(bool by_doubling) {
    mercer_kernel *kernel, *grown;
    mercer_status status = mercer_kernel_rbf(1, &kernel);
    for (int step = 0; step < 1000 && status == MERCER_OK; step++, kernel = grown) {
        status = by_doubling ? mercer_kernel_times(kernel, kernel, &grown)
                             : mercer_kernel_normalized(kernel, &grown);
        mercer_kernel_free(kernel);
    }
    return status;
}

static void expression(const char *repeated) {
    size_t length = strlen(repeated), times = 1000000;
    char *text = malloc(length * times + sizeof "rbf");
    for (size_t i = 0; i < times; i++) memcpy(text + i * length, repeated, length);
    strcpy(text + length * times, "rbf");
    mercer_kernel *kernel;
    REFUSED(mercer_kernel_parse(text, &kernel), LIMIT, "limit");
    free(text);
}

static int32_t counted_block(void *user, const double *left, size_t m, const double *right,
                             size_t n, size_t columns, double *out) {
    *(size_t *)user += m * n;
    for (size_t at = 0; at < m * n; at++) {
        out[at] = rbf(left + at / n * columns, right + at % n * columns, columns);
    }
    return 0;
}

// Fits with a callback, whose values are worth caching, and gives the number that were asked for.
static size_t values_computed(problem p, const char *cache_mb, double *objective) {
    size_t count = 0;
    mercer_kernel *kernel;
    mercer_params *params = PARAMS("c-svc", "C", "10", "cache-mb", cache_mb);
    OK(mercer_kernel_over_rows(counted_block, &count, NULL, 0, &kernel));
    OK(mercer_params_set_kernel(params, kernel));
    mercer_kernel_free(kernel);
    mercer_model *model = fit(params, p.data, p.y);
    *objective = reported(model, "dual_objective");
    mercer_model_free(model);
    return count;
}

// All of this problem's kernel values would take 1.6 GB, so the cache has to settle for less.
static void a_fit_without_the_cache_that_it_asks_for(void) {
    problem p = make_problem(20000, 8, 2);
    double uncached, greedy;
    CHECK(values_computed(p, "4096", &greedy) < 0.8 * values_computed(p, "0", &uncached));
    CHECK(fabs(greedy / uncached - 1) < 1e-4);
    free_problem(p);
}

int main(void) {
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}) == 0);
    shapes();
    the_widest_sparse_rows_fit();
    classes("crammer-singer", 10001);
    classes("c-svc", 2001);
    classes("c-svc", 47000);
    REFUSED(grow(false), LIMIT, "64");
    REFUSED(grow(true), LIMIT, "4096");
    expression("(");
    expression("normalized(");
    expression("rbf+");
    a_fit_without_the_cache_that_it_asks_for();
}
