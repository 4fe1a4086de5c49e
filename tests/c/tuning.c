// A grid's winner scores as it does in cross-validation on the same folds, and can be fitted.

#include "check.h"

int main(void) {
    problem set = make_problem(60, 3, 3);
    int64_t fold_of[60], folds[60];
    for (int row = 0; row < 60; row++) fold_of[row] = row / 20 * 10;
    OK(mercer_data_set_groups(set.data, fold_of, 60));

    mercer_params *params = PARAMS("c-svc", "tolerance", "1e-6"), *best;
    mercer_search *search;
    mercer_tuning *tuning;
    OK(mercer_search_new(params, &search));
    OK(mercer_search_set_metric(search, "mcc"));
    OK(mercer_search_add_f64(search, "C", 0.1));
    OK(mercer_search_add_f64(search, "C", 10));
    OK(mercer_search_add_str(search, "kernel", "linear"));
    OK(mercer_search_add_str(search, "kernel", "rbf"));
    FAILS(mercer_search_add_f64(search, "C", -1), INVALID_OPTION, "above 0");
    FAILS(mercer_tune(search, set.data, set.y, 60, 3, fold_of, NULL, NULL, &tuning),
          INVALID_ARGUMENT, "`folds` is 3");
    OK(mercer_tune(search, set.data, set.y, 60, 0, fold_of, NULL, NULL, &tuning));

    double trials, winner, tuned, validated, confusion[9], total = 0;
    char text[256];
    size_t size;
    OK(mercer_tuning_report(tuning, "trials", &trials));
    OK(mercer_tuning_report(tuning, "best", &winner));
    OK(mercer_tuning_report(tuning, "score", &tuned));
    OK(mercer_tuning_trial_describe(tuning, 2, "options", text, sizeof text, &size));
    const char third[] = "C\00010\0kernel\0linear";
    CHECK(trials == 4 && size == sizeof third && !memcmp(text, third, size));
    OK(mercer_tuning_describe(tuning, "note", text, sizeof text, NULL));
    CHECK(strstr(text, "optimistic"));
    OK(mercer_tuning_trial_params(tuning, (size_t)winner, &best));

    mercer_validation *validation;
    OK(mercer_cross_validate(best, set.data, set.y, 60, 0, fold_of, NULL, NULL, &validation));
    OK(mercer_validation_score(validation, "mcc", &validated));
    CHECK(tuned > 0.3 && near(&tuned, &validated, 1, 1e-12));
    OK(mercer_validation_folds(validation, folds, 60, NULL));
    for (int row = 0; row < 60; row++) CHECK(folds[row] == row / 20);
    OK(mercer_validation_confusion(validation, confusion, 9, NULL));
    for (int predicted = 0; predicted < 3; predicted++) total += confusion[3 + predicted];
    CHECK(total == 20);
    FAILS(mercer_validation_score(validation, "mse", &validated), INVALID_OPTION, "regression");

    mercer_model_free(fit(best, set.data, set.y));
    mercer_validation_free(validation);
    mercer_tuning_free(tuning);
    mercer_search_free(search);
    mercer_params_free(params);
    free_problem(set);
}
