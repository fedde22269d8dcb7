//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use super::{Console, Failure};

/// Writes the pieces to a file, or to standard output for `-`.
pub fn write_output(path: &Path, pieces: &[impl AsRef<[u8]>], console: &mut Console) -> Result<(), Failure> {
    let mut output = Output::open(path);
    pieces.iter().for_each(|piece| output.write(piece.as_ref()));
    output.finish(console)
}

pub fn replace(path: &Path, text: &str) -> Result<(), Failure> {
    let mut output = Output::open(path);
    output.write(text.as_bytes());
    output.finish_file()
}

/// Text on its way to a file, or to standard output for `-`. Nothing arrives unless it is [finished](Self::finish),
/// and only then is a failure to write reported.
pub struct Output<'a> {
    path: &'a Path,
    state: io::Result<State>,
}

enum State {
    Draft(Draft),
    /// For standard output, a device or a pipe, which cannot be replaced.
    Held(Vec<u8>),
}

impl<'a> Output<'a> {
    pub fn open(path: &'a Path) -> Output<'a> {
        let is_stream = path == "-" || fs::metadata(path).is_ok_and(|old| !old.is_file());
        Output { path, state: if is_stream { Ok(State::Held(Vec::new())) } else { Draft::new(path).map(State::Draft) } }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        match &mut self.state {
            Ok(State::Draft(draft)) => {
                if let Err(error) = draft.file.write_all(bytes) {
                    self.state = Err(error);
                }
            }
            Ok(State::Held(text)) => text.extend_from_slice(bytes),
            Err(_) => {}
        }
    }

    pub fn finish(self, console: &mut Console) -> Result<(), Failure> {
        match &self.state {
            Ok(State::Held(text)) if self.path == "-" => console.print_bytes(text),
            _ => self.finish_file(),
        }
    }

    fn finish_file(self) -> Result<(), Failure> {
        let finished = self.state.and_then(|state| match state {
            State::Draft(draft) => draft.publish(),
            State::Held(text) => File::options().append(true).open(self.path)?.write_all(&text),
        });
        finished.map_err(|error| Failure::new(format!("cannot write {}: {error}", self.path.display())))
    }
}

/// A new file beside the one that it will replace. It has no name until it is complete, so nothing is left of it
/// however the process ends.
struct Draft {
    file: BufWriter<File>,
    destination: PathBuf,
    /// Those of the file that it replaces.
    permissions: Option<fs::Permissions>,
}

/// A file system takes few long writes far faster than many short ones.
const LEAST_WRITE: usize = 96 << 10;

impl Draft {
    fn new(path: &Path) -> io::Result<Draft> {
        // Opening it refuses a file that is read-only, which renaming over it would not.
        let permissions = match File::options().append(true).open(path) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let destination = follow_links(path);
        let file = BufWriter::with_capacity(LEAST_WRITE, tempfile::tempfile_in(folder_of(&destination))?);
        Ok(Draft { file, destination, permissions })
    }

    fn publish(self) -> io::Result<()> {
        let mut file = self.file.into_inner()?;
        let (folder, mut names) = (folder_of(&self.destination), tempfile::Builder::new());
        names.prefix(".gmirc-");
        if let Some(permissions) = &self.permissions {
            file.set_permissions(permissions.clone())?;
        } else if link(&file, &self.destination).is_ok() {
            return Ok(());
        }
        // Only renaming replaces a file at once, and that needs a name for a moment.
        let named = names.make_in(folder, |path| {
            link(&file, path).or_else(|_| {
                let mut copy = File::create_new(path)?;
                file.rewind()?;
                io::copy(&mut file, &mut copy)
                    .and_then(|_| self.permissions.iter().try_for_each(|it| copy.set_permissions(it.clone())))
                    .inspect_err(|_| _ = fs::remove_file(path))
            })
        });
        Ok(named?.into_temp_path().persist(&self.destination)?)
    }
}

/// Gives a name to a file that has none, where the system can.
#[cfg(target_os = "linux")]
fn link(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let source = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, source, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The file that a symbolic link leads to, which need not exist.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
}
