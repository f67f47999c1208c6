//! One seeded stream for each purpose, so that a change to one leaves the others as they were.

use rand::SeedableRng;

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Clone, Copy)]
pub enum Purpose {
    BadBlocks = 1,
    Ageing = 2,
    Victims = 3,
}

pub fn stream(seed: u64, purpose: Purpose) -> Rng {
    let mut rng = Rng::seed_from_u64(seed);
    (0..purpose as u32).for_each(|_| rng.long_jump());
    rng
}
