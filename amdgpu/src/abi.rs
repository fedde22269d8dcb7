//! How a function is called, and what it finds in its registers.

use gmir::PhysReg;

use crate::reg::{sgpr, vgpr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallingConvention {
    /// A function that kernels call.
    Ordinary,
    Kernel,
    /// A function that shaders call: `amdgpu_gfx` and the chain conventions.
    Graphics,
    ComputeShader,
    PixelShader,
    VertexShader,
    GeometryShader,
    /// A stage that feeds tessellation or a geometry shader.
    OtherShader,
}

impl CallingConvention {
    pub(crate) fn named(name: &str) -> CallingConvention {
        match name {
            "amdgpu_kernel" | "spir_kernel" => CallingConvention::Kernel,
            "amdgpu_cs" => CallingConvention::ComputeShader,
            "amdgpu_ps" => CallingConvention::PixelShader,
            "amdgpu_vs" => CallingConvention::VertexShader,
            "amdgpu_gs" => CallingConvention::GeometryShader,
            "amdgpu_hs" | "amdgpu_es" | "amdgpu_ls" => CallingConvention::OtherShader,
            _ if name.starts_with("amdgpu_") => CallingConvention::Graphics,
            _ => CallingConvention::Ordinary,
        }
    }

    pub const fn is_shader(self) -> bool {
        !matches!(self, CallingConvention::Ordinary | CallingConvention::Kernel | CallingConvention::Graphics)
    }

    /// Whether the hardware starts it.
    pub const fn is_entry(self) -> bool {
        self.is_shader() || matches!(self, CallingConvention::Kernel)
    }
}

/// The float mode at a function's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatMode {
    /// Signalling NaNs are quieted, minimum and maximum follow IEEE 754-2008, and output modifiers do nothing.
    pub ieee: bool,
    /// Clamping turns a NaN into 0.
    pub dx10_clamp: bool,
    /// The function may run with any rounding.
    pub is_strict: bool,
    pub f32_denormals: Denormals,
    pub f64_f16_denormals: Denormals,
}

/// Whether denormals are kept, and not flushed to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Denormals {
    pub input: bool,
    pub output: bool,
    /// The caller chooses, so the code must be right either way.
    pub is_dynamic: bool,
}

impl Denormals {
    pub const fn are_flushed(self) -> bool {
        !self.input && !self.output && !self.is_dynamic
    }

    pub const fn are_kept(self) -> bool {
        self.input && self.output && !self.is_dynamic
    }

    /// The two bits that the mode register has for them.
    pub const fn bits(self) -> u32 {
        self.input as u32 | (self.output as u32) << 1
    }
}

impl FloatMode {
    /// For floats of this width.
    pub const fn denormals(&self, bits: u32) -> Denormals {
        if bits == 32 { self.f32_denormals } else { self.f64_f16_denormals }
    }
}

macro_rules! preloaded {
    ($($variant:ident $key:literal $ordinary:expr;)*) => {
        /// A value that a function gets without naming it as a parameter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Preloaded { $($variant,)* }

        /// Each with its key under `argumentInfo`, and its place in a function of the ordinary convention.
        pub(crate) const PRELOADED: &[(Preloaded, &str, Option<Argument>)] = &[$((Preloaded::$variant, $key, $ordinary),)*];
    };
}

preloaded! {
    PrivateSegmentBuffer "privateSegmentBuffer" in_register(sgpr(0, 4), !0);
    DispatchPtr "dispatchPtr" in_register(sgpr(4, 2), !0);
    QueuePtr "queuePtr" in_register(sgpr(6, 2), !0);
    KernargSegmentPtr "kernargSegmentPtr" None;
    DispatchId "dispatchID" in_register(sgpr(10, 2), !0);
    FlatScratchInit "flatScratchInit" None;
    PrivateSegmentSize "privateSegmentSize" None;
    WorkGroupIdX "workGroupIDX" in_register(sgpr(12, 1), !0);
    WorkGroupIdY "workGroupIDY" in_register(sgpr(13, 1), !0);
    WorkGroupIdZ "workGroupIDZ" in_register(sgpr(14, 1), !0);
    WorkGroupInfo "workGroupInfo" None;
    LdsKernelId "LDSKernelId" in_register(sgpr(15, 1), !0);
    PrivateSegmentWaveByteOffset "privateSegmentWaveByteOffset" None;
    ImplicitArgPtr "implicitArgPtr" in_register(sgpr(8, 2), !0);
    ImplicitBufferPtr "implicitBufferPtr" None;
    WorkItemIdX "workItemIDX" in_register(vgpr(31, 1), 0x3ff);
    WorkItemIdY "workItemIDY" in_register(vgpr(31, 1), 0x3ff << 10);
    WorkItemIdZ "workItemIDZ" in_register(vgpr(31, 1), 0x3ff << 20);
}

const fn in_register(reg: PhysReg, mask: u32) -> Option<Argument> {
    Some(Argument { location: Location::Register(reg), mask })
}

impl Preloaded {
    pub const WORK_GROUP_ID: [Preloaded; 3] = [Self::WorkGroupIdX, Self::WorkGroupIdY, Self::WorkGroupIdZ];
    pub const WORK_ITEM_ID: [Preloaded; 3] = [Self::WorkItemIdX, Self::WorkItemIdY, Self::WorkItemIdZ];

    pub fn all() -> impl Iterator<Item = Preloaded> {
        PRELOADED.iter().map(|row| row.0)
    }
}

/// Where a function finds a [`Preloaded`] value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub location: Location,
    /// The bits that hold it; all ones if it has the location to itself.
    pub mask: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(PhysReg),
    /// At this offset among the arguments on the stack.
    Stack(u32),
}

impl Argument {
    pub const fn register(&self) -> Option<PhysReg> {
        match self.location {
            Location::Register(reg) => Some(reg),
            Location::Stack(_) => None,
        }
    }
}

/// Offsets from the implicit-argument pointer, in code object version 5 and later.
pub mod implicit_argument {
    pub const PRIVATE_BASE: i64 = 192;
    pub const SHARED_BASE: i64 = 196;
    pub const QUEUE_PTR: i64 = 200;
}
