//! Why a file is refused.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    /// Valid IR that has no meaning here, such as exception handling.
    Unsupported,
    LimitExceeded,
}

/// Boxed, so that a result of a reader fits in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    offset: Option<u32>,
    file: Option<u32>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details { kind, message: message.into(), offset: None, file: None }))
    }

    #[cold]
    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    #[cold]
    pub fn unsupported(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    /// Says at which byte of the file the fault is, unless that has been said.
    #[must_use]
    pub fn at(mut self, offset: u32) -> Error {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Says in which of [`Module::files`](crate::Module::files) the fault is, unless that has been said.
    #[must_use]
    pub fn in_file(mut self, file: u32) -> Error {
        self.0.file.get_or_insert(file);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn offset(&self) -> Option<u32> {
        self.0.offset
    }

    pub fn file(&self) -> Option<u32> {
        self.0.file
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
