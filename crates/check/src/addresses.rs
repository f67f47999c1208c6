//! The flash's rules about addresses: the order of programs, cell modes, bad blocks, multi-plane and copyback.

use flashlane_base::{Fault, Pba, Ppa};
use flashlane_flash::{CommandKind, Issued, Part, Probe, Transaction};
use flashlane_nand::{Array, CellMode, CommandSet, Geometry, Operation, Use};

/// An error gives the page and the rule that it breaks.
type Verdict = Result<(), (Ppa, &'static str)>;

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The lowest page that may still be programmed.
    next_page: u32,
    /// That of its first program since the last erase.
    mode: Option<CellMode>,
    erases: u32,
    is_bad: bool,
}

#[derive(Clone)]
pub struct AddressRules {
    geometry: Geometry,
    commands: CommandSet,
    erase_limit: Option<u32>,
    /// The state of each block, by [`Geometry::block_index`].
    blocks: Vec<BlockState>,
}

fn require(holds: bool, at: Ppa, objection: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err((at, objection)) }
}

fn fault((at, objection): (Ppa, &str)) -> Fault {
    Fault::new(
        "flash-rule-broken",
        format!("a command breaks a rule of the flash: {at} {objection}"),
    )
}

impl AddressRules {
    /// The rules for flash that starts erased. A block goes bad at its `erase_limit`th erase.
    pub fn new(array: &Array, commands: CommandSet, erase_limit: Option<u32>) -> AddressRules {
        let geometry = *array.geometry();
        let mut blocks = vec![BlockState::default(); geometry.blocks() as usize];
        array.bad_blocks().for_each(|index| blocks[index].is_bad = true);
        AddressRules { geometry, commands, erase_limit, blocks }
    }

    fn usable_block(&mut self, at: Ppa) -> Result<&mut BlockState, (Ppa, &'static str)> {
        let geometry = &self.geometry;
        let exists = at.plane.0 < geometry.planes()
            && at.block < geometry.blocks_per_plane
            && geometry.without_mode(at).page < geometry.pages_per_block;
        require(exists, at, "is outside the drive")?;
        let block =
            &mut self.blocks[geometry.block_index(Pba { plane: at.plane, block: at.block })];
        require(!block.is_bad, at, "is in a bad block")?;
        Ok(block)
    }

    /// The block of a page that is read or programmed.
    fn block_in_mode(&mut self, at: Ppa) -> Result<&mut BlockState, (Ppa, &'static str)> {
        let mode = self.geometry.cell_mode(at);
        let block = self.usable_block(at)?;
        require(block.mode.is_none_or(|it| it == mode), at, "is in a block of another cell mode")?;
        Ok(block)
    }

    fn program(&mut self, at: Ppa, pages: u32) -> Verdict {
        let (page, mode) = (self.geometry.without_mode(at).page, self.geometry.cell_mode(at));
        require(page + pages <= self.geometry.pages_per_block, at, "is outside the drive")?;
        let block = self.block_in_mode(at)?;
        block.mode = Some(mode);
        let next_page = std::mem::replace(&mut block.next_page, page + pages);
        require(page >= next_page, at, "is programmed out of order, or again without an erase")
    }

    fn apply(
        &mut self,
        &Transaction { operation, at, from, .. }: &Transaction,
        wears: bool,
    ) -> Verdict {
        let (wordline, erase_limit) = (self.geometry.pages_per_wordline, self.erase_limit);
        let is_dense = self.geometry.cell_mode(at) == CellMode::Dense;
        let fits_mode = is_dense
            || at.page.is_multiple_of(wordline)
                && matches!(operation, Operation::Read | Operation::OneShot);
        require(fits_mode, at, "is outside the drive's pages in SLC mode")?;
        match operation {
            Operation::Read => self.block_in_mode(at).map(drop),
            Operation::Program => self.program(at, 1),
            Operation::OneShot => {
                require(at.page.is_multiple_of(wordline), at, "does not start a wordline")?;
                self.program(at, wordline)
            }
            Operation::Copyback => {
                require(
                    self.commands.copyback != Use::Off,
                    at,
                    "has a command that is switched off",
                )?;
                let fits = from.plane == at.plane && from.page % 2 == at.page % 2;
                require(
                    fits,
                    at,
                    "has a copyback from another plane, or between odd and even pages",
                )?;
                self.usable_block(from)?;
                self.program(at, 1)
            }
            Operation::Erase => {
                let block = self.usable_block(at)?;
                let erases = block.erases + u32::from(wears);
                *block = BlockState {
                    erases,
                    is_bad: Some(erases) == erase_limit,
                    ..BlockState::default()
                };
                Ok(())
            }
        }
    }

    /// The pages of one command lie on distinct planes of its die, and in one row.
    fn judge_together(
        &self,
        command: Issued,
        operation: Operation,
        pages: impl Iterator<Item = Ppa> + Clone,
    ) -> Verdict {
        let (commands, planes) = (&self.commands, self.geometry.planes_per_die);
        let is_allowed = match operation {
            Operation::Read => commands.multiplane_read,
            Operation::Program | Operation::Copyback => commands.multiplane_write != Use::Off,
            Operation::Erase => commands.multiplane_erase,
            Operation::OneShot => true,
        };
        // Flash with one-shot programs takes another block where a bad one was replaced.
        let needs_same_block = commands.multiplane_same_block && operation != Operation::OneShot;
        for (index, at) in pages.clone().enumerate() {
            require(index == 0 || is_allowed, at, "has a command that is switched off")?;
            let fits = |other: Ppa| {
                other.plane != at.plane
                    && other.page == at.page
                    && (other.block == at.block || !needs_same_block)
            };
            let fits_all =
                at.plane.0 / planes == command.die.0 && pages.clone().take(index).all(fits);
            require(fits_all, at, "does not fit the multi-plane rule")?;
        }
        Ok(())
    }

    fn judge(&mut self, command: Issued, parts: &[Part]) -> Verdict {
        let CommandKind::Start(operation) = command.kind else { return Ok(()) };
        self.judge_together(command, operation, parts.iter().map(|part| part.transaction.at))?;
        if operation == Operation::Copyback {
            self.judge_together(
                command,
                operation,
                parts.iter().map(|part| part.transaction.from),
            )?;
        }
        parts.iter().try_for_each(|part| self.apply(&part.transaction, true))
    }
}

impl Probe for AddressRules {
    fn command(&mut self, command: Issued, parts: &[Part]) -> Result<(), Fault> {
        self.judge(command, parts).map_err(fault)
    }

    fn functional(&mut self, transaction: &Transaction, wears: bool) -> Result<(), Fault> {
        self.apply(transaction, wears).map_err(fault)
    }

    fn block_filled(&mut self, last_page: Ppa) -> Result<(), Fault> {
        self.program(last_page, 1).map_err(fault)
    }
}
