// Builds, edits and frees models as LIBSVM's known clients do. Run under valgrind.

#define _POSIX_C_SOURCE 200809L

#include <assert.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <svm.h>
#include <sys/wait.h>
#include <unistd.h>

// All the rows are enough to start threads.
enum { ROWS = 660, FEW = 45 };

static struct svm_node nodes[ROWS][3], *rows[ROWS];
static double labels[ROWS];
static const struct svm_problem few = {FEW, labels, rows};
static const struct svm_parameter defaults = {
    .kernel_type = RBF, .gamma = 1, .cache_size = 1, .eps = 1e-3, .C = 1, .nu = 0.5, .p = 0.1};

static int printed;
static void count(const char *text) { printed += strstr(text, "optimization finished") != NULL; }

static void *copy(const void *from, size_t bytes) { return memcpy(malloc(bytes), from, bytes); }

static void every_type_trains_saves_and_loads(void) {
    for (int type = C_SVC; type <= NU_SVR; type++) {
        struct svm_parameter param = defaults;
        param.svm_type = type;
        param.probability = type != ONE_CLASS || libsvm_version >= 330;
        param.nr_weight = 1;
        param.weight_label = copy(&(int){2}, sizeof(int));
        param.weight = copy(&(double){3}, sizeof(double));
        assert(!svm_check_parameter(&few, &param));
        struct svm_model *trained = svm_train(&few, &param);
        assert(!trained->free_sv && trained->SV[0] == rows[trained->sv_indices[0] - 1]);
        assert(trained->param.weight == param.weight);
        double held_out[FEW], probabilities[3];
        svm_cross_validation(&few, &param, 2, held_out);
        // A model outlives its weights.
        svm_destroy_param(&param);

        assert(svm_save_model("model", trained) == 0);
        struct svm_model *loaded = svm_load_model("model");
        assert(loaded->free_sv && !loaded->sv_indices && !loaded->param.weight);
        assert(svm_check_probability_model(loaded) == param.probability);
        assert(svm_predict_probability(loaded, rows[0], probabilities) ==
               svm_predict_probability(trained, rows[0], probabilities));
        int untouched = -7;
        svm_get_sv_indices(loaded, &untouched);
        assert(untouched == -7);

        svm_free_model_content(loaded);
        assert(!loaded->SV && !loaded->sv_coef && !loaded->rho && !loaded->probA);
        svm_free_and_destroy_model(&loaded);
        svm_free_and_destroy_model(&trained);
        assert(!trained);
        svm_free_and_destroy_model(&trained);
    }
}

// As Python does, and callers that replace or free an array.
static void edits_apply_at_once(void) {
    struct svm_parameter param = defaults;
    param.svm_type = EPSILON_SVR;
    struct svm_model *model = svm_train(&few, &param);
    double before = svm_predict(model, rows[0]), raised = model->rho[0] + 1;
    free(model->rho);
    model->rho = copy(&raised, sizeof raised);
    assert(fabs(svm_predict(model, rows[0]) - (before - 1)) < 1e-12);
    model->l = 1;
    model->sv_coef[0][0] = 2;
    model->SV[0] = rows[1];
    model->param.kernel_type = LINEAR;
    double product = rows[0][0].value * rows[1][0].value + rows[0][1].value * rows[1][1].value;
    assert(fabs(svm_predict(model, rows[0]) - (2 * product - raised)) < 1e-12);
    svm_free_model_content(model);
    free(model);
}

// As MATLAB and ViennaRNA do. What the model does not need is left uninitialised.
static void the_library_frees_a_model_of_the_callers(void) {
    const struct svm_node block[] = {{1, 1}, {-1, 0}, {1, -1}, {-1, 0}};
    struct svm_model *model = malloc(sizeof *model);
    model->param.svm_type = C_SVC;
    model->param.kernel_type = LINEAR;
    model->nr_class = model->l = 2;
    struct svm_node *first = copy(block, sizeof block);
    model->SV = copy((struct svm_node *[]){first, first + 2}, 2 * sizeof first);
    double *coefficients = copy((double[]){0.5, -0.5}, 2 * sizeof(double));
    model->sv_coef = copy(&coefficients, sizeof coefficients);
    model->rho = copy(&(double){0}, sizeof(double));
    model->label = copy((int[]){8, 3}, 2 * sizeof(int));
    model->nSV = copy((int[]){1, 1}, 2 * sizeof(int));
    model->probA = model->probB = NULL;
#if LIBSVM_VERSION >= 330
    model->prob_density_marks = NULL;
#endif
    model->sv_indices = NULL;
    model->free_sv = 1;
    double value;
    assert(svm_predict_values(model, block + 2, &value) == 3 && value == -1);
    assert(svm_save_model("model", model) == 0);
    svm_free_and_destroy_model(&model);
}

// As LIBSVM.jl does: empty arrays are not NULL, and precomputed support vectors have the index 1.
static void only_the_arrays_that_are_needed_are_read(void) {
    void *empty = malloc(1);
    struct svm_parameter param = defaults;
    param.svm_type = ONE_CLASS;
    struct svm_problem unlabelled = {FEW, empty, rows};
    assert(!svm_check_parameter(&unlabelled, &param));
    struct svm_model *trained = svm_train(&unlabelled, &param);
    assert(svm_get_nr_class(trained) == 2 && !trained->label && !trained->nSV);
    svm_free_and_destroy_model(&trained);

    param.kernel_type = PRECOMPUTED;
    struct svm_node serial[] = {{1, 2}, {-1, 0}}, row[] = {{1, 9}, {2, 0.25}, {3, 0.75}, {-1, 0}};
    struct svm_model model = {.param = param, .nr_class = 2, .l = 1, .free_sv = 1};
    model.SV = (struct svm_node *[]){serial};
    model.sv_coef = (double *[]){(double[]){2}};
    model.rho = (double[]){1};
    model.probA = model.probB = empty;
    model.label = model.nSV = model.sv_indices = empty;
    double value;
    assert(svm_predict_values(&model, row, &value) == 1 && value == 0.5);
    serial[0].value = 3;
    assert(isnan(svm_predict(&model, row)));
    free(empty);
}

static void *load_and_predict(void *expected) {
    struct svm_model *model = svm_load_model("model");
    assert(svm_predict(model, rows[1]) == *(double *)expected);
    svm_free_and_destroy_model(&model);
    return NULL;
}

static void threads_and_forks_keep_working(void) {
    const struct svm_problem all = {ROWS, labels, rows};
    svm_set_num_threads(2);
    assert(svm_get_max_threads() == 2);
    struct svm_model *model = svm_train(&all, &defaults);
    double expected = svm_predict(model, rows[1]);
    assert(svm_save_model("model", model) == 0);
    svm_free_and_destroy_model(&model);
    pthread_t threads[8];
    for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, load_and_predict, &expected);
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);

    if (fork() == 0) {
        model = svm_train(&all, &defaults);
        assert(svm_predict(model, rows[1]) == expected);
        svm_free_and_destroy_model(&model);
        exit(0);
    }
    int status;
    assert(wait(&status) > 0 && status == 0);
}

static void failures_return(void) {
    struct svm_parameter param = defaults;
    param.kernel_type = 9;
    assert(!svm_train(&few, &param) && !svm_train(NULL, NULL) && !svm_load_model("nothing"));
    assert(svm_save_model("model", NULL) == -1 && isnan(svm_predict(NULL, rows[0])));
    svm_free_and_destroy_model(NULL);
    svm_free_model_content(NULL);
}

int main(void) {
    assert(libsvm_version == LIBSVM_VERSION);
    assert(setlocale(LC_ALL, "") && *localeconv()->decimal_point == ',');
    for (int i = 0; i < ROWS; i++) {
        labels[i] = i % 3;
        nodes[i][0] = (struct svm_node){1, i % 3 + sin(i)};
        nodes[i][1] = (struct svm_node){2, cos(5 * i)};
        nodes[i][2].index = -1;
        rows[i] = nodes[i];
    }
    svm_set_print_string_function(count);
    every_type_trains_saves_and_loads();
    edits_apply_at_once();
    the_library_frees_a_model_of_the_callers();
    only_the_arrays_that_are_needed_are_read();
    threads_and_forks_keep_working();
    failures_return();
    assert(printed > 0);
    svm_set_print_string_function(NULL);
    struct svm_model *model = svm_train(&few, &defaults);
    svm_free_and_destroy_model(&model);
}
