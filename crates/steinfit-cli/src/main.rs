//! The steinfit command.

fn main() -> std::process::ExitCode {
    steinfit_cli::main(std::env::args_os()).into()
}

/// The system's allocator returns each block of rows to the kernel, and then pays to fault it in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
