//! Float operations, and conversions between integers and floats.

use super::prelude::*;

pub(super) const RULES: Chapter = Chapter::EMPTY;
