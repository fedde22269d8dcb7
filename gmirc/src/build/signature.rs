//! What a function takes and gives, gathered while it is built.

use gmir::{Align, Global, GlobalKind, IrArgument, IrFunction, Ty};
use gmir_amdgpu::Gpu;
use gmir_amdgpu::abi::{Abi, FunctionInfo, Inputs, Segment, SharedMemory, VectorWords};

use super::provenance::{BUFFER_ELEMENTS, BUILT_FOR};
use crate::{Target, target};

pub(super) struct Signature {
    pub is_kernel: bool,
    /// Its arguments and its result.
    pub declared: IrFunction,
    pub buffer_elements: Vec<&'static str>,
    /// Where the arguments go, for a kernel and for a function.
    pub kernel_arguments: Segment,
    pub argument_words: VectorWords,
    pub inputs: Inputs,
    pub shared: SharedMemory,
}

impl Signature {
    pub fn new(is_kernel: bool) -> Signature {
        let calling_convention = if is_kernel { "amdgpu_kernel".to_owned() } else { String::new() };
        Signature {
            is_kernel,
            declared: IrFunction { calling_convention, simple_result: Some("void"), ..IrFunction::default() },
            buffer_elements: Vec::new(),
            kernel_arguments: Segment::EMPTY,
            argument_words: VectorWords::ARGUMENTS,
            // A kernel gets these whether it asks or not.
            inputs: Inputs::WORK_ITEM_ID_X | Inputs::WORK_GROUP_ID_X,
            shared: SharedMemory::NONE,
        }
    }

    /// Declares a pointer, or a value of this simple type.
    pub fn declare(&mut self, name: &str, ty: Ty, simple_type: Option<&'static str>) -> IrArgument {
        let (size, address_space) = (ty.bytes().into(), ty.address_space());
        let argument = IrArgument { size, align: Align::of(size), address_space, simple_type, ..IrArgument::default() };
        self.declared.arguments.push(argument);
        self.declared.argument_names.push(name.to_owned());
        self.inputs |= Inputs::ARGUMENTS;
        argument
    }

    pub fn lay_out(&self, gpu: &Gpu) -> FunctionInfo {
        let abi = if self.is_kernel {
            Abi::of_kernel(gpu, self.kernel_arguments, self.inputs)
        } else {
            Abi::of_function(gpu)
        };
        FunctionInfo::new(abi, self.shared)
    }

    /// `built_for` is the [ABI of the target](super::provenance::abi_of).
    pub fn into_global(self, name: &str, target: &Target, built_for: &str) -> Global {
        let elements = self.buffer_elements.join(",");
        let valued = [
            ("target-cpu", target.name()),
            ("target-features", &target.features),
            (BUILT_FOR, built_for),
            (BUFFER_ELEMENTS, &elements),
        ];
        // llc sets up the hardware by these attributes, and finds the registers by the function's header.
        let has_inputs = self.is_kernel && matches!(target.gpu, target::Gpu::Amdgcn(_));
        let denials = self.inputs.denials().filter(|_| has_inputs).map(|denial| (denial, ""));
        let attributes = valued.into_iter().filter(|(_, value)| !value.is_empty()).chain(denials);
        let attributes = attributes.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        // Only a barrier has fences.
        let fence_scopes = vec!["workgroup".to_owned()];
        let kind = GlobalKind::Function(IrFunction { attributes, fence_scopes, ..self.declared });
        // The runtime finds a kernel by its symbol.
        let visibility = if self.is_kernel { "protected" } else { "" };
        Global { name: name.to_owned(), is_local: self.is_kernel, visibility, kind, ..Global::default() }
    }
}
