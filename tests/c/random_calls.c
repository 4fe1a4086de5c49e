// Seeded random calls, with NULLs, zero and impossible sizes, and short buffers. None may crash, leak,
// stray past an array or meet a bug, and each function must both succeed and fail at some time.
// The arguments, if any, are the seed and the number of calls.

#include "check.h"

static uint64_t state = 1;

static size_t below(size_t bound) { return (size_t)(uniform(&state) * (double)bound); }
static bool rarely(void) { return below(16) == 0; }

#define ANY(type, ...) ((type[]){__VA_ARGS__})[below(COUNT(((type[]){__VA_ARGS__})))]

// Mostly the usual size, so that arguments often fit together.
static size_t around(size_t usual) {
    return below(5) ? usual : ANY(size_t, 0, 0, 1, 2, 3, 6, SIZE_MAX, SIZE_MAX / 2 + 1);
}

static double number(void) {
    return ANY(double, 0.5, 0.5, 1, 2, 2, 0, -1, 1e-300, 1e300, NAN, INFINITY);
}

// Arrays are the ends of blocks on the heap, where valgrind sees any step past them. Inputs never
// change, as views borrow them.

enum { ROOM = 4096 };
static char *outputs[3];
static size_t block_count;
static void *blocks[16];

static void *end_of_block(const void *tail, size_t bytes) {
    char *block = blocks[block_count++] = calloc(ROOM, 8);
    return (char *)memcpy(block + ROOM * 8 - bytes, tail, bytes) + bytes;
}

#define ENDING(type, ...) end_of_block((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define LAST(end, count) (rarely() ? NULL : (end) - ((count) < ROOM ? (count) : 1))
#define BUFFER(type, which) LAST((type *)outputs[which], capacity)
#define FIXED(type) BUFFER(type, 0), capacity
#define SIZED(type) FIXED(type), rarely() ? NULL : &size
#define VALUE(type) LAST((type *)outputs[0], 1)

// A few live handles of each type, some NULL. New ones never replace the first two.
#define HANDLES(type)                                                                              \
    static mercer_##type *type##_pool[6], *type##_made;                                            \
    static mercer_##type *type(void) { return rarely() ? NULL : type##_pool[below(6)]; }           \
    static mercer_status keep_##type(mercer_status status) {                                       \
        CHECK((status == MERCER_OK) == (type##_made != NULL));                                     \
        mercer_##type **place = &type##_pool[2 + below(4)];                                        \
        if (type##_made) mercer_##type##_free(*place), *place = type##_made;                       \
        type##_made = NULL;                                                                        \
        return status;                                                                             \
    }

HANDLES(data)
HANDLES(table)
HANDLES(kernel)
HANDLES(check)
HANDLES(params)
HANDLES(model)
HANDLES(predictor)
HANDLES(calibrator)
HANDLES(bounds)
HANDLES(validation)
HANDLES(search)
HANDLES(tuning)

#define MAKE(type, function, ...) keep_##type(function(__VA_ARGS__, rarely() ? NULL : &type##_made))

// For a setter, which must not spoil the first two.
#define SPARE(type) (rarely() ? NULL : type##_pool[2 + below(4)])

#define WORD(...)                                                                                  \
    (below(8) ? ANY(const char *, __VA_ARGS__) : ANY(const char *, NULL, "", "\xff", "%s%n"))
#define MACHINE                                                                                    \
    WORD("c-svc", "l2-svc", "nu-svc", "crammer-singer", "weston-watkins", "lee-lin-wahba",         \
         "epsilon-svr", "nu-svr", "one-class")
#define OPTION                                                                                     \
    WORD("kernel", "C", "nu", "gamma", "scale", "calibration", "multiclass", "cache-mb",           \
         "class-weight", "threads", "impute", "positive-class", "score-threshold", "interval")
#define SETTING                                                                                    \
    WORD("linear", "linear", "precomputed", "0", "0.5", "2", "range", "platt", "isotonic",         \
         "one-vs-all", "balanced", "median")
#define METRIC WORD("accuracy", "accuracy", "mcc", "auc", "log-loss", "r2")
#define FOLDS(n) ANY(size_t, 0, 0, 2, 2, n), below(2) || !n ? NULL : LAST(offsets64, n)
#define PATH WORD("a.model", "a.model", "b.model", ".", "absent/a.model")
#define OUTPUT ANY(mercer_output, 0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8, -1)
#define CALLBACK(function) rarely() ? NULL : function, malloc(1), free, ANY(uint32_t, 0, 0, 1, 1, 2)

static int32_t fill(double *out, size_t count) {
    for (size_t i = 0; i < count; i++) out[i] = rarely() ? number() : 1;
    return below(64) ? 0 : ANY(int32_t, -1, MERCER_ERROR_CANCELLED);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
static int32_t rows(void *u, const double *x, size_t m, const double *z, size_t n, size_t d,
                    double *out) {
    return fill(out, m * n);
}
static int32_t objects(void *u, const size_t *i, size_t m, const size_t *j, size_t n, double *out) {
    return fill(out, m * n);
}
static int32_t row_pair(void *u, const double *x, const double *z, size_t d, double *out) {
    return fill(out, 1);
}
static int32_t object_pair(void *u, size_t i, size_t j, double *out) { return fill(out, 1); }
static int32_t features(void *u, const double *x, size_t d, double *out, size_t width) {
    return fill(out, width);
}
static int32_t go_on(void *u, double fraction, double violation, uint64_t steps, double seconds) {
    return 0;
}
#pragma GCC diagnostic pop

static const double *reals, *spoiled, *labels, *shares;
static const float *singles;
static const int32_t *offsets32, *indices32;
static const int64_t *offsets64, *indices64;
static const size_t *positions, *classes;
static const char *const *names;
static uint8_t saved[2][ROOM];
static size_t saved_size[2];

static struct {
    const char *text;
    int successes, failures;
} calls[256];

// A hopeless fit would otherwise take a second.
static mercer_status new_params(const char *machine, mercer_params **out) {
    mercer_status status = mercer_params_new(machine, out);
    return status ? status : mercer_params_set_f64(*out, "max-iterations", 1000);
}

// Chance would seldom give a model the names that this needs.
static mercer_status with_levels(const mercer_model *model, size_t first, size_t count,
                                 const char *const *levels, const double *coding,
                                 mercer_model **out) {
    mercer_model *named = NULL;
    mercer_model_with_column_names(model, names - 2, 2, &named);
    mercer_status status =
        mercer_model_with_levels(named, first, count, "yes", levels, count, coding, out);
    mercer_model_free(named);
    return status;
}

// Nor would it often fit a model to strings. This one is named, and then scores a string.
static mercer_status with_strings(const char *name, const char *string, double *out, size_t capacity) {
    mercer_data *data;
    OK(mercer_data_from_strings(names - 2, 2, &data));
    mercer_model *model = fit(PARAMS("c-svc", "kernel", "spectrum(length=1)"), data, labels - 2), *named;
    mercer_predictor *predictor = NULL;
    mercer_status status = mercer_model_with_string_column(model, name, &named);
    if (!status) status = mercer_predictor_new(named, &predictor);
    if (!status) status = mercer_predictor_string(predictor, string, NULL, 0, OUTPUT, out, capacity);
    mercer_predictor_free(predictor);
    mercer_model_free(named);
    mercer_model_free(model);
    mercer_data_free(data);
    return status;
}

static int32_t same(void *user, size_t i, size_t j, double *out) {
    (void)user;
    *out = i == j;
    return 0;
}

// Handles that chance would seldom make: a linear model, and one over objects.
static void fill_pools(void) {
    OK(mercer_kernel_parse("linear", &kernel_pool[0]));
    OK(mercer_kernel_over_object_pairs(same, NULL, NULL, 0, &kernel_pool[1]));
    OK(mercer_data_view_dense_f64(reals - 8, 4, 2, 2, 1, &data_pool[0]));
    OK(mercer_data_object_range(0, 4, &data_pool[1]));
    for (int i = 0; i < 2; i++) {
        OK(new_params("c-svc", &params_pool[i]));
        OK(mercer_params_set_kernel(params_pool[i], kernel_pool[i]));
        OK(mercer_fit(params_pool[i], data_pool[i], labels - 4, 4, &model_pool[i]));
        OK(mercer_predictor_new(model_pool[i], &predictor_pool[i]));
        OK(mercer_search_new(params_pool[i], &search_pool[i]));
    }
    OK(mercer_minimize_risk(params_pool[0], data_pool[0], labels - 4, 4, "C", reals - 1, 1, 0.5,
                            NULL, NULL, &bounds_pool[0]));
}

// Makes call number `chosen`, and gives the number of calls that there are.
static size_t make_call(size_t chosen) {
    size_t count = 0, size, n = around(4), d = around(2), m = around(4);
    size_t capacity = below(3) ? ROOM - 1 : below(9);
    const double *x = rarely() ? spoiled : reals;
    size_t cells = n < ROOM && d < ROOM ? n * d : 0;
    int32_t base = ANY(int32_t, 0, 0, 0, 0, 1, 2);
    ptrdiff_t stride = rarely() ? ANY(ptrdiff_t, 0, PTRDIFF_MAX, PTRDIFF_MIN) : (ptrdiff_t)d;

#define CALL(call)                                                                                 \
    if (count++ == chosen) {                                                                       \
        mercer_status status = call;                                                               \
        insist(status != MERCER_ERROR_INTERNAL, calls[chosen].text = #call, __FILE__, __LINE__);   \
        CHECK(status == MERCER_OK || strlen(mercer_last_error()) > 0);                             \
        status == MERCER_OK ? calls[chosen].successes++ : calls[chosen].failures++;                \
    }

    CALL(mercer_machine_names(SIZED(char)))
    CALL(mercer_machine_task(MACHINE, SIZED(char)))
    CALL(mercer_option_names(MACHINE, SIZED(char)))
    CALL(mercer_option_describe(OPTION, WORD("help", "default", "choices"), SIZED(char)))

    CALL(MAKE(data, mercer_data_view_dense_f64, LAST(x, cells), n, d, stride, 1))
    CALL(MAKE(data, mercer_data_view_dense_f32, LAST(singles, cells), n, d, 1, (ptrdiff_t)n))
    CALL(MAKE(data, mercer_data_view_csr_i32, LAST(offsets32, n + 1), LAST(indices32, m),
              LAST(x, m), n, d, m, base))
    CALL(MAKE(data, mercer_data_view_csr_i64, LAST(offsets64, n + 1), LAST(indices64, m),
              LAST(x, m), n, d, m, base))
    CALL(MAKE(data, mercer_data_view_csc_i32, LAST(offsets32, n + 1), LAST(indices32, m),
              LAST(x, m), 4, n, m, base))
    CALL(MAKE(data, mercer_data_view_csc_i64, LAST(offsets64, n + 1), LAST(indices64, m),
              LAST(x, m), 4, n, m, base))
    CALL(MAKE(data, mercer_data_view_csr_i32_f32, LAST(offsets32, n + 1), LAST(indices32, m),
              LAST(singles, m), n, d, m, base))
    CALL(MAKE(data, mercer_data_view_csr_i64_f32, LAST(offsets64, n + 1), LAST(indices64, m),
              LAST(singles, m), n, d, m, base))
    CALL(MAKE(data, mercer_data_view_csc_i32_f32, LAST(offsets32, n + 1), LAST(indices32, m),
              LAST(singles, m), 4, n, m, base))
    CALL(MAKE(data, mercer_data_view_csc_i64_f32, LAST(offsets64, n + 1), LAST(indices64, m),
              LAST(singles, m), 4, n, m, base))
    CALL(MAKE(data, mercer_data_object_range, around(0), n))
    CALL(MAKE(data, mercer_data_object_list, LAST(positions, n), n))
    CALL(mercer_data_rows(data(), VALUE(size_t)))
    CALL(mercer_data_columns(data(), VALUE(size_t)))
    CALL(mercer_data_variance(data(), VALUE(double)))
    CALL(mercer_data_set_weights(SPARE(data), LAST(below(2) ? shares : x, n), n))
    CALL(mercer_data_set_groups(SPARE(data), LAST(indices64, n), n))
    CALL(mercer_data_set_class_names(SPARE(data), LAST(names, d), d))
    CALL(mercer_data_set_target_names(SPARE(data), LAST(names, d), d))
    CALL(MAKE(data, mercer_data_view_dense_f64_with_missing, LAST(below(2) ? spoiled : x, cells), n,
              d, stride, 1))
    CALL(keep_table(mercer_table_new(rarely() ? NULL : &table_made)))
    CALL(mercer_table_add_numbers(SPARE(table), WORD("no", "yes"), LAST(x, n), n))
    CALL(mercer_table_add_categories(SPARE(table), WORD("no", "yes"), LAST(names, n), n))
    CALL(mercer_table_add_strings(SPARE(table), WORD("no", "yes"), LAST(names, n), n))
    CALL(MAKE(data, mercer_data_from_strings, LAST(names, n), n))
    CALL(mercer_data_set_strings(SPARE(data), LAST(names, n), n))
    CALL(mercer_kernel_takes_strings(kernel(), VALUE(bool)))
    CALL(mercer_model_support_strings(model(), SIZED(char)))
    CALL(mercer_model_string_column(model(), SIZED(char)))
    CALL(with_strings(WORD("no"), WORD("yes"), FIXED(double)))
    CALL(MAKE(data, mercer_data_from_table, table()))

    CALL(MAKE(kernel, mercer_kernel_parse,
              WORD("linear", "precomputed", "rbf+polynomial", "chi2", "mismatch", "normalized(")))
    CALL(MAKE(kernel, mercer_kernel_rbf, number()))
    CALL(MAKE(kernel, mercer_kernel_laplacian, number()))
    CALL(MAKE(kernel, mercer_kernel_polynomial, number(), (uint32_t)d, number()))
    CALL(MAKE(kernel, mercer_kernel_sigmoid, number(), number()))
    CALL(MAKE(kernel, mercer_kernel_constant, number()))
    CALL(
        MAKE(kernel, mercer_kernel_quadratic, LAST(below(2) ? shares : x, d < ROOM ? d * d : 1), d))
    CALL(MAKE(kernel, mercer_kernel_plus, kernel(), kernel()))
    CALL(MAKE(kernel, mercer_kernel_times, kernel(), kernel()))
    CALL(MAKE(kernel, mercer_kernel_scaled, kernel(), number()))
    CALL(MAKE(kernel, mercer_kernel_normalized, kernel()))
    CALL(MAKE(kernel, mercer_kernel_on_columns, kernel(), LAST(positions, d), d))
    CALL(MAKE(kernel, mercer_kernel_on_matrix, kernel(), LAST(x, cells), n, d))
    CALL(MAKE(kernel, mercer_kernel_over_rows, CALLBACK(rows)))
    CALL(MAKE(kernel, mercer_kernel_over_objects, CALLBACK(objects)))
    CALL(MAKE(kernel, mercer_kernel_over_row_pairs, CALLBACK(row_pair)))
    CALL(MAKE(kernel, mercer_kernel_over_object_pairs, CALLBACK(object_pair)))
    CALL(MAKE(kernel, mercer_kernel_outer, CALLBACK(features)))
    CALL(MAKE(kernel, mercer_kernel_on_features, kernel(), d, CALLBACK(features)))
    CALL(mercer_kernel_expression(kernel(), SIZED(char)))
    CALL(mercer_kernel_is_universal(kernel(), VALUE(bool)))
    CALL(mercer_kernel_gram(kernel(), data(), data(), FIXED(double)))
    CALL(MAKE(check, mercer_kernel_check, kernel(), data()))
    CALL(mercer_check_verdict(check(), SIZED(char)))
    CALL(mercer_check_report(check(), WORD("valid", "asymmetry"), VALUE(double)))

    CALL(MAKE(params, new_params, MACHINE))
    CALL(mercer_params_set_str(SPARE(params), OPTION, SETTING))
    CALL(mercer_params_set_f64(SPARE(params), OPTION, number()))
    CALL(mercer_params_set_kernel(SPARE(params), kernel()))
    CALL(mercer_params_set_class_weight(SPARE(params), number(), number()))
    CALL(mercer_params_set_start(SPARE(params), model()))
    CALL(mercer_params_option(params(), OPTION, SIZED(char)))
    CALL(MAKE(model, mercer_fit, params(), data(), LAST(rarely() ? x : labels, n), n))
    CALL(MAKE(model, mercer_fit_observed, params(), data(), LAST(labels, n), n,
              below(2) ? go_on : NULL, NULL))

    CALL(mercer_model_predict(model(), data(), FIXED(double)))
    CALL(mercer_model_width(model(), OUTPUT, VALUE(size_t)))
    CALL(mercer_model_evaluate(model(), data(), OUTPUT, d, go_on, NULL, FIXED(double)))
    CALL(mercer_model_evaluate_several(model(), data(), LAST(indices32, d), d, 0, NULL, NULL,
                                       FIXED(double)))
    CALL(MAKE(predictor, mercer_predictor_new, model()))
    CALL(mercer_predictor_dense_f64(predictor(), LAST(x, d), d, OUTPUT, FIXED(double)))
    CALL(mercer_predictor_dense_f32(predictor(), LAST(singles, d), d, OUTPUT, FIXED(double)))
    CALL(mercer_predictor_sparse(predictor(),
                                 LAST((const uint32_t *)(below(2) ? indices32 : offsets32), d),
                                 LAST(x, d), d, OUTPUT, FIXED(double)))
    CALL(mercer_predictor_object(predictor(), n, OUTPUT, FIXED(double)))

    CALL(mercer_model_save(model(), PATH))
    CALL(mercer_model_save_libsvm(model(), PATH))
    CALL(mercer_model_save_liblinear(model(), PATH))
    CALL(MAKE(model, mercer_model_without_support_vectors, model()))
    CALL(MAKE(model, mercer_model_compress, model(), data(), n, d, go_on, NULL))
    CALL(MAKE(model, mercer_model_load, PATH))
    CALL(mercer_model_to_bytes(model(), saved[0], capacity, &saved_size[0]))
    CALL(MAKE(model, mercer_model_from_bytes, rarely() ? NULL : saved[0],
              around(saved_size[0] % ROOM)))
    CALL(mercer_model_needs_kernel(model(), VALUE(bool)))
    CALL(MAKE(model, mercer_model_with_kernel, model(), kernel()))
    CALL(MAKE(kernel, mercer_model_kernel, model()))
    CALL(mercer_model_machine(model(), SIZED(char)))
    CALL(mercer_model_options(model(), SIZED(char)))
    CALL(mercer_model_option(model(), OPTION, SIZED(char)))
    CALL(mercer_model_columns(model(), VALUE(size_t)))
    CALL(mercer_model_training_rows(model(), VALUE(size_t)))
    CALL(mercer_model_classes(model(), SIZED(double)))
    CALL(mercer_model_class_names(model(), SIZED(char)))
    CALL(mercer_model_column_names(model(), SIZED(char)))
    CALL(MAKE(model, mercer_model_with_column_names, model(), LAST(names, d), d))
    CALL(MAKE(model, mercer_model_with_option, model(), OPTION, SETTING))
    CALL(MAKE(model, with_levels, model(), around(0), d, LAST(names, d),
              LAST(x, d < ROOM ? d * d : 1)))
    CALL(mercer_model_features(model(), VALUE(size_t)))
    CALL(mercer_model_feature_names(model(), SIZED(char)))
    CALL(mercer_model_feature_levels(model(), around(0), SIZED(char)))
    CALL(mercer_model_imputed_values(model(), SIZED(double)))
    CALL(mercer_model_target_names(model(), SIZED(char)))
    CALL(mercer_model_support_indices(model(), SIZED(size_t)))
    CALL(mercer_model_support_counts(model(), SIZED(size_t)))
    CALL(mercer_model_support_vectors(model(), SIZED(double)))
    CALL(mercer_model_support_vector_sparse(model(), around(1), BUFFER(uint32_t, 1), SIZED(double)))
    CALL(mercer_model_support_objects(model(), SIZED(size_t)))
    CALL(mercer_model_coefficients(model(), SIZED(double)))
    CALL(mercer_model_offsets(model(), SIZED(double)))
    CALL(mercer_model_weights(model(), SIZED(double)))
    CALL(mercer_model_intercepts(model(), SIZED(double)))
    CALL(mercer_model_scaling(model(), BUFFER(double, 1), FIXED(double)))
    CALL(mercer_model_report(model(), WORD("converged", "tied_share"), VALUE(double)))
    CALL(mercer_model_warnings(model(), SIZED(char)))
    CALL(mercer_model_report_series(model(), WORD("eigenvalues", "mistakes", "platt_slopes"),
                                    SIZED(double)))
    CALL(mercer_model_problem_report(model(), around(0), WORD("margin"), VALUE(double)))
    CALL(mercer_model_row_reports(model(), around(0), BUFFER(double, 1), BUFFER(double, 2),
                                  FIXED(int32_t)))

    CALL(MAKE(calibrator, mercer_calibrator_fit, WORD("platt", "temperature", "isotonic"),
              LAST(x, cells), n, d, LAST(classes, n), LAST(shares, n)))
    CALL(mercer_calibrator_classes(calibrator(), VALUE(size_t)))
    CALL(mercer_calibrator_probabilities(calibrator(), LAST(x, cells), n, d, FIXED(double)))
    CALL(mercer_calibrator_warnings(calibrator(), SIZED(char)))
    CALL(mercer_calibrator_to_bytes(calibrator(), saved[1], capacity, &saved_size[1]))
    CALL(MAKE(calibrator, mercer_calibrator_from_bytes, rarely() ? NULL : saved[1],
              around(saved_size[1] % ROOM)))
    CALL(mercer_probability_metric(WORD("log-loss", "brier-score", "expected-calibration-error"),
                                   LAST(shares, cells), n, d, LAST(classes, n), LAST(x, n),
                                   VALUE(double)))

    CALL(MAKE(bounds, mercer_bound_countable, (double)n, number(), number()))
    CALL(MAKE(bounds, mercer_bound_vc, (double)n, number(), number(), number()))
    CALL(MAKE(bounds, mercer_bound_margin, (double)n, number(), number(), number(), (double)d, 0.5))
    CALL(MAKE(bounds, mercer_bound_support_vectors, (double)n, number()))
    CALL(MAKE(bounds, mercer_model_bounds, model(), data(), LAST(labels, n), n,
              rarely() ? number() : 0.5, go_on, NULL))
    CALL(MAKE(bounds, mercer_minimize_risk, params(), data(), LAST(labels, n), n, WORD("C"),
              LAST(x, d / 2), d / 2, rarely() ? number() : 0.5, go_on, NULL))
    CALL(mercer_bounds_count(bounds(), VALUE(size_t)))
    CALL(mercer_bounds_report(bounds(), around(0), WORD("value", "radius"), VALUE(double)))
    CALL(mercer_bounds_describe(bounds(), around(0), WORD("assumptions", "text"), SIZED(char)))
    CALL(mercer_bounds_best(bounds(), VALUE(size_t)))
    CALL(MAKE(model, mercer_bounds_model, bounds()))
    CALL(mercer_kernel_vc_dimension(kernel(), d, VALUE(double)))
    CALL(mercer_kernel_radius(kernel(), data(), go_on, NULL, VALUE(double)))
    CALL(mercer_kernel_distances(kernel(), data(), data(), FIXED(double)))
    CALL(mercer_kernel_covering(kernel(), data(), d, go_on, NULL, LAST((double *)outputs[1], 1),
                                LAST((double *)outputs[2], 1), FIXED(double)))
    CALL(MAKE(model, mercer_fit_scheduled, params(), data(), LAST(labels, n), n, number(), number(),
              go_on, NULL))
    CALL(mercer_claimed_confidence((double)n, d, number(), number(), number(), number(),
                                   VALUE(double)))

    CALL(mercer_metric_names(SIZED(char)))
    CALL(MAKE(validation, mercer_cross_validate, params(), data(), LAST(labels, n), n, FOLDS(n),
              go_on, NULL))
    CALL(MAKE(validation, mercer_cross_validate_repeated, params(), data(), LAST(labels, n), n,
              FOLDS(n), d, go_on, NULL))
    CALL(MAKE(validation, mercer_model_validate, model(), data(), LAST(labels, n), n, d, go_on,
              NULL))
    CALL(mercer_model_importance(model(), data(), LAST(labels, n), n, METRIC, below(3), m, d, go_on,
                                 NULL, FIXED(double)))
    CALL(mercer_validation_positive_class(validation(), VALUE(int64_t)))
    CALL(mercer_validation_curve(validation(), around(1), SIZED(double)))
    CALL(mercer_validation_metrics(validation(), SIZED(char)))
    CALL(mercer_validation_score(validation(), METRIC, VALUE(double)))
    CALL(mercer_validation_fold_scores(validation(), METRIC, SIZED(double)))
    CALL(mercer_validation_predictions(validation(), OUTPUT, SIZED(double)))
    CALL(mercer_validation_folds(validation(), SIZED(int64_t)))
    CALL(mercer_validation_classes(validation(), SIZED(double)))
    CALL(mercer_validation_confusion(validation(), SIZED(double)))
    CALL(mercer_validation_converged(validation(), VALUE(bool)))
    CALL(mercer_validation_warnings(validation(), SIZED(char)))

    CALL(MAKE(search, mercer_search_new, params()))
    CALL(mercer_search_set_metric(SPARE(search), METRIC))
    CALL(mercer_search_set(SPARE(search),
                           WORD("search-rest", "search-threshold", "repeats", "outer-folds"), d))
    CALL(mercer_search_warnings(search(), data(), LAST(labels, n), n, SIZED(char)))
    CALL(mercer_search_add_str(SPARE(search), OPTION, SETTING))
    CALL(mercer_search_add_f64(SPARE(search), OPTION, number()))
    CALL(mercer_search_add_kernel(SPARE(search), kernel()))
    CALL(MAKE(tuning, mercer_tune, search(), data(), LAST(labels, n), n, FOLDS(n), go_on, NULL))
    CALL(mercer_tuning_report(tuning(), WORD("best", "score"), VALUE(double)))
    CALL(mercer_tuning_describe(tuning(), WORD("note", "warnings"), SIZED(char)))
    CALL(mercer_tuning_outer_fold_scores(tuning(), SIZED(double)))
    CALL(mercer_tuning_trial_report(tuning(), around(0), WORD("score"), VALUE(double)))
    CALL(mercer_tuning_trial_describe(tuning(), around(0), WORD("options", "error"), SIZED(char)))
    CALL(mercer_tuning_trial_fold_scores(tuning(), around(0), SIZED(double)))
    CALL(MAKE(params, mercer_tuning_trial_params, tuning(), around(0)))
    return count;
}

int main(int argc, char **argv) {
    if (argc > 1) state = strtoull(argv[1], NULL, 10);
    long rounds = argc > 2 ? atol(argv[2]) : 50000;
    reals = ENDING(double, 0.5, -2, 3, 1, 4, 0, 2, 1.5);
    spoiled = ENDING(double, NAN, 1e300, -1e300, 1e-300, 0, -0.0, 1e300, 1);
    labels = ENDING(double, 2, 2, 0, 1, 0, 1);
    shares = ENDING(double, 0.5, 0.5, 0.5, 0.5, 0.75, 0.25, 0.25, 0.75);
    singles = ENDING(float, 1, 2, 3, 4, 4, 0, 2, 1);
    offsets32 = ENDING(int32_t, 0, 1, 1, 3, 4), indices32 = ENDING(int32_t, 0, 1, 0, 1);
    offsets64 = ENDING(int64_t, 0, 1, 1, 3, 4), indices64 = ENDING(int64_t, 0, 1, 0, 1);
    positions = ENDING(size_t, SIZE_MAX, 7, 1, 0);
    classes = ENDING(size_t, 2, 0, 1, 0, 1);
    names = ENDING(const char *, "maybe", "", "no", "yes");
    for (int i = 0; i < 3; i++) outputs[i] = ENDING(char, 0);

    fill_pools();
    size_t count = make_call(SIZE_MAX);
    CHECK(count <= COUNT(calls));
    while (rounds--) make_call(below(count));
    for (size_t i = 0; i < count; i++) {
        insist(calls[i].successes && calls[i].failures, calls[i].text, __FILE__, __LINE__);
    }

    for (int i = 0; i < 6; i++) {
        mercer_data_free(data_pool[i]);
        mercer_table_free(table_pool[i]);
        mercer_kernel_free(kernel_pool[i]);
        mercer_check_free(check_pool[i]);
        mercer_params_free(params_pool[i]);
        mercer_model_free(model_pool[i]);
        mercer_predictor_free(predictor_pool[i]);
        mercer_calibrator_free(calibrator_pool[i]);
        mercer_bounds_free(bounds_pool[i]);
        mercer_validation_free(validation_pool[i]);
        mercer_search_free(search_pool[i]);
        mercer_tuning_free(tuning_pool[i]);
    }
    while (block_count--) free(blocks[block_count]);
}
