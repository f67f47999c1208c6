//! The settings that only one FTL or one policy reads. Each keeps them in a type of its own, so a
//! new one needs no field in anything shared.

use std::any::{Any, type_name};
use std::fmt::Debug;

use dyn_clone::DynClone;

pub trait Entry: Any + Debug + DynClone + Send + Sync {}

impl<T: Any + Debug + Clone + Send + Sync> Entry for T {}

dyn_clone::clone_trait_object!(Entry);

/// At most one value of each type.
#[derive(Debug, Clone, Default)]
pub struct Options(Vec<Box<dyn Entry>>);

impl Options {
    /// Loading sets every key, so a type is here if any key writes to it.
    pub fn get<T: Entry>(&self) -> &T {
        let found = self.0.iter().find_map(|entry| (&**entry as &dyn Any).downcast_ref());
        found.unwrap_or_else(|| panic!("no key writes to {}", type_name::<T>()))
    }

    pub fn get_mut<T: Entry + Default>(&mut self) -> &mut T {
        if !self.0.iter().any(|entry| (&**entry as &dyn Any).is::<T>()) {
            self.0.push(Box::<T>::default());
        }
        let found = self.0.iter_mut().find_map(|it| (&mut **it as &mut dyn Any).downcast_mut());
        found.expect("it was just added")
    }
}
