#include <mercer.h>
#include <stdio.h>

int main(void) {
    const double x[] = {0, 0, 0, 1, 1, 0, 1, 1}, y[] = {0, 1, 1, 0};
    mercer_data *data = NULL;
    mercer_params *params = NULL;
    mercer_model *model = NULL;
    int failed = mercer_data_view_dense_f64(x, 4, 2, 2, 1, &data) ||
                 mercer_params_new("c-svc", &params) || mercer_fit(params, data, y, 4, &model) ||
                 mercer_model_save(model, "xor.model");
    if (failed) fprintf(stderr, "%s\n", mercer_last_error());
    mercer_model_free(model);
    mercer_params_free(params);
    mercer_data_free(data);
    return failed;
}
