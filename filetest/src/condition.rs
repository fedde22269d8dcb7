//! The Boolean expressions of `REQUIRES:`, `UNSUPPORTED:` and `XFAIL:` lines.

const MAX_TERMS: usize = 200;

/// Whether the expression holds where exactly `features` do. `None` if it is malformed.
pub(crate) fn evaluate(expression: &str, features: &[&str]) -> Option<bool> {
    let mut parser = Parser { rest: expression.trim(), features, terms: 0 };
    parser.any().filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a str,
    features: &'a [&'a str],
    terms: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn any(&mut self) -> Option<bool> {
        let mut holds = self.all()?;
        while self.eat("||") {
            holds |= self.all()?;
        }
        Some(holds)
    }

    fn all(&mut self) -> Option<bool> {
        let mut holds = self.term()?;
        while self.eat("&&") {
            holds &= self.term()?;
        }
        Some(holds)
    }

    fn term(&mut self) -> Option<bool> {
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return None;
        }
        if self.eat("!") {
            return self.term().map(|holds| !holds);
        }
        if self.eat("(") {
            return self.any().filter(|_| self.eat(")"));
        }
        let name = self.rest.split([' ', '\t', '&', '|', '(', ')']).next().filter(|name| !name.is_empty())?;
        self.eat(name);
        Some(matches!(name, "*" | "true") || self.features.contains(&name))
    }
}
