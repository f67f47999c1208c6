//! What a policy may see: the full blocks of one plane, or the full superblocks of the drive.

use flashlane_base::random::Rng;
use rand::Rng as _;

/// For each block: 0 unless it is full, else one more than its invalid pages.
#[derive(Clone, Copy)]
pub enum Ranks<'a> {
    /// The ranks of blocks, each under 2^15.
    Blocks(&'a [u16]),
    Superblocks(&'a [u32]),
}

/// The blocks that a victim policy chooses among. For superblocks, a page is a mapping unit.
pub struct Candidates<'a> {
    pub pages_per_block: u32,
    pub ranks: Ranks<'a>,
    /// When each block filled, and the time now, in pages used.
    pub filled_at: &'a [u64],
    pub now: u64,
    /// For each block, its erases and the stream that filled it.
    pub erases: &'a [u32],
    pub streams: &'a [u8],
    /// The plane that the blocks are in, or 0 for superblocks.
    pub plane: u32,
    /// For a policy that [follows changes](super::VictimPolicy::follows_changes), where the FTL lists
    /// them: the blocks that have filled, or lost a page, since it last chose in this plane.
    pub changed: Option<&'a [u32]>,
    pub rng: &'a mut Rng,
}

impl Candidates<'_> {
    pub(super) fn count(&self) -> u32 {
        self.filled_at.len() as u32
    }

    #[inline]
    pub(super) fn rank(&self, block: u32) -> u32 {
        match self.ranks {
            Ranks::Blocks(ranks) => ranks[block as usize].into(),
            Ranks::Superblocks(ranks) => ranks[block as usize],
        }
    }

    /// The full blocks, rising.
    pub fn blocks(&self) -> impl Iterator<Item = u32> {
        (0..self.count()).filter(|&block| self.rank(block) != 0)
    }

    /// The pages that erasing a full block would win back, skipped ones included.
    pub fn invalid_pages(&self, block: u32) -> u32 {
        self.rank(block) - 1
    }

    /// How long ago a block filled, in pages that its plane has used since.
    pub fn age(&self, block: u32) -> u64 {
        self.now - self.filled_at[block as usize]
    }

    /// A full block, each as likely as any other, from the run's seed.
    pub fn draw(&mut self) -> u32 {
        loop {
            let block = self.rng.random_range(0..self.count());
            if self.rank(block) != 0 {
                return block;
            }
        }
    }

    /// The lowest of the blocks with the most invalid pages.
    ///
    /// A vector scan of two bytes a block, once a collection, costs less than keeping the blocks in
    /// buckets, which takes several cache misses at every overwrite.
    pub fn most_invalid(&self) -> u32 {
        match self.ranks {
            // Signed, because every x86-64 has a vector instruction for that maximum.
            Ranks::Blocks(ranks) => first_highest(ranks, |rank| rank as i16),
            Ranks::Superblocks(ranks) => first_highest(ranks, |rank| rank as i32),
        }
    }
}

#[inline(always)]
fn first_highest<T: Copy, K: Copy + Ord + Default>(ranks: &[T], key: impl Fn(T) -> K) -> u32 {
    const STRIDE: usize = 128;
    let (mut best, mut start) = (K::default(), 0);
    for (index, ranks) in ranks.chunks(STRIDE).enumerate() {
        let highest = ranks.iter().fold(K::default(), |highest, &it| highest.max(key(it)));
        if highest > best {
            (best, start) = (highest, index * STRIDE);
        }
    }
    (start + ranks[start..].iter().take_while(|&&it| key(it) != best).count()) as u32
}
