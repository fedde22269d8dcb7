//! Says which condition keeps the rows of an action from applying, for an [inquiry].

use gmir::inquiry::{self, PREEMPTED};
use gmir::{Function, Inst, Ty};

use crate::Machine;
use crate::rule::{Rule, When};

#[cold]
pub(crate) fn answer_inquiry<M: Machine>(machine: &M, func: &Function, inst: Inst) {
    let (rules, types) = M::table().family(func, inst);
    let unmet = |rule: &'static Rule<M>| rule.when.iter().find(|when| !when.holds(machine, func, inst, &types));
    let winner = rules.iter().find(|rule| unmet(rule).is_none());
    let mut reasons = Vec::new();
    for rule in rules.iter().filter(|rule| inquiry::is_about(rule.action.label().0)) {
        let reason = match (unmet(rule), winner) {
            (Some(when), _) => format!("it needs {}", when.describe(&types)),
            (None, Some(winner)) if !inquiry::is_about(winner.action.label().0) => {
                let conditions = Vec::from_iter(winner.when.iter().map(|when| when.describe(&types))).join(" and ");
                format!("the earlier row '{}' applies, which needs {conditions}", winner.action.label().0)
            }
            _ => return inquiry::missed(func, inst, PREEMPTED),
        };
        reasons.extend((!reasons.contains(&reason)).then_some(reason));
    }
    if !reasons.is_empty() {
        inquiry::missed(func, inst, reasons.join("; in another row, "));
    }
}

impl<M: Machine> When<M> {
    /// The words that go after "it needs".
    fn describe(&self, types: &[Ty; 3]) -> String {
        let list = |items: Vec<String>| items.join(" or ");
        let (index, wanted) = match *self {
            When::Is(index, listed) => (index, list(listed.iter().map(Ty::to_string).collect())),
            When::Vector(index) => (index, "a vector".to_owned()),
            When::VectorOf(index, element) => (index, format!("a vector of {element}")),
            When::Pointer(index) => (index, "a pointer".to_owned()),
            When::Space(index, spaces) => (index, list(spaces.iter().map(|space| format!("p{space}")).collect())),
            When::Below(index, bits) => (index, format!("a scalar of less than {bits} bits")),
            When::Above(index, bits) => (index, format!("a scalar of more than {bits} bits")),
            When::Within(index, bits) => (index, format!("of at most {bits} bits")),
            When::Ragged(index, bits) => (index, format!("a scalar whose width is no multiple of {bits}")),
            When::Held(index) => (index, "one that registers hold".to_owned()),
            When::Pair(listed) => {
                let pairs = list(listed.iter().map(|(first, second)| format!("({first}, {second})")).collect());
                return format!("types 0 and 1 (here {}, {}) to be {pairs}", types[0], types[1]);
            }
            When::AllHeld => return "registers to hold the types of all operands".to_owned(),
            When::Constant(input) => return format!("input {input} to be a constant"),
            When::LastIsConstant => return "the last input to be a constant".to_owned(),
            When::Flag(flags) => {
                let names = flags.iter_names().map(|(name, _)| name.to_lowercase());
                return format!("the flag {}", Vec::from_iter(names).join(" and "));
            }
            When::Has(feature) => return format!("a GPU with the feature {feature:?}"),
            When::Lacks(feature) => return format!("a GPU without the feature {feature:?}"),
            When::Test(condition, _) | When::Suits(condition, _) | When::Pays(condition, _) => {
                return condition.to_owned();
            }
        };
        format!("type {index} (here {}) to be {wanted}", types[index])
    }
}
