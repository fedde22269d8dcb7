//! The text after a directive's colon: literal text, `{{regular expressions}}` and `[[variables]]`.

use std::collections::HashMap;
use std::ops::Range;

use super::numeric::{Format, Numbers, NumericBlock, is_variable_name};
use super::regex::Regex;

#[derive(Clone, Debug, Default)]
pub(super) struct Variables {
    strings: HashMap<String, Vec<u8>>,
    numbers: Numbers,
}

impl Variables {
    /// Takes the argument of `-D`: `NAME=text` or `#format,NAME=expression`.
    pub fn define(&mut self, definition: &str) -> Result<(), String> {
        let invalid = || format!("invalid definition '-D{definition}'");
        let (name, value) = definition.split_once('=').ok_or_else(invalid)?;
        if let Some(name) = name.strip_prefix('#') {
            let block = NumericBlock::parse(&format!("{name}:{value}"), 0)?;
            let (format, value) = block.resolve(&self.numbers)?;
            self.numbers.insert(block.defines.ok_or_else(invalid)?, (value.ok_or_else(invalid)?, format));
        } else if is_variable_name(name) {
            self.strings.insert(name.to_owned(), value.into());
        } else {
            return Err(invalid());
        }
        Ok(())
    }

    /// Forgets all but the variables whose names start with `$`.
    pub fn leave_scope(&mut self) {
        self.strings.retain(|name, _| name.starts_with('$'));
        self.numbers.retain(|name, _| name.starts_with('$'));
    }
}

#[derive(Clone, Debug)]
enum Part {
    Fixed(Regex),
    Define(String, Regex),
    Use(String),
    Numeric(NumericBlock),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pattern {
    /// Each part, with its spelling.
    parts: Vec<(Part, String)>,
}

impl Pattern {
    pub fn literal(text: &str) -> Pattern {
        Pattern { parts: vec![(Part::Fixed(Regex::Literal(text.into())), text.to_owned())] }
    }

    /// Matches the newline before an empty line.
    pub fn empty_line() -> Pattern {
        let regex = Regex::Sequence(vec![Regex::Literal(vec![b'\n']), Regex::LineEnd]);
        Pattern { parts: vec![(Part::Fixed(regex), String::new())] }
    }

    pub fn parse(mut text: &str, line: usize) -> Result<Pattern, String> {
        // In `[[[`, the first bracket is literal.
        let starts_block = |text: &[u8]| text.starts_with(b"[[") && !text.starts_with(b"[[[");
        let mut pattern = Pattern::default();
        while !text.is_empty() {
            let bytes = text.as_bytes();
            let (part, length) = if let Some(rest) = text.strip_prefix("{{") {
                let (regex, _) = rest.split_once("}}").ok_or("'{{' is not closed")?;
                (Part::Fixed(Regex::parse(regex)?), regex.len() + 4)
            } else if starts_block(bytes) {
                let block = block_contents(&text[2..])?;
                (pattern.parse_block(block, line)?, block.len() + 4)
            } else {
                let end = (1..bytes.len()).find(|&at| bytes[at..].starts_with(b"{{") || starts_block(&bytes[at..]));
                let literal = &text[..end.unwrap_or(text.len())];
                (Part::Fixed(Regex::Literal(literal.into())), literal.len())
            };
            pattern.parts.push((part, text[..length].to_owned()));
            text = &text[length..];
        }
        Ok(pattern)
    }

    fn parse_block(&self, block: &str, line: usize) -> Result<Part, String> {
        if let Some(numeric) = block.strip_prefix('#').or(block.starts_with('@').then_some(block)) {
            let numeric = NumericBlock::parse(numeric, line)?;
            let is_defined_here = |name: &&String| {
                self.parts
                    .iter()
                    .any(|(part, _)| matches!(part, Part::Numeric(it) if it.defines.as_ref() == Some(name)))
            };
            return match numeric.uses.iter().find(is_defined_here) {
                Some(name) => Err(format!("the numeric variable {name} is used by the directive that defines it")),
                None => Ok(Part::Numeric(numeric)),
            };
        }
        let (name, regex) = block.split_once(':').map_or((block, None), |(name, regex)| (name, Some(regex)));
        match regex {
            _ if !is_variable_name(name) => Err(format!("invalid variable name '{name}'")),
            None => Ok(Part::Use(name.to_owned())),
            Some("") => Ok(Part::Define(name.to_owned(), Regex::Sequence(Vec::new()))),
            Some(regex) => Ok(Part::Define(name.to_owned(), Regex::parse(regex)?)),
        }
    }

    /// Makes the pattern match only a whole line, with or without spaces around it.
    pub fn cover_line(&mut self, allow_spaces: bool) {
        let space = Box::new(Regex::Literal(vec![b' ']));
        let spaces = Regex::Repeat { body: space, min: 0, max: if allow_spaces { None } else { Some(0) } };
        let fixed = |parts| (Part::Fixed(Regex::Sequence(parts)), String::new());
        self.parts.insert(0, fixed(vec![Regex::LineStart, spaces.clone()]));
        self.parts.push(fixed(vec![spaces, Regex::LineEnd]));
    }

    pub fn has_variables(&self) -> bool {
        self.parts.iter().any(|(part, _)| match part {
            Part::Fixed(_) => false,
            // FileCheck lets a label match a number, and even name it.
            Part::Numeric(block) => block.expression.is_some(),
            Part::Define(..) | Part::Use(_) => true,
        })
    }

    /// Finds the first match in `input[within]`, and sets the variables that the pattern defines.
    pub fn find(
        &self,
        input: &[u8],
        within: Range<usize>,
        variables: &mut Variables,
        ignore_case: bool,
    ) -> Result<Option<Range<usize>>, String> {
        // By capture; numeric ones have a format.
        let mut defined: Vec<(&String, Option<Format>)> = Vec::new();
        let mut sequence = Vec::new();
        for (part, _) in &self.parts {
            let (regex, defines) = match part {
                Part::Fixed(regex) => (regex.clone(), None),
                Part::Define(name, regex) => (regex.clone(), Some((name, None))),
                Part::Use(name) => match (defined.iter().rposition(|it| it.0 == name), variables.strings.get(name)) {
                    (Some(capture), _) => (Regex::Backreference(capture), None),
                    (None, Some(value)) => (Regex::Literal(value.clone()), None),
                    (None, None) => return Err(format!("undefined variable: {name}")),
                },
                Part::Numeric(block) => {
                    let (format, value) = block.resolve(&variables.numbers)?;
                    let regex = match value {
                        Some(value) => Regex::Literal(format.write(value)?.into()),
                        None => format.wildcard()?,
                    };
                    (regex, block.defines.as_ref().map(|name| (name, Some(format))))
                }
            };
            sequence.push(if defines.is_some() { Regex::Capture(defined.len(), Box::new(regex)) } else { regex });
            defined.extend(defines);
        }
        let text = &input[within.clone()];
        let Some(found) = Regex::Sequence(sequence).find(text, ignore_case) else { return Ok(None) };
        for ((name, format), capture) in defined.into_iter().zip(found.captures) {
            if let Some(format) = format {
                let value = format.read(&String::from_utf8_lossy(&text[capture]))?;
                variables.numbers.insert(name.clone(), (value, format));
            } else {
                variables.strings.insert(name.clone(), text[capture].to_vec());
            }
        }
        Ok(Some(within.start + found.span.start..within.start + found.span.end))
    }

    /// The pattern as it was written, with the values of the variables that it uses filled in.
    pub fn show(&self, variables: &Variables) -> String {
        let value = |part: &Part| match part {
            Part::Use(name) => variables.strings.get(name).map(|value| String::from_utf8_lossy(value).into_owned()),
            Part::Numeric(block) => {
                let (format, value) = block.resolve(&variables.numbers).ok()?;
                format.write(value?).ok()
            }
            _ => None,
        };
        self.parts.iter().map(|(part, spelling)| value(part).unwrap_or_else(|| spelling.clone())).collect()
    }
}

/// The text up to the `]]` that closes a block, past the brackets of a regular expression in it.
fn block_contents(text: &str) -> Result<&str, &'static str> {
    let mut depth = 0;
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'[' => depth += 1,
            b']' if depth > 0 => depth -= 1,
            b']' if text[at..].starts_with("]]") => return Ok(&text[..at]),
            b']' => break,
            _ => {}
        }
    }
    Err("'[[' is not closed")
}
