//! The reader of text and the verifier.

mod constants;
mod limits;
mod random;
mod reading;
mod refusals;

use gmir_llvm_ir::*;

const SAMPLE: &str = include_str!("sample.ll");

/// A file with all its bodies, verified.
struct File {
    module: Module,
    bodies: Vec<(GlobalId, Body)>,
}

impl File {
    fn try_read(text: &str) -> Result<File> {
        let mut module = Module::new(DataLayout::PLAIN);
        let mut reader = text::Reader::open(text, &mut module)?;
        verify_globals(&module, 0)?;
        let mut bodies = Vec::new();
        for id in module.globals.indices() {
            if let GlobalKind::Function { is_defined: true, .. } = module.globals[id].kind {
                let body = reader.read_body(&mut module, id)?;
                verify(&module, id, &body)?;
                bodies.push((id, body));
            }
        }
        Ok(File { module, bodies })
    }

    #[track_caller]
    fn read(text: &str) -> File {
        File::try_read(text).unwrap_or_else(|error| panic!("{error}, at: {:.80}", rest_at(text, &error)))
    }

    fn global(&self, name: &str) -> &Global {
        self.module.globals.iter().find(|global| global.name == name).unwrap()
    }

    fn body(&self, name: &str) -> &Body {
        &self.bodies.iter().find(|(id, _)| self.module.globals[*id].name == name).unwrap().1
    }

    fn initializer(&self, name: &str) -> &ConstantKind {
        let GlobalKind::Variable { initializer: Some(constant), .. } = self.global(name).kind else { panic!("{name}") };
        &self.module.constants[constant].kind
    }

    fn attributes(&self, name: &str) -> &Attributes {
        self.module.attributes(self.global(name).attributes().unwrap())
    }

    fn spell(&self, ty: Type) -> String {
        self.module.types.display(ty).to_string()
    }
}

/// The text from where the error is.
fn rest_at<'t>(text: &'t str, error: &Error) -> &'t str {
    assert_eq!(error.file(), Some(0));
    &text[error.offset().unwrap() as usize..]
}

#[track_caller]
fn refusal(text: &str) -> Error {
    File::try_read(text).err().unwrap_or_else(|| panic!("accepted: {text:.400}"))
}
