//! From the bytes of code to instructions that the wave machine runs.

use std::collections::BTreeSet;

use gmir::{Block, Function, InsertPoint, Opcode, Operand, Origin, OriginId, Props, RegUse, operands};
use gmir_amdgpu::code::{Decoded, Decoder};
use gmir_amdgpu::object::{CodeObject, Contents};
use gmir_amdgpu::op::*;
use gmir_amdgpu::{Gpu, ISA, reg};
use hashbrown::HashMap;

use super::BASE;

/// An instruction and its address in the object. What cannot be decoded shows as the end of the code.
type Placed = (u64, Decoded);

/// The origin of each instruction has its address.
pub(super) fn lift(object: &CodeObject) -> (Function, HashMap<u64, Block>) {
    let (insts, mut leaders) = decode(object);
    for (index, (at, inst)) in insts.iter().enumerate() {
        let is_last = ISA.opcode(inst.opcode).has(Props::TERMINATOR) || inst.opcode == S_SWAPPC_B64;
        leaders.extend(
            is_last
                .then_some(end_of(*at, inst))
                .into_iter()
                .chain(target_of(*at, inst))
                .chain(computed_target(&insts[index..])),
        );
    }
    let mut func = Function::new(&ISA, "");
    (func.stage.selected, func.stage.banks_selected) = (true, true);
    let entry = func.new_block(None);
    func.append_block(entry);
    func.insert(InsertPoint::End(entry), S_SETPC_B64, &[], &operands![reg::PC_REG], OriginId::NONE);
    let starts = insts.iter().map(|it| it.0).filter(|at| leaders.contains(at));
    let blocks = HashMap::from_iter(starts.map(|at| (BASE + at, func.new_block(None))));
    let mut lifter = Lifter { func, gpu: object.identity.gpu, block: entry, origin: OriginId::NONE };
    for (at, inst) in &insts {
        if let Some(&block) = blocks.get(&(BASE + at)) {
            lifter.func.append_block(block);
            lifter.func.add_edge(std::mem::replace(&mut lifter.block, block), block, None);
        }
        lifter.origin = lifter.func.origins.push(Origin { offset: *at as u32, ..Origin::default() });
        match target_of(*at, inst).map(|target| blocks.get(&BASE.wrapping_add(target))) {
            Some(Some(&target)) => lifter.emit(inst.opcode, &[target.into()]),
            Some(None) => lifter.emit(S_CODE_END, &[]),
            None => lifter.lift(inst, BASE + end_of(*at, inst)),
        }
    }
    (lifter.func, blocks)
}

/// With the addresses of the symbols, at each of which it starts afresh.
fn decode(object: &CodeObject) -> (Vec<Placed>, BTreeSet<u64>) {
    let (decoder, mut insts, mut leaders) = (Decoder::new(&object.identity.gpu), Vec::new(), BTreeSet::new());
    let end_of_code = || Decoded { opcode: S_CODE_END, operands: Default::default(), words: 1, literals: 0 };
    for (number, section) in
        object.sections.iter().enumerate().filter(|it| it.1.contents == Contents::Code && it.1.size > 0)
    {
        let words = Vec::from_iter(section.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        let symbols = object.symbols.iter().filter(|symbol| symbol.section == Some(number));
        let bounds = Vec::from_iter(BTreeSet::from_iter(
            symbols.map(|it| words.len().min(it.offset as usize / 4)).chain([0, words.len()]),
        ));
        for &[mut done, end] in bounds.array_windows() {
            leaders.insert(section.address + 4 * done as u64);
            while done < end {
                let inst = decoder.decode(&words[done..end]).unwrap_or_else(end_of_code);
                insts.push((section.address + 4 * done as u64, inst));
                done += insts[insts.len() - 1].1.words;
            }
        }
        insts.push((section.address + section.size - 1, end_of_code()));
    }
    (insts, leaders)
}

fn end_of(at: u64, inst: &Decoded) -> u64 {
    at + 4 * inst.words as u64
}

fn target_of(at: u64, inst: &Decoded) -> Option<u64> {
    Some(
        end_of(at, inst).wrapping_add_signed(
            4 * inst.operands.first()?.imm().filter(|_| ISA.opcode(inst.opcode).has(Props::BRANCH))?,
        ),
    )
}

/// A long branch adds a literal to the program counter, and so does the call of a function without a symbol.
fn computed_target(insts: &[Placed]) -> Option<u64> {
    let ((at, first), rest) = insts.split_first().filter(|(first, _)| first.1.opcode == S_GETPC_B64)?;
    let (_, sum) = rest.iter().take(5).find(|it| it.1.opcode == S_ADD_U32)?;
    Some(end_of(*at, first).wrapping_add_signed((sum.operands[2].imm()? as i32).into()))
}

struct Lifter {
    func: Function,
    gpu: Gpu,
    block: Block,
    origin: OriginId,
}

impl Lifter {
    /// `next` is the address of the instruction that follows.
    fn lift(&mut self, Decoded { opcode, operands, .. }: &Decoded, next: u64) {
        let (counter, next) = (Operand::Phys(reg::PC_REG, RegUse::DEF), Operand::Imm(next as i64));
        match *opcode {
            S_GETPC_B64 => self.emit(S_MOV_B64_IMM_PSEUDO, &[operands[0], next]),
            S_SWAPPC_B64 => {
                self.emit(S_MOV_B64, &[counter, operands[1]]);
                self.emit(S_MOV_B64_IMM_PSEUDO, &[operands[0], next]);
                self.emit(S_SETPC_B64, &operands![reg::PC_REG]);
            }
            _ => self.emit(*opcode, operands),
        }
    }

    /// In wave32 the upper half of `$vcc` is a register like any other.
    fn emit(&mut self, opcode: Opcode, explicit: &[Operand]) {
        let info = ISA.opcode(opcode);
        let implicit = [(info.implicit_defs, RegUse::IMPLICIT_DEF), (info.implicit_uses, RegUse::IMPLICIT)]
            .into_iter()
            .flat_map(|(all, how)| all.iter().map(move |&it| (it, how)));
        let implicit = implicit.map(|(it, how)| {
            Operand::Phys(if matches!(it, reg::VCC | reg::EXEC) { self.gpu.as_mask(it) } else { it }, how)
        });
        let explicit = explicit.iter().map(|&operand| match operand {
            Operand::Phys(reg::SGPR_NULL | reg::SGPR_NULL64, how) if how.is_def() => Operand::NoReg,
            Operand::Phys(reg::SGPR_NULL | reg::SGPR_NULL64, _) => Operand::Imm(0),
            Operand::Phys(reg::SRC_SCC, how) => Operand::Phys(reg::SCC, how),
            other => other,
        });
        let operands = Vec::from_iter(explicit.chain(implicit));
        let (results, inputs) = operands.split_at(info.num_defs.into());
        self.func.insert(InsertPoint::End(self.block), opcode, results, inputs, self.origin);
    }
}
