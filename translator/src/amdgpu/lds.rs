//! The addresses of the variables in LDS that a called function names. Such a function cannot know its kernel, so the
//! variable has one address in all kernels that reach it. The legalizer puts a kernel's other variables after those.

use gmir::{Align, ErrorKind, IrModule, Result};
use gmir_amdgpu::abi::{CallingConvention, SharedMemory};
use gmir_amdgpu::space;
use gmir_llvm_ir::{Attachment, ConstantKind, GlobalId, GlobalKind, Node};
use hashbrown::{HashMap, HashSet};

use crate::unit::Unit;

#[derive(Default)]
pub(super) struct Layout {
    /// Of the variables that have a size.
    addresses: HashMap<GlobalId, u64>,
    kernels: HashMap<GlobalId, SharedMemory>,
    /// The kernels that lead to a function which names LDS of unknown size.
    sharing: HashSet<GlobalId>,
    /// Where that starts.
    dynamic_start: u64,
}

/// The variables that a kernel can come to, each with whether that is through a call.
struct Reach {
    kernel: GlobalId,
    variables: Vec<(GlobalId, bool)>,
}

impl Layout {
    pub fn of(unit: &Unit) -> Result<Layout> {
        let (mut layout, mut variables) = (Layout::default(), Vec::new());
        for &id in unit.kept.iter().filter(|&&id| is_shared(unit, id)) {
            check_uninitialized(unit, id)?;
            layout.addresses.extend(stated_address(unit, id).map(|address| (id, address)));
            variables.push(id);
        }
        if variables.is_empty() {
            return Ok(layout);
        }
        let reaches = reaches(unit);
        let is_dynamic = |id: GlobalId| extent(unit, id).0 == 0 && stated_address(unit, id).is_none();
        let mut kernels_of = HashMap::<GlobalId, Vec<usize>>::new();
        let mut is_fixed = HashSet::new();
        for (index, Reach { kernel, variables }) in reaches.iter().enumerate() {
            // The kernel's size must be known here if a function is to find what follows it.
            let shares = variables.iter().any(|&(id, is_called)| is_called && is_dynamic(id));
            layout.sharing.extend(shares.then_some(*kernel));
            for &(id, is_called) in variables.iter().filter(|it| !is_dynamic(it.0)) {
                kernels_of.entry(id).or_default().push(index);
                is_fixed.extend((is_called || shares || layout.addresses.contains_key(&id)).then_some(id));
            }
        }
        // What many kernels share goes first, where it leaves the fewest gaps.
        variables.retain(|id| is_fixed.contains(id));
        let order = |&id: &GlobalId| (layout.addresses.contains_key(&id), kernels_of[&id].len(), extent(unit, id).1);
        variables.sort_by_key(|id| std::cmp::Reverse(order(id)));
        let mut shared = vec![SharedMemory::NONE; reaches.len()];
        for id in variables {
            let ((size, align), space) = (extent(unit, id), unit.global(id).address_space);
            let ends = kernels_of[&id].iter().map(|&kernel| { shared[kernel] }.place(space, 0, align));
            let address = *layout.addresses.entry(id).or_insert(ends.max().unwrap_or(0));
            for &kernel in &kernels_of[&id] {
                let SharedMemory { lds_size, gds_size, .. } = &mut shared[kernel];
                let end = if space == space::REGION { gds_size } else { lds_size };
                *end = address.saturating_add(size).max(*end);
            }
        }
        for (Reach { kernel, variables }, shared) in reaches.iter().zip(&mut shared) {
            let aligns = variables.iter().filter(|it| is_dynamic(it.0)).map(|it| extent(unit, it.0).1);
            shared.dynamic_lds_align = aligns.max().unwrap_or_default();
            layout.kernels.insert(*kernel, *shared);
        }
        let sharing = || layout.sharing.iter().map(|kernel| layout.kernels[kernel]);
        let (size, align) = (sharing().map(|it| it.lds_size).max(), sharing().map(|it| it.dynamic_lds_align).max());
        layout.dynamic_start = size.unwrap_or(0).next_multiple_of(align.unwrap_or_default().bytes());
        Ok(layout)
    }

    pub fn addresses(&self) -> impl Iterator<Item = (GlobalId, u64)> {
        self.addresses.iter().map(|(&variable, &address)| (variable, address))
    }

    /// What a kernel takes before the legalizer adds its own variables.
    pub fn taken_by(&self, function: GlobalId) -> SharedMemory {
        let own = self.kernels.get(&function).copied().unwrap_or(SharedMemory::NONE);
        if self.sharing.contains(&function) { SharedMemory { lds_size: self.dynamic_start, ..own } } else { own }
    }

    /// Where LDS of unknown size starts for a function, unless that is the legalizer's to say.
    pub fn dynamic_start(&self, function: GlobalId) -> Option<u64> {
        (self.sharing.contains(&function) || !self.kernels.contains_key(&function)).then_some(self.dynamic_start)
    }
}

/// Aligns the variables that are still to be placed for wide accesses, as far as that leaves no gap between them.
pub(super) fn raise_alignments(module: &mut IrModule) {
    for id in module.globals().indices() {
        let is_own = module.globals()[id].address_space == space::LOCAL && !module.globals()[id].is_declaration;
        if let gmir::GlobalKind::Variable(variable) = module.kind_mut(id)
            && is_own
            && variable.size > 0
            && variable.absolute_address.is_none()
        {
            variable.align = variable.align.max(Align::of(variable.size | 16));
        }
    }
}

fn is_shared(unit: &Unit, id: GlobalId) -> bool {
    let global = unit.global(id);
    matches!(global.kind, GlobalKind::Variable { .. }) && matches!(global.address_space, space::LOCAL | space::REGION)
}

fn extent(unit: &Unit, id: GlobalId) -> (u64, Align) {
    let (global, layout) = (unit.global(id), &unit.source().types[unit.global(id).ty]);
    (layout.size, Align::of(global.align_log2.map_or(layout.align, |log2| 1 << log2)))
}

fn stated_address(unit: &Unit, id: GlobalId) -> Option<u64> {
    let (module, bounds) =
        (unit.source(), unit.global(id).attachments.iter().find(|it| it.0 == Attachment::AbsoluteSymbol)?);
    let number = |node| if let Node::Constant(value) = module.nodes[node] { module.bits(value) } else { None };
    let &[first, end] = module.items(bounds.1) else { return None };
    number(first).filter(|&first| first < u32::MAX.into() && number(end) == Some(first + 1))
}

fn check_uninitialized(unit: &Unit, id: GlobalId) -> Result<()> {
    match unit.global(id).kind {
        GlobalKind::Variable { initializer: Some(value), .. }
            if unit.source().constants[value].kind != ConstantKind::Undefined && extent(unit, id).0 > 0 =>
        {
            let message = format!("'@{}' lies in LDS, which cannot have an initializer", unit.global(id).name);
            Err(unit.error_at(id, ErrorKind::Unsupported, message))
        }
        _ => Ok(()),
    }
}

fn reaches(unit: &Unit) -> Vec<Reach> {
    // Most functions lead to no variable, and need not be searched for each kernel.
    let mut matters = HashSet::new();
    for group in &unit.bottom_up {
        let leads_on = group.iter().map(|&function| &unit.summaries[function]).any(|summary| {
            summary.has_indirect_calls
                || summary
                    .named
                    .iter()
                    .any(|&id| is_shared(unit, id) || matches!(unit.global(id).kind, GlobalKind::Alias(_)))
                || summary.calls.iter().any(|call| matters.contains(&call.0))
        });
        matters.extend(group.iter().copied().filter(|_| leads_on));
    }
    let functions = || unit.bottom_up.iter().flatten().copied();
    let is_entry =
        |id: GlobalId| CallingConvention::named(unit.attributes(id).convention.name().unwrap_or_default()).is_entry();
    let addressed =
        Vec::from_iter(functions().filter(|id| unit.summaries[*id].is_named && matters.contains(id) && !is_entry(*id)));
    let reach = |kernel: GlobalId| {
        let (mut seen, mut pending, mut variables) = (HashSet::new(), vec![(kernel, false)], Vec::new());
        while let Some((next, is_called)) = pending.pop() {
            let summary = &unit.summaries[next];
            let calls = summary.calls.iter().filter(|call| matters.contains(&call.0));
            let callees =
                calls.map(|&(callee, may_inline)| (callee, is_called || !(may_inline && unit.is_inlined(callee))));
            let unknown = addressed.iter().take_while(|_| summary.has_indirect_calls).map(|&callee| (callee, true));
            let aliases = summary.named.iter().filter(|&&id| matches!(unit.global(id).kind, GlobalKind::Alias(_)));
            pending
                .extend(callees.chain(unknown).chain(aliases.map(|&id| (id, is_called))).filter(|&it| seen.insert(it)));
            variables.extend(summary.named.iter().filter(|&&id| is_shared(unit, id)).map(|&id| (id, is_called)));
        }
        variables.sort_unstable_by_key(|&(id, is_called)| (id, !is_called));
        variables.dedup_by_key(|it| it.0);
        Reach { kernel, variables }
    };
    functions().filter(|&id| is_entry(id) && unit.body(id).is_some()).map(reach).collect()
}
