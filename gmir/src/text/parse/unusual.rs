//! The spellings of YAML that llc reads but never writes, and the slips that people make in keys.

use serde_yaml::Value;

use super::{Parser, header};
use crate::text::cursor::error_at;
use crate::text::spelling::STAGE_KEYS;
use crate::text::{MirFile, yaml};
use crate::{Error, Function, IrModule, Result};

impl Parser {
    /// Reads a document that is one flow mapping, or whose body is not a literal block, by way of the usual form.
    /// `None` if it is neither. All its instructions and errors are placed at its start.
    #[cold]
    pub(super) fn parse_any_yaml(
        &mut self,
        file: &MirFile<'_>,
        index: usize,
        module: &IrModule,
        func: &mut Function,
    ) -> Option<Result<()>> {
        let range = file.function_range(index);
        let text = &file.text[range.clone()];
        let has_block =
            |line: &str| line.split_once("body:").is_some_and(|(_, rest)| rest.trim_start().starts_with('|'));
        if text.lines().any(has_block) {
            return None;
        }
        let mut fields = header::any_yaml(file.text, range.clone()).ok()?;
        let body = fields.as_mapping_mut()?.shift_remove("body").unwrap_or(Value::String(String::new()));
        let lines = body.as_str()?.lines().flat_map(|line| ["  ", line, "\n"]);
        let usual = format!("{}body: |\n{}", yaml::in_llc_form(&fields)?, lines.collect::<String>());
        let outcome = self.read(&usual, 0..usual.len(), module, func);
        func.origins.iter_mut().skip(1).for_each(|origin| origin.offset = range.start as u32);
        Some(outcome.map_err(|error| error.at_offset(range.start)))
    }
}

/// A key that is not known is kept, as a later LLVM may have it. One that is nearly a key with a meaning is a slip.
pub(super) fn misspelled(key: &str, at: usize) -> Option<Error> {
    const OTHER_KEYS: [&str; 6] =
        ["body", "liveins", "registers", "machineFunctionInfo", "tracksRegLiveness", "fixedStack"];
    let near = |keys: &[&'static str]| keys.iter().copied().find(|known| is_near(known.as_bytes(), key.as_bytes()));
    let known = near(&STAGE_KEYS).or_else(|| near(&OTHER_KEYS))?;
    Some(error_at(at, format!("unknown key '{key}'; did you mean '{known}'?")))
}

/// Whether two words differ, but only by case and one letter.
#[inline]
fn is_near(known: &[u8], key: &[u8]) -> bool {
    let same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    known.len().abs_diff(key.len()) <= 1 && {
        let (front, back) = (known.iter().zip(key), known.iter().rev().zip(key.iter().rev()));
        front.take_while(same).count() + back.take_while(same).count() + 1 >= known.len().max(key.len()) && known != key
    }
}
