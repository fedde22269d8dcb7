//! Finds the lines of a fixture that say how to run it.

use crate::{Stop, condition};

#[derive(Default)]
pub(crate) struct Script {
    pub lines: Vec<RunLine>,
    pub expects_failure: bool,
}

pub(crate) struct RunLine {
    pub number: usize,
    /// With its continuation lines joined, and the substitutions of `DEFINE:` lines made.
    pub text: String,
}

const KEYWORDS: [&str; 7] = ["RUN:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "DEFINE:", "REDEFINE:", "END."];
const MAX_COMMAND_BYTES: usize = 1 << 20;

/// The first keyword on a line, and the text after it.
fn find_keyword(line: &str) -> Option<(&'static str, &str)> {
    let found = KEYWORDS.iter().filter_map(|&keyword| Some((line.find(keyword)?, keyword)));
    let (at, keyword) = found.min()?;
    let text = line[at + keyword.len()..].trim();
    (keyword != "END." || text.is_empty()).then_some((keyword, text))
}

impl Script {
    pub fn parse(text: &str, features: &[&str]) -> Result<Script, Stop> {
        let mut script = Script::default();
        let mut definitions: Vec<(String, String)> = Vec::new();
        let mut lines = (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, find_keyword(line)?)));
        while let Some((number, (keyword, text))) = lines.next() {
            let malformed = |problem: &str| Stop::Failed(format!("line {number}: {keyword} {problem}"));
            let mut text = text.to_owned();
            while text.ends_with('\\') {
                let next = lines.next().filter(|(_, (next, _))| *next == keyword);
                let (_, (_, rest)) = next.ok_or_else(|| malformed("ends in '\\', but no line continues it"))?;
                text.pop();
                text.extend([" ", rest]);
            }
            let conditions = || {
                let values = text.split(',').map(|expression| condition::evaluate(expression, features));
                values.collect::<Option<Vec<_>>>().ok_or_else(|| malformed("has a malformed condition"))
            };
            match keyword {
                "RUN:" => {
                    let text = expand(text, &definitions).ok_or_else(|| malformed("expands to more than 1 MiB"))?;
                    script.lines.push(RunLine { number, text });
                }
                "DEFINE:" | "REDEFINE:" => {
                    let (name, value) = text.split_once('=').ok_or_else(|| malformed("needs '%{name} = value'"))?;
                    match definitions.iter_mut().find(|(known, _)| known == name.trim()) {
                        Some((_, known)) => *known = value.trim().to_owned(),
                        None => definitions.push((name.trim().to_owned(), value.trim().to_owned())),
                    }
                }
                "XFAIL:" => script.expects_failure |= conditions()?.contains(&true),
                "END." => break,
                _ if conditions()?.contains(&(keyword == "UNSUPPORTED:")) => {
                    return Err(Stop::Unsupported(format!("line {number}: {keyword} {text}")));
                }
                _ => {}
            }
        }
        if script.lines.is_empty() {
            return Err(Stop::Failed("it has no RUN line".to_owned()));
        }
        Ok(script)
    }
}

/// The latest definition is expanded first, so that it can refer to earlier ones.
fn expand(text: String, definitions: &[(String, String)]) -> Option<String> {
    definitions.iter().rev().try_fold(text, |text, (name, value)| {
        (text.len() + text.matches(name).count() * value.len() <= MAX_COMMAND_BYTES).then(|| text.replace(name, value))
    })
}
