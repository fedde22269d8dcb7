//! The index that finds the rules for an instruction. It is built when the crate is.

use crate::Machine;
use crate::rule::{Key, Rule, Term};

/// Makes a [`Table`] for a machine from lists of [`rules!`](crate::rules), earlier lists first.
#[macro_export]
macro_rules! table {
    ($machine:ty: $($rules:expr),+ $(,)?) => {{
        use $crate::table::{Groups, Index, sizes};
        const GROUPS: Groups<$machine> = &[$($rules),+];
        static INDEX: Index<$machine, { sizes(GROUPS).0 }, { sizes(GROUPS).1 }> = Index::new(GROUPS);
        INDEX.table()
    }};
}

#[doc(hidden)]
pub type Groups<M> = &'static [&'static [Rule<M>]];

/// The rules of a machine, by the opcode or intrinsic of their roots.
pub struct Table<M: Machine> {
    groups: Groups<M>,
    /// Key `k` has `entries[starts[k]..starts[k + 1]]`.
    starts: &'static [u16],
    entries: &'static [Entry<M>],
}

/// A rule, with what turns most instructions away before its pattern is looked at.
pub(crate) struct Entry<M: Machine> {
    /// The [filter bits](Key::filter_bit) of the instructions that must define the root's inputs.
    pub inner: u64,
    /// The pattern only names the root's inputs, in their order.
    pub is_flat: bool,
    pub rule: &'static Rule<M>,
}

impl<M: Machine> Table<M> {
    pub(crate) fn candidates(&self, key: Key) -> &'static [Entry<M>] {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => &self.entries[start as usize..end as usize],
            _ => &[],
        }
    }

    pub fn rules(&self) -> impl Iterator<Item = &'static Rule<M>> + use<M> {
        self.groups.iter().copied().flatten()
    }
}

/// Runs the body for each element of a slice, where iterators are not available.
macro_rules! for_each {
    ($item:pat in $slice:expr => $body:expr) => {{
        let mut rest: &[_] = $slice;
        while let [first, others @ ..] = rest {
            let $item = first;
            $body;
            rest = others;
        }
    }};
}

macro_rules! for_each_root {
    ($rule:ident, $root:ident in $groups:expr => $body:expr) => {
        for_each!(&group in $groups => for_each!($rule in group => for_each!($root in $rule.roots => $body)))
    };
}

impl<M: Machine> Entry<M> {
    const fn new(rule: &'static Rule<M>) -> Self {
        let mut inner = 0;
        for_each!(operand in rule.operands => if let Term::Apply(key, _) | &Term::Shared(Term::Apply(key, _)) = operand {
            inner |= key.filter_bit();
        });
        let (mut is_flat, mut position) = (true, 0);
        for_each!(operand in rule.operands => {
            is_flat &= matches!(operand, Term::Variable(variable) if variable.index() == position);
            position += 1;
        });
        Entry { inner, is_flat, rule }
    }
}

impl<M: Machine> Clone for Entry<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M: Machine> Copy for Entry<M> {}

/// The storage of a [`Table`].
#[doc(hidden)]
pub struct Index<M: Machine, const STARTS: usize, const ENTRIES: usize> {
    groups: Groups<M>,
    starts: [u16; STARTS],
    entries: [Entry<M>; ENTRIES],
}

/// The two lengths of an [`Index`].
#[doc(hidden)]
pub const fn sizes<M: Machine>(groups: Groups<M>) -> (usize, usize) {
    let (mut starts, mut entries) = (0, 0);
    for_each_root!(rule, root in groups => {
        entries += 1;
        if starts < root.index() + 3 {
            starts = root.index() + 3;
        }
    });
    (starts, entries)
}

impl<M: Machine, const STARTS: usize, const ENTRIES: usize> Index<M, STARTS, ENTRIES> {
    /// A counting sort, which keeps the rules of one key in their order.
    pub const fn new(groups: Groups<M>) -> Self {
        let mut starts = [0; STARTS];
        for_each_root!(rule, root in groups => starts[root.index() + 2] += 1);
        let mut key = 1;
        while key < STARTS {
            starts[key] += starts[key - 1];
            key += 1;
        }
        // Each start is one slot late, and filling moves it to where the next key begins.
        let mut entries = [Entry::new(&groups[0][0]); ENTRIES];
        for_each_root!(rule, root in groups => {
            entries[starts[root.index() + 1] as usize] = Entry::new(rule);
            starts[root.index() + 1] += 1;
        });
        Index { groups, starts, entries }
    }

    pub const fn table(&'static self) -> Table<M> {
        Table { groups: self.groups, starts: &self.starts, entries: &self.entries }
    }
}
