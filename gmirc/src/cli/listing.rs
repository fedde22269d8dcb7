//! A function's body as lines of text that know their instructions.

use std::collections::HashSet;
use std::fmt;

use gmir::text::Printer;
use gmir::{Function, Inst, IrModule, OriginId};

/// How many unchanged lines a difference shows around a change.
const CONTEXT_LINES: usize = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    pub text: String,
    /// The position of its block, which tells apart the like lines of different blocks.
    block: usize,
    pub inst: Option<(Inst, OriginId)>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Listing {
    pub lines: Vec<Line>,
}

impl Listing {
    pub fn new(function: &Function, module: &IrModule) -> Listing {
        let mut text = Vec::new();
        Printer::default().print_body(function, module, &mut text);
        let text = String::from_utf8_lossy(&text);
        let body = text.lines().filter_map(|line| line.strip_prefix("  "));
        let (mut insts, mut blocks, mut block) = (function.all_insts(), function.layout(), 0);
        let lines = body.filter(|line| !line.trim().is_empty()).map(|line| {
            let is_label = line.starts_with("bb.");
            if is_label {
                block = blocks.next().map_or(0, |block| block.index());
            }
            let is_inst = !is_label && !line.starts_with("  successors:") && !line.starts_with("  liveins:");
            let inst = is_inst.then(|| insts.next()).flatten().map(|inst| (inst, function.origin(inst)));
            Line { text: line.to_owned(), block: if is_inst { 0 } else { block }, inst }
        });
        Listing { lines: lines.collect() }
    }

    /// Each line of both listings, after `-` if only this has it, `+` if only `new` does, and a space otherwise.
    /// Instructions keep their ids through a pass, so this takes one walk and no search.
    fn aligned<'a>(&'a self, new: &'a Listing) -> Vec<(char, &'a Line)> {
        let in_new: HashSet<_> = new.lines.iter().collect();
        let mut shared: HashSet<_> = self.lines.iter().filter(|line| in_new.contains(line)).collect();
        let (mut old, mut new) = (self.lines.iter().peekable(), new.lines.iter().peekable());
        let mut result = Vec::new();
        loop {
            result.extend(std::iter::from_fn(|| old.next_if(|line| !shared.contains(line))).map(|line| ('-', line)));
            result.extend(std::iter::from_fn(|| new.next_if(|line| !shared.contains(line))).map(|line| ('+', line)));
            let Some(line) = old.next() else { return result };
            if new.next_if_eq(&line).is_some() {
                result.push((' ', line));
            } else {
                // It has moved down.
                shared.remove(line);
                result.push(('-', line));
            }
        }
    }

    pub fn difference(&self, new: &Listing) -> String {
        let lines = self.aligned(new);
        let mut text = String::new();
        let mut was_shown = true;
        for (index, (sign, line)) in lines.iter().enumerate() {
            let near = &lines[index.saturating_sub(CONTEXT_LINES)..lines.len().min(index + CONTEXT_LINES + 1)];
            let is_shown = near.iter().any(|&(sign, _)| sign != ' ');
            if is_shown {
                text += &format!("{sign}{}\n", line.text);
            } else if was_shown {
                text += " ...\n";
            }
            was_shown = is_shown;
        }
        text
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{}", line.text))
    }
}
