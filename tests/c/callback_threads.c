// Callbacks run on the threads that their owner allows, and can stop a fit or a prediction.
// Runs natively, as the problem must be large enough to use threads.

#include "check.h"

#include <pthread.h>
#include <unistd.h>

enum { N = 3000, D = 8 };

static pthread_t caller;
static int calls_elsewhere, reports;
static int32_t code_elsewhere;
static useconds_t delay;

static int32_t block(void *user, const double *left, size_t m, const double *right, size_t n,
                     size_t columns, double *out) {
    (void)user;
    if (delay) usleep(delay);
    for (size_t at = 0; at < m * n; at++) {
        out[at] = rbf(left + at / n * columns, right + at % n * columns, columns);
    }
    if (pthread_equal(pthread_self(), caller)) return 0;
    __atomic_fetch_add(&calls_elsewhere, 1, __ATOMIC_RELAXED);
    return code_elsewhere;
}

static int32_t cancel(void *user, double fraction, double kkt_violation, uint64_t iterations,
                      double seconds) {
    (void)iterations;
    CHECK(user == &reports && pthread_equal(pthread_self(), caller));
    CHECK(0 <= fraction && fraction <= 1 && kkt_violation >= 0 && seconds > 0);
    return ++reports;
}

static mercer_params *with_flags(uint32_t flags) {
    mercer_kernel *kernel;
    mercer_params *params = PARAMS("c-svc", "threads", "4");
    OK(mercer_kernel_over_rows(block, NULL, NULL, flags, &kernel));
    OK(mercer_params_set_kernel(params, kernel));
    mercer_kernel_free(kernel);
    return params;
}

int main(void) {
    caller = pthread_self();
    problem p = make_problem(N, D, 3);
    static double labels[N];
    const mercer_output output = MERCER_OUTPUT_LABELS;

    for (uint32_t flags = 0; flags <= MERCER_THREAD_SAFE; flags++) {
        // The thread-safe case shows that this fit and this prediction do use threads.
        calls_elsewhere = 0;
        mercer_model *model = fit(with_flags(flags), p.data, p.y), *cancelled;
        CHECK((calls_elsewhere > 0) == (flags == MERCER_THREAD_SAFE));
        calls_elsewhere = 0;
        OK(mercer_model_evaluate(model, p.data, output, 4, NULL, NULL, labels, N));
        CHECK((calls_elsewhere > 0) == (flags == MERCER_THREAD_SAFE));

        // The kernel is now so slow that a report falls due.
        delay = 110000;
        reports = 0;
        mercer_params *params = with_flags(flags);
        FAILS(mercer_fit_observed(params, p.data, p.y, N, cancel, &reports, &cancelled), CANCELLED,
              "");
        CHECK(cancelled == NULL && reports == 1);
        FAILS(mercer_model_evaluate(model, p.data, output, 2, cancel, &reports, labels, N),
              CANCELLED, "");
        CHECK(reports == 2);
        delay = 0;
        mercer_params_free(params);
        mercer_model_free(model);
    }

    // A worker's failure reaches the caller.
    code_elsewhere = 77;
    mercer_params *params = with_flags(MERCER_THREAD_SAFE);
    mercer_model *model;
    FAILS(mercer_fit(params, p.data, p.y, N, &model), CALLBACK, "77");
    CHECK(mercer_last_callback_code() == 77);
    mercer_params_free(params);
    free_problem(p);
}
