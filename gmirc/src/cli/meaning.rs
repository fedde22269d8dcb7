//! Whether a function still computes what it did.

use gmir::{Function, IrModule};

use crate::Target;

#[expect(dead_code)]
pub enum Agreement {
    Same,
    /// With the inputs and results that show it.
    Different(String),
    /// With the reason why nothing could be compared.
    Unknown(String),
}

pub fn compare(_: &Target, _: &IrModule, _: &Function, _: &Function) -> Agreement {
    Agreement::Unknown("this build has no checker".to_owned())
}
