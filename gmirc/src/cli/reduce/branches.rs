//! Steps that take control flow out. Each gives `None` where it does not apply.

use std::collections::HashSet;

use gmir::analysis::Analyses;
use gmir::{Block, Builder, Function, InsertPoint, Inst, Operand, OriginId, Props, Reg, operands};
use gmir_amdgpu::{intrinsic, op};

/// An instruction that parts the lanes of a wave, before or after the legalizer.
#[derive(Clone, Copy)]
enum Split {
    If { mask: Reg },
    Else { old_mask: Reg, mask: Reg },
    Loop { mask: Reg },
}

fn split(function: &Function, inst: Inst) -> Option<Split> {
    let (result, input) = (function.defined_regs(inst).next_back(), function.used_regs(inst).next());
    match (function.opcode(inst), function.intrinsic(inst)) {
        (op::SI_IF, _) | (_, Some(intrinsic::IF)) => Some(Split::If { mask: result? }),
        (op::SI_ELSE, _) | (_, Some(intrinsic::ELSE)) => Some(Split::Else { old_mask: input?, mask: result? }),
        (op::SI_LOOP, _) | (_, Some(intrinsic::LOOP)) => Some(Split::Loop { mask: input? }),
        _ => None,
    }
}

/// The instructions that carry these masks from where they are made to where they end.
fn mask_carriers(function: &Function, masks: impl IntoIterator<Item = Reg>) -> HashSet<Inst> {
    let (mut masks, mut carriers): (HashSet<_>, _) = (masks.into_iter().collect(), HashSet::new());
    loop {
        let known = carriers.len();
        for inst in function.all_insts() {
            let is_carrier = function.opcode(inst).is_phi()
                || matches!(function.intrinsic(inst), Some(intrinsic::IF_BREAK | intrinsic::END_CF));
            let skipped = usize::from(function.intrinsic(inst) == Some(intrinsic::IF_BREAK));
            let regs = function.defined_regs(inst).chain(function.used_regs(inst).skip(skipped));
            // The zero with which a loop's mask starts may serve others too.
            let regs = regs.filter(|&reg| function.constant(reg).is_none());
            if is_carrier && regs.clone().any(|reg| masks.contains(&reg)) {
                masks.extend(regs);
                carriers.insert(inst);
            }
        }
        if carriers.len() == known {
            return carriers;
        }
    }
}

/// The terminators, and all that manages the lane mask.
pub fn control_instructions(function: &Function) -> HashSet<Inst> {
    let masks = function.all_insts().filter_map(|inst| split(function, inst));
    let mut found = mask_carriers(
        function,
        masks.map(|(Split::If { mask } | Split::Else { mask, .. } | Split::Loop { mask })| mask),
    );
    let is_split = |inst| split(function, inst).is_some();
    let negates_split = |inst| {
        function.opcode(inst) == op::G_XOR && function.used_regs(inst).filter_map(|reg| function.def(reg)).any(is_split)
    };
    found.extend(
        function
            .all_insts()
            .filter(|&inst| function.info(inst).has(Props::TERMINATOR) || is_split(inst) || negates_split(inst)),
    );
    found
}

/// Makes one block of all, in an order in which definitions come first. A phi takes a value from an earlier block.
pub fn straighten(function: &mut Function) -> Option<()> {
    let mut analyses = Analyses::default();
    let cfg = analyses.cfg(function);
    let (&entry, others) = cfg.reachable().split_first()?;
    let mut control = control_instructions(function);
    let last_return = cfg
        .reachable()
        .iter()
        .filter_map(|&block| function.last_inst(block))
        .rfind(|&inst| function.info(inst).has(Props::RETURN));
    control.retain(|&inst| Some(inst) != last_return);
    control.into_iter().for_each(|inst| function.erase(inst));
    for &block in others {
        for phi in function.phis(block).collect::<Vec<_>>() {
            let (value, _) = function.incoming(phi).find(|&(_, from)| cfg.position(from) < cfg.position(block))?;
            Builder::after(function, phi).replace(phi, &[value]);
        }
        append(function, entry, block);
    }
    last_return.into_iter().for_each(|inst| function.move_inst(inst, InsertPoint::End(entry)));
    cfg.order()[1..].iter().for_each(|&block| remove(function, block));
    function.remove_edge(entry, entry);
    Some(())
}

/// The edges out of blocks that have several.
pub fn choices(function: &Function) -> Vec<(Block, Block)> {
    let forks = function.layout().filter(|&block| function.successors(block).len() > 1);
    forks.flat_map(|block| function.successors(block).map(move |successor| (block, successor))).collect()
}

/// Makes `block` always go to `kept`.
pub fn fold(function: &mut Function, block: Block, kept: Block) -> Option<()> {
    let dropped: Vec<_> = function.successors(block).filter(|&successor| successor != kept).collect();
    (dropped.len() < function.successors(block).len() && !dropped.is_empty()).then_some(())?;
    for block in function.layout().collect::<Vec<_>>() {
        let falls_through = function.last_inst(block).is_none_or(|last| !function.info(last).has(Props::BARRIER));
        if let Some(next) =
            function.next_block(block).filter(|&next| falls_through && function.successors(block).any(|to| to == next))
        {
            jump(function, block, next);
        }
    }
    let control = control_instructions(function);
    let splitter = function.insts(block).find(|&inst| split(function, inst).is_some());
    match splitter.and_then(|inst| split(function, inst)) {
        Some(Split::Else { old_mask, mask }) => function.replace_reg(mask, old_mask),
        Some(Split::If { mask } | Split::Loop { mask }) => {
            mask_carriers(function, [mask]).into_iter().for_each(|inst| function.erase(inst))
        }
        None => {}
    }
    let is_branching = |&inst: &Inst| {
        Some(inst) == splitter
            || function.info(inst).has(Props::TERMINATOR)
            || (function.opcode(inst) == op::G_XOR && control.contains(&inst))
    };
    function.insts(block).filter(is_branching).collect::<Vec<_>>().into_iter().for_each(|inst| function.erase(inst));
    jump(function, block, kept);
    dropped.into_iter().for_each(|successor| disconnect(function, block, successor));
    let mut analyses = Analyses::default();
    let cfg = analyses.cfg(function);
    cfg.order()[cfg.reachable().len()..].iter().for_each(|&block| remove(function, block));
    cfg.reachable().iter().for_each(|&block| merge_into_predecessor(function, block));
    Some(())
}

fn jump(function: &mut Function, from: Block, to: Block) {
    Builder::at(function, InsertPoint::End(from), OriginId::NONE).inst(op::G_BR, &[], &operands![to]);
}

fn disconnect(function: &mut Function, from: Block, to: Block) {
    function.remove_edge(from, to);
    edit_phis(function, to, |block| (block != from).then_some(block));
}

/// Renames or drops the predecessors in the phis of a block.
fn edit_phis(function: &mut Function, block: Block, edit: impl Fn(Block) -> Option<Block>) {
    for phi in function.phis(block).collect::<Vec<_>>() {
        let incoming = function.incoming(phi).filter_map(|(value, from)| Some(operands![value, edit(from)?]));
        let inputs: Vec<Operand> = incoming.flatten().collect();
        function.rewrite(phi, function.opcode(phi), &inputs);
    }
}

fn append(function: &mut Function, to: Block, from: Block) {
    while let Some(inst) = function.first_inst(from) {
        function.move_inst(inst, InsertPoint::End(to));
    }
}

fn remove(function: &mut Function, block: Block) {
    function
        .successors(block)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|successor| disconnect(function, block, successor));
    function.predecessors(block).to_vec().into_iter().for_each(|predecessor| function.remove_edge(predecessor, block));
    while let Some(inst) = function.first_inst(block) {
        function.erase(inst);
    }
    function.remove_block(block);
}

fn merge_into_predecessor(function: &mut Function, block: Block) {
    let &[head] = function.predecessors(block) else { return };
    if function.successors(head).len() > 1 || head == block || function.entry() == Some(block) {
        return;
    }
    function.terminators(head).collect::<Vec<_>>().into_iter().for_each(|inst| function.erase(inst));
    for phi in function.phis(block).collect::<Vec<_>>() {
        let value = function.input(phi, 0);
        Builder::after(function, phi).replace(phi, &[value]);
    }
    append(function, head, block);
    for successor in function.successors(block).collect::<Vec<_>>() {
        function.add_edge(head, successor, None);
        edit_phis(function, successor, |from| Some(if from == block { head } else { from }));
    }
    remove(function, block);
}
