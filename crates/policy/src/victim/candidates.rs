//! What a policy may see: the full blocks of one plane.

use flashlane_base::random::Rng;
use rand::Rng as _;

pub struct Candidates<'a> {
    pub pages_per_block: u32,
    /// For each block of the plane: 0 unless it is full, else one more than its invalid pages.
    pub ranks: &'a [u16],
    /// When each block filled, and the time now, in pages used.
    pub filled_at: &'a [u64],
    pub now: u64,
    pub rng: &'a mut Rng,
}

impl Candidates<'_> {
    /// The full blocks, rising.
    pub fn blocks(&self) -> impl Iterator<Item = u32> {
        (0..).zip(self.ranks).filter(|&(_, &rank)| rank != 0).map(|(block, _)| block)
    }

    /// The pages that erasing a full block would win back, skipped ones included.
    pub fn invalid_pages(&self, block: u32) -> u32 {
        u32::from(self.ranks[block as usize]) - 1
    }

    /// How long ago a block filled, in pages that its plane has used since.
    pub fn age(&self, block: u32) -> u64 {
        self.now - self.filled_at[block as usize]
    }

    /// A full block, each as likely as any other, from the run's seed.
    pub fn draw(&mut self) -> u32 {
        loop {
            let block = self.rng.random_range(0..self.ranks.len() as u32);
            if self.ranks[block as usize] != 0 {
                return block;
            }
        }
    }

    /// The lowest of the blocks with the most invalid pages.
    ///
    /// A vector scan of two bytes a block, once a collection, costs less than keeping the blocks in
    /// buckets, which takes several cache misses at every overwrite.
    pub fn most_invalid(&self) -> u32 {
        const STRIDE: usize = 128;
        let highest = |ranks: &[u16]| ranks.iter().fold(0, |best: i16, &it| best.max(it as i16));
        let (mut best, mut start) = (0, 0);
        for (index, ranks) in self.ranks.chunks(STRIDE).enumerate() {
            let rank = highest(ranks);
            if rank > best {
                (best, start) = (rank, index * STRIDE);
            }
        }
        (start + self.ranks[start..].iter().take_while(|&&it| it as i16 != best).count()) as u32
    }
}
