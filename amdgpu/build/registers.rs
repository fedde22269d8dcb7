//! Register classes and sub-registers.

use crate::rows::Row;

pub fn classes(rows: &[Row]) -> String {
    let (mut out, mut infos, mut members) = (String::new(), String::new(), String::new());
    for (number, row) in rows.iter().enumerate() {
        let name = &row.name;
        let bits = &row.fields[0];
        out += &format!("pub const {}: RegClass = RegClass({number});\n", name.to_uppercase());
        infos += &format!("ClassInfo {{ name: {name:?}, bits: {bits} }},\n");
        let groups = row.fields[1].split_whitespace().map(|group| format!("group::{}", group.to_uppercase()));
        members += &format!("{},\n", groups.collect::<Vec<_>>().join(" | "));
    }
    out + &format!("pub(crate) const INFO: &[ClassInfo] = &[{infos}];\nconst MEMBERS: &[u16] = &[{members}];\n")
}

/// Lengths in words, and how many starting words each has. An id is one byte, which leaves out late runs of 5 and 6.
const RUNS: [(usize, usize); 8] = [(1, 32), (2, 31), (3, 30), (4, 29), (5, 13), (6, 13), (8, 25), (16, 17)];

pub fn sub_registers() -> String {
    let mut parts = vec![(String::new(), 0, 0)];
    for half in 0..64 {
        let word = if half < 2 { String::new() } else { format!("sub{}_", half / 2) };
        parts.push((word + ["lo16", "hi16"][half % 2], 16 * half, 16));
    }
    let mut runs = [(0, 0); 17];
    for (length, starts) in RUNS {
        runs[length] = (parts.len(), starts);
        for start in 0..starts {
            let words: Vec<_> = (start..start + length).map(|word| format!("sub{word}")).collect();
            parts.push((words.join("_"), 32 * start, 32 * length));
        }
    }
    let (mut out, mut infos) = (String::new(), String::new());
    for (number, (name, offset, bits)) in parts.iter().enumerate() {
        if (16..=256).contains(bits) {
            out += &format!("pub const {}: SubReg = SubReg({number});\n", name.to_uppercase());
        }
        infos += &format!("SubRegInfo {{ name: {name:?}, offset: {offset}, bits: {bits} }},\n");
    }
    out + &format!("pub(crate) const INFO: &[SubRegInfo] = &[{infos}];\nconst RUNS: [(u32, u32); 17] = {runs:?};\n")
}
