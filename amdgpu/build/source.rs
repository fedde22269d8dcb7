//! Rust source for what several tables say.

use crate::name_hash;

/// The value of a `bitflags` type that has the flags with these names in lower case.
pub fn flags<'a>(ty: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().fold(format!("{ty}::empty()"), |all, name| format!("{all}.union({ty}::{})", name.to_uppercase()))
}

/// The `Needs` that the words with a `+` or a `-` state.
pub fn needs(words: &[impl AsRef<str>]) -> String {
    let signed = |sign| words.iter().filter_map(move |word| word.as_ref().strip_prefix(sign));
    let features = |sign| String::from_iter(signed(sign).map(|name| format!("Feature::{name}, ")));
    format!("Needs::new(&[{}], &[{}])", features('+'), features('-'))
}

/// `VdstIn` for `vdst_in`.
pub fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// The table that [`name_hash::probe`] searches. It is at most a third full, so most searches take one step.
pub fn name_table(names: &[String]) -> String {
    let mut slots = vec![name_hash::EMPTY; (3 * names.len()).next_power_of_two()];
    for (number, name) in names.iter().enumerate() {
        let Err(slot) = name_hash::probe(&slots, name, |other| &names[other]) else { panic!("{name} is listed twice") };
        slots[slot] = (number as u16).to_le_bytes();
    }
    // As one string of bytes, the table costs the compiler nothing.
    format!("static BY_NAME: &[[u8; 2]] = b\"{}\".as_chunks().0;\n", slots.as_flattened().escape_ascii())
}
