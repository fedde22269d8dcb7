//! Numbers that the linker may have to fill in.

use gmir::Constraint;
use gmir_amdgpu::field::relocation::ABS32_LO;

use crate::amdgpu::prelude::*;

pub const RULES: Rules = rules! {
    "lds-size" GROUPSTATICSIZE => B32: by(lds_size);
    "relocated-constant" RELOC_CONSTANT => B32: by(relocated_constant);
};

fn lds_size(cx: &mut Cx, _: Inst) -> Selected {
    if !cx.target.os().knows_lds_layout() {
        return value_of_symbol(cx, name(GROUPSTATICSIZE));
    }
    cx.move_constant(cx.result(), gmir_amdgpu::abi::FunctionInfo::of(cx.func).shared.lds_size as i64);
    Some(())
}

fn relocated_constant(cx: &mut Cx, inst: Inst) -> Selected {
    match cx.module.name_in(cx.func, *cx.arguments(inst).first()?) {
        Some(symbol) => value_of_symbol(cx, symbol),
        None => cx.object("the metadata must be a node of the module that holds one string"),
    }
}

fn value_of_symbol(cx: &mut Cx, symbol: &str) -> Selected {
    /// The flag that makes the next operand of inline assembly a result.
    const ONE_RESULT: i64 = 10;
    let result = cx.result();
    if let Some(id) = cx.module.find(symbol) {
        let opcode = if cx.is(result, SCALAR) { S_MOV_B32 } else { V_MOV_B32_e32 };
        return cx.select_exactly(opcode, &[Operand::Global { id, offset: 0, target_flags: ABS32_LO }]);
    }
    if symbol.is_empty() || !symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte)) {
        return cx.object("a symbol with such a name must be declared in the module");
    }
    // llc takes an operand that the module does not declare for an address relative to the PC, whatever its flags say.
    let text = cx.func.add_symbol(&format!("s_mov_b32 $0, \"{}\"@abs32@lo", symbol.replace('$', "$$")));
    let word = cx.func.new_reg(Ty::S32, Constraint::Class(class::SREG_32));
    let text = Operand::External { name: text, target_flags: 0 };
    cx.insert(INLINEASM, &[], &[text, 0.into(), ONE_RESULT.into(), Operand::def(word)]);
    cx.copy_part(result, word, 0);
    Some(())
}
