//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Console, Failure};

/// Writes the pieces to a file, or to standard output for `-`.
pub fn write_output(path: &Path, pieces: &[impl AsRef<[u8]>], console: &mut Console) -> Result<(), Failure> {
    if path == "-" {
        pieces.iter().try_for_each(|piece| console.print_bytes(piece.as_ref()))
    } else {
        replace(path, pieces)
    }
}

pub fn replace(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
    try_replace(path, pieces).map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
}

fn try_replace(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let fill = |mut file: &File| pieces.iter().try_for_each(|piece| file.write_all(piece.as_ref()));
    // Opening it refuses a file that is read-only, which renaming over it would not.
    let permissions = match File::options().append(true).open(path) {
        // A device or a pipe cannot be replaced.
        Ok(old) if !old.metadata()?.is_file() => return fill(&old),
        Ok(old) => Some(old.metadata()?.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let destination = follow_links(path);
    let (draft, file) = create_beside(&destination)?;
    let filled = permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions)).and_then(|()| fill(&file));
    drop(file);
    filled.and_then(|()| fs::rename(&draft, &destination)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// The file that a symbolic link leads to, which need not exist.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
}

fn create_beside(path: &Path) -> io::Result<(PathBuf, File)> {
    let mut attempt = 0;
    loop {
        let draft = path.with_file_name(format!(".gmirc-{}-{attempt}.tmp", std::process::id()));
        match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok((draft, created?)),
        }
    }
}
