//! Finds the globals that a body or a constant names.

use index_vec::IndexVec;

use crate::{Body, ConstId, ConstantKind, GlobalId, GlobalKind, Module, Result, limits};

/// Bitcode can share one large constant among many functions, and each of them then names all that it does.
const STEPS_PER_BYTE: usize = 64;

/// The mark of a constant that has no global in it. It is later than any walk.
const PLAIN: u32 = u32::MAX;

pub(super) struct Collector {
    /// The last walk that has seen each constant.
    marks: IndexVec<ConstId, u32>,
    walk: u32,
    pending: Vec<ConstId>,
    steps_left: usize,
}

impl Collector {
    pub(super) fn new(input_bytes: usize) -> Collector {
        let steps_left = input_bytes.saturating_mul(STEPS_PER_BYTE);
        Collector { marks: IndexVec::new(), walk: 0, pending: Vec::new(), steps_left }
    }

    /// Adds to `named`, which is not resolved and may have repeats.
    pub(super) fn collect(
        &mut self,
        module: &Module,
        user: GlobalId,
        body: Option<&Body>,
        named: &mut Vec<GlobalId>,
    ) -> Result<()> {
        for constant in &module.constants.raw[self.marks.len()..] {
            let has_global = matches!(constant.kind, ConstantKind::Global(_))
                || parts(&constant.kind).iter().any(|&part| self.marks[part] != PLAIN);
            self.marks.push(if has_global { 0 } else { PLAIN });
        }
        self.walk += 1;
        let user = &module.globals[user];
        if let GlobalKind::Variable { initializer: Some(root), .. } | GlobalKind::Alias(root) = user.kind {
            self.visit(root);
        }
        let operands = body.map_or(&[][..], |body| &body.operands);
        operands.iter().filter_map(|operand| operand.as_constant()).for_each(|constant| self.visit(constant));
        while let Some(constant) = self.pending.pop() {
            let kind = &module.constants[constant].kind;
            if let &ConstantKind::Global(global) = kind {
                named.push(global);
            }
            self.steps_left = self.steps_left.checked_sub(parts(kind).len()).ok_or_else(|| {
                let limit = format_args!("{STEPS_PER_BYTE} for each byte of input");
                limits::exceeded("the number of uses of globals", limit).at(user.offset).in_file(user.file)
            })?;
            parts(kind).iter().for_each(|&part| self.visit(part));
        }
        Ok(())
    }

    #[inline]
    fn visit(&mut self, constant: ConstId) {
        if self.marks[constant] < self.walk {
            self.marks[constant] = self.walk;
            self.pending.push(constant);
        }
    }
}

pub(super) fn parts(constant: &ConstantKind) -> &[ConstId] {
    match constant {
        ConstantKind::Splat(lane) => std::slice::from_ref(lane),
        ConstantKind::Aggregate(members) => members,
        ConstantKind::Expression(expression) => &expression.operands,
        _ => &[],
    }
}
