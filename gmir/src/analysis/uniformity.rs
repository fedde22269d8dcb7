//! Which values are the same in all lanes.
