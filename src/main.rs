//! The program is in the library, which Cargo can start to compile before its dependencies are finished.

fn main() -> std::process::ExitCode {
    helm_operator::main()
}
