//! The text of a program, as a tree.

/// From the loosest to the tightest. In an expression, `=` compares.
const LEVELS: [&str; 3] = ["<>=", "+-", "*/%"];

pub enum Expression<'a> {
    Number(u32),
    Name(&'a str),
    Binary(&'a str, Box<[Expression<'a>; 2]>),
}

pub enum Statement<'a> {
    Assign(&'a str, Expression<'a>),
    If(Expression<'a>, Vec<Statement<'a>>),
    While(Expression<'a>, Vec<Statement<'a>>),
    Break,
    Continue,
    Return(Expression<'a>),
}

pub fn parse(text: &str) -> Result<Vec<Statement<'_>>, String> {
    Parser(text).statements_until("")
}

/// What is left of the text.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    /// A word, a number or one other character. It is empty at the end.
    fn peek(&self) -> &'a str {
        let rest = self.0.trim_start();
        let word = rest.find(|it: char| !it.is_alphanumeric()).unwrap_or(rest.len());
        &rest[..word.max(rest.ceil_char_boundary(1))]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.0 = &self.0.trim_start()[token.len()..];
        token
    }

    fn expect(&mut self, wanted: &str) -> Result<(), String> {
        match self.next() {
            found if found == wanted => Ok(()),
            found => Err(format!("expected '{wanted}', found '{found}'")),
        }
    }

    fn statements_until(&mut self, end: &str) -> Result<Vec<Statement<'a>>, String> {
        let mut all = Vec::new();
        while ![end, ""].contains(&self.peek()) {
            all.push(self.statement()?);
        }
        self.expect(end).map(|()| all)
    }

    fn body(&mut self) -> Result<Vec<Statement<'a>>, String> {
        self.expect("{")?;
        self.statements_until("}")
    }

    fn statement(&mut self) -> Result<Statement<'a>, String> {
        let simple = match self.next() {
            "if" => return Ok(Statement::If(self.expression(0)?, self.body()?)),
            "while" => return Ok(Statement::While(self.expression(0)?, self.body()?)),
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "return" => Statement::Return(self.expression(0)?),
            name => Statement::Assign(name, self.expect("=").and_then(|()| self.expression(0))?),
        };
        self.expect(";").map(|()| simple)
    }

    fn expression(&mut self, level: usize) -> Result<Expression<'a>, String> {
        let Some(operators) = LEVELS.get(level) else { return self.atom() };
        let mut left = self.expression(level + 1)?;
        while self.peek().starts_with(|it| operators.contains(it)) {
            left = Expression::Binary(self.next(), Box::new([left, self.expression(level + 1)?]));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Expression<'a>, String> {
        match self.next() {
            "(" => self.expression(0).and_then(|inner| self.expect(")").map(|()| inner)),
            name if name.starts_with(char::is_alphabetic) => Ok(Expression::Name(name)),
            other => other.parse().map(Expression::Number).map_err(|_| format!("expected a value, found '{other}'")),
        }
    }
}
