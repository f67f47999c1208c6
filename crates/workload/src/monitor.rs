//! Progress and cancellation for work that runs on other threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use crate::Error;
use crate::opened::{note_opened, with_opened_files};

/// Gets the work done and its total, if that is known. Returns false to stop the work.
pub type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>) -> bool;

pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub struct Monitor {
    done_bytes: AtomicU64,
    total_bytes: AtomicU64,
    stopped: AtomicBool,
}

impl Monitor {
    pub fn expect(&self, bytes: u64) {
        self.total_bytes.fetch_add(bytes, Relaxed);
    }

    pub fn advance(&self, bytes: u64) {
        self.done_bytes.fetch_add(bytes, Relaxed);
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn report(&self, progress: Progress) -> bool {
        let total_bytes = Some(self.total_bytes.load(Relaxed)).filter(|&total| total > 0);
        progress(self.done_bytes.load(Relaxed), total_bytes)
    }
}

/// Runs `work` on another thread, so that `progress` is called on this one even while a read waits.
pub fn supervise<T: Send>(
    progress: Progress,
    work: impl FnOnce(&Arc<Monitor>) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let monitor = &Arc::new(Monitor::default());
    let (alive, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _alive = alive;
            with_opened_files(|| work(monitor))
        });
        let mut wanted = true;
        while wanted && ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            wanted = monitor.report(progress);
        }
        monitor.stop();
        let (result, opened) = worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        note_opened(opened);
        if wanted && monitor.report(progress) { result } else { Err(Error::Interrupted) }
    })
}
