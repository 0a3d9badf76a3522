//! A limit on the memory that one report may take. A limit on the file's size is not enough, because
//! the eleven bytes of `<testcase/>` become hundreds once they are read, stored and judged.

use super::Cause;

pub const BUDGET_BYTES: usize = 256 * 1024 * 1024;

/// What a suite, a test or an outcome counts for, apart from its names and its text.
pub const ITEM_BYTES: usize = 512;

/// Adds up the bytes that a reader keeps.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<(), Cause> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > BUDGET_BYTES { Err(Cause::OverBudget(BUDGET_BYTES)) } else { Ok(()) }
    }

    /// Counts one suite, test or outcome that keeps `text_bytes` of names or failure text.
    #[inline]
    pub fn spend_on_item(&mut self, text_bytes: usize) -> Result<(), Cause> {
        self.spend(ITEM_BYTES + text_bytes)
    }
}
