// Whichever allocation that follows the input is refused, the call ends with a status.
// Runs natively, as it replaces glibc's allocator with one that refuses.

#include "check.h"

#include <execinfo.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

// The rows of a tall problem and the columns of a wide one. A byte for each is a large allocation.
enum { N = 100000 };

static enum { GRANTING, TRYING, HAS_REFUSED } mode;
static size_t refusals, deaths;

// Whether the library asks from a place that it has not asked from before.
static bool is_new_place(void) {
    static size_t places[1 << 14], count;
    void *frames[10];
    size_t place = 0;
    for (int i = backtrace(frames, COUNT(frames)); i--;) place = 31 * place + (size_t)frames[i];
    for (size_t i = 0; i < count; i++) {
        if (places[i] == place) return false;
    }
    CHECK(count < COUNT(places));
    places[count++] = place;
    return true;
}

// A copy of the process is refused, and this one goes on.
static bool is_refused(size_t size) {
    if (size < N || mode != TRYING || !is_new_place()) return false;
    if (fork() == 0) return mode = HAS_REFUSED, true;
    int status;
    CHECK(wait(&status) > 0);
    refusals++, deaths += status != 0;
    return false;
}

void *malloc(size_t size) { return is_refused(size) ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) {
    return is_refused(count * size) ? NULL : __libc_calloc(count, size);
}
void *realloc(void *old, size_t size) {
    return size > malloc_usable_size(old) && is_refused(size) ? NULL : __libc_realloc(old, size);
}

// A cache makes do with less, so a call that was refused may yet succeed.
#define REFUSE_EACH(call)                                                                          \
    do {                                                                                           \
        mode = TRYING;                                                                             \
        mercer_status status = (call);                                                             \
        if (mode == HAS_REFUSED) _exit(status != MERCER_OK && !lacks_memory(status));              \
        mode = GRANTING;                                                                           \
        insist(status == MERCER_OK, #call, __FILE__, __LINE__);                                    \
    } while (0)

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

// Fits, saves, loads and predicts. Frees `params`.
static void lives(mercer_params *params, const mercer_data *data, const double *y) {
    mercer_model *model, *loaded;
    size_t rows, size, width;
    OK(mercer_params_set_str(params, "threads", "1"));
    OK(mercer_data_rows(data, &rows));
    REFUSE_EACH(mercer_fit(params, data, y, y ? rows : 0, &model));
    REFUSE_EACH(mercer_model_to_bytes(model, NULL, 0, &size));
    OK(mercer_model_width(model, MERCER_OUTPUT_SCORES, &width));
    uint8_t *bytes = malloc(size);
    double *out = calloc(rows * width, sizeof *out);
    REFUSE_EACH(mercer_model_to_bytes(model, bytes, size, NULL));
    REFUSE_EACH(mercer_model_from_bytes(bytes, size, &loaded));
    REFUSE_EACH(mercer_model_evaluate(loaded, data, MERCER_OUTPUT_SCORES, 1, NULL, NULL, out,
                                      rows * width));
    mercer_predictor *predictor;
    REFUSE_EACH(mercer_predictor_new(model, &predictor));
    mercer_predictor_free(predictor);
    free(bytes);
    free(out);
    mercer_model_free(model);
    mercer_model_free(loaded);
    mercer_params_free(params);
}

#define BRIEF(...) PARAMS(__VA_ARGS__, "max-iterations", "100")

static void many_rows(void) {
    lives(BRIEF("c-svc", "calibration", "platt", "calibration-folds", "2"), p.data, p.y);
    lives(BRIEF("l2-svc", "kernel", "linear", "scale", "range", "max-seconds", "1e6"), p.data, p.y);
    lives(BRIEF("nu-svc", "nu", "0.001"), p.data, p.y);
    lives(BRIEF("epsilon-svr", "kernel", "polynomial"), p.data, p.y);
    lives(BRIEF("nu-svr", "nu", "0.001"), p.data, p.y);
    lives(BRIEF("one-class", "nu", "0.001"), p.data, NULL);
    lives(BRIEF("crammer-singer", "C", "2"), p.data, p.y);
    lives(BRIEF("lee-lin-wahba", "C", "2"), p.data, p.y);
    lives(PARAMS("kernel-lda", "basis", "8"), p.data, p.y);
    lives(PARAMS("perceptron", "max-seconds", "1e-9"), p.data, p.y);
    // These take rows squared, so only eight bytes a row are large here.
    problem fewer = make_problem(N / 7, 2, 2);
    lives(PARAMS("kernel-pca", "kernel", "linear", "cache-mb", "0", "max-iterations", "1"),
          fewer.data, NULL);
    lives(BRIEF("density", "bandwidth", "0.3"), fewer.data, NULL);
    free_problem(fewer);
}

static void many_columns(void) {
    enum { ROWS = 200, EACH = N / ROWS };
    static int32_t offsets[ROWS + 1], indices[N];
    for (int at = 0; at < N; at++) indices[at] = 2 * at, offsets[at / EACH + 1] = at + 1;
    mercer_data *sparse;
    OK(mercer_data_view_csr_i32(offsets, indices, p.x, ROWS, 2 * N, N, 0, &sparse));
    problem dense = make_problem(4, N, 2);
    const char *kernels[] = {"rbf", "linear", "laplacian"}, *scales[] = {"none", "standard"};
    for (size_t i = 0; i < 6; i++) {
        lives(BRIEF("c-svc", "kernel", kernels[i % 3], "scale", scales[i % 2]), sparse, p.y);
        lives(BRIEF("c-svc", "kernel", kernels[i % 3], "scale", scales[i % 2]), dense.data, p.y);
    }
    free_problem(dense);
    mercer_data_free(sparse);
}

static void many_classes(void) {
    problem many = make_problem(340, 2, 170);
    lives(BRIEF("c-svc", "C", "2"), many.data, many.y);
    lives(BRIEF("c-svc", "multiclass", "one-vs-all"), many.data, many.y);
    lives(BRIEF("weston-watkins", "C", "2"), many.data, many.y);
    lives(PARAMS("perceptron", "epochs", "1"), many.data, many.y);
    free_problem(many);
}

int main(void) {
    // The first backtrace allocates.
    is_new_place();
    p = make_problem(N, 2, 2);
    calibrating("platt");
    calibrating("isotonic");
    calibrating("temperature");
    many_rows();
    many_columns();
    many_classes();
    scoring_folds();
    CHECK(refusals > 100 && deaths == 0);
    free_problem(p);
}
