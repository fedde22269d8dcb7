//! Collects the rules that the passes report through `tracing`.

use std::cell::RefCell;
use std::fmt::Debug;
use std::sync::Once;

use gmir::OriginId;
use gmir::pass::RULE_EVENTS;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// A rule with the number of its form, and the input instruction to whose descendant it applied.
#[derive(Clone)]
pub struct Firing {
    pub rule: String,
    pub form: usize,
    pub origin: OriginId,
}

thread_local! {
    static LOG: RefCell<Option<Vec<Firing>>> = const { RefCell::new(None) };
}

/// Makes the passes report their rules. Call it before starting threads that run passes.
///
/// The subscriber is global because `tracing` caches for all threads whether anybody listens to an event.
pub fn enable() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| _ = tracing::subscriber::set_global_default(Listener));
}

/// Starts a log of the rules that fire on this thread.
pub fn start() {
    enable();
    LOG.set(Some(Vec::new()));
}

/// Ends this thread's log.
pub fn finish() -> Vec<Firing> {
    LOG.take().unwrap_or_default()
}

struct Listener;

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == RULE_EVENTS
    }

    fn event(&self, event: &Event<'_>) {
        LOG.with_borrow_mut(|log| {
            if let Some(log) = log {
                let mut firing = Firing { rule: String::new(), form: 0, origin: OriginId::NONE };
                event.record(&mut firing);
                log.push(firing);
            }
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

impl Visit for Firing {
    fn record_str(&mut self, _: &Field, rule: &str) {
        self.rule = rule.to_owned();
    }

    fn record_u64(&mut self, field: &Field, number: u64) {
        match field.name() {
            "form" => self.form = number as usize,
            _ => self.origin = OriginId::new(number as usize),
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}
