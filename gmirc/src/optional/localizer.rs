//! `localizer`: makes the constants and addresses of the entry block again in each block that reads them, just before
//! their first reader, so that no register holds them on the way there.

use std::collections::HashMap;

use gmir::{Block, Function, InsertPoint, Inst, Operand, Props, Reg, op};

pub(super) fn localize(function: &mut Function) {
    let Some(entry) = function.entry() else { return };
    let (phis, others): (Vec<_>, Vec<_>) = function.all_insts().partition(|&inst| function.opcode(inst).is_phi());
    let mut localizer = Localizer { function, entry, local: HashMap::new() };
    // A phi reads at the end of another block, and so after every other reader there.
    for inst in others.into_iter().chain(phis) {
        localizer.serve(inst);
    }
}

struct Localizer<'a> {
    function: &'a mut Function,
    entry: Block,
    /// What stands for a value of the entry block in a block that has read it.
    local: HashMap<(Block, Reg), Reg>,
}

impl Localizer<'_> {
    fn serve(&mut self, reader: Inst) {
        for index in 0..self.function.inputs(reader).len() {
            if let Operand::Reg(value, how) = self.function.inputs(reader)[index]
                && let Some(def) = self.function.def(value).filter(|&def| self.is_cheap(def))
                && !self.function.has(reader, Props::DEBUG)
            {
                let local = self.local_value(def, self.function.place_of_read(reader, index));
                self.function.set_input(reader, index, Operand::Reg(local, how));
            }
        }
    }

    fn is_cheap(&self, def: Inst) -> bool {
        use op::{G_CONSTANT, G_FCONSTANT, G_FRAME_INDEX, G_GLOBAL_VALUE, G_INTTOPTR};
        matches!(self.function.opcode(def), G_CONSTANT | G_FCONSTANT | G_FRAME_INDEX | G_GLOBAL_VALUE | G_INTTOPTR)
            && self.function.block_of(def) == self.entry
    }

    fn local_value(&mut self, def: Inst, place: InsertPoint) -> Reg {
        let function = &mut *self.function;
        let (block, value) = (function.block_at(place), function.result(def, 0));
        if let Some(&local) = self.local.get(&(block, value)) {
            return local;
        }
        let local = if block == self.entry {
            function.move_inst(def, place);
            value
        } else {
            let (local, inputs) =
                (function.new_reg(function.ty(value), function.constraint(value)), function.inputs(def).to_vec());
            let twin =
                function.insert(place, function.opcode(def), &[Operand::def(local)], &inputs, function.origin(def));
            function.set_flags(twin, function.flags(def));
            // A cast reads an integer, which reads nothing that is cheap.
            self.serve(twin);
            local
        };
        self.local.insert((block, value), local);
        local
    }
}
