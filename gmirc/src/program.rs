//! A whole `.mir` file in memory.

use std::collections::HashSet;
use std::fmt;

use gmir::text::{MirFile, Parser, Printer};
use gmir::{Error, ErrorKind, Function, IrModule, Result};

use crate::Target;

/// The functions of a `.mir` file, and the LLVM IR module that they refer to. It is displayed as `.mir` text.
#[derive(Clone)]
pub struct Program {
    /// What the passes need to know of the module.
    pub module: IrModule,
    /// In the order of the file.
    pub functions: Vec<Function>,
    pub(crate) module_text: Vec<u8>,
}

impl Program {
    /// Reads LLVM 22's `.mir` format. [`Error::offset`](crate::Error::offset) says where the text is at fault.
    pub fn parse(text: &str, target: &Target) -> Result<Program> {
        let file = MirFile::split(text)?;
        Program::read(&file, file.read_module(target.isa())?, target)
    }

    pub(crate) fn new(module: IrModule, module_text: Vec<u8>, functions: Vec<Function>) -> Program {
        Program { module, functions, module_text }
    }

    pub(crate) fn read(file: &MirFile, module: IrModule, target: &Target) -> Result<Program> {
        let mut parser = Parser::default();
        let mut functions = vec![Function::new(target.isa(), ""); file.num_functions()];
        for (index, function) in functions.iter_mut().enumerate() {
            parser.parse(file, index, &module, function)?;
        }
        check_names(file, functions.iter().map(|function| function.name.as_str()))?;
        let mut module_text = Vec::new();
        file.print_module(&mut module_text);
        Ok(Program::new(module, module_text, functions))
    }
}

/// Takes the names of the file's functions, in its order.
pub(crate) fn check_names<'a>(file: &MirFile, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    names.enumerate().find(|&(_, name)| !seen.insert(name)).map_or(Ok(()), |(index, name)| {
        let error = Error::new(ErrorKind::Invalid, format!("the function '{name}' is defined twice"));
        Err(error.at_offset(file.function_range(index).start))
    })
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut printer, mut text) = (Printer::default(), self.module_text.clone());
        self.functions.iter().for_each(|function| printer.print(function, &self.module, &mut text));
        f.write_str(&String::from_utf8_lossy(&text))
    }
}
