//! Loads, stores and atomics, and the addresses of stack objects and globals.

mod address;
mod buffer;
mod far;
mod fields;
mod image;
mod lds;
mod modes;
mod opcodes;
mod scalar;
mod stack;

use gmir::{MemBase, MemFlags, MemOperand};
use gmir_amdgpu::field::cpol;
// Opcodes have these names too.
use gmir_amdgpu::intrinsic::{
    DS_APPEND, DS_CONSUME, GLOBAL_ATOMIC_ORDERED_ADD_B64, S_BUFFER_PREFETCH_DATA, S_PREFETCH_DATA,
};
use gmir_amdgpu::{Form, Role, space};

pub(super) use self::far::FarBases;
pub(super) use self::fields::Fields;
pub(super) use self::lds::set_lds_limit;
use self::modes::Mode;
use self::opcodes::Family;
use super::prelude::*;

pub const RULES: Rules = rules! {
    "scalar-load" G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => SCALAR: by(scalar::load);
    "scalar-buffer-load" G_AMDGPU_S_BUFFER_LOAD | G_AMDGPU_S_BUFFER_LOAD_UBYTE | G_AMDGPU_S_BUFFER_LOAD_USHORT
        => SCALAR: by(scalar::buffer_load);
    "lds-load-in-two" G_LOAD => VECTOR: by(lds::load_in_two);
    "load" G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => VECTOR | ACCUMULATOR: by(load);
    "load-half"
        G_AMDGPU_LOAD_D16_LO | G_AMDGPU_LOAD_D16_LO_U8 | G_AMDGPU_LOAD_D16_LO_I8
        | G_AMDGPU_LOAD_D16_HI | G_AMDGPU_LOAD_D16_HI_U8 | G_AMDGPU_LOAD_D16_HI_I8 => VWORD: by(load_half);
    "lds-store-in-two" G_STORE => ANY: by(lds::store_in_two);
    "store-high-half" G_STORE if Has(Gfx9) => ANY from VWORD: by(store_high_half);
    "store" G_STORE => ANY: by(store);
    "atomic"
        G_ATOMICRMW_XCHG | G_ATOMICRMW_ADD | G_ATOMICRMW_SUB | G_ATOMICRMW_AND | G_ATOMICRMW_OR | G_ATOMICRMW_XOR
        | G_ATOMICRMW_MIN | G_ATOMICRMW_MAX | G_ATOMICRMW_UMIN | G_ATOMICRMW_UMAX | G_ATOMICRMW_UINC_WRAP
        | G_ATOMICRMW_UDEC_WRAP | G_ATOMICRMW_USUB_SAT | G_ATOMICRMW_FADD | G_ATOMICRMW_FMIN | G_ATOMICRMW_FMAX
        | G_ATOMICRMW_USUB_COND | G_AMDGPU_ATOMIC_CMPXCHG | G_ATOMIC_CMPXCHG => ANY: by(atomic);
    "fence" G_FENCE(a, b) => ANY: ATOMIC_FENCE;
    "prefetch" G_PREFETCH => ANY: by(ignore);
    "load-to-lds" GLOBAL_LOAD_LDS | LOAD_TO_LDS => ANY: by(load_to_lds);
    "lds-load-transposed"
        DS_READ_TR4_B64 | DS_READ_TR6_B96 | DS_READ_TR8_B64 | DS_READ_TR16_B64 => ANY: by(lds::load_transposed);
    "load-transposed" GLOBAL_LOAD_TR_B64 | GLOBAL_LOAD_TR_B128 => VECTOR: by(load_transposed);
    "ordered-add" GLOBAL_ATOMIC_ORDERED_ADD_B64 => VECTOR: by(ordered_add);
    "scalar-prefetch" S_PREFETCH_DATA | S_BUFFER_PREFETCH_DATA => ANY: by(scalar::prefetch);
    "lds-counter" DS_APPEND | DS_CONSUME => ANY: by(lds::counter);

    "buffer-load"
        G_AMDGPU_BUFFER_LOAD | G_AMDGPU_BUFFER_LOAD_UBYTE | G_AMDGPU_BUFFER_LOAD_SBYTE | G_AMDGPU_BUFFER_LOAD_USHORT
        | G_AMDGPU_BUFFER_LOAD_SSHORT | G_AMDGPU_BUFFER_LOAD_FORMAT | G_AMDGPU_BUFFER_LOAD_FORMAT_D16
        | G_AMDGPU_TBUFFER_LOAD_FORMAT | G_AMDGPU_TBUFFER_LOAD_FORMAT_D16 | G_AMDGPU_BUFFER_LOAD_TFE
        | G_AMDGPU_BUFFER_LOAD_UBYTE_TFE | G_AMDGPU_BUFFER_LOAD_SBYTE_TFE | G_AMDGPU_BUFFER_LOAD_USHORT_TFE
        | G_AMDGPU_BUFFER_LOAD_SSHORT_TFE | G_AMDGPU_BUFFER_LOAD_FORMAT_TFE => ANY: by(buffer::load);
    "buffer-store"
        G_AMDGPU_BUFFER_STORE | G_AMDGPU_BUFFER_STORE_BYTE | G_AMDGPU_BUFFER_STORE_SHORT | G_AMDGPU_BUFFER_STORE_FORMAT
        | G_AMDGPU_BUFFER_STORE_FORMAT_D16 | G_AMDGPU_TBUFFER_STORE_FORMAT | G_AMDGPU_TBUFFER_STORE_FORMAT_D16
        => ANY: by(buffer::store);
    "buffer-atomic"
        G_AMDGPU_BUFFER_ATOMIC_SWAP | G_AMDGPU_BUFFER_ATOMIC_CMPSWAP | G_AMDGPU_BUFFER_ATOMIC_ADD
        | G_AMDGPU_BUFFER_ATOMIC_SUB | G_AMDGPU_BUFFER_ATOMIC_SMIN | G_AMDGPU_BUFFER_ATOMIC_UMIN
        | G_AMDGPU_BUFFER_ATOMIC_SMAX | G_AMDGPU_BUFFER_ATOMIC_UMAX | G_AMDGPU_BUFFER_ATOMIC_AND
        | G_AMDGPU_BUFFER_ATOMIC_OR | G_AMDGPU_BUFFER_ATOMIC_XOR | G_AMDGPU_BUFFER_ATOMIC_INC
        | G_AMDGPU_BUFFER_ATOMIC_DEC | G_AMDGPU_BUFFER_ATOMIC_FADD | G_AMDGPU_BUFFER_ATOMIC_FMIN
        | G_AMDGPU_BUFFER_ATOMIC_FMAX | G_AMDGPU_BUFFER_ATOMIC_FADD_BF16 | G_AMDGPU_BUFFER_ATOMIC_SUB_CLAMP_U32
        | G_AMDGPU_BUFFER_ATOMIC_COND_SUB_U32 => ANY: by(buffer::atomic);
    "buffer-load-to-lds"
        RAW_BUFFER_LOAD_LDS | RAW_PTR_BUFFER_LOAD_LDS | STRUCT_BUFFER_LOAD_LDS | STRUCT_PTR_BUFFER_LOAD_LDS
        => ANY: by(buffer::load_to_lds);
    "image"
        G_AMDGPU_INTRIN_IMAGE_LOAD | G_AMDGPU_INTRIN_IMAGE_LOAD_D16 | G_AMDGPU_INTRIN_IMAGE_LOAD_NORET
        | G_AMDGPU_INTRIN_IMAGE_STORE | G_AMDGPU_INTRIN_IMAGE_STORE_D16 => ANY: by(image::access);
    "intersect-ray" G_AMDGPU_BVH_INTERSECT_RAY => VECTOR: by(image::intersect_ray);

    "intersect-ray-wide" G_AMDGPU_BVH_DUAL_INTERSECT_RAY | G_AMDGPU_BVH8_INTERSECT_RAY
        => VECTOR: by(image::intersect_ray_wide);
    "symbol" G_FRAME_INDEX | G_GLOBAL_VALUE => S32 | V32: by(stack::symbol);
    "lane-address" G_AMDGPU_WAVE_ADDRESS => S32 | V32: by(stack::lane_address);
    "restore-stack" G_STACKRESTORE => ANY: by(stack::restore);
};

/// A prefetch is only a hint.
fn ignore(_: &mut Cx, _: Inst) -> Selected {
    Some(())
}

fn load(cx: &mut Cx, inst: Inst) -> Selected {
    let (result, pointer) = (cx.result(), cx.func.input(inst, 0));
    let (bytes, signed) = (cx.memory_bytes()?, cx.func.opcode(inst) == G_SEXTLOAD);
    (cx.size(result) <= 8 * bytes.max(4)).then_some(())?;
    // A load into a 16-bit register leaves the other half free. Buffer instructions have no such form.
    if cx.size(result) == 16 && cx.unit_for(pointer)? != Unit::Buffer {
        let mode = cx.mode(pointer)?;
        return cx.access(opcodes::load_half(bytes, signed)?, Form::T16, mode, &[result]);
    }
    let family = opcodes::load(bytes, signed)?;
    let mode = cx.mode(pointer)?;
    cx.access(family, Form::empty(), mode, &[result])
}

fn load_half(cx: &mut Cx, inst: Inst) -> Selected {
    if cx.has(SramEcc) {
        return cx.object("with sramecc, a load into half a register overwrites the other half");
    }
    let [pointer, other_half] = cx.func.input_regs(inst);
    let family = match cx.func.opcode(inst) {
        G_AMDGPU_LOAD_D16_LO => opcodes::LOAD_LOW_SHORT,
        G_AMDGPU_LOAD_D16_LO_U8 => opcodes::LOAD_LOW_UBYTE,
        G_AMDGPU_LOAD_D16_LO_I8 => opcodes::LOAD_LOW_SBYTE,
        G_AMDGPU_LOAD_D16_HI => opcodes::LOAD_HIGH_SHORT,
        G_AMDGPU_LOAD_D16_HI_U8 => opcodes::LOAD_HIGH_UBYTE,
        _ => opcodes::LOAD_HIGH_SBYTE,
    };
    let mode = cx.mode(pointer)?.with(Role::VdstIn, other_half);
    cx.access(family, Form::empty(), mode, &[cx.result()])
}

fn store_high_half(cx: &mut Cx, inst: Inst) -> Selected {
    let ([value, pointer], bytes) = (cx.func.input_regs(inst), cx.memory_bytes()?);
    let half = cx.half(cx.low_bits_of(value, 8 * bytes));
    let family = opcodes::store_high(bytes)
        .filter(|_| half.is_high && cx.is(half.reg, VECTOR))
        .needs("one or two bytes from the high half of a vector register")?;
    let mode = cx.mode(pointer)?.with(Role::Vdata, half.reg);
    cx.access(family, Form::empty(), mode, &[])
}

fn store(cx: &mut Cx, inst: Inst) -> Selected {
    let ([value, pointer], bytes) = (cx.func.input_regs(inst), cx.memory_bytes()?);
    let family = opcodes::store(bytes)?;
    let value = cx.stored_value(value, bytes);
    let is_half = cx.size(value) == 16 && cx.unit_for(pointer)? != Unit::Buffer;
    let mode = cx.mode(pointer)?.with(Role::Vdata, value);
    cx.access(family, if is_half { Form::T16 } else { Form::empty() }, mode, &[])
}

fn atomic(cx: &mut Cx, inst: Inst) -> Selected {
    let (result, [pointer, value]) = (cx.result(), cx.func.input_regs(inst));
    let (opcode, unit) = (cx.func.opcode(inst), cx.unit_for(pointer)?);
    let operation = match opcode {
        G_ATOMICRMW_XCHG => AtomicOp::Swap,
        G_ATOMICRMW_ADD => AtomicOp::Add,
        G_ATOMICRMW_SUB => AtomicOp::Sub,
        G_ATOMICRMW_AND => AtomicOp::And,
        G_ATOMICRMW_OR => AtomicOp::Or,
        G_ATOMICRMW_XOR => AtomicOp::Xor,
        G_ATOMICRMW_MIN => AtomicOp::SMin,
        G_ATOMICRMW_MAX => AtomicOp::SMax,
        G_ATOMICRMW_UMIN => AtomicOp::UMin,
        G_ATOMICRMW_UMAX => AtomicOp::UMax,
        G_ATOMICRMW_UINC_WRAP => AtomicOp::Inc,
        G_ATOMICRMW_UDEC_WRAP => AtomicOp::Dec,
        G_ATOMICRMW_USUB_SAT => AtomicOp::SubClamp,
        G_ATOMICRMW_USUB_COND => AtomicOp::CondSub,
        G_ATOMICRMW_FADD => AtomicOp::FAdd,
        G_ATOMICRMW_FMIN => AtomicOp::FMin,
        G_ATOMICRMW_FMAX => AtomicOp::FMax,
        // The legalizer packs the two values for all but LDS.
        _ => ((unit == Unit::Lds) == (opcode == G_ATOMIC_CMPXCHG)).then_some(AtomicOp::CmpSwap)?,
    };
    if matches!(unit, Unit::Scratch | Unit::Buffer) {
        return cx.object("private memory has no atomics");
    }
    let mut family = opcodes::atomic(operation, cx.func.ty(result))?;
    let mut mode = cx.mode(pointer)?;
    if opcode == G_ATOMIC_CMPXCHG {
        let mut values = [value, cx.func.input(inst, 2)];
        if cx.has(Gfx11) {
            values.reverse();
            family.lds = Some(if cx.size(result) == 32 { DS_CMPSTORE_B32 } else { DS_CMPSTORE_B64 });
        }
        mode = mode.with(Role::Vdata, values[0]).with(Role::Vdata1, values[1]);
    } else {
        mode = mode.with(Role::Vdata, value);
    }
    // A buffer instruction gives back as many words as it takes.
    if unit == Unit::WideBuffer && opcode == G_AMDGPU_ATOMIC_CMPXCHG && cx.func.use_count(result) > 0 {
        let both = cx.new_vgpr(2 * cx.size(result));
        cx.access(family, Form::RTN, mode.with(Role::Cpol, cpol::GLC), &[both]);
        cx.copy_part(result, both, 0);
        return Some(());
    }
    cx.atomic_access(family, mode)
}

fn load_transposed(cx: &mut Cx, inst: Inst) -> Selected {
    let opcode =
        if cx.func.intrinsic(inst)? == GLOBAL_LOAD_TR_B64 { GLOBAL_LOAD_TR_B64_w32 } else { GLOBAL_LOAD_TR_B128_w32 };
    let bits = super::emit::slots(cx.target.spelling(opcode)?)[0].class.map(class::bits);
    (bits == Some(cx.size(cx.result()))).needs("a result of the size that each lane of this wave gets")?;
    let mode = cx.mode(cx.func.input(inst, 1))?;
    cx.access(Family::global(opcode), Form::empty(), mode, &[cx.result()])
}

fn ordered_add(cx: &mut Cx, inst: Inst) -> Selected {
    let mode = cx.mode(cx.func.input(inst, 1))?.with(Role::Vdata, cx.func.input(inst, 2));
    cx.atomic_access(Family::global(gmir_amdgpu::op::GLOBAL_ATOMIC_ORDERED_ADD_B64), mode)
}

/// The arguments are the global address, the LDS address, the size, an offset to both, and a cache policy.
fn load_to_lds(cx: &mut Cx, inst: Inst) -> Selected {
    let [source, target] = [1, 2].map(|index| cx.func.input(inst, index));
    let [bytes, offset, policy] = [3, 4, 5].map(|index| cx.func.input_imm(inst, index));
    let family = opcodes::load_to_lds(bytes).filter(|_| cx.size(source) == 64)?;
    let mode = cx.global_mode_without_offset(source).with(Role::Offset, offset).with(Role::Cpol, policy & cpol::ALL);
    cx.transfer_to_lds(family, mode, target, bytes, space::GLOBAL)
}

/// The families of vector memory instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Flat,
    Global,
    Scratch,
    Buffer,
    /// Global memory on gfx6, by buffer instructions with a whole address.
    WideBuffer,
    Lds,
}

impl Cx<'_> {
    fn unit_for(&self, pointer: Reg) -> Option<Unit> {
        let ty = self.func.ty(pointer);
        Some(match ty.address_space()? {
            space::LOCAL | space::REGION => Unit::Lds,
            space::PRIVATE if self.has(FlatScratch) => Unit::Scratch,
            space::PRIVATE => Unit::Buffer,
            _ if ty.bits() != 64 => return None,
            space if space::is_global(space) && self.has(FlatGlobal) => Unit::Global,
            space if space::is_global(space) && !self.has(Gfx7) => Unit::WideBuffer,
            _ => Unit::Flat,
        })
    }

    fn memory_bytes(&self) -> Option<u32> {
        Some(self.func.memory(self.inst)?.ty.bytes())
    }

    /// A register whose low bytes are those of the value, without what changes only the others.
    fn stored_value(&self, value: Reg, bytes: u32) -> Reg {
        if bytes > 2 {
            return value;
        }
        let value = self.low_bits_of(value, 8 * bytes);
        let trace = self.trace(value);
        trace.vgpr.filter(|_| trace.constant.is_none()).unwrap_or(value)
    }

    /// Replaces the current instruction by the member of the family that suits the mode.
    fn access(&mut self, family: Family, form: Form, mode: Mode, results: &[Reg]) -> Selected {
        let Some(opcode) = mode.opcode(self.target, family, form) else {
            self.fail("the GPU has no instruction for this access to memory");
            return Some(());
        };
        let access = self.emit_fields(opcode, results, mode.fields);
        self.func.share_memory(access, self.inst);
        Some(())
    }

    /// Waits for a transfer are counted from its memory operands, so it needs one for each side. The one that it comes
    /// with describes LDS.
    fn transfer_to_lds(&mut self, family: Family, mode: Mode, target: Reg, bytes: i64, source: u32) -> Selected {
        let given = self.func.memory(self.inst).copied().unwrap_or_default();
        let (ty, shared) = (Ty::scalar(8 * bytes as u32), given.flags - MemFlags::LOAD - MemFlags::STORE);
        let load =
            MemOperand { flags: shared | MemFlags::LOAD, ty, address_space: source, base: MemBase::Unknown, ..given };
        // Each lane writes a word or more, one after the other from the address.
        let store = MemOperand { flags: shared | MemFlags::STORE, ty: Ty::NONE, address_space: space::LOCAL, ..given };
        let store =
            if given.address_space == space::LOCAL { store } else { MemOperand { base: MemBase::Unknown, ..store } };
        self.func.set_memory(self.inst, &[load, store]);
        self.copy_to_phys(reg::M0, target);
        self.access(family, Form::empty(), mode, &[])
    }

    /// An atomic whose result is not needed does not wait for it.
    fn atomic_access(&mut self, family: Family, mut mode: Mode) -> Selected {
        let result = self.result();
        if self.func.use_count(result) == 0 && mode.opcode(self.target, family, Form::empty()).is_some() {
            return self.access(family, Form::empty(), mode, &[]);
        }
        let policy = mode.fields.take(Role::Cpol).imm()? | cpol::GLC;
        self.access(family, Form::RTN, mode.with(Role::Cpol, policy), &[result])
    }
}
