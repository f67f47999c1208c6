//! What a ticket stands for.

use flashlane_base::Lpn;
use flashlane_flash::Ticket;

#[derive(Debug, Clone, Copy)]
pub enum Waiter {
    /// One page of a request.
    Task(u32),
    /// A page on its way from the buffer to flash.
    Flush(Lpn),
}

impl Waiter {
    #[inline(always)]
    pub fn ticket(self) -> Ticket {
        Ticket::new(match self {
            Waiter::Task(id) => u64::from(id) << 1,
            Waiter::Flush(lpn) => lpn.0 << 1 | 1,
        })
    }

    #[inline(always)]
    pub fn of(ticket: Ticket) -> Waiter {
        match (ticket.number() >> 1, ticket.number() & 1) {
            (id, 0) => Waiter::Task(id as u32),
            (lpn, _) => Waiter::Flush(Lpn(lpn)),
        }
    }
}
