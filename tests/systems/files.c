// Windows only: names that are not ASCII, devices, and saving over a file that is open.

#include <windows.h>

#undef near
#include "../c/check.h"

static size_t support_vectors_in(const char *path) {
    mercer_model *model;
    OK(mercer_model_load(path, &model));
    size_t count = (size_t)reported(model, "support_vectors");
    mercer_model_free(model);
    return count;
}

static HANDLE hold(const wchar_t *path, DWORD sharing) {
    HANDLE held = CreateFileW(path, GENERIC_READ, sharing, NULL, OPEN_EXISTING, 0, NULL);
    CHECK(held != INVALID_HANDLE_VALUE);
    return held;
}

int main(void) {
    problem few = make_problem(10, 2, 2), many = make_problem(90, 2, 2);
    mercer_model *earlier = fit(PARAMS("c-svc"), few.data, few.y);
    mercer_model *later = fit(PARAMS("c-svc"), many.data, many.y);
    const char *name = "mod\xc3\xa8le \xe6\xa8\xa1.model";
    const wchar_t *wide = L"mod\x00e8le \x6a21.model";

    OK(mercer_model_save(earlier, "NUL"));
    OK(mercer_model_save(earlier, name));
    FAILS(mercer_model_save(earlier, "mod\xe8le"), INVALID_ARGUMENT, "UTF-8");

    // A reader that allows no writing, as a spreadsheet is, keeps the file as it was.
    HANDLE held = hold(wide, FILE_SHARE_READ);
    FAILS(mercer_model_save(later, name), IO, name);
    CHECK(support_vectors_in(name) <= 10);
    CloseHandle(held);

    // One that opened it as `fopen` does allows writing, though not a rename.
    held = hold(wide, FILE_SHARE_READ | FILE_SHARE_WRITE);
    OK(mercer_model_save(later, name));
    CHECK(support_vectors_in(name) > 10);
    CloseHandle(held);

    WIN32_FIND_DATAW found;
    CHECK(FindFirstFileW(L".mercer-*", &found) == INVALID_HANDLE_VALUE);
    mercer_model_free(earlier);
    mercer_model_free(later);
    free_problem(few);
    free_problem(many);
}
