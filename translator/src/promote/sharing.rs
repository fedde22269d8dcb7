//! One place in the frame for slots that are never live together.

use std::cmp::Reverse;

use gmir::analysis::Analyses;
use gmir::pass::fired;
use gmir::{Block, Function, Inst, StackSlot, op};
use index_vec::{IndexVec, index_vec};

use super::SHARE;
use super::survey::{Kind, Survey};

/// A bit for each of the largest slots with markers. Any others keep places of their own.
type Set = u128;

/// For each slot, the one whose place it takes.
pub(super) fn share(func: &mut Function, analyses: &mut Analyses, survey: &Survey) -> IndexVec<StackSlot, StackSlot> {
    let mut homes = IndexVec::from_iter(func.frame.objects.indices());
    let markers = survey.uses.iter().filter(|used| used.kind == Kind::Marker && survey.is_named[used.address.slot]);
    let markers = markers.map(|used| (used.address.slot, used.inst));
    // A slot whose life has no start is live from that of the function.
    let mut slots = Vec::from_iter(markers.clone().filter(|&(_, inst)| func.opcode(inst) == op::LIFETIME_START));
    slots.sort_by_key(|&(slot, _)| (Reverse(func.frame.objects[slot].size), slot));
    slots.dedup_by_key(|&mut (slot, _)| slot);
    slots.truncate(Set::BITS as usize);
    if slots.len() < 2 {
        return homes;
    }
    let mut bits: IndexVec<StackSlot, Set> = index_vec![0; homes.len()];
    slots.iter().enumerate().for_each(|(index, &(slot, _))| bits[slot] = 1 << index);
    let markers = Vec::from_iter(markers.map(|(slot, inst)| (bits[slot], inst)).filter(|marker| marker.0 != 0));
    let live_at_start = live_at_starts(func, analyses, &markers);

    // Each place with its slots, and with those that are live where one of them starts.
    let mut places: Vec<(StackSlot, Set, Set)> = Vec::new();
    for (&(slot, start), live) in slots.iter().zip(live_at_start) {
        match places.iter_mut().find(|&&mut (_, members, others)| members & live == 0 && others & bits[slot] == 0) {
            Some((home, members, others)) => {
                fired(SHARE, func, start);
                (homes[slot], *members, *others) = (*home, *members | bits[slot], *others | live);
                func.frame.objects[*home].align = func.frame.objects[*home].align.max(func.frame.objects[slot].align);
            }
            None => places.push((slot, bits[slot], live)),
        }
    }
    homes
}

/// By bit, the slots that may be live where that slot starts. The markers of a block stand together and in order.
fn live_at_starts(func: &Function, analyses: &mut Analyses, markers: &[(Set, Inst)]) -> [Set; Set::BITS as usize] {
    let mut of_block: IndexVec<Block, &[(Set, Inst)]> = index_vec![&[][..]; func.blocks.len()];
    for group in markers.chunk_by(|a, b| func.block_of(a.1) == func.block_of(b.1)) {
        of_block[func.block_of(group[0].1)] = group;
    }
    let mut at_start = [0; Set::BITS as usize];
    let mut entering: IndexVec<Block, Set> = index_vec![0; func.blocks.len()];
    let mut pending = Vec::from_iter(analyses.cfg(func).order().iter().rev().copied());
    while let Some(block) = pending.pop() {
        let mut live = entering[block];
        for &(bit, marker) in of_block[block] {
            live &= !bit;
            if func.opcode(marker) == op::LIFETIME_START {
                at_start[bit.trailing_zeros() as usize] |= live;
                live |= bit;
            }
        }
        for successor in func.successors(block) {
            if live & !entering[successor] != 0 {
                entering[successor] |= live;
                pending.push(successor);
            }
        }
    }
    at_start
}
