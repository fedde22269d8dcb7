//! From virtual registers to words.

mod joins;

use std::ops::Range;

use gmir::op::*;
use gmir::{Block, Constraint, Error, Function, Inst, Operand, Packed, Props, Reg, RegFlags, Result, SubReg};
use index_vec::{IndexVec, index_vec};
use smallvec::{SmallVec, smallvec};

use crate::code::{Access, Code, Phi, Port, Step, Word};
use crate::{File, Half, RegSet, RegisterTarget, Span, enclosing};

type Words = SmallVec<[Packed<Word>; 8]>;

/// `order` has every block after those that dominate it.
pub(crate) fn translate<T: RegisterTarget>(
    func: &mut Function,
    order: &[Block],
    target: &T,
    usable: [RegSet; 2],
) -> Result<Code> {
    let code = Code { blocks: index_vec![Default::default(); func.blocks.len()], ..Code::default() };
    let (names, bound, inst) = (index_vec![0..0; func.regs.len()], Vec::new(), Inst::new(0));
    let Some(&block) = order.first() else { return Ok(code) };
    let mut translator = Translator { func, target, usable, code, names, bound, block, inst };
    translator.receive_arguments();
    for &block in order {
        translator.block(block)?;
    }
    for &block in order {
        translator.connect_phis(block)?;
    }
    translator.code.flatten_webs();
    Ok(translator.code)
}

struct Translator<'a, T> {
    func: &'a mut Function,
    target: &'a T,
    usable: [RegSet; 2],
    code: Code,
    /// The words of each virtual register, in [`Code::lists`].
    names: IndexVec<Reg, Range<usize>>,
    /// What the block has so far put into the physical registers that it names, latest last.
    bound: Vec<(File, u32, Packed<Word>)>,
    block: Block,
    inst: Inst,
}

/// What an operand asks for, without its words.
#[derive(Clone, Copy)]
struct Shape {
    /// For a virtual register, `first` counts from its own start.
    span: Span,
    align: u32,
    is_fixed: bool,
}

/// Blocks.
impl<T: RegisterTarget> Translator<'_, T> {
    fn receive_arguments(&mut self) {
        let listed = self.func.blocks[self.block].live_ins.iter().copied();
        let registers = Vec::from_iter(listed.chain(self.func.live_ins.iter().map(|live_in| live_in.phys)));
        for file in File::BOTH {
            let spans = registers.iter().filter_map(|&register| T::span_of(register)).filter(|span| span.file == file);
            let received = RegSet::from_iter(spans.flat_map(Span::range)) & self.usable[file as usize];
            let mut words = Words::new();
            for index in received.iter() {
                let word = self.code.new_word(file, self.block);
                words.resize(index as usize, Packed::NONE);
                words.push(Packed::some(word));
                self.code.arguments.push((word, index));
                self.bound.push((file, index, Packed::some(word)));
            }
            // As one tuple that starts at register 0, they show which neighbours are in place already.
            let list = self.code.add_list(words);
            self.code.form_tuple(list, File::SIZE);
        }
    }

    fn block(&mut self, block: Block) -> Result<()> {
        if std::mem::replace(&mut self.block, block) != block {
            self.bound.clear();
        }
        let (first_step, mut next) = (self.code.steps.len(), self.func.first_inst(block));
        while let Some(inst) = next {
            (self.inst, next) = (inst, self.func.next_inst(inst));
            match self.func.opcode(inst) {
                PHI => self.phi()?,
                COPY | IMPLICIT_DEF | REG_SEQUENCE | INSERT_SUBREG => self.rename()?,
                _ if self.func.has(inst, Props::DEBUG) => self.forget_locations(),
                _ => self.instruction()?,
            }
        }
        self.code.blocks[block].steps = first_step..self.code.steps.len();
        Ok(())
    }

    fn phi(&mut self) -> Result<()> {
        let result = self.func.results(self.inst)[0];
        let shape = self.required_shape(result)?;
        let list = self.write(result, shape);
        let phis = Vec::from_iter(self.code.defined(&list).map(|(_, word)| Phi { word, inputs: Vec::new() }));
        self.code.blocks[self.block].phis.extend(phis);
        Ok(())
    }

    /// Only now do the values that come round a loop have their words.
    fn connect_phis(&mut self, block: Block) -> Result<()> {
        let mut phis = std::mem::take(&mut self.code.blocks[block].phis);
        let mut rest = &mut phis[..];
        for inst in Vec::from_iter(self.func.phis(block)) {
            self.inst = inst;
            let own = rest.split_off_mut(..self.names[self.func.result(inst, 0)].len()).unwrap_or_default();
            for pair in self.func.inputs(inst).chunks_exact(2) {
                let (shape, from) = (self.required_shape(pair[0])?, pair[1].block().unwrap_or(block));
                let words = self.read(pair[0], shape)?;
                if words.len() != own.len()
                    || shape.span.file != self.code.words[own[0].word].file
                    || shape.span.half == Some(Half::High)
                {
                    return Err(self.refuse("the values of a phi must be of the file and size of its result"));
                }
                for (phi, word) in own.iter_mut().zip(words).filter_map(|(phi, word)| Some((phi, word.get()?))) {
                    phi.inputs.push((from, word));
                    self.code.words[word].reads += 1;
                    self.code.join_webs(phi.word, word);
                }
            }
            own.iter_mut().for_each(|phi| phi.inputs.sort_unstable());
            self.func.erase(inst);
        }
        self.code.blocks[block].phis = phis;
        Ok(())
    }

    fn forget_locations(&mut self) {
        for position in 0..self.func.operands(self.inst).len() {
            if self.func.operands(self.inst)[position].reg().is_some() {
                self.func.set_operand(self.inst, position, Operand::NoReg);
            }
        }
    }

    fn instruction(&mut self) -> Result<()> {
        let (inst, info, first_port) = (self.inst, self.func.info(self.inst), self.code.ports.len());
        if info.has(Props::CALL) {
            return Err(self.refuse("registers cannot yet be allocated around a call"));
        }
        // An instruction reads before it writes, also where it names one physical register for both.
        for is_write in [false, true] {
            for position in 0..self.func.operands(inst).len() {
                let (operand, described) = (self.func.operands(inst)[position], info.operands.get(position));
                let Some(how) = operand.reg_use().filter(|how| how.is_def() == is_write) else { continue };
                let Some(shape) = self.shape(operand)? else { continue };
                let (words, access) = if !is_write {
                    let (words, tie) =
                        (self.read(operand, shape)?, how.tied_to().or(described.and_then(|it| it.tied_to)));
                    let within =
                        enclosing(self.func, inst, operand).map(|whole| Access::Within(whole, shape.span.first));
                    (
                        self.code.add_list(words),
                        tie.map(|result| Access::Tied(result.into())).or(within).unwrap_or(Access::Read),
                    )
                } else if how.sub != SubReg::WHOLE
                    || info.has(Props::TERMINATOR)
                    || shape.is_fixed && shape.span.half.is_some()
                {
                    return Err(self.refuse("a result must be a whole register, and not that of a terminator"));
                } else {
                    let is_early =
                        how.flags.contains(RegFlags::EARLY_CLOBBER) || described.is_some_and(|it| it.early_clobber);
                    (self.write(operand, shape), if is_early { Access::EarlyWrite } else { Access::Write })
                };
                self.add_port(position, shape, words, access);
            }
        }
        self.add_step(inst, first_port)
    }

    fn add_port(
        &mut self,
        position: usize,
        Shape { span, align, is_fixed }: Shape,
        words: Range<usize>,
        access: Access,
    ) {
        for word in self.code.lists[words.clone()].iter().filter_map(|word| word.get()) {
            self.code.words[word].reads += u32::from(access.is_read());
        }
        let (file, half, fixed) = (span.file, span.half, is_fixed.then_some(span.first));
        self.code.ports.push(Port { position, file, words, half, align, fixed, access });
    }

    /// Makes a step of the ports from `first_port` on, with the least flexible of each kind first.
    fn add_step(&mut self, inst: Inst, first_port: usize) -> Result<()> {
        let ports = first_port..self.code.ports.len();
        self.code.ports[first_port..]
            .sort_by_key(|port| (port.access, port.fixed.is_none(), usize::MAX - port.words.len()));
        for index in ports.clone() {
            let Port { access: Access::Tied(result), file, ref words, .. } = self.code.ports[index] else { continue };
            let suits = |port: &&Port| (port.position, port.file, port.words.len()) == (result, file, words.len());
            let result = self.code.ports[first_port..].iter().find(suits).filter(|port| !port.access.is_read());
            let result = result.ok_or_else(|| self.refuse("tied operands must be of one file and size"))?;
            for (read, written) in words.clone().zip(result.words.clone()) {
                if let Some((read, written)) = self.code.lists[read].get().zip(self.code.lists[written].get()) {
                    self.code.join_webs(read, written);
                }
            }
        }
        if !ports.is_empty() {
            self.code.steps.push(Step { inst, ports });
        }
        Ok(())
    }
}

/// Operands.
impl<T: RegisterTarget> Translator<'_, T> {
    fn refuse(&self, reason: &str) -> Error {
        Error::unsupported(self.func, self.inst, reason)
    }

    /// `None` for what is not one of the allocator's registers.
    fn shape(&self, operand: Operand) -> Result<Option<Shape>> {
        match operand {
            Operand::Reg(reg, how) => {
                let class = if let Constraint::Class(class) = self.func.constraint(reg) { Some(class) } else { None };
                let found = class.and_then(|class| Some((class, T::file_of(class)?)));
                let (class, file) =
                    found.ok_or_else(|| self.refuse("registers of this class cannot yet be allocated"))?;
                let (part, whole) =
                    (self.func.isa.sub_regs[how.sub.index()], self.func.isa.classes[class.index()].bits);
                let (offset, bits) = if how.sub == SubReg::WHOLE { (0, whole) } else { (part.offset, part.bits) };
                if offset + bits > whole {
                    return Err(Error::invalid(self.func, self.inst, "the register has no such part"));
                }
                let half = (bits == 16).then_some(if offset % 32 == 0 { Half::Low } else { Half::High });
                let span = Span { file, first: offset / 32, words: bits.div_ceil(32), half };
                Ok(Some(Shape { span, align: self.target.alignment(class, span.first, span.words), is_fixed: false }))
            }
            Operand::Phys(register, _) => match T::span_of(register).filter(|span| span.is_among(&self.usable)) {
                Some(span) if !span.range().all(|index| self.usable[span.file as usize].contains(index)) => {
                    Err(self.refuse("a part of the register is reserved"))
                }
                span => Ok(span.map(|span| Shape { span, align: 1, is_fixed: true })),
            },
            _ => Ok(None),
        }
    }

    fn required_shape(&self, operand: Operand) -> Result<Shape> {
        self.shape(operand)?.ok_or_else(|| self.refuse("a reserved register must be copied before it is joined"))
    }

    fn read(&self, operand: Operand, Shape { span, .. }: Shape) -> Result<Words> {
        let bound_to = |index| {
            let binding = self.bound.iter().rev().find(|&&(file, at, _)| (file, at) == (span.file, index));
            binding
                .map(|binding| binding.2)
                .ok_or_else(|| self.refuse("a physical register is read outside the block that writes it"))
        };
        match operand {
            _ if operand.reg_use().is_some_and(|how| how.flags.contains(RegFlags::UNDEF)) => {
                Ok(smallvec![Packed::NONE; span.words as usize])
            }
            Operand::Reg(reg, _) => {
                let words =
                    self.code.lists[self.names[reg].clone()].get(span.first as usize..span.range().end as usize);
                words.map(Words::from_slice).ok_or_else(|| self.refuse("a live-in must be copied from its register"))
            }
            _ => span.range().map(bound_to).collect(),
        }
    }

    /// Gives a result new words.
    fn write(&mut self, result: Operand, shape: Shape) -> Range<usize> {
        let words =
            Words::from_iter(shape.span.range().map(|_| Packed::some(self.code.new_word(shape.span.file, self.block))));
        let list = self.code.add_list(words);
        if list.len() > 1 {
            self.code.form_tuple(list.clone(), shape.align);
        }
        self.name(result, shape, list.clone());
        list
    }

    fn name(&mut self, result: Operand, Shape { span, .. }: Shape, list: Range<usize>) {
        match result.reg() {
            Some(reg) => self.names[reg] = list,
            None => {
                self.bound.retain(|&(file, index, _)| file != span.file || !span.range().contains(&index));
                self.bound
                    .extend(span.range().zip(&self.code.lists[list]).map(|(index, &word)| (span.file, index, word)));
            }
        }
    }
}
