//! Alone in its program, since the count is that of all threads.

use std::alloc::System;

use gmir_mir_tests::small_kernel::saxpy;
use gmirc::{Context, Pipeline, Target};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn a_warm_context_hardly_allocates() -> gmirc::Result<()> {
    let (target, pipeline, mut context) = (Target::new("gfx950")?, Pipeline::standard(), Context::new());
    let mut count = || -> gmirc::Result<usize> {
        let (mut program, region) = (saxpy(&target)?, Region::new(ALLOCATOR));
        program.functions_mut().try_for_each(|function| context.compile(&pipeline, &target, function))?;
        Ok(region.change().allocations + region.change().reallocations)
    };
    let (cold, warm) = (count()?, count()?);
    assert!(warm <= 12 && cold > 4 * warm, "{cold} allocations with a new context, and {warm} with a warm one");
    Ok(())
}
