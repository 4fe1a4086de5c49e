// Kernels give the values of their formulas, every form of one kernel gives the same model, and
// callbacks can fail, cancel and be released.

#include "check.h"

enum { N = 24, D = 2 };

static problem p;
static int releases;

static void release(void *user) {
    (void)user;
    releases++;
}

// Each callback returns the code that `user` points to.

static int32_t row_pair(void *user, const double *x, const double *z, size_t columns, double *out) {
    *out = rbf(x, z, columns);
    return *(int32_t *)user;
}

static int32_t object_pair(void *user, size_t i, size_t j, double *out) {
    return row_pair(user, p.x + i * D, p.x + j * D, D, out);
}

static int32_t rows(void *user, const double *left, size_t m, const double *right, size_t n,
                    size_t columns, double *out) {
    for (size_t at = 0; at < m * n; at++) {
        out[at] = rbf(left + at / n * columns, right + at % n * columns, columns);
    }
    return *(int32_t *)user;
}

static int32_t objects(void *user, const size_t *left, size_t m, const size_t *right, size_t n,
                       double *out) {
    for (size_t at = 0; at < m * n; at++) object_pair(user, left[at / n], right[at % n], &out[at]);
    return *(int32_t *)user;
}

static int32_t squares(void *user, const double *x, size_t columns, double *out, size_t width) {
    for (size_t j = 0; j < width; j++) out[j] = x[j % columns] * x[j % columns];
    return *(int32_t *)user;
}

static int32_t forgetful(void *user, size_t i, size_t j, double *out) {
    (void)user, (void)i, (void)j, (void)out;
    return 0;
}

// `call` makes `made`, whose value for x = (1, 2) and z = (3, 5) is `expected`.
#define GIVES(call, expected)                                                                      \
    do {                                                                                           \
        mercer_kernel *made;                                                                       \
        double value;                                                                              \
        OK(call);                                                                                  \
        OK(mercer_kernel_gram(made, x, z, &value, 1));                                             \
        CHECK(fabs(value - (expected)) < 1e-12);                                                   \
        mercer_kernel_free(made);                                                                  \
    } while (0)

static void formulas(void) {
    const double both[] = {1, 2, 3, 5};
    int32_t code = 0;
    mercer_data *x, *z;
    mercer_kernel *linear, *gaussian;
    OK(mercer_data_view_dense_f64(both, 1, 2, 2, 1, &x));
    OK(mercer_data_view_dense_f64(both + 2, 1, 2, 2, 1, &z));
    OK(mercer_kernel_parse("linear", &linear));
    OK(mercer_kernel_rbf(0.1, &gaussian));

    GIVES(mercer_kernel_laplacian(0.1, &made), exp(-0.5));
    GIVES(mercer_kernel_polynomial(0.5, 2, 1, &made), 56.25);
    GIVES(mercer_kernel_sigmoid(0.1, -1, &made), tanh(0.3));
    GIVES(mercer_kernel_constant(3, &made), 3);
    GIVES(mercer_kernel_quadratic((double[]){2, 1, 1, 1}, 2, &made), 27);
    GIVES(mercer_kernel_plus(linear, gaussian, &made), 13 + exp(-1.3));
    GIVES(mercer_kernel_times(linear, gaussian, &made), 13 * exp(-1.3));
    GIVES(mercer_kernel_scaled(linear, 2, &made), 26);
    GIVES(mercer_kernel_normalized(linear, &made), 13 / sqrt(5 * 34));
    GIVES(mercer_kernel_on_columns(linear, (size_t[]){1}, 1, &made), 10);
    GIVES(mercer_kernel_on_matrix(linear, (double[]){1, 2}, 1, 2, &made), 5 * 13);
    GIVES(mercer_kernel_outer(squares, &code, NULL, 0, &made), 9);
    GIVES(mercer_kernel_on_features(linear, 3, squares, &code, NULL, 0, &made), 9 + 100 + 9);
    char expression[64];
    OK(mercer_kernel_expression(gaussian, expression, sizeof expression, NULL));
    GIVES(mercer_kernel_parse(expression, &made), exp(-1.3));

    bool universal[2];
    OK(mercer_kernel_is_universal(linear, &universal[0]));
    OK(mercer_kernel_is_universal(gaussian, &universal[1]));
    CHECK(!universal[0] && universal[1]);
    mercer_kernel *refused;
    FAILS(mercer_kernel_scaled(linear, -1, &refused), INVALID_OPTION, "-1");
    FAILS(mercer_kernel_parse("rbf + lineer", &refused), INVALID_OPTION, "`linear`");
    mercer_kernel_free(gaussian);
    mercer_kernel_free(linear);
    mercer_data_free(x);
    mercer_data_free(z);
}

static void callback_forms(const double *expected) {
    int32_t code = 0;
    mercer_kernel *kernels[4];
    OK(mercer_kernel_over_rows(rows, &code, release, 0, &kernels[0]));
    OK(mercer_kernel_over_row_pairs(row_pair, &code, release, MERCER_THREAD_SAFE, &kernels[1]));
    OK(mercer_kernel_over_objects(objects, &code, release, MERCER_THREAD_SAFE, &kernels[2]));
    OK(mercer_kernel_over_object_pairs(object_pair, &code, release, 0, &kernels[3]));
    mercer_data *numbers;
    OK(mercer_data_object_range(0, N, &numbers));

    for (int form = 0; form < 4; form++) {
        const mercer_data *data = form < 2 ? p.data : numbers;
        mercer_params *params = PARAMS("c-svc", "tolerance", "1e-9");
        mercer_model *model, *loaded, *restored;
        OK(mercer_params_set_kernel(params, kernels[form]));
        code = -42;
        FAILS(mercer_fit(params, data, p.y, N, &model), CALLBACK, "-42");
        CHECK(model == NULL && mercer_last_callback_code() == -42);
        code = MERCER_ERROR_CANCELLED;
        FAILS(mercer_fit(params, data, p.y, N, &model), CANCELLED, "cancelled");
        CHECK(mercer_last_callback_code() == 0);
        code = 0;
        model = fit(params, data, p.y);

        bool needs_kernel;
        double scores[N];
        OK(mercer_model_save(model, "callback.model"));
        OK(mercer_model_load("callback.model", &loaded));
        OK(mercer_model_needs_kernel(loaded, &needs_kernel));
        CHECK(needs_kernel && mercer_model_predict(loaded, data, scores, N) != MERCER_OK);
        OK(mercer_model_with_kernel(loaded, kernels[form], &restored));
        mercer_kernel_free(kernels[form]);
        mercer_model_free(loaded);
        mercer_model_free(model);

        score(restored, data, scores, N);
        CHECK(near(scores, expected, N, 1e-6) && releases == form);
        mercer_model_free(restored);
        CHECK(releases == form + 1);
    }
    mercer_data_free(numbers);

    FAILS(mercer_kernel_over_rows(NULL, &code, release, 0, kernels), INVALID_ARGUMENT,
          "`callback`");
    FAILS(mercer_kernel_over_rows(rows, &code, release, 2, kernels), INVALID_ARGUMENT, "`flags`");
    FAILS(mercer_kernel_over_rows(rows, &code, release, 0, NULL), INVALID_ARGUMENT, "`out`");
    CHECK(releases == 7);
}

static void objects_keep_their_numbers(const double *expected) {
    int32_t code = 0;
    size_t backwards[N], indices[N], numbers[N], count;
    double y[N], value;
    for (size_t row = 0; row < N; row++) y[row] = p.y[backwards[row] = N - 1 - row];
    mercer_data *data;
    mercer_kernel *kernel;
    mercer_model *model;
    mercer_params *params = PARAMS("c-svc", "tolerance", "1e-9");
    OK(mercer_data_object_list(backwards, N, &data));

    OK(mercer_kernel_over_object_pairs(forgetful, NULL, NULL, 0, &kernel));
    OK(mercer_params_set_kernel(params, kernel));
    mercer_kernel_free(kernel);
    FAILS(mercer_fit(params, data, y, N, &model), CALLBACK, "NaN");

    OK(mercer_kernel_over_objects(objects, &code, NULL, 0, &kernel));
    OK(mercer_params_set_kernel(params, kernel));
    mercer_kernel_free(kernel);
    model = fit(params, data, y);
    OK(mercer_model_support_indices(model, indices, N, NULL));
    OK(mercer_model_support_objects(model, numbers, N, &count));
    CHECK(count > 0);
    while (count--) CHECK(numbers[count] == backwards[indices[count]]);

    mercer_predictor *predictor;
    OK(mercer_predictor_new(model, &predictor));
    OK(mercer_predictor_object(predictor, 5, MERCER_OUTPUT_SCORES, &value, 1));
    CHECK(near(&value, &expected[5], 1, 1e-6));
    mercer_predictor_free(predictor);
    mercer_model_free(model);
    mercer_data_free(data);
}

// The matrix has the eigenvalues -1 and 3.
static void an_invalid_kernel_is_found_out(void) {
    const double gram[] = {1, 2, 2, 1};
    mercer_data *data;
    mercer_kernel *kernel;
    mercer_check *finding;
    OK(mercer_data_view_dense_f64(gram, 2, 2, 2, 1, &data));
    OK(mercer_kernel_parse("precomputed", &kernel));
    OK(mercer_kernel_check(kernel, data, &finding));

    const char *fields[] = {"valid", "rows", "asymmetry", "smallest_eigenvalue",
                            "largest_eigenvalue"};
    double found[COUNT(fields)];
    for (size_t i = 0; i < COUNT(fields); i++)
        OK(mercer_check_report(finding, fields[i], &found[i]));
    CHECK(near(found, (double[]){0, 2, 0, -1, 3}, COUNT(fields), 1e-9));
    char verdict[256];
    OK(mercer_check_verdict(finding, verdict, sizeof verdict, NULL));
    CHECK(strstr(verdict, "not valid"));
    mercer_check_free(finding);
    mercer_kernel_free(kernel);
    mercer_data_free(data);
}

int main(void) {
    p = make_problem(N, D, 2);
    double expected[N], scores[N], gram[N * N];
    mercer_model *model = fit(PARAMS("c-svc", "gamma", "0.5", "tolerance", "1e-9"), p.data, p.y);
    score(model, p.data, expected, N);

    mercer_kernel *kernel;
    mercer_data *precomputed;
    OK(mercer_model_kernel(model, &kernel));
    mercer_model_free(model);
    OK(mercer_kernel_gram(kernel, p.data, p.data, gram, N * N));
    OK(mercer_data_view_dense_f64(gram, N, N, N, 1, &precomputed));
    model = fit(PARAMS("c-svc", "kernel", "precomputed", "tolerance", "1e-9"), precomputed, p.y);
    score(model, precomputed, scores, N);
    CHECK(near(scores, expected, N, 1e-6));
    mercer_model_free(model);
    mercer_data_free(precomputed);
    mercer_kernel_free(kernel);

    formulas();
    an_invalid_kernel_is_found_out();
    callback_forms(expected);
    objects_keep_their_numbers(expected);
    free_problem(p);
}
