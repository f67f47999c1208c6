//! The size of a superblock, and where each of its units lies.

use flashlane_base::store::SmallTable;
use flashlane_base::units::format_bytes;
use flashlane_base::{Diagnostic, Pba, PlaneId, Ppa, Ppn, Setting, divisors};
use flashlane_nand::{Array, CellMode, Geometry};
use strength_reduce::StrengthReducedU32;

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub geometry: Geometry,
    pub units_per_page: u32,
    /// The units in a program unit.
    pub program_unit: u32,
    /// The dies of a superblock, and how many of them hold data in each round.
    pub dies: u32,
    pub data_dies: u32,
    /// The sets of dies that superblocks are made of. Superblock s is row s / groups of group s % groups.
    pub groups: u32,
    pub rows: u32,
    /// The units of data in a superblock.
    pub units: u64,
    /// The low bits of a PPN, which are its offset in its superblock.
    pub offset_bits: u32,
    pub unit_sectors: u16,
}

impl Shape {
    /// For values that [`check_shape`] has passed. Every plane has its share of the bad blocks, give
    /// or take one, and the plane with the most decides the rows.
    pub fn new(geometry: Geometry, unit_bytes: u32, dies: u32, parity: bool) -> Shape {
        let units_per_page = geometry.page_bytes / unit_bytes;
        let (data_dies, bad) =
            (dies - u32::from(parity), geometry.bad_blocks().div_ceil(geometry.planes().into()));
        let die_units = u64::from(geometry.planes_per_die * geometry.pages_per_block)
            * u64::from(units_per_page);
        Shape {
            geometry,
            units_per_page,
            program_unit: geometry.planes_per_die * geometry.pages_per_wordline * units_per_page,
            dies,
            data_dies,
            groups: geometry.dies() / dies,
            rows: geometry.blocks_per_plane - bad as u32,
            units: die_units * u64::from(data_dies),
            offset_bits: (die_units * u64::from(data_dies)).next_power_of_two().ilog2(),
            unit_sectors: (unit_bytes / Geometry::SECTOR_BYTES) as u16,
        }
    }

    #[inline(always)]
    pub fn ppn(&self, superblock: u32, offset: u64) -> Ppn {
        Ppn(u64::from(superblock) << self.offset_bits | offset)
    }

    /// A PPN's superblock, and its offset there.
    #[inline(always)]
    pub fn split(&self, ppn: Ppn) -> (u32, u64) {
        ((ppn.0 >> self.offset_bits) as u32, ppn.0 & ((1 << self.offset_bits) - 1))
    }

    #[inline(always)]
    pub fn superblocks(&self) -> u32 {
        self.rows * self.groups
    }

    /// The units of data in one round of a superblock's dies.
    pub fn round_units(&self) -> u64 {
        u64::from(self.data_dies) * u64::from(self.program_unit)
    }

    /// The units that a program unit holds in a mode. In SLC mode those are its first.
    #[inline(always)]
    pub fn program_unit_in(&self, mode: CellMode) -> u32 {
        self.geometry.planes_per_die * self.geometry.wordline_pages(mode) * self.units_per_page
    }

    pub fn has_parity(&self) -> bool {
        self.data_dies < self.dies
    }
}

/// Refuses what cannot be laid out. `keys` are the kind's names for its unit and for its dies.
pub fn check_shape(
    geometry: &Geometry,
    unit_bytes: u32,
    dies: u32,
    keys: [&'static str; 2],
) -> Result<(), Diagnostic> {
    let [unit_key, dies_key] = keys;
    let Geometry { page_bytes, pages_per_block, pages_per_wordline, .. } = *geometry;
    if !page_bytes.is_multiple_of(unit_bytes) {
        let [unit, page] = [unit_bytes, page_bytes].map(|it| format_bytes(it.into()));
        let problem = format!("{unit_key} = {unit} does not divide geometry.page_size = {page}");
        return Err(Diagnostic::new("uneven-units", problem)
            .suggest("make {} the page size, or a whole part of it", [Setting::named(unit_key)]));
    }
    if !pages_per_block.is_multiple_of(pages_per_wordline) {
        let problem = format!(
            "geometry.pages_per_block = {pages_per_block} is not whole wordlines of \
             {pages_per_wordline} pages"
        );
        let settings =
            ["geometry.pages_per_block", "geometry.pages_per_wordline"].map(Setting::named);
        return Err(Diagnostic::new("uneven-wordlines", problem)
            .suggest("make {} a multiple of {}", settings));
    }
    if !geometry.dies().is_multiple_of(dies) {
        let problem =
            format!("{dies_key} = {dies} does not divide the drive's {} dies", geometry.dies());
        return Err(Diagnostic::new("uneven-superblocks", problem)
            .suggest("set {} to ", [Setting::named(dies_key)])
            .remedy(divisors(geometry.dies())));
    }
    let shape = Shape::new(*geometry, unit_bytes, dies, false);
    let units = u128::from(geometry.pages()) * u128::from(shape.units_per_page);
    if shape.units >= 1 << 31 || units > Geometry::MAX_PAGES.into() {
        let problem = format!(
            "the drive has {units} units and a superblock {}; the limits are 2^38 and 2^31",
            shape.units
        );
        return Err(Diagnostic::new("geometry-too-large", problem)
            .suggest("raise {}, or lower {}", keys.map(Setting::named)));
    }
    Ok(())
}

/// The blocks that make up each superblock.
#[derive(Clone)]
pub struct Blocks {
    pub shape: Shape,
    /// The first plane of each die, with the dies taken channel first.
    first_planes: SmallTable<PlaneId>,
    /// For each superblock: its row, its group's first die, the die that it starts on there, and the
    /// address of a block's first page, which tells its cell mode.
    starts: SmallTable<[u32; 4]>,
    /// If any block is bad: the good ones, by plane and then by row.
    good_blocks: Option<Vec<u32>>,
    /// For each program unit of data in a superblock: its round and its die.
    turns: SmallTable<[u16; 2]>,
    /// For each unit of a program unit: its plane, its page's type and its place in that page.
    places: SmallTable<(u8, u8, u16)>,
    per_program_unit: StrengthReducedU32,
}

impl Blocks {
    pub fn new(shape: Shape, array: &Array) -> Blocks {
        let Geometry { channels, chips_per_channel: ways, planes_per_die, .. } = shape.geometry;
        let (geometry, Shape { dies, data_dies, groups, units_per_page, .. }) =
            (&shape.geometry, shape);
        let first_plane = |die| {
            geometry.plane_at(die % channels, die / channels % ways, die / channels / ways, 0)
        };
        let good_of = |plane| {
            let is_good = move |&block: &u32| !array.is_bad(Pba { plane, block });
            (0..geometry.blocks_per_plane).filter(is_good).take(shape.rows as usize)
        };
        // The parity of round r is on die r modulo the dies.
        let turn = |program_unit: u32| {
            let (round, turn) = (program_unit / data_dies, program_unit % data_dies);
            [round as u16, (turn + u32::from(shape.has_parity() && turn >= round % dies)) as u16]
        };
        let place = |unit: u32| {
            let page = unit / units_per_page;
            (
                (page % planes_per_die) as u8,
                (page / planes_per_die) as u8,
                (unit % units_per_page) as u16,
            )
        };
        Blocks {
            shape,
            first_planes: (0..geometry.dies()).map(first_plane).collect(),
            starts: (0..shape.superblocks())
                .map(|number| [number / groups, number % groups * dies, 0, 0])
                .collect(),
            good_blocks: (geometry.bad_blocks() > 0)
                .then(|| geometry.all_planes().flat_map(good_of).collect()),
            turns: (0..(shape.units / u64::from(shape.program_unit)) as u32).map(turn).collect(),
            places: (0..shape.program_unit).map(place).collect(),
            per_program_unit: StrengthReducedU32::new(shape.program_unit),
        }
    }

    /// Starts each row of superblocks this many dies after the one before.
    pub fn stagger(&mut self, step: u32) {
        let dies = u64::from(self.shape.dies);
        self.starts
            .iter_mut()
            .for_each(|[row, _, die, _]| *die = (u64::from(*row) * u64::from(step) % dies) as u32);
    }

    /// A unit's page, and its place in that.
    #[inline(always)]
    pub fn locate(&self, ppn: Ppn) -> (Ppa, u32) {
        let (superblock, offset) = self.shape.split(ppn);
        let (number, unit) = StrengthReducedU32::div_rem(offset as u32, self.per_program_unit);
        let ((round, die), (plane, page_type, place)) =
            (self.round_and_die(number), self.places[unit]);
        let page = self.wordline(superblock, round) + u32::from(page_type);
        (self.block(superblock, die, plane.into()).page(page), place.into())
    }

    /// The first page of the wordlines of a superblock's round.
    #[inline(always)]
    pub fn wordline(&self, superblock: u32, round: u32) -> u32 {
        self.starts[superblock][3] + round * self.shape.geometry.pages_per_wordline
    }

    #[inline(always)]
    pub fn mode(&self, superblock: u32) -> CellMode {
        if self.starts[superblock][3] == 0 { CellMode::Dense } else { CellMode::Slc }
    }

    /// For a superblock that holds no valid data.
    pub fn set_mode(&mut self, superblock: u32, mode: CellMode) {
        self.starts[superblock][3] = self.shape.geometry.first_page(mode);
    }

    /// For a superblock's program unit of data.
    #[inline(always)]
    pub fn round_and_die(&self, program_unit: u32) -> (u32, u32) {
        let [round, die] = self.turns[program_unit];
        (round.into(), die.into())
    }

    /// `die` counts within the superblock, and `plane` within the die.
    #[inline(always)]
    pub fn block(&self, superblock: u32, die: u32, plane: u32) -> Pba {
        let [row, first_die, start, _] = self.starts[superblock];
        let die = (die + start).min((die + start).wrapping_sub(self.shape.dies));
        let plane = self.first_planes[first_die + die] + plane;
        let replaced = self
            .good_blocks
            .as_ref()
            .map(|good| good[plane.index() * self.shape.rows as usize + row as usize]);
        Pba { plane, block: replaced.unwrap_or(row) }
    }

    /// `None` for a block that is bad, or that is left over beside another plane's bad ones.
    pub fn superblock_of(&self, Pba { plane, block }: Pba) -> Option<u32> {
        let Shape { geometry, dies, groups, rows, .. } = self.shape;
        let row = match &self.good_blocks {
            Some(good) => good[plane.index() * rows as usize..][..rows as usize]
                .binary_search(&block)
                .ok()? as u32,
            None => block,
        };
        let (die, ways) = (plane.0 / geometry.planes_per_die, geometry.chips_per_channel);
        let (chip, die_in_chip) = (die / geometry.dies_per_chip, die % geometry.dies_per_chip);
        let place = (die_in_chip * ways + chip % ways) * geometry.channels + chip / ways;
        Some(row * groups + place / dies)
    }

    pub fn blocks_of(&self, superblock: u32) -> impl Iterator<Item = Pba> {
        let planes = self.shape.geometry.planes_per_die;
        (0..self.shape.dies * planes)
            .map(move |block| self.block(superblock, block / planes, block % planes))
    }
}
