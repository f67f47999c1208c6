//! The server's loop: wait, take requests, step the drive, send replies.

use std::num::NonZeroU64;
use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use flashlane_base::{Diagnostic, Error, Setting};
use flashlane_host::Status as Ending;
use flashlane_sim::{Observer, Outcome, Phase, Progress};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use slab::Slab;

use crate::connection::{Connection, Exchange};
use crate::control::{Control, Status};
use crate::drive::Drive;
use crate::exports::Exports;
use crate::lateness::{Emulation, Lateness};
use crate::protocol::{Command, Kind, NbdError};
use crate::socket::Socket;
use crate::store::Store;
use crate::syncer::Syncer;

/// Any more are closed at once.
const MAX_CONNECTIONS: usize = 256;
/// How often the server reports its status, and looks whether it should stop.
const TICK: Duration = Duration::from_millis(20);
/// After a stop, the requests in the drive get so long to complete. Those left then fail, and their
/// clients get as long again to read that.
const GRACE: Duration = Duration::from_millis(500);

/// A request that waits for the drive or for a sync.
struct Job {
    connection: usize,
    exchange: Exchange,
    waits: u32,
}

/// What has news after a wait.
#[derive(Clone, Copy)]
enum Source {
    Socket,
    Syncer,
    Connection(usize),
}

pub struct Server<'a> {
    socket: Socket,
    exports: Exports,
    store: Store,
    syncer: Option<Syncer>,
    drive: Drive,
    control: &'a Control,
    /// A connection stays until its last job has ended, even if its client has gone.
    connections: Slab<Connection>,
    jobs: Slab<Job>,
    /// False until the next tick after a client could not be taken, as for lack of descriptors.
    accepts: bool,
    /// The error that every new request gets, once the drive has worn out or the server is stopping.
    refusal: Option<NbdError>,
    lateness: Lateness,
    status: Status,
}

impl<'a> Server<'a> {
    pub fn new(
        socket: Socket,
        exports: Exports,
        store: Store,
        drive: Drive,
        control: &'a Control,
    ) -> Result<Server<'a>, Error> {
        Ok(Server {
            syncer: store.durable_file().map(Syncer::start).transpose().map_err(refused)?,
            status: Status { capacity_bytes: exports.size_bytes, ..Status::default() },
            socket,
            exports,
            store,
            drive,
            control,
            connections: Slab::new(),
            jobs: Slab::new(),
            accepts: true,
            refusal: None,
            lateness: Lateness::default(),
        })
    }

    pub fn run(mut self, observer: &mut dyn Observer) -> Result<(Outcome, Emulation), Error> {
        // By default, Linux lets this thread's sleeps run 50 us over.
        let _ = rustix::thread::set_current_timer_slack(Some(NonZeroU64::MIN));
        while !self.control.is_stopped() {
            self.tick(observer)?;
            let started = Instant::now();
            while started.elapsed() < TICK {
                self.turn(observer)?;
            }
        }
        self.refusal = Some(NbdError::Shutdown);
        for _ in 0..2 {
            let started = Instant::now();
            while started.elapsed() < GRACE
                && self.connections.iter().any(|(_, it)| !it.is_at_rest())
            {
                self.turn(observer)?;
            }
            self.fail_drives_jobs(NbdError::Shutdown);
        }
        self.connections.clear();
        if let Err(error) = self.store.sync() {
            self.store.failed(error);
        }
        self.tick(observer)?;
        // A file system may take many seconds to free a temporary store, and the result need not wait.
        let _ = thread::Builder::new().spawn(move || drop(self.store));
        let (clock, syncs_store) = (self.drive.clock, self.syncer.is_some());
        let mut outcome = self.drive.finish(observer)?;
        outcome.warnings.extend(self.lateness.warning(clock, syncs_store));
        Ok((outcome, self.lateness.figures(clock)))
    }

    fn tick(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        self.accepts = true;
        self.store.take_failure().into_iter().for_each(|it| self.control.warn(it));
        let (connections, late_share) = (self.connections.len(), self.lateness.late_share());
        self.control.publish(Status { connections, late_share, ..self.status });
        let progress =
            Progress { phase: Phase::Simulating, done: self.status.requests, total: None };
        observer.progress(&progress).then_some(()).ok_or(Error::Interrupted)
    }

    fn turn(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        for source in self.wait()? {
            match source {
                Source::Socket => self.accept(),
                Source::Syncer => self.end_syncs(),
                Source::Connection(id) => self.connections[id].receive(),
            }
        }
        // All that has been received came by now, and the store's work hides within its latency.
        let seen_ns = self.drive.now_ns();
        for id in 0..self.connections.capacity() {
            while let Some(connection) = self.connections.get_mut(id)
                && let Some(it) =
                    connection.next_request(&self.exports, &mut self.store, self.refusal)
            {
                self.start(id, it, seen_ns);
            }
        }
        self.step_drive(observer)?;
        let Server { connections, store, lateness, drive, .. } = self;
        connections.retain(|_, connection| {
            connection.send(store, |exchange| lateness.count(exchange, drive.now_ns()));
            !connection.is_finished()
        });
        Ok(())
    }

    /// Sleeps until there is something to do, or for a tick.
    fn wait(&self) -> Result<Vec<Source>, Error> {
        let socket = self.accepts.then(|| (Source::Socket, self.socket.as_fd(), PollFlags::IN));
        let syncer = self.syncer.as_ref().map(|it| (Source::Syncer, it.as_fd(), PollFlags::IN));
        let clients = self.connections.iter();
        let clients = clients.map(|(id, it)| (Source::Connection(id), it.as_fd(), it.interest()));
        // A socket whose client has gone is always ready, whatever is asked of it.
        let (mut sources, mut polled): (Vec<_>, Vec<_>) = (socket.into_iter().chain(syncer))
            .chain(clients.filter(|it| !it.2.is_empty()))
            .map(|(source, fd, interest)| (source, PollFd::from_borrowed_fd(fd, interest)))
            .unzip();
        let timeout = match self.connections.iter().any(|(_, it)| it.has_backlog()) {
            true => Duration::ZERO,
            false => self.drive.patience().map_or(TICK, |it| it.min(TICK)),
        };
        match poll(&mut polled, Timespec::try_from(timeout).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(refused(error.into())),
        }
        let mut events = polled.iter().map(|it| it.revents() - PollFlags::OUT);
        sources.retain(|_| events.next().is_some_and(|it| !it.is_empty()));
        Ok(sources)
    }

    fn accept(&mut self) {
        match self.socket.accept() {
            None => self.accepts = false,
            Some(client) if self.connections.len() < MAX_CONNECTIONS => {
                self.connections.insert(Connection::new(client));
            }
            Some(_) => {
                let problem =
                    format!("a client was turned away, as {MAX_CONNECTIONS} are connected");
                let warning = Diagnostic::new("too-many-connections", problem);
                self.control
                    .warn(warning.remedy("use fewer, with more requests in flight on each"));
            }
        }
    }

    /// Makes a request's change to the store, and hands it to the drive. One with an error is answered.
    fn start(&mut self, connection: usize, mut exchange: Exchange, seen_ns: Option<u64>) {
        let command = exchange.command;
        exchange.error = exchange.error.or_else(|| self.clear_range(&command).err());
        if exchange.error.is_some() {
            return self.connections[connection].answer(exchange);
        }
        let (job, hint) = (self.jobs.vacant_key(), self.connections[connection].hint);
        let mut waits = self.drive.submit(&command, hint, seen_ns, job);
        if let Some(syncer) = self.syncer.as_ref().filter(|_| command.needs_sync()) {
            syncer.request(job);
            waits += 1;
        }
        self.jobs.insert(Job { connection, exchange, waits });
        self.status.requests += 1;
        match command.kind {
            Kind::Read => self.status.read_bytes += u64::from(command.length),
            Kind::Write => self.status.write_bytes += u64::from(command.length),
            _ => {}
        }
    }

    /// The store's part of a trim or a write of zeroes.
    fn clear_range(&mut self, command: &Command) -> Result<(), NbdError> {
        let mut clear = || {
            if matches!(command.kind, Kind::Trim | Kind::WriteZeroes) {
                self.store.discard(command.bytes())?;
            }
            if command.forbids_hole() { self.store.reserve(command.bytes()) } else { Ok(()) }
        };
        clear().map_err(|error| self.store.failed(error))
    }

    fn step_drive(&mut self, observer: &mut dyn Observer) -> Result<(), Error> {
        let Server { drive, jobs, connections, control, .. } = self;
        drive.step(observer, |job, completion| {
            let exchange = &mut jobs[job].exchange;
            exchange.arrival_ns = completion.arrival_ns;
            exchange.due_ns = exchange.due_ns.max(completion.arrival_ns + completion.latency_ns);
            let mut error = None;
            if let Ending::Rejected(why) = completion.status {
                control.warn(*why);
                error = Some(NbdError::Io);
            }
            end_wait(jobs, connections, job, error);
        })?;
        if self.drive.is_worn_out() && self.refusal.is_none() {
            self.refusal = Some(NbdError::Io);
            self.fail_drives_jobs(NbdError::Io);
            let problem = "the drive has worn out, and fails every request with EIO";
            let warning = Diagnostic::new("failing-requests", problem);
            self.control.warn(warning.suggest("raise {}", [Setting::named("wear.erase_limit")]));
        }
        Ok(())
    }

    fn fail_drives_jobs(&mut self, error: NbdError) {
        for job in self.drive.abandon() {
            end_wait(&mut self.jobs, &mut self.connections, job, Some(error));
        }
    }

    fn end_syncs(&mut self) {
        for (jobs, ended) in self.syncer.iter_mut().flat_map(Syncer::take_synced) {
            let error = ended.err().map(|error| self.store.failed(error.into()));
            for job in jobs {
                end_wait(&mut self.jobs, &mut self.connections, job, error);
            }
        }
    }
}

/// Counts off one of the things that a job waits for. After the last, its reply may be sent.
fn end_wait(
    jobs: &mut Slab<Job>,
    connections: &mut Slab<Connection>,
    id: usize,
    error: Option<NbdError>,
) {
    let job = &mut jobs[id];
    job.exchange.error = job.exchange.error.or(error);
    job.waits -= 1;
    if job.waits == 0 {
        let Job { connection, exchange, .. } = jobs.remove(id);
        connections[connection].answer(exchange);
    }
}

fn refused(error: std::io::Error) -> Error {
    let problem = format!("the system refused the server what it needs: {error}");
    Error::failed(Diagnostic::new("server-failed", problem))
}
