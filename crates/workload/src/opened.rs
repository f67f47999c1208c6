//! The files that were opened to read a workload, so that no output replaces one of them.

use std::cell::RefCell;
use std::path::PathBuf;

thread_local! {
    static OPENED: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
}

/// Does `work`, and also returns the files that it opened. Standard input is `-`.
pub fn with_opened_files<T>(work: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    let earlier = OPENED.take();
    (work(), OPENED.replace(earlier))
}

pub fn note_opened(paths: impl IntoIterator<Item = PathBuf>) {
    OPENED.with_borrow_mut(|opened| opened.extend(paths));
}
