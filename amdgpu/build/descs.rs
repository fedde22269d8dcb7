//! What the passes read of each opcode: its constant, name, operands and needs.

use std::collections::HashMap;

use crate::instruction::Instruction;
use crate::rows::Pool;
use crate::source::{flags, name_table, needs};

/// The opcodes in the order of their numbers.
pub struct Opcodes {
    pub all: Vec<Instruction>,
    /// The first so many are grouped by operation. The others are forms that only the late passes use.
    grouped: usize,
    operations: Pool,
}

impl Opcodes {
    pub fn new(mut written: Vec<Instruction>, derived: Vec<Instruction>) -> Opcodes {
        let mut operations = Pool::default();
        written.sort_by_cached_key(|instruction| operations.number(&instruction.operation));
        derived.iter().for_each(|instruction| _ = operations.number(&instruction.operation));
        Opcodes { grouped: written.len(), all: written.into_iter().chain(derived).collect(), operations }
    }

    /// In the order of their numbers.
    pub fn operation_names(&self) -> &[String] {
        &self.operations.values
    }

    /// The name of each operation, with that of its first opcode.
    pub fn operations(&self) -> HashMap<String, String> {
        self.all.iter().rev().map(|it| (it.operation.clone(), it.name.clone())).collect()
    }

    pub fn constants(&self) -> String {
        let constant =
            |(number, it): (usize, &Instruction)| format!("pub const {}: Opcode = nth({number});\n", it.name);
        self.all.iter().enumerate().map(constant).collect()
    }

    pub fn tables(&self) -> String {
        let (mut shapes, mut infos, mut conditions, mut forms): (Pool, Pool, Pool, Pool) = Default::default();
        let mut descs = String::new();
        for it in &self.all {
            let shape =
                shapes.number(&Vec::from_iter(it.operands().map(|slot| slot.source(it.has("+RealTrue16")))).join(", "));
            let info = infos.number(&info(it, shape));
            let needs = conditions.number(&needs(&it.traits));
            let form = flags("Form", it.form.iter().map(String::as_str));
            let form = forms.number(&format!("({form}, {})", flags("Mark", it.marked('*'))));
            let operation = self.operations.find(&it.operation);
            descs += &format!("desc({}, FORM_{form}, {operation}, {shape}, {needs}, {info}),\n", it.encoding);
        }

        let mut out = format!("pub(crate) const COUNT: usize = {};\n", self.all.len());
        out += &format!("static DESCS: &[Desc] = &[{descs}];\n");
        out += &format!("static INFOS: &[OpcodeInfo] = &[{}];\n", infos.values.join(",\n"));
        out += &format!("static NEEDS: &[Needs] = &[{}];\n", conditions.values.join(",\n"));
        let mut shape_list = String::new();
        for (number, operands) in shapes.values.iter().enumerate() {
            let count = operands.matches("operand(").count();
            out += &format!("const SHAPE_{number}: Operands<{count}> = Operands::new([{operands}]);\n");
            shape_list += &format!("Shape::new(&SHAPE_{number}.descs),\n");
        }
        out += &format!("static SHAPES: &[Shape] = &[{shape_list}];\n");
        for (number, form) in forms.values.iter().enumerate() {
            out += &format!("const FORM_{number}: (Form, Mark) = {form};\n");
        }
        out + &self.operation_tables() + &self.name_tables()
    }

    fn operation_tables(&self) -> String {
        let start =
            |number| self.all[..self.grouped].partition_point(|it| self.operations.find(&it.operation) < number);
        let starts = Vec::from_iter((0..=self.operations.values.len()).map(start));
        format!("static OPERATION_STARTS: &[u16] = &{starts:?};\n")
    }

    fn name_tables(&self) -> String {
        let names = Vec::from_iter(self.all.iter().map(|it| it.name.clone()));
        let mut starts = vec![0];
        names.iter().for_each(|name| starts.push(starts[starts.len() - 1] + name.len()));
        format!("static NAMES: &str = {:?};\nstatic NAME_STARTS: &[u32] = &{starts:?};\n", names.concat())
            + &name_table(&names)
    }
}

fn info(it: &Instruction, shape: usize) -> String {
    let props = it.traits.iter().map(String::as_str).filter(|word| word.starts_with(char::is_alphabetic));
    let props = flags("Props", props.chain((it.has("<mode") && !it.has(">mode")).then_some("fp_exception")));
    if it.encoding == "Generic" {
        return format!("OpcodeInfo::with_signature({:?}, {props})", it.signature);
    }
    let registers = |sign| String::from_iter(it.marked(sign).map(|name| format!("reg::{}, ", name.to_uppercase())));
    format!("machine({props}, {}, &SHAPE_{shape}, &[{}], &[{}])", it.results.len(), registers('>'), registers('<'))
}
