fn main() -> std::process::ExitCode {
    redkit_cli::main(std::env::args_os().skip(1).collect()).into()
}
