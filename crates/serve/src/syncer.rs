//! Syncs the store on a thread of its own, so that other requests go on meanwhile.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use rustix::io::Errno;

/// Some jobs, and how their sync ended.
type Batch = (Vec<usize>, Result<(), Errno>);

pub struct Syncer {
    waiting: Sender<usize>,
    synced: Receiver<Batch>,
    /// Readable when `synced` has news.
    bell: UnixStream,
}

impl Syncer {
    pub fn start(file: &File) -> io::Result<Syncer> {
        let file = file.try_clone()?;
        let ((waiting, jobs), (batches, synced)) = (mpsc::channel(), mpsc::channel());
        let (bell, mut ringer) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        thread::Builder::new().spawn(move || {
            // Linux reports lost data only once, and no later sync brings it back. So a failure stays.
            let mut state = Ok(());
            while let Ok(first) = jobs.recv() {
                let batch = [first].into_iter().chain(jobs.try_iter()).collect();
                state = state.and(rustix::fs::fdatasync(&file));
                let _ = batches.send((batch, state));
                let _ = ringer.write_all(&[0]);
            }
        })?;
        Ok(Syncer { waiting, synced, bell })
    }

    /// Asks for a sync of all that has been written by now.
    pub fn request(&self, job: usize) {
        self.waiting.send(job).expect("the thread runs until the syncer is dropped");
    }

    /// The syncs that have ended since the last call.
    pub fn take_synced(&mut self) -> Vec<Batch> {
        let _ = self.bell.read(&mut [0; 64]);
        self.synced.try_iter().collect()
    }
}

impl AsFd for Syncer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
