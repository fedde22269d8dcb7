//! Turns printed MIR into patterns in which numbered registers are variables, named after their opcodes.

use std::collections::HashMap;
use std::ops::Range;

const SHORT_NAMES: [(&str, &str); 11] = [
    ("CONSTANT", "C"),
    ("FCONSTANT", "C"),
    ("IMPLICIT_DEF", "DEF"),
    ("GLOBAL_VALUE", "GV"),
    ("MERGE_VALUES", "MV"),
    ("UNMERGE_VALUES", "UV"),
    ("INTRINSIC", "INT"),
    ("INTRINSIC_W_SIDE_EFFECTS", "INT"),
    ("INSERT_VECTOR_ELT", "IVEC"),
    ("EXTRACT_VECTOR_ELT", "EVEC"),
    ("SHUFFLE_VECTOR", "SHUF"),
];

/// One pattern for each line.
pub(super) fn for_lines(lines: &[&str]) -> Vec<String> {
    let names = name_registers(lines);
    let margin = lines.first().map_or("", |line| super::indent_of(line));
    // A phi can mention a register before its definition does, so the first mention defines the variable.
    let mut defining_lines = HashMap::new();
    let mut patterns = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        if super::is_blank(line) {
            patterns.push(if line.is_empty() { "{{^$}}" } else { "{{  $}}" }.to_owned());
            continue;
        }
        let line = line.strip_prefix(margin).unwrap_or(line).trim_end();
        let (mut pattern, mut copied) = (String::new(), 0);
        for span in registers(line) {
            let Some(name) = names.get(&line[span.clone()]) else { continue };
            pattern += &escape(&line[copied..span.start]);
            copied = span.end;
            pattern += &match defining_lines.get(name) {
                // FileCheck can refer back to only nine variables of one line.
                Some(&defined) if defined == number => "{{%[0-9]+}}".to_owned(),
                Some(_) => format!("[[{name}]]"),
                None => format!("[[{name}:%[0-9]+]]"),
            };
            defining_lines.entry(name).or_insert(number);
        }
        patterns.push(pattern + &escape(&line[copied..]));
    }
    patterns
}

/// Keeps FileCheck from reading literal text as a variable or a regular expression.
pub(super) fn escape(text: &str) -> String {
    text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}")
}

/// Where the line has a register such as `%12`.
fn registers(line: &str) -> impl Iterator<Item = Range<usize>> {
    line.match_indices('%').filter_map(|(at, _)| {
        let digits = line[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
        (digits > 0).then_some(at..at + 1 + digits)
    })
}

fn name_registers<'a>(lines: &[&'a str]) -> HashMap<&'a str, String> {
    let mut names = HashMap::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for (results, rest) in lines.iter().filter_map(|line| line.split_once(" = ")) {
        let mut words = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let Some(opcode) = words.find(|word| word.starts_with(|c: char| c.is_ascii_uppercase())) else { continue };
        let opcode = opcode.strip_prefix("G_").unwrap_or(opcode);
        let stem = SHORT_NAMES.iter().find(|(long, _)| *long == opcode).map_or(opcode, |(_, short)| short);
        let stem = if stem.ends_with(|c: char| c.is_ascii_digit()) { format!("{stem}_") } else { stem.to_owned() };
        for span in registers(results) {
            names.entry(&results[span]).or_insert_with(|| {
                let count = counts.entry(stem.clone()).or_default();
                *count += 1;
                if *count == 1 { stem.clone() } else { format!("{stem}{}", *count - 1) }
            });
        }
    }
    names
}
