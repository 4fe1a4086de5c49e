//! The library's symbols. Each layout's crate expands this once.

/// Exports `libsvm_version` and the functions, for a model whose field for `marks` has this type.
#[macro_export]
macro_rules! export {
    (version = $version:literal, marks = $marks:ty) => {
        use std::ffi::{c_char, c_int};

        use $crate::c::functions::*;
        use $crate::c::{Hook, Node, Parameter, Problem};

        type Model = $crate::c::Model<$marks>;

        #[unsafe(export_name = "libsvm_version")]
        static VERSION: c_int = $version;

        $crate::export! {
            svm_train(prob: Option<&Problem>, param: Option<&Parameter>) -> *mut Model = train(prob, param);
            svm_cross_validation(prob: Option<&Problem>, param: Option<&Parameter>, folds: c_int, out: *mut f64) = cross_validation::<$marks>(prob, param, folds, out);
            svm_check_parameter(prob: Option<&Problem>, param: Option<&Parameter>) -> *const c_char = check_parameter::<$marks>(prob, param);
            svm_save_model(name: *const c_char, model: Option<&Model>) -> c_int = save_model(name, model);
            svm_load_model(name: *const c_char) -> *mut Model = load_model(name);
            svm_predict(model: Option<&Model>, x: *const Node) -> f64 = predict_values(model, x, std::ptr::null_mut());
            svm_predict_values(model: Option<&Model>, x: *const Node, out: *mut f64) -> f64 = predict_values(model, x, out);
            svm_predict_probability(model: Option<&Model>, x: *const Node, out: *mut f64) -> f64 = predict_probability(model, x, out);
            svm_get_svm_type(model: Option<&Model>) -> c_int = get_svm_type(model);
            svm_get_nr_class(model: Option<&Model>) -> c_int = get_nr_class(model);
            svm_get_nr_sv(model: Option<&Model>) -> c_int = get_nr_sv(model);
            svm_get_labels(model: Option<&Model>, out: *mut c_int) = get_labels(model, out);
            svm_get_sv_indices(model: Option<&Model>, out: *mut c_int) = get_sv_indices(model, out);
            svm_check_probability_model(model: Option<&Model>) -> c_int = check_probability_model(model);
            svm_get_svr_probability(model: Option<&Model>) -> f64 = get_svr_probability(model);
            svm_free_model_content(model: Option<&mut Model>) = free_model_content(model);
            svm_free_and_destroy_model(model: Option<&mut *mut Model>) = free_and_destroy_model(model);
            svm_destroy_param(param: Option<&Parameter>) = destroy_param(param);
            svm_set_print_string_function(hook: Option<Hook>) = set_print_string_function(hook);
            svm_set_num_threads(threads: c_int) = set_num_threads(threads);
            svm_get_max_threads() -> c_int = get_max_threads();
        }
    };
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $body:expr;)+) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller keeps LIBSVM's rules, which are all that the body needs.
            unsafe { $body }
        }
    )+};
}
