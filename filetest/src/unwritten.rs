//! The files that skipped RUN lines would have written. A line that reads one must be skipped too.

use std::path::{Path, PathBuf};

use crate::shell::{Command, Sink};

/// Files and folders, each with the number of the line that should have made it. The last entry for a path counts.
#[derive(Default)]
pub(crate) struct Unwritten(Vec<(PathBuf, Option<usize>)>);

impl Unwritten {
    pub fn insert(&mut self, path: impl AsRef<Path>, line: usize) {
        self.0.push((path.as_ref().to_owned(), Some(line)));
    }

    /// Takes note of the files that `command` makes anew, and gives the skipped line whose file it reads, if any.
    pub fn follow(&mut self, command: &Command) -> Option<usize> {
        let made: Vec<_> = outputs(command, false).collect();
        let owed_by = |path: &str| self.0.iter().rfind(|(known, _)| Path::new(path).starts_with(known))?.1;
        let line = mentions(command).filter(|path| !made.contains(path)).find_map(owed_by);
        self.0.extend(made.into_iter().map(|path| (path.into(), None)));
        line
    }
}

/// The files that are redirected to, or named after `-o`.
pub(crate) fn outputs(command: &Command, with_appended: bool) -> impl Iterator<Item = &str> {
    let redirected = [&command.stdout, &command.stderr].into_iter().filter_map(move |sink| match sink {
        Sink::File { path, append } if with_appended || !append => Some(path.as_str()),
        _ => None,
    });
    let named = command.words.windows(2).filter_map(|pair| match pair[0].as_str() {
        "-o" | "--o" => Some(pair[1].as_str()),
        _ => pair[1].strip_prefix("-o="),
    });
    redirected.chain(named).filter(|&path| path != "-" && path != crate::session::NULL_DEVICE)
}

/// All that may be the name of a file.
pub(crate) fn mentions(command: &Command) -> impl Iterator<Item = &str> {
    let values = command.words.iter().map(|word| match word.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => value,
        _ => word,
    });
    values.chain(command.stdin.as_deref())
}
