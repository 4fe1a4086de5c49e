//! The `mercer` program.

fn main() -> std::process::ExitCode {
    mercer::internal::cli::main()
}
