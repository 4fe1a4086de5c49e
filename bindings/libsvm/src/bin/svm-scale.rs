fn main() -> std::process::ExitCode {
    mercer_libsvm::programs::scale::main()
}
