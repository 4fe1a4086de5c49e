// A locale with a decimal comma changes nothing, and the library leaves it as it is.

#include "check.h"

#include <locale.h>

enum { N = 20 };

static void run(const problem *p, double *scores, char *expression) {
    mercer_params *params = PARAMS("c-svc", "kernel", "0.5*rbf(gamma=0.25)", "C", "1.5");
    FAILS(mercer_params_set_str(params, "C", "1,5"), INVALID_OPTION, "1,5");
    OK(mercer_params_set_f64(params, "tolerance", 0.0005));
    OK(mercer_params_set_class_weight(params, 1, 2.5));
    mercer_model *model = fit(params, p->data, p->y);
    OK(mercer_model_save(model, "locale.model"));
    mercer_model_free(model);

    mercer_kernel *kernel;
    OK(mercer_model_load("locale.model", &model));
    score(model, p->data, scores, N);
    OK(mercer_model_kernel(model, &kernel));
    OK(mercer_kernel_expression(kernel, expression, 64, NULL));
    mercer_kernel_free(kernel);
    mercer_model_free(model);
}

int main(void) {
    problem p = make_problem(N, 2, 2);
    double scores[2][N];
    char expressions[2][64];
    run(&p, scores[0], expressions[0]);
    CHECK(setlocale(LC_ALL, "de_DE.UTF-8"));
    run(&p, scores[1], expressions[1]);
    CHECK(strcmp(localeconv()->decimal_point, ",") == 0);
    CHECK(near(scores[0], scores[1], N, 0) && strcmp(expressions[0], expressions[1]) == 0);
    free_problem(p);
}
