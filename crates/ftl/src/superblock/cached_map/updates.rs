//! What a map policy hears of the true map: the initial state, and then each program unit.

use std::ops::Range;

use flashlane_base::{Lpn, Ppn};
use flashlane_flash::{Flash, MapKey};
use flashlane_policy::map::Mappings;

use super::on_flash::MapOnFlash;
use crate::superblock::map::UnitMap;
use crate::superblock::space::{Space, State};
use crate::superblock::state::SuperblockFtl;

/// The initial state is told in batches of about so many units, which bounds their memory.
const LOAD_UNITS: usize = 1 << 20;

impl SuperblockFtl {
    /// Puts the initial state's map on flash, once.
    pub(in crate::superblock) fn start_map(&mut self, flash: &mut Flash) {
        let map = match &mut self.cached_map {
            Some(MapOnFlash::Table(map)) => return map.start(&mut self.region, flash),
            Some(MapOnFlash::Policy(map)) if !map.is_active => map,
            _ => return,
        };
        map.is_active = true;
        map.log.prefill(&Vec::from_iter(0..map.sizes.pages as u32), &self.region, flash);
        if !map.policy.learns_addresses() {
            return;
        }
        let (space, mut batch) = (&self.region.space, Mappings::default());
        let program_unit = u64::from(space.shape.program_unit);
        let holds_data = |state| !matches!(state, State::Erased | State::Retired | State::Map);
        for (number, it) in (0..).zip(&space.superblocks).filter(|it| holds_data(it.1.state)) {
            for first in (0..it.taken_units).step_by(program_unit as usize) {
                add_valid(&mut batch, number, first..first + program_unit, space, &self.map);
                if batch.lpns.len() >= LOAD_UNITS {
                    map.policy.on_load(&batch);
                    batch.clear();
                }
            }
        }
        if !batch.lpns.is_empty() {
            map.policy.on_load(&batch);
        }
    }

    /// The program unit that starts at this PPN has been programmed.
    #[inline(never)]
    pub(in crate::superblock) fn note_program_in_map(&mut self, first: Ppn, flash: &mut Flash) {
        let Some(MapOnFlash::Policy(map)) = &mut self.cached_map else { return };
        if map.is_active {
            let space = &self.region.space;
            let (number, offset) = space.shape.split(first);
            let units = space.shape.program_unit_in(space.superblocks[number as usize].mode);
            map.mappings.clear();
            add_valid(
                &mut map.mappings,
                number,
                offset..offset + u64::from(units),
                space,
                &self.map,
            );
            if !map.mappings.lpns.is_empty() {
                map.update();
                map.write_back(&mut self.region, flash);
            }
        }
    }
}

/// Adds the valid units at the offsets of one program unit.
fn add_valid(to: &mut Mappings, number: u32, offsets: Range<u64>, space: &Space, map: &UnitMap) {
    let is_initial = offsets.start < space.superblocks[number as usize].initial_units;
    for offset in offsets {
        let ppn = space.shape.ppn(number, offset);
        let lpn: Option<Lpn> = match is_initial {
            true => {
                map.initial_unit_at(number, offset).filter(|_| map.get(MapKey(ppn.0)) == Some(ppn))
            }
            false => map.valid_owner(map.owner_cell(ppn), ppn).map(|(key, _)| map.lpn_of(key)),
        };
        if let Some(lpn) = lpn {
            to.push(lpn, u64::from(number) * space.shape.units + offset);
        }
    }
}
