//! The listening socket. Its name appears only once it listens, and only its owner can ever open it.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use flashlane_base::Diagnostic;
use rustix::fs::{Mode, fchmod};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);
const BACKLOG: i32 = 128;
/// What fits a socket's address, with the zero that most clients put after it.
const MAX_PATH_BYTES: usize = 107;

pub struct Socket {
    listener: OwnedFd,
    path: PathBuf,
    inode: u64,
}

impl Socket {
    pub fn create(path: &Path) -> Result<Socket, Diagnostic> {
        make_way(path)?;
        let draft = draft_of(path);
        let listener = bound(&draft).map_err(|error| cannot_create(path, &error))?;
        let publish = || {
            net::listen(&listener, BACKLOG)?;
            let inode = fs::symlink_metadata(&draft)?.ino();
            // Unlike a rename, this cannot replace what has appeared meanwhile.
            fs::hard_link(&draft, path).map(|()| inode)
        };
        let inode = publish().map_err(|error| cannot_create(path, &error));
        let _ = fs::remove_file(&draft);
        Ok(Socket { listener, path: path.into(), inode: inode? })
    }

    /// A client that waits, if there is one and it can be taken.
    pub fn accept(&self) -> Option<OwnedFd> {
        net::accept_with(&self.listener, FLAGS).ok()
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if fs::symlink_metadata(&self.path).is_ok_and(|it| it.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Removes a socket that a killed server has left at this path, and refuses anything else there.
pub fn make_way(path: &Path) -> Result<(), Diagnostic> {
    let refuse = |code, why: &str, remedy| {
        let problem = format!("cannot create the socket {}: {why}", path.display());
        Err(Diagnostic::new(code, problem).remedy(remedy))
    };
    if path.as_os_str().len().max(draft_of(path).as_os_str().len()) > MAX_PATH_BYTES {
        let remedy = "use a shorter one, or one from the current folder";
        return refuse("socket-path-too-long", "its path is too long for a socket", remedy);
    }
    let found = match fs::symlink_metadata(path) {
        Ok(found) => found,
        Err(error) => {
            let has_folder = path.file_name().is_some() && path.with_file_name(".").is_dir();
            let is_free = error.kind() == ErrorKind::NotFound && has_folder;
            return if is_free { Ok(()) } else { Err(cannot_create(path, &error)) };
        }
    };
    if !found.file_type().is_socket() {
        return refuse("socket-is-file", "a file or a folder has that name", "use another name");
    }
    let connect = || net::connect(new_socket()?, &SocketAddrUnix::new(path)?);
    match connect() {
        Err(Errno::CONNREFUSED) => fs::remove_file(path).map_err(|it| cannot_create(path, &it)),
        Err(error @ (Errno::ACCESS | Errno::PERM)) => Err(cannot_create(path, &error.into())),
        _ => {
            refuse("socket-in-use", "a server is listening on it", "end that, or use another name")
        }
    }
}

/// The socket's name until it listens.
fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{:x}", std::process::id()))
}

fn new_socket() -> rustix::io::Result<OwnedFd> {
    net::socket_with(AddressFamily::UNIX, SocketType::STREAM, FLAGS, None)
}

fn bound(path: &Path) -> io::Result<OwnedFd> {
    let socket = new_socket()?;
    // Linux creates a socket's file with the mode that the socket has at `bind`.
    fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
    net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    Ok(socket)
}

fn cannot_create(path: &Path, error: &io::Error) -> Diagnostic {
    let problem = format!("cannot create the socket {}: {}", path.display(), error.kind());
    Diagnostic::new("cannot-create-socket", problem)
        .remedy("name a file in a folder that exists, and that you may write to")
}
