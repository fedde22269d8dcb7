//! What ROCm's device libraries expect of whoever links them.

use std::sync::Arc;

use gmir::{IrFunction, Result};
use gmir_amdgpu::Gpu;
use gmir_amdgpu::object::Identity;
use gmir_llvm_ir::{self as llvm, Constant, ConstantKind, GlobalKind, Linkage, Op, TypeKind};

use super::translator::VERSION_FLAG;
use crate::unit::{Linked, base_name};

/// The attributes in which a function must agree with its callers.
const SHARED: [&str; 6] =
    ["target-cpu", "target-features", "denormal-fp-math", "denormal-fp-math-f32", "amdgpu-ieee", "amdgpu-dx10-clamp"];

/// Those attributes of the first function of the program itself.
pub(super) struct Host(Vec<(String, String)>);

impl Host {
    pub fn of(linked: &Linked) -> Host {
        let attributes = linked.own_functions().take(1).flat_map(|(_, attributes)| attributes.function.iter());
        Host(attributes.filter(|(key, _)| SHARED.contains(&key.as_str())).cloned().collect())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// A library is built for no GPU in particular, and names the features that each function would like.
    pub fn adopt(&self, function: &mut IrFunction) {
        let own = function.attributes.iter().filter(|(key, _)| !SHARED.contains(&key.as_str()));
        function.attributes = Arc::from_iter(own.chain(&self.0).cloned());
    }

    /// Gives a value to each `__oclc_*` constant that a library reads and no file defines: the GPU's, or the safe one.
    pub fn define_switches(&self, program: &mut llvm::Program, gpu: &Gpu, version: i64) -> Result<()> {
        if !program.is_library.contains(&true) {
            return Ok(());
        }
        let (gpu, module) =
            (gpu.for_function(self.get("target-cpu"), self.get("target-features"))?, &mut program.module);
        let version = module
            .named("llvm.module.flags")
            .find_map(|flag| match *module.items(flag) {
                [_, name, value] if module.string(name) == Some(VERSION_FLAG) => match module.nodes[value] {
                    llvm::Node::Constant(value) => module.bits(value),
                    _ => None,
                },
                _ => None,
            })
            .unwrap_or(version as u64);
        let denormals = self.get("denormal-fp-math-f32").or(self.get("denormal-fp-math"));
        for &id in &program.used {
            let global = &mut module.globals[id];
            let bits = match global.name.strip_prefix("__oclc_") {
                Some("ISA_version") => isa_version(Identity { gpu, version: 0 }.machine().0).unwrap_or(0),
                Some("ABI_version") => version,
                Some("wavefrontsize64") => (gpu.wave_size() == 64).into(),
                Some("daz_opt") => denormals.is_some_and(|mode| mode.starts_with("preserve-sign")).into(),
                Some("correctly_rounded_sqrt32") => 1,
                Some("finite_only_opt" | "unsafe_math_opt") => 0,
                _ => continue,
            };
            if let GlobalKind::Variable { initializer, is_constant: true, .. } = &mut global.kind
                && initializer.is_none()
                && let &TypeKind::Integer(width @ ..=64) = module.types.kind(global.ty)
            {
                let kind = ConstantKind::Bits(bits & gmir::bits::mask(width));
                (*initializer, global.linkage) =
                    (Some(module.constants.push(Constant { ty: global.ty, kind })), Linkage::Internal);
                global.visibility = llvm::Visibility::Default;
            }
        }
        Ok(())
    }
}

/// 9010 for gfx90a, and 10300 for gfx10-3-generic.
fn isa_version(name: &str) -> Option<u64> {
    let digits = name.strip_prefix("gfx")?;
    if let Some(family) = digits.strip_suffix("-generic") {
        let (major, minor) = family.split_once('-').unwrap_or((family, "0"));
        return Some(major.parse::<u64>().ok()? * 1000 + minor.parse::<u64>().ok()? * 100);
    }
    let (family, stepping) = digits.split_at_checked(digits.len().checked_sub(1)?)?;
    Some(family.parse::<u64>().ok()? * 100 + u64::from_str_radix(stepping, 16).ok()?)
}

/// The function of `ocml` for an intrinsic that the GPU has no instructions for.
pub(super) fn stand_in(module: &llvm::Module, intrinsic: &llvm::Global) -> Option<String> {
    let operation = base_name(&intrinsic.name).strip_prefix("llvm.")?;
    let &TypeKind::Function { result, .. } = module.types.kind(intrinsic.ty) else { return None };
    let bits =
        if module.types.scalar(result) == llvm::Type::BFLOAT { 32 } else { module.types.float_kind(result)?.bits() };
    let is_lacking = match operation {
        "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" => true,
        "sin" | "cos" | "pow" => bits == 64,
        _ => false,
    };
    is_lacking.then(|| format!("__ocml_{operation}_f{bits}"))
}

pub(super) fn stand_ins(module: &llvm::Module, body: &llvm::Body, wanted: &mut Vec<String>) {
    for call in body.insts.indices().filter(|&inst| matches!(body.insts[inst].op, Op::Call { .. })) {
        if let Some(callee) = body.operands_of(call)[0].as_constant()
            && let ConstantKind::Global(callee) = module.constants[callee].kind
        {
            wanted.extend(stand_in(module, &module.globals[callee]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_has_the_number_that_the_libraries_give_it() {
        let numbers = ["gfx803", "gfx90a", "gfx90c", "gfx950", "gfx1031", "gfx10-3-generic", "gfx11-generic"];
        assert_eq!(numbers.map(isa_version), [8003, 9010, 9012, 9500, 10301, 10300, 11000].map(Some));
    }
}
