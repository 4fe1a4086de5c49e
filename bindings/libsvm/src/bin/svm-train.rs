fn main() -> std::process::ExitCode {
    mercer_libsvm::programs::train::main()
}
