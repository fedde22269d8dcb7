//! What the late passes and the encoder read of each opcode: its number, layout, timing and other forms.

use std::collections::HashMap;

use crate::descs::Opcodes;
use crate::forms::{Derived, KINDS};
use crate::rows::{Pool, Row};
use crate::source::{camel_case, flags};

/// In the order of `Family`.
const FAMILIES: [&str; 8] = ["gfx8", "gfx9", "gfx90a", "gfx942", "gfx950", "gfx10", "gfx11", "gfx12"];

/// In a table of indices, the absence of one.
const NONE: u16 = u16::MAX;

/// Reads `gfx8:3 gfx10:-`, in which each value holds until the next family that is named.
fn by_family(field: &str) -> [u16; FAMILIES.len()] {
    let (changes, mut value) = (HashMap::<_, _>::from_iter(field.split(' ').filter_map(|it| it.split_once(':'))), NONE);
    FAMILIES.map(|family| {
        value =
            changes.get(family).map_or(value, |text| if *text == "-" { NONE } else { text.parse().expect("a number") });
        value
    })
}

fn code(section: &[String], numbers: [u16; FAMILIES.len()], mnemonics: usize) -> String {
    let [layout, unit, latency, hazard] = [0, 1, 2, 3].map(|field| camel_case(&section[field]));
    format!(
        "Code {{ layout: Layout::{layout}, unit: Unit::{unit}, latency: Latency::{latency}, hazard: Hazard::{hazard}, \
         counters: {}, numbers: {numbers:?}, mnemonics: {mnemonics} }}",
        flags("Counters", section[4].split_whitespace())
    )
}

pub fn codes(opcodes: &Opcodes, bases: &[String], derived: &Derived, rows: &[Row], aliases: &[Row]) -> String {
    let (mut codes, mut mnemonics) = (Pool::default(), Pool::default());
    let mut by_name = HashMap::new();
    for row in rows {
        // The row of the pairs has no number, as each has its own.
        let pairs = derived.pairs.iter().filter(|_| row.name == "V_DUAL");
        let pairs = pairs.map(|pair| (&pair.name, format!("gfx11:{}", pair.number)));
        let spelled = mnemonics.number(row.fields.get(1).map_or("", String::as_str));
        for (name, numbers) in pairs.chain([(&row.name, row.fields[0].clone())]) {
            let code = code(&row.section, by_family(&numbers), spelled);
            by_name.insert(name.to_uppercase(), codes.number(&code) as u16);
            if name.starts_with("IMAGE_") {
                let blind = code.replace("Counters::VECTOR_MEMORY", "Counters::STORES");
                by_name.insert(format!("{name} BLIND"), codes.number(&blind) as u16);
            }
        }
    }
    let index_of = |name: &str| by_name.get(&name.to_uppercase()).copied().unwrap_or(NONE);
    let aliases: HashMap<_, _> = aliases.iter().map(|row| (row.name.as_str(), &row.fields)).collect();
    let names = opcodes.all.iter().map(|it| aliases.get(it.name.as_str()).map_or(&it.name, |fields| &fields[0]));
    let of_opcodes = Vec::from_iter(names.map(|name| index_of(name)));
    let of_bases =
        Vec::from_iter(bases.iter().map(|base| ["", " BLIND"].map(|it| index_of(&format!("IMAGE_{base}{it}")))));
    let alias = |name: &str| {
        let upper = aliases.get(name)?.get(1).map_or(NONE, |upper| index_of(upper));
        Some(format!("(op::{name}, {upper}), "))
    };
    let aliases = String::from_iter(opcodes.all.iter().filter_map(|it| alias(&it.name)));
    format!("static CODES: &[Code] = &[{}];\n", codes.values.join(",\n"))
        + &format!("static OF_OPCODES: &[u16] = &{of_opcodes:?};\nstatic OF_BASES: &[[u16; 2]] = &{of_bases:?};\n")
        + &format!("static ALIASES: &[(Opcode, u16)] = &[{aliases}];\n")
        + &spellings(&mnemonics.values)
}

/// Reads `ds_read_b32 gfx11:ds_load_b32`. The words lie in one string, so that the table holds no pointers.
fn spellings(fields: &[String]) -> String {
    let (mut text, mut ranges) = (String::new(), Vec::new());
    for field in fields {
        let mut add = |word: &str| {
            text += word;
            [text.len() - word.len(), text.len()]
        };
        let mut current = add(field.split(' ').next().unwrap_or(""));
        ranges.push(FAMILIES.map(|family| {
            let change = field.split(' ').find_map(|word| word.strip_prefix(family)?.strip_prefix(':'));
            current = change.map_or(current, &mut add);
            current
        }));
    }
    format!("static MNEMONIC_TEXT: &str = {text:?};\nstatic MNEMONICS: &[[[u32; 2]; Family::COUNT]] = &{ranges:?};\n")
}

pub fn latencies(rows: &[Row]) -> String {
    let variants =
        String::from_iter(rows.iter().map(|row| format!("/// As `{}`.\n{},\n", row.fields[0], camel_case(&row.name))));
    let cycles = Vec::from_iter(rows.iter().map(|row| by_family(&row.fields[1])));
    "/// Instructions that take equally long on every GPU.\n#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n".to_owned()
        + &format!("#[non_exhaustive]\npub enum Latency {{ {variants} }}\n")
        + &format!("static CYCLES: &[[u16; Family::COUNT]] = &{cycles:?};\n")
}

pub fn links(opcodes: &Opcodes, derived: &Derived) -> String {
    let numbers: HashMap<_, _> = opcodes.all.iter().zip(0u16..).map(|(it, number)| (&it.name, number)).collect();
    let (mut groups, mut group_of) = (Vec::new(), vec![NONE; opcodes.all.len()]);
    for link in &derived.links {
        let (long, form) = (numbers[&link.long], numbers[&link.form]);
        if group_of[usize::from(long)] == NONE {
            group_of[usize::from(long)] = groups.len() as u16;
            groups.push([NONE; 1 + KINDS.len()]);
        }
        let group = group_of[usize::from(long)];
        group_of[usize::from(form)] = group;
        groups[usize::from(group)][0] = long;
        groups[usize::from(group)][1 + link.kind] = form;
    }
    let numbered = |pair: &crate::forms::Pair| [&pair.halves[0], &pair.halves[1], &pair.name].map(|name| numbers[name]);
    let mut pairs = Vec::from_iter(derived.pairs.iter().map(numbered));
    pairs.sort_unstable();
    format!("static GROUPS: &[[u16; 5]] = &{groups:?};\nstatic GROUP_OF: &[u16] = &{group_of:?};\n")
        + &format!("static PAIRS: &[[u16; 3]] = &{pairs:?};\n")
}
