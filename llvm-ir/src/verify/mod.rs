//! The rules of the IR. What passes can be translated without further checks, but for the signatures of intrinsics.

mod calls;
mod constants;
mod dominators;
mod flow;
mod globals;
mod memory;
mod operations;

pub use globals::verify_globals;
pub(crate) use operations::member;

use self::constants::Constants;
use self::flow::Flow;
use self::operations::Operation;
use crate::*;

/// Refuses the IR with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::invalid(format_args!($($message)+)));
        }
    };
}
use require;

#[cold]
fn invalid(message: std::fmt::Arguments<'_>) -> Error {
    Error::invalid(message.to_string())
}

/// Checks the body of `function`, and the constants that it uses. [`verify_globals`] must have passed its file.
pub fn verify(module: &Module, function: GlobalId, body: &Body) -> Result<()> {
    let function = &module.globals[function];
    check_body(module, function, body).map_err(|error| error.at(function.offset).in_file(function.file))
}

fn check_body(module: &Module, function: &Global, body: &Body) -> Result<()> {
    let TypeKind::Function { result, parameters, .. } = module.types.kind(function.ty) else {
        return Err(Error::invalid("only a function can have a body"));
    };
    require!(**parameters == *body.parameters, "the body does not have the parameters of its function");
    let mut flow = Flow::new(body)?;
    let mut constants = Constants::new(module);
    let mut types = Vec::new();
    for block in body.block_ends.indices() {
        flow.enter(block);
        for id in body.insts_of(block) {
            let (inst, values) = (&body.insts[id], body.operands_of(id));
            let mut check = || {
                types.clear();
                for (index, &value) in values.iter().enumerate() {
                    types.push(body.type_of(module, value));
                    match value.kind() {
                        ValueKind::Result(definition) if inst.op != Op::Phi => flow.check_use(definition, id)?,
                        ValueKind::Constant(callee) if index == 0 && matches!(inst.op, Op::Call { .. }) => {
                            constants.check_callee(callee)?;
                        }
                        ValueKind::Constant(constant) => constants.check(constant)?,
                        _ => {}
                    }
                }
                Operation { module, op: inst.op, flags: inst.flags, ty: inst.ty, values, types: &types }
                    .check(*result)?;
                if inst.op == Op::Phi {
                    flow.check_phi(module, id)?;
                }
                body.attachment(id, Attachment::Range).map_or(Ok(()), |node| check_range(module, node, inst.ty))
            };
            check().map_err(|error| error.at(inst.offset))?;
        }
    }
    Ok(())
}

fn check_range(module: &Module, node: NodeId, ty: Type) -> Result<()> {
    let (bounds, scalar) = (module.items(node), module.types.scalar(ty));
    if bounds.len() > 2 * limits::RANGES {
        return Err(limits::exceeded("the number of ranges", limits::RANGES));
    }
    let is_bound = |&item: &NodeId| match module.nodes[item] {
        Node::Constant(bound) => module.constants[bound].ty == scalar && is_number(module, bound),
        _ => false,
    };
    require!(
        module.types.is_integral(ty) && !bounds.is_empty() && bounds.len() % 2 == 0 && bounds.iter().all(is_bound),
        "'!range' needs pairs of integers of the type of the result"
    );
    Ok(())
}

fn is_number(module: &Module, constant: ConstId) -> bool {
    matches!(module.constants[constant].kind, ConstantKind::Zero | ConstantKind::Bits(_) | ConstantKind::WideBits(_))
}

/// Checks the operation of a constant expression of type `ty`, but not its operands.
pub(crate) fn expression(module: &Module, ty: Type, expression: &Expression) -> Result<()> {
    use Op::*;
    let &Expression { op, flags, ref operands } = expression;
    require!(
        matches!(op, Binary(_) | FNeg | Cast(_) | ICmp(_) | FCmp(_) | Select | ElementPointer { .. })
            || matches!(op, ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue),
        "this operation cannot be a constant expression"
    );
    let (values, types): (Vec<_>, Vec<_>) =
        operands.iter().map(|&operand| (Value::constant(operand), module.constants[operand].ty)).unzip();
    Operation { module, op, flags, ty, values: &values, types: &types }.check(Type::VOID)
}
