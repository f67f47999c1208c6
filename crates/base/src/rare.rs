//! Marks on code that seldom runs, so that the soak can prove that it ran.

use std::cell::RefCell;
use std::collections::BTreeSet;

thread_local! {
    static REACHED: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
}

/// Notes that a rare path ran. The soak finds each call in the source, and fails if it never gets
/// there. A release build leaves it out.
#[inline(always)]
pub fn reached(path: &'static str) {
    if cfg!(debug_assertions) {
        REACHED.with_borrow_mut(|paths| paths.insert(path));
    }
}

/// The rare paths that this thread has run.
pub fn paths_reached() -> BTreeSet<&'static str> {
    REACHED.with_borrow(BTreeSet::clone)
}
