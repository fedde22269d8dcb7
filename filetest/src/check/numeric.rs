//! Numeric variables: the formats and expressions of `[[#%x,NAME:expression]]`.

use std::collections::HashMap;

use super::regex::Regex;

const MAX_TERMS: usize = 200;
const MAX_PRECISION: usize = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Notation {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

/// How a number is spelled, after `printf`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Format {
    notation: Notation,
    /// `#`: it starts with `0x`.
    prefixed: bool,
    min_digits: usize,
}

impl Format {
    fn parse(text: &str) -> Option<Format> {
        let text = text.trim().strip_prefix('%')?;
        let (prefixed, text) = text.strip_prefix('#').map_or((false, text), |rest| (true, rest));
        let (precision, letter) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let min_digits = if precision.is_empty() { 0 } else { precision.strip_prefix('.')?.parse().ok()? };
        let notation = match letter {
            "x" => Notation::LowerHex,
            "X" => Notation::UpperHex,
            "d" if !prefixed => Notation::Signed,
            "u" | "" if !prefixed => Notation::Unsigned,
            _ => return None,
        };
        (min_digits <= MAX_PRECISION).then_some(Format { notation, prefixed, min_digits })
    }

    /// Matches any number in this format.
    pub fn wildcard(self) -> Result<Regex, String> {
        let (sign, letters) = match self.notation {
            Notation::Unsigned => ("", ""),
            Notation::Signed => ("-?", ""),
            Notation::LowerHex => ("", "a-f"),
            Notation::UpperHex => ("", "A-F"),
        };
        let prefix = if self.prefixed { "0x" } else { "" };
        Regex::parse(&match self.min_digits {
            0 => format!("{sign}{prefix}[0-9{letters}]+"),
            digits => format!("{sign}{prefix}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}"),
        })
    }

    pub fn write(self, value: i128) -> Result<String, String> {
        let (magnitude, width) = (value.unsigned_abs(), self.min_digits);
        let prefix = if self.prefixed { "0x" } else { "" };
        match self.notation {
            Notation::Signed if value < 0 => Ok(format!("-{magnitude:0width$}")),
            _ if value < 0 => Err(format!("{value} is negative, and its format is not %d")),
            Notation::Signed | Notation::Unsigned => Ok(format!("{magnitude:0width$}")),
            Notation::LowerHex => Ok(format!("{prefix}{magnitude:0width$x}")),
            Notation::UpperHex => Ok(format!("{prefix}{magnitude:0width$X}")),
        }
    }

    pub fn read(self, text: &str) -> Result<i128, String> {
        let radix = if matches!(self.notation, Notation::LowerHex | Notation::UpperHex) { 16 } else { 10 };
        i128::from_str_radix(text.trim_start_matches("0x"), radix).map_err(|_| format!("{text} is too large"))
    }
}

pub(super) type Numbers = HashMap<String, (i128, Format)>;

type Operator = fn(i128, i128) -> Option<i128>;

const FUNCTIONS: [(&str, Operator); 6] = [
    ("add", i128::checked_add),
    ("sub", i128::checked_sub),
    ("mul", i128::checked_mul),
    ("div", i128::checked_div),
    ("min", |a, b| Some(a.min(b))),
    ("max", |a, b| Some(a.max(b))),
];

#[derive(Clone, Debug)]
pub(super) enum Expression {
    Number(i128),
    Variable(String),
    Apply(Operator, Box<[Expression; 2]>),
}

impl Expression {
    /// The value, with the formats of its variables added to `formats`.
    fn evaluate(&self, numbers: &Numbers, formats: &mut Vec<Format>) -> Result<i128, String> {
        match self {
            Expression::Number(value) => Ok(*value),
            Expression::Variable(name) => {
                let &(value, format) = numbers.get(name).ok_or_else(|| format!("undefined variable: {name}"))?;
                formats.push(format);
                Ok(value)
            }
            Expression::Apply(operator, operands) => {
                let (left, right) = (operands[0].evaluate(numbers, formats)?, operands[1].evaluate(numbers, formats)?);
                operator(left, right).ok_or_else(|| "the expression overflows or divides by zero".to_owned())
            }
        }
    }
}

/// What stands between `[[#` and `]]`.
#[derive(Clone, Debug)]
pub(super) struct NumericBlock {
    format: Option<Format>,
    pub defines: Option<String>,
    pub expression: Option<Expression>,
    pub uses: Vec<String>,
}

impl NumericBlock {
    /// `line` is the value of `@LINE`.
    pub fn parse(text: &str, line: usize) -> Result<NumericBlock, String> {
        let (format, text) = match text.split_once(',').filter(|(before, _)| !before.contains('(')) {
            Some((format, rest)) => {
                (Some(Format::parse(format).ok_or_else(|| format!("invalid number format '{format}'"))?), rest)
            }
            None => (None, text),
        };
        let (defines, text) = text.split_once(':').map_or((None, text), |(name, rest)| (Some(name.trim()), rest));
        if let Some(name) = defines.filter(|name| !is_variable_name(name)) {
            return Err(format!("invalid variable name '{name}'"));
        }
        let mut parser = Parser { rest: text.trim(), line, terms: 0, uses: Vec::new() };
        let expression = if parser.eat("==") || !parser.rest.is_empty() {
            let expression = parser.sum().filter(|_| parser.rest.is_empty());
            Some(expression.ok_or_else(|| format!("invalid numeric expression '{}'", text.trim()))?)
        } else {
            None
        };
        Ok(NumericBlock { format, defines: defines.map(str::to_owned), expression, uses: parser.uses })
    }

    /// The format, and the value unless any number will do.
    pub fn resolve(&self, numbers: &Numbers) -> Result<(Format, Option<i128>), String> {
        let mut formats = Vec::new();
        let value =
            self.expression.as_ref().map(|expression| expression.evaluate(numbers, &mut formats)).transpose()?;
        formats.dedup();
        match (self.format, &formats[..]) {
            (Some(format), _) | (None, &[format]) => Ok((format, value)),
            (None, []) => Ok((Format::default(), value)),
            (None, _) => Err("the variables have different formats, so the expression must state its own".to_owned()),
        }
    }
}

pub(super) fn is_variable_name(text: &str) -> bool {
    let name = text.strip_prefix('$').unwrap_or(text);
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

struct Parser<'a> {
    rest: &'a str,
    line: usize,
    terms: usize,
    uses: Vec<String>,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn sum(&mut self) -> Option<Expression> {
        let mut sum = self.term()?;
        loop {
            let operator: Operator = match () {
                _ if self.eat("+") => i128::checked_add,
                _ if self.eat("-") => i128::checked_sub,
                _ => return Some(sum),
            };
            sum = Expression::Apply(operator, Box::new([sum, self.term()?]));
        }
    }

    fn term(&mut self) -> Option<Expression> {
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return None;
        }
        if self.eat("(") {
            return self.sum().filter(|_| self.eat(")"));
        }
        if self.eat("@LINE") {
            return Some(Expression::Number(self.line as i128));
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$');
        let word = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest.trim_start();
        if sign < 0 || !is_variable_name(word) {
            let magnitude = word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| i128::from_str_radix(hex, 16));
            return Some(Expression::Number(sign * magnitude.ok()?));
        }
        if !self.eat("(") {
            self.uses.push(word.to_owned());
            return Some(Expression::Variable(word.to_owned()));
        }
        let &(_, operator) = FUNCTIONS.iter().find(|(name, _)| *name == word)?;
        let operands = [self.sum().filter(|_| self.eat(","))?, self.sum().filter(|_| self.eat(")"))?];
        Some(Expression::Apply(operator, Box::new(operands)))
    }
}
