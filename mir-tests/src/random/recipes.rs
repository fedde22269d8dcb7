//! The pieces that random programs are made of. Each guards its own operands against undefined behaviour.

use gmir::{FloatFormat, Ty};

use super::generate::Generator;
use super::program::*;

pub(super) type Recipe = fn(&mut Generator);

/// The commoner ones are listed more than once.
pub(super) const RECIPES: &[Recipe] = &[
    arithmetic,
    arithmetic,
    arithmetic,
    saturating,
    shift,
    shift,
    funnel,
    divide,
    unary,
    overflow,
    select,
    select,
    cast,
    bit_field,
    logic_network,
    logic_network,
    byte_shuffle,
    narrow_multiply,
    promised,
    clamp,
    vector,
    vector,
    regroup,
    memory,
    memory,
    atomic,
    cross_lane,
    float_arithmetic,
    float_arithmetic,
    float_conversion,
];

const FLOAT_WIDTHS: &[u32] = &[16, 32, 32, 64];
const INT_PREDICATES: &[&str] = &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: &[&str] =
    &["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];

impl Generator {
    fn binary(&mut self, ty: Ty, opcodes: &[&str]) -> Value {
        let (opcode, inputs) = (self.rng.pick(opcodes), [self.variable(ty), self.operand(ty)]);
        if self.rng.one_in(8) { self.op(opcode, &[inputs[1], inputs[0]]) } else { self.op(opcode, &inputs) }
    }

    fn with_constant(&mut self, opcode: &str, value: Value, constant: i128) -> Value {
        let constant = self.constant(self.ty(value), constant);
        self.op(opcode, &[value, constant])
    }

    fn intrinsic(&mut self, ty: Ty, name: &str, inputs: &[Value]) -> Value {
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
    fn below(&mut self, ty: Ty, bound: u32) -> Value {
        if self.rng.one_in(2) {
            let round = |rng: &mut gmir_semantics::check::Rng| if rng.one_in(3) { !7 } else { !0 };
            return self.constants(ty, |rng| (rng.below(bound) & round(rng)).into());
        }
        let value = self.variable(ty);
        self.with_constant("G_AND", value, (1 << bound.ilog2()) - 1)
    }

    /// A value that is known to fit `bits` bits.
    fn narrowed(&mut self, ty: Ty, bits: u32, signed: bool) -> Value {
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

    /// A float operand, at times with what could become a source modifier.
    fn float(&mut self, ty: Ty) -> Value {
        if self.rng.one_in(5) {
            return self.by_lanes(ty, true, |this| this.float_constant(ty.element()));
        }
        let mut value = self.variable(ty);
        for opcode in ["G_FABS", "G_FNEG"] {
            if self.rng.one_in(5) {
                value = self.op(opcode, &[value]);
            }
        }
        value
    }

    fn float_constant(&mut self, ty: Ty) -> Value {
        let value = self.rng.pick(&[0.0, -0.0, 0.5, 1.0, 1.0, -1.0, 2.0, -4.0, 0.375, 3.0, 1024.0, f64::INFINITY]);
        let text = match ty.bits() {
            16 => format!("half 0xH{:04X}", FloatFormat::Half.encode(value)),
            32 => format!("float 0x{:016X}", value.to_bits()),
            _ => format!("double 0x{:016X}", value.to_bits()),
        };
        self.emit(ty, "G_FCONSTANT", vec![text.into()])
    }

    /// A place for a value of type `ty`, with some alignment that is true of it.
    fn access(&mut self, spaces: &[Space], ty: Ty, least_align: u32) -> Access {
        let align = (1 << self.rng.below(5)).max(least_align);
        let index = (ty.bytes() <= 64 && self.rng.one_in(4)).then(|| self.variable(Ty::S32));
        let room = Space::WINDOW_BYTES - ty.bytes() - if index.is_some() { 0x30 } else { 0 };
        Access { space: self.rng.pick(spaces), ty, offset: self.rng.between(0, room) / align * align, index, align }
    }
}

fn intrinsic_args(name: &str, inputs: &[Value]) -> Vec<Arg> {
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
    g.binary(ty, &["G_UADDSAT", "G_SADDSAT", "G_USUBSAT", "G_SSUBSAT", "G_SMIN", "G_SMAX", "G_UMIN", "G_UMAX"]);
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
    let ty = g.some_type_of(&[3, 8, 13, 16, 24, 32, 32, 33, 48, 64]);
    let (ty, width) = (ty.with_lanes(ty.lanes().min(2)), ty.element_bits());
    let dividend = g.variable(ty);
    let divisor = if g.rng.one_in(2) {
        let is_safe = |value: &u64| *value != 0 && *value != gmir::bits::mask(width);
        g.constants(ty, |rng| Some(rng.edge_integer(width)).filter(is_safe).unwrap_or(3).into())
    } else {
        // Neither 0 nor -1.
        let value = g.variable(ty);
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
        lanes @ 2..=32 if ty.bits() % width == 0 => Ty::scalar(width).with_lanes(lanes),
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

fn memory(g: &mut Generator) {
    const WRITABLE: &[Space] = &[Space::Global, Space::Global, Space::Flat, Space::Local, Space::Private];
    let ty = g.some_type();
    // The bits that pad a value to whole bytes are unspecified, so there are none.
    let ty = ty.with_element(Ty::scalar(ty.element_bits().next_multiple_of(8)));
    if g.rng.one_in(2) {
        let (data, access) = (g.operand(ty), g.access(WRITABLE, ty, 1));
        return g.push(Stmt::Memory { result: None, opcode: "G_STORE", data: Some(data), access });
    }
    let spaces = if g.rng.one_in(3) { &[Space::Table] } else { WRITABLE };
    let (opcode, stored) = match g.rng.pick(&["G_LOAD", "G_LOAD", "G_ZEXTLOAD", "G_SEXTLOAD"]) {
        opcode if opcode != "G_LOAD" && ty.is_scalar() && ty.bits() > 16 => (opcode, g.rng.pick(&[Ty::S8, Ty::S16])),
        _ => ("G_LOAD", ty),
    };
    let access = g.access(spaces, stored, 1);
    let uniform = access.space == Space::Table && access.index.is_none_or(|index| g.is_uniform(index));
    let result = Some(g.new_value(ty, uniform));
    g.push(Stmt::Memory { result, opcode, data: None, access });
}

fn atomic(g: &mut Generator) {
    const OPCODES: &[&str] = &[
        "G_ATOMICRMW_XCHG",
        "G_ATOMICRMW_ADD",
        "G_ATOMICRMW_SUB",
        "G_ATOMICRMW_AND",
        "G_ATOMICRMW_OR",
        "G_ATOMICRMW_XOR",
        "G_ATOMICRMW_MAX",
        "G_ATOMICRMW_MIN",
        "G_ATOMICRMW_UMAX",
        "G_ATOMICRMW_UMIN",
        "G_ATOMICRMW_UINC_WRAP",
        "G_ATOMICRMW_UDEC_WRAP",
    ];
    let ty = g.some_type_of(&[32, 64]).element();
    let (data, access) = (g.operand(ty), g.access(&[Space::Global, Space::Flat, Space::Local], ty, ty.bytes()));
    let (opcode, result) = (g.rng.pick(OPCODES), Some(g.new_value(ty, false)));
    g.push(Stmt::Memory { result, opcode, data: Some(data), access });
}

fn cross_lane(g: &mut Generator) {
    let (name, input, ty) = match g.rng.one_in(2) {
        true => ("ballot", g.condition(1), Ty::scalar(g.wave_size)),
        false => ("readfirstlane", g.variable(Ty::S32), Ty::S32),
    };
    let results = vec![g.new_value(ty, true)];
    g.push(Stmt::Pure { results, opcode: "G_INTRINSIC_CONVERGENT".into(), args: intrinsic_args(name, &[input]) });
}

fn float_arithmetic(g: &mut Generator) {
    const BY_ARITY: [&[&str]; 3] = [
        &[
            "G_FNEG",
            "G_FABS",
            "G_FFLOOR",
            "G_FCEIL",
            "G_FRINT",
            "G_INTRINSIC_TRUNC",
            "G_INTRINSIC_ROUND",
            "G_FSQRT",
            "G_FCANONICALIZE",
        ],
        &[
            "G_FADD",
            "G_FADD",
            "G_FSUB",
            "G_FMUL",
            "G_FMUL",
            "G_FDIV",
            "G_FMINNUM",
            "G_FMAXNUM",
            "G_FMINIMUM",
            "G_FMAXIMUM",
            "G_FCOPYSIGN",
        ],
        &["G_FMA"],
    ];
    let (ty, arity) = (g.some_type_of(FLOAT_WIDTHS), g.rng.pick(&[1, 2, 2, 2, 3]));
    let inputs = Vec::from_iter((0..arity).map(|_| g.float(ty)));
    let opcode = g.rng.pick(BY_ARITY[arity - 1]);
    g.op(opcode, &inputs);
}

fn float_conversion(g: &mut Generator) {
    let ty = g.some_type_of(FLOAT_WIDTHS);
    let (boolean, integer) =
        (ty.with_element(Ty::S1), ty.with_element(Ty::scalar(g.rng.pick(&[8, 16, 32, 32, 40, 64]))));
    let value = g.float(ty);
    match g.rng.below(6) {
        0 => {
            let predicate = format!("floatpred({})", g.rng.pick(FLOAT_PREDICATES));
            let other = g.float(ty);
            let holds = g.emit(boolean, "G_FCMP", vec![predicate.into(), value.into(), other.into()]);
            g.op_to(ty, "G_SELECT", &[holds, value, other])
        }
        1 => {
            let classes = g.rng.between(1, 1022);
            g.emit(boolean, "G_IS_FPCLASS", vec![value.into(), classes.to_string().into()])
        }
        2 => {
            let (opcode, source) = (g.rng.pick(&["G_SITOFP", "G_UITOFP"]), g.variable(integer));
            g.op_to(ty, opcode, &[source])
        }
        3 => {
            let opcode = g.rng.pick(&["G_FPTOSI_SAT", "G_FPTOUI_SAT"]);
            g.op_to(integer, opcode, &[value])
        }
        4 => {
            let exponent = g.operand(ty.with_element(Ty::S32));
            g.op("G_FLDEXP", &[value, exponent])
        }
        _ => {
            let others = Vec::from_iter([16, 32, 64].into_iter().filter(|&width| width != ty.element_bits()));
            let width = g.rng.pick(&others);
            g.op_to(
                ty.with_element(Ty::scalar(width)),
                if width > ty.element_bits() { "G_FPEXT" } else { "G_FPTRUNC" },
                &[value],
            )
        }
    };
}
