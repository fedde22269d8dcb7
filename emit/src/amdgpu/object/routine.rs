//! The machine code of one function.

use gmir::{Error, ErrorKind, Function, GlobalId, Operand, Result};
use gmir_amdgpu::abi::{FunctionInfo, Preloaded};
use gmir_amdgpu::code::encode;
use gmir_amdgpu::field::relocation;
use gmir_amdgpu::{Subtarget, reg};

/// A function as bytes, with all that its code object must know of it.
pub struct Routine {
    pub(super) name: String,
    pub(super) target: Subtarget,
    pub(super) code: Vec<u8>,
    pub(super) references: Vec<Reference>,
    /// One more than the highest that it names or is given.
    pub(super) sgprs: u32,
    pub(super) vgprs: u32,
    pub(super) lds_size: u64,
    pub(super) scratch_size: u64,
}

/// A literal that is one word of the distance from itself to a global.
pub(super) struct Reference {
    pub at: u64,
    pub global: GlobalId,
    pub addend: i64,
    pub is_high: bool,
}

impl Routine {
    /// The function must have been through all passes.
    pub fn assemble(target: &Subtarget, func: &Function) -> Result<Routine> {
        crate::amdgpu::require_allocated(target, func)?;
        let (mut code, mut references, mut branches) = (Vec::new(), Vec::new(), Vec::new());
        let mut starts = vec![0; func.blocks.len()];
        for block in func.layout() {
            starts[block.index()] = code.len();
            for inst in func.insts(block) {
                let encoded = encode(target, func.opcode(inst), func.operands(inst));
                let encoded = encoded.map_err(|cause| Error::unsupported(func, inst, cause.to_string()))?;
                encoded.words().iter().for_each(|word| code.extend(word.to_le_bytes()));
                let at = code.len() - 4;
                match encoded.unresolved.map(|position| func.operands(inst)[position]) {
                    None => {}
                    Some(Operand::Block(to)) => branches.push((inst, at, to)),
                    Some(Operand::Global {
                        target_flags: kind @ (relocation::REL32_LO | relocation::REL32_HI),
                        id,
                        offset,
                    }) => {
                        references.push(Reference {
                            at: at as u64,
                            global: id,
                            addend: offset,
                            is_high: kind == relocation::REL32_HI,
                        });
                    }
                    Some(_) => {
                        return Err(Error::unsupported(
                            func,
                            inst,
                            "only what lies in the same code object can be referred to",
                        ));
                    }
                }
            }
        }
        for (inst, at, to) in branches {
            let words = i16::try_from((starts[to.index()] as i64 - (at as i64 + 4)) / 4);
            let words = words.map_err(|_| {
                Error::new(ErrorKind::LimitExceeded, "a branch goes further than 128 KiB").at_inst(func, inst)
            })?;
            code[at..at + 2].copy_from_slice(&words.to_le_bytes());
        }
        let given = Preloaded::all().filter_map(|value| target.argument(value)?.register());
        let named = func.all_insts().flat_map(|inst| func.operands(inst)).filter_map(|operand| operand.phys());
        let (mut sgprs, mut vgprs) = (0, 0);
        for place in given.chain(named).map(reg::decode) {
            let end = place.index + place.bits.div_ceil(32);
            match place.file {
                reg::File::Sgpr => sgprs = sgprs.max(end),
                reg::File::Vgpr => vgprs = vgprs.max(end),
                reg::File::Agpr => return Err(super::unsupported("AGPRs cannot yet be counted")),
                _ => {}
            }
        }
        let (lds_size, scratch_size) = (FunctionInfo::of(func).shared.lds_size, func.frame.size);
        Ok(Routine {
            name: func.name.clone(),
            target: target.clone(),
            code,
            references,
            sgprs,
            vgprs,
            lds_size,
            scratch_size,
        })
    }
}
