//! One walk over all code, for what each function calls and names.

use gmir_llvm_ir::{Body, Cast, ConstId, ConstantKind, GlobalId, GlobalKind, InstId, Op, Type, TypeKind};
use index_vec::{IndexVec, index_vec};

use super::{Callee, Unit};

/// What a function does by itself, or what the initializer of a variable names.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// One for each call of a function by name, and whether that call may be inlined.
    pub calls: Vec<(GlobalId, bool)>,
    /// Each once.
    pub intrinsics: Vec<GlobalId>,
    /// The globals whose address it takes, each once.
    pub named: Vec<GlobalId>,
    pub has_indirect_calls: bool,
    /// A bit for each of the first address spaces whose pointers it casts to another.
    pub spaces_cast: u32,
    /// It has an atomic operation through a pointer of address space 0.
    pub has_flat_atomics: bool,
    pub has_dynamic_stack: bool,
    /// Some function or variable takes its address.
    pub is_named: bool,
}

pub(super) fn of(unit: &Unit) -> IndexVec<GlobalId, Summary> {
    let mut summaries = index_vec![Summary::default(); unit.source().globals.len()];
    let mut survey = Survey { unit, summary: Summary::default(), seen: hashbrown::HashSet::new() };
    for &id in &unit.program.used {
        match (unit.global(id).kind, unit.body(id)) {
            (_, Some(body)) => body.insts.indices().for_each(|inst| survey.instruction(body, inst)),
            (GlobalKind::Variable { initializer: Some(value), .. } | GlobalKind::Alias(value), _) => {
                survey.constant(value);
            }
            _ => continue,
        }
        survey.seen.clear();
        let mut summary = std::mem::take(&mut survey.summary);
        for list in [&mut summary.named, &mut summary.intrinsics] {
            list.sort_unstable();
            list.dedup();
        }
        summaries[id] = summary;
    }
    // Such a list only keeps its members from being dropped.
    for &id in unit.program.used.iter().filter(|&&id| !unit.global(id).name.starts_with("llvm.")) {
        for index in 0..summaries[id].named.len() {
            let named = summaries[id].named[index];
            summaries[named].is_named = true;
        }
    }
    summaries
}

struct Survey<'a> {
    unit: &'a Unit,
    summary: Summary,
    /// Bitcode shares its constants, so that a walk of them as a tree could take exponential time.
    seen: hashbrown::HashSet<ConstId>,
}

impl Survey<'_> {
    fn instruction(&mut self, body: &Body, inst: InstId) {
        let (module, mut operands) = (self.unit.source(), body.operands_of(inst));
        let type_of = |index: usize| body.type_of(module, operands[index]);
        match body.insts[inst].op {
            Op::Call { signature, attributes } => {
                // Variable arguments lie on the stack, and are reached through a flat pointer.
                let is_variadic = matches!(module.types.kind(signature), TypeKind::Function { is_variadic: true, .. });
                self.summary.spaces_cast |= u32::from(is_variadic) << self.unit.memory.stack_space;
                let is_assembly = |callee: ConstId| matches!(module.constants[callee].kind, ConstantKind::Assembly(_));
                match self.unit.global_behind(operands[0]).filter(|&it| self.unit.global(it).attributes().is_some()) {
                    Some(callee) => {
                        self.call(callee, self.unit.may_inline(callee, signature, module.attributes(attributes)));
                        operands = &operands[1..];
                    }
                    None => self.summary.has_indirect_calls |= !operands[0].as_constant().is_some_and(is_assembly),
                }
            }
            Op::Cast(Cast::AddrSpace) => self.cast(type_of(0)),
            Op::Modify(..) | Op::CompareExchange(..) => self.summary.has_flat_atomics |= type_of(0) == Type::PTR,
            Op::Alloca { .. } => {
                let stack_space = self.unit.memory.stack_space;
                let is_cast = module.types.address_space(body.insts[inst].ty) != Some(stack_space);
                self.summary.spaces_cast |= u32::from(is_cast) << stack_space;
                self.summary.has_dynamic_stack |= operands[0].as_constant().is_none() || inst >= body.block_ends[0];
            }
            _ => {}
        }
        operands.iter().filter_map(|operand| operand.as_constant()).for_each(|constant| self.constant(constant));
    }

    fn call(&mut self, callee: GlobalId, may_inline: bool) {
        match self.unit.callees[callee] {
            Callee::Function => self.summary.calls.push((callee, may_inline)),
            Callee::StandIn(function) => self.summary.calls.push((function, true)),
            _ if self.summary.intrinsics.last() == Some(&callee) => {}
            _ => self.summary.intrinsics.push(callee),
        }
    }

    fn cast(&mut self, from: Type) {
        let space = self.unit.source().types.address_space(from);
        self.summary.spaces_cast |= space.and_then(|space| 1u32.checked_shl(space)).unwrap_or(0);
    }

    #[inline]
    fn constant(&mut self, constant: ConstId) {
        let module = self.unit.source();
        match &module.constants[constant].kind {
            &ConstantKind::Global(id) => self.summary.named.push(module.resolve(id)),
            ConstantKind::Splat(lane) => self.parts(constant, std::slice::from_ref(lane)),
            ConstantKind::Aggregate(members) => self.parts(constant, members),
            ConstantKind::Expression(expression) => {
                if expression.op == Op::Cast(Cast::AddrSpace) {
                    self.cast(module.constants[expression.operands[0]].ty);
                }
                self.parts(constant, &expression.operands);
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn parts(&mut self, whole: ConstId, parts: &[ConstId]) {
        let types = &self.unit.source().types;
        let is_floats = types.float_kind(self.unit.source().constants[whole].ty).is_some();
        if !is_floats && self.seen.insert(whole) {
            parts.iter().for_each(|&part| self.constant(part));
        }
    }
}
