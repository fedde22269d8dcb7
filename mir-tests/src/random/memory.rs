//! Recipes for loads, stores and atomics.

use gmir::Ty;

use super::generate::Generator;
use super::program::*;

const WRITABLE: &[Space] = &[Space::Global, Space::Global, Space::Flat, Space::Local, Space::Private];

/// Distances around those at which an offset stops fitting an instruction.
#[rustfmt::skip]
const DETOURS: &[i64] = &[
    16, 1008, 1024, 2032, 2048, 4080, 4096, 8192, 0xfff0, 0x1_0000, 0xf_fff0, 0x10_0000, 0x7fff_fff0, 0xffff_fff0, 0x1_0000_0000,
];

impl Generator {
    /// A place for a value of type `ty`, with some alignment that is true of it.
    fn access(&mut self, spaces: &[Space], ty: Ty, least_align: u32) -> Access {
        let align = (1 << self.rng.below(5)).max(least_align);
        let index = (ty.bytes() <= 64 && self.rng.one_in(3)).then(|| self.variable(Ty::S32));
        let room = Space::WINDOW_BYTES - ty.bytes() - if index.is_some() { 0x30 } else { 0 };
        let detour = if self.rng.one_in(3) { self.rng.pick(DETOURS) * self.rng.pick(&[1, -1]) } else { 0 };
        let (space, offset) = (self.rng.pick(spaces), self.rng.between(0, room) / align * align);
        Access { space, ty, offset, index, align, detour }
    }
}

pub(super) fn transfer(g: &mut Generator) {
    let ty = g.some_type();
    // The bits that pad a value to whole bytes are unspecified, so there are none.
    let ty = ty.with_element(Ty::scalar(ty.element_bits().next_multiple_of(8)));
    let narrower = (ty.is_scalar() && ty.bits() > 8 && g.rng.one_in(2)).then(|| {
        let bytes = if g.rng.one_in(4) { g.rng.between(1, ty.bytes() - 1) } else { g.rng.pick(&[1, 2, 4]) };
        Ty::scalar(8 * bytes.min(ty.bytes() - 1))
    });
    if g.rng.one_in(2) {
        let (data, access) = (g.operand(ty), g.access(WRITABLE, narrower.unwrap_or(ty), 1));
        return g.push(Stmt::Memory { result: None, opcode: "G_STORE", data: vec![data], access });
    }
    let spaces = if g.rng.one_in(3) { &[Space::Table] } else { WRITABLE };
    let opcode = if narrower.is_some() { g.rng.pick(&["G_ZEXTLOAD", "G_SEXTLOAD"]) } else { "G_LOAD" };
    let access = g.access(spaces, narrower.unwrap_or(ty), 1);
    let uniform = access.space == Space::Table && access.index.is_none_or(|index| g.is_uniform(index));
    let result = Some(g.new_value(ty, uniform));
    g.push(Stmt::Memory { result, opcode, data: Vec::new(), access });
}

pub(super) fn atomic(g: &mut Generator) {
    #[rustfmt::skip]
    const OPCODES: &[&str] = &[
        "G_ATOMICRMW_XCHG", "G_ATOMICRMW_ADD", "G_ATOMICRMW_SUB", "G_ATOMICRMW_AND", "G_ATOMICRMW_OR", "G_ATOMICRMW_XOR",
        "G_ATOMICRMW_MAX", "G_ATOMICRMW_MIN", "G_ATOMICRMW_UMAX", "G_ATOMICRMW_UMIN", "G_ATOMICRMW_UINC_WRAP",
        "G_ATOMICRMW_UDEC_WRAP", "G_ATOMIC_CMPXCHG", "G_ATOMIC_CMPXCHG",
    ];
    let (ty, opcode) = (g.some_type_of(&[32, 64]).element(), g.rng.pick(OPCODES));
    let data = Vec::from_iter((0..1 + u32::from(opcode == "G_ATOMIC_CMPXCHG")).map(|_| g.operand(ty)));
    let access = g.access(&[Space::Global, Space::Flat, Space::Local], ty, ty.bytes());
    let result = Some(g.new_value(ty, false));
    g.push(Stmt::Memory { result, opcode, data, access });
}

/// Sets some bytes: a constant number of them, or up to 15.
pub(super) fn block(g: &mut Generator) {
    let (byte, most) = (g.operand(Ty::S8), g.rng.between(16, 64));
    let length =
        if g.rng.one_in(3) { g.below(Ty::S64, 16) } else { g.constants(Ty::S64, |rng| rng.below(most).into()) };
    let access = g.access(WRITABLE, Ty::scalar(8 * most), 1);
    g.push(Stmt::Memory {
        result: None,
        opcode: "G_MEMSET",
        data: vec![byte, length],
        access: Access { ty: Ty::S8, ..access },
    });
}
