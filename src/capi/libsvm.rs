//! LIBSVM's and LIBLINEAR's model files. `mercer_model_load` reads them as it does ours.

use super::arguments::{self, Text, required};
use super::fit::mercer_model;
use super::status::{guard, mercer_status};

/// Writes the model in LIBSVM's format, where a tied vote goes to the first class. If the format
/// cannot hold the model, this fails with `MERCER_ERROR_UNSUPPORTED` and the message says why.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_save_libsvm(
    model: Option<&mercer_model>,
    path: Text,
) -> mercer_status {
    guard(|| Ok(required("model", model)?.model.save_libsvm(arguments::path(path)?)?))
}

/// Writes a linear SVM's weights in LIBLINEAR's format, with any scaling built in. It fails likewise.
#[unsafe(no_mangle)]
pub extern "C" fn mercer_model_save_liblinear(
    model: Option<&mercer_model>,
    path: Text,
) -> mercer_status {
    guard(|| Ok(required("model", model)?.model.save_liblinear(arguments::path(path)?)?))
}
