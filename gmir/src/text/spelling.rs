//! The words that the parser and the printer share, and what the text said that the IR has no place for.

use crate::*;

/// By bit of [`InstFlags`](crate::InstFlags).
pub(super) const INST_FLAGS: [&str; 22] = [
    "frame-setup",
    "frame-destroy",
    "nnan",
    "ninf",
    "nsz",
    "arcp",
    "contract",
    "afn",
    "reassoc",
    "nuw",
    "nsw",
    "exact",
    "nofpexcept",
    "nomerge",
    "unpredictable",
    "noconvergent",
    "nneg",
    "disjoint",
    "nusw",
    "samesign",
    "inbounds",
    "nonnull",
];

/// The opcodes that a later LLVM has renamed, by their new names.
pub(super) const RENAMED_OPCODES: [(&str, Opcode); 2] =
    [("G_CTLZ_ZERO_POISON", op::G_CTLZ_ZERO_UNDEF), ("G_CTTZ_ZERO_POISON", op::G_CTTZ_ZERO_UNDEF)];

/// Those that follow `implicit`, `implicit-def` or `def`, in llc's order.
pub(super) const REG_FLAGS: [(&str, RegFlags); 6] = [
    ("internal", RegFlags::INTERNAL),
    ("dead", RegFlags::DEAD),
    ("killed", RegFlags::KILLED),
    ("undef", RegFlags::UNDEF),
    ("early-clobber", RegFlags::EARLY_CLOBBER),
    ("renamable", RegFlags::RENAMABLE),
];

pub(super) const MEM_FLAGS: [(&str, MemFlags); 4] = [
    ("volatile", MemFlags::VOLATILE),
    ("non-temporal", MemFlags::NON_TEMPORAL),
    ("dereferenceable", MemFlags::DEREFERENCEABLE),
    ("invariant", MemFlags::INVARIANT),
];

pub(super) const ORDERINGS: [(&str, AtomicOrdering); 6] = [
    ("unordered", AtomicOrdering::Unordered),
    ("monotonic", AtomicOrdering::Monotonic),
    ("acquire", AtomicOrdering::Acquire),
    ("release", AtomicOrdering::Release),
    ("acq_rel", AtomicOrdering::AcqRel),
    ("seq_cst", AtomicOrdering::SeqCst),
];

/// A kind of metadata that an access can have, and its place among the facts.
pub(super) type FactKind = (&'static str, fn(&mut AccessFacts) -> &mut Option<Node>);

/// In llc's order.
pub(super) const FACTS: [FactKind; 5] = [
    ("tbaa", |facts| &mut facts.tbaa),
    ("alias.scope", |facts| &mut facts.alias_scopes),
    ("noalias", |facts| &mut facts.no_alias),
    ("noalias.addrspace", |facts| &mut facts.no_alias_spaces),
    ("range", |facts| &mut facts.range),
];

/// The keys of the fields of [`Stage`](crate::Stage).
pub(super) const STAGE_KEYS: [&str; 4] = ["legalized", "regBankSelected", "selected", "failedISel"];

pub(super) fn target_memory_flag(index: usize) -> MemFlags {
    MemFlags::from_bits_truncate(MemFlags::TARGET_0.bits() << index)
}

pub(super) fn lookup<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|&&(name, _)| name == word).map(|&(_, value)| value)
}

/// What the input spelled that has no meaning in the IR, so that the output can follow it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings {
    /// `i32` for `s32`, as on LLVM's development branch.
    pub(super) integer_types: bool,
    /// `$sgpr0_64` for `$sgpr0_sgpr1`, likewise.
    pub(super) short_tuples: bool,
    /// [`RENAMED_OPCODES`], likewise.
    pub(super) renamed_opcodes: bool,
    /// The registers whose type was spelled as a float, in order, with that type and its prefix: `f` or `bf`.
    pub(super) float_regs: Vec<(Reg, Ty, &'static str)>,
    /// The casts between two spellings of one type, such as `i32` and `f32`, in order. They are read as copies.
    pub(super) spelling_casts: Vec<OriginId>,
    /// The registers that have a `preferred-register` or `flags`, in order, with those two values.
    pub(super) reg_hints: Vec<(Reg, [String; 2])>,
    /// The comments on the immediates of inline assembly, or the words that stood for them, in order. They name register
    /// classes, for which the immediates have LLVM's own numbers.
    pub(super) comments: Vec<OperandComment>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OperandComment {
    pub origin: OriginId,
    pub position: usize,
    pub value: i64,
    pub text: Symbol,
}

impl Spellings {
    #[inline]
    pub(super) fn float_prefix(&self, reg: Reg, ty: Ty) -> Option<&'static str> {
        let (_, own, prefix) = self.float_regs[self.float_regs.binary_search_by_key(&reg, |float| float.0).ok()?];
        (own == ty).then_some(prefix)
    }
}

/// Whether an instruction takes a value to the same type in another spelling.
pub(super) fn changes_spelling(func: &Function, inst: Inst) -> bool {
    let &[Operand::Reg(to, _), Operand::Reg(from, _)] = func.operands(inst) else { return false };
    let prefix = |reg| func.header.spellings.float_prefix(reg, func.ty(reg));
    func.ty(to) == func.ty(from) && prefix(to) != prefix(from)
}
