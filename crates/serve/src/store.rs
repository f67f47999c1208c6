//! The drive's data, in one sparse file.
//!
//! A file cannot be as large as every drive: ext4 stops at 16 TiB. So the drive is cut into *chunks*,
//! and a chunk gets the file's next *slot* when it is first written. Within a slot, what was never
//! written or has been trimmed is a hole. The file is:
//!
//! - A header of 4 KiB: `MAGIC`, the version and the chunk's bytes as `u32`, and the drive's bytes as `u64`.
//! - Groups, each of a 4 KiB index and 512 slots. The index has a `u64` for each slot, which is 0 if
//!   the slot is unused, and otherwise its chunk's number plus 1.
//!
//! Numbers are little-endian. An entry is written once, before its slot's data, and never changes. So the
//! file is whole whenever the server is killed, and one `fdatasync` makes all of it durable.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use flashlane_base::units::rough_bytes;
use flashlane_base::{Diagnostic, Setting};
use rustix::fs::{
    Advice, FallocateFlags, FlockOperation, SeekFrom, fadvise, fallocate, flock, seek,
};
use rustix::io::Errno;

use crate::protocol::NbdError;

const MAGIC: &[u8; 16] = b"Flashlane store\n";
const VERSION: u32 = 1;
const HEADER_BYTES: u64 = 4096;
const ENTRY_BYTES: u64 = 8;
const GROUP_SLOTS: u64 = 512;
const INDEX_BYTES: u64 = GROUP_SLOTS * ENTRY_BYTES;

/// Up to this size every chunk finds a slot on ext4, so chunks can be large and their table small.
const LARGEST_FITTING_DRIVE_BYTES: u64 = 15 << 40;
const LARGE_CHUNK_BYTES: u64 = 4 << 20;
/// With these, ext4 has slots for 268 million scattered writes.
const SMALL_CHUNK_BYTES: u64 = 64 << 10;

pub struct Store {
    file: File,
    /// What messages call it.
    name: String,
    is_kept: bool,
    chunk_bytes: u64,
    /// The slot of each chunk that has one.
    slots: BTreeMap<u64, u64>,
    next_slot: u64,
    /// A failure that the user has yet to hear of.
    failure: Option<io::Error>,
}

impl Store {
    /// A store without a name, which is gone however the server ends.
    pub fn temporary(drive_bytes: u64) -> Result<Store, Diagnostic> {
        let name = format!("the temporary store in {}", std::env::temp_dir().display());
        let file = tempfile::tempfile().map_err(|error| unusable(&name, &error))?;
        Store::new(file, name, false).format(drive_bytes)
    }

    /// Opens the store at this path, or creates it. Any other file there is left as it is.
    pub fn open(path: &Path, drive_bytes: u64) -> Result<Store, Diagnostic> {
        let name = format!("the store {}", path.display());
        let fail = |error: io::Error| unusable(&name, &error);
        // Opening a pipe or a device may block, or have effects of its own.
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            return Err(foreign(&name));
        }
        let open = |is_new| {
            File::options().read(true).write(true).mode(0o600).create_new(is_new).open(path)
        };
        let (file, is_new) = match open(true) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => (open(false), false),
            created => (created, true),
        };
        let store = Store::new(file.map_err(fail)?, name.clone(), true);
        match flock(&store.file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => {
                let error = Diagnostic::new("store-in-use", format!("{name} is in use"));
                return Err(error.remedy("end the server that has it, or use another file"));
            }
            locked => locked.map_err(|error| fail(error.into()))?,
        }
        if !is_new {
            return store.load(drive_bytes);
        }
        let sync_name = || File::open(path.with_file_name("."))?.sync_all();
        let created =
            store.format(drive_bytes).and_then(|it| sync_name().map(|()| it).map_err(fail));
        created.inspect_err(|_| _ = fs::remove_file(path))
    }

    fn new(file: File, name: String, is_kept: bool) -> Store {
        // Read-ahead would fill the page cache with the holes around each small read.
        let _ = fadvise(&file, 0, None, Advice::Random);
        let slots = BTreeMap::new();
        Store { file, name, is_kept, chunk_bytes: 0, slots, next_slot: 0, failure: None }
    }

    /// Makes it an empty store for a drive of this size.
    fn format(mut self, drive_bytes: u64) -> Result<Store, Diagnostic> {
        let fits = drive_bytes <= LARGEST_FITTING_DRIVE_BYTES;
        self.chunk_bytes = if fits { LARGE_CHUNK_BYTES } else { SMALL_CHUNK_BYTES };
        let words = [VERSION, self.chunk_bytes as u32].map(u32::to_le_bytes).concat();
        let header = [MAGIC, &words[..], &drive_bytes.to_le_bytes()].concat();
        let write = || {
            self.file.write_all_at(&header, 0)?;
            // A file system without holes is refused here, and not at the first trim.
            self.punch(HEADER_BYTES, INDEX_BYTES)?;
            self.sync()
        };
        write().map_err(|error| unusable(&self.name, &error))?;
        Ok(self)
    }

    fn load(mut self, drive_bytes: u64) -> Result<Store, Diagnostic> {
        let name = &self.name.clone();
        let fail = |error: io::Error| unusable(name, &error);
        let damaged = || {
            Diagnostic::new("store-damaged", format!("{name} is damaged"))
                .remedy("use another file")
        };
        let mut header = [[0; 8]; 4];
        self.read_at(0, header.as_flattened_mut()).map_err(fail)?;
        let [.., words, stored_bytes] = header.map(u64::from_le_bytes);
        let (version, chunk_bytes) = (words as u32, words >> 32);
        if !header.as_flattened().starts_with(MAGIC) {
            return Err(foreign(name));
        } else if version > VERSION {
            let problem = format!("{name} is of version {version}, from a later Flashlane");
            return Err(Diagnostic::new("store-too-new", problem).remedy("upgrade Flashlane"));
        } else if ![SMALL_CHUNK_BYTES, LARGE_CHUNK_BYTES].contains(&chunk_bytes) {
            return Err(damaged());
        }
        self.chunk_bytes = chunk_bytes;
        let file_bytes = self.file.metadata().map_err(fail)?.len();
        let mut index = [[0; ENTRY_BYTES as usize]; GROUP_SLOTS as usize];
        for first in (0..).step_by(GROUP_SLOTS as usize) {
            if self.entry_at(first) >= file_bytes {
                break;
            }
            self.read_at(self.entry_at(first), index.as_flattened_mut()).map_err(fail)?;
            for (slot, entry) in (first..).zip(index) {
                let Some(chunk) = u64::from_le_bytes(entry).checked_sub(1) else { continue };
                let is_inside = chunk < stored_bytes.div_ceil(chunk_bytes);
                if !is_inside || self.slots.insert(chunk, slot).is_some() {
                    return Err(damaged());
                }
                self.next_slot = slot + 1;
            }
        }
        if stored_bytes != drive_bytes && !self.slots.is_empty() {
            return Err(other_size(name, stored_bytes, drive_bytes));
        }
        // After a power cut, slots may hold data though their entries were lost. They will be used again.
        let used_bytes = self.slot_at(self.next_slot);
        if file_bytes > used_bytes {
            self.file.set_len(used_bytes).map_err(fail)?;
        }
        if stored_bytes == drive_bytes { Ok(self) } else { self.format(drive_bytes) }
    }

    fn group_at(&self, slot: u64) -> u64 {
        HEADER_BYTES + slot / GROUP_SLOTS * (INDEX_BYTES + GROUP_SLOTS * self.chunk_bytes)
    }

    fn entry_at(&self, slot: u64) -> u64 {
        self.group_at(slot) + slot % GROUP_SLOTS * ENTRY_BYTES
    }

    fn slot_at(&self, slot: u64) -> u64 {
        self.group_at(slot) + INDEX_BYTES + slot % GROUP_SLOTS * self.chunk_bytes
    }

    /// The part of these bytes of the drive that lies in each chunk.
    fn pieces(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        let size = self.chunk_bytes;
        (start / size..end.div_ceil(size))
            .map(move |chunk| start.max(chunk * size)..end.min((chunk + 1) * size))
    }

    /// Where in the file a byte of the drive is, if its chunk has a slot.
    fn find(&self, offset: u64) -> Option<u64> {
        let slot = self.slots.get(&(offset / self.chunk_bytes))?;
        Some(self.slot_at(*slot) + offset % self.chunk_bytes)
    }

    fn find_or_add(&mut self, offset: u64) -> io::Result<u64> {
        if let Some(place) = self.find(offset) {
            return Ok(place);
        }
        let (chunk, slot) = (offset / self.chunk_bytes, self.next_slot);
        self.file.write_all_at(&(chunk + 1).to_le_bytes(), self.entry_at(slot))?;
        self.slots.insert(chunk, slot);
        self.next_slot += 1;
        Ok(self.slot_at(slot) + offset % self.chunk_bytes)
    }

    /// What lies past the file's end reads as zeroes, as a hole does.
    fn read_at(&self, mut place: u64, mut data: &mut [u8]) -> io::Result<()> {
        while !data.is_empty() {
            match self.file.read_at(data, place) {
                Ok(0) => break,
                Ok(count) => (place, data) = (place + count as u64, &mut data[count..]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        data.fill(0);
        Ok(())
    }

    pub fn read(&self, offset: u64, data: &mut [u8]) -> io::Result<()> {
        for piece in self.pieces(offset..offset + data.len() as u64) {
            let data = &mut data[(piece.start - offset) as usize..(piece.end - offset) as usize];
            match self.find(piece.start) {
                Some(place) => self.read_at(place, data)?,
                None => data.fill(0),
            }
        }
        Ok(())
    }

    pub fn write(&mut self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.pieces(offset..offset + data.len() as u64).try_for_each(|piece| {
            let data = &data[(piece.start - offset) as usize..(piece.end - offset) as usize];
            let place = self.find_or_add(piece.start)?;
            self.file.write_all_at(data, place)
        })
    }

    /// Makes these bytes read as zeroes, and frees their space.
    pub fn discard(&mut self, Range { start, end }: Range<u64>) -> io::Result<()> {
        let size = self.chunk_bytes;
        self.slots.range(start / size..end.div_ceil(size)).try_for_each(|(&chunk, &slot)| {
            let (from, to) = (start.max(chunk * size), end.min((chunk + 1) * size));
            self.punch(self.slot_at(slot) + from % size, to - from)
        })
    }

    /// Sets space aside for these bytes, so that writes to them find room.
    pub fn reserve(&mut self, bytes: Range<u64>) -> io::Result<()> {
        self.pieces(bytes).try_for_each(|piece| {
            let place = self.find_or_add(piece.start)?;
            Ok(fallocate(&self.file, FallocateFlags::empty(), place, piece.end - piece.start)?)
        })
    }

    fn punch(&self, place: u64, count: u64) -> io::Result<()> {
        let mode = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        Ok(fallocate(&self.file, mode, place, count)?)
    }

    /// The stretches of the drive that hold data, in order.
    pub fn extents(&self) -> Result<Vec<Range<u64>>, Diagnostic> {
        let mut extents = Vec::new();
        let mut find = || {
            for (&chunk, &slot) in &self.slots {
                let (first, end) = (self.slot_at(slot), self.slot_at(slot) + self.chunk_bytes);
                let on_drive = |place: u64| chunk * self.chunk_bytes + (place - first);
                let mut place = first;
                while place < end {
                    let data = match seek(&self.file, SeekFrom::Data(place)) {
                        Ok(data) if data < end => data,
                        Ok(_) | Err(Errno::NXIO) => break,
                        Err(error) => return Err(error),
                    };
                    place = seek(&self.file, SeekFrom::Hole(data))?.min(end);
                    extents.push(on_drive(data)..on_drive(place));
                }
            }
            Ok(())
        };
        find().map_err(|error| unusable(&self.name, &error.into()))?;
        Ok(extents)
    }

    pub fn has_been_written(&self) -> bool {
        !self.slots.is_empty()
    }

    /// The file to sync for a flush. A temporary store has none, as it never outlasts the server.
    pub fn durable_file(&self) -> Option<&File> {
        self.is_kept.then_some(&self.file)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.durable_file().map_or(Ok(()), File::sync_data)
    }

    /// Notes a failure for the user, and returns the client's error.
    pub fn failed(&mut self, error: io::Error) -> NbdError {
        NbdError::from(&*self.failure.insert(error))
    }

    /// A warning, if there has been a failure since the last call.
    pub fn take_failure(&mut self) -> Option<Diagnostic> {
        let (error, name) = (self.failure.take()?, &self.name);
        Some(match NbdError::from(&error) {
            NbdError::NoSpace => {
                let problem = format!("{name} has no room, so writes fail with ENOSPC");
                Diagnostic::new("store-full", problem)
                    .suggest("make room, or put {} on another disk", [Setting::named("store")])
            }
            _ => Diagnostic::new("store-failed", format!("{name} failed a request: {error}"))
                .remedy("check the disk that holds it"),
        })
    }
}

fn foreign(name: &str) -> Diagnostic {
    Diagnostic::new(
        "not-a-store",
        format!("{name} was not made by Flashlane, and is left as it is"),
    )
    .remedy("name a file that does not exist yet")
}

fn other_size(name: &str, stored_bytes: u64, drive_bytes: u64) -> Diagnostic {
    let size = |bytes: u64| format!("{} ({bytes} bytes)", rough_bytes(bytes as f64));
    let (stored, drive) = (size(stored_bytes), size(drive_bytes));
    let problem = format!("{name} holds a drive of {stored}, and this drive has {drive}");
    Diagnostic::new("store-of-other-size", problem)
        .remedy("serve a drive of that size, or use another file")
}

fn unusable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::new("unusable-store", format!("cannot use {name}: {}", error.kind())).suggest(
        "give {} a file that you may write to, on a file system with room and sparse files",
        [Setting::named("store")],
    )
}

#[cfg(test)]
mod tests;
