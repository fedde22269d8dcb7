//! Brings each address into the form of a base plus a constant, with as few bases as there can be.
//!
//! An address is compared with earlier ones as a [`Sum`](sum::Sum). Nothing is rebuilt from its sum, so what the
//! optimizer has shared or taken out of loops stays so.

mod anchors;
mod offsets;
mod strides;
mod sum;

use anchors::{Anchors, Family, Place};
use gmir::analysis::BitsCache;
use gmir::bits::sign_extend;
use gmir::op::*;
use gmir::pass::RuleInfo;
use gmir::{Builder, Function, Inst, InstFlags, Operand, Pass, PassContext, Reg, Result, Sweep, Target, Ty, operands};
use hashbrown::HashMap;
use strides::Stride;
use sum::Algebra;

use super::access::{Access, Displaced};
use super::{MemoryTarget, OffsetField, Switches, empty};

const SHARE_SOURCE: &str = "share-source";
const ADD_OFFSETS: &str = "add-offsets";
const SHARE_BASE: &str = "share-base";
const STEP_ADDRESS: &str = "step-address";
const SHARE_INDEX: &str = "share-index";
const STEP_INDEX: &str = "step-index";
const SPLIT_OFFSET: &str = "split-offset";
const SINK_OFFSET: &str = "sink-offset";
const RULES: [(&str, &str); 8] = [
    (SHARE_SOURCE, "reads an id, or the address of a variable or a stack slot, where it has been read before"),
    (ADD_OFFSETS, "adds up a chain of constant offsets"),
    (SHARE_BASE, "takes the base of an earlier access, from which the address differs by a constant"),
    (STEP_ADDRESS, "adds a stride to the base of an earlier access"),
    (SHARE_INDEX, "adds a constant to the index of an earlier access, where it may wrap around"),
    (STEP_INDEX, "adds a stride to the index of an earlier access, where it may wrap around"),
    (SPLIT_OFFSET, "takes the constants out of an index"),
    (SINK_OFFSET, "adds a constant offset in the block of its access"),
];

/// The pass `separate-const-offset-from-gep`.
#[derive(Default)]
pub struct Addresses {
    sweep: Sweep,
    state: State,
}

#[derive(Default)]
struct State {
    anchors: Anchors,
    strides: HashMap<Stride, Reg>,
    sources: HashMap<(Operand, Ty), Reg>,
}

/// One access, and all that its rules need.
struct Site<'a> {
    func: &'a mut Function,
    target: &'a dyn Target,
    bits: &'a mut BitsCache,
    state: &'a mut State,
    switches: Switches<'a>,
    place: Place<'a>,
    access: Inst,
    field: OffsetField,
    /// What the access adds to its base.
    offset: i64,
}

impl<T: MemoryTarget> Pass<T> for Addresses {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        if !func.may_contain(G_PTR_ADD) {
            return Ok(());
        }
        let Addresses { sweep, state } = self;
        state.anchors.clear();
        empty(&mut state.strides);
        empty(&mut state.sources);
        sweep.start(func, context.analyses);
        let (target, switches) = (context.target, Switches::of(context));
        let (cfg, dominators, cycles) = context.analyses.nesting(func);
        let is_of_interest = |func: &mut Function, inst| {
            let opcode = func.opcode(inst);
            ((G_LOAD..G_FENCE).contains(&opcode) || is_source::<T>(func, inst)).then_some(())
        };
        while let Some((inst, ())) = sweep.find(func, is_of_interest) {
            let place = Place { dominators, cycles, block: func.block_of(inst) };
            match Access::of(func, inst) {
                _ if !cfg.is_reachable(place.block) => break,
                Some(access) if func.ty(access.pointer).bits() <= 64 => {
                    let (field, bits) = (target.offset_field(access.space), &mut *context.bits);
                    Site { func, target, bits, state, switches, place, access: inst, field, offset: 0 }.improve(access);
                }
                Some(_) => {}
                None => state.share_source(func, switches, place, inst),
            }
        }
        sweep.finish(func);
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list(RULES)
    }
}

fn is_source<T: MemoryTarget>(func: &Function, inst: Inst) -> bool {
    match func.opcode(inst) {
        G_GLOBAL_VALUE | G_FRAME_INDEX => true,
        G_INTRINSIC => func.num_results(inst) == 1 && func.intrinsic(inst).is_some_and(T::is_fixed_input),
        _ => false,
    }
}

impl State {
    fn share_source(&mut self, func: &mut Function, switches: Switches<'_>, place: Place<'_>, inst: Inst) {
        let result = func.result(inst, 0);
        let earlier = self.sources.entry((func.inputs(inst)[0], func.ty(result))).or_insert(result);
        let is_here = func.def(*earlier).is_some_and(|def| def != inst && place.sees(func.block_of(def)));
        if is_here && switches.fire(SHARE_SOURCE, func, inst) {
            Builder::before(func, inst).replace(inst, &[*earlier]);
        } else {
            *earlier = result;
        }
    }
}

impl Site<'_> {
    fn algebra(&mut self) -> Algebra<'_> {
        Algebra { func: self.func, target: self.target, bits: self.bits }
    }

    fn improve(&mut self, Access { position, pointer, .. }: Access) {
        let given = Displaced::of(self.func, pointer);
        // In place, so that the next link of a long chain is as quickly seen through.
        if given.steps > 1 && self.switches.fire(ADD_OFFSETS, self.func, self.access) {
            self.redefine(pointer, given);
        }
        self.offset = given.offset;
        let is_here = |def| self.func.block_of(def) == self.place.block;
        let is_stranded = given.steps > 0 && !self.func.def(pointer).is_some_and(is_here);
        let sinks = is_stranded && self.field.range.contains(&given.offset);
        let better = self.rebased(given);
        let Some(Displaced { base, offset, flags, .. }) =
            better.or_else(|| (sinks && self.switches.fire(SINK_OFFSET, self.func, self.access)).then_some(given))
        else {
            return;
        };
        let address = Builder::before(self.func, self.access).offset_pointer(base, offset);
        if let Some(sum) = self.func.def(address).filter(|_| address != base) {
            self.func.set_flags(sum, flags);
        }
        self.func.set_input(self.access, position, address);
        self.func.erase_dead_defs(&[pointer]);
    }

    /// The address from a better base. If there is none, its own becomes an anchor.
    fn rebased(&mut self, given: Displaced) -> Option<Displaced> {
        let (base, bits) = (given.base, self.func.ty(given.base).bits());
        self.func.def_with(base, G_PTR_ADD)?;
        let mut sum = self.algebra().sum(base);
        sum.is_in_object &= given.flags.contains(InstFlags::INBOUNDS);
        let family = Family { root: sum.root?, index_bits: None };
        let moved = |base, by: i64, is_in_object: bool| {
            let offset = sign_extend(given.offset.wrapping_add(by) as u64, bits);
            let upwards = if offset >= 0 { InstFlags::NUW } else { InstFlags::empty() };
            let flags = if is_in_object { Displaced::IN_OBJECT | upwards } else { InstFlags::empty() };
            Displaced { base, offset, steps: 1, flags }
        };
        if let Some(twin) = self.state.anchors.twin(self.func, self.place, family, &sum) {
            (twin.value != base).then_some(())?;
            let is_in_object = sum.is_in_object && twin.is_in_object;
            let shared = moved(twin.value, sum.constant.wrapping_sub(twin.constant), is_in_object);
            let fits = self.field.range.contains(&shared.offset) && (is_in_object || !self.field.needs_base_in_object);
            // One addition is no worse than a base that only this access has.
            if fits || shared.offset == given.offset || self.func.has_one_use(base) {
                return self.switches.fire(SHARE_BASE, self.func, self.access).then_some(shared);
            }
        }
        let mut better = None;
        if !self.field.needs_base_in_object {
            better = self.step_address(base, family, &sum).or_else(|| self.split_offset(base));
            sum.is_in_object &= better.is_none();
        }
        let better = better.or_else(|| Some((self.step_index(base, family.root)?, 0)));
        let (anchor, less_by) = better.unwrap_or((base, 0));
        sum.constant = sum.constant.wrapping_sub(less_by);
        self.state.anchors.add(family, &sum, anchor, self.place.block);
        better.map(|_| moved(anchor, less_by, sum.is_in_object))
    }

    fn split_offset(&mut self, base: Reg) -> Option<(Reg, i64)> {
        let (rest, offset) = self.without_offset(base, 0)?;
        let offset = sign_extend(offset as u64, self.func.ty(base).bits());
        let fits = self.field.range.contains(&self.offset.wrapping_add(offset));
        if fits && self.switches.fire(SPLIT_OFFSET, self.func, self.access) {
            self.redefine(base, Displaced { base: rest, offset, steps: 1, flags: InstFlags::empty() });
            return Some((rest, offset));
        }
        self.func.erase_dead_defs(&[rest]);
        None
    }

    /// Gives the `G_PTR_ADD` that defines `pointer` other inputs with the same sum.
    fn redefine(&mut self, pointer: Reg, Displaced { base, offset, flags, .. }: Displaced) {
        let Some(def) = self.func.def(pointer) else { return };
        let (old, ty) = (self.func.input_regs::<2>(def), self.func.ty(pointer).as_scalar());
        let offset = Builder::before(self.func, def).constant(ty, offset);
        self.func.rewrite(def, G_PTR_ADD, &operands![base, offset]);
        self.func.set_flags(def, flags);
        self.func.erase_dead_defs(&old);
    }
}
