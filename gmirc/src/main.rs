use std::io::{self, IsTerminal};
use std::process::ExitCode;

use gmirc::cli::{self, Console};

fn main() -> ExitCode {
    let mut console = Console {
        stdin: &mut io::stdin(),
        stdout: &mut io::stdout(),
        stderr: &mut io::stderr(),
        is_terminal: io::stderr().is_terminal(),
    };
    cli::main(std::env::args_os(), &mut console).into()
}
