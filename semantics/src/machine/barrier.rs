//! A barrier has a meaning only if every work-item of the group comes to it.

use gmir::{Function, Inst};

use super::{Fault, FaultKind, Wave};

/// Where a wave waits, and with which lanes.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub func: &'a Function,
    pub barrier: Inst,
    pub lanes: u64,
}

/// Takes each wave of a group with the barrier at which it has stopped, unless it has ended.
pub(super) fn check_attendance<'a>(
    waves: impl Iterator<Item = (&'a Wave, Option<Arrival<'a>>)> + Clone,
) -> Result<(), Fault> {
    let Some(Arrival { func, barrier, .. }) = waves.clone().find_map(|(_, stop)| stop.filter(|it| it.lanes != 0))
    else {
        return Ok(());
    };
    for (wave, stop) in waves {
        let present = stop.filter(|it| std::ptr::eq(it.func, func) && it.barrier == barrier).map_or(0, |it| it.lanes);
        if let Some(lane) = super::lanes(wave.started & !present).next() {
            let item = wave.first_item + lane;
            let message = format!("only some work-items of the group reach this barrier: item {item} does not");
            return Err(Fault::new(FaultKind::Undefined, message).at(func, barrier));
        }
    }
    Ok(())
}
