//! The flags about floats. They are written into each function as it is read, as its mode and as the flags of its
//! instructions, so that the passes, the checker and llc all see the same.

use gmir::{Error, ErrorKind, Function, InstFlags, IrModule, Result, op};
use gmir_amdgpu::abi::{FunctionInfo, ModeSwitch};

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Floats")]
pub struct FloatFlags {
    /// What becomes of denormals, in the functions that have no such attribute
    #[arg(long, value_name = "MODE")]
    denormal_fp_math: Option<Denormals>,
    /// The same, for floats of 32 bits
    #[arg(long, value_name = "MODE")]
    denormal_fp_math_f32: Option<Denormals>,
    /// Which products and sums may be fused: all, those marked `contract`, or none [default: on]
    #[arg(long, value_name = "MODE")]
    fp_contract: Option<Contraction>,
    /// Mark all float arithmetic `nsz arcp contract afn reassoc`
    #[arg(long)]
    enable_unsafe_fp_math: bool,
    /// Mark it `nnan`
    #[arg(long)]
    enable_no_nans_fp_math: bool,
    /// Mark it `ninf`
    #[arg(long)]
    enable_no_infs_fp_math: bool,
    /// Mark it `nsz`
    #[arg(long)]
    enable_no_signed_zeros_fp_math: bool,
    /// Mark it `afn`
    #[arg(long)]
    enable_approx_func_fp_math: bool,
}

// The hardware cannot flush to a positive zero, and a header cannot say that the mode is dynamic.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Denormals {
    Ieee,
    PreserveSign,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Contraction {
    Fast,
    On,
    Off,
}

impl FloatFlags {
    /// These, and where they are silent the others.
    pub fn or(self, others: FloatFlags) -> FloatFlags {
        FloatFlags {
            denormal_fp_math: self.denormal_fp_math.or(others.denormal_fp_math),
            denormal_fp_math_f32: self.denormal_fp_math_f32.or(others.denormal_fp_math_f32),
            fp_contract: self.fp_contract.or(others.fp_contract),
            enable_unsafe_fp_math: self.enable_unsafe_fp_math | others.enable_unsafe_fp_math,
            enable_no_nans_fp_math: self.enable_no_nans_fp_math | others.enable_no_nans_fp_math,
            enable_no_infs_fp_math: self.enable_no_infs_fp_math | others.enable_no_infs_fp_math,
            enable_no_signed_zeros_fp_math: self.enable_no_signed_zeros_fp_math | others.enable_no_signed_zeros_fp_math,
            enable_approx_func_fp_math: self.enable_approx_func_fp_math | others.enable_approx_func_fp_math,
        }
    }

    pub fn apply(&self, module: &IrModule, function: &mut Function) -> Result<()> {
        self.mark_instructions(function);
        if self.denormal_fp_math.or(self.denormal_fp_math_f32).is_none() {
            return Ok(());
        }
        // As in llc, a flag stands for the attribute of its name, where a function has none.
        let lacks = |key| module.function(&function.name).is_none_or(|source| source.attribute(key).is_none());
        let general = self.denormal_fp_math.filter(|_| lacks("denormal-fp-math"));
        let single = self.denormal_fp_math_f32.or(general).filter(|_| lacks("denormal-fp-math-f32"));
        single.map_or(Ok(()), |mode| set_denormals(function, ModeSwitch::F32_DENORMALS, mode))?;
        general.map_or(Ok(()), |mode| set_denormals(function, ModeSwitch::F64_F16_DENORMALS, mode))
    }

    fn mark_instructions(&self, function: &mut Function) {
        let switches = [
            (self.enable_unsafe_fp_math, InstFlags::FAST_MATH - InstFlags::NNAN - InstFlags::NINF),
            (self.enable_no_nans_fp_math, InstFlags::NNAN),
            (self.enable_no_infs_fp_math, InstFlags::NINF),
            (self.enable_no_signed_zeros_fp_math, InstFlags::NSZ),
            (self.enable_approx_func_fp_math, InstFlags::AFN),
            (self.fp_contract == Some(Contraction::Fast), InstFlags::CONTRACT),
        ];
        let granted: InstFlags = switches.into_iter().filter_map(|(is_on, flags)| is_on.then_some(flags)).collect();
        let denied = if self.fp_contract == Some(Contraction::Off) { InstFlags::CONTRACT } else { InstFlags::empty() };
        if (granted | denied).is_empty() {
            return;
        }
        for inst in Vec::from_iter(function.all_insts()) {
            let flags = function.flags(inst);
            function
                .set_flags(inst, if takes_fast_math(function.opcode(inst)) { flags | granted } else { flags } - denied);
        }
    }
}

/// Arithmetic on floats. Tests of a class and conversions from and to integers have no such flags, and the strict
/// opcodes are exempt.
fn takes_fast_math(opcode: gmir::Opcode) -> bool {
    opcode == op::G_FCMP || (op::G_FADD..op::G_FPTOSI).contains(&opcode)
}

/// llc writes `true` wherever nothing was asked for, so only that gives way, and only until code depends on it.
fn set_denormals(function: &mut Function, switches: [ModeSwitch; 2], wanted: Denormals) -> Result<()> {
    let refusal = |cause: &str, function: &Function| Error::new(ErrorKind::Invalid, cause).in_function(&function.name);
    if !std::ptr::eq(function.isa, &gmir_amdgpu::ISA) {
        return Err(refusal("this GPU has no mode for denormals", function));
    }
    let (keeps, is_legalized) = (wanted == Denormals::Ieee, function.stage.legalized);
    for switch in switches {
        let info = FunctionInfo::of_mut(function);
        let is_on = switch.is_on(info.mode);
        if info.stated.contains(switch.stated) && is_on != keeps && (!is_on || is_legalized) {
            let cause =
                format!("the flag for denormals contradicts '{}: {is_on}', for which the code was made", switch.key);
            return Err(refusal(&cause, function));
        }
        switch.state(info, keeps);
    }
    Ok(())
}
