// Scores one row at a time, as a service would. Once it has started, it allocates nothing.
//
//     echo "0.2 0.1  3.1 0.2" | ./serve classifier.model
//
// A service with several threads shares the model among them, and gives each its own predictor.

#include <mercer.h>
#include <stdio.h>
#include <stdlib.h>

// Answers each row of standard input with its label.
static bool serve(mercer_predictor *predictor, double *row, size_t columns) {
    for (;;) {
        for (size_t column = 0; column < columns; column++) {
            int read = scanf("%lf", &row[column]);
            if (read == EOF && column == 0) return true;
            if (read != 1) {
                fprintf(stderr, "a row must have %zu numbers\n", columns);
                return false;
            }
        }
        double label;
        if (mercer_predictor_dense_f64(predictor, row, columns, MERCER_OUTPUT_LABELS, &label, 1)) {
            // One bad request, such as a NaN, does not stop the service.
            printf("error: %s\n", mercer_last_error());
        } else {
            printf("%g\n", label);
        }
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: serve MODEL < ROWS\n");
        return 2;
    }
    mercer_model *model = NULL;
    mercer_predictor *predictor = NULL;
    size_t columns;
    bool served = false;

    if (mercer_model_load(argv[1], &model) || mercer_model_columns(model, &columns) ||
        mercer_predictor_new(model, &predictor)) {
        fprintf(stderr, "%s\n", mercer_last_error());
    } else {
        double *row = calloc(columns, sizeof *row);
        served = row && columns > 0 && serve(predictor, row, columns);
        free(row);
    }
    mercer_predictor_free(predictor);
    mercer_model_free(model);
    return !served;
}
