//! From the tree to calls of the builder, which makes the SSA form.

use std::collections::HashMap;

use gmirc::Target;
use gmirc::frontend::{Axis, Binary, Block, Builder, Cast, Compare, Space, Type, Value, Variable};

use crate::syntax::{Expression, Statement};

pub fn program(target: &Target, statements: &[Statement<'_>]) -> Result<Builder, String> {
    let mut b = Builder::new(target);
    let kernel = b.kernel("main", &[("out", Type::pointer(Space::Global))]);
    b.begin(kernel);
    let (out, id, x) = (b.parameter(0), b.global_id(Axis::X), b.variable(Type::I32));
    b.set(x, id);
    let result = b.offset(out, Type::I32, id);
    let mut lowering = Lowering { b, variables: HashMap::from([("x", x)]), loops: Vec::new(), result };
    statements.iter().try_for_each(|statement| lowering.statement(statement))?;
    lowering.b.leave(None);
    Ok(lowering.b)
}

struct Lowering<'a> {
    b: Builder,
    variables: HashMap<&'a str, Variable>,
    loops: Vec<Loop>,
    /// Where `return` stores.
    result: Value,
}

struct Loop {
    test: Block,
    done: Block,
}

impl<'a> Lowering<'a> {
    fn statement(&mut self, statement: &Statement<'a>) -> Result<(), String> {
        // What follows a `break` goes to a block that nothing leads to.
        let next = self.b.block();
        match statement {
            Statement::Assign(name, value) => {
                let value = self.value(value)?;
                let variable = *self.variables.entry(name).or_insert_with(|| self.b.variable(Type::I32));
                self.b.set(variable, value);
                self.b.jump(next);
            }
            Statement::If(condition, body) => self.guarded(condition, body, next, next)?,
            Statement::While(condition, body) => {
                let test = self.b.block();
                self.b.jump(test);
                self.b.enter(test);
                self.loops.push(Loop { test, done: next });
                self.guarded(condition, body, test, next)?;
                self.loops.pop();
            }
            Statement::Break => self.b.jump(self.loops.last().ok_or("break is outside a loop")?.done),
            Statement::Continue => self.b.jump(self.loops.last().ok_or("continue is outside a loop")?.test),
            Statement::Return(value) => {
                let value = self.value(value)?;
                self.b.store(self.result, value, 4);
                self.b.leave(None);
            }
        }
        self.b.enter(next);
        Ok(())
    }

    fn guarded(
        &mut self,
        condition: &Expression<'a>,
        body: &[Statement<'a>],
        then: Block,
        otherwise: Block,
    ) -> Result<(), String> {
        let (condition, zero, inside) = (self.value(condition)?, self.b.zero(Type::I32), self.b.block());
        let holds = self.b.compare(Compare::Ne, condition, zero);
        self.b.branch(holds, inside, otherwise);
        self.b.enter(inside);
        body.iter().try_for_each(|statement| self.statement(statement))?;
        self.b.jump(then);
        Ok(())
    }

    fn value(&mut self, expression: &Expression<'a>) -> Result<Value, String> {
        let (operator, left, right) = match expression {
            Expression::Number(number) => return Ok(self.b.int(Type::I32, (*number).into())),
            Expression::Name(name) => {
                return Ok(self.b.get(*self.variables.get(name).ok_or(format!("{name} has no value"))?));
            }
            Expression::Binary(operator, sides) => (*operator, self.value(&sides[0])?, self.value(&sides[1])?),
        };
        let value = match operator {
            "+" => self.b.binary(Binary::Add, left, right),
            "-" => self.b.binary(Binary::Sub, left, right),
            "*" => self.b.binary(Binary::Mul, left, right),
            "/" => self.b.binary(Binary::UDiv, left, right),
            "%" => self.b.binary(Binary::URem, left, right),
            "<" => self.b.compare(Compare::Ult, left, right),
            ">" => self.b.compare(Compare::Ugt, left, right),
            _ => self.b.compare(Compare::Eq, left, right),
        };
        Ok(self.b.cast(Cast::ZExt, value, Type::I32))
    }
}
