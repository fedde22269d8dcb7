//! Inline assembly becomes instructions like any others, so that they get their waits and their hazards are known.

use gmir::pass::fired;
use gmir::{Error, Function, Inst, MemOperand, Operand, Props, Result};
use gmir_amdgpu::code::{Assembler, Decoder, write_register};
use gmir_amdgpu::{Gpu, Writer};

pub(super) const RULE: (&str, &str) = ("assemble", "makes instructions of inline assembly");

/// They take a while to make, and few functions need them.
pub(super) struct Tools {
    gpu: Gpu,
    assembler: Assembler,
    decoder: Decoder,
}

pub(super) fn expand(writer: &mut Writer<'_>, inst: Inst, tools: &mut Option<Tools>) -> Result<()> {
    let gpu = writer.target.gpu;
    fired(RULE.0, writer.func, inst);
    let text = filled_in(writer.func, inst).map_err(|cause| Error::invalid(writer.func, inst, cause))?;
    for statement in statements(&text) {
        let refuse = |cause: &str| Error::unsupported(writer.func, inst, format!("in `{statement}`: {cause}"));
        if statement.starts_with('.') || statement.split_whitespace().next().is_some_and(|word| word.ends_with(':')) {
            return Err(refuse("inline assembly cannot have labels or directives"));
        }
        tools.take_if(|known| known.gpu != gpu);
        let tools =
            tools.get_or_insert_with(|| Tools { gpu, assembler: Assembler::new(&gpu), decoder: Decoder::new(&gpu) });
        let encoded = tools.assembler.assemble(statement).map_err(|cause| refuse(&cause))?;
        let decoded = tools.decoder.decode(encoded.words()).ok_or_else(|| refuse("no opcode has this code"))?;
        let info = writer.func.isa.opcode(decoded.opcode);
        if info.has(Props::TERMINATOR) {
            return Err(refuse("inline assembly cannot branch or end the program"));
        }
        let (results, inputs) = decoded.operands.split_at(info.num_defs.into());
        let made = writer.emit(decoded.opcode, results, inputs);
        if info.has(Props::LOAD | Props::STORE) {
            // Its author has chosen the cache policy, so it must not count as an unknown atomic.
            writer.func.set_memory(made, &[MemOperand::default()]);
        }
    }
    Ok(())
}

fn statements(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split(';').next()?.split("//").next());
    code.map(str::trim).filter(|line| !line.is_empty())
}

/// The text, with the operands in place of `$0`, `${1}` and `${2:n}`.
fn filled_in(func: &Function, inst: Inst) -> Result<String, String> {
    let operands = func.operands(inst);
    let Some(&Operand::External { name, .. }) = operands.first() else { return Err("it has no text".to_owned()) };
    // After the text and its options, each operand is a word that counts its parts, and then those.
    let (mut groups, mut position) = (Vec::new(), 2);
    while let Some(word) = operands.get(position).and_then(|it| it.imm()) {
        groups.extend(operands.get(position + 1));
        position += 1 + (word >> 3 & 0x1fff) as usize;
    }
    let (mut text, mut rest) = (String::new(), func.symbol(name));
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let digits = after.find(|it: char| !it.is_ascii_digit()).unwrap_or(after.len());
        let reference;
        (reference, rest) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}').ok_or("a `${` is not closed")?,
            None if after.starts_with('$') => after.split_at(1),
            None => after.split_at(digits),
        };
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        match (number.parse().ok().and_then(|number: usize| groups.get(number)), modifier) {
            _ if reference == "$" => text.push('$'),
            (None, "comment") => text.push(';'),
            (Some(&Operand::Phys(register, _)), "" | "r") if write_register(register, &mut text).is_ok() => {}
            (Some(&Operand::Imm(value)), "" | "c" | "r") => text += &value.to_string(),
            (Some(&Operand::Imm(value)), "n") => text += &value.wrapping_neg().to_string(),
            _ => return Err(format!("`${{{reference}}}` names no register or number")),
        }
    }
    Ok(text + rest)
}
