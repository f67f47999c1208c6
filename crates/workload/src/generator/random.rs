/// The stream of random numbers. Another would change every generated workload.
pub type Random = rand_xoshiro::Xoshiro256PlusPlus;
