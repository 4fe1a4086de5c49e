// The least that a caller of the C API does to fit and to predict an R matrix.

#define R_NO_REMAP
#include <Rinternals.h>
#include <mercer.h>

static void must(mercer_status status) {
    if (status != MERCER_OK) Rf_error("%s", mercer_last_error());
}

static mercer_data *view(SEXP x) {
    mercer_data *data;
    must(mercer_data_view_dense_f64(REAL(x), Rf_nrows(x), Rf_ncols(x), 1, Rf_nrows(x), &data));
    return data;
}

static void finalize(SEXP model) { mercer_model_free(R_ExternalPtrAddr(model)); }

SEXP fit(SEXP x, SEXP labels, SEXP cost, SEXP gamma) {
    mercer_data *data = view(x);
    mercer_params *params;
    mercer_model *model;
    must(mercer_params_new("c-svc", &params));
    must(mercer_params_set_f64(params, "C", Rf_asReal(cost)));
    must(mercer_params_set_f64(params, "gamma", Rf_asReal(gamma)));
    must(mercer_fit(params, data, REAL(labels), Rf_xlength(labels), &model));
    mercer_params_free(params);
    mercer_data_free(data);
    SEXP handle = PROTECT(R_MakeExternalPtr(model, R_NilValue, R_NilValue));
    R_RegisterCFinalizer(handle, finalize);
    UNPROTECT(1);
    return handle;
}

SEXP predict(SEXP model, SEXP x) {
    SEXP labels = Rf_allocVector(REALSXP, Rf_nrows(x));
    mercer_data *data = view(x);
    must(mercer_model_predict(R_ExternalPtrAddr(model), data, REAL(labels), Rf_nrows(x)));
    mercer_data_free(data);
    return labels;
}
