//! `libsvm.so`, with the model struct of LIBSVM 3.17 to 3.25.

mercer_libsvm::export!(version = 324, marks = mercer_libsvm::c::NoMarks);
