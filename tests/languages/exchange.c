// C's part in `run`.

#include <math.h>
#include <mercer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 60, COLUMNS = 3 };

static void must(mercer_status status) {
    if (status == MERCER_OK) return;
    fprintf(stderr, "%s\n", mercer_last_error());
    exit(1);
}

static int32_t overlap(void *user, const double *x, const double *z, size_t columns, double *out) {
    (void)user;
    *out = 0;
    for (size_t j = 0; j < columns; j++) *out += fmin(x[j], z[j]);
    return 0;
}

static void report(const mercer_model *model, const mercer_data *data, const char *path) {
    char names[100], output[100];
    size_t names_size, width;
    double labels[ROWS], scores[ROWS * 3];
    must(mercer_model_class_names(model, names, sizeof names, &names_size));
    must(mercer_model_predict(model, data, labels, ROWS));
    must(mercer_model_width(model, MERCER_OUTPUT_SCORES, &width));
    must(mercer_model_evaluate(model, data, MERCER_OUTPUT_SCORES, 0, NULL, NULL, scores, ROWS * 3));

    snprintf(output, sizeof output, "%s.c", path);
    FILE *file = fopen(output, "w");
    for (size_t row = 0; row < ROWS; row++) {
        if (names_size) {
            const char *name = names;
            for (int skipped = 0; skipped < labels[row]; skipped++) name += strlen(name) + 1;
            fputs(name, file);
        } else {
            fprintf(file, "%.17g", labels[row]);
        }
        for (size_t j = 0; j < width; j++) fprintf(file, " %.17g", scores[row * width + j]);
        fputc('\n', file);
    }
    fclose(file);
}

static void train(const char *path, const char *machine, const mercer_kernel *kernel,
                  const mercer_data *data, const double *labels) {
    mercer_params *params;
    mercer_model *model;
    must(mercer_params_new(machine, &params));
    must(kernel ? mercer_params_set_kernel(params, kernel)
                : mercer_params_set_str(params, "scale", "range"));
    must(mercer_fit(params, data, labels, ROWS, &model));
    must(mercer_model_save(model, path));
    report(model, data, path);
    mercer_model_free(model);
    mercer_params_free(params);
}

int main(int argc, char **argv) {
    double x[ROWS * COLUMNS], classes[ROWS], numbers[ROWS], targets[ROWS];
    FILE *table = fopen("table", "r");
    for (size_t row = 0; row < ROWS; row++) {
        double *at = x + row * COLUMNS;
        if (fscanf(table, "%lf%lf%lf%lf%lf", at, at + 1, at + 2, classes + row, targets + row) != 5)
            return 1;
        numbers[row] = classes[row] == 0 ? 7 : -2;
    }
    fclose(table);

    mercer_data *data;
    mercer_kernel *kernel;
    must(mercer_data_view_dense_f64(x, ROWS, COLUMNS, COLUMNS, 1, &data));
    must(mercer_kernel_over_row_pairs(overlap, NULL, NULL, 0, &kernel));
    if (argc == 1) {
        const char *const names[] = {"pear", "äpfel", "fig"};
        train("c-numbers.model", "nu-svc", NULL, data, numbers);
        train("c-regression.model", "epsilon-svr", NULL, data, targets);
        train("c-callback.model", "c-svc", kernel, data, classes);
        must(mercer_data_set_class_names(data, names, 3));
        train("c-names.model", "c-svc", NULL, data, classes);
    }
    for (int i = 1; i < argc; i++) {
        mercer_model *loaded, *completed = NULL;
        must(mercer_model_load(argv[i], &loaded));
        if (strstr(argv[i], "callback")) must(mercer_model_with_kernel(loaded, kernel, &completed));
        report(completed ? completed : loaded, data, argv[i]);
        mercer_model_free(completed);
        mercer_model_free(loaded);
    }
    mercer_kernel_free(kernel);
    mercer_data_free(data);
}
