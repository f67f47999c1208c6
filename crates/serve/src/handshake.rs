//! NBD's fixed newstyle handshake, in which a client chooses an export.

use crate::exports::Exports;
use crate::protocol::{Fields, MAX_PAYLOAD_BYTES, TRANSMISSION_FLAGS};
use crate::wire::Wire;

const SERVER_MAGIC: &[u8] = b"NBDMAGIC";
const OPTION_MAGIC: &[u8] = b"IHAVEOPT";
const OPTION_HEADER_BYTES: usize = 16;
const REPLY_MAGIC: u64 = 0x0003_e889_0455_65a9;
/// More than the longest valid option that the server knows.
const MAX_OPTION_BYTES: u32 = 1 << 18;

const FLAG_FIXED_NEWSTYLE: u16 = 1 << 0;
const FLAG_NO_ZEROES: u16 = 1 << 1;
const HANDSHAKE_FLAGS: u16 = FLAG_FIXED_NEWSTYLE | FLAG_NO_ZEROES;

const OPT_EXPORT_NAME: u32 = 1;
const OPT_ABORT: u32 = 2;
const OPT_LIST: u32 = 3;
const OPT_INFO: u32 = 6;
const OPT_GO: u32 = 7;

const REP_ACK: u32 = 1;
const REP_SERVER: u32 = 2;
const REP_INFO: u32 = 3;
const REP_ERR_UNSUP: u32 = 1 << 31 | 1;
const REP_ERR_INVALID: u32 = 1 << 31 | 3;
const REP_ERR_UNKNOWN: u32 = 1 << 31 | 6;
const REP_ERR_SHUTDOWN: u32 = 1 << 31 | 7;
const REP_ERR_TOO_BIG: u32 = 1 << 31 | 9;

const INFO_EXPORT: u16 = 0;
const INFO_BLOCK_SIZE: u16 = 3;

/// Where a message leaves the handshake.
pub enum Next {
    Option,
    Transmission { hint: u8 },
    Close,
}

pub struct Handshake {
    /// `None` until the client has sent them.
    client_flags: Option<u32>,
}

impl Handshake {
    pub fn begin(wire: &mut Wire) -> Handshake {
        wire.put(&[SERVER_MAGIC, OPTION_MAGIC, &HANDSHAKE_FLAGS.to_be_bytes()].concat());
        Handshake { client_flags: None }
    }

    /// Answers the client's next message. `None` if that has not yet arrived whole.
    pub fn step(&mut self, wire: &mut Wire, exports: &Exports, is_closing: bool) -> Option<Next> {
        let mut fields = Fields(wire.received());
        let Some(client_flags) = self.client_flags else {
            let flags = *self.client_flags.insert(fields.u32()?);
            wire.consume(4);
            let are_known = flags & !u32::from(HANDSHAKE_FLAGS) == 0;
            return Some(if are_known { Next::Option } else { Next::Close });
        };
        if fields.bytes(OPTION_MAGIC.len())? != OPTION_MAGIC {
            return Some(Next::Close);
        }
        let (option, length) = (fields.u32()?, fields.u32()?);
        let data = match length {
            ..=MAX_OPTION_BYTES => Some(fields.bytes(length as usize)?),
            _ => None,
        };
        let mut answer = Answer { option, bytes: Vec::new() };
        let next = match (option, data) {
            (OPT_ABORT, _) => {
                answer.add(REP_ACK, &[]);
                Next::Close
            }
            // This option cannot fail with a reply.
            (OPT_EXPORT_NAME, name) => match name.map(|it| exports.hint_of(it)) {
                Some(Ok(hint)) if !is_closing => {
                    let padding =
                        if client_flags & u32::from(FLAG_NO_ZEROES) == 0 { 124 } else { 0 };
                    answer.bytes = [size_and_flags(exports), vec![0; padding]].concat();
                    Next::Transmission { hint }
                }
                _ => Next::Close,
            },
            _ if is_closing => answer.refuse(REP_ERR_SHUTDOWN, "the server is ending"),
            (OPT_LIST, Some([])) => answer.list(exports),
            (OPT_LIST, _) => answer.refuse(REP_ERR_INVALID, "this option takes no data"),
            (OPT_INFO | OPT_GO, Some(data)) => answer.describe(data, exports),
            (OPT_INFO | OPT_GO, None) => answer.refuse(REP_ERR_TOO_BIG, "the option is too long"),
            _ => answer.refuse(REP_ERR_UNSUP, "the server does not have this option"),
        };
        wire.consume(OPTION_HEADER_BYTES as u64 + u64::from(length));
        wire.put(&answer.bytes);
        Some(next)
    }
}

/// The replies to one option.
struct Answer {
    option: u32,
    bytes: Vec<u8>,
}

impl Answer {
    fn add(&mut self, kind: u32, parts: &[&[u8]]) {
        let data = parts.concat();
        self.bytes.extend(REPLY_MAGIC.to_be_bytes());
        self.bytes.extend([self.option, kind, data.len() as u32].map(u32::to_be_bytes).concat());
        self.bytes.extend(data);
    }

    fn refuse(&mut self, error: u32, why: &str) -> Next {
        self.add(error, &[why.as_bytes()]);
        Next::Option
    }

    fn list(&mut self, exports: &Exports) -> Next {
        for name in exports.names() {
            self.add(REP_SERVER, &[&(name.len() as u32).to_be_bytes(), name.as_bytes()]);
        }
        self.add(REP_ACK, &[]);
        Next::Option
    }

    /// A client ignores what it did not ask for, so each gets the same information.
    fn describe(&mut self, data: &[u8], exports: &Exports) -> Next {
        let hint = match export_name(data).map(|name| exports.hint_of(name)) {
            None => return self.refuse(REP_ERR_INVALID, "the option's lengths do not add up"),
            Some(Err(why)) => return self.refuse(REP_ERR_UNKNOWN, &why),
            Some(Ok(hint)) => hint,
        };
        self.add(REP_INFO, &[&INFO_EXPORT.to_be_bytes(), &size_and_flags(exports)]);
        let sizes = [1, exports.preferred_bytes, MAX_PAYLOAD_BYTES].map(u32::to_be_bytes);
        self.add(REP_INFO, &[&INFO_BLOCK_SIZE.to_be_bytes(), &sizes.concat()]);
        self.add(REP_ACK, &[]);
        if self.option == OPT_GO { Next::Transmission { hint } } else { Next::Option }
    }
}

/// The name in an `OPT_INFO` or an `OPT_GO`, if the option is well formed.
fn export_name(data: &[u8]) -> Option<&[u8]> {
    let mut fields = Fields(data);
    let name_bytes = fields.u32()?;
    let name = fields.bytes(name_bytes as usize)?;
    let requests = fields.u16()?;
    (fields.0.len() == 2 * usize::from(requests)).then_some(name)
}

fn size_and_flags(exports: &Exports) -> Vec<u8> {
    [&exports.size_bytes.to_be_bytes()[..], &TRANSMISSION_FLAGS.to_be_bytes()].concat()
}
