//! What a function takes of a GPU, together with all that it calls.

use gmir::{Error, ErrorKind, GlobalKind, IrModule, Result};
use gmir_amdgpu::Feature;

use super::Routine;

/// What a function takes of a GPU, together with all that it calls.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// That of the function.
    pub name: String,
    /// With those that hold `vcc` and its like.
    pub sgprs: u32,
    /// Without the AGPRs.
    pub vgprs: u32,
    /// The accumulators of the matrix unit.
    pub agprs: u32,
    /// The stack of one work-item, as far as its size is known.
    pub scratch_bytes: u64,
    /// Recursion, a call through a pointer or an `alloca` may need more, which the runtime must add.
    pub has_dynamic_stack: bool,
    /// Without what a launch adds.
    pub lds_bytes: u64,
    /// How many waves of it fit in a SIMD.
    pub occupancy: u32,
    /// The function's own words that wait in the lanes of VGPRs.
    pub sgpr_spills: u32,
    /// Its own words that wait in memory or in AGPRs.
    pub vgpr_spills: u32,
}

#[derive(Clone, Copy, Default)]
struct Total {
    registers: [u32; 3],
    stack: u64,
    is_dynamic: bool,
    /// It may come to any function of the module, and to those outside.
    is_open: bool,
}

impl Total {
    fn cover(&mut self, other: Total) {
        self.registers = [0, 1, 2].map(|file| self.registers[file].max(other.registers[file]));
        self.stack = self.stack.max(other.stack);
        (self.is_dynamic, self.is_open) = (self.is_dynamic || other.is_dynamic, self.is_open || other.is_open);
    }
}

pub(super) fn of_all(module: &IrModule, routines: &[Routine]) -> Result<Vec<Usage>> {
    let mut numbers = vec![None; module.globals().len()];
    for (number, routine) in routines.iter().enumerate() {
        module.find(&routine.name).into_iter().for_each(|id| numbers[id.index()] = Some(number));
    }
    let totals = totals(routines, &numbers);
    let mut any = Total::default();
    routines
        .iter()
        .zip(&totals)
        .filter(|(it, _)| !it.target.abi.convention.is_entry())
        .for_each(|(_, &total)| any.cover(total));
    let mut named =
        routines.iter().flat_map(|routine| &routine.references).filter_map(|reference| reference.to.global());
    let leaves_module =
        named.any(|id| numbers[id.index()].is_none() && matches!(module.globals()[id].kind, GlobalKind::Function(_)));
    let usage = |(routine, mut total): (&Routine, Total)| {
        if total.is_open {
            total.cover(Total { stack: routine.frame_size.saturating_add(any.stack), is_dynamic: true, ..any });
        }
        if total.is_open && leaves_module {
            let budget = routine.budget;
            total.cover(Total { registers: [budget.sgprs, budget.vgprs, budget.vectors - budget.vgprs], ..total });
        }
        describe(routine, total).map_err(|error| error.in_function(&routine.name))
    };
    routines.iter().zip(totals).map(usage).collect()
}

/// A search through the calls, which takes a way back to a caller for a call of any function.
fn totals(routines: &[Routine], numbers: &[Option<usize>]) -> Vec<Total> {
    let (mut totals, mut is_seen) = (vec![None; routines.len()], vec![false; routines.len()]);
    let number_of = |callee: &Option<gmir::GlobalId>| numbers[callee.as_ref()?.index()];
    let mut pending = Vec::from_iter(0..routines.len());
    while let Some(&number) = pending.last() {
        let routine = &routines[number];
        if !std::mem::replace(&mut is_seen[number], true) {
            pending.extend(routine.callees.iter().filter_map(number_of).filter(|&callee| !is_seen[callee]));
            continue;
        }
        pending.pop();
        if totals[number].is_none() {
            let mut total = Total { registers: routine.registers, is_dynamic: routine.is_dynamic, ..Total::default() };
            for callee in &routine.callees {
                total.cover(
                    number_of(callee).and_then(|it| totals[it]).unwrap_or(Total { is_open: true, ..Total::default() }),
                );
            }
            totals[number] = Some(Total { stack: total.stack.saturating_add(routine.frame_size), ..total });
        }
    }
    totals.into_iter().flatten().collect()
}

fn describe(routine: &Routine, total: Total) -> Result<Usage> {
    const FIXED_SGPRS: u32 = 96;
    let (target, [sgprs, vgprs, agprs]) = (&routine.target, total.registers);
    let sgprs = if target.has(Feature::SgprInitBug) { FIXED_SGPRS.max(sgprs) } else { sgprs + target.special_sgprs() };
    let vectors = target.vectors_taken(vgprs, agprs);
    let limits = [
        ("vector registers", vectors.into(), target.most_vectors().into()),
        ("bytes of LDS", routine.lds_size, target.most_lds()),
        ("bytes of scratch memory", total.stack, 1 << target.private_address_bits()),
    ];
    if let Some((what, needed, most)) =
        limits.into_iter().find(|(_, needed, most)| needed > most && target.abi.convention.is_entry())
    {
        return Err(Error::new(
            ErrorKind::LimitExceeded,
            format!("the kernel needs {needed} {what}, and may have {most}"),
        ));
    }
    Ok(Usage {
        name: routine.name.clone(),
        sgprs,
        vgprs,
        agprs,
        scratch_bytes: total.stack,
        has_dynamic_stack: total.is_dynamic,
        lds_bytes: routine.lds_size,
        occupancy: target
            .waves_with_vectors(vectors)
            .min(target.waves_with_sgprs(sgprs))
            .min(target.waves_with_lds(routine.lds_size)),
        sgpr_spills: routine.spills[0],
        vgpr_spills: routine.spills[1],
    })
}
