fn main() -> std::process::ExitCode {
    graven::run(std::env::args_os().collect()).into()
}
