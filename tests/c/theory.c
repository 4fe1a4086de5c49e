// Learning theory, on problems small enough to solve by hand.

#include "check.h"

static double figure(const mercer_bounds *bounds, size_t position, const char *field) {
    double value;
    OK(mercer_bounds_report(bounds, position, field, &value));
    return value;
}

static bool says(const mercer_bounds *bounds, size_t position, const char *field,
                 const char *words) {
    char text[2000];
    OK(mercer_bounds_describe(bounds, position, field, text, sizeof text, NULL));
    return strstr(text, words);
}

static bool about(double found, double expected) { return near(&found, &expected, 1, 1e-5); }

// Frees `bounds`.
static bool has_value(mercer_bounds *bounds, double expected) {
    double value = figure(bounds, 0, "value");
    mercer_bounds_free(bounds);
    return about(value, expected);
}

static void formulas(void) {
    mercer_bounds *bounds;
    OK(mercer_bound_countable(500, 1.0 / 1024, 0.05, &bounds));
    CHECK(isnan(figure(bounds, 0, "radius")) && says(bounds, 0, "assumptions", "independent"));
    size_t best;
    FAILS(mercer_bounds_best(bounds, &best), UNSUPPORTED, "mercer_minimize_risk");
    CHECK(has_value(bounds, 0.0198544));
    OK(mercer_bound_vc(100, 0.1, 50, 0.01, &bounds));
    CHECK(figure(bounds, 0, "vacuous") == 1 && has_value(bounds, 1.2194024));
    OK(mercer_bound_margin(50000, 0.03, 2, 0.3, INFINITY, 0.05, &bounds));
    CHECK(figure(bounds, 0, "estimate") == 1 && has_value(bounds, 0.1198731));
    OK(mercer_bound_support_vectors(200, 30, &bounds));
    CHECK(has_value(bounds, 0.15));
    FAILS(mercer_bound_vc(100, 0.1, 50, 95, &bounds), INVALID_OPTION, "delta is 95");

    double value;
    OK(mercer_claimed_confidence(3e18, 2, 0.5, 4, 0.3, 1.5, &value));
    CHECK(about(value, 0.9787829));
}

int main(void) {
    formulas();

    // The optimum is f(x) = x - 1, which rests on the middle two rows.
    const double x[] = {-4, 0, 2, 4}, y[] = {0, 0, 1, 1};
    mercer_data *data;
    OK(mercer_data_view_dense_f64(x, 4, 1, 1, 1, &data));
    mercer_kernel *kernel;
    OK(mercer_kernel_parse("linear", &kernel));

    double value, factor, exponent, numbers[16];
    OK(mercer_kernel_vc_dimension(kernel, 5, &value));
    CHECK(value == 6);
    OK(mercer_kernel_radius(kernel, data, NULL, NULL, &value));
    CHECK(about(value, 4));
    OK(mercer_kernel_distances(kernel, data, data, numbers, 16));
    CHECK(near(numbers + 4, (double[]){4, 0, 2, 4}, 4, 1e-12));
    OK(mercer_kernel_covering(kernel, data, 5, NULL, NULL, &factor, &exponent, numbers, 16));
    CHECK(near(numbers, (double[]){8, 4, 2, 0, 0}, 5, 1e-12) && isnan(factor) && isnan(exponent));

    mercer_bounds *bounds;
    mercer_model *model = fit(PARAMS("c-svc", "kernel", "linear", "tolerance", "1e-9"), data, y);
    OK(mercer_model_bounds(model, data, y, 4, 0.05, NULL, NULL, &bounds));
    size_t count;
    OK(mercer_bounds_count(bounds, &count));
    CHECK(count == 4 && says(bounds, 2, "name", "margin") && says(bounds, 2, "text", "vacuous"));
    CHECK(about(figure(bounds, 2, "radius"), 4) && about(figure(bounds, 2, "margin"), 1));
    CHECK(figure(bounds, 3, "value") == 0.5);
    FAILS(mercer_bounds_report(bounds, 4, "value", &value), INVALID_ARGUMENT, "has 4 bounds");
    mercer_bounds_free(bounds);
    mercer_model_free(model);

    char text[500];
    mercer_params *params = PARAMS("c-svc", "kernel", "polynomial(coef0=1)");
    OK(mercer_minimize_risk(params, data, y, 4, "degree", (double[]){1, 2}, 2, 0.05, NULL, NULL,
                            &bounds));
    OK(mercer_bounds_best(bounds, &count));
    OK(mercer_bounds_model(bounds, &model));
    OK(mercer_model_option(model, "degree", text, sizeof text, NULL));
    CHECK(count == 0 && !strcmp(text, "1") && figure(bounds, 1, "delta") == 0.025);
    mercer_bounds_free(bounds);
    mercer_model_free(model);

    OK(mercer_fit_scheduled(params, data, y, 4, 3, 0.5, NULL, NULL, &model));
    OK(mercer_model_option(model, "C", text, sizeof text, NULL));
    CHECK(!strcmp(text, "0.75"));
    OK(mercer_model_warnings(model, text, sizeof text, NULL));
    CHECK(strstr(text, "universal"));

    mercer_model_free(model);
    mercer_params_free(params);
    mercer_kernel_free(kernel);
    mercer_data_free(data);
}
