//! Hand-written rules choose their opcodes from tables, where the coverage of forms does not see them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use gmir::{Opcode, Props};
use gmir_amdgpu::{Desc, ISA};

/// The text of all files in a folder.
fn text_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_in(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

/// The machine operations that the lines name, each with one of its spellings.
fn operations<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<usize, &'a str> {
    let operation = |opcode: Opcode| {
        let (first, _) = Desc::of(opcode)?.siblings().next()?;
        (!ISA.opcode(opcode).has(Props::GENERIC)).then_some(first.index())
    };
    let words = lines.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.filter_map(|word| Some((operation(ISA.opcode_named(word)?)?, word))).collect()
}

/// What a CHECK line, of any prefix, wants to find.
fn expectation(line: &str) -> Option<&str> {
    let (directive, pattern) = line.trim_start().strip_prefix([';', '#'])?.trim_start().split_once(':')?;
    let is_check = directive.chars().all(|it| matches!(it, 'A'..='Z' | '0'..='9' | '-'));
    (is_check && !directive.ends_with("-NOT")).then_some(pattern)
}

#[test]
fn each_operation_that_the_selector_names_is_in_the_output_of_a_fixture() {
    let [source, fixtures] = ["../isel/src/amdgpu", "fixtures"].map(|folder| text_in(Path::new(folder)));
    let named = operations(source.lines().filter(|line| !line.trim_start().starts_with("//")));
    let expected = operations(fixtures.lines().filter_map(expectation));
    let missing = Vec::from_iter(named.iter().filter(|(key, _)| !expected.contains_key(key)).map(|(_, name)| name));
    assert!(
        !named.is_empty() && missing.is_empty(),
        "no fixture has {} of {}: {missing:?}",
        missing.len(),
        named.len()
    );
}
