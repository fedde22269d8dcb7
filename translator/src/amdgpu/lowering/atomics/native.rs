//! Which atomic operations one instruction does rightly.

use gmir::{Intrinsic, Opcode, SyncScope, Ty, op};
use gmir_amdgpu::{Feature, Subtarget, intrinsic, scope, space};
use gmir_llvm_ir::Modification;

use super::{Atomic, Promises};

/// The opcode of an operation, and its intrinsic for buffers.
pub(super) fn instructions(modification: Modification) -> Option<(Opcode, Intrinsic)> {
    use intrinsic::*;
    use op::*;
    Some(match modification {
        Modification::Xchg => (G_ATOMICRMW_XCHG, RAW_PTR_BUFFER_ATOMIC_SWAP),
        Modification::Add => (G_ATOMICRMW_ADD, RAW_PTR_BUFFER_ATOMIC_ADD),
        Modification::Sub => (G_ATOMICRMW_SUB, RAW_PTR_BUFFER_ATOMIC_SUB),
        Modification::And => (G_ATOMICRMW_AND, RAW_PTR_BUFFER_ATOMIC_AND),
        Modification::Or => (G_ATOMICRMW_OR, RAW_PTR_BUFFER_ATOMIC_OR),
        Modification::Xor => (G_ATOMICRMW_XOR, RAW_PTR_BUFFER_ATOMIC_XOR),
        Modification::Max => (G_ATOMICRMW_MAX, RAW_PTR_BUFFER_ATOMIC_SMAX),
        Modification::Min => (G_ATOMICRMW_MIN, RAW_PTR_BUFFER_ATOMIC_SMIN),
        Modification::UMax => (G_ATOMICRMW_UMAX, RAW_PTR_BUFFER_ATOMIC_UMAX),
        Modification::UMin => (G_ATOMICRMW_UMIN, RAW_PTR_BUFFER_ATOMIC_UMIN),
        Modification::UIncWrap => (G_ATOMICRMW_UINC_WRAP, RAW_PTR_BUFFER_ATOMIC_INC),
        Modification::UDecWrap => (G_ATOMICRMW_UDEC_WRAP, RAW_PTR_BUFFER_ATOMIC_DEC),
        Modification::USubSat => (G_ATOMICRMW_USUB_SAT, RAW_PTR_BUFFER_ATOMIC_SUB_CLAMP_U32),
        Modification::USubCond => (G_ATOMICRMW_USUB_COND, RAW_PTR_BUFFER_ATOMIC_COND_SUB_U32),
        Modification::FAdd => (G_ATOMICRMW_FADD, RAW_PTR_BUFFER_ATOMIC_FADD),
        Modification::FMin => (G_ATOMICRMW_FMIN, RAW_PTR_BUFFER_ATOMIC_FMIN),
        Modification::FMax => (G_ATOMICRMW_FMAX, RAW_PTR_BUFFER_ATOMIC_FMAX),
        _ => return None,
    })
}

pub(super) fn is_native(gpu: &Subtarget, modification: Modification, atomic: &Atomic) -> bool {
    use Feature::*;
    use Modification::*;
    let (ty, space, has) = (atomic.memory.ty, atomic.memory.address_space, |feature| gpu.has(feature));
    let (is_shared, is_flat) = (matches!(space, space::LOCAL | space::REGION), space == space::FLAT);
    let exists = match (modification, ty) {
        _ if atomic.is_bfloat => false,
        (FAdd, Ty::S32) if is_shared => has(Gfx8),
        (FAdd, Ty::S32) => has(if is_flat { AtomicFaddFlatF32 } else { AtomicFaddRtn }) && keeps_denormals(gpu, atomic),
        (FAdd, Ty::S64) => has(AtomicFaddF64),
        (FAdd, Ty::V2S16) => has(if is_shared || is_flat { AtomicPkAdd16 } else { AtomicPkAddF16 }),
        (FMin | FMax, Ty::S32) => is_shared || has(AtomicMinMaxF32),
        (FMin | FMax, Ty::S64) => is_shared || has(AtomicMinMaxF64),
        (FAdd | FMin | FMax, _) => false,
        (USubSat, _) => ty == Ty::S32 && has(if is_shared || is_flat { Gfx12 } else { Gfx10_3 }),
        (USubCond, _) => ty == Ty::S32 && has(Gfx12),
        _ => !ty.is_vector() && matches!(ty.bits(), 32 | 64),
    };
    exists && (is_shared || reaches_memory(gpu, modification, atomic))
}

fn keeps_denormals(gpu: &Subtarget, atomic: &Atomic) -> bool {
    gpu.has(Feature::Gfx940)
        || gpu.has(Feature::Gfx11)
        || gpu.mode.f32_denormals.are_flushed()
        || atomic.promises.contains(Promises::MAY_FLUSH)
}

/// Memory of the host or of another GPU may lie behind a bus that knows only swaps and integer sums. Anything else is
/// silently not atomic there.
fn reaches_memory(gpu: &Subtarget, modification: Modification, Atomic { memory, promises, .. }: &Atomic) -> bool {
    use Modification::*;
    let is_system = [SyncScope::SYSTEM, scope::SYSTEM_ONE_SPACE].contains(&memory.sync_scope);
    let (is_coarse, is_near) = (promises.contains(Promises::NOT_FINE_GRAINED), promises.contains(Promises::NOT_REMOTE));
    match modification {
        Xchg | Add => true,
        _ if is_coarse || gpu.has(Feature::RemoteAtomics) && (!is_system || is_near) => true,
        FAdd | FMin | FMax => false,
        _ => is_near,
    }
}
