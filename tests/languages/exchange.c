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
    double labels[ROWS], values[ROWS * ROWS];
    const bool has_labels = !strstr(path, "kernel-pca");
    mercer_output kind = strstr(path, "density") ? MERCER_OUTPUT_LOG_DENSITIES : MERCER_OUTPUT_SCORES;
    if (has_labels) must(mercer_model_predict(model, data, labels, ROWS));
    else kind = MERCER_OUTPUT_PROJECTIONS;
    must(mercer_model_class_names(model, names, sizeof names, &names_size));
    must(mercer_model_width(model, kind, &width));
    must(mercer_model_evaluate(model, data, kind, 0, NULL, NULL, values, ROWS * ROWS));

    snprintf(output, sizeof output, "%s.c", path);
    FILE *file = fopen(output, "w");
    for (size_t row = 0; row < ROWS; row++) {
        if (names_size) {
            const char *name = names;
            for (int skipped = 0; skipped < labels[row]; skipped++) name += strlen(name) + 1;
            fprintf(file, "%s ", name);
        } else if (has_labels) {
            fprintf(file, "%.17g ", labels[row]);
        }
        for (size_t j = 0; j < width; j++) {
            fprintf(file, "%.17g%c", values[row * width + j], j + 1 < width ? ' ' : '\n');
        }
    }
    fclose(file);
}

// The options for `machine`, with one of them set.
static mercer_params *params_with(const char *machine, const char *option, const char *value) {
    mercer_params *params;
    must(mercer_params_new(machine, &params));
    must(mercer_params_set_str(params, option, value));
    return params;
}

// Frees `params`.
static void train(const char *name, mercer_params *params, const mercer_data *data, const double *labels) {
    char path[80];
    mercer_model *model;
    snprintf(path, sizeof path, "c-%.60s.model", name);
    must(mercer_fit(params, data, labels, labels ? ROWS : 0, &model));
    must(mercer_model_save(model, path));
    report(model, data, path);
    mercer_model_free(model);
    mercer_params_free(params);
}

static void train_every_machine(const mercer_data *data, const double *classes, const double *targets) {
    char list[1000], task[100];
    size_t size;
    must(mercer_machine_names(list, sizeof list, &size));
    for (const char *machine = list; machine < list + size; machine += strlen(machine) + 1) {
        must(mercer_machine_task(machine, task, sizeof task, NULL));
        const double *labels = strcmp(task, "classification") ? targets : classes;
        mercer_params *params = params_with(machine, "scale", "none");
        if (strcmp(machine, "density")) must(mercer_params_set_f64(params, "gamma", 0.5));
        train(machine, params, data, strcmp(task, "unsupervised") ? labels : NULL);
    }
}

// The table `people`, and whether each row's label is `yes`.
static mercer_data *read_people(double *labels) {
    char cells[ROWS][4][20];
    const char *jobs[ROWS], *grades[ROWS];
    double ages[ROWS];
    FILE *file = fopen("people", "r");
    if (fscanf(file, "age job grade label") == EOF) exit(1);
    for (size_t row = 0; row < ROWS; row++) {
        char(*at)[20] = cells[row];
        if (fscanf(file, "%19s%19s%19s%19s", at[0], at[1], at[2], at[3]) != 4) exit(1);
        ages[row] = strcmp(at[0], "NA") ? atof(at[0]) : NAN;
        jobs[row] = strcmp(at[1], "NA") ? at[1] : NULL;
        grades[row] = at[2];
        labels[row] = !strcmp(at[3], "yes");
    }
    fclose(file);

    mercer_table *table;
    mercer_data *data;
    must(mercer_table_new(&table));
    must(mercer_table_add_categories(table, "job", jobs, ROWS));
    must(mercer_table_add_numbers(table, "age", ages, ROWS));
    must(mercer_table_add_categories(table, "grade", grades, ROWS));
    must(mercer_data_from_table(table, &data));
    mercer_table_free(table);
    return data;
}

static void exchange_people(bool trains) {
    const char *const paths[] = {"sh.people", "c.people", "r.people", "julia.people", "python.people"};
    double labels[ROWS], scores[ROWS];
    mercer_data *people = read_people(labels);
    mercer_model *model;
    if (trains) {
        mercer_params *params = params_with("c-svc", "impute", "median");
        must(mercer_fit(params, people, labels, ROWS, &model));
        must(mercer_model_save(model, "c.people"));
        mercer_model_free(model);
        mercer_params_free(params);
    }
    for (size_t i = 0; !trains && i < sizeof paths / sizeof *paths; i++) {
        char output[100];
        must(mercer_model_load(paths[i], &model));
        must(mercer_model_evaluate(model, people, MERCER_OUTPUT_SCORES, 0, NULL, NULL, scores, ROWS));
        snprintf(output, sizeof output, "%s.c", paths[i]);
        FILE *file = fopen(output, "w");
        for (size_t row = 0; row < ROWS; row++) fprintf(file, "%.17g\n", scores[row]);
        fclose(file);
        mercer_model_free(model);
    }
    mercer_data_free(people);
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
        train_every_machine(data, classes, targets);
        train("numbers", params_with("nu-svc", "scale", "range"), data, numbers);
        train("regression", params_with("epsilon-svr", "scale", "range"), data, targets);
        mercer_params *own = params_with("c-svc", "C", "2");
        must(mercer_params_set_kernel(own, kernel));
        train("callback", own, data, classes);
        must(mercer_data_set_class_names(data, names, 3));
        train("names", params_with("c-svc", "scale", "range"), data, classes);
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
    exchange_people(argc == 1);
}
