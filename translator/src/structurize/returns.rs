//! One return for all lanes, since a wave can return only once.

use gmir::pass::fired;
use gmir::{Block, Function, InsertPoint, Inst, Operand, PhysReg, Props, Reg, RegUse, Result, Ty, op};
use smallvec::SmallVec;

use super::graph::{Edge, Graph, return_of};
use super::{MarkedTarget, rule};

/// A return, and where each of its inputs gets its value.
struct Return {
    block: Block,
    inst: Inst,
    sources: SmallVec<[Source; 4]>,
}

#[derive(Clone, Copy)]
enum Source {
    /// The input is the same at every return.
    Fixed(Operand),
    Value(Reg),
    Copy(PhysReg, Inst),
}

impl Source {
    fn value(self, func: &Function) -> Option<Reg> {
        match self {
            Source::Fixed(_) => None,
            Source::Value(value) => Some(value),
            Source::Copy(_, copy) => Some(func.input(copy, 0)),
        }
    }

    fn is_like(self, other: Source, func: &Function) -> bool {
        let bits = |source: Source| source.value(func).map(|value| func.ty(value).bits());
        bits(self) == bits(other)
            && match (self, other) {
                (Source::Fixed(a), Source::Fixed(b)) => a == b,
                (Source::Value(_), Source::Value(_)) => true,
                (Source::Copy(a, _), Source::Copy(b, _)) => a == b,
                _ => false,
            }
    }
}

impl Return {
    /// `None` for a tail call, and if a register of the result is set by more than a copy at the end of the block.
    fn of(func: &Function, block: Block) -> Option<Return> {
        let inst = return_of(func, block).filter(|&inst| !func.has(inst, Props::CALL))?;
        let source = |&input: &Operand| match input {
            Operand::Reg(value, _) => (!func.ty(value).is_none()).then_some(Source::Value(value)),
            Operand::Phys(phys, _) => {
                let is_other = |&it: &Inst| !is_copy_to_phys(func, it) && names_phys(func, it);
                let earlier = func.insts_reversed(block).skip(1);
                let writes_it = |&it: &Inst| {
                    func.operands(it)
                        .iter()
                        .any(|it| matches!(*it, Operand::Phys(to, how) if to == phys && how.is_def()))
                };
                match earlier.clone().take_while(|it| !is_other(it)).find(writes_it) {
                    Some(copy) => Some(Source::Copy(phys, copy)),
                    None => earlier.clone().all(|it| !writes_it(&it)).then_some(Source::Fixed(input)),
                }
            }
            _ => Some(Source::Fixed(input)),
        };
        Some(Return { block, inst, sources: func.inputs(inst).iter().map(source).collect::<Option<_>>()? })
    }

    fn is_like(&self, other: &Return, func: &Function) -> bool {
        func.opcode(self.inst) == func.opcode(other.inst)
            && self.sources.len() == other.sources.len()
            && self.sources.iter().zip(&other.sources).all(|(a, &b)| a.is_like(b, func))
    }
}

fn names_phys(func: &Function, inst: Inst) -> bool {
    func.operands(inst).iter().any(|operand| operand.phys().is_some())
}

fn is_copy_to_phys(func: &Function, inst: Inst) -> bool {
    func.opcode(inst) == op::COPY
        && matches!(*func.operands(inst), [Operand::Phys(..), Operand::Reg(value, _)] if !func.ty(value).is_none())
}

/// A tail call would take the whole wave along.
pub(super) fn expand_tail_calls(func: &mut Function, target: &impl MarkedTarget) -> Result<()> {
    let exits = Vec::from_iter(func.layout().filter_map(|block| return_of(func, block)));
    let model = exits.iter().copied().find(|&exit| !func.has(exit, Props::CALL));
    for &exit in exits.iter().filter(|_| exits.len() > 1) {
        if func.has(exit, Props::CALL) {
            fired(rule::TAIL_CALL, func, exit);
            target.call_and_return(func, exit, model)?;
        }
    }
    Ok(())
}

pub(super) fn unify(func: &mut Function, graph: &mut Graph) {
    let mut returns = Vec::from_iter(graph.layout.iter().filter_map(|&block| Return::of(func, block)));
    let Some(model) = returns.pop() else { return };
    returns.retain(|other| other.is_like(&model, func));
    if returns.is_empty() {
        return;
    }
    let types = Vec::from_iter(model.sources.iter().filter_map(|source| source.value(func)).map(|it| func.ty(it)));
    let exit = graph.add_block(func, func.origin(model.inst), &types);
    let mut results = Vec::from_iter(func.phis(exit).map(|phi| func.result(phi, 0))).into_iter();
    for it in returns.iter().chain([&model]) {
        lead_to(func, graph, it, exit, &types);
    }
    let mut inputs = func.inputs(model.inst).to_vec();
    for (input, source) in inputs.iter_mut().zip(&model.sources) {
        match (*source, source.value(func).and_then(|_| results.next())) {
            (Source::Copy(phys, _), Some(result)) => _ = graph.at_end(func, exit).copy_to_phys(phys, result),
            (_, Some(result)) => *input = Operand::Reg(result, input.reg_use().unwrap_or(RegUse::READ)),
            (_, None) => {}
        }
    }
    func.insert(InsertPoint::End(exit), func.opcode(model.inst), &[], &inputs, func.origin(model.inst));
}

fn lead_to(func: &mut Function, graph: &mut Graph, from: &Return, exit: Block, types: &[Ty]) {
    fired(rule::ONE_RETURN, func, from.inst);
    func.erase(from.inst);
    graph.nodes[from.block].origin = func.origin(from.inst);
    let values = SmallVec::<[Reg; 4]>::from_iter(from.sources.iter().filter_map(|source| source.value(func)));
    for &source in &from.sources {
        if let Source::Copy(_, copy) = source
            && func.is_placed(copy)
        {
            func.erase(copy);
        }
    }
    let mut builder = graph.at_end(func, from.block);
    let retyped = |(value, &ty)| (!builder.func.is_undef(value)).then(|| builder.reinterpret(ty, value));
    let values = graph.add_values(values.into_iter().zip(types).map(retyped));
    graph.nodes[from.block].edges.push(Edge { to: exit, values });
}
