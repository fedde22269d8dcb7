//! Finds the directives in a file of checks.

use super::options::Options;
use super::pattern::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `CHECK` or `CHECK-COUNT-n`, with the number of matches.
    Plain(usize),
    Next,
    Same,
    Empty,
    Label,
    Not,
    Dag,
}

const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("LABEL", Kind::Label),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
];

#[derive(Clone, Debug)]
pub(super) struct Directive {
    pub kind: Kind,
    /// Such as `GFX9-NEXT`.
    pub name: String,
    /// Counted from 1; 0 for the command line.
    pub line: usize,
    pub pattern: Pattern,
}

/// The directives that match in any order or must not match, and the one that ends their range. That one is missing
/// where the range ends with the input.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub unordered: Vec<Directive>,
    pub anchor: Option<Directive>,
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// A directive as it stands on its line.
pub(crate) struct Spelling<'a> {
    pub prefix: &'a str,
    name: &'a str,
    kind: Result<Kind, &'static str>,
    is_literal: bool,
    text: &'a str,
}

/// The first directive on the line that has one of the prefixes.
pub(crate) fn find_directive<'a>(line: &'a str, prefixes: &[&'a str]) -> Option<Spelling<'a>> {
    line.match_indices([':', '{']).find_map(|(end, _)| {
        let name = &line[line[..end].trim_end_matches(is_word_char).len()..end];
        let kinds = prefixes.iter().filter_map(|&prefix| Some((prefix, parse_suffix(name.strip_prefix(prefix)?)?)));
        let (prefix, kind) = kinds.max_by_key(|(prefix, _)| prefix.len())?;
        let (modifiers, text) = line[end..].split_once(':')?;
        let is_literal = !modifiers.is_empty();
        if is_literal && !modifiers.strip_prefix('{')?.strip_suffix('}')?.split(',').all(|it| it.trim() == "LITERAL") {
            return None;
        }
        Some(Spelling { prefix, name, kind, is_literal, text })
    })
}

/// `None` where the suffix makes the word something other than a directive.
fn parse_suffix(suffix: &str) -> Option<Result<Kind, &'static str>> {
    let named = |word: &str| SUFFIXES.iter().find(|(name, _)| *name == word).map(|&(_, kind)| kind);
    if suffix.is_empty() {
        return Some(Ok(Kind::Plain(1)));
    }
    let word = suffix.strip_prefix(['-', '_'])?;
    let kind = if let Some(count) = word.strip_prefix("COUNT-") {
        count.parse().ok().filter(|&count| count > 0).map(Kind::Plain).ok_or("the count must be a positive number")
    } else if let Some(other) = word.strip_prefix("NOT-").or(word.strip_suffix("-NOT")) {
        named(other).filter(|kind| !matches!(kind, Kind::Label | Kind::Not))?;
        Err("-NOT cannot be combined with another suffix")
    } else {
        Ok(named(word)?)
    };
    Some(if suffix.starts_with('_') { Err("a suffix is joined with '-', not '_'") } else { kind })
}

impl Spelling<'_> {
    fn parse(&self, line: usize, options: &Options) -> Result<Directive, String> {
        let kind = self.kind?;
        let keeps_spaces = options.strict_whitespace && options.match_full_lines;
        let text = if keeps_spaces { self.text } else { self.text.trim_matches([' ', '\t']) };
        let mut pattern = match (kind, text) {
            (Kind::Empty, "") => Pattern::empty_line(),
            (Kind::Empty, _) => return Err("it takes no pattern".to_owned()),
            (_, "") => return Err("the pattern is empty".to_owned()),
            _ if self.is_literal => Pattern::literal(text),
            _ => Pattern::parse(text, line)?,
        };
        if kind == Kind::Label && pattern.has_variables() {
            return Err("a label cannot define or use a variable".to_owned());
        }
        if options.match_full_lines && !matches!(kind, Kind::Not | Kind::Empty) {
            pattern.cover_line(!options.strict_whitespace);
        }
        Ok(Directive { kind, name: self.name.to_owned(), line, pattern })
    }
}

/// Reads the directives of `text`, which holds the file of checks.
pub(super) fn read_steps(text: &str, options: &Options) -> Result<Vec<Step>, String> {
    let implicit = options.implicit_nots.iter().map(|text| {
        let name = "--implicit-check-not";
        let spelling = Spelling { prefix: "", name, kind: Ok(Kind::Not), is_literal: false, text };
        spelling.parse(0, options).map_err(|problem| format!("{name}: {problem}"))
    });
    let implicit = implicit.collect::<Result<Vec<_>, _>>()?;
    let prefixes: Vec<_> = options.prefixes.iter().chain(&options.comment_prefixes).map(String::as_str).collect();
    let mut unused: Vec<_> = options.prefixes.iter().map(String::as_str).collect();
    let (mut steps, mut unordered) = (Vec::new(), implicit.clone());
    for (line, text) in (1..).zip(text.lines().map(|line| line.trim_end_matches('\r'))) {
        let Some(spelling) = find_directive(text, &prefixes) else { continue };
        if options.comment_prefixes.iter().any(|prefix| prefix == spelling.prefix) {
            continue;
        }
        unused.retain(|&prefix| prefix != spelling.prefix);
        let located = |problem: &str| format!("{}:{line}: {}: {problem}", options.check_file, spelling.name);
        let directive = spelling.parse(line, options).map_err(|problem| located(&problem))?;
        match directive.kind {
            Kind::Not | Kind::Dag => unordered.push(directive),
            Kind::Next | Kind::Same | Kind::Empty if steps.is_empty() => return Err(located("no check precedes it")),
            _ => {
                let unordered = std::mem::replace(&mut unordered, implicit.clone());
                steps.push(Step { unordered, anchor: Some(directive) });
            }
        }
    }
    let only_implicit = options.has_default_prefix && !implicit.is_empty();
    let tolerated = options.allow_unused_prefixes && unused.len() < options.prefixes.len();
    if !unused.is_empty() && !only_implicit && !tolerated {
        return Err(format!("{}: no line has the prefix {}:", options.check_file, unused.join(": or ")));
    }
    steps.push(Step { unordered, anchor: None });
    Ok(steps)
}
