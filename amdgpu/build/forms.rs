//! The short, SDWA, DPP and paired forms of the vector instructions.

use std::collections::HashMap;

use crate::instruction::Instruction;
use crate::rows::Row;

/// The forms in the order of the fields of `Forms`.
pub const KINDS: [&str; 4] = ["e32", "sdwa", "dpp", "e64_dpp"];

/// The families that have pairs, each under names of its own.
const PAIRED: [(&str, &str); 2] = [("gfx11", "+Gfx11 -Gfx12 +Wave32"), ("gfx12", "+Gfx12 +Wave32")];

/// An opcode, and one of its forms.
pub struct Link {
    pub long: String,
    pub kind: usize,
    pub form: String,
}

/// Two short forms that run as one instruction.
pub struct Pair {
    pub halves: [String; 2],
    pub name: String,
    pub number: u16,
}

#[derive(Default)]
pub struct Derived {
    pub instructions: Vec<Instruction>,
    pub links: Vec<Link>,
    pub pairs: Vec<Pair>,
}

pub fn derive(written: &[Instruction], forms: &[Row], halves: &[Row]) -> Derived {
    let by_name: HashMap<_, _> = written.iter().map(|it| (it.name.as_str(), it)).collect();
    let mut derived = Derived::default();
    // The generator needs this crate, so a row that outlives its opcode must not stop the build.
    for (row, long) in forms.iter().filter_map(|row| Some((row, *by_name.get(row.name.as_str())?))) {
        let kind = KINDS.iter().position(|&kind| kind == row.section[0]).expect("a kind of form");
        let name = format!("{}_{}", long.name.trim_end_matches("_e64"), KINDS[kind]);
        derived.links.push(Link { long: long.name.clone(), kind, form: name.clone() });
        if !by_name.contains_key(name.as_str()) {
            derived.instructions.push(form_of(long, name, row));
        }
    }

    let find =
        |name: &str| by_name.get(name).copied().or_else(|| derived.instructions.iter().find(|it| it.name == name));
    let halves = Vec::from_iter(halves.iter().filter_map(|row| Some((find(&row.name)?.clone(), row))));
    let number = |row: &Row| row.fields[0].parse::<u16>().expect("a number");
    for (x, x_row) in halves.iter().filter(|(_, row)| row.fields[1] == "either") {
        for (y, y_row) in &halves {
            for (family, features) in
                PAIRED.into_iter().filter(|it| it.0 == "gfx11" || !x.has("+Dot5") && !y.has("+Dot5"))
            {
                let (pair, number) = (pair_of(x, y, family, features), number(x_row) << 5 | number(y_row));
                derived.pairs.push(Pair { halves: [x.name.clone(), y.name.clone()], name: pair.name.clone(), number });
                derived.instructions.push(pair);
            }
        }
    }
    derived
}

/// A form has the types and traits of its long opcode, but its own operands and implicit registers.
fn form_of(long: &Instruction, name: String, row: &Row) -> Instruction {
    let form = Vec::from_iter(row.section[0].split('_').map(str::to_owned));
    let encoding = if form[0] == "e64" || long.encoding == "Vop3p" { long.encoding.as_str() } else { "Vop" };
    let mut instruction = Instruction { name, encoding: encoding.to_owned(), form, ..long.clone() };
    instruction.traits.retain(|word| !word.starts_with(['<', '>']));
    instruction.add_traits(&row.fields[1]);
    let type_of = |role: &str| long.operands().find(|operand| operand.role == role)?.ty.clone();
    let or_result = |role: &str| type_of(role).or_else(|| type_of("vdst")).expect("the long form has the operand");
    instruction.set_operands(&row.fields[0], &row.section, or_result);
    instruction
}

fn pair_of(x: &Instruction, y: &Instruction, family: &str, features: &str) -> Instruction {
    let name = format!("V_DUAL_{}_X_{}_{family}", &x.name["V_".len()..], &y.name["V_".len()..]);
    let mut pair = Instruction { name, operation: "V_DUAL".to_owned(), form: vec!["pair".to_owned()], ..x.clone() };
    for (operands, added) in [(&mut pair.results, &y.results), (&mut pair.inputs, &y.inputs)] {
        for mut operand in added.iter().cloned() {
            operand.role += "_y";
            operand.tied_to = operand.tied_to.map(|_| 1);
            operands.push(operand);
        }
    }
    pair.traits.clear();
    let reads = ["<vcc", "<mode", "<exec"].into_iter().filter(|read| x.has(read) || y.has(read));
    reads.chain([features]).for_each(|word| pair.add_traits(word));
    pair
}
