//! Marks the loads of a kernel that see memory as it was at the launch.

use gmir::op::*;
use gmir::pass::RuleInfo;
use gmir::{Block, Function, Inst, IrModule, MemFlags, MemOperand, Pass, PassContext, Props, Result};
use index_vec::IndexVec;

use super::access::{Access, TOUCHES_MEMORY, effect, is_transfer};
use super::objects::{Objects, Provenance};
use super::{Effect, MemoryTarget, Switches};

const UNCLOBBERED: &str = "unclobbered";
const INVARIANT: &str = "invariant";
const RULES: [(&str, &str); 2] = [
    (UNCLOBBERED, "marks a load whose object no thread can have written before"),
    (INVARIANT, "marks a load through an argument that is noalias and readonly"),
];

/// The pass `amdgpu-annotate-uniform`.
#[derive(Default)]
pub struct Annotation {
    provenance: Provenance,
    events: Vec<Event>,
    regions: Vec<Region>,
    blocks: Vec<Block>,
    /// What may have been written when a block is left.
    written: IndexVec<Block, Objects>,
}

#[derive(Clone, Copy)]
enum Event {
    Load(Inst, Objects),
    Write(Objects),
    /// From here on, the thread may see what others have written before an event like this one.
    Meeting,
}

/// An outermost loop, or a block that is in none. It ends at these places in the lists of blocks and events.
#[derive(Clone, Copy, Default)]
struct Region {
    blocks: usize,
    events: usize,
    repeats: bool,
}

impl<T: MemoryTarget> Pass<T> for Annotation {
    fn run(&mut self, func: &mut Function, context: &mut PassContext<'_, T>) -> Result<()> {
        if context.target.is_entry() && func.may_contain(G_LOAD) {
            self.survey(func, context);
            self.mark::<T>(func, Switches::of(context));
        }
        Ok(())
    }

    fn rules(&self) -> Vec<RuleInfo> {
        RuleInfo::list(RULES)
    }
}

impl Annotation {
    /// Lists the regions so that control never goes back to an earlier one.
    fn survey<T: MemoryTarget>(&mut self, func: &Function, context: &mut PassContext<'_, T>) {
        self.provenance.start(func, context.module);
        self.events.clear();
        self.regions.clear();
        self.blocks.clear();
        let (target, module) = (context.target, context.module);
        let (cfg, cycles) = context.analyses.cycles(func);
        while self.blocks.len() < cfg.reachable().len() {
            let first = &cycles.order()[self.blocks.len()];
            let cycle = cycles.innermost(*first);
            let blocks = cycle.map_or(std::slice::from_ref(first), |cycle| cycles.blocks(cycle));
            for inst in blocks.iter().flat_map(|&block| func.insts(block)) {
                if func.has(inst, TOUCHES_MEMORY) {
                    self.note(func, target, module, inst);
                }
            }
            self.blocks.extend_from_slice(blocks);
            self.regions.push(Region {
                blocks: self.blocks.len(),
                events: self.events.len(),
                repeats: cycle.is_some(),
            });
        }
    }

    fn note<T: MemoryTarget>(&mut self, func: &Function, target: &T, module: &IrModule, inst: Inst) {
        let device = T::memories(T::DEVICE_SPACE);
        let mut objects = |pointer| self.provenance.objects(func, target, module, pointer);
        let Some(Access { pointer, space, memory, .. }) = Access::of(func, inst) else {
            match effect::<T>(func, inst) {
                Effect::Writes(_) if is_transfer(func.opcode(inst)) => {
                    let pointer = func.input(inst, 0);
                    if func.ty(pointer).address_space().is_none_or(|space| T::memories(space).meets(device)) {
                        self.events.push(Event::Write(objects(pointer)));
                    }
                }
                Effect::Writes(memories) if memories.meets(device) => self.events.push(Event::Write(Objects::ANY)),
                Effect::Synchronizes => self.events.push(Event::Meeting),
                Effect::Anything => self.events.extend([Event::Write(Objects::ANY), Event::Meeting]),
                _ => {}
            }
            return;
        };
        if T::memories(space).meets(device) {
            if func.has(inst, Props::STORE) {
                self.events.push(Event::Write(objects(pointer)));
            } else if !memory.is_simple() {
                // It may wait for the host or another kernel, which can have written anything.
                self.events.push(Event::Write(Objects::ANY));
            } else if space == T::DEVICE_SPACE {
                self.events.push(Event::Load(inst, objects(pointer)));
            }
        }
        if !memory.is_simple() {
            self.events.push(Event::Meeting);
        }
    }

    /// What one thread may write and then hand to another, which need not have come the same way.
    fn published(&self) -> Objects {
        let Some(last) = self.events.iter().rposition(|event| matches!(event, Event::Meeting)) else {
            return Objects::NONE;
        };
        let region = self.regions[self.regions.partition_point(|region| region.events <= last)];
        let mut objects = Objects::NONE;
        for event in &self.events[..if region.repeats { region.events } else { last }] {
            objects |= event.writes(Objects::NONE);
        }
        objects
    }

    fn mark<T: MemoryTarget>(&mut self, func: &mut Function, switches: Switches<'_>) {
        self.written.clear();
        self.written.resize(func.blocks.len(), Objects::NONE);
        let (published, mut previous) = (self.published(), Region::default());
        for &region in &self.regions {
            let (blocks, events) =
                (&self.blocks[previous.blocks..region.blocks], &self.events[previous.events..region.events]);
            let mut written = Objects::NONE;
            blocks.iter().flat_map(|&block| func.predecessors(block)).for_each(|&from| written |= self.written[from]);
            if region.repeats {
                events.iter().for_each(|event| written |= event.writes(published));
            }
            for event in events {
                written |= event.writes(published);
                let &Event::Load(load, objects) = event else { continue };
                let flags = if self.provenance.are_constant(objects) && switches.fire(INVARIANT, func, load) {
                    MemFlags::INVARIANT
                } else if !objects.meets(written) && switches.fire(UNCLOBBERED, func, load) {
                    T::UNCLOBBERED
                } else {
                    continue;
                };
                let memory = func.memory_operands(load)[0];
                func.set_memory(load, &[MemOperand { flags: memory.flags | flags, ..memory }]);
            }
            blocks.iter().for_each(|&block| self.written[block] = written);
            previous = region;
        }
    }
}

impl Event {
    fn writes(self, published: Objects) -> Objects {
        match self {
            Event::Load(..) => Objects::NONE,
            Event::Write(objects) => objects,
            Event::Meeting => published,
        }
    }
}
