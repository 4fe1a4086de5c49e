// Whichever allocation that follows the rows is refused, the call ends with a status.
// Runs natively, as it replaces glibc's allocator with one that refuses.

#include "check.h"

#include <malloc.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

enum { N = 20000 };

// How many allocations of a byte a row or more are granted before one is refused. Below 0, all are.
static long to_grant = -1;

static bool is_refused(size_t size) { return size >= N && to_grant >= 0 && to_grant-- == 0; }

void *malloc(size_t size) { return is_refused(size) ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) {
    return is_refused(count * size) ? NULL : __libc_calloc(count, size);
}
void *realloc(void *old, size_t size) {
    return size > malloc_usable_size(old) && is_refused(size) ? NULL : __libc_realloc(old, size);
}

// Refuses the call's first such allocation, then its second, and so on, until it has no more.
#define REFUSE_EACH(call)                                                                          \
    for (long granted = 0;; granted++) {                                                           \
        to_grant = granted;                                                                        \
        mercer_status status = (call);                                                             \
        bool was_refused = to_grant < 0;                                                           \
        to_grant = -1;                                                                             \
        insist(status == (was_refused ? MERCER_ERROR_OUT_OF_MEMORY : MERCER_OK), #call, __FILE__,  \
               __LINE__);                                                                          \
        if (was_refused) continue;                                                                 \
        CHECK(granted > 0);                                                                        \
        break;                                                                                     \
    }

static problem p;

static void calibrating(const char *method) {
    static size_t classes[N];
    static double out[2 * N];
    for (size_t row = 0; row < N; row++) classes[row] = row % 2;
    mercer_calibrator *calibrator;
    REFUSE_EACH(mercer_calibrator_fit(method, p.x, N, 2, classes, NULL, &calibrator));
    REFUSE_EACH(mercer_calibrator_probabilities(calibrator, p.x, N, 2, out, 2 * N));
    mercer_calibrator_free(calibrator);
}

static void scoring_folds(void) {
    static int64_t groups[N];
    for (int row = 0; row < N; row++) groups[row] = row / 3;
    REFUSE_EACH(mercer_data_set_groups(p.data, groups, N));
    mercer_params *params = PARAMS("c-svc", "threads", "1", "max-iterations", "10");
    mercer_validation *validation;
    OK(mercer_cross_validate(params, p.data, p.y, N, 2, NULL, NULL, NULL, &validation));
    double out[4];
    REFUSE_EACH(mercer_validation_score(validation, "auc", out));
    REFUSE_EACH(mercer_validation_fold_scores(validation, "average-precision", out, 4, NULL));
    REFUSE_EACH(mercer_validation_confusion(validation, out, 4, NULL));
    mercer_validation_free(validation);
    mercer_params_free(params);
}

int main(void) {
    p = make_problem(N, 2, 2);
    calibrating("platt");
    calibrating("isotonic");
    calibrating("temperature");
    scoring_folds();
    free_problem(p);
}
