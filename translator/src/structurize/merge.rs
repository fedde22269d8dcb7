//! Making one bundle of several, with the phis that this takes, and two of one.

use std::collections::BTreeSet;

use gmir::pass::fired;
use gmir::{Block, IntPredicate, Reg, Ty};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::bundle::{Bundle, Crowd, Goals, Test, Way};
use super::graph::{Run, add_phi, choose};
use super::order::{Position, Step};
use super::route::Router;
use super::rule;

/// Each way costs a mask, and a scalar instruction at each join. Past so many, a number in each lane is cheaper.
const MOST_WAYS: usize = 4;

/// How the lanes have parted that meet again at a join. The first bundle is of those that have waited.
#[derive(Clone, Copy)]
pub(super) struct Parting {
    /// It holds in the lanes that have run the arm.
    pub entered: Test,
    /// The branch has tested just that register.
    pub is_tested: bool,
}

/// Numbers the slots of crowds.
#[derive(Default)]
pub(super) struct Slots {
    numbers: HashMap<(Ty, u32), usize>,
    pub types: Vec<Ty>,
}

impl Slots {
    pub fn of_phis(&mut self, types: &[Ty]) -> SmallVec<[usize; 8]> {
        let mut counts = HashMap::<Ty, u32>::new();
        let slot = |&ty: &Ty| {
            let count = counts.entry(ty).and_modify(|count| *count += 1).or_default();
            *self.numbers.entry((ty, *count)).or_insert_with(|| {
                self.types.push(ty);
                self.types.len() - 1
            })
        };
        types.iter().map(slot).collect()
    }
}

impl Router<'_> {
    /// Leads the bundles to a new block, and gives the one that leaves it.
    pub fn merge(&mut self, mut bundles: Vec<Bundle>, parting: Option<Parting>) -> Bundle {
        let block = self.add_block(bundles[0].from);
        bundles.iter().for_each(|bundle| self.connect(bundle.from, bundle.side, block));
        let mut places = Vec::from_iter(bundles.iter().flat_map(|bundle| bundle.goals.ways()).map(|way| way.to));
        places.sort_unstable();
        places.dedup();
        let goals = match places.len() > MOST_WAYS || bundles.iter().any(|it| matches!(it.goals, Goals::Many(_))) {
            true => self.merge_crowds(block, &mut bundles),
            false => self.merge_ways(block, &bundles, &places, parting),
        };
        Bundle::new(block, 0, goals)
    }

    /// Makes one bundle of the two edges of a uniform branch, since a phi could not tell them apart.
    pub fn fuse_twins(&mut self, bundles: &mut Vec<Bundle>) {
        bundles.sort_by_key(|bundle| (bundle.from, bundle.goals.first()));
        bundles.dedup_by(|later, earlier| {
            let are_twins = later.from == earlier.from;
            if are_twins {
                let ways = earlier.goals.ways().iter().chain(later.goals.ways());
                *earlier = Bundle::new(earlier.from, 0, Goals::Few(ways.copied().collect()));
                self.end_in_jump(earlier.from);
            }
            are_twins
        });
    }

    fn merge_ways(&mut self, block: Block, bundles: &[Bundle], places: &[Position], parting: Option<Parting>) -> Goals {
        let known = |to| parting.and_then(|parting| known_test(bundles, parting, to));
        let mut ways = SmallVec::<[Way; 2]>::new();
        for &to in places {
            let test = match (places, ways.first()) {
                ([_], _) => None,
                ([_, _], Some(other)) => Some(!other.test()),
                (&[_, other], None) if let Some(test) = known(other) => Some(!test),
                _ => Some(known(to).unwrap_or_else(|| self.flag(block, bundles, parting, to))),
            };
            let runs = SmallVec::<[_; 4]>::from_iter(bundles.iter().map(|it| it.goals.way(to).map(|way| way.values)));
            let values = self.merge_values(block, bundles, &runs);
            ways.push(Way { to, test, values });
        }
        Goals::Few(ways)
    }

    fn merge_values(&mut self, block: Block, bundles: &[Bundle], runs: &[Option<Run>]) -> Run {
        let mut present = runs.iter().flatten().copied();
        let first = present.next().unwrap_or_default();
        if present.next().is_none() {
            return first;
        }
        let mut merged = SmallVec::<[Option<Reg>; 8]>::new();
        for index in 0..first.len() {
            let incoming = bundles.iter().zip(runs);
            let incoming = incoming.map(|(it, run)| (it.from, run.and_then(|run| self.graph.values(run)[index])));
            merged.push(self.merge_value(block, incoming.collect()));
        }
        self.graph.add_values(merged)
    }

    /// A value that is the only one goes on as it is. Where it does not dominate its reader, the repair carries it.
    fn merge_value(&mut self, block: Block, incoming: SmallVec<[(Block, Option<Reg>); 4]>) -> Option<Reg> {
        let mut values = incoming.iter().filter_map(|&(_, value)| Some(self.func.resolve(value?)));
        let first = values.next()?;
        if values.all(|value| value == first) {
            return Some(first);
        }
        let phi = add_phi(self.func, block, self.func.ty(first), incoming);
        Some(self.func.result(phi, 0))
    }

    /// A phi that tells which lanes are bound for `to`. The end of a loop asks for the others.
    fn flag(&mut self, block: Block, bundles: &[Bundle], parting: Option<Parting>, to: Position) -> Test {
        let is_inverted = matches!(self.order.steps[to as usize], Step::Repeat(_));
        let mut incoming = SmallVec::<[(Block, Option<Reg>); 4]>::new();
        for (index, bundle) in bundles.iter().enumerate() {
            let mut builder = self.graph.at_end(self.func, bundle.from);
            let value = match (bundle.goals.way(to), parting) {
                _ if bundle.goals.first().is_none() => None,
                (Some(way), _) if bundle.is_mixed() => {
                    Some(if is_inverted { !way.test() } else { way.test() }.build(&mut builder))
                }
                (way, _) if way.is_some() != is_inverted => Some(builder.constant(Ty::S1, 1)),
                // The condition is false in the lanes that wait, and is in a register already.
                (_, Some(Parting { entered, is_tested: true })) if index == 0 => Some(entered.value),
                _ => Some(builder.constant(Ty::S1, 0)),
            };
            incoming.push((bundle.from, value));
        }
        let phi = add_phi(self.func, block, Ty::S1, incoming);
        fired(rule::FLAG, self.func, phi);
        Test { value: self.func.result(phi, 0), is_inverted }
    }

    fn merge_crowds(&mut self, block: Block, bundles: &mut Vec<Bundle>) -> Goals {
        let mut crowds = Vec::from_iter(bundles.drain(..).map(|it| (it.from, self.crowd(it.from, it.goals))));
        let mut merge = |value_of: &dyn Fn(&Crowd) -> Option<Reg>| {
            let incoming = crowds.iter().map(|(from, crowd)| (*from, crowd.as_ref().and_then(value_of)));
            self.merge_value(block, incoming.collect())
        };
        let number = merge(&|crowd| Some(crowd.number)).expect("some of the lanes are bound for a place");
        let width = crowds.iter().flat_map(|(_, crowd)| crowd).map(|crowd| crowd.slots.len()).max().unwrap_or(0);
        let slots = (0..width).map(|slot| merge(&|crowd| *crowd.slots.get(slot)?)).collect();
        let mut places = BTreeSet::new();
        for crowd in crowds.iter_mut().flat_map(|(_, crowd)| crowd) {
            if crowd.places.len() > places.len() {
                std::mem::swap(&mut crowd.places, &mut places);
            }
            places.extend(&crowd.places);
        }
        Goals::Many(Crowd { places, number, slots })
    }

    /// The same goals as a crowd, by the end of `block`. `None` if there are none.
    pub fn crowd(&mut self, block: Block, goals: Goals) -> Option<Crowd> {
        let ways = match goals {
            Goals::Few(ways) => ways,
            Goals::Many(crowd) => return Some(crowd),
        };
        let (mut number, mut slots) = (None, Vec::new());
        for way in ways.iter().rev() {
            let own_slots = self.slots.of_phis(self.graph.phi_types(self.order.block_at(way.to)));
            slots.resize(self.slots.types.len(), None);
            let mut builder = self.graph.at_end(self.func, block);
            let own_number = builder.constant(Ty::S32, way.to.into());
            builder.func.def(own_number).into_iter().for_each(|def| fired(rule::NUMBER, builder.func, def));
            let mut put = |own, others: &mut Option<Reg>| {
                *others = match way.test.filter(|_| others.is_some()) {
                    Some(Test { value, is_inverted: true }) => choose(&mut builder, value, [*others, own]),
                    Some(Test { value, is_inverted: false }) => choose(&mut builder, value, [own, *others]),
                    None => own,
                };
            };
            put(Some(own_number), &mut number);
            own_slots.iter().zip(self.graph.values(way.values)).for_each(|(&slot, &own)| put(own, &mut slots[slot]));
        }
        Some(Crowd { places: ways.iter().map(|way| way.to).collect(), number: number?, slots })
    }

    /// Takes out of a mixed bundle the lanes that are bound for places before `end`, with a test for them. Unless
    /// it is a crowd, they have only one.
    pub fn split(&mut self, bundle: &mut Bundle, end: Position) -> (Test, Goals) {
        let crowd = match &mut bundle.goals {
            Goals::Few(ways) => {
                let way = ways.remove(0);
                return (way.test(), Goals::one(way));
            }
            Goals::Many(crowd) => crowd,
        };
        let later = crowd.places.split_off(&end);
        let places = std::mem::replace(&mut crowd.places, later);
        let mut builder = self.graph.at_end(self.func, bundle.from);
        let test = Test::of(builder.icmp_imm(IntPredicate::Ult, crowd.number, end.into()));
        let taken = Crowd { places, number: crowd.number, slots: crowd.slots.clone() };
        if let Some(way) = self.only_way(crowd) {
            bundle.goals = Goals::one(way);
        }
        (test, self.only_way(&taken).map_or(Goals::Many(taken), Goals::one))
    }

    fn only_way(&mut self, crowd: &Crowd) -> Option<Way> {
        let &to = crowd.places.first().filter(|_| crowd.places.len() == 1)?;
        let slots = self.slots.of_phis(self.graph.phi_types(self.order.block_at(to)));
        let values = self.graph.add_values(slots.iter().map(|&slot| *crowd.slots.get(slot)?));
        Some(Way { to, test: None, values })
    }
}

/// The test for `to` after a join, if one from before the arm still serves.
fn known_test(bundles: &[Bundle], parting: Parting, to: Position) -> Option<Test> {
    let (waiting, arm) = bundles.split_first()?;
    match waiting.goals.way(to) {
        Some(way) => way.test.filter(|_| arm.iter().all(|bundle| !bundle.goals.contains(to))),
        None => arm.iter().flat_map(|bundle| bundle.goals.ways()).all(|way| way.to == to).then_some(parting.entered),
    }
}
