/* LIBSVM's C interface, as Mercer implements it. docs/libsvm.md lists the differences.
 *
 * No function aborts. One that fails prints the cause on standard error, and returns NULL, NaN or -1.
 * But svm_train returns a model whenever svm_check_parameter would pass, with a warning if need be.
 */

#ifndef _LIBSVM_H
#define _LIBSVM_H

/* Installing sets this to the version whose layout the library beside this header has. */
#define LIBSVM_VERSION 337

#ifdef __cplusplus
extern "C" {
#endif

extern int libsvm_version;

/* A row is an array of nodes that ends with the index -1. */
struct svm_node {
    int index;
    double value;
};

struct svm_problem {
    int l;               /* the number of rows */
    double *y;           /* their labels; ONE_CLASS reads none */
    struct svm_node **x; /* the rows */
};

enum { C_SVC, NU_SVC, ONE_CLASS, EPSILON_SVR, NU_SVR };
enum { LINEAR, POLY, RBF, SIGMOID, PRECOMPUTED };

struct svm_parameter {
    int svm_type;
    int kernel_type;
    int degree;   /* POLY */
    double gamma; /* POLY, RBF, SIGMOID */
    double coef0; /* POLY, SIGMOID */

    double cache_size; /* megabytes of kernel values */
    double eps;        /* the tolerance */
    double C;          /* C_SVC, EPSILON_SVR, NU_SVR */
    int nr_weight;     /* C_SVC multiplies C by weight[i] for the class weight_label[i] */
    int *weight_label;
    double *weight;
    double nu; /* NU_SVC, ONE_CLASS, NU_SVR */
    double p;  /* EPSILON_SVR: errors up to this size cost nothing */
    int shrinking;
    int probability;
};

/* The struct and each array are separate blocks from malloc. Callers may edit a model between calls,
 * or build their own. With k classes, the pairs run (0, 1), (0, 2), ..., (1, 2), ... */
struct svm_model {
    struct svm_parameter param;
    int nr_class;         /* k, or 2 where there are no classes */
    int l;                /* the number of support vectors */
    struct svm_node **SV; /* grouped by class */
    double **sv_coef;     /* k-1 rows of l; pair (i, j) has class i in row j-1, and class j in row i */
    double *rho;          /* for each pair: f = sum(coefficient * kernel) - rho, and f > 0 means i */
    double *probA;        /* for each pair: P(i) = 1 / (1 + exp(probA * f + probB)) */
    double *probB;
#if LIBSVM_VERSION >= 330
    double *prob_density_marks; /* ten of them, for ONE_CLASS */
#endif
    int *sv_indices; /* each support vector's training row, from 1; NULL after loading */
    int *label;      /* for each class */
    int *nSV;        /* for each class */
    int free_sv;     /* 1: SV[0] is one block that holds all rows; 0: SV points at training rows */
};

/* NULL if training can go ahead, and else why not. */
const char *svm_check_parameter(const struct svm_problem *prob, const struct svm_parameter *param);
/* The model points at the problem's rows, which must outlive it. */
struct svm_model *svm_train(const struct svm_problem *prob, const struct svm_parameter *param);
/* Writes a prediction for each row to target. The folds come from rand(). */
void svm_cross_validation(const struct svm_problem *prob, const struct svm_parameter *param,
                          int nr_fold, double *target);

int svm_save_model(const char *model_file_name, const struct svm_model *model);
struct svm_model *svm_load_model(const char *model_file_name);

/* Each returns the label. dec_values gets a number for each pair, and prob_estimates for each class. */
double svm_predict(const struct svm_model *model, const struct svm_node *x);
double svm_predict_values(const struct svm_model *model, const struct svm_node *x,
                          double *dec_values);
double svm_predict_probability(const struct svm_model *model, const struct svm_node *x,
                               double *prob_estimates);

int svm_get_svm_type(const struct svm_model *model);
int svm_get_nr_class(const struct svm_model *model);
int svm_get_nr_sv(const struct svm_model *model);
void svm_get_labels(const struct svm_model *model, int *label);
void svm_get_sv_indices(const struct svm_model *model, int *sv_indices);
int svm_check_probability_model(const struct svm_model *model);
double svm_get_svr_probability(const struct svm_model *model);

/* Frees the arrays but not the struct. */
void svm_free_model_content(struct svm_model *model_ptr);
/* Frees both, and sets the pointer to NULL. */
void svm_free_and_destroy_model(struct svm_model **model_ptr_ptr);
/* Frees weight_label and weight. */
void svm_destroy_param(struct svm_parameter *param);

/* Where progress goes, for the whole process; NULL means stdout. It runs on the calling thread. */
void svm_set_print_string_function(void (*print_func)(const char *));

/* The threads that training may use; 0 means every core, at most OMP_NUM_THREADS. */
void svm_set_num_threads(int num_threads);
int svm_get_max_threads(void);

#ifdef __cplusplus
}
#endif

#endif
