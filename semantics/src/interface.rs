//! The registers through which a function meets the outside, as both the checker and the prover see them.

use gmir::{Function, Inst, Isa, Operand, PhysReg, Props, Reg, RegFlags, Ty, op};

pub(crate) struct Interface {
    /// The physical registers that it reads, each with the virtual register that gets the value.
    pub inputs: Vec<(PhysReg, Option<Reg>)>,
    /// The physical registers that it only copies to, as a bare fixture leaves its results, each with whether it gets
    /// a truth value.
    pub results: Vec<(PhysReg, bool)>,
}

impl Interface {
    pub fn of(func: &Function) -> Interface {
        let mut inputs = Vec::from_iter(func.live_ins.iter().map(|live_in| (live_in.phys, live_in.reg)));
        let (mut results, mut handed_on) = (Vec::new(), Vec::new());
        for inst in func.all_insts() {
            let is_copy = func.opcode(inst) == op::COPY;
            for operand in func.inputs(inst) {
                let Operand::Phys(phys, how) = *operand else { continue };
                if how.is_implicit() {
                    handed_on.extend((!how.is_def()).then_some(phys));
                } else if inputs.iter().all(|&(known, _)| known != phys) {
                    inputs.push((phys, func.defined_regs(inst).next().filter(|_| is_copy)));
                }
            }
            if let (true, [Operand::Phys(phys, _), source, ..]) = (is_copy, func.operands(inst)) {
                results.retain(|(known, _)| known != phys);
                results.push((*phys, is_truth_value(func, *source)));
            }
        }
        results.retain(|(phys, _)| !handed_on.contains(phys));
        Interface { inputs, results }
    }
}

/// One of the values that an instruction hands to the outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Outlet {
    Callee,
    Physical(PhysReg),
    /// A virtual register, by its place among those.
    Virtual(u32),
}

impl Outlet {
    pub fn describe(self, isa: &Isa) -> String {
        match self {
            Outlet::Callee => "the callee".to_owned(),
            Outlet::Physical(phys) => isa.phys_reg_name(phys),
            Outlet::Virtual(number) => format!("implicit operand {}", number + 1),
        }
    }
}

/// What a return, a call or a fixture's implicit operand hands on, with the positions of those operands.
pub(crate) fn outlets(func: &Function, inst: Inst) -> Vec<(Outlet, usize)> {
    let (info, first_input) = (func.info(inst), func.num_results(inst));
    // A write by an index names its base among its inputs.
    let writes_by_index = func
        .inputs(inst)
        .iter()
        .any(|it| it.is_implicit() && it.reg_use().is_some_and(|how| how.is_def()))
        && func.inputs(inst).first().and_then(|it| it.reg_use()).is_some_and(|how| how.flags.contains(RegFlags::UNDEF));
    let computes =
        first_input > 0 || writes_by_index || info.has(Props::LOAD | Props::STORE | Props::BRANCH | Props::DEBUG);
    if computes && !info.has(Props::CALL | Props::RETURN) {
        return Vec::new();
    }
    let mut virtuals = 0..;
    let outlet = |(position, operand): (usize, &Operand)| match *operand {
        Operand::Reg(_, how) | Operand::Phys(_, how) if how.flags.intersects(RegFlags::DEF | RegFlags::UNDEF) => None,
        Operand::Reg(..) | Operand::Phys(..) if position == first_input && info.has(Props::CALL) => {
            Some((Outlet::Callee, position))
        }
        Operand::Reg(_, how) if how.is_implicit() => Some((Outlet::Virtual(virtuals.next()?), position)),
        Operand::Phys(phys, how) if how.is_implicit() && !info.implicit_uses.contains(&phys) => {
            Some((Outlet::Physical(phys), position))
        }
        _ => None,
    };
    func.operands(inst).iter().enumerate().filter_map(outlet).collect()
}

pub(crate) fn is_truth_value(func: &Function, operand: Operand) -> bool {
    operand.reg().is_some_and(|reg| func.ty(reg) == Ty::S1)
}
