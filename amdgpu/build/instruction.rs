//! What the tables say of one opcode.

use crate::operand::{self, Operand, value_type};
use crate::rows::Row;

#[derive(Clone, Default)]
pub struct Instruction {
    pub name: String,
    /// The name without the parts that choose a form or a spelling.
    pub operation: String,
    pub encoding: String,
    /// The flags of its `Form`.
    pub form: Vec<String>,
    /// Only a generic opcode has one.
    pub signature: String,
    pub results: Vec<Operand>,
    pub inputs: Vec<Operand>,
    pub traits: Vec<String>,
}

impl Instruction {
    /// A row marked `true16` or `only16` also stands for its `_t16` and `_fake16` spellings.
    pub fn read(row: &Row) -> Vec<Instruction> {
        let (operands, traits) = (row.fields[0].as_str(), row.fields.get(1).map_or("", String::as_str));
        let Some(mark) = ["true16", "only16"].into_iter().find(|mark| traits.contains(mark)) else {
            return vec![Instruction::new(&row.name, operands, traits, &row.section)];
        };
        let spelled = |spelling: &str, operands: &str, features: &str| {
            let name = row.name.replace(".e64", &format!("{spelling}.e64"));
            Instruction::new(&name, operands, &traits.replace(mark, features), &row.section)
        };
        // The true form picks its halves by modifiers, so every source has them.
        let (results, sources) = operands.split_once('=').expect("a 16-bit instruction has a result");
        let needs_modifiers = |word: &str| value_type(word).is_some() && word != "mask";
        let modified = |word: &str| if needs_modifiers(word) { format!(" ~{word}") } else { format!(" {word}") };
        let sources: String = sources.split_whitespace().filter(|&word| word != "op_sel").map(modified).collect();
        let older = (mark == "true16").then(|| spelled("", operands, "-True16"));
        let real = spelled("'t16", &format!("{results}={sources} op_sel"), "+RealTrue16");
        older.into_iter().chain([real, spelled("'fake16", operands, "+True16 -RealTrue16")]).collect()
    }

    fn new(marked_name: &str, operands: &str, traits: &str, section: &[String]) -> Instruction {
        let parts = Vec::from_iter(parts(marked_name));
        let after = |wanted| parts.iter().filter(move |(mark, _)| *mark == wanted).map(|(_, part)| *part);
        let mut instruction = Instruction {
            name: marked_name.replace(['.', '\''], "_"),
            operation: Vec::from_iter(after('_')).join("_"),
            encoding: section[0].clone(),
            form: after('.').map(str::to_owned).collect(),
            ..Instruction::default()
        };
        instruction.add_traits(traits);
        instruction.add_traits(&section[3]);
        match instruction.encoding.as_str() {
            "Generic" => instruction.signature = operands.to_owned(),
            _ => instruction.set_operands(operands, section, |role| panic!("{marked_name}: {role} has no type")),
        }
        instruction
    }

    pub fn set_operands(&mut self, operands: &str, section: &[String], type_of: impl Fn(&str) -> String) {
        let (results, inputs) = operands.split_once('=').unwrap_or(("", operands));
        self.results = operand::read(results, &section[1], &type_of);
        self.inputs = operand::read(inputs, &section[2], &type_of);
    }

    /// The order of implicit registers is that in which they are added.
    pub fn add_traits(&mut self, words: &str) {
        for word in words.split_whitespace() {
            if !self.has(word) {
                self.traits.push(word.to_owned());
            }
        }
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.traits.iter().any(|word| word == wanted)
    }

    /// The traits that start with this sign, without it.
    pub fn marked(&self, sign: char) -> impl Iterator<Item = &str> {
        self.traits.iter().filter_map(move |word| word.strip_prefix(sign))
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.results.iter().chain(&self.inputs)
    }
}

/// The parts of a name, each with the mark before it.
fn parts(name: &str) -> impl Iterator<Item = (char, &str)> {
    const MARKS: [char; 3] = ['_', '.', '\''];
    std::iter::once('_').chain(name.chars().filter(|letter| MARKS.contains(letter))).zip(name.split(MARKS))
}
