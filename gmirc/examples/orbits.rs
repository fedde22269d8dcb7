//! A small expression compiler. It takes a formula in `x`, and makes a kernel in which each work-item counts how often
//! the formula must be applied to its own number until that is 1. The lanes of a wave leave that loop one by one.
//!
//!     cargo run -p gmirc --example orbits -- 'x % 2 ? 3 * x + 1 : x / 2'

use std::error::Error;
use std::iter::Peekable;
use std::vec;

use gmirc::build::{Axis, Body, ProgramBuilder, Val};
use gmirc::simulate::Launch;
use gmirc::{Pipeline, Target};

const COLLATZ: &str = "x % 2 ? 3 * x + 1 : x / 2";
const MAX_STEPS: u32 = 1000;
/// The binary operators, from the loosest to the tightest.
const LEVELS: [&str; 3] = ["&|^", "+-", "*/%"];

enum Expression {
    X,
    Number(u32),
    Binary(char, Box<[Expression; 2]>),
    Conditional(Box<[Expression; 3]>),
}

struct Parser(Peekable<vec::IntoIter<char>>);

impl Parser {
    fn parse(text: &str) -> Option<Expression> {
        let mut parser = Parser(text.replace(' ', "").chars().collect::<Vec<_>>().into_iter().peekable());
        parser.conditional().filter(|_| parser.0.next().is_none())
    }

    fn conditional(&mut self) -> Option<Expression> {
        let condition = self.binary(0)?;
        if self.0.next_if_eq(&'?').is_none() {
            return Some(condition);
        }
        let then = self.conditional()?;
        self.0.next_if_eq(&':')?;
        Some(Expression::Conditional(Box::new([condition, then, self.conditional()?])))
    }

    fn binary(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = LEVELS.get(level) else { return self.atom() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.0.next_if(|&next| operators.contains(next)) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Some(left)
    }

    fn atom(&mut self) -> Option<Expression> {
        match self.0.next()? {
            'x' => Some(Expression::X),
            '(' => self.conditional().filter(|_| self.0.next() == Some(')')),
            first => {
                let digits = std::iter::successors(Some(first), |_| self.0.next_if(char::is_ascii_digit));
                digits.collect::<String>().parse().ok().map(Expression::Number)
            }
        }
    }
}

fn emit<'b>(expression: &Expression, k: Body<'b>, x: Val<'b, u32>) -> Val<'b, u32> {
    match expression {
        Expression::X => x,
        Expression::Number(number) => k.constant(*number),
        Expression::Binary(operator, operands) => {
            let [a, b] = operands.each_ref().map(|operand| emit(operand, k, x));
            match operator {
                '&' => a & b,
                '|' => a | b,
                '^' => a ^ b,
                '+' => a + b,
                '-' => a - b,
                '*' => a * b,
                '/' => a / b,
                _ => a % b,
            }
        }
        Expression::Conditional(parts) => {
            let ([condition, then, otherwise], result) = (&**parts, k.variable(0u32));
            k.if_else(
                emit(condition, k, x).ne(0),
                || result.set(emit(then, k, x)),
                || result.set(emit(otherwise, k, x)),
            );
            result.get()
        }
    }
}

fn orbit_lengths(formula: &str, gpu: &str) -> Result<[u32; 27], Box<dyn Error>> {
    let expression = Parser::parse(formula).ok_or("the formula is malformed")?;
    let target = Target::new(gpu)?;
    let mut builder = ProgramBuilder::new(&target);
    builder.kernel("orbits", |k| {
        let i = k.global_id(Axis::X);
        let (x, steps) = (k.variable(i + 1), k.variable(0u32));
        let goes_on = || x.get().ne(1) & steps.get().lt(MAX_STEPS);
        k.while_loop(goes_on, || {
            x.set(emit(&expression, k, x.get()));
            steps.set(steps.get() + 1);
        });
        k.buffer::<u32>("lengths").store(i, steps.get());
    })?;
    let mut program = builder.finish()?;
    Pipeline::standard().compile(&target, &mut program)?;

    let mut lengths = [0; 27];
    Launch::new("orbits", [27, 1, 1], [27, 1, 1]).buffer(&mut lengths).run(&target, &program)?;
    Ok(lengths)
}

fn main() -> Result<(), Box<dyn Error>> {
    let formula = std::env::args().nth(1).unwrap_or(COLLATZ.to_owned());
    println!("{:?}", orbit_lengths(&formula, "gfx1100")?);
    Ok(())
}

#[test]
fn twenty_seven_takes_111_steps() {
    for gpu in ["gfx803", "gfx950", "gfx1100"] {
        let lengths = orbit_lengths(COLLATZ, gpu).unwrap();
        assert_eq!((&lengths[..7], lengths[26]), (&[0, 1, 7, 2, 5, 8, 16][..], 111), "{gpu}");
    }
}
