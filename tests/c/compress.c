// Models with fewer support vectors, and with only their weights.

#include "check.h"

enum { N = 120, CLASSES = 3 };

int main(void) {
    problem p = make_problem(N, 4, CLASSES);
    double before[N * CLASSES], after[N * CLASSES];
    mercer_model *small, *model = fit(PARAMS("crammer-singer"), p.data, p.y);
    CHECK(reported(model, "approximate") == 0 && isnan(reported(model, "changed_label_share")));
    FAILS(mercer_model_without_support_vectors(model, &small), UNSUPPORTED, "only a linear");
    FAILS(mercer_model_compress(model, p.data, 0, 0, NULL, NULL, &small), INVALID_OPTION, "linear");
    FAILS(mercer_model_save_liblinear(model, "rbf.liblinear"), UNSUPPORTED, "the kernel");

    OK(mercer_model_compress(model, p.data, 20, 1, NULL, NULL, &small));
    score(model, p.data, before, COUNT(before));
    CHECK(reported(small, "original_support_vectors") == reported(model, "support_vectors"));
    mercer_model_free(model);
    score(small, p.data, after, COUNT(after));
    CHECK(reported(small, "support_vectors") == 20 && reported(small, "compared_rows") == N);
    CHECK(reported(small, "approximate") == 1 && reported(small, "converged") == 0);
    double largest = reported(small, "score_max_error");
    CHECK(near(after, before, COUNT(after), largest) && !near(after, before, COUNT(after), 0.99 * largest));
    mercer_model_free(small);

    model = fit(PARAMS("crammer-singer", "kernel", "linear", "scale", "standard"), p.data, p.y);
    score(model, p.data, before, COUNT(before));
    OK(mercer_model_without_support_vectors(model, &small));
    mercer_model_free(model);
    size_t count;
    OK(mercer_model_support_vectors(small, NULL, 0, &count));
    CHECK(count == 0 && reported(small, "weights_only") == 1 && reported(small, "approximate") == 0);
    OK(mercer_model_save_liblinear(small, "weights.liblinear"));
    OK(mercer_model_load("weights.liblinear", &model));
    score(model, p.data, after, COUNT(after));
    CHECK(near(after, before, COUNT(after), 1e-12));
    mercer_model_free(model);
    mercer_model_free(small);
    free_problem(p);
}
