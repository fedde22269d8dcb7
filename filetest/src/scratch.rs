//! A temporary folder that does not outlive the process, even if that is killed.

use std::io;
use std::path::Path;
use std::process::Child;

use tempfile::TempDir;

pub struct ScratchFolder {
    // The folder goes first, and then the janitor finds nothing to do.
    folder: TempDir,
    _janitor: Option<Janitor>,
}

impl ScratchFolder {
    pub fn create() -> io::Result<ScratchFolder> {
        let folder = tempfile::Builder::new().prefix("gmirc-").tempdir()?;
        Ok(ScratchFolder { _janitor: Janitor::watch(folder.path()), folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// No code of ours runs after `SIGKILL`, but the system closes our pipes. So another process waits for that.
struct Janitor(Child);

impl Janitor {
    /// Without a shell there is none, and only a process that is killed leaves the folder behind.
    #[cfg(unix)]
    fn watch(folder: &Path) -> Option<Janitor> {
        use std::os::unix::process::CommandExt;
        use std::process::{Command, Stdio};

        const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r _; command -p rm -rf -- "$1""#;
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", SCRIPT, "janitor"])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // In a group of its own, it survives a signal to ours.
        shell.process_group(0).spawn().ok().map(Janitor)
    }

    #[cfg(not(unix))]
    fn watch(_: &Path) -> Option<Janitor> {
        None
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
