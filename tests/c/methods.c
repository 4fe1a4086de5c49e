// The machines that are not SVMs report their progress, and can be cancelled.

#include "check.h"

enum { N = 50000 };

static int32_t cancel(void *user, double fraction, double kkt_violation, uint64_t iterations,
                      double seconds) {
    (void)kkt_violation, (void)iterations;
    CHECK(fraction >= 0 && fraction < 1 && seconds > 0);
    ++*(int *)user;
    return 1;
}

int main(void) {
    problem p = make_problem(N, 2, 3);
    const struct {
        mercer_params *params;
        size_t labels;
    } fits[] = {
        {PARAMS("kernel-pca", "threads", "1", "cache-mb", "1"), 0},
        {PARAMS("kernel-lda", "threads", "1", "basis", "1000"), N},
        {PARAMS("perceptron", "threads", "1", "cache-mb", "1"), N},
        {PARAMS("density", "threads", "1", "cache-mb", "1"), 0},
    };
    for (size_t i = 0; i < sizeof fits / sizeof *fits; i++) {
        int reports = 0;
        mercer_model *model;
        FAILS(mercer_fit_observed(fits[i].params, p.data, fits[i].labels ? p.y : NULL,
                                  fits[i].labels, cancel, &reports, &model),
              CANCELLED, "cancelled");
        CHECK(reports == 1 && !model);
        mercer_params_free(fits[i].params);
    }
    free_problem(p);
}
