// Under any cap on address space, fitting, loading and predicting end with a status.
// Runs natively, as valgrind has its own use for address space.

#include "check.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static problem p;
static mercer_params *params;
static const double *labels;
static mercer_model *model;
static uint8_t *bytes;
static size_t size, capacity;
static double *out;

static mercer_status fitting(void) {
    return mercer_fit(params, p.data, labels, labels ? p.rows : 0, &model);
}

static mercer_status loading(void) { return mercer_model_from_bytes(bytes, size, &model); }

static mercer_status predicting(void) {
    return mercer_model_evaluate(model, p.data, MERCER_OUTPUT_SCORES, 0, NULL, NULL, out, capacity);
}

// Makes the `call` in copies of this process with 1 MB to spare and then more, until it has enough.
// Returns how often it had not.
static int steps(mercer_status (*call)(void), const char *machine) {
    for (size_t refusals = 0, spare = 1 << 20;; refusals++, spare += spare / 8) {
        if (fork() == 0) {
            size_t pages;
            FILE *file = fopen("/proc/self/statm", "r");
            CHECK(file && fscanf(file, "%zu", &pages) == 1);
            rlim_t cap = pages * (size_t)sysconf(_SC_PAGESIZE) + spare;
            CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}) == 0);
            mercer_status status = call();
            CHECK(status == MERCER_OK || lacks_memory(status));
            _exit(status == MERCER_OK ? 0 : 2);
        }
        int status;
        CHECK(wait(&status) > 0);
        if (status == 0) return (int)refusals;
        insist(WIFEXITED(status) && WEXITSTATUS(status) == 2, machine, __FILE__, __LINE__);
    }
}

// Takes the machine, and then options' names and values.
#define SURVIVES(rows, classes, ...) survives(rows, classes, (const char *[]){__VA_ARGS__, NULL})

static void survives(size_t rows, size_t classes, const char **words) {
    p = make_problem(rows, 3, classes ? classes : 1);
    params = make_params(words), labels = classes ? p.y : NULL;
    CHECK(steps(fitting, words[0]) > 0);
    OK(mercer_params_set_str(params, "threads", "1"));
    OK(fitting());
    OK(mercer_model_to_bytes(model, NULL, 0, &size));
    OK(mercer_model_width(model, MERCER_OUTPUT_SCORES, &capacity));
    bytes = malloc(size), out = calloc(capacity *= rows, sizeof *out);
    OK(mercer_model_to_bytes(model, bytes, size, NULL));
    malloc_trim(0);
    CHECK(steps(loading, words[0]) + steps(predicting, words[0]) > 0);
    free(bytes);
    free(out);
    mercer_model_free(model);
    mercer_params_free(params);
    free_problem(p);
    malloc_trim(0);
}

#define BRIEFLY "max-iterations", "300"

int main(void) {
    SURVIVES(50000, 2, "c-svc", BRIEFLY);
    SURVIVES(600, 200, "c-svc", BRIEFLY);
    SURVIVES(20000, 3, "l2-svc", BRIEFLY, "multiclass", "one-vs-all", "calibration", "platt");
    SURVIVES(20000, 3, "nu-svc", BRIEFLY, "nu", "0.01");
    SURVIVES(20000, 0, "one-class", BRIEFLY, "nu", "0.01");
    SURVIVES(50000, 3, "epsilon-svr", BRIEFLY);
    SURVIVES(20000, 3, "nu-svr", BRIEFLY, "nu", "0.01", "kernel", "linear");
    SURVIVES(20000, 10, "crammer-singer", BRIEFLY);
    SURVIVES(20000, 10, "weston-watkins", BRIEFLY);
    SURVIVES(20000, 10, "lee-lin-wahba", BRIEFLY);
    SURVIVES(250, 5, "lee-lin-wahba", "gamma", "0.01");
    SURVIVES(3000, 0, "kernel-pca", "components", "10");
    SURVIVES(900, 300, "kernel-lda");
    SURVIVES(5000, 10, "perceptron", "epochs", "1");
    SURVIVES(5000, 0, "density", BRIEFLY);
    SURVIVES(250, 0, "density", "estimator", "cdf", "bandwidth", "0.02", "cdf-distance", "0.5");
}
