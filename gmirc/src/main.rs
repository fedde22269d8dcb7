use std::io::{self, IsTerminal};
use std::process::ExitCode;

use gmirc::cli::{self, Console};

/// A short run touches all its memory for the first time. This takes it in huge pages, and so saves most page faults.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut console = Console {
        stdin: &mut io::stdin(),
        stdout: &mut io::stdout(),
        stderr: &mut io::stderr(),
        is_terminal: io::stderr().is_terminal(),
    };
    cli::main(std::env::args_os(), &mut console).into()
}
