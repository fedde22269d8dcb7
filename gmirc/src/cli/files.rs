//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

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
            State::Draft(draft) => fs::rename(&draft.path, &draft.destination),
            State::Held(text) => File::options().append(true).open(self.path)?.write_all(&text),
        });
        finished.map_err(|error| Failure::new(format!("cannot write {}: {error}", self.path.display())))
    }
}

/// A new file beside the one that it will replace. It goes away unless it has been renamed.
struct Draft {
    file: File,
    path: PathBuf,
    destination: PathBuf,
}

impl Draft {
    fn new(path: &Path) -> io::Result<Draft> {
        // Opening it refuses a file that is read-only, which renaming over it would not.
        let permissions = match File::options().append(true).open(path) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let destination = follow_links(path);
        let (path, file) = create_beside(&destination)?;
        let draft = Draft { file, path, destination };
        permissions.map_or(Ok(()), |permissions| draft.file.set_permissions(permissions)).map(|()| draft)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// The file that a symbolic link leads to, which need not exist.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
}

/// No name comes twice in a process, so a draft that has been renamed cannot remove another thread's.
fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    loop {
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let draft = path.with_file_name(format!(".gmirc-{}-{number}.tmp", std::process::id()));
        match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => return Ok((draft, created?)),
        }
    }
}
