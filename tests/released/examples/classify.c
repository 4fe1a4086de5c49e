// A first program: fits a classifier, predicts with it, and saves it as classifier.model.
//
//     cc classify.c $(pkg-config --cflags --libs mercer) -o classify

#include <mercer.h>
#include <stdio.h>

#define TRY(call) do { if ((status = (call)) != MERCER_OK) goto done; } while (0)

enum { ROWS = 9, COLUMNS = 2 };

int main(void) {
    const double x[ROWS * COLUMNS] = {
        0.0, 0.0,  0.5, 0.2,  0.1, 0.6,
        3.0, 0.0,  3.4, 0.5,  2.7, 0.3,
        1.5, 3.0,  1.2, 2.6,  1.9, 3.3,
    };
    const double y[ROWS] = {1, 1, 1, 2, 2, 2, 3, 3, 3};
    double predicted[ROWS];

    mercer_status status;
    mercer_data *data = NULL;
    mercer_params *params = NULL;
    mercer_model *model = NULL;

    // Borrows x. The strides (COLUMNS, 1) are C order; (1, ROWS) would be R's or Julia's.
    TRY(mercer_data_view_dense_f64(x, ROWS, COLUMNS, COLUMNS, 1, &data));
    TRY(mercer_params_new("crammer-singer", &params));
    TRY(mercer_params_set_str(params, "kernel", "rbf"));
    TRY(mercer_params_set_f64(params, "C", 10.0));
    TRY(mercer_fit(params, data, y, ROWS, &model));
    TRY(mercer_model_predict(model, data, predicted, ROWS));
    TRY(mercer_model_save(model, "classifier.model"));

    int correct = 0;
    for (int row = 0; row < ROWS; row++) correct += predicted[row] == y[row];
    printf("%d of %d correct\n", correct, ROWS);

done:
    if (status != MERCER_OK) fprintf(stderr, "%s\n", mercer_last_error());
    mercer_model_free(model);
    mercer_params_free(params);
    mercer_data_free(data);
    return status != MERCER_OK;
}
