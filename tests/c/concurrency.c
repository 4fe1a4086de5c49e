// Eight threads that fit, load and predict at once, and a forked child, give the results of one
// thread. The argument, if any, is how many seconds the threads keep going.
// Runs natively, so that the threads really overlap.

#include "check.h"

#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { N = 2400, D = 16, Q = 3, THREADS = 8 };

static const char *const machines[] = {"c-svc", "crammer-singer"};
static problem p;
static mercer_model *models[2];
static double expected[2][N * Q];
static time_t end;

static void scores_as_expected(const mercer_model *model, int machine) {
    double *scores = malloc(sizeof expected[0]);
    score(model, p.data, scores, N * Q);
    CHECK(memcmp(scores, expected[machine], sizeof expected[0]) == 0);
    free(scores);
}

static void fit_load_and_predict(int machine) {
    mercer_model *model = fit(PARAMS(machines[machine], "threads", "3"), p.data, p.y);
    scores_as_expected(model, machine);
    // Other threads are saving to the same file, and loading it.
    OK(mercer_model_save(model, machines[machine]));
    mercer_model_free(model);
    OK(mercer_model_load(machines[machine], &model));
    scores_as_expected(model, machine);
    mercer_model_free(model);
    scores_as_expected(models[machine], machine);
}

static void *work(void *argument) {
    int round = *(int *)argument;
    char name[32];
    mercer_params *params;
    snprintf(name, sizeof name, "machine-%d", round);
    FAILS(mercer_params_new(name, &params), INVALID_OPTION, name);
    do fit_load_and_predict(round++ % 2);
    while (time(NULL) < end);
    // Each thread has its own message.
    CHECK(strstr(mercer_last_error(), name));
    return NULL;
}

int main(int argc, char **argv) {
    p = make_problem(N, D, Q);
    for (int machine = 0; machine < 2; machine++) {
        models[machine] = fit(PARAMS(machines[machine], "threads", "1"), p.data, p.y);
        OK(mercer_model_evaluate(models[machine], p.data, MERCER_OUTPUT_SCORES, 1, NULL, NULL,
                                 expected[machine], N * Q));
    }

    end = time(NULL) + (argc > 1 ? atoi(argv[1]) : 3);
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);

    fit_load_and_predict(0);
    pid_t child = fork();
    if (child == 0) {
        alarm(120);  // A child that waits for its parent's threads would hang.
        fit_load_and_predict(0);
        _exit(0);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);

    for (int machine = 0; machine < 2; machine++) mercer_model_free(models[machine]);
    free_problem(p);
}
