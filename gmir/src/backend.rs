//! A family of GPUs as a driver sees it: its passes, and the few facts that no pass holds.

use crate::{Function, IrModule, Opcode, Pass, PhysReg, Result, Ty};

/// A place in the pipeline, which each target fills with a pass of its own or leaves empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Promotion,
    AddressSpaces,
    Addresses,
    Annotation,
    Vectorizer,
    Structurizer,
    PreLegalizerCombiner,
    Legalizer,
    PostLegalizerCombiner,
    DivergenceLowering,
    BankSelect,
    BankLegalize,
    BankCombiner,
    Selector,
    Finalization,
    FrameLayout,
    Cleanup,
    LaneModes,
    ExecLowering,
    Allocator,
    Prologue,
    Expansion,
    Placement,
    Peephole,
    Shortening,
    MemoryModel,
    Waits,
    Hazards,
    BranchReach,
    /// It runs only by itself. In the pipeline the allocator does its work.
    Scheduler,
}

impl Slot {
    pub const COUNT: usize = Slot::Scheduler as usize + 1;

    /// Those that follow the translation of LLVM IR, in order. LLVM runs their like before it makes any MIR.
    pub const FRONT: [Slot; 5] = {
        use Slot::*;
        [Promotion, AddressSpaces, Addresses, Annotation, Vectorizer]
    };

    /// Those from selected instructions to machine code, in order.
    pub const LATE: [Slot; 15] = {
        use Slot::*;
        [
            Finalization,
            FrameLayout,
            Cleanup,
            LaneModes,
            ExecLowering,
            Allocator,
            Prologue,
            Expansion,
            Placement,
            Peephole,
            Shortening,
            MemoryModel,
            Waits,
            Hazards,
            BranchReach,
        ]
    };

    /// In the order in which they run.
    pub const STANDARD: [Slot; 9] = {
        use Slot::*;
        [
            Structurizer,
            PreLegalizerCombiner,
            Legalizer,
            PostLegalizerCombiner,
            DivergenceLowering,
            BankSelect,
            BankLegalize,
            BankCombiner,
            Selector,
        ]
    };

    /// LLVM's name for the pass, where it has one such.
    pub const fn name(self) -> &'static str {
        match self {
            Slot::Promotion => "amdgpu-promote-alloca",
            Slot::AddressSpaces => "infer-address-spaces",
            Slot::Addresses => "separate-const-offset-from-gep",
            Slot::Annotation => "amdgpu-annotate-uniform",
            Slot::Vectorizer => "load-store-vectorizer",
            Slot::Structurizer => "structurizecfg",
            Slot::PreLegalizerCombiner => "amdgpu-prelegalizer-combiner",
            Slot::Legalizer => "legalizer",
            Slot::PostLegalizerCombiner => "amdgpu-postlegalizer-combiner",
            Slot::DivergenceLowering => "amdgpu-global-isel-divergence-lowering",
            Slot::BankSelect => "amdgpu-regbankselect",
            Slot::BankLegalize => "amdgpu-regbanklegalize",
            Slot::BankCombiner => "amdgpu-regbank-combiner",
            Slot::Selector => "instruction-select",
            Slot::Finalization => "finalize-isel",
            Slot::Cleanup => "machine-cleanup",
            Slot::Placement => "block-placement",
            Slot::LaneModes => "si-wqm",
            Slot::Scheduler => "machine-scheduler",
            Slot::Prologue => "prologepilog",
            Slot::Peephole => "si-pre-emit-peephole",
            Slot::ExecLowering => "si-lower-control-flow",
            Slot::Allocator => "regalloc",
            Slot::FrameLayout => "frame-layout",
            Slot::Expansion => "postrapseudos",
            Slot::Shortening => "si-shrink-instructions",
            Slot::MemoryModel => "si-memory-legalizer",
            Slot::Waits => "si-insert-waitcnts",
            Slot::Hazards => "post-RA-hazard-rec",
            Slot::BranchReach => "branch-relaxation",
        }
    }

    /// Whether the pass works on selected code.
    pub fn is_late(self) -> bool {
        self > Slot::Selector
    }

    pub const fn is_combiner(self) -> bool {
        matches!(self, Slot::PreLegalizerCombiner | Slot::PostLegalizerCombiner | Slot::BankCombiner)
    }
}

pub type BoxedPass<T> = Box<dyn Pass<T> + Send>;

/// Makes a pass with empty buffers.
pub type MakePass<T> = fn() -> BoxedPass<T>;

/// The [`MakePass`] of `P`.
pub fn make<T, P: Pass<T> + Default + Send + 'static>() -> BoxedPass<T> {
    Box::new(P::default())
}

/// Whether the legalizer leaves an operation on values of this type as it is.
pub type Legality<T> = fn(&T, Opcode, Ty) -> bool;

/// The branches at which [`Backend::check_branches`] must look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspects {
    /// Those whose condition is not scalar. Most functions have none, and are spared the analysis.
    OnMasks,
    All,
}

/// All that a driver needs to compile for the [`Target`](crate::Target) `T`.
pub struct Backend<T: 'static> {
    pub passes: &'static [(Slot, MakePass<T>)],
    pub legality: Legality<T>,
    /// An instruction that only reads its implicit operands, after an immediate.
    pub reader: Opcode,
    /// A bit for each of the condition flags that lie in a register.
    pub condition_flags: fn(PhysReg) -> u8,
    /// Refuses a branch that would be selected as if all lanes agreed, where they may not.
    pub check_branches: fn(&T, &IrModule, &Function, Suspects) -> Result<()>,
    /// Between [`Slot::BankLegalize`] and the selector, spells out for another's pass what ours take for granted.
    pub spell_out_banks: fn(&mut Function),
    /// Adds what the next tool needs to finish a function that passes have worked on.
    pub hand_over: fn(&T, &mut Function),
}

impl<T> Backend<T> {
    /// For a target without condition flags or divergent branches, which hands a function on as it is.
    pub const fn new(passes: &'static [(Slot, MakePass<T>)], legality: Legality<T>, reader: Opcode) -> Backend<T> {
        Backend {
            passes,
            legality,
            reader,
            spell_out_banks: |_| (),
            condition_flags: |_| 0,
            check_branches: |_, _, _, _| Ok(()),
            hand_over: |_, _| (),
        }
    }

    /// `None` where the target needs no such pass.
    pub fn pass(&self, slot: Slot) -> Option<MakePass<T>> {
        self.passes.iter().find(|pass| pass.0 == slot).map(|pass| pass.1)
    }
}
