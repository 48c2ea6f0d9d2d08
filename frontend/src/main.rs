fn main() -> std::process::ExitCode {
    gpufile::cli::main()
}
