//! The steinfit command.

fn main() -> std::process::ExitCode {
    steinfit_cli::main(std::env::args_os()).into()
}
