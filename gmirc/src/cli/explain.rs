//! `gmirc explain`: what became of each input instruction, by which rules or why not, and why its value is
//! divergent.

use std::collections::HashMap;

use gmir::analysis::Analyses;
use gmir::inquiry::Miss;
use gmir::target::Divergence;
use gmir::{Function, Inst, OriginId, Target};

use super::flags::check_rule_name;
use super::history::{History, Snapshot, Subject, SubjectFlags};
use super::{Console, Failure};
use crate::target::Gpu;

#[derive(clap::Args)]
pub struct Flags {
    /// Explain only the instructions on these lines of the input
    #[arg(long, value_name = "LINE,…", value_delimiter = ',')]
    line: Vec<usize>,
    /// Show where this rule fires, and which condition keeps it from firing elsewhere
    #[arg(long, value_name = "RULE")]
    rule: Option<String>,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn main(flags: &Flags, console: &mut Console) -> Result<u8, Failure> {
    let mut subject = flags.subject.load(console)?;
    if let Some(rule) = &flags.rule {
        check_rule_name(rule)?;
        subject.pipeline = flags.subject.passes.pipeline_for_rule(rule)?;
    }
    let rules = subject.pipeline.rules(&subject.target);
    if let Some(rule) = &flags.rule {
        if subject.pipeline.disabled_rules.contains(rule) {
            return console.print(format_args!("rule {rule} does not fire: -disable-rule names it\n")).map(|()| 0);
        } else if rules.iter().all(|(_, known)| known.name != rule) {
            return console.print(format_args!("rule {rule} does not fire: no pass that runs has it\n")).map(|()| 0);
        }
    }
    let summaries = rules.into_iter().map(|(pass, rule)| ((pass, rule.name), rule.summary)).collect();
    let line_ends = subject.source.text.match_indices('\n').map(|(at, _)| at).collect();
    let explainer = Explainer { flags, subject: &subject, summaries, line_ends };
    let (mut is_empty, mut status) = (true, 0);
    for function in &subject.program.functions {
        let history = History::record_asking(&subject, function, flags.rule.as_deref());
        let text = explainer.function(&history)?;
        if !text.is_empty() {
            console.print(format_args!("{}function {}\n{text}", if is_empty { "" } else { "\n" }, function.name))?;
            is_empty = false;
        }
        if let Some(error) = &history.error {
            console.note(subject.source.failure(error));
            status = 1;
        }
    }
    match &flags.rule {
        _ if !is_empty || status != 0 => Ok(status),
        Some(rule) if flags.line.is_empty() => {
            console
                .print(format_args!("rule {rule} does not fire: no instruction of its opcodes reaches its pass\n"))?;
            Ok(0)
        }
        _ => Err(Failure::new("no instruction matches")),
    }
}

struct Explainer<'a> {
    flags: &'a Flags,
    subject: &'a Subject,
    summaries: HashMap<(&'static str, &'static str), String>,
    line_ends: Vec<usize>,
}

/// The instructions of one snapshot, by the input instruction from which they descend.
type Descendants<'a> = HashMap<OriginId, Vec<&'a str>>;

fn descendants(snapshot: &Snapshot) -> Descendants<'_> {
    let mut descendants = Descendants::new();
    for line in &snapshot.listing.lines {
        if let Some((_, origin)) = line.inst {
            descendants.entry(origin).or_default().push(line.text.trim());
        }
    }
    descendants
}

impl Explainer<'_> {
    fn function(&self, history: &History) -> Result<String, Failure> {
        let Snapshot { function, listing, .. } = &history.snapshots[0];
        let stages: Vec<_> = history.snapshots.iter().map(|snapshot| (snapshot, descendants(snapshot))).collect();
        let Subject { target, program, .. } = self.subject;
        let causes = match target.gpu {
            Gpu::Amdgcn(_) => causes_of_divergence(function, &target.subtarget(&program.module, function)?),
            Gpu::R600(gpu) => causes_of_divergence(function, &gpu),
        };
        let mut text = String::new();
        for (line, (inst, origin)) in listing.lines.iter().filter_map(|line| Some((line, line.inst?))) {
            let number = self.line_of(function, inst);
            if !self.flags.line.is_empty() && !self.flags.line.contains(&number) {
                continue;
            }
            let report = self.report(history, &stages, origin);
            if !report.is_empty() || self.flags.rule.is_none() {
                let uniformity = self.uniformity(function, inst, &causes);
                text += &format!("\nline {number}: {}\n{uniformity}{report}", line.text.trim());
            }
        }
        let additions = self.report(history, &stages, OriginId::NONE);
        if !additions.is_empty() && self.flags.line.is_empty() {
            text += &format!("\nof no input instruction:\n{additions}");
        }
        Ok(text)
    }

    fn line_of(&self, function: &Function, inst: Inst) -> usize {
        let offset = function.origins[function.origin(inst)].offset as usize;
        1 + self.line_ends.partition_point(|&end| end < offset)
    }

    /// The fate of an instruction, or if the rule that is asked about has no part in that, the reason.
    fn report(&self, history: &History, stages: &[(&Snapshot, Descendants)], origin: OriginId) -> String {
        let mut fired = history.snapshots.iter().filter_map(|snapshot| snapshot.rules.get(&origin)).flatten();
        match &self.flags.rule {
            Some(asked) if !fired.any(|rule| rule == asked) => self.obstacles(history, stages, origin, asked),
            _ => self.fate(stages, origin),
        }
    }

    fn obstacles(
        &self,
        history: &History,
        stages: &[(&Snapshot, Descendants)],
        origin: OriginId,
        rule: &str,
    ) -> String {
        let finished = history.snapshots[1..].iter().map(|snapshot| (snapshot.pass, &snapshot.misses));
        let failed = history.error.as_ref().and_then(|error| Some((error.pass()?, &history.last_misses)));
        let mut text = String::new();
        for ((pass, misses), (_, before)) in finished.chain(failed).zip(stages) {
            let Some(summary) = self.summaries.get(&(pass, rule)) else { continue };
            let mut reasons = String::new();
            for Miss { instruction, reason, .. } in misses.get(&origin).into_iter().flatten() {
                reasons += &format!("      {instruction}\n        {reason}\n");
            }
            // Only an instruction that is asked about by its line is worth a word when the rule is not for it.
            if reasons.is_empty() && !self.flags.line.is_empty() {
                reasons.extend(before.get(&origin).into_iter().flatten().map(|line| format!("      {line}\n")));
                reasons += match reasons.is_empty() {
                    true => "        nothing of the instruction reaches this pass\n",
                    false => "        the rule is for other opcodes, or the instruction went into its user first\n",
                };
            }
            if !reasons.is_empty() {
                text += &format!("  {pass}\n    rule {rule} does not fire: {summary}\n{reasons}");
            }
        }
        text
    }

    fn uniformity(&self, function: &Function, inst: Inst, causes: &HashMap<Inst, Cause>) -> String {
        let Some(cause) = causes.get(&inst) else {
            return if function.defined_regs(inst).next().is_some() { "  uniform\n" } else { "" }.to_owned();
        };
        let line = |inst| self.line_of(function, inst);
        let reason = match cause.reason {
            Reason::Source => "gives each lane a value of its own".to_owned(),
            Reason::Join => "merges values where lanes arrive by different edges".to_owned(),
            Reason::Loop(def) => {
                format!("reads line {}, in a loop that lanes leave in different iterations", line(def))
            }
        };
        match cause.input {
            None => format!("  divergent: it {reason}\n"),
            Some(input) if input == cause.root => {
                format!("  divergent: it reads line {}, which {reason}\n", line(input))
            }
            Some(input) => {
                format!(
                    "  divergent: it reads line {}, and through it line {}, which {reason}\n",
                    line(input),
                    line(cause.root)
                )
            }
        }
    }

    /// For each pass that touched the descendants of an instruction, its rules and what it left.
    fn fate(&self, stages: &[(&Snapshot, Descendants)], origin: OriginId) -> String {
        let mut text = String::new();
        for [(_, before), (snapshot, after)] in stages.array_windows() {
            let (rules, made) = (snapshot.rules.get(&origin), after.get(&origin));
            let has_changed = made != before.get(&origin);
            if rules.is_none() && !has_changed {
                continue;
            }
            text += &format!("  {}\n", snapshot.pass);
            for rule in rules.into_iter().flatten() {
                let summary = self.summaries.get(&(snapshot.pass, rule.as_str()));
                text +=
                    &format!("    rule {rule}{}\n", summary.map_or(String::new(), |summary| format!(": {summary}")));
            }
            match made.filter(|_| has_changed) {
                Some(lines) => text.extend(lines.iter().map(|line| format!("      {line}\n"))),
                None if has_changed => text += "      (gone: folded into its users, or unused)\n",
                None => {}
            }
        }
        text
    }
}

/// Why an instruction is divergent: because of `root`, perhaps by way of the definition of an input.
#[derive(Clone, Copy)]
struct Cause {
    input: Option<Inst>,
    root: Inst,
    reason: Reason,
}

#[derive(Clone, Copy)]
enum Reason {
    Source,
    Join,
    /// It reads this instruction from outside its loop.
    Loop(Inst),
}

/// A search from the roots, so that each cause is the nearest one and none goes round a loop.
fn causes_of_divergence(function: &Function, target: &impl Target) -> HashMap<Inst, Cause> {
    let mut analyses = Analyses::default();
    let facts = analyses.uniformity(function, target);
    let (mut causes, mut queue, mut readers) = (HashMap::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
    let divergent_results = |inst| function.defined_regs(inst).filter(|&reg| facts.uniformity.is_divergent(reg));
    for inst in function.all_insts().filter(|&inst| divergent_results(inst).next().is_some()) {
        let block = function.block_of(inst);
        let (divergent, uniform): (Vec<_>, Vec<_>) =
            function.used_regs(inst).partition(|&reg| facts.uniformity.is_divergent(reg));
        let leaves_loop =
            |&reg: &_| facts.uniformity.divergent_cycles_left(function, facts.cycles, reg, block).next().is_some();
        let reason = if divergent_results(inst)
            .any(|reg| target.divergence(function, inst, reg) == Divergence::AlwaysDivergent)
        {
            Some(Reason::Source)
        } else if let Some(def) = uniform.into_iter().find(leaves_loop).and_then(|reg| function.def(reg)) {
            Some(Reason::Loop(def))
        } else {
            (function.opcode(inst).is_phi() && facts.uniformity.is_join(block)).then_some(Reason::Join)
        };
        // An instruction that nothing else explains reads a divergent register that has no definition.
        let definitions: Vec<_> = divergent.into_iter().filter_map(|reg| function.def(reg)).collect();
        match reason.or(definitions.is_empty().then_some(Reason::Source)) {
            Some(reason) => {
                causes.insert(inst, Cause { input: None, root: inst, reason });
                queue.push(inst);
            }
            None => definitions.into_iter().for_each(|def| readers.entry(def).or_default().push(inst)),
        }
    }
    let mut done = 0;
    while let Some(&inst) = queue.get(done) {
        let cause = Cause { input: Some(inst), ..causes[&inst] };
        for reader in readers.remove(&inst).into_iter().flatten() {
            causes.entry(reader).or_insert_with(|| {
                queue.push(reader);
                cause
            });
        }
        done += 1;
    }
    causes
}
