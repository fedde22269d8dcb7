//! The element of a vector at an index that is known only at run time, and is the same in all lanes.
//!
//! Registers are indexed by words, so a wider element is moved one word at a time.

use super::prelude::*;

pub const RULES: Rules = rules! {
    "extract-element" G_EXTRACT_VECTOR_ELT(a, b) if Is(b, SWORD) => SCALAR | VECTOR: by(extract_element);
    "insert-element" G_INSERT_VECTOR_ELT(a, b, c) if Is(c, SWORD) => SCALAR | VECTOR: by(insert_element);
};

/// The pseudo instructions for one size of vector.
struct Indexed {
    words: u32,
    scalar_write: Opcode,
    /// For GPUs that index through `$m0`.
    relative_write: Opcode,
    /// For GPUs with an indexing mode.
    read: Opcode,
    write: Opcode,
}

const fn indexed(words: u32, [scalar_write, relative_write, read, write]: [Opcode; 4]) -> Indexed {
    Indexed { words, scalar_write, relative_write, read, write }
}

#[rustfmt::skip]
const SIZES: [Indexed; 11] = [
    indexed(2, [S_INDIRECT_REG_WRITE_MOVREL_B32_V2, V_INDIRECT_REG_WRITE_MOVREL_B32_V2,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V2, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V2]),
    indexed(3, [S_INDIRECT_REG_WRITE_MOVREL_B32_V3, V_INDIRECT_REG_WRITE_MOVREL_B32_V3,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V3, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V3]),
    indexed(4, [S_INDIRECT_REG_WRITE_MOVREL_B32_V4, V_INDIRECT_REG_WRITE_MOVREL_B32_V4,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V4, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V4]),
    indexed(5, [S_INDIRECT_REG_WRITE_MOVREL_B32_V5, V_INDIRECT_REG_WRITE_MOVREL_B32_V5,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V5, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V5]),
    indexed(8, [S_INDIRECT_REG_WRITE_MOVREL_B32_V8, V_INDIRECT_REG_WRITE_MOVREL_B32_V8,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V8, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V8]),
    indexed(9, [S_INDIRECT_REG_WRITE_MOVREL_B32_V9, V_INDIRECT_REG_WRITE_MOVREL_B32_V9,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V9, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V9]),
    indexed(10, [S_INDIRECT_REG_WRITE_MOVREL_B32_V10, V_INDIRECT_REG_WRITE_MOVREL_B32_V10,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V10, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V10]),
    indexed(11, [S_INDIRECT_REG_WRITE_MOVREL_B32_V11, V_INDIRECT_REG_WRITE_MOVREL_B32_V11,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V11, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V11]),
    indexed(12, [S_INDIRECT_REG_WRITE_MOVREL_B32_V12, V_INDIRECT_REG_WRITE_MOVREL_B32_V12,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V12, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V12]),
    indexed(16, [S_INDIRECT_REG_WRITE_MOVREL_B32_V16, V_INDIRECT_REG_WRITE_MOVREL_B32_V16,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V16, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V16]),
    indexed(32, [S_INDIRECT_REG_WRITE_MOVREL_B32_V32, V_INDIRECT_REG_WRITE_MOVREL_B32_V32,
        V_INDIRECT_REG_READ_GPR_IDX_B32_V32, V_INDIRECT_REG_WRITE_GPR_IDX_B32_V32]),
];

const FROM_FIRST_WORD: i64 = sub::WORD_NUMBERS[0];

fn extract_element(cx: &mut Cx, _: Inst) -> Selected {
    let ([vector, index], result) = (cx.bound_regs(), cx.result());
    let (words, size) = cx.indexable(vector)?;
    if let Some(lane) = cx.func.unsigned_constant(index).filter(|&lane| lane < cx.func.ty(vector).lanes().into()) {
        cx.copy_part(result, vector, lane as u32 * 32 * words);
        return Some(());
    }
    let vector = cx.widened(vector, 32 * size.words);
    let parts = (0..words).map(|word| {
        let (position, part) = (cx.word_position(index, words, word), cx.new_reg(cx.bank(vector), 32));
        if cx.is(vector, VECTOR) && !cx.has(Movrel) {
            cx.emit(size.read, &[part], &operands![vector, position, FROM_FIRST_WORD]);
        } else {
            cx.copy_to_phys(reg::M0, position);
            let opcode = if cx.is(vector, VECTOR) { V_MOVRELS_B32_e32 } else { S_MOVRELS_B32 };
            let read = cx.emit(opcode, &[part], &[Operand::part(vector, sub::SUB0)]);
            cx.func.push_input(read, Operand::Reg(vector, RegUse::IMPLICIT));
        }
        part
    });
    let parts: SmallVec<[Reg; 2]> = parts.collect();
    cx.sequence(result, &parts);
    Some(())
}

fn insert_element(cx: &mut Cx, _: Inst) -> Selected {
    let ([vector, element, index], result) = (cx.bound_regs(), cx.result());
    let (words, size) = cx.indexable(vector)?;
    if let Some(lane) = cx.func.unsigned_constant(index).filter(|&lane| lane < cx.func.ty(vector).lanes().into()) {
        return cx.replace_words(vector, element, lane as u32 * 32 * words);
    }
    let mut vector = cx.widened(vector, 32 * size.words);
    for word in 0..words {
        let (position, part) = (cx.word_position(index, words, word), cx.part(element, 32 * word, 32));
        let changed = cx.new_reg(cx.bank(result), 32 * size.words);
        if cx.is(result, VECTOR) && !cx.has(Movrel) {
            cx.emit(size.write, &[changed], &operands![vector, part, position, FROM_FIRST_WORD]);
        } else {
            // `$m0` takes the constant bus, so the element cannot.
            let part = cx.in_bank(part, cx.bank(result));
            cx.copy_to_phys(reg::M0, position);
            let opcode = if cx.is(result, VECTOR) { size.relative_write } else { size.scalar_write };
            cx.emit(opcode, &[changed], &operands![vector, part, FROM_FIRST_WORD]);
        }
        vector = changed;
    }
    cx.copy_part(result, vector, 0);
    Some(())
}

impl Cx<'_> {
    /// The words of an element, and the least size that holds the vector.
    fn indexable(&mut self, vector: Reg) -> Option<(u32, &'static Indexed)> {
        let ty = self.func.ty(vector);
        if !ty.element_bits().is_multiple_of(32) {
            return self.object("only elements of whole words can be indexed");
        }
        Some((ty.element_bits() / 32, SIZES.iter().find(|size| 32 * size.words >= ty.bits())?))
    }

    /// The position in the vector of one word of an element.
    fn word_position(&mut self, index: Reg, words_per_element: u32, word: u32) -> Reg {
        let mut position = index;
        if words_per_element > 1 {
            position = self.compute(S_MUL_I32, &args![position, i64::from(words_per_element)]);
        }
        if word > 0 {
            position = self.compute(S_ADD_I32, &args![position, i64::from(word)]);
        }
        position
    }
}
