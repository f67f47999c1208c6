//! The messages of NBD's transmission phase, and the rules that a request must keep.

use std::io;

use rustix::io::Errno;

pub const REQUEST_BYTES: usize = 28;
const REQUEST_MAGIC: u32 = 0x2560_9513;
const SIMPLE_REPLY_MAGIC: u32 = 0x6744_6698;

/// The longest read or write, which is what the specification lets a client assume.
pub const MAX_PAYLOAD_BYTES: u32 = 1 << 25;

const FLAG_FUA: u16 = 1 << 0;
const FLAG_NO_HOLE: u16 = 1 << 1;

/// `HAS_FLAGS`, `SEND_FLUSH`, `SEND_FUA`, `SEND_TRIM`, `SEND_WRITE_ZEROES` and `CAN_MULTI_CONN`.
pub const TRANSMISSION_FLAGS: u16 = 1 << 0 | 1 << 2 | 1 << 3 | 1 << 5 | 1 << 6 | 1 << 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NbdError {
    Io = 5,
    Invalid = 22,
    NoSpace = 28,
    Shutdown = 108,
}

impl From<&io::Error> for NbdError {
    fn from(error: &io::Error) -> NbdError {
        match Errno::from_io_error(error) {
            Some(Errno::NOSPC | Errno::DQUOT | Errno::FBIG) => NbdError::NoSpace,
            _ => NbdError::Io,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    Disconnect,
    Flush,
    Trim,
    WriteZeroes,
    Unknown,
}

/// A client's request, without its payload.
#[derive(Debug, Clone, Copy)]
pub struct Command {
    pub kind: Kind,
    flags: u16,
    pub cookie: u64,
    pub offset: u64,
    pub length: u32,
}

impl Command {
    /// `None` if the bytes lack a request's magic number.
    pub fn decode(bytes: &[u8; REQUEST_BYTES]) -> Option<Command> {
        let mut fields = Fields(bytes);
        fields.u32().filter(|&magic| magic == REQUEST_MAGIC)?;
        let flags = fields.u16()?;
        let kind = match fields.u16()? {
            0 => Kind::Read,
            1 => Kind::Write,
            2 => Kind::Disconnect,
            3 => Kind::Flush,
            4 => Kind::Trim,
            6 => Kind::WriteZeroes,
            _ => Kind::Unknown,
        };
        let (cookie, offset, length) = (fields.u64()?, fields.u64()?, fields.u32()?);
        Some(Command { kind, flags, cookie, offset, length })
    }

    /// The error that the specification gives this request on an export of this size, if any.
    pub fn fault(&self, export_bytes: u64) -> Option<NbdError> {
        let Command { kind, flags, offset, length, .. } = *self;
        let known_flags = FLAG_FUA | if kind == Kind::WriteZeroes { FLAG_NO_HOLE } else { 0 };
        let is_inside = offset.checked_add(length.into()).is_some_and(|end| end <= export_bytes);
        match kind {
            _ if flags & !known_flags != 0 => Some(NbdError::Invalid),
            Kind::Flush if offset == 0 && length == 0 => None,
            Kind::Flush | Kind::Unknown => Some(NbdError::Invalid),
            Kind::Read | Kind::Write if length > MAX_PAYLOAD_BYTES => Some(NbdError::Invalid),
            Kind::Write | Kind::WriteZeroes if !is_inside => Some(NbdError::NoSpace),
            _ => (!is_inside || length == 0).then_some(NbdError::Invalid),
        }
    }

    /// Whether its reply waits until data is durable. A read may carry the flag too, to no effect.
    pub fn needs_sync(&self) -> bool {
        self.kind == Kind::Flush || self.flags & FLAG_FUA != 0 && self.kind != Kind::Read
    }

    /// Whether its zeroes have to take up space.
    pub fn forbids_hole(&self) -> bool {
        self.flags & FLAG_NO_HOLE != 0
    }

    pub fn bytes(&self) -> std::ops::Range<u64> {
        self.offset..self.offset + u64::from(self.length)
    }
}

pub fn simple_reply(cookie: u64, error: Option<NbdError>) -> [u8; 16] {
    let head = u64::from(SIMPLE_REPLY_MAGIC) << 32 | error.map_or(0, |it| it as u64);
    (u128::from(head) << 64 | u128::from(cookie)).to_be_bytes()
}

/// Takes big-endian fields off the front of a message. Each is `None` if the message is too short.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn u16(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(self.bytes(2)?.try_into().ok()?))
    }

    pub fn u32(&mut self) -> Option<u32> {
        Some(u32::from_be_bytes(self.bytes(4)?.try_into().ok()?))
    }

    pub fn u64(&mut self) -> Option<u64> {
        Some(u64::from_be_bytes(self.bytes(8)?.try_into().ok()?))
    }
}
