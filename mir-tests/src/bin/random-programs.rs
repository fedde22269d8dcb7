//! The long run of random programs.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use clap::Parser;
use gmir_mir_tests::random::{Frame, Gpu, Program, Tester};
use gmirc::Pipeline;

/// Compiles random programs and compares each with what it was. A failure is cut down and printed as a fixture.
#[derive(Parser)]
struct Flags {
    /// How many programs to try
    #[arg(default_value_t = 100_000)]
    count: u64,
    /// The seed of the first; it also chooses the GPU
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Use this GPU for all of them
    #[arg(long, value_parser = Gpu::named)]
    gpu: Option<Gpu>,
    /// End the pipeline with this pass
    #[arg(long, value_name = "PASS")]
    stop_after: Option<String>,
    /// Leave out the combiners, so that the other passes see each instruction as it was written
    #[arg(long)]
    no_combiners: bool,
    /// Go on to the last pass, and compare the machine code as MIR
    #[arg(long)]
    complete: bool,
    /// Put each program into a kernel, and launch its code object
    #[arg(long, conflicts_with_all = ["complete", "stop_after", "no_combiners"])]
    object: bool,
    /// Give the programs any control flow, without marks
    #[arg(long)]
    tangled: bool,
    /// Stop after this many failures
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    max_failures: u64,
    /// Only print the programs
    #[arg(long)]
    print: bool,
    /// How many threads to use [default: one for each core]
    #[arg(short = 'j', value_name = "THREADS")]
    threads: Option<NonZeroUsize>,
}

impl Flags {
    fn gpu(&self, seed: u64) -> Gpu {
        self.gpu.unwrap_or(Gpu::of_seed(seed))
    }

    fn pipeline(&self) -> gmirc::Result<Pipeline> {
        let standard = if self.complete { Pipeline::complete() } else { Pipeline::standard() };
        let pipeline = self.stop_after.iter().try_fold(standard, |pipeline, pass| pipeline.stop_after(pass))?;
        let left_out = Vec::from_iter(pipeline.passes().filter(|pass| self.no_combiners && pass.ends_with("combiner")));
        left_out.into_iter().try_fold(pipeline, Pipeline::without)
    }
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    let seeds = flags.seed..flags.seed.saturating_add(flags.count);
    if flags.print {
        for (seed, gpu) in seeds.map(|seed| (seed, flags.gpu(seed))) {
            let program = if flags.tangled { Program::tangled } else { Program::generate }(seed, gpu.wave_size);
            print!(
                "# {gpu}\n{}",
                if flags.object { Frame::of_seed(seed).around(&program, gpu) } else { program.to_string() }
            );
        }
        return ExitCode::SUCCESS;
    }
    let pipeline = match flags.pipeline() {
        Ok(pipeline) => pipeline,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    };
    let [next, passed, failed] = [seeds.start, 0, 0].map(AtomicU64::new);
    let work = || {
        let tester = if flags.object { Tester::of_objects() } else { Tester::new(pipeline.clone()) };
        let mut tester = if flags.tangled { tester.tangled() } else { tester };
        let own_seeds = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for seed in own_seeds.take_while(|seed| seeds.contains(seed) && failed.load(Relaxed) < flags.max_failures) {
            let outcome = tester.test(seed, flags.gpu(seed)).inspect_err(|failure| println!("{failure}"));
            if outcome.is_ok() { &passed } else { &failed }.fetch_add(1, Relaxed);
        }
    };
    let threads = flags.threads.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    let (passed, failed) = (passed.into_inner(), failed.into_inner());
    println!("{passed} passed, {failed} failed");
    ExitCode::from(u8::from(failed > 0))
}
