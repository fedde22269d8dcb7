//! Operands, and the registers and types that they name.

use std::fmt;
use std::hash::{Hash, Hasher};

use gmir::{Isa, PhysReg, Reg, RegFlags, RegUse, StackSlot, SubReg, Ty};

use super::{Block, Function};

/// One operand of an [`Instruction`](super::Instruction).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'p> {
    /// A virtual register, and how it is touched.
    Virtual(Register, Access),
    /// A physical register, and how it is touched.
    Physical(PhysicalRegister, Access),
    /// `$noreg`.
    NoRegister,
    /// A number. That of a `G_CONSTANT` is sign-extended from the width of the result.
    Immediate(i64),
    /// The value of a `G_CONSTANT` of more than 64 bits, lowest word first.
    WideImmediate(&'p [u64]),
    /// The bits of a float constant.
    Float(u64),
    /// What a compare asks, such as `ult` or `oeq`.
    Predicate(&'static str),
    /// Where a branch leads, or whence the value of a phi comes.
    Block(Block<'p>),
    /// Such as `llvm.amdgcn.ubfe`.
    Intrinsic(&'static str),
    /// Where `REG_SEQUENCE` or `INSERT_SUBREG` puts a value.
    SubRegister(SubRegister),
    /// The address of an object in the frame.
    Stack(StackObject),
    /// The address of a global or of an external symbol, or the text of inline assembly.
    #[non_exhaustive]
    Symbol {
        /// Without its `@` or `&`.
        name: &'p str,
        /// In bytes.
        offset: i64,
        /// Such as `amdgpu-rel32-lo`.
        relocation: Option<&'static str>,
    },
    /// For each lane of a `G_SHUFFLE_VECTOR`, the one that it takes, or `u64::MAX` for any.
    ShuffleMask(&'p [u64]),
    /// The registers that a call preserves, by the name of their set, such as `csr_amdgpu`.
    PreservedRegisters(&'p str),
    /// What only the IR module gives a meaning to, such as metadata, as the text spells it.
    Opaque(&'p str),
}

impl<'p> Operand<'p> {
    pub(super) fn new(function: Function<'p>, operand: gmir::Operand) -> Operand<'p> {
        use gmir::Operand as Inner;
        let (body, isa) = (function.body, function.body.isa);
        let access = |how: RegUse| Access { how, isa };
        let symbol = |name, offset, flags: u8| Operand::Symbol {
            name,
            offset,
            relocation: (flags != 0).then(|| isa.operand_flags[usize::from(flags)]),
        };
        match operand {
            Inner::Reg(reg, how) => Operand::Virtual(Register(reg), access(how)),
            Inner::Phys(reg, how) => Operand::Physical(function.physical(reg), access(how)),
            Inner::NoReg => Operand::NoRegister,
            Inner::Imm(value) => Operand::Immediate(value),
            Inner::WideImm(words) => Operand::WideImmediate(body.words(words)),
            Inner::Float(_, bits) => Operand::Float(bits),
            Inner::IntPredicate(predicate) => Operand::Predicate(predicate.name()),
            Inner::FloatPredicate(predicate) => Operand::Predicate(predicate.name()),
            Inner::Block(id) => Operand::Block(Block { function, id }),
            Inner::Intrinsic(intrinsic) => Operand::Intrinsic(isa.intrinsics[intrinsic.index()].name),
            Inner::SubReg(sub) => Operand::SubRegister(SubRegister::new(isa, sub)),
            Inner::Stack(slot) => Operand::Stack(StackObject::new(body, slot)),
            Inner::Global { id, offset, target_flags } => {
                symbol(&*function.module.globals()[id].name, offset, target_flags)
            }
            Inner::External { name, target_flags } => symbol(body.symbol(name), 0, target_flags),
            Inner::ShuffleMask(words) => Operand::ShuffleMask(body.words(words)),
            Inner::RegMask(mask) => Operand::PreservedRegisters(body.register_mask_name(mask)),
            Inner::Opaque(text) => Operand::Opaque(body.symbol(text)),
        }
    }

    /// The virtual register, if it is one.
    pub fn register(self) -> Option<Register> {
        if let Operand::Virtual(register, _) = self { Some(register) } else { None }
    }
}

/// A virtual register. Its [`Function`] knows its type, bank and class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub(crate) Reg);

impl Register {
    /// Tells it from the other registers of its function.
    pub fn index(self) -> usize {
        self.0.index()
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A register of the hardware, or a tuple of them. It is displayed by its name, such as `exec` or `vgpr0_vgpr1`.
#[derive(Clone, Copy)]
pub struct PhysicalRegister {
    pub(super) isa: &'static Isa,
    pub(super) id: PhysReg,
}

impl PhysicalRegister {
    /// Its width.
    pub fn bits(self) -> u32 {
        (self.isa.phys_reg_bits)(self.id)
    }
}

impl PartialEq for PhysicalRegister {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.isa, other.isa)
    }
}

impl Eq for PhysicalRegister {}

impl Hash for PhysicalRegister {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for PhysicalRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        (self.isa.write_phys_reg)(self.id, &mut name);
        f.pad(&name)
    }
}

impl fmt::Debug for PhysicalRegister {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${self}")
    }
}

/// How an operand touches its register.
#[derive(Clone, Copy)]
pub struct Access {
    how: RegUse,
    isa: &'static Isa,
}

impl Access {
    /// Whether it writes. Otherwise it reads.
    pub fn is_write(self) -> bool {
        self.how.is_def()
    }

    /// Whether the encoding has no field for it.
    pub fn is_implicit(self) -> bool {
        self.how.is_implicit()
    }

    /// Whether it is marked as a write that nothing reads.
    pub fn is_dead(self) -> bool {
        self.how.flags.contains(RegFlags::DEAD)
    }

    /// Whether any value will do.
    pub fn is_undefined(self) -> bool {
        self.how.flags.contains(RegFlags::UNDEF)
    }

    /// Whether it is written before the inputs are read, and so cannot share a register with one.
    pub fn is_early_clobber(self) -> bool {
        self.how.flags.contains(RegFlags::EARLY_CLOBBER)
    }

    /// For an input, the position among the operands of the result that must get the same register.
    pub fn tied_to(self) -> Option<usize> {
        self.how.tied_to().map(usize::from)
    }

    /// The part that it touches, if not the whole register.
    pub fn sub_register(self) -> Option<SubRegister> {
        (self.how.sub != SubReg::WHOLE).then(|| SubRegister::new(self.isa, self.how.sub))
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.how.fmt(f)
    }
}

/// A register class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Class {
    /// Such as `vreg_64_align2`.
    pub name: &'static str,
    /// The width of its registers.
    pub bits: u32,
}

/// A part of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SubRegister {
    /// Such as `sub2_sub3` or `hi16`.
    pub name: &'static str,
    /// Its lowest bit.
    pub offset: u32,
    /// Its width.
    pub bits: u32,
}

impl SubRegister {
    fn new(isa: &Isa, sub: SubReg) -> SubRegister {
        let info = &isa.sub_regs[sub.index()];
        SubRegister { name: info.name, offset: info.offset, bits: info.bits }
    }
}

/// An object in a stack frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StackObject {
    /// Its position among [`Function::stack_objects`].
    pub index: usize,
    /// In bytes.
    pub size: u64,
    /// In bytes.
    pub align: u64,
    /// Its place in the caller's frame, if it is an argument. The others have no place yet.
    pub fixed_offset: Option<i64>,
}

impl StackObject {
    pub(super) fn new(body: &gmir::Function, slot: StackSlot) -> StackObject {
        let object = &body.frame.objects[slot];
        let fixed_offset = object.fixed.then_some(object.offset);
        StackObject { index: slot.index(), size: object.size, align: object.align.bytes(), fixed_offset }
    }
}

/// A scalar, a pointer or a vector of either. It says how many bits there are, and not whether they are a float.
/// It is displayed as `s32`, `p1` or `<2 x s16>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) Ty);

impl Type {
    /// `s1`, which a compare gives.
    pub const BOOLEAN: Type = Type(Ty::S1);

    pub(super) fn new(ty: Ty) -> Option<Type> {
        (!ty.is_none()).then_some(Type(ty))
    }

    /// The scalar of this width, unless that is 0 or past the limit.
    pub fn scalar(bits: u32) -> Option<Type> {
        (1..=gmir::text::limits::TYPE_BITS).contains(&bits).then(|| Type(Ty::scalar(bits)))
    }

    /// The width of all lanes together.
    pub fn bits(self) -> u32 {
        self.0.bits()
    }

    /// The length of a vector, or 1.
    pub fn lanes(self) -> u32 {
        self.0.lanes()
    }

    /// The type of a lane of a vector. Any other type is its own element.
    pub fn element(self) -> Type {
        Type(self.0.element())
    }

    /// That of a pointer, or of a vector of pointers.
    pub fn address_space(self) -> Option<u32> {
        self.0.address_space()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
