//! What a host must know to launch a kernel, as its metadata tells the runtime.

use rmpv::Value;

use super::Usage;

/// One kernel of a [`Binary`](super::Binary).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name, registers, LDS, scratch memory and occupancy.
    pub usage: Usage,
    /// Those that the caller passes.
    pub arguments: Vec<Argument>,
    /// The size of the block of arguments, with the hidden ones that the runtime fills in.
    pub argument_bytes: u64,
    /// The most work-items that a group may have.
    pub max_group_size: u64,
}

/// One argument of a [`Kernel`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Empty if it has none.
    pub name: String,
    /// As the metadata has it: `by_value`, `global_buffer`, `dynamic_shared_pointer` and so on.
    pub kind: String,
    /// In the block of arguments.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
}

pub(super) fn of(metadata: Option<&Value>, usages: &[Usage]) -> Vec<Kernel> {
    let text = |map: &Value, key: &str| map[key].as_str().unwrap_or_default().to_owned();
    let number = |map: &Value, key: &str| map[key].as_u64().unwrap_or(0);
    let argument = |it: &Value| Argument {
        name: text(it, ".name"),
        kind: text(it, ".value_kind"),
        offset: number(it, ".offset"),
        size: number(it, ".size"),
    };
    // Both lists have the order of the program.
    let mut usages = usages.iter();
    let kernels =
        metadata.and_then(|all| all["amdhsa.kernels"].as_array()).into_iter().flatten().filter_map(|kernel| {
            let arguments = kernel[".args"].as_array().into_iter().flatten().map(argument);
            Some(Kernel {
                usage: usages.find(|usage| kernel[".name"].as_str() == Some(&usage.name))?.clone(),
                arguments: arguments.filter(|it| !it.kind.starts_with("hidden_")).collect(),
                argument_bytes: number(kernel, ".kernarg_segment_size"),
                max_group_size: number(kernel, ".max_flat_workgroup_size"),
            })
        });
    kernels.collect()
}
