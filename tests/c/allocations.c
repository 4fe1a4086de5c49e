// A predictor allocates nothing, and memory is flat over 10,000 fits.
// Runs natively, as it replaces glibc's allocator with one that counts.

#include "check.h"

#include <malloc.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static size_t allocations;

#define COUNTED(call) (__atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED), call)

void *malloc(size_t size) { return COUNTED(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return COUNTED(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { return COUNTED(__libc_realloc(old, size)); }
int posix_memalign(void **out, size_t alignment, size_t size) {
    return (*out = COUNTED(__libc_memalign(alignment, size))) == NULL;
}

enum { N = 60, D = 3 };

static problem p;

// Frees `params`.
static void predicts_without_allocating(mercer_params *params, const mercer_data *data) {
    mercer_model *model = fit(params, data, p.y);
    mercer_predictor *predictor;
    size_t before = allocations, width;
    OK(mercer_predictor_new(model, &predictor));
    CHECK(allocations > before);  // So the library's allocations are counted.

    for (mercer_output output = 0; output <= MERCER_OUTPUT_PROBABILITIES; output++) {
        if (mercer_model_width(model, output, &width) == MERCER_ERROR_UNSUPPORTED) continue;
        before = allocations;
        for (const double *x = p.x; x < p.x + N * D; x += D) {
            double out[3];
            OK(mercer_predictor_dense_f64(predictor, x, D, output, out, 3));
            OK(mercer_predictor_dense_f32(predictor, (float[]){x[0], x[1], x[2]}, D, output, out,
                                          3));
            OK(mercer_predictor_sparse(predictor, (uint32_t[]){2, 0}, x, 2, output, out, 3));
        }
        CHECK(allocations == before);
    }
    mercer_predictor_free(predictor);
    mercer_model_free(model);
}

static void no_predictor_allocates(void) {
    // One value a row, in turn in each column.
    int32_t offsets[N + 1] = {0}, indices[N];
    for (int row = 0; row < N; row++) offsets[row + 1] = row + 1, indices[row] = row % D;
    mercer_data *sparse;
    OK(mercer_data_view_csr_i32(offsets, indices, p.x, N, D, N, 0, &sparse));

    const char *kernels[] = {"rbf", "linear", "laplacian",
                             "normalized(polynomial(coef0=1)) + 2*on_columns(rbf, [1, 3])",
                             "on_matrix(rbf, [[1, 0, 1], [0, 1, 1], [1, 1, 0], [1, 2, 3]])"};
    for (size_t i = 0; i < 2 * COUNT(kernels); i++) {
        const mercer_data *data = i % 2 ? sparse : p.data;
        const char *kernel = kernels[i / 2];
        predicts_without_allocating(PARAMS("c-svc", "kernel", kernel, "calibration", "platt"),
                                    data);
        predicts_without_allocating(
            PARAMS("weston-watkins", "kernel", kernel, "calibration", "isotonic"), data);
        predicts_without_allocating(PARAMS("nu-svr", "kernel", kernel, "scale", "range"), data);
    }
    mercer_data_free(sparse);
}

// Bytes in use on the heap, and bytes of address space, which counts other mappings too.
static void measure(size_t *heap, size_t *mapped) {
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%zu", mapped) == 1);
    fclose(file);
    *mapped *= (size_t)sysconf(_SC_PAGESIZE);
    *heap = mallinfo2().uordblks;
}

static void memory_is_flat(void) {
    const char *machines[] = {"c-svc", "nu-svc", "crammer-singer", "epsilon-svr"};
    size_t heap[2], mapped[2];
    for (int round = -1000; round < 10000; round++) {
        if (round == 0) measure(&heap[0], &mapped[0]);
        double labels[N];
        mercer_model *model = fit(PARAMS(machines[round & 3]), p.data, p.y);
        OK(mercer_model_predict(model, p.data, labels, N));
        mercer_model_free(model);
    }
    measure(&heap[1], &mapped[1]);
    // The smallest leak in each fit of one machine would be 80,000 bytes.
    CHECK(heap[1] < heap[0] + 20000 && mapped[1] < mapped[0] + 1000000);
}

// Each worker has records of over 2,000 bytes, which only later workers free.
static void threads_leave_nothing_that_grows(void) {
    problem large = make_problem(2400, 16, 3);
    size_t before = 0;
    for (int round = -20; round < 200; round++) {
        if (round == 0) before = mallinfo2().uordblks;
        mercer_model_free(
            fit(PARAMS("c-svc", "threads", "3", "max-iterations", "10"), large.data, large.y));
    }
    CHECK(mallinfo2().uordblks < before + 200000);
    free_problem(large);
}

int main(void) {
    p = make_problem(N, D, 3);
    no_predictor_allocates();
    memory_is_flat();
    threads_leave_nothing_that_grows();
    free_problem(p);
}
