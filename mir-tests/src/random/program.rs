//! A random program as a tree. The tree keeps control flow well-formed whatever the shrinker cuts out of it.

use gmir::Ty;
use index_vec::IndexVec;

use super::tangle::Tangle;

index_vec::define_index_type! {
    pub(super) struct Value = u32;
    DISPLAY_FORMAT = "%{}";
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub ty: Ty,
    /// Every analysis can see that all active lanes agree, so a plain branch may depend on it.
    pub uniform: bool,
}

/// A function in generic MIR. Its [`Display`](std::fmt::Display) form is the text of a `.mir` file.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) seed: u64,
    pub(super) wave_size: u32,
    pub(super) values: IndexVec<Value, Facts>,
    pub(super) body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub(super) enum Stmt {
    /// A value made from argument registers: SGPRs if it is uniform, else VGPRs.
    Input(Value),
    /// A value returned in VGPRs. It stands outside all control flow.
    Output(Value),
    /// An instruction without effects.
    Pure {
        results: Vec<Value>,
        opcode: String,
        args: Vec<Arg>,
    },
    /// A load, a store or an atomic.
    Memory {
        result: Option<Value>,
        opcode: &'static str,
        data: Vec<Value>,
        access: Access,
    },
    If {
        condition: Value,
        arms: [Vec<Stmt>; 2],
        joins: Vec<Phi>,
    },
    Loop(Loop),
    Tangle(Tangle),
}

#[derive(Clone, Debug)]
pub(super) enum Arg {
    Value(Value),
    Text(String),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Phi {
    pub result: Value,
    /// From the two arms of a branch, or from before a loop and from its end.
    pub sources: [Value; 2],
}

/// A loop that runs until `exit` holds, and at most `limit` times.
#[derive(Clone, Debug)]
pub(super) struct Loop {
    pub counter: Value,
    pub limit: u32,
    pub carried: Vec<Phi>,
    pub body: Vec<Stmt>,
    pub exit: Value,
    /// Each value after the loop, with the value inside it that it stands for.
    pub escapes: Vec<(Value, Value)>,
}

/// Where an access goes. But for the table, each lane has a window of its own, so lanes never race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Space {
    Flat = 0,
    Global = 1,
    Local = 3,
    /// Constant memory at a uniform address.
    Table = 4,
    Private = 5,
}

impl Space {
    pub const WINDOW_BYTES: u32 = 128;

    pub fn pointer(self) -> Ty {
        Ty::pointer(self as u32, if matches!(self, Space::Local | Space::Private) { 32 } else { 64 })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub space: Space,
    pub ty: Ty,
    pub offset: u32,
    /// An `s32` whose bits 4 and 5 add to the offset.
    pub index: Option<Value>,
    pub align: u32,
    /// The address first moves away by this, in a way that the compiler cannot see, and then back by a constant.
    pub detour: i64,
}

impl Stmt {
    pub(super) fn copy(result: Value, source: Value) -> Stmt {
        Stmt::Pure { results: vec![result], opcode: "COPY".into(), args: vec![Arg::Value(source)] }
    }

    pub(super) fn children(&self) -> &[Vec<Stmt>] {
        match self {
            Stmt::If { arms, .. } => arms,
            Stmt::Loop(inner) => std::slice::from_ref(&inner.body),
            _ => &[],
        }
    }

    pub(super) fn children_mut(&mut self) -> &mut [Vec<Stmt>] {
        match self {
            Stmt::If { arms, .. } => arms,
            Stmt::Loop(inner) => std::slice::from_mut(&mut inner.body),
            _ => &mut [],
        }
    }

    /// The values that the statements after this one can use.
    pub(super) fn results(&self) -> Vec<Value> {
        match self {
            Stmt::Input(value) => vec![*value],
            Stmt::Output(_) | Stmt::Tangle(_) => Vec::new(),
            Stmt::Pure { results, .. } => results.clone(),
            Stmt::Memory { result, .. } => result.iter().copied().collect(),
            Stmt::If { joins, .. } => joins.iter().map(|phi| phi.result).collect(),
            Stmt::Loop(inner) => inner.escapes.iter().map(|&(outside, _)| outside).collect(),
        }
    }
}

impl Arg {
    pub(super) fn value(&self) -> Option<Value> {
        match self {
            Arg::Value(value) => Some(*value),
            Arg::Text(_) => None,
        }
    }
}

impl From<Value> for Arg {
    fn from(value: Value) -> Arg {
        Arg::Value(value)
    }
}

impl From<String> for Arg {
    fn from(text: String) -> Arg {
        Arg::Text(text)
    }
}

/// Every statement of the tree, each before those inside it.
pub(super) fn flatten(body: &[Stmt]) -> Vec<&Stmt> {
    let inside = |stmt| Stmt::children(stmt).iter().flat_map(|child| flatten(child));
    body.iter().flat_map(|stmt| std::iter::once(stmt).chain(inside(stmt))).collect()
}
