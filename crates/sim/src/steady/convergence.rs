//! Whether the drive has changed from one window of a replay to the next.

use super::drift::Drift;
use super::window::Window;
use crate::replay::{Replayer, Totals};

const WINDOW_ROUNDS: u64 = 5;
const TOLERANCE: f64 = 0.01;

pub struct Convergence {
    pub drift: Drift,
    /// The rounds and the totals at which the current window began.
    rounds: u64,
    totals: Totals,
    plane_erases: Vec<u64>,
    pub window: Window,
    /// The figures of the last window that ended.
    pub write_amplification: Option<f64>,
    planes_collecting: Option<f64>,
}

impl Convergence {
    /// The first window begins now, after so many rounds.
    pub fn new(replayer: &mut Replayer<'_>, rounds: u64) -> Convergence {
        Convergence {
            drift: Drift::new(replayer),
            rounds,
            totals: replayer.totals(),
            plane_erases: plane_erases(replayer),
            window: Window::of(replayer.simulation.device()),
            write_amplification: None,
            planes_collecting: None,
        }
    }

    /// Leaves what has been played of the present window out of it.
    pub fn begin_window(&mut self, replayer: &mut Replayer<'_>, rounds: u64) {
        (self.rounds, self.totals) = (rounds, replayer.totals());
        self.plane_erases = plane_erases(replayer);
    }

    /// The share by which two windows may differ.
    pub fn tolerance(&self) -> f64 {
        TOLERANCE + self.window.grain
    }

    pub fn pages_left(&self, now: Totals) -> u64 {
        self.window.pages.saturating_sub(now.since(self.totals).written_pages)
    }

    /// Whether the window has had five rounds and all its writes.
    pub fn is_due(&self, rounds: u64, now: Totals) -> bool {
        rounds - self.rounds >= WINDOW_ROUNDS && self.pages_left(now) == 0
    }

    /// Returns whether the window agrees with the one before, and the state has come to rest.
    pub fn end_window(&mut self, replayer: &mut Replayer<'_>, rounds: u64) -> bool {
        let write_amplification = replayer.totals().since(self.totals).write_amplification();
        let erases = plane_erases(replayer).into_iter().zip(&self.plane_erases);
        let planes_collecting = Some(erases.filter(|(now, before)| now > before).count() as f64);
        let agrees = vary_within(self.tolerance(), [self.write_amplification, write_amplification])
            && barely_vary([self.planes_collecting, planes_collecting]);
        (self.write_amplification, self.planes_collecting) =
            (write_amplification, planes_collecting);
        self.drift.look(replayer);
        self.begin_window(replayer, rounds);
        agrees && self.drift.cause().is_none()
    }
}

fn plane_erases(replayer: &Replayer<'_>) -> Vec<u64> {
    let blocks = replayer.simulation.device().geometry.blocks_per_plane as usize;
    let sum = |wear: &[u32]| wear.iter().copied().map(u64::from).sum();
    replayer.simulation.wear().chunks(blocks).map(sum).collect()
}

/// Whether the values agree closely. Zeros do not count, as nothing has settled until GC has begun.
pub fn barely_vary(values: impl IntoIterator<Item = Option<f64>>) -> bool {
    vary_within(TOLERANCE, values)
}

fn vary_within(share: f64, values: impl IntoIterator<Item = Option<f64>>) -> bool {
    let values = values.into_iter().map(|value| value.unwrap_or(0.0));
    let (low, high) =
        values.fold((f64::MAX, 0.0_f64), |(low, high), it| (low.min(it), high.max(it)));
    high - low < share * low
}
