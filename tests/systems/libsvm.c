// A client of LIBSVM's library. On Windows it has another C runtime's heap, as most clients there do.

#include <assert.h>
#include <stdlib.h>
#include <svm.h>

#ifdef _WIN32
#include <windows.h>

static void *allocate(size_t size) {
    static HANDLE heap;
    if (!heap) heap = HeapCreate(0, 0, 0);
    return HeapAlloc(heap, 0, size);
}
#else
#define allocate malloc
#endif

int main(void) {
    struct svm_node nodes[4][3], *rows[4];
    double labels[4];
    for (int i = 0; i < 4; i++) {
        nodes[i][0] = (struct svm_node){1, i % 2};
        nodes[i][1] = (struct svm_node){2, i / 2};
        nodes[i][2].index = -1;
        rows[i] = nodes[i];
        labels[i] = i % 2 ^ i / 2;
    }
    struct svm_parameter param = {
        .kernel_type = RBF, .gamma = 2, .cache_size = 10, .eps = 0.001, .C = 10, .nr_weight = 1,
        .weight_label = allocate(sizeof(int)), .weight = allocate(sizeof(double))};
    *param.weight_label = 1;
    *param.weight = 2;
    struct svm_model *model = svm_train(&(struct svm_problem){4, labels, rows}, &param);
    svm_destroy_param(&param);
    assert(svm_save_model("mod\xe8le", model) == 0);
    svm_free_and_destroy_model(&model);
#ifdef _WIN32
    // The name is in the process's code page, as it is for `fopen`.
    assert(GetFileAttributesA("mod\xe8le") != INVALID_FILE_ATTRIBUTES);
#endif
    model = svm_load_model("mod\xe8le");
    for (int i = 0; i < 4; i++) assert(svm_predict(model, rows[i]) == labels[i]);
    svm_free_and_destroy_model(&model);
}
