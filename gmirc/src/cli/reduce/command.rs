//! The user's own test of whether a candidate still shows the fault.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::{fs, io};

use gmir_filetest::ScratchFolder;

/// An argument that stands for the candidate's path, as in a RUN line.
const PLACEHOLDER: &str = "%s";

pub struct UserTest<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    folder: ScratchFolder,
}

impl<'a> UserTest<'a> {
    pub fn new(program: &'a OsString, arguments: &'a [OsString]) -> io::Result<UserTest<'a>> {
        Ok(UserTest { program, arguments, folder: ScratchFolder::create()? })
    }

    /// Whether the command succeeds on a file with this text. No shell sees its words.
    pub fn accepts(&self, text: &str) -> io::Result<bool> {
        let path = self.folder.path().join("candidate.mir").into_os_string();
        fs::write(&path, text)?;
        let mut command = Command::new(self.program);
        command.args(self.arguments.iter().map(|word| if word == PLACEHOLDER { &path } else { word }));
        command.args(self.arguments.iter().all(|word| word != PLACEHOLDER).then_some(&path));
        Ok(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?.success())
    }
}
