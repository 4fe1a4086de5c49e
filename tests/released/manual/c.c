#include <math.h>
#include <mercer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void must(mercer_status status) {
    if (status == MERCER_OK) return;
    fprintf(stderr, "%s\n", mercer_last_error());
    exit(1);
}

static int32_t show(void *user, double fraction, double violation, uint64_t steps, double seconds) {
    fprintf(user, "%.0f%% in %.0f steps; violation %g\n", 100 * fraction, (double)steps, violation);
    return seconds > 60;  // Not 0 cancels the fit.
}

static mercer_model *fit(const mercer_kernel *kernel, const mercer_data *data, const double *y, size_t rows) {
    mercer_params *params;
    mercer_model *model;
    must(mercer_params_new("c-svc", &params));
    must(mercer_params_set_kernel(params, kernel));
    must(mercer_params_set_f64(params, "C", 10));
    must(mercer_params_set_str(params, "calibration", "platt"));
    must(mercer_fit_observed(params, data, y, rows, show, stdout, &model));
    mercer_params_free(params);
    return model;
}

static void print_warnings(const mercer_model *model) {
    size_t size;
    must(mercer_model_warnings(model, NULL, 0, &size));
    char *list = malloc(size);
    must(mercer_model_warnings(model, list, size, NULL));
    for (size_t at = 0; at < size; at += strlen(list + at) + 1) printf("warning: %s\n", list + at);
    free(list);
}

static void print_probabilities(const mercer_model *model, const mercer_data *data, size_t rows) {
    const mercer_output output = MERCER_OUTPUT_PROBABILITIES;
    size_t width;
    must(mercer_model_width(model, output, &width));
    double *all = calloc(rows * width, sizeof *all);
    must(mercer_model_evaluate(model, data, output, 0, NULL, NULL, all, rows * width));
    for (size_t at = 0; at < rows * width; at++) printf("%.3f%c", all[at], (at + 1) % width ? ' ' : '\n');
    free(all);
}

static int32_t intersection(void *user, const double *x, const double *z, size_t columns, double *out) {
    (void)user;
    *out = 0;
    for (size_t j = 0; j < columns; j++) *out += fmin(x[j], z[j]);
    return 0;
}

static mercer_kernel *make_kernel(void) {
    mercer_kernel *own, *rbf, *sum;
    must(mercer_kernel_over_row_pairs(intersection, NULL, NULL, MERCER_THREAD_SAFE, &own));
    must(mercer_kernel_parse("0.5*rbf(gamma=2)", &rbf));
    must(mercer_kernel_plus(own, rbf, &sum));
    mercer_kernel_free(own);  // Handles may be freed in any order.
    mercer_kernel_free(rbf);
    return sum;
}

int main(void) {
    const int32_t offsets[] = {0, 1, 2, 4, 5, 6, 8}, columns[] = {0, 0, 0, 1, 2, 2, 1, 2};
    const double values[] = {1, 2, 2, 0.5, 1, 2, 0.5, 2}, y[] = {0, 0, 0, 1, 1, 1};
    mercer_data *data;
    must(mercer_data_view_csr_i32(offsets, columns, values, 6, 3, 8, 0, &data));
    must(mercer_data_set_class_names(data, (const char *[]){"ham", "spam"}, 2));

    mercer_kernel *kernel = make_kernel();
    mercer_model *model = fit(kernel, data, y, 6);
    print_warnings(model);
    print_probabilities(model, data, 6);

    mercer_model_free(model);
    mercer_kernel_free(kernel);
    mercer_data_free(data);
}
