//! The power that operations have booked, from now on.

/// A step function of time, in nanowatts. Each step lasts until the next, and the last is 0.
#[derive(Debug, Clone)]
pub struct PowerLedger {
    budget_nw: u64,
    steps: Vec<(u64, u64)>,
}

/// A stretch of time at one power.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Booking {
    pub start_ns: u64,
    pub length_ns: u64,
    pub power_nw: u64,
}

impl PowerLedger {
    pub fn new(budget_nw: u64) -> PowerLedger {
        PowerLedger { budget_nw, steps: vec![(0, 0)] }
    }

    pub fn budget_nw(&self) -> u64 {
        self.budget_nw
    }

    /// Books the first stretch, from the wanted one on, that keeps the sum within the budget. More
    /// power than the whole budget is booked as the whole budget, for as long as its energy takes.
    pub fn book(&mut self, wanted: Booking, now_ns: u64) -> Booking {
        let past = self.steps.iter().skip(1).take_while(|step| step.0 <= now_ns).count();
        self.steps.drain(..past);
        let mut booking = wanted;
        if wanted.power_nw > self.budget_nw {
            let energy = u128::from(wanted.power_nw) * u128::from(wanted.length_ns);
            booking.length_ns = energy.div_ceil(self.budget_nw.into()) as u64;
            booking.power_nw = self.budget_nw;
        }
        for pair in self.steps.windows(2) {
            let [(from_ns, level_nw), (until_ns, _)] = [pair[0], pair[1]];
            if from_ns >= booking.start_ns + booking.length_ns {
                break;
            } else if level_nw + booking.power_nw > self.budget_nw {
                booking.start_ns = booking.start_ns.max(until_ns);
            }
        }
        self.steps_of(booking).for_each(|level_nw| *level_nw += booking.power_nw);
        booking
    }

    /// Gives back what a booking has left at a time that is not past, and returns that.
    pub fn cancel_from(&mut self, booking: Booking, time_ns: u64) -> Booking {
        let length_ns = (booking.start_ns + booking.length_ns).saturating_sub(time_ns);
        let rest = Booking { start_ns: time_ns, length_ns, ..booking };
        self.steps_of(rest).for_each(|level_nw| *level_nw -= rest.power_nw);
        rest
    }

    /// The levels during a booking, once steps begin at both its ends.
    fn steps_of(&mut self, booking: Booking) -> impl Iterator<Item = &mut u64> {
        let first = self.split_at(booking.start_ns);
        let end = self.split_at(booking.start_ns + booking.length_ns);
        self.steps[first..end].iter_mut().map(|step| &mut step.1)
    }

    fn split_at(&mut self, time_ns: u64) -> usize {
        let index = self.steps.partition_point(|step| step.0 < time_ns);
        if index > 0 && self.steps.get(index).is_none_or(|step| step.0 > time_ns) {
            self.steps.insert(index, (time_ns, self.steps[index - 1].1));
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book(ledger: &mut PowerLedger, start_ns: u64, length_ns: u64, power_nw: u64) -> Booking {
        ledger.book(Booking { start_ns, length_ns, power_nw }, 0)
    }

    #[test]
    fn a_booking_takes_the_first_gap_that_it_fits() {
        let ledger = &mut PowerLedger::new(10);
        assert_eq!(book(ledger, 0, 100, 6).start_ns, 0);
        assert_eq!(book(ledger, 150, 100, 6).start_ns, 150);
        assert_eq!(book(ledger, 10, 60, 6).start_ns, 250);
        assert_eq!(book(ledger, 10, 50, 6).start_ns, 100);
        assert_eq!(book(ledger, 10, 500, 4).start_ns, 10);
        assert_eq!(book(ledger, 10, 1, 1).start_ns, 310);
    }

    #[test]
    fn more_than_the_budget_takes_longer_and_a_cancelled_rest_is_free() {
        let ledger = &mut PowerLedger::new(10);
        let long = book(ledger, 0, 100, 25);
        assert_eq!(long, Booking { start_ns: 0, length_ns: 250, power_nw: 10 });
        assert_eq!(ledger.cancel_from(long, 40).length_ns, 210);
        assert_eq!(book(ledger, 0, 5, 1).start_ns, 40);
    }
}
