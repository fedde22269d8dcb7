//! One instruction: bringing what it reads into place, and making room for what it writes.

use gmir::{Operand, RegFlags, RegUse, Result, SubReg, op};
use smallvec::SmallVec;

use crate::assign::Assignment;
use crate::code::{Access, Port, Step, Word};
use crate::file::cost;
use crate::{File, RegisterTarget, Span};

/// Registers that hold a second copy of a word, for one instruction.
type Passing = SmallVec<[(File, u32); 8]>;

impl<T: RegisterTarget> Assignment<'_, T> {
    pub fn step(&mut self, step: &Step) -> Result<()> {
        let (ports, inst) = (self.code.ports_of(step), step.inst);
        self.origin = self.func.origin(inst);
        let (mut firsts, mut passing) = (SmallVec::<[u32; 8]>::new(), Passing::new());
        let (reads, writes) = ports.split_at(ports.partition_point(|port| port.access.is_read()));
        let (early, late) = writes.split_at(writes.partition_point(|port| port.access == Access::EarlyWrite));
        for port in reads {
            let within = |(whole, first): (&Port, &u32)| match port.access {
                Access::Within(position, offset) if position == whole.position => Some(first + offset),
                _ => None,
            };
            let first = reads.iter().zip(&firsts).find_map(within).map_or_else(|| self.gather(port, &mut passing), Ok);
            firsts.push(first?);
        }
        let tied_to = |firsts: &[u32], port: &Port| {
            Some(firsts[reads.iter().position(|read| read.access == Access::Tied(port.position))?])
        };
        for port in early {
            // The hardware does not know that a word of an input is undefined.
            for (read, &first) in reads.iter().zip(&firsts) {
                self.file_mut(read.file).locked |= (first..first + read.words.len() as u32).collect();
            }
            firsts.push(self.make_room(port, tied_to(&firsts, port), None)?);
        }
        reads.iter().for_each(|port| self.release_dead(port));
        passing.into_iter().for_each(|(file, index)| self.file_mut(file).taken.remove(index));
        let is_copy = self.func.opcode(inst) == op::COPY;
        for port in late {
            let source = reads.first().filter(|read| is_copy && read.file == port.file).map(|_| firsts[0]);
            firsts.push(self.make_room(port, tied_to(&firsts, port), source)?);
        }
        for (port, &first) in ports.iter().zip(&firsts) {
            self.rewrite(step, port, first);
            if !port.access.is_read() {
                self.code.defined(&port.words).for_each(|(offset, word)| self.define(word, first + offset));
                self.release_dead(port);
            }
        }
        if is_copy && self.func.results(inst)[0].phys() == self.func.inputs(inst)[0].phys() {
            self.func.erase(inst);
        }
        Ok(())
    }

    fn is_last(&self, port: &Port, offset: u32) -> bool {
        self.liveness.is_last[port.words.start + offset as usize]
    }

    fn word_at(&self, port: &Port, offset: u32) -> Option<Word> {
        self.code.lists[port.words.start + offset as usize].get()
    }

    fn release_dead(&mut self, port: &Port) {
        let code = self.code;
        for (offset, word) in code.defined(&port.words) {
            if self.is_last(port, offset) {
                self.release(word);
            }
        }
    }

    /// What it costs to have a word of a port in a register.
    fn price(&self, port: &Port, offset: u32, index: u32) -> Option<u32> {
        let (file, is_tied) = (self.file(port.file), matches!(port.access, Access::Tied(_)));
        let (word, holder) = (self.word_at(port, offset), file.holder(index));
        let is_there = word.is_some() && word == holder;
        match () {
            () if is_tied && file.claimed.contains(index) => None,
            () if is_there && (!is_tied || self.is_last(port, offset)) || word.is_none() && !is_tied => Some(0),
            () if file.locked.contains(index) => None,
            () => {
                let moves = u32::from(holder.is_some()) + u32::from(word.is_some() && !is_there);
                Some(cost::MOVE * moves + cost::AWAITED * u32::from(file.awaited.contains(index)))
            }
        }
    }

    /// Brings the words that a port reads side by side, and gives the first register.
    fn gather(&mut self, port: &Port, passing: &mut Passing) -> Result<u32> {
        let (file, words, is_tied) =
            (self.file(port.file), port.words.len() as u32, matches!(port.access, Access::Tied(_)));
        let price = |offset, index| self.price(port, offset, index);
        let present =
            self.code.defined(&port.words).next().and_then(|(offset, word)| self.homes[word].checked_sub(offset));
        let first = match port.fixed {
            Some(first) => file.price_of(first..first + words, price).map(|_| first),
            None => present
                .filter(|&first| {
                    first.is_multiple_of(port.align) && file.price_of(first..first + words, price) == Some(0)
                })
                .or_else(|| file.cheapest(words, port.align, price).map(|(first, _)| first)),
        };
        let first = first.ok_or_else(|| self.out_of_registers(port.file))?;

        // Each has its word, or else must be emptied and filled.
        let (mut to_empty, mut to_fill) = (SmallVec::<[u32; 8]>::new(), SmallVec::<[(u32, Word); 8]>::new());
        for (offset, index) in (0..words).zip(first..) {
            let word = self.word_at(port, offset);
            let is_there = word.is_some() && word == self.file(port.file).holder(index);
            if word.is_none() && !is_tied {
                continue;
            } else if !is_there || is_tied && !self.is_last(port, offset) {
                to_empty.push(index);
                to_fill.extend(word.filter(|_| !is_there).map(|word| (offset, word)));
            }
            let file = self.file_mut(port.file);
            file.locked.insert(index);
            if is_tied {
                file.claimed.insert(index);
            }
        }
        to_empty.into_iter().try_for_each(|index| self.evict(port.file, index))?;
        for (offset, word) in to_fill {
            let (index, home) = (first + offset, self.homes[word]);
            self.emit_move(port.file, index, home);
            if self.file(port.file).locked.contains(home) || is_tied && !self.is_last(port, offset) {
                self.file_mut(port.file).take(index, None);
                passing.push((port.file, index));
            } else {
                self.release(word);
                self.settle(word, index);
            }
        }
        Ok(first)
    }

    /// Empties the registers that a port will write, and gives the first. A tied operand has done that.
    fn make_room(&mut self, port: &Port, tied: Option<u32>, source: Option<u32>) -> Result<u32> {
        if let Some(first) = tied {
            return Ok(first);
        }
        let (file, words) = (self.file(port.file), port.words.len() as u32);
        let avoided = if port.access == Access::EarlyWrite { file.locked } else { file.claimed };
        let first = match (port.fixed, self.word_at(port, 0)) {
            (None, Some(word)) => self.choose(word, words, port.align, source, avoided)?,
            (fixed, _) => fixed
                .filter(|&first| (first..first + words).all(|index| !avoided.contains(index)))
                .ok_or_else(|| self.out_of_registers(port.file))?,
        };
        let (run, file) = ((first..first + words).collect(), self.file_mut(port.file));
        file.locked |= run;
        file.claimed |= run;
        (first..first + words).try_for_each(|index| self.evict(port.file, index))?;
        Ok(first)
    }

    fn rewrite(&mut self, step: &Step, port: &Port, first: u32) {
        let mut how = self.func.operands(step.inst)[port.position].reg_use().unwrap_or(RegUse::READ);
        let mut words = self.code.defined(&port.words);
        (how.sub, how.flags) = (SubReg::WHOLE, how.flags - RegFlags::KILLED);
        match port.access.is_read() {
            true => how.flags.set(RegFlags::UNDEF, words.next().is_none()),
            false => how.flags.set(RegFlags::DEAD, words.all(|(offset, _)| self.is_last(port, offset))),
        }
        let span = Span { file: port.file, first, words: port.words.len() as u32, half: port.half };
        self.func.set_operand(step.inst, port.position, Operand::Phys(T::register_at(span), how));
    }
}
