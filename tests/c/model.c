// A model's parts and report agree with its scores, and it survives saving.

#include "check.h"

enum { N = 36, D = 3, Q = 3 };

static problem p;

static void scores_follow_from_the_parts(void) {
    mercer_model *model = fit(PARAMS("crammer-singer", "gamma", "0.5"), p.data, p.y);
    double scores[N * Q], vectors[N * D], coefficients[N * Q], offsets[Q], classes[Q];
    size_t indices[N], count, size;
    score(model, p.data, scores, N * Q);
    OK(mercer_model_support_indices(model, indices, N, &count));
    OK(mercer_model_support_vectors(model, vectors, N * D, &size));
    CHECK(size == count * D && count == reported(model, "support_vectors"));
    OK(mercer_model_coefficients(model, coefficients, N * Q, NULL));
    OK(mercer_model_offsets(model, offsets, Q, NULL));
    OK(mercer_model_classes(model, classes, Q, NULL));
    CHECK(near(classes, p.y, Q, 0));

    for (size_t at = 0; at < N * Q; at++) {
        double sum = offsets[at % Q];
        for (size_t i = 0; i < count; i++) {
            sum += coefficients[i * Q + at % Q] * rbf(vectors + i * D, p.x + at / Q * D, D);
        }
        CHECK(near(&sum, &scores[at], 1, 1e-4));
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t columns[D];
        double values[D], row[D] = {0};
        OK(mercer_model_support_vector_sparse(model, i, columns, values, D, &size));
        while (size--) row[columns[size]] = values[size];
        CHECK(near(row, p.x + indices[i] * D, D, 0) && near(row, vectors + i * D, D, 0));
    }
    FAILS(mercer_model_support_vector_sparse(model, count, NULL, NULL, 0, &size), INVALID_ARGUMENT,
          "`position`");
    FAILS(mercer_model_weights(model, NULL, 0, &size), UNSUPPORTED, "linear");
    mercer_model_free(model);
}

// The optimum is f(x) = x - 1, which rests on the second and third rows.
static void a_known_optimum_is_reported(void) {
    const double x[] = {-1, 0, 2, 3}, y[] = {5, 5, 7, 7};
    mercer_data *data;
    OK(mercer_data_view_dense_f64(x, 4, 1, 1, 1, &data));
    mercer_model *model = fit(PARAMS("c-svc", "kernel", "linear", "tolerance", "1e-9"), data, y);

    double found[5], alphas[4], slacks[4];
    int32_t statuses[4];
    OK(mercer_model_weights(model, &found[0], 1, NULL));
    OK(mercer_model_intercepts(model, &found[1], 1, NULL));
    OK(mercer_model_problem_report(model, 0, "margin", &found[2]));
    found[3] = reported(model, "primal_objective");
    found[4] = reported(model, "dual_objective");
    CHECK(near(found, (double[]){1, -1, 1, 0.5, 0.5}, 5, 1e-6));
    CHECK(reported(model, "converged") == 1 && reported(model, "problems") == 1);
    OK(mercer_model_row_reports(model, 0, alphas, slacks, statuses, 4));
    CHECK(near(alphas, (double[]){0, 0.5, 0.5, 0}, 4, 1e-6) &&
          near(slacks, (double[4]){0}, 4, 1e-6));
    CHECK(statuses[0] == MERCER_ROW_NOT_SUPPORT && statuses[1] == MERCER_ROW_UNBOUNDED);
    FAILS(mercer_model_problem_report(model, 1, "margin", found), INVALID_ARGUMENT,
          "`problem` is 1");

    size_t rows, counts[2], size;
    OK(mercer_model_training_rows(model, &rows));
    OK(mercer_model_support_counts(model, counts, 2, NULL));
    CHECK(rows == 4 && counts[0] == 1 && counts[1] == 1);
    char text[64];
    OK(mercer_model_options(model, text, sizeof text, &size));
    const char *name = text;
    while (name < text + size && strcmp(name, "tolerance") != 0) name += strlen(name) + 1;
    CHECK(name < text + size && strcmp(name + sizeof "tolerance", "1e-9") == 0);
    OK(mercer_model_option(model, "C", text, sizeof text, NULL));
    CHECK(strcmp(text, "1") == 0);
    mercer_model_free(model);
    mercer_data_free(data);
}

static void a_fit_that_stops_early_says_so(void) {
    mercer_model *model = fit(PARAMS("c-svc", "max-iterations", "1"), p.data, p.y);
    char warnings[1024];
    OK(mercer_model_warnings(model, warnings, sizeof warnings, NULL));
    CHECK(reported(model, "converged") == 0 && strstr(warnings, "max-iterations"));
    mercer_model_free(model);
}

static void saving_changes_nothing(void) {
    mercer_model *model = fit(PARAMS("c-svc", "scale", "standard"), p.data, p.y), *loaded[2];
    size_t size;
    OK(mercer_model_to_bytes(model, NULL, 0, &size));
    uint8_t *bytes = malloc(size);
    OK(mercer_model_to_bytes(model, bytes, size, NULL));
    FAILS(mercer_model_from_bytes(bytes, size - 1, &loaded[0]), INVALID_MODEL, "");
    OK(mercer_model_from_bytes(bytes, size, &loaded[0]));
    free(bytes);
#ifdef _WIN32
    const char *name = "utf-\xc3\xa9.model";
#else
    const char *name = "latin-\xe9.model";
#endif
    OK(mercer_model_save(model, name));
    FAILS(mercer_model_load("absent.model", &loaded[1]), IO, "absent.model");
    OK(mercer_model_load(name, &loaded[1]));

    double expected[N * Q], scores[N * Q];
    score(model, p.data, expected, N * Q);
    mercer_model_free(model);
    for (int i = 0; i < 2; i++) {
        score(loaded[i], p.data, scores, N * Q);
        CHECK(near(scores, expected, N * Q, 0));
        mercer_model_free(loaded[i]);
    }
}

static void a_predictor_agrees_with_the_batch(void) {
    mercer_model *model = fit(PARAMS("c-svc"), p.data, p.y);
    double batch[N * Q], single[3][Q];
    const mercer_output output = MERCER_OUTPUT_PAIR_SCORES;
    FAILS(mercer_model_evaluate(model, p.data, output, 0, NULL, NULL, batch, N), BUFFER_TOO_SMALL,
          "108");
    FAILS(mercer_model_evaluate(model, p.data, 9, 0, NULL, NULL, batch, N), INVALID_ARGUMENT,
          "output 9");
    OK(mercer_model_evaluate(model, p.data, output, 1, NULL, NULL, batch, N * Q));
    double labels[N], both[N][1 + Q];
    const mercer_output outputs[] = {MERCER_OUTPUT_LABELS, output};
    OK(mercer_model_predict(model, p.data, labels, N));
    OK(mercer_model_evaluate_several(model, p.data, outputs, 2, 0, NULL, NULL, (double *)both,
                                     N * (1 + Q)));
    for (size_t row = 0; row < N; row++) {
        CHECK(both[row][0] == labels[row] && near(&both[row][1], batch + row * Q, Q, 0));
    }
    size_t width;
    FAILS(mercer_model_width(model, MERCER_OUTPUT_PROBABILITIES, &width), UNSUPPORTED,
          "calibration");
    mercer_predictor *predictor;
    OK(mercer_predictor_new(model, &predictor));
    mercer_model_free(model);

    for (size_t row = 0; row < N; row++) {
        const double *x = p.x + row * D;
        OK(mercer_predictor_dense_f64(predictor, x, D, output, single[0], Q));
        OK(mercer_predictor_dense_f32(predictor, (float[]){x[0], x[1], x[2]}, D, output, single[1],
                                      Q));
        OK(mercer_predictor_sparse(predictor, (uint32_t[]){2, 0, 1}, (double[]){x[2], x[0], x[1]},
                                   D, output, single[2], Q));
        for (int form = 0; form < 3; form++) CHECK(near(single[form], batch + row * Q, Q, 0));
    }
    FAILS(mercer_predictor_dense_f64(predictor, p.x, D + 1, output, batch, Q), INVALID_DATA, "4");
    mercer_predictor_free(predictor);
}

static void a_fit_starts_from_an_earlier_model(void) {
    mercer_model *earlier = fit(PARAMS("c-svc"), p.data, p.y);
    mercer_params *params = PARAMS("c-svc"), *other = PARAMS("perceptron");
    double cold, warm;
    OK(mercer_model_report(earlier, "iterations", &cold));
    OK(mercer_params_set_start(params, earlier));
    FAILS(mercer_params_set_start(other, earlier), INVALID_OPTION, "only an SVM");
    mercer_params_free(other);
    mercer_model_free(earlier);
    mercer_model *model = fit(params, p.data, p.y);
    OK(mercer_model_report(model, "iterations", &warm));
    CHECK(warm < cold / 10);
    mercer_model_free(model);
}

int main(void) {
    p = make_problem(N, D, Q);
    scores_follow_from_the_parts();
    a_known_optimum_is_reported();
    a_fit_that_stops_early_says_so();
    saving_changes_nothing();
    a_fit_starts_from_an_earlier_model();
    a_predictor_agrees_with_the_batch();
    free_problem(p);
}
