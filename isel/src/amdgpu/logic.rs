//! `and`, `or` and `xor`. Before the sweep, each network of them is covered with the functions of up to three inputs
//! that the GPU has; the rules then emit the function that was chosen for their root.

use gmir::idioms::{Cut, TruthTable};

use super::prelude::*;

pub const RULES: Rules = rules! {
    "shl-or" G_OR(G_SHL(a, b), c) if FitsBus => V32: V_LSHL_OR_B32_e64(a, AMOUNT(b), c);
    "logic-identity" G_AND | G_OR | G_XOR => WORD | PAIR | MASK: by(identity);
    "logic-gate" G_AND | G_OR | G_XOR => WORD | SPAIR | MASK: by(gate);
    "bitop3" G_AND | G_OR | G_XOR if Has(Bitop3) => VWORD: by(bitop3);
    "and" G_AND(a, b) => SWORD | MASK32: S_AND_B32, SPAIR | MASK64: S_AND_B64, V16: V_AND_B16_t16_e64, VWORD: V_AND_B32_e64;
    "or" G_OR(a, b) => SWORD | MASK32: S_OR_B32, SPAIR | MASK64: S_OR_B64, V16: V_OR_B16_t16_e64, VWORD: V_OR_B32_e64;
    "xor" G_XOR(a, b) => SWORD | MASK32: S_XOR_B32, SPAIR | MASK64: S_XOR_B64, V16: V_XOR_B16_t16_e64, VWORD: V_XOR_B32_e64;
    "logic-by-halves" G_AND | G_OR | G_XOR(a, b) => VPAIR: by(by_halves);
    "bitop3-intrinsic" BITOP3(a, b, c, d) => VWORD: V_BITOP3_B32_e64;
};

const A: TruthTable = TruthTable::A;
const B: TruthTable = TruthTable::B;
const C: TruthTable = TruthTable::C;

/// An instruction and the function that it computes.
#[derive(Clone, Copy)]
struct Gate {
    opcode: Opcode,
    table: u8,
    inputs: usize,
}

const fn gate_of(opcode: Opcode, inputs: usize, table: u8) -> Gate {
    Gate { opcode, table, inputs }
}

const fn scalar_gates([not, and, or, xor, nand, nor, xnor, and_not, or_not]: [Opcode; 9]) -> Gates {
    Gates::new(&[
        gate_of(not, 1, !A.0),
        gate_of(and, 2, A.0 & B.0),
        gate_of(or, 2, A.0 | B.0),
        gate_of(xor, 2, A.0 ^ B.0),
        gate_of(nand, 2, !(A.0 & B.0)),
        gate_of(nor, 2, !(A.0 | B.0)),
        gate_of(xnor, 2, !(A.0 ^ B.0)),
        gate_of(and_not, 2, A.0 & !B.0),
        gate_of(or_not, 2, A.0 | !B.0),
    ])
}

static SCALAR_32: Gates = scalar_gates([
    S_NOT_B32,
    S_AND_B32,
    S_OR_B32,
    S_XOR_B32,
    S_NAND_B32,
    S_NOR_B32,
    S_XNOR_B32,
    S_ANDN2_B32,
    S_ORN2_B32,
]);
static SCALAR_64: Gates = scalar_gates([
    S_NOT_B64,
    S_AND_B64,
    S_OR_B64,
    S_XOR_B64,
    S_NAND_B64,
    S_NOR_B64,
    S_XNOR_B64,
    S_ANDN2_B64,
    S_ORN2_B64,
]);
static VECTOR_16: Gates = Gates::new(&[
    gate_of(V_NOT_B16_t16_e64, 1, !A.0),
    gate_of(V_AND_B16_t16_e64, 2, A.0 & B.0),
    gate_of(V_OR_B16_t16_e64, 2, A.0 | B.0),
    gate_of(V_XOR_B16_t16_e64, 2, A.0 ^ B.0),
]);
static VECTOR_32: Gates = Gates::new(&[
    gate_of(V_NOT_B32_e64, 1, !A.0),
    gate_of(V_AND_B32_e64, 2, A.0 & B.0),
    gate_of(V_OR_B32_e64, 2, A.0 | B.0),
    gate_of(V_XOR_B32_e64, 2, A.0 ^ B.0),
    gate_of(V_XNOR_B32_e64, 2, !(A.0 ^ B.0)),
    gate_of(V_BFI_B32_e64, 3, A.0 & B.0 | !A.0 & C.0),
    gate_of(V_AND_OR_B32_e64, 3, A.0 & B.0 | C.0),
    gate_of(V_OR3_B32_e64, 3, A.0 | B.0 | C.0),
    gate_of(V_XOR3_B32_e64, 3, A.0 ^ B.0 ^ C.0),
]);

/// What the input of a gate can be wired to: the three leaves of a cut, and two constants.
const WIRES: [TruthTable; 5] = [A, B, C, TruthTable::FALSE, TruthTable::TRUE];

/// A gate, and the index in [`WIRES`] for each of its inputs.
#[derive(Clone, Copy)]
struct Wiring {
    gate: Gate,
    wires: [u8; 3],
}

/// For each truth table, the first gate that can be wired to compute it.
struct Gates([Option<Wiring>; 256]);

impl Gates {
    const fn new(mut gates: &[Gate]) -> Gates {
        let mut by_table = [None; 256];
        while let &[gate, ref others @ ..] = gates {
            // Counting down, leaves are tried only after constants, so that no unused input reads a missing leaf.
            let mut choice = WIRES.len().pow(3);
            while choice > 0 {
                choice -= 1;
                let wires = [choice % 5, choice / 5 % 5, choice / 25];
                let table = TruthTable(gate.table).compose([WIRES[wires[0]], WIRES[wires[1]], WIRES[wires[2]]]);
                if by_table[table.0 as usize].is_none() {
                    by_table[table.0 as usize] =
                        Some(Wiring { gate, wires: [wires[0] as u8, wires[1] as u8, wires[2] as u8] });
                }
            }
            gates = others;
        }
        Gates(by_table)
    }
}

fn wiring(target: &Subtarget, shape: Shapes, cut: &Cut) -> Option<Wiring> {
    let gates = match shape {
        _ if shape.intersects(SWORD.union(MASK32)) => &SCALAR_32,
        _ if shape.intersects(SPAIR.union(MASK64)) => &SCALAR_64,
        _ if shape.intersects(V16) && target.has(RealTrue16) => &VECTOR_16,
        _ if shape.intersects(VWORD) => &VECTOR_32,
        _ => return None,
    };
    gates.0[cut.table.0 as usize].filter(|wiring| Machine::has(target, wiring.gate.opcode))
}

fn is_identity(cut: &Cut) -> bool {
    cut.leaves().is_empty() || cut.table == A
}

/// Chooses the cuts.
pub fn map_networks(cx: &mut Cx) {
    let (func, target) = (&*cx.func, cx.target);
    cx.scratch.logic.map(func, |inst, cut| {
        let shape = target.shape(func, func.result(inst, 0));
        if is_identity(cut) {
            return Some(0.0);
        }
        let wiring = wiring(target, shape, cut);
        if !shape.intersects(VECTOR) {
            return wiring.map(|_| 1.0);
        }
        (wiring.is_some() || target.has(Bitop3) && shape.intersects(VWORD)).then_some(())?;
        let is_short = wiring.is_some_and(|wiring| wiring.gate.inputs < 3);
        Some(1.0 + extra_moves(func, target, cut, is_short))
    });
}

/// What it costs to bring scalars and constants to a vector instruction. A move is often shared, so it counts for less.
fn extra_moves(func: &Function, target: &Subtarget, cut: &Cut, is_short: bool) -> f32 {
    let (mut on_bus, mut literals) = (0, 0);
    for &leaf in cut.leaves() {
        match func.constant(leaf) {
            Some(value) if inline::is_b32(value) => {}
            Some(_) => (on_bus, literals) = (on_bus + 1, literals + 1),
            None => on_bus += u32::from(func.bank(leaf) == Some(bank::SGPR)),
        }
    }
    let scalar_moves = u32::saturating_sub(literals, u32::from(is_short || target.has(Vop3Literal)));
    let vector_moves = on_bus.saturating_sub(target.constant_bus_limit(V_BFI_B32_e64));
    0.25 * scalar_moves as f32 + 0.9 * vector_moves as f32 + if is_short { 0.0 } else { 0.01 }
}

impl Cx<'_> {
    /// What a wire carries.
    fn wire(&mut self, cut: &Cut, wire: u8) -> Arg {
        match cut.leaves().get(wire as usize) {
            // The leaves are seen through copies, of which one may have made the mask.
            Some(&leaf) if self.is(self.result(), MASK) && !self.is(leaf, MASK) => {
                let mask = self.new_mask();
                self.spread_bit_0(mask, leaf);
                mask.into()
            }
            Some(&leaf) => leaf.into(),
            None => Arg::from(-i64::from(WIRES[wire as usize] == TruthTable::TRUE)),
        }
    }
}

fn identity(cx: &mut Cx, _: Inst) -> Selected {
    let result = cx.result();
    let cut = cx
        .scratch
        .logic
        .chosen(result)
        .filter(is_identity)
        .needs("a network of logic that comes to a constant or to one of its inputs")?;
    match cx.wire(&cut, 0).operand.reg() {
        Some(leaf) => cx.copy_part(result, leaf, 0),
        None => cx.move_constant(result, -i64::from(cut.table == TruthTable::TRUE)),
    }
    Some(())
}

/// A cut of the instruction's own two inputs is left to the plain rules.
fn gate(cx: &mut Cx, _: Inst) -> Selected {
    let cut = cx
        .scratch
        .logic
        .chosen(cx.result())
        .filter(|cut| cut.size > 1 || cut.leaves().len() == 1)
        .needs("several gates that the mapper has chosen to cover together")?;
    let Wiring { gate, wires } =
        wiring(cx.target, cx.shape(cx.result()), &cut).needs("an instruction of this unit with that truth table")?;
    let inputs: SmallVec<[Arg; 3]> = wires[..gate.inputs].iter().map(|&wire| cx.wire(&cut, wire)).collect();
    cx.select_as(gate.opcode, &inputs)
}

fn bitop3(cx: &mut Cx, _: Inst) -> Selected {
    let cut = cx
        .scratch
        .logic
        .chosen(cx.result())
        .filter(|cut| cut.size > 1)
        .needs("several gates that the mapper has chosen to cover together")?;
    let [a, b, c] = [0, 1, 2].map(|wire| cx.wire(&cut, wire));
    cx.select_as(V_BITOP3_B32_e64, &args![a, b, c, i64::from(cut.table.0)])
}

fn by_halves(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode = match cx.func.opcode(inst) {
        G_AND => V_AND_B32_e64,
        G_OR => V_OR_B32_e64,
        _ => V_XOR_B32_e64,
    };
    let halves = [0, 1].map(|index| {
        let words = cx.bound_regs::<2>().map(|input| cx.word(input, index));
        cx.compute(opcode, &words)
    });
    cx.sequence(cx.result(), &halves);
    Some(())
}
