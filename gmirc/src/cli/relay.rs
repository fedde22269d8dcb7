//! Puts the texts that threads make back in order, and passes each on as soon as its turn has come.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::files::Output;

/// Takes the texts numbered from 0 on, in any order.
pub struct Relay<'a>(Mutex<Queue<'a>>);

struct Queue<'a> {
    output: Output<'a>,
    /// The number of the text whose turn it is.
    next: usize,
    waiting: BTreeMap<usize, Vec<u8>>,
}

impl<'a> Relay<'a> {
    pub fn new(output: Output<'a>) -> Relay<'a> {
        Relay(Mutex::new(Queue { output, next: 0, waiting: BTreeMap::new() }))
    }

    /// Takes the start of a text out of `text`, if that needs no waiting.
    pub fn offer(&self, number: usize, text: &mut Vec<u8>) {
        if let Some(mut queue) = self.0.try_lock().ok().filter(|queue| queue.next == number) {
            queue.output.write(text);
            text.clear();
        }
    }

    /// Takes the rest of a text out of `text`.
    pub fn finish(&self, number: usize, text: &mut Vec<u8>) {
        let queue = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.next != number {
            queue.waiting.insert(number, std::mem::take(text));
            return;
        }
        queue.output.write(text);
        text.clear();
        queue.next += 1;
        while let Some(later) = queue.waiting.remove(&queue.next) {
            queue.output.write(&later);
            queue.next += 1;
        }
    }

    pub fn into_output(self) -> Output<'a> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).output
    }
}
