//! Image intrinsics.

use super::prelude::*;

pub(super) const RULES: Chapter = Chapter::EMPTY;
