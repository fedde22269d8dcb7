//! Whether a function still computes what it did.

use gmir::{Function, IrModule};

use crate::check::{Checker, Verdict};
use crate::{Target, ir};

pub enum Agreement {
    Same,
    /// With the inputs and results that show it.
    Different(String),
    /// With the reason why nothing could be compared.
    Unknown(String),
}

pub fn compare(target: &Target, module: &IrModule, before: &Function, after: &Function) -> Agreement {
    let report =
        match Checker::new().compare(target, ir::Function::new(module, before), ir::Function::new(module, after)) {
            Ok(report) => report,
            Err(error) => return Agreement::Unknown(error.to_string()),
        };
    match report.verdict {
        // Two functions that throw their results away agree, but that shows nothing of the rules that made them.
        Verdict::Agree if report.values == 0 && before.all_insts().any(|inst| before.is_dead(inst)) => {
            Agreement::Unknown("nothing uses its results: copy them to physical registers".to_owned())
        }
        Verdict::Agree => Agreement::Same,
        Verdict::Differ(report) => Agreement::Different(report),
        Verdict::Unknown(reason) => Agreement::Unknown(reason),
    }
}
