//! POSIX extended regular expressions, as FileCheck reads them.
//!
//! The usual crates will not do: FileCheck takes the longest of the leftmost matches, and a variable that is used on
//! the line that defines it is a back-reference.

use std::collections::HashSet;
use std::ops::Range;

const MAX_NESTING: usize = 64;
const MAX_REPEATS: usize = 255;
const MAX_STEPS: usize = 1 << 17;

/// A regular expression over bytes. `.` and negated sets never match a newline.
#[derive(Clone, Debug)]
pub(super) enum Regex {
    Literal(Vec<u8>),
    Set { ranges: Vec<(u8, u8)>, negated: bool },
    LineStart,
    LineEnd,
    Sequence(Vec<Regex>),
    Either(Vec<Regex>),
    Repeat { body: Box<Regex>, min: usize, max: Option<usize> },
    Capture(usize, Box<Regex>),
    Backreference(usize),
}

pub(super) struct Match {
    pub span: Range<usize>,
    pub captures: Vec<Range<usize>>,
}

impl Regex {
    pub fn parse(text: &str) -> Result<Regex, String> {
        let mut parser = Parser { rest: text.as_bytes(), depth: 0 };
        let problem = match parser.alternatives() {
            Ok(_) if !parser.rest.is_empty() => "')' closes nothing",
            Ok(regex) if regex.size() > MAX_STEPS => "it repeats too much",
            Ok(regex) => return Ok(regex),
            Err(problem) => problem,
        };
        Err(format!("invalid regular expression '{text}': {problem}"))
    }

    fn size(&self) -> usize {
        match self {
            Regex::Sequence(parts) | Regex::Either(parts) => {
                parts.iter().map(Regex::size).fold(1, usize::saturating_add)
            }
            Regex::Repeat { body, min, max } => body.size().saturating_mul(max.unwrap_or(*min) + 1),
            _ => 1,
        }
    }

    /// The longest of the leftmost matches.
    pub fn find(&self, text: &[u8], ignore_case: bool) -> Option<Match> {
        let mut program = Program { steps: Vec::new(), captures: 0, referenced: Vec::new(), ignore_case };
        program.emit(self);
        let mut tried = HashSet::new();
        (0..=text.len())
            .filter(|&start| program.may_start(text.get(start).copied()))
            .find_map(|start| program.longest_from(text, start, &mut tried))
    }
}

struct Parser<'a> {
    rest: &'a [u8],
    depth: usize,
}

type Parsed<T> = Result<T, &'static str>;

impl Parser<'_> {
    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self, at_end: &'static str) -> Parsed<u8> {
        self.rest.split_off_first().copied().ok_or(at_end)
    }

    fn alternatives(&mut self) -> Parsed<Regex> {
        let mut choices = vec![self.sequence()?];
        while self.eat(b"|") {
            choices.push(self.sequence()?);
        }
        Ok(Regex::Either(choices))
    }

    fn sequence(&mut self) -> Parsed<Regex> {
        let mut parts = Vec::new();
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            let atom = self.atom()?;
            parts.push(match self.bounds()? {
                Some((min, max)) => Regex::Repeat { body: Box::new(atom), min, max },
                None => atom,
            });
        }
        if parts.is_empty() { Err("an alternative is empty") } else { Ok(Regex::Sequence(parts)) }
    }

    fn atom(&mut self) -> Parsed<Regex> {
        if matches!(self.rest, [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..]) {
            return Err("there is nothing to repeat");
        }
        Ok(match self.next("it ends early")? {
            b'(' if self.eat(b")") => Regex::Sequence(Vec::new()),
            b'(' => self.group()?,
            b'[' => self.set()?,
            b'.' => Regex::Set { ranges: Vec::new(), negated: true },
            b'^' => Regex::LineStart,
            b'$' => Regex::LineEnd,
            b'\\' => match self.next("it ends in a backslash")? {
                b'1'..=b'9' => return Err("use a variable in place of a numbered back-reference"),
                byte => Regex::Literal(vec![byte]),
            },
            byte => Regex::Literal(vec![byte]),
        })
    }

    fn group(&mut self) -> Parsed<Regex> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err("it is nested too deeply");
        }
        let inner = self.alternatives()?;
        self.depth -= 1;
        if self.eat(b")") { Ok(inner) } else { Err("'(' is not closed") }
    }

    fn bounds(&mut self) -> Parsed<Option<(usize, Option<usize>)>> {
        let bounds = match self.rest {
            [b'*', ..] => (0, None),
            [b'+', ..] => (1, None),
            [b'?', ..] => (0, Some(1)),
            [b'{', b'0'..=b'9', ..] => {
                self.eat(b"{");
                let min = self.count()?;
                let max = match self.eat(b",") {
                    false => Some(min),
                    true if self.rest.starts_with(b"}") => None,
                    true => Some(self.count()?),
                };
                if !self.rest.starts_with(b"}") || max.is_some_and(|max| max < min) {
                    return Err("the bounds in '{}' are wrong");
                }
                (min, max)
            }
            _ => return Ok(None),
        };
        self.rest = &self.rest[1..];
        Ok(Some(bounds))
    }

    fn count(&mut self) -> Parsed<usize> {
        let (digits, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        self.rest = rest;
        let count = String::from_utf8_lossy(digits).parse().ok();
        count.filter(|&count| count <= MAX_REPEATS).ok_or("a bound must be a number up to 255")
    }

    fn set(&mut self) -> Parsed<Regex> {
        const UNCLOSED: &str = "'[' is not closed";
        let negated = self.eat(b"^");
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.eat(b"]") {
            if self.eat(b"[:") {
                let (_, members) = CLASSES.iter().find(|(name, _)| self.eat(name)).ok_or("unknown character class")?;
                ranges.extend((0..128).filter(members).map(|byte| (byte, byte)));
                continue;
            }
            let low = self.next(UNCLOSED)?;
            let high = if !self.rest.starts_with(b"-]") && self.eat(b"-") { self.next(UNCLOSED)? } else { low };
            if high < low {
                return Err("a range runs backwards");
            }
            ranges.push((low, high));
        }
        Ok(Regex::Set { ranges, negated })
    }
}

type ByteTest = fn(&u8) -> bool;

const CLASSES: [(&[u8], ByteTest); 12] = [
    (b"alnum:]", u8::is_ascii_alphanumeric),
    (b"alpha:]", u8::is_ascii_alphabetic),
    (b"blank:]", |byte| matches!(byte, b' ' | b'\t')),
    (b"cntrl:]", u8::is_ascii_control),
    (b"digit:]", u8::is_ascii_digit),
    (b"graph:]", u8::is_ascii_graphic),
    (b"lower:]", u8::is_ascii_lowercase),
    (b"print:]", |byte| matches!(byte, b' '..=b'~')),
    (b"punct:]", u8::is_ascii_punctuation),
    (b"space:]", |byte| matches!(byte, b' ' | b'\t'..=b'\r')),
    (b"upper:]", u8::is_ascii_uppercase),
    (b"xdigit:]", u8::is_ascii_hexdigit),
];

enum Step<'a> {
    Literal(&'a [u8]),
    Set(&'a [(u8, u8)], bool),
    LineStart,
    LineEnd,
    /// Goes on with the next step, and later with this one.
    Fork(usize),
    Jump(usize),
    Open(usize),
    Close(usize),
    Backreference(usize),
}

struct Program<'a> {
    steps: Vec<Step<'a>>,
    captures: usize,
    referenced: Vec<usize>,
    ignore_case: bool,
}

/// All that decides how a search goes on from a fork: the step, the position and the captures that are referred to.
/// Trying each only once keeps the search polynomial.
type ForkState = (usize, usize, Vec<Range<usize>>);

impl<'a> Program<'a> {
    fn emit(&mut self, regex: &'a Regex) {
        match regex {
            Regex::Literal(bytes) => self.steps.push(Step::Literal(bytes)),
            Regex::Set { ranges, negated } => self.steps.push(Step::Set(ranges, *negated)),
            Regex::LineStart => self.steps.push(Step::LineStart),
            Regex::LineEnd => self.steps.push(Step::LineEnd),
            Regex::Sequence(parts) => parts.iter().for_each(|part| self.emit(part)),
            Regex::Either(choices) => {
                let Some((last, others)) = choices.split_last() else { return };
                let mut exits = Vec::new();
                for choice in others {
                    let fork = self.reserve();
                    self.emit(choice);
                    exits.push(self.reserve());
                    self.steps[fork] = Step::Fork(self.steps.len());
                }
                self.emit(last);
                exits.into_iter().for_each(|exit| self.steps[exit] = Step::Jump(self.steps.len()));
            }
            Regex::Repeat { body, min, max } => {
                (0..*min).for_each(|_| self.emit(body));
                let mut forks = Vec::new();
                for _ in *min..max.unwrap_or(min + 1) {
                    forks.push(self.reserve());
                    self.emit(body);
                }
                if max.is_none() {
                    self.steps.push(Step::Jump(forks[0]));
                }
                forks.into_iter().for_each(|fork| self.steps[fork] = Step::Fork(self.steps.len()));
            }
            Regex::Capture(index, body) => {
                self.captures = self.captures.max(index + 1);
                self.steps.push(Step::Open(*index));
                self.emit(body);
                self.steps.push(Step::Close(*index));
            }
            Regex::Backreference(index) => {
                self.referenced.push(*index);
                self.steps.push(Step::Backreference(*index));
            }
        }
    }

    /// Adds a step whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.steps.push(Step::Jump(0));
        self.steps.len() - 1
    }

    /// A quick test that rules out most starting points.
    fn may_start(&self, byte: Option<u8>) -> bool {
        match self.steps.iter().find(|step| !matches!(step, Step::Open(_))) {
            Some(Step::Literal([first, ..])) => byte.is_some_and(|byte| byte.eq_ignore_ascii_case(first)),
            _ => true,
        }
    }

    fn longest_from(&self, text: &[u8], start: usize, tried: &mut HashSet<ForkState>) -> Option<Match> {
        let mut best: Option<Match> = None;
        let mut pending = vec![(0, start, vec![0..0; self.captures])];
        'threads: while let Some((mut next, mut at, mut captures)) = pending.pop() {
            while let Some(step) = self.steps.get(next) {
                next += 1;
                let goes_on = match *step {
                    Step::Literal(bytes) => self.consume(text, &mut at, bytes),
                    Step::Backreference(index) => self.consume(text, &mut at, &text[captures[index].clone()]),
                    Step::Set(ranges, negated) => {
                        at += 1;
                        text.get(at - 1).is_some_and(|&byte| self.is_in_set(byte, ranges, negated))
                    }
                    Step::LineStart => at == 0 || text[at - 1] == b'\n',
                    Step::LineEnd => text.get(at).is_none_or(|&byte| byte == b'\n'),
                    Step::Fork(other) => {
                        let referenced = self.referenced.iter().map(|&index| captures[index].clone()).collect();
                        let is_new = tried.insert((next, at, referenced));
                        if is_new {
                            pending.push((other, at, captures.clone()));
                        }
                        is_new
                    }
                    Step::Jump(target) => {
                        next = target;
                        continue;
                    }
                    Step::Open(index) => {
                        captures[index] = at..at;
                        continue;
                    }
                    Step::Close(index) => {
                        captures[index].end = at;
                        continue;
                    }
                };
                if !goes_on {
                    continue 'threads;
                }
            }
            if best.as_ref().is_none_or(|best| at > best.span.end) {
                best = Some(Match { span: start..at, captures });
            }
        }
        best
    }

    fn consume(&self, text: &[u8], at: &mut usize, expected: &[u8]) -> bool {
        let found = text[*at..].get(..expected.len());
        *at += expected.len();
        found.is_some_and(|found| found == expected || self.ignore_case && found.eq_ignore_ascii_case(expected))
    }

    fn is_in_set(&self, byte: u8, ranges: &[(u8, u8)], negated: bool) -> bool {
        let has = |byte| ranges.iter().any(|&(low, high)| (low..=high).contains(&byte));
        let listed =
            has(byte) || self.ignore_case && (has(byte.to_ascii_lowercase()) || has(byte.to_ascii_uppercase()));
        if negated { !listed && byte != b'\n' } else { listed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find<'a>(regex: &str, text: &'a str) -> Option<&'a str> {
        Regex::parse(regex).unwrap().find(text.as_bytes(), false).map(|found| &text[found.span])
    }

    #[test]
    fn the_longest_of_the_leftmost_matches_wins() {
        assert_eq!(find("a|ab|bcd", "abcd"), Some("ab"));
        assert_eq!(find("x{2,3}", "xxxxx"), Some("xxx"));
        assert_eq!(find("[^a]+", "bc\nd"), Some("bc"));
    }

    #[test]
    fn nested_repeats_take_polynomial_time() {
        assert_eq!(find("(a*)*(a|aa)+b", &"a".repeat(500)), None);
    }

    #[test]
    fn expressions_past_the_limits_are_refused() {
        assert!(Regex::parse(&"(".repeat(100_000)).unwrap_err().ends_with("nested too deeply"));
        assert!(Regex::parse("((a{255}){255}){255}").unwrap_err().ends_with("repeats too much"));
    }
}
