//! The pieces that random programs are made of. Each guards its own operands against undefined behaviour.

use gmir::Ty;

use super::generate::Generator;
use super::program::*;
use super::{floats, intrinsics, memory};

pub(super) type Recipe = fn(&mut Generator);

/// The commoner ones are listed more than once.
#[rustfmt::skip]
pub(super) const RECIPES: &[Recipe] = &[
    arithmetic, arithmetic, arithmetic, saturating, shift, shift, funnel, divide, unary, overflow, select, select, cast,
    bit_field, logic_network, logic_network, byte_shuffle, narrow_multiply, promised, clamp, vector, vector, regroup,
    carry_chain, reduction, part, partly_undefined, pointer_arithmetic, shift_pair, boolean_arithmetic,
    memory::transfer, memory::transfer, memory::transfer, memory::atomic, memory::block,
    intrinsics::cross_lane, intrinsics::integer,
    floats::arithmetic, floats::arithmetic, floats::conversion, floats::clamp, floats::mixed_precision, floats::parts,
];

const INT_PREDICATES: &[&str] = &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
impl Generator {
    pub(super) fn binary(&mut self, ty: Ty, opcodes: &[&str]) -> Value {
        let (opcode, inputs) = (self.rng.pick(opcodes), [self.variable(ty), self.operand(ty)]);
        if self.rng.one_in(8) { self.op(opcode, &[inputs[1], inputs[0]]) } else { self.op(opcode, &inputs) }
    }

    pub(super) fn with_constant(&mut self, opcode: &str, value: Value, constant: i128) -> Value {
        let constant = self.constant(self.ty(value), constant);
        self.op(opcode, &[value, constant])
    }

    pub(super) fn intrinsic(&mut self, ty: Ty, name: &str, inputs: &[Value]) -> Value {
        self.emit(ty, "G_INTRINSIC", intrinsic_args(name, inputs))
    }

    /// A boolean, or a vector of `lanes` of them.
    pub(super) fn condition(&mut self, lanes: u32) -> Value {
        let result = Ty::S1.with_lanes(lanes);
        match self.rng.below(8) {
            0 => self.variable(result),
            1 => self.binary(result, &["G_AND", "G_OR", "G_XOR"]),
            _ => {
                let ty = self.some_type().with_lanes(lanes);
                let predicate = format!("intpred({})", self.rng.pick(INT_PREDICATES));
                let args = vec![predicate.into(), self.variable(ty).into(), self.operand(ty).into()];
                self.emit(result, "G_ICMP", args)
            }
        }
    }

    /// A number below `bound` in each lane: a constant, or a masked variable.
    pub(super) fn below(&mut self, ty: Ty, bound: u32) -> Value {
        if self.rng.one_in(2) {
            let round = |rng: &mut gmir_semantics::check::Rng| if rng.one_in(3) { !7 } else { !0 };
            return self.constants(ty, |rng| (rng.below(bound) & round(rng)).into());
        }
        let value = self.variable(ty);
        self.with_constant("G_AND", value, (1 << bound.ilog2()) - 1)
    }

    /// A value that is known to fit `bits` bits.
    pub(super) fn narrowed(&mut self, ty: Ty, bits: u32, signed: bool) -> Value {
        let (value, spare) = (self.variable(ty), i128::from(ty.element_bits() - bits));
        match (signed, self.rng.below(3)) {
            (true, 0) => self.emit(ty, "G_SEXT_INREG", vec![value.into(), bits.to_string().into()]),
            (true, 1) => self.with_constant("G_ASHR", value, spare),
            (false, 0) => self.with_constant("G_AND", value, (1 << bits) - 1),
            (false, 1) => self.with_constant("G_LSHR", value, spare),
            _ => {
                let narrow = self.op_to(ty.with_element(Ty::scalar(bits)), "G_TRUNC", &[value]);
                self.op_to(ty, if signed { "G_SEXT" } else { "G_ZEXT" }, &[narrow])
            }
        }
    }
}

pub(super) fn intrinsic_args(name: &str, inputs: &[Value]) -> Vec<Arg> {
    std::iter::once(format!("intrinsic(@llvm.amdgcn.{name})").into())
        .chain(inputs.iter().map(|&input| input.into()))
        .collect()
}

fn arithmetic(g: &mut Generator) {
    let ty = g.some_type();
    g.binary(ty, &["G_ADD", "G_ADD", "G_SUB", "G_MUL", "G_AND", "G_OR", "G_XOR"]);
}

fn saturating(g: &mut Generator) {
    let ty = g.some_type();
    g.binary(
        ty,
        &[
            "G_UADDSAT",
            "G_SADDSAT",
            "G_USUBSAT",
            "G_SSUBSAT",
            "G_SMIN",
            "G_SMAX",
            "G_UMIN",
            "G_UMAX",
            "G_ABDS",
            "G_ABDU",
        ],
    );
}

fn shift(g: &mut Generator) {
    let ty = g.some_type();
    let inputs = [g.operand(ty), g.below(ty, ty.element_bits())];
    let opcodes: &[&str] = if g.rng.one_in(12) { &["G_USHLSAT", "G_SSHLSAT"] } else { &["G_SHL", "G_LSHR", "G_ASHR"] };
    let opcode = g.rng.pick(opcodes);
    g.op(opcode, &inputs);
}

fn funnel(g: &mut Generator) {
    let ty = g.some_type();
    let (high, amount) = (g.variable(ty), if g.rng.one_in(2) { g.operand(ty) } else { g.below(ty, ty.element_bits()) });
    match g.rng.pick(&["G_ROTL", "G_ROTR", "G_FSHL", "G_FSHR"]) {
        opcode @ ("G_ROTL" | "G_ROTR") => g.op(opcode, &[high, amount]),
        opcode => {
            let low = g.operand(ty);
            g.op(opcode, &[high, low, amount])
        }
    };
}

fn divide(g: &mut Generator) {
    let ty = g.some_type_of(&[3, 8, 13, 16, 16, 24, 32, 32, 32, 33, 48, 64, 64, 65, 128]);
    let (ty, width) = (ty.with_lanes(ty.lanes().min(2)), ty.element_bits());
    let known_bits = g.rng.between(1, width.min(40) - 1);
    let is_signed = g.rng.one_in(2);
    let dividend = if g.rng.one_in(3) { g.narrowed(ty, known_bits, is_signed) } else { g.variable(ty) };
    let divisor = if g.rng.one_in(2) {
        let is_safe = |value: &u64| *value != 0 && *value != gmir::bits::mask(width.min(64));
        g.constants(ty, |rng| Some(rng.edge_integer(width)).filter(is_safe).unwrap_or(3).into())
    } else {
        // Neither 0 nor -1.
        let value = if g.rng.one_in(3) { g.narrowed(ty, known_bits, is_signed) } else { g.variable(ty) };
        let odd = g.with_constant("G_OR", value, 1);
        g.with_constant("G_AND", odd, !2)
    };
    match g.rng.pick(&["G_UDIV", "G_SDIV", "G_UREM", "G_SREM", "G_UDIVREM", "G_SDIVREM"]) {
        both @ ("G_UDIVREM" | "G_SDIVREM") => _ = g.emit_many(&[ty, ty], both, vec![dividend.into(), divisor.into()]),
        opcode => _ = g.op(opcode, &[dividend, divisor]),
    }
}

fn unary(g: &mut Generator) {
    let ty = g.some_type();
    let (value, width) = (g.variable(ty), ty.element_bits());
    match g.rng.below(9) {
        0 if width % 16 == 0 => g.op("G_BSWAP", &[value]),
        1 if width > 1 => {
            let bits = g.rng.between(1, width - 1);
            g.emit(ty, "G_SEXT_INREG", vec![value.into(), bits.to_string().into()])
        }
        2 => {
            let bit = 1 << g.rng.below(width.min(100));
            let (opcode, nonzero) =
                (g.rng.pick(&["G_CTLZ_ZERO_UNDEF", "G_CTTZ_ZERO_UNDEF"]), g.with_constant("G_OR", value, bit));
            g.op(opcode, &[nonzero])
        }
        _ => {
            let opcode = g.rng.pick(&["G_ABS", "G_BITREVERSE", "G_CTLZ", "G_CTTZ", "G_CTPOP", "G_FREEZE"]);
            g.op(opcode, &[value])
        }
    };
}

fn overflow(g: &mut Generator) {
    let ty = g.some_type();
    let args = vec![g.variable(ty).into(), g.operand(ty).into()];
    match g.rng.pick(&[
        "G_UADDO", "G_USUBO", "G_SADDO", "G_SSUBO", "G_UMULO", "G_SMULO", "G_UMULH", "G_SMULH", "G_UCMP", "G_SCMP",
    ]) {
        opcode @ ("G_UMULH" | "G_SMULH") => _ = g.emit(ty, opcode, args),
        opcode @ ("G_UCMP" | "G_SCMP") => _ = g.emit(ty.with_element(Ty::S8), opcode, args),
        opcode => _ = g.emit_many(&[ty, ty.with_element(Ty::S1)], opcode, args),
    }
}

fn select(g: &mut Generator) {
    let ty = g.some_type();
    let lanes = if g.rng.one_in(2) { ty.lanes() } else { 1 };
    let inputs = [g.condition(lanes), g.operand(ty), g.operand(ty)];
    g.op_to(ty, "G_SELECT", &inputs);
}

fn cast(g: &mut Generator) {
    let ty = g.some_type();
    let value = if g.rng.one_in(4) { g.condition(ty.lanes()) } else { g.variable(ty) };
    let other = if g.rng.one_in(2) { g.some_type().element() } else { Ty::scalar(g.rng.pick(&[1, 8, 16, 32, 64])) };
    let resized = g.resize(value, ty.with_element(other));
    if g.rng.one_in(2) {
        g.resize(resized, ty);
    }
}

fn bit_field(g: &mut Generator) {
    let ty = g.some_type_of(&[32, 64]).element();
    let (value, size) = (g.variable(ty), ty.bits());
    if g.rng.one_in(3) {
        let (name, offset, width) = (g.rng.pick(&["ubfe", "sbfe"]), g.operand(Ty::S32), g.operand(Ty::S32));
        g.intrinsic(ty, name, &[value, offset, width]);
        return;
    }
    // The width is in `1..=room`, and the offset leaves that much room.
    let room = if g.rng.one_in(2) { g.rng.pick(&[16, 32, size]) } else { g.rng.between(1, size) };
    let width = if g.rng.one_in(2) {
        g.constant(Ty::S32, room.into())
    } else {
        let less = g.below(Ty::S32, room);
        g.with_constant("G_ADD", less, 1)
    };
    let (opcode, offset) = (g.rng.pick(&["G_UBFX", "G_SBFX"]), g.below(Ty::S32, size - room + 1));
    g.op(opcode, &[value, offset, width]);
}

fn logic_network(g: &mut Generator) {
    let ty = g.some_type();
    let mut nodes = Vec::from_iter((0..g.rng.between(2, 5)).map(|_| g.operand(ty)));
    for _ in 0..g.rng.between(2, 8) {
        let inputs = [g.rng.pick(&nodes[nodes.len() - 2..]), g.rng.pick(&nodes)];
        nodes.push(match g.rng.pick(&["G_AND", "G_OR", "G_XOR", "not"]) {
            "not" => g.with_constant("G_XOR", inputs[0], -1),
            opcode => g.op(opcode, &inputs),
        });
    }
}

fn byte_shuffle(g: &mut Generator) {
    let ty = if g.rng.one_in(4) { g.some_type_of(&[16, 64]).element() } else { Ty::S32 };
    let sources = [0, 1].map(|_| {
        let source_ty = if g.rng.one_in(3) { Ty::scalar(g.rng.pick(&[8, 16, 64])) } else { ty };
        let source = g.variable(source_ty);
        g.resize(source, ty)
    });
    let (mut whole, mut place) = (None, 0);
    while place < ty.bytes() {
        let length = g.rng.between(1, 2).min(ty.bytes() - place);
        let (source, from) = (g.rng.pick(&sources), g.rng.below(ty.bytes()));
        let opcode = g.rng.pick(&["G_LSHR", "G_LSHR", "G_ASHR", "G_ROTR", "G_SHL"]);
        let moved = g.with_constant(opcode, source, (8 * from).into());
        let field = g.with_constant("G_AND", moved, (1 << (8 * length)) - 1);
        let piece = g.with_constant("G_SHL", field, (8 * place).into());
        let join = g.rng.pick(&["G_OR", "G_OR", "disjoint G_OR", "G_ADD", "G_XOR"]);
        whole = Some(whole.map_or(piece, |whole| g.op(join, &[whole, piece])));
        place += length + u32::from(g.rng.one_in(6));
    }
}

fn narrow_multiply(g: &mut Generator) {
    let (ty, signed) = (g.some_type_of(&[32, 64]), g.rng.one_in(2));
    let factors = [0, 1].map(|_| {
        let (bits, signed) = (g.rng.pick(&[8, 16, 23, 24, 24, 24, 25, 31]), signed != g.rng.one_in(8));
        g.narrowed(ty, bits, signed)
    });
    let opcode = g.rng.pick(&["G_MUL", "G_MUL", "G_MUL", "G_UMULH", "G_SMULH"]);
    let product = g.op(opcode, &factors);
    if g.rng.one_in(2) {
        let addend = g.operand(ty);
        g.op("G_ADD", &[product, addend]);
    }
}

/// Arithmetic whose no-wrap or exactness flags are true.
fn promised(g: &mut Generator) {
    let ty = g.some_type_of(&[8, 12, 16, 32, 40, 64]);
    let (half, signed) = (ty.element_bits() / 2, g.rng.one_in(2));
    let inputs = [g.narrowed(ty, half, signed), g.narrowed(ty, half, signed)];
    let flag = if signed { "nsw" } else { "nuw" };
    if g.rng.one_in(3) {
        let amount = g.rng.between(1, half);
        let shifted = g.with_constant(&format!("{flag} G_SHL"), inputs[0], amount.into());
        let (opcode, back) = (g.rng.pick(&["exact G_LSHR", "exact G_ASHR"]), g.rng.between(0, amount));
        g.with_constant(opcode, shifted, back.into());
    } else {
        let opcode = g.rng.pick(&["G_ADD", "G_MUL"]);
        g.op(&format!("{flag} {opcode}"), &inputs);
    }
}

fn clamp(g: &mut Generator) {
    let ty = g.some_type();
    let mut opcodes = g.rng.pick(&[["G_SMIN", "G_SMAX"], ["G_UMIN", "G_UMAX"], ["G_SMIN", "G_UMAX"], ["G_SMAX"; 2]]);
    opcodes.rotate_left(g.rng.below(2) as usize);
    let start = g.variable(ty);
    opcodes.into_iter().fold(start, |value, opcode| {
        let bound = if g.rng.one_in(4) { g.variable(ty) } else { g.random_constant(ty) };
        g.op(opcode, &[value, bound])
    });
}

fn vector(g: &mut Generator) {
    let ty = g.some_type();
    let ty = if ty.is_vector() { ty } else { Ty::scalar(ty.bits().min(128)).with_lanes(g.rng.between(2, 4)) };
    let (lanes, element) = (ty.lanes(), ty.element());
    match g.rng.below(5) {
        0 => g.by_lanes(ty, false, |g| g.operand(element)),
        1 => {
            let inputs = [g.variable(ty), g.below(Ty::S32, lanes)];
            g.op_to(element, "G_EXTRACT_VECTOR_ELT", &inputs)
        }
        2 => {
            let inputs = [g.operand(ty), g.operand(element), g.below(Ty::S32, lanes)];
            g.op("G_INSERT_VECTOR_ELT", &inputs)
        }
        3 if ty.bits() <= 256 => {
            let inputs = [g.variable(ty), g.operand(ty)];
            g.op_to(ty.with_lanes(2 * lanes), "G_CONCAT_VECTORS", &inputs)
        }
        _ => {
            let count = if g.rng.one_in(2) { lanes } else { g.rng.between(2, 6) };
            let mask = Vec::from_iter((0..count).map(|_| g.rng.below(2 * lanes).to_string())).join(", ");
            let args = vec![g.variable(ty).into(), g.operand(ty).into(), format!("shufflemask({mask})").into()];
            g.emit(ty.with_lanes(count), "G_SHUFFLE_VECTOR", args)
        }
    };
}

/// The same bits in other pieces.
fn regroup(g: &mut Generator) {
    let ty = g.some_type();
    let value = g.variable(ty);
    let width = g.rng.pick(&[1, 8, 8, 16, 16, 32, 32, 64]);
    let other = match ty.bits() / width {
        lanes @ 2..=32 if ty.bits().is_multiple_of(width) => Ty::scalar(width).with_lanes(lanes),
        _ => ty.as_scalar(),
    };
    if other != ty {
        let regrouped = g.op_to(other, "G_BITCAST", &[value]);
        if g.rng.one_in(2) {
            let (opcode, operand) = (g.rng.pick(&["G_ADD", "G_XOR", "G_UMAX"]), g.operand(other));
            let changed = g.op(opcode, &[regrouped, operand]);
            g.op_to(ty, "G_BITCAST", &[changed]);
        }
    }
}

fn carry_chain(g: &mut Generator) {
    let ty = g.some_type().element();
    let mut carry = g.condition(1);
    for _ in 0..g.rng.between(1, 2) {
        let opcode = g.rng.pick(&["G_UADDE", "G_UADDE", "G_USUBE", "G_USUBE", "G_SADDE", "G_SSUBE"]);
        let args = vec![g.variable(ty).into(), g.operand(ty).into(), carry.into()];
        carry = g.emit_many(&[ty, Ty::S1], opcode, args)[1];
    }
}

fn reduction(g: &mut Generator) {
    let element = Ty::scalar(g.some_type().element_bits().min(64));
    let lanes = g.rng.pick(&[2, 3, 4, 5, 8]);
    let value = g.variable(element.with_lanes(lanes));
    let name = g.rng.pick(&["ADD", "MUL", "AND", "OR", "XOR", "SMAX", "SMIN", "UMAX", "UMIN"]);
    g.op_to(element, &format!("G_VECREDUCE_{name}"), &[value]);
}

/// Some bits of a scalar, taken out or put in.
fn part(g: &mut Generator) {
    let ty = g.some_type().element();
    let (whole, grain) = (g.variable(ty), g.rng.pick(&[1, 8, 16, 32]));
    let count = ty.bits() / grain;
    if count < 2 {
        return;
    }
    let width = grain * g.rng.between(1, count - 1);
    let (piece, offset) = (Ty::scalar(width), (grain * g.rng.between(0, (ty.bits() - width) / grain)).to_string());
    match g.rng.below(3) {
        0 => _ = g.emit(piece, "G_EXTRACT", vec![whole.into(), offset.into()]),
        1 if ty.bits().is_multiple_of(width) && ty.bits() / width <= 8 => {
            let mut pieces =
                g.emit_many(&vec![piece; (ty.bits() / width) as usize], "G_UNMERGE_VALUES", vec![whole.into()]);
            pieces.rotate_left(1);
            pieces[0] = g.operand(piece);
            g.op_to(ty, "G_MERGE_VALUES", &pieces);
        }
        _ => {
            let args = vec![whole.into(), g.operand(piece).into(), offset.into()];
            g.emit(ty, "G_INSERT", args);
        }
    }
}

/// The widest integer that the simulator holds.
const WIDEST: u32 = 1024;

/// Undefined bits that pass through an operation, and are then cut or masked off.
fn partly_undefined(g: &mut Generator) {
    let ty = g.some_type();
    let (value, bits) = (g.variable(ty), ty.element_bits());
    let wider = if bits < 32 { g.rng.pick(&[32, 64]) } else { bits + g.rng.pick(&[16, 32]) };
    if wider > WIDEST {
        return;
    }
    let wide = ty.with_element(Ty::scalar(wider));
    let (opcode, other) = (g.rng.pick(&["G_ADD", "G_SUB", "G_MUL", "G_AND", "G_OR", "G_XOR"]), g.operand(wide));
    let mixed = g.hidden(|g| {
        let extended = g.op_to(wide, "G_ANYEXT", &[value]);
        g.op(opcode, &[extended, other])
    });
    match g.rng.below(4) {
        0 if bits < 100 => g.with_constant("G_AND", mixed, (1 << bits) - 1),
        1 => g.emit(wide, "G_SEXT_INREG", vec![mixed.into(), bits.to_string().into()]),
        2 => g.with_constant("G_SHL", mixed, (wide.element_bits() - bits).into()),
        _ => g.op_to(ty, "G_TRUNC", &[mixed]),
    };
}

fn pointer_arithmetic(g: &mut Generator) {
    let pointer = g.rng.pick(&[Space::Flat, Space::Global, Space::Local, Space::Private]).pointer();
    let (ty, start) = (pointer.as_scalar(), g.variable(pointer.as_scalar()));
    let inputs = [g.operand(ty), g.operand(ty)];
    let (end, end_ty) = g.hidden(|g| {
        let start = g.op_to(pointer, "G_INTTOPTR", &[start]);
        let end = inputs.into_iter().fold(start, |address, input| {
            let opcode = g.rng.pick(&["G_PTR_ADD", "G_PTR_ADD", "G_PTRMASK"]);
            g.op(opcode, &[address, input])
        });
        let other = if pointer.bits() == 32 { Space::Flat.pointer() } else { Space::Local.pointer() };
        match pointer == Space::Global.pointer() || g.rng.one_in(2) {
            true => (end, ty),
            false => (g.op_to(other, "G_ADDRSPACE_CAST", &[end]), other.as_scalar()),
        }
    });
    g.op_to(end_ty, "G_PTRTOINT", &[end]);
}

/// Shifts and masks in a row, as the combiners look for them.
fn shift_pair(g: &mut Generator) {
    let ty = g.some_type_of(&[16, 32, 32, 64]);
    let (mut value, bits) = (g.variable(ty), ty.element_bits());
    for _ in 0..g.rng.between(2, 4) {
        let amount =
            if g.rng.one_in(2) { g.rng.below(bits) } else { g.rng.pick(&[1, 8, 16, 24, 31, 32, 48, 63]) % bits };
        value = match g.rng.pick(&["G_SHL", "G_LSHR", "G_ASHR", "G_AND", "G_AND", "G_OR", "G_ADD", "G_MUL", "G_XOR"]) {
            opcode @ ("G_SHL" | "G_LSHR" | "G_ASHR") => g.with_constant(opcode, value, amount.into()),
            opcode => {
                let run = ((1 << amount) - i128::from(g.rng.below(2))) << g.rng.pick(&[0, 0, 0, 8, 16]);
                let constant = if g.rng.one_in(4) { !run } else { run };
                g.with_constant(opcode, value, constant)
            }
        };
    }
}

/// Booleans as numbers and numbers as booleans.
fn boolean_arithmetic(g: &mut Generator) {
    let ty = g.some_type_of(&[8, 16, 32, 32, 64]);
    let condition = g.condition(ty.lanes());
    let number = if g.rng.one_in(2) {
        g.resize(condition, ty)
    } else {
        let arms = [(); 2].map(|()| g.constants(ty, |rng| rng.pick(&[0, 0, 1, -1, 2, 3])));
        g.op_to(ty, "G_SELECT", &[condition, arms[0], arms[1]])
    };
    let (opcode, other) = (g.rng.pick(&["G_ADD", "G_SUB", "G_AND", "G_XOR", "G_MUL", "G_ICMP"]), g.variable(ty));
    if opcode == "G_ICMP" {
        let (predicate, bound) = (g.rng.pick(INT_PREDICATES), g.constants(ty, |rng| rng.pick(&[0, 1, -1])));
        g.emit(g.ty(condition), opcode, vec![format!("intpred({predicate})").into(), number.into(), bound.into()]);
    } else {
        g.op(opcode, &[other, number]);
    }
}
