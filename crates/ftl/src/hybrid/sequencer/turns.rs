//! Keeps the transactions on each block in order, as a queue of locks would.
//!
//! Any number of operations hold a block's current turn. One that needs all of them to have ended,
//! such as an erase, starts the next turn.

use std::ops::{Index, IndexMut};

use flashlane_base::store::Slab;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Turn {
    block: u32,
    holders: u32,
    /// The operation or job that started the next turn, and waits for this one.
    successor: Option<u32>,
    /// For the caller: the newest of the holders that it keeps in a chain.
    pub last: Option<u32>,
}

/// The turns of the blocks that have transactions outstanding.
#[derive(Clone, Default)]
pub struct Turns {
    current: FxHashMap<u32, u32>,
    turns: Slab<Turn>,
}

impl Turns {
    #[inline]
    pub fn current(&self, block: u32) -> Option<&Turn> {
        self.current.get(&block).map(|&turn| &self.turns[turn])
    }

    #[inline]
    pub fn hold(&mut self, block: u32) -> u32 {
        let new = || self.turns.insert(Turn { block, holders: 0, successor: None, last: None });
        let turn = *self.current.entry(block).or_insert_with(new);
        self.hold_again(turn)
    }

    /// Joins a turn that is still held, current or not.
    #[inline]
    pub fn hold_again(&mut self, turn: u32) -> u32 {
        self.turns[turn].holders += 1;
        turn
    }

    /// Starts a turn that `successor` holds; returns it, and the one that it has to wait for.
    pub fn start_next(&mut self, block: u32, successor: u32) -> (u32, Option<&Turn>) {
        let last = Some(successor);
        let turn = self.turns.insert(Turn { block, holders: 1, successor: None, last });
        let Some(earlier) = self.current.insert(block, turn) else { return (turn, None) };
        self.turns[earlier].successor = Some(successor);
        (turn, Some(&self.turns[earlier]))
    }

    /// Returns what waited for the turn, if this was its last holder.
    #[inline]
    pub fn release(&mut self, number: u32) -> Option<u32> {
        let turn = &mut self.turns[number];
        turn.holders -= 1;
        if turn.holders > 0 {
            return None;
        }
        let successor = turn.successor;
        if successor.is_none() {
            self.current.remove(&turn.block);
        }
        self.turns.release(number);
        successor
    }
}

impl Index<u32> for Turns {
    type Output = Turn;

    #[inline]
    fn index(&self, turn: u32) -> &Turn {
        &self.turns[turn]
    }
}

impl IndexMut<u32> for Turns {
    #[inline]
    fn index_mut(&mut self, turn: u32) -> &mut Turn {
        &mut self.turns[turn]
    }
}
