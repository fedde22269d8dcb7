//! The calls that have made a program, so that an error can name one.

use std::panic::Location;

use gmir::Error;

/// They count from 1, and a call's number is the offset of all that it makes.
#[derive(Default)]
pub(crate) struct Calls {
    all: Vec<(&'static str, &'static Location<'static>)>,
    hides_places: bool,
}

impl Calls {
    pub fn without_places() -> Calls {
        Calls { hides_places: true, ..Calls::default() }
    }

    pub fn add(&mut self, name: &'static str, place: &'static Location<'static>) {
        self.all.push((name, place));
    }

    pub fn latest(&self) -> u32 {
        self.all.len() as u32
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn blame(&self, error: Error) -> Error {
        let number = error.offset().unwrap_or(0);
        let Some(&(name, place)) = self.all.get(number.wrapping_sub(1)) else { return error };
        let place = if self.hides_places { String::new() } else { format!(" at {}:{}", place.file(), place.line()) };
        error.prefixed(&format!("call {number}, `{name}`{place}: "))
    }
}
