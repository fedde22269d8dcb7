//! Tries smaller and smaller candidates. Each is printed and read back, so what comes out shows the fault as a file.

use gmir::analysis::Analyses;
use gmir::text::Printer;
use gmir::{Function, Inst, Sweep, op};

use super::oracle::Oracle;
use super::values::Outputs;
use super::{branches, values};
use crate::{Program, Target};

pub(super) struct Search<'a> {
    target: &'a Target,
    program: &'a Program,
    oracle: &'a mut dyn Oracle,
    /// The smallest functions so far that show the fault together.
    best: Vec<Function>,
    /// The one of them that is being shrunk.
    current: usize,
    /// They do without the IR module.
    is_bare: bool,
}

/// Every accepted step makes this smaller, so the search ends. Moves count last, as the steps themselves add some.
fn size(function: &Function) -> [usize; 3] {
    let is_move = |&inst: &Inst| {
        matches!(function.opcode(inst), op::COPY | op::G_TRUNC | op::G_BITCAST | op::G_CONSTANT | op::G_BR)
            || values::is_output(function, inst)
    };
    [
        function.layout().count(),
        function.all_insts().filter(|inst| !is_move(inst)).count(),
        function.all_insts().count(),
    ]
}

impl<'a> Search<'a> {
    /// Starts from some of the program's functions.
    pub fn new(target: &'a Target, program: &'a Program, functions: &[Function], oracle: &'a mut dyn Oracle) -> Self {
        let mut best = functions.to_vec();
        best.iter_mut().for_each(|function| function.header.as_read = false);
        Search { target, program, oracle, best, current: 0, is_bare: false }
    }

    pub fn count_instructions(&self) -> usize {
        self.best.iter().map(|function| function.all_insts().count()).sum()
    }

    pub fn text(&self) -> String {
        let mut text = Vec::from(self.program.module_text.as_deref().filter(|_| !self.is_bare).unwrap_or_default());
        let mut printer = Printer::default();
        printer.simplify = true;
        self.best.iter().for_each(|function| printer.print(function, &self.program.module, &mut text));
        let text = String::from_utf8_lossy(&text);
        // Each definition repeats what the list of registers says.
        let is_listing = |line: &&str| {
            self.is_bare && (*line == "registers:" || line.starts_with("  - { id: ") && line.contains("class: "))
        };
        text.lines().filter(|line| !is_listing(line)).flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    pub fn shows_fault(&mut self) -> bool {
        let text = self.text();
        Program::parse(&text, self.target).is_ok_and(|program| self.oracle.shows_fault(&text, &program))
    }

    pub fn run(&mut self) {
        loop {
            self.drop_functions();
            let count = self.best.len();
            for index in 0..count {
                self.current = index;
                self.shrink_current();
            }
            // A function may have been needed only for a call that has now gone.
            self.drop_functions();
            if self.best.len() == count {
                return;
            }
        }
    }

    /// Tries to do without half of the functions, then a quarter, and so on down to each one.
    fn drop_functions(&mut self) {
        let mut length = self.best.len();
        while length > 1 {
            length = length.div_ceil(2);
            let mut start = 0;
            while start < self.best.len() {
                let dropped = Vec::from_iter(self.best.drain(start..(start + length).min(self.best.len())));
                if self.best.is_empty() || !self.shows_fault() {
                    self.best.splice(start..start, dropped);
                    start += length;
                }
            }
        }
    }

    fn function(&self) -> &Function {
        &self.best[self.current]
    }

    fn shrink_current(&mut self) {
        loop {
            let before = (self.is_bare, size(self.function()));
            self.try_bare();
            self.attempt(|function, _| branches::straighten(function));
            for outputs in [Outputs::Dropped, Outputs::Kept] {
                self.cut_in_halves(outputs);
            }
            for (block, successor) in branches::choices(self.function()) {
                self.attempt(|function, _| branches::fold(function, block, successor));
            }
            for (inst, input) in values::shortcuts(self.function()) {
                self.attempt(|function, _| values::bypass(function, inst, input));
            }
            if before == (self.is_bare, size(self.function())) {
                return;
            }
        }
    }

    fn try_bare(&mut self) {
        if !self.is_bare
            && self.best.len() == 1
            && let Some(candidate) = self.edited(values::detach_from_module)
        {
            self.is_bare = true;
            self.is_bare = self.adopt(candidate);
        }
    }

    /// Tries to do without half of the instructions, then a quarter, and so on down to each one.
    fn cut_in_halves(&mut self, outputs: Outputs) {
        let mut length = usize::MAX;
        while length > 1 {
            let insts = values::removable(self.function());
            length = length.min(insts.len()).div_ceil(2).max(1);
            for chunk in insts.rchunks(length) {
                self.attempt(|function, target| values::cut(function, target, chunk, outputs));
            }
        }
    }

    fn edited(&self, edit: impl FnOnce(&mut Function, &gmir_amdgpu::Subtarget) -> Option<()>) -> Option<Function> {
        let mut function = self.function().clone();
        let module = if self.is_bare { &gmir::IrModule::default() } else { &self.program.module };
        edit(&mut function, &self.target.subtarget(module, self.function()).ok()?)?;
        let mut sweep = Sweep::default();
        sweep.start(&function, &mut Analyses::default());
        sweep.finish(&mut function);
        values::list_live_ins(&mut function);
        Some(function)
    }

    fn attempt(&mut self, edit: impl FnOnce(&mut Function, &gmir_amdgpu::Subtarget) -> Option<()>) {
        if let Some(candidate) = self.edited(edit).filter(|candidate| size(candidate) < size(self.function())) {
            self.adopt(candidate);
        }
    }

    fn adopt(&mut self, candidate: Function) -> bool {
        let earlier = std::mem::replace(&mut self.best[self.current], candidate);
        let is_kept = self.shows_fault();
        if !is_kept {
            self.best[self.current] = earlier;
        }
        is_kept
    }
}
