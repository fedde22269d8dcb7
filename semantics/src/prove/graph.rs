//! Bit-vector expressions with shared nodes.
//!
//! Equal expressions are one node, and the moving of bits is folded away. So the parts that a pass did not touch
//! cancel before the solver sees them, which matters most for products and quotients.

use std::fmt::Write;

use hashbrown::HashMap;
use index_vec::IndexVec;

index_vec::define_index_type! {
    pub(super) struct Id = u32;
    DISPLAY_FORMAT = "n{}";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Div,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    Less,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    /// Zero-extended, if the node is wider.
    Constant(u128),
    Variable(u32),
    /// A value that has no expression.
    Opaque,
    Not(Id),
    Binary(Operator, Id, Id),
    /// The bits from this offset on.
    Extract(Id, u32),
    /// Low, then high.
    Concat(Id, Id),
    Select(Id, Id, Id),
}

/// A node's operands come before it.
#[derive(Default)]
pub(super) struct Graph {
    nodes: IndexVec<Id, (Node, u32)>,
    known: HashMap<(Node, u32), Id>,
}

fn mask(width: u32) -> u128 {
    u128::MAX >> 128u32.saturating_sub(width)
}

impl Graph {
    fn node(&mut self, node: Node, width: u32) -> Id {
        *self.known.entry((node, width)).or_insert_with(|| self.nodes.push((node, width)))
    }

    pub fn width(&self, id: Id) -> u32 {
        self.nodes[id].1
    }

    pub fn value(&self, id: Id) -> Option<u128> {
        if let Node::Constant(value) = self.nodes[id].0 { Some(value) } else { None }
    }

    pub fn is_all_ones(&self, id: Id) -> bool {
        match self.nodes[id] {
            (Node::Constant(value), width) => width <= 128 && value == mask(width),
            (Node::Not(inverse), _) => self.value(inverse) == Some(0),
            _ => false,
        }
    }

    pub fn constant(&mut self, width: u32, value: u128) -> Id {
        self.node(Node::Constant(value & mask(width)), width)
    }

    pub fn variable(&mut self, width: u32) -> Id {
        self.node(Node::Variable(self.nodes.len() as u32), width)
    }

    pub fn opaque(&mut self, width: u32) -> Id {
        // Never shared, since two such values must not be taken for equal.
        self.nodes.push((Node::Opaque, width))
    }

    pub fn not(&mut self, a: Id) -> Id {
        match self.nodes[a] {
            (Node::Constant(value), width @ ..=128) => self.constant(width, !value),
            (Node::Not(inverse), _) => inverse,
            (_, width) => self.node(Node::Not(a), width),
        }
    }

    pub fn binary(&mut self, operator: Operator, mut a: Id, mut b: Id) -> Id {
        use Operator::*;
        let width = self.width(a);
        debug_assert_eq!(width, self.width(b));
        let result_width = if matches!(operator, Equal | Less) { 1 } else { width };
        if let (Some(a), Some(b), ..=128) = (self.value(a), self.value(b), width) {
            return self.constant(result_width, fold(operator, a, b, width));
        }
        if matches!(operator, And | Or | Xor | Add | Mul | Equal)
            && (self.value(a).is_some(), a) > (self.value(b).is_some(), b)
        {
            std::mem::swap(&mut a, &mut b);
        }
        match (operator, self.value(b)) {
            (And | Mul, Some(0)) => b,
            (Or | Xor | Add | Sub, Some(0)) | (Mul, Some(1)) => a,
            (ShiftLeft | ShiftRight | ShiftRightSigned, Some(by)) => {
                self.shift(operator, a, by.min(width.into()) as u32)
            }
            (And, _) if a == b || self.is_all_ones(b) => a,
            (Or, _) if a == b || self.is_all_ones(b) => b,
            (Xor, _) if self.is_all_ones(b) => self.not(a),
            (Xor | Sub | Less, _) if a == b => self.constant(result_width, 0),
            (Equal, _) if a == b => self.constant(1, 1),
            (And, Some(low)) if low & low.wrapping_add(1) == 0 => {
                let kept = self.extract(a, 0, low.count_ones());
                self.zext(kept, width)
            }
            (ShiftLeft | ShiftRight | ShiftRightSigned, _) if self.value(a) == Some(0) => a,
            _ => self.node(Node::Binary(operator, a, b), result_width),
        }
    }

    fn shift(&mut self, operator: Operator, a: Id, by: u32) -> Id {
        let width = self.width(a);
        if by == 0 {
            return a;
        }
        let fill = if operator == Operator::ShiftRightSigned { self.sign_fill(a, by) } else { self.constant(by, 0) };
        if by == width {
            fill
        } else if operator == Operator::ShiftLeft {
            let kept = self.extract(a, 0, width - by);
            self.concat(fill, kept)
        } else {
            let kept = self.extract(a, by, width - by);
            self.concat(kept, fill)
        }
    }

    fn sign_fill(&mut self, a: Id, width: u32) -> Id {
        let (sign, zeros) = (self.extract(a, self.width(a) - 1, 1), self.constant(width, 0));
        let ones = self.not(zeros);
        self.select(sign, ones, zeros)
    }

    pub fn zext(&mut self, a: Id, width: u32) -> Id {
        match width.saturating_sub(self.width(a)) {
            0 => self.extract(a, 0, width),
            more => {
                let zeros = self.constant(more, 0);
                self.concat(a, zeros)
            }
        }
    }

    pub fn extract(&mut self, mut a: Id, mut offset: u32, width: u32) -> Id {
        loop {
            (a, offset) = match self.nodes[a] {
                (_, whole) if whole == width => return a,
                (Node::Constant(value), _) => return self.constant(width, value.checked_shr(offset).unwrap_or(0)),
                (Node::Extract(inner, start), _) => (inner, start + offset),
                (Node::Concat(low, _), _) if offset + width <= self.width(low) => (low, offset),
                (Node::Concat(low, high), _) if offset >= self.width(low) => (high, offset - self.width(low)),
                (Node::Concat(low, high), _) => {
                    let below = self.width(low) - offset;
                    let (low, high) = (self.extract(low, offset, below), self.extract(high, 0, width - below));
                    return self.concat(low, high);
                }
                (Node::Not(zero), _) if self.value(zero) == Some(0) => {
                    let zeros = self.constant(width, 0);
                    return self.not(zeros);
                }
                _ => return self.node(Node::Extract(a, offset), width),
            };
        }
    }

    pub fn concat(&mut self, low: Id, high: Id) -> Id {
        let (split, width) = (self.width(low), self.width(low) + self.width(high));
        match (self.nodes[low].0, self.nodes[high].0) {
            (Node::Constant(low), Node::Constant(0)) => self.constant(width, low),
            (Node::Constant(low), Node::Constant(high)) if width <= 128 => self.constant(width, high << split | low),
            (Node::Extract(a, start), Node::Extract(b, next)) if a == b && start + split == next => {
                self.extract(a, start, width)
            }
            _ => self.node(Node::Concat(low, high), width),
        }
    }

    pub fn select(&mut self, condition: Id, if_set: Id, if_clear: Id) -> Id {
        match self.value(condition) {
            Some(0) => if_clear,
            Some(_) => if_set,
            None if if_set == if_clear => if_set,
            None => self.node(Node::Select(condition, if_set, if_clear), self.width(if_set)),
        }
    }

    /// SMT-LIB definitions of `roots` and of all that they use, or `None` if that includes an opaque value.
    pub fn definitions(&self, roots: &[Id]) -> Option<String> {
        let mut needed = IndexVec::<Id, bool>::from_vec(vec![false; self.nodes.len()]);
        roots.iter().for_each(|&root| needed[root] = true);
        for (id, &(node, _)) in self.nodes.iter_enumerated().rev() {
            let operands = match node {
                _ if !needed[id] => continue,
                Node::Opaque => return None,
                Node::Constant(_) | Node::Variable(_) => continue,
                Node::Not(a) | Node::Extract(a, _) => [a; 3],
                Node::Binary(_, a, b) | Node::Concat(a, b) => [a, b, b],
                Node::Select(a, b, c) => [a, b, c],
            };
            operands.into_iter().for_each(|operand| needed[operand] = true);
        }
        let mut text = String::new();
        for (id, &(node, width)) in self.nodes.iter_enumerated().filter(|&(id, _)| needed[id]) {
            let body = match node {
                Node::Variable(_) | Node::Opaque => {
                    _ = writeln!(text, "(declare-const {id} (_ BitVec {width}))");
                    continue;
                }
                Node::Constant(value) => format!("(_ bv{value} {width})"),
                Node::Not(a) => format!("(bvnot {a})"),
                Node::Binary(operator @ (Operator::Equal | Operator::Less), a, b) => {
                    format!("(ite ({} {a} {b}) #b1 #b0)", operator.name())
                }
                Node::Binary(operator, a, b) => format!("({} {a} {b})", operator.name()),
                Node::Extract(a, offset) => format!("((_ extract {} {offset}) {a})", offset + width - 1),
                Node::Concat(low, high) => format!("(concat {high} {low})"),
                Node::Select(condition, a, b) => format!("(ite (= {condition} #b1) {a} {b})"),
            };
            _ = writeln!(text, "(define-fun {id} () (_ BitVec {width}) {body})");
        }
        Some(text)
    }
}

impl Operator {
    fn name(self) -> &'static str {
        match self {
            Operator::And => "bvand",
            Operator::Or => "bvor",
            Operator::Xor => "bvxor",
            Operator::Add => "bvadd",
            Operator::Sub => "bvsub",
            Operator::Mul => "bvmul",
            Operator::Div => "bvudiv",
            Operator::ShiftLeft => "bvshl",
            Operator::ShiftRight => "bvlshr",
            Operator::ShiftRightSigned => "bvashr",
            Operator::Equal => "=",
            Operator::Less => "bvult",
        }
    }
}

fn fold(operator: Operator, a: u128, b: u128, width: u32) -> u128 {
    let amount = b.min(128) as u32;
    match operator {
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Add => a.wrapping_add(b),
        Operator::Sub => a.wrapping_sub(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div => a.checked_div(b).unwrap_or(u128::MAX),
        Operator::ShiftLeft => a.checked_shl(amount).unwrap_or(0),
        Operator::ShiftRight => a.checked_shr(amount).unwrap_or(0),
        Operator::ShiftRightSigned => ((a << (128 - width)) as i128 >> (128 - width) >> amount.min(127)) as u128,
        Operator::Equal => (a == b).into(),
        Operator::Less => (a < b).into(),
    }
}
