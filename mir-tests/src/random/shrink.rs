//! Cuts a failing program down to the few instructions that make it fail.

use std::collections::BTreeSet;

use super::program::*;

impl Program {
    /// The smallest program that can be reached by steps after each of which `fails` still holds.
    pub fn shrink(mut self, mut fails: impl FnMut(&Program) -> bool) -> Program {
        loop {
            let start = self.size();
            let mut position = flatten(&self.body).len();
            while position > 0 {
                position -= 1;
                let size = self.size();
                if let Some(smaller) =
                    self.variants(position).into_iter().find(|next| next.size() < size && fails(next))
                {
                    self = smaller;
                    position = position.min(flatten(&self.body).len());
                }
            }
            if self.size() == start {
                return self;
            }
        }
    }

    /// A measure that every step lowers, so that shrinking ends.
    fn size(&self) -> usize {
        let weight = |stmt: &Stmt| match stmt {
            Stmt::Input(_) | Stmt::Output(_) | Stmt::Tangle(_) => 1,
            Stmt::Pure { args, .. } => 1 + args.len(),
            Stmt::Memory { access, .. } => 8 + usize::from(access.index.is_some()) + usize::from(access.detour != 0),
            Stmt::If { joins, .. } => 8 + 3 * joins.len(),
            Stmt::Loop(inner) => 12 + 3 * (inner.carried.len() + inner.escapes.len()),
        };
        flatten(&self.body).into_iter().map(weight).sum()
    }

    /// The programs that differ from this one at a statement, boldest first.
    fn variants(&self, position: usize) -> Vec<Program> {
        let stmt = flatten(&self.body)[position];
        let mut bodies = Vec::new();
        if let Some(last) = self.body.iter().position(|top| std::ptr::eq(top, stmt)) {
            // A wrong value is best seen where it first appears.
            for value in stmt.results() {
                let kept = self.body[..=last].iter().filter(|top| !matches!(top, Stmt::Output(_)));
                bodies.push(kept.cloned().chain([Stmt::Output(value)]).collect());
            }
        }
        for replacement in self.replacements(stmt) {
            let mut body = self.body.clone();
            replace(&mut body, &mut { position }, &replacement);
            bodies.push(body);
        }
        bodies
            .into_iter()
            .map(|body| Program { body: without_dead_code(body), values: self.values.clone(), ..*self })
            .collect()
    }

    fn replacements(&self, stmt: &Stmt) -> Vec<Vec<Stmt>> {
        let copies = |phis: &[Phi], side: usize| {
            Vec::from_iter(phis.iter().map(|phi| Stmt::copy(phi.result, phi.sources[side])))
        };
        let mut options = vec![Vec::from_iter(stmt.results().into_iter().map(Stmt::Input))];
        match stmt {
            Stmt::Pure { results, args, .. } if results.len() == 1 => {
                let result = self.values[results[0]];
                let fits =
                    |arg: &Value| self.values[*arg].ty == result.ty && self.values[*arg].uniform >= result.uniform;
                options.extend(
                    args.iter().filter_map(Arg::value).filter(fits).map(|arg| vec![Stmt::copy(results[0], arg)]),
                );
            }
            &Stmt::Memory { result, opcode, ref data, access } => {
                let simpler = [Access { index: None, ..access }, Access { detour: 0, ..access }];
                options.extend(simpler.map(|access| vec![Stmt::Memory { result, opcode, data: data.clone(), access }]));
            }
            Stmt::If { arms, joins, .. } => {
                options.extend([0, 1].map(|side| [arms[side].clone(), copies(joins, side)].concat()));
            }
            Stmt::Loop(inner) => {
                let counter = vec![Stmt::Input(inner.counter)];
                let escapes = inner.escapes.iter().map(|&(outside, inside)| Stmt::copy(outside, inside)).collect();
                options.push([counter, copies(&inner.carried, 0), inner.body.clone(), escapes].concat());
            }
            _ => {}
        }
        options
    }
}

/// Replaces the statement that [`flatten`] lists at `position`, and says whether it was in `body`.
fn replace(body: &mut Vec<Stmt>, position: &mut usize, replacement: &[Stmt]) -> bool {
    for index in 0..body.len() {
        if *position == 0 {
            body.splice(index..=index, replacement.iter().cloned());
            return true;
        }
        *position -= 1;
        if body[index].children_mut().iter_mut().any(|child| replace(child, position, replacement)) {
            return true;
        }
    }
    false
}

pub(super) fn without_dead_code(mut body: Vec<Stmt>) -> Vec<Stmt> {
    let mut live = BTreeSet::new();
    // Loops carry values backwards, so one sweep may not find them all.
    loop {
        let known = live.len();
        for stmt in flatten(&body).into_iter().rev() {
            if is_needed(stmt, &live) {
                live.extend(live_inputs(stmt, &live));
            }
        }
        if live.len() == known {
            break;
        }
    }
    prune(&mut body, &live);
    body
}

fn is_needed(stmt: &Stmt, live: &BTreeSet<Value>) -> bool {
    matches!(stmt, Stmt::Output(_))
        || matches!(stmt, Stmt::Memory { data, .. } if !data.is_empty())
        || stmt.results().iter().any(|value| live.contains(value))
        || stmt.children().iter().flatten().any(|child| is_needed(child, live))
}

fn live_inputs(stmt: &Stmt, live: &BTreeSet<Value>) -> Vec<Value> {
    let sources =
        |phis: &[Phi]| Vec::from_iter(phis.iter().filter(|phi| live.contains(&phi.result)).flat_map(|phi| phi.sources));
    match stmt {
        Stmt::Input(_) | Stmt::Tangle(_) => Vec::new(),
        Stmt::Output(value) => vec![*value],
        Stmt::Pure { args, .. } => args.iter().filter_map(Arg::value).collect(),
        Stmt::Memory { data, access, .. } => data.iter().chain(&access.index).copied().collect(),
        Stmt::If { condition, joins, .. } => [vec![*condition], sources(joins)].concat(),
        Stmt::Loop(inner) => {
            let escaping =
                inner.escapes.iter().filter(|(outside, _)| live.contains(outside)).map(|&(_, inside)| inside);
            escaping.chain([inner.exit]).chain(sources(&inner.carried)).collect()
        }
    }
}

fn prune(body: &mut Vec<Stmt>, live: &BTreeSet<Value>) {
    body.retain(|stmt| is_needed(stmt, live));
    for stmt in body {
        match stmt {
            Stmt::If { joins, .. } => joins.retain(|phi| live.contains(&phi.result)),
            Stmt::Loop(inner) => {
                inner.carried.retain(|phi| live.contains(&phi.result));
                inner.escapes.retain(|(outside, _)| live.contains(outside));
            }
            _ => {}
        }
        stmt.children_mut().iter_mut().for_each(|child| prune(child, live));
    }
}
