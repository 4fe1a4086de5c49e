//! `libsvm.so`, with the model struct of LIBSVM 3.30 to 3.37.

mercer_libsvm::export!(version = 337, marks = *mut f64);
