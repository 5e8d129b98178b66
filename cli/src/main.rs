//! The `turn-record` executable.

/// Spares a short run most of its page faults. The libraries keep their host's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    turnrecord_cli::run(std::env::args_os().skip(1)).into()
}
