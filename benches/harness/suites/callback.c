// Times one fit, whose kernel values come from a matrix in memory: directly, or through a block
// callback that only copies them. Prints JSON. See callback.py for the arguments.

#define _POSIX_C_SOURCE 200809L

#include <mercer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static size_t rows;

static void must(mercer_status status) {
    if (status == MERCER_OK) return;
    fprintf(stderr, "%s\n", mercer_last_error());
    exit(1);
}

static double *read_numbers(FILE *file, size_t count) {
    double *numbers = malloc(count * sizeof *numbers);
    if (file && numbers && fread(numbers, sizeof *numbers, count, file) == count) return numbers;
    fprintf(stderr, "cannot read %zu numbers\n", count);
    exit(1);
}

static int32_t look_up(void *user, const size_t *left, size_t left_count, const size_t *right,
                       size_t right_count, double *out) {
    for (size_t i = 0; i < left_count; i++) {
        const double *row = (const double *)user + left[i] * rows;
        for (size_t j = 0; j < right_count; j++) *out++ = row[right[j]];
    }
    return 0;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    const char *form = argv[1];
    FILE *file = fopen(argv[2], "rb");
    rows = strtoul(argv[3], NULL, 10);
    double *labels = read_numbers(file, rows), *gram = read_numbers(file, rows * rows);

    mercer_data *data;
    mercer_kernel *kernel;
    mercer_params *params;
    mercer_model *model;
    if (strcmp(form, "precomputed") == 0) {
        must(mercer_data_view_dense_f64(gram, rows, rows, (ptrdiff_t)rows, 1, &data));
        must(mercer_kernel_parse("precomputed", &kernel));
    } else {
        uint32_t flags = strcmp(form, "thread-safe") == 0 ? MERCER_THREAD_SAFE : 0;
        must(mercer_data_object_range(0, rows, &data));
        must(mercer_kernel_over_objects(look_up, gram, NULL, flags, &kernel));
    }
    must(mercer_params_new("c-svc", &params));
    must(mercer_params_set_kernel(params, kernel));
    for (int i = 4; i + 1 < argc; i += 2) must(mercer_params_set_str(params, argv[i], argv[i + 1]));

    double began = now();
    must(mercer_fit(params, data, labels, rows, &model));
    double seconds = now() - began, objective, converged;
    must(mercer_model_report(model, "dual_objective", &objective));
    must(mercer_model_report(model, "converged", &converged));
    printf("{\"fit_seconds\": %.17g, \"dual_objective\": %.17g, \"converged\": %s}\n", seconds,
           objective, converged ? "true" : "false");
}
