//! Whether a call has the types of its intrinsic. A letter stands for a result or an argument:
//!
//! | Letter | Is |
//! |---|---|
//! | `t`, `i`, `f` | the one type of the call: any, of integers, or of floats |
//! | `e` | an element of that |
//! | `v`, `I`, `F`, `p` | any vector, any integers, any floats, any pointer |
//! | `c`, `k` | an integer constant that is an input of the opcode, and one that is not |
//! | `n`, `m` | metadata that is an input, and metadata that is not |
//! | `*` | any further arguments |

use gmir::Result;
use gmir_llvm_ir::{Type, TypeKind};

use crate::function::{Emitter, Lowering, Operation, invalid};

impl<T: Lowering> Emitter<'_, T> {
    /// Gives the letters of the arguments.
    pub(super) fn check_signature(&self, signature: &'static str, it: &Operation<'_>) -> Result<&'static [u8]> {
        let (types, (results, arguments)) = (&self.source.types, signature.split_once('=').unwrap_or_default());
        let (fixed, result) = (arguments.trim_end_matches('*'), [it.ty]);
        let returned: &[Type] = match types.kind(it.ty) {
            TypeKind::Void => &[],
            TypeKind::Struct { fields, .. } if results.len() > 1 => fields,
            _ => &result,
        };
        let given = fixed.bytes().zip(it.operands).map(|(letter, &value)| (letter, self.type_of(value), Some(value)));
        let mut all = results.bytes().zip(returned).map(|(letter, &ty)| (letter, ty, None)).chain(given);
        let own = all.clone().find(|(letter, ..)| matches!(letter, b't' | b'i' | b'f')).map(|(_, ty, _)| ty);
        let fits = all.all(|(letter, ty, value)| match letter {
            b't' => Some(ty) == own,
            b'i' => Some(ty) == own && types.is_integral(ty),
            b'f' => Some(ty) == own && types.float_kind(ty).is_some(),
            b'e' => Some(ty) == own.map(|own| types.scalar(own)),
            b'v' => types.lanes(ty).is_some(),
            b'I' => types.is_integral(ty),
            b'F' => types.float_kind(ty).is_some(),
            b'p' => matches!(types.kind(ty), TypeKind::Pointer(_)),
            b'c' | b'k' => {
                matches!(types.kind(ty), TypeKind::Integer(_)) && value.and_then(|it| self.known(it)).is_some()
            }
            _ => ty == Type::METADATA,
        });
        let is_counted = it.operands.len() == fixed.len() || fixed != arguments && it.operands.len() > fixed.len();
        match fits && is_counted && returned.len() == results.len() {
            true => Ok(fixed.as_bytes()),
            false => Err(invalid("the call does not have the types of this intrinsic")),
        }
    }
}
