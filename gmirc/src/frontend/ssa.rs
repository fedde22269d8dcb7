//! From variables to phis, after Braun and others, "Simple and Efficient Construction of Static Single Assignment Form".
//!
//! A read that its own block cannot answer gets a placeholder. When all edges are known, each placeholder asks the
//! predecessors, which may make more. One that hears of a single value is that value, and the others are phis.

use smallvec::SmallVec;

use super::draft::{Definition, Draft, Incoming};

impl Draft {
    /// What a variable holds at the end of a block so far.
    pub(super) fn read(&mut self, variable: u32, block: u32, call: u32) -> Definition {
        *self.held.entry((variable, block)).or_insert_with(|| {
            self.incoming.push(Incoming { variable, block, call, inputs: SmallVec::new(), same_as: None });
            Definition::Incoming(self.incoming.len() as u32 - 1)
        })
    }

    pub(super) fn resolve(&self, mut definition: Definition) -> Definition {
        while let Definition::Incoming(index) = definition
            && let Some(same) = self.incoming[index as usize].same_as
        {
            definition = same;
        }
        definition
    }

    /// For each block, the placeholders that are its phis.
    pub(super) fn place_phis(&mut self) -> Vec<Vec<usize>> {
        let mut readers: Vec<SmallVec<[usize; 2]>> = Vec::new();
        for index in 0.. {
            let Some(&Incoming { variable, block, call, .. }) = self.incoming.get(index) else { break };
            let predecessors = self.blocks[block as usize].predecessors.clone();
            self.incoming[index].inputs =
                predecessors.into_iter().map(|from| self.read(variable, from, call)).collect();
            readers.resize(self.incoming.len(), SmallVec::new());
            for input in &self.incoming[index].inputs {
                if let &Definition::Incoming(read) = input {
                    readers[read as usize].push(index);
                }
            }
        }
        let mut pending = Vec::from_iter(0..self.incoming.len());
        while let Some(index) = pending.pop() {
            let Some(same) = self.incoming[index].same_as.is_none().then(|| self.only_input(index)).flatten() else {
                continue;
            };
            self.incoming[index].same_as = Some(same);
            let own = std::mem::take(&mut readers[index]);
            pending.extend(&own);
            if let Definition::Incoming(heir) = same {
                readers[heir as usize].extend(own.into_iter().filter(|&it| self.incoming[it].same_as.is_none()));
            }
        }
        let mut phis = vec![Vec::new(); self.blocks.len()];
        let remaining = self.incoming.iter().enumerate().filter(|(_, it)| it.same_as.is_none());
        remaining.for_each(|(index, it)| phis[it.block as usize].push(index));
        phis
    }

    /// The one value beside itself that a placeholder gets. Where it gets none, the variable has never been set.
    fn only_input(&self, index: usize) -> Option<Definition> {
        let (own, itself) = (&self.incoming[index], Definition::Incoming(index as u32));
        let mut others = own.inputs.iter().map(|&input| self.resolve(input)).filter(|&input| input != itself);
        let first = others.next().unwrap_or(Definition::Constant(self.variables[own.variable as usize].zero));
        others.all(|other| other == first).then_some(first)
    }
}
