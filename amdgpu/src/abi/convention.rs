//! Who calls a function.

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
    /// By its name in LLVM IR.
    pub fn named(name: &str) -> CallingConvention {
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
