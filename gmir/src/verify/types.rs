//! What a shared opcode asks of its operands beyond its signature.

use super::{Verdict, require};
use crate::op::*;
use crate::*;

/// `types` are those of the signature's type indices.
#[inline]
pub(super) fn check(func: &Function, inst: Inst, types: [Ty; 3]) -> Verdict {
    let (opcode, [first, second, _]) = (func.opcode(inst), types);
    let Some(info) = INFO.get(opcode.index()) else { return Ok(()) };
    if info.has(Props::LANEWISE) && !second.is_none() && first.lanes() != second.lanes() {
        // One condition, power or offset may serve all lanes.
        let is_shared = matches!(opcode, G_SELECT | G_FPOWI | G_SBFX | G_UBFX) && !second.is_vector();
        require!(is_shared, "{first} and {second} differ in their number of lanes");
    }
    if (G_ADD..=G_STRICT_FLDEXP).contains(&opcode) {
        arithmetic(opcode, first, second)?;
    }
    match opcode {
        PHI | G_PHI | COPY | REG_SEQUENCE => pseudo(func, inst),
        G_CONSTANT | G_FCONSTANT | G_FRAME_INDEX | G_GLOBAL_VALUE => leaf(func, inst, first),
        G_ICMP | G_FCMP => {
            let is_integer = matches!(func.inputs(inst)[0], Operand::IntPredicate(_));
            require!(is_integer == (opcode == G_ICMP), "the predicate is of the wrong kind");
            Ok(())
        }
        G_ASSERT_ZEXT | G_ASSERT_SEXT | G_SEXT_INREG => {
            let width = func.input_imm(inst, 1);
            require!(opcode != G_SEXT_INREG || !is_pointers(first), "{NO_POINTERS}");
            require!((1..=first.element_bits().into()).contains(&width), "{first} has no field of {width} bits");
            Ok(())
        }
        G_PTR_ADD | G_PTRMASK => {
            require!(is_pointers(first) && !is_pointers(second), "it takes a pointer and an integer");
            Ok(())
        }
        G_DYN_STACKALLOC => {
            require!(first.is_pointer() && second.is_scalar(), "it takes a size and gives a pointer");
            Ok(())
        }
        G_BSWAP => {
            require!(first.element_bits() % 16 == 0, "{first} has no even number of bytes");
            Ok(())
        }
        _ if opcode.is_intrinsic() => {
            require!(func.intrinsic(inst).is_some(), "the first input must be an intrinsic");
            Ok(())
        }
        _ if (G_ANYEXT..=G_BITCAST).contains(&opcode) || matches!(opcode, G_FPEXT | G_FPTRUNC) => {
            cast(opcode, first, second)
        }
        _ if (G_MERGE_VALUES..=G_VECREDUCE_UMIN).contains(&opcode) => aggregate(func, inst, types),
        _ if (G_LOAD..=G_BZERO).contains(&opcode) => access(func, inst, types),
        _ => Ok(()),
    }
}

const NO_POINTERS: &str = "it does not work on pointers";

#[inline]
fn arithmetic(opcode: Opcode, first: Ty, second: Ty) -> Verdict {
    require!(!is_pointers(first) || matches!(opcode, G_PTR_ADD | G_PTRMASK), "{NO_POINTERS}");
    require!(!is_pointers(second) || opcode == G_ICMP, "{NO_POINTERS}");
    let floats = match opcode {
        G_FPEXT | G_FPTRUNC | G_INTRINSIC_FPTRUNC_ROUND | G_FCOPYSIGN => [first, second],
        G_SITOFP | G_UITOFP => [first; 2],
        _ if opcode == G_FCMP || (G_FPTOSI..=G_IS_FPCLASS).contains(&opcode) => [second; 2],
        _ if opcode >= G_FADD => [first; 2],
        _ => return Ok(()),
    };
    let odd = floats.into_iter().find(|ty| !matches!(ty.element_bits(), 16 | 32 | 64 | 80 | 128));
    odd.map_or(Ok(()), |ty| Err(format!("{ty} holds no float")))
}

fn is_pointers(ty: Ty) -> bool {
    ty.address_space().is_some()
}

fn pseudo(func: &Function, inst: Inst) -> Verdict {
    let (result, inputs) = (func.results(inst)[0], func.inputs(inst));
    let is_register = |operand: Operand| matches!(operand, Operand::Reg(..) | Operand::Phys(..));
    let ty_of = |operand: Operand| match operand {
        Operand::Reg(reg, how) if how.sub == SubReg::WHOLE && !func.stage.selected => func.ty(reg),
        _ => Ty::NONE,
    };
    let agrees = |input: Operand| ty_of(input) == ty_of(result) || ty_of(input).is_none() || ty_of(result).is_none();
    match func.opcode(inst) {
        COPY => {
            require!(is_register(result) && is_register(inputs[0]), "a copy is between registers");
            require!(agrees(inputs[0]), "a copy cannot change the type");
            if let (Operand::Phys(phys, _), other) | (other, Operand::Phys(phys, _)) = (result, inputs[0]) {
                // A truth value may be a whole lane mask, and a narrow value has the low bits of a word.
                let (ty, bits) = (ty_of(other), (func.isa.phys_reg_bits)(phys));
                let fits = ty.is_none() || ty == Ty::S1 && bits <= 64 || ty.bits().div_ceil(32) == bits.div_ceil(32);
                require!(fits, "the register has {bits} bits, and not those of {ty}");
            } else if ty_of(inputs[0]).is_none() {
                let bits = ty_of(result).bits();
                require!(matches!(bits, 1 | 16) || bits.is_multiple_of(32), "no register class has {bits} bits");
            }
        }
        REG_SEQUENCE => {
            let is_pair =
                |pair: &[Operand]| matches!(*pair, [reg, Operand::SubReg(_) | Operand::Imm(_)] if is_register(reg));
            require!(inputs.chunks(2).all(is_pair), "the inputs must be pairs of a register and a part");
        }
        _ => {
            let is_pair = |pair: &[Operand]| matches!(pair, [Operand::Reg(..), Operand::Block(_)]);
            require!(result.reg().is_some(), "a result is not virtual");
            require!(inputs.chunks(2).all(is_pair), "the inputs must be pairs of a virtual register and a block");
            require!(inputs.iter().all(|&input| agrees(input)), "the values differ in type from the result");
        }
    }
    Ok(())
}

fn leaf(func: &Function, inst: Inst, ty: Ty) -> Verdict {
    let fits = match (func.opcode(inst), func.inputs(inst)[0]) {
        (G_CONSTANT, Operand::Imm(value)) => value == bits::sign_extend(value as u64, ty.bits()),
        (G_CONSTANT, Operand::WideImm(words)) => func.words(words).len() == ty.bits().div_ceil(64) as usize,
        (G_FCONSTANT, Operand::Float(format, _)) => ty == Ty::scalar(format.bits()),
        (G_FRAME_INDEX, Operand::Stack(_)) => ty.is_pointer(),
        (G_GLOBAL_VALUE, Operand::Global { .. } | Operand::External { .. }) => ty.is_pointer(),
        _ => false,
    };
    require!(fits && !ty.is_vector(), "the operand gives no value of type {ty}");
    Ok(())
}

fn cast(opcode: Opcode, to: Ty, from: Ty) -> Verdict {
    let (pointers, order) = ((is_pointers(to), is_pointers(from)), to.element_bits().cmp(&from.element_bits()));
    let fits = match opcode {
        G_ANYEXT | G_SEXT | G_ZEXT | G_FPEXT => pointers == (false, false) && order.is_gt(),
        G_INTTOPTR => pointers == (true, false),
        G_PTRTOINT => pointers == (false, true),
        G_ADDRSPACE_CAST => pointers == (true, true),
        G_BITCAST => to != from && to.bits() == from.bits() && to.is_pointer() == from.is_pointer(),
        _ => pointers == (false, false) && order.is_lt(),
    };
    require!(fits, "it cannot turn {from} into {to}");
    Ok(())
}

fn aggregate(func: &Function, inst: Inst, [first, second, third]: [Ty; 3]) -> Verdict {
    let (opcode, inputs) = (func.opcode(inst), func.inputs(inst));
    let adds_up = |count: usize, part: Ty, whole: Ty| count as u64 * u64::from(part.bits()) == whole.bits().into();
    let lies_in = |part: u32, whole: u32| {
        let offset = inputs.iter().find_map(|input| input.imm());
        offset.is_some_and(|offset| offset >= 0 && offset <= i64::from(whole) - i64::from(part))
    };
    let count = func.used_regs(inst).count();
    let fits = match opcode {
        G_MERGE_VALUES => count > 1 && !first.is_vector() && !second.is_vector() && adds_up(count, second, first),
        G_BUILD_VECTOR => first.is_vector() && first.element() == second && adds_up(count, second, first),
        G_BUILD_VECTOR_TRUNC => {
            first.is_vector()
                && first.lanes() as usize == count
                && second.is_scalar()
                && second.bits() > first.element_bits()
        }
        G_CONCAT_VECTORS => {
            count > 1 && second.is_vector() && first.element() == second.element() && adds_up(count, second, first)
        }
        G_UNMERGE_VALUES => func.num_results(inst) > 1 && adds_up(func.num_results(inst), first, second),
        G_EXTRACT => lies_in(first.bits(), second.bits()),
        G_INSERT => lies_in(second.bits(), first.bits()),
        G_EXTRACT_SUBVECTOR => first.element() == second.element() && lies_in(first.lanes(), second.lanes()),
        G_INSERT_SUBVECTOR => first.element() == second.element() && lies_in(second.lanes(), first.lanes()),
        G_INSERT_VECTOR_ELT => first.is_vector() && first.element() == second && third.is_scalar(),
        G_EXTRACT_VECTOR_ELT => second.is_vector() && second.element() == first && third.is_scalar(),
        G_SHUFFLE_VECTOR => {
            let Operand::ShuffleMask(mask) = inputs[2] else { return Err("the last input must be a mask".into()) };
            let (mask, sources) = (func.words(mask), 2 * u64::from(second.lanes()));
            require!(mask.iter().all(|&lane| lane < sources || lane == u64::MAX), "the mask names a missing lane");
            first.element() == second.element() && mask.len() == first.lanes() as usize
        }
        G_VECTOR_COMPRESS => first.is_vector() && first.lanes() == second.lanes(),
        G_SPLAT_VECTOR => {
            let truncates = second.is_scalar() && !is_pointers(first) && second.bits() > first.element_bits();
            first.is_vector() && (second == first.element() || truncates)
        }
        G_VECREDUCE_SEQ_FADD | G_VECREDUCE_SEQ_FMUL => first.is_scalar() && first == second && third.element() == first,
        _ => first.is_scalar() && !is_pointers(second) && first.bits() >= second.element_bits(),
    };
    require!(fits, "the parts do not fit the whole");
    Ok(())
}

fn access(func: &Function, inst: Inst, [first, second, third]: [Ty; 3]) -> Verdict {
    let opcode = func.opcode(inst);
    let address = match opcode {
        G_FENCE => return Ok(()),
        G_ATOMIC_CMPXCHG_WITH_SUCCESS => third,
        _ if opcode >= G_PREFETCH => first,
        _ => second,
    };
    require!(address.is_pointer(), "the address has type {address}, which is no pointer");
    let operands = func.memory_operands(inst);
    match opcode {
        G_PREFETCH => return Ok(()),
        G_ATOMIC_CMPXCHG_WITH_SUCCESS if first.is_vector() || second != Ty::S1 => {
            return Err("it gives a scalar or a pointer, and a boolean".to_owned());
        }
        G_MEMCPY | G_MEMMOVE | G_MEMCPY_INLINE => {
            require!(second.is_pointer() && third.is_scalar(), "it takes two pointers and a size");
            require!(operands.len() == 2, "it needs two memory operands, the store and the load");
        }
        _ => require!(operands.len() == 1, "it needs one memory operand"),
    }
    let (stored, is_load) = (operands[0].ty, matches!(opcode, G_LOAD | G_SEXTLOAD | G_ZEXTLOAD));
    require!(!is_load || operands[0].flags.contains(MemFlags::LOAD), "its memory operand is no load");
    require!(opcode != G_STORE || operands[0].flags.contains(MemFlags::STORE), "its memory operand is no store");
    match opcode {
        G_LOAD | G_STORE => {
            require!(!stored.is_none() && stored.bytes() <= first.bytes(), "{first} cannot hold {stored}")
        }
        G_SEXTLOAD | G_ZEXTLOAD => {
            let widens = !stored.is_none() && stored.bits() < first.bits() && !is_pointers(first);
            require!(widens, "it cannot extend {stored} to {first}");
        }
        _ => {}
    }
    Ok(())
}
