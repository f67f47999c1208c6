use std::sync::{Mutex, MutexGuard, PoisonError};

use flashlane_base::Lpn;
use flashlane_nand::Geometry;
use flashlane_policy::allocation::{AllocationPolicy, Level, Load, Target};
use flashlane_policy::report::Reporter;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::instance::Instance;
use super::victim::{Array, array};

pub struct Allocation {
    instance: Instance,
    /// Bound once, as it is called for every write.
    allocate: Py<PyAny>,
    drive: Py<Drive>,
}

impl Allocation {
    pub fn new(instance: Instance, geometry: &Geometry) -> Allocation {
        Allocation::of_sizes(instance, Level::ALL.map(|it| it.size(geometry)))
    }

    fn of_sizes(instance: Instance, sizes: [u32; 4]) -> Allocation {
        let (allocate, drive) = instance.ask(|it| {
            Ok((it.getattr("allocate")?.unbind(), Py::new(it.py(), Drive::of_sizes(sizes))?))
        });
        Allocation { instance, allocate, drive }
    }

    fn target(&self, answer: &Bound<'_, PyAny>) -> Option<Target> {
        let levels = match answer.cast::<PyTuple>() {
            Ok(tuple) => <[Option<u8>; 4]>::from(tuple.extract::<(_, _, _, _)>().ok()?),
            Err(_) => answer.extract().ok()?,
        };
        let is_inside = |(at, size): (&Option<u8>, u32)| at.is_none_or(|it| u32::from(it) < size);
        levels.iter().zip(self.drive.get().sizes()).all(is_inside).then_some(levels)
    }
}

impl Clone for Allocation {
    fn clone(&self) -> Allocation {
        Allocation::of_sizes(self.instance.clone(), self.drive.get().sizes())
    }
}

impl AllocationPolicy for Allocation {
    fn allocate(&mut self, lpn: Lpn, load: Option<&dyn Load>) -> Target {
        self.instance.ask(|policy| {
            let call = || self.allocate.bind(policy.py()).call1((lpn.0, &self.drive));
            let answer = self.drive.get().lending(load, call)?;
            Ok(self.target(&answer).unwrap_or_else(|| {
                let [channels, chips, dies, planes] = self.drive.get().sizes();
                let wanted = format!(
                    "a channel below {channels}, a chip below {chips}, a die below {dies} and a \
                     plane below {planes}, each a whole number from 0 or None"
                );
                self.instance.refuse("allocate", &answer, &wanted)
            }))
        })
    }

    fn reporter(&mut self) -> Option<&mut dyn Reporter> {
        Some(&mut self.instance)
    }
}

/// The executor, for the length of one call. There is none in the initial state.
struct Loan(Option<&'static dyn Load>);

#[expect(unsafe_code, reason = "a borrow that Python cannot express")]
// SAFETY: it is only read, under the mutex of `Drive`, while its owner waits in `Drive::lending`.
unsafe impl Send for Loan {}

/// The drive that a write is allocated in. Its loads can be read only during `allocate`.
#[pyclass(frozen, module = "flashlane.policy")]
pub struct Drive {
    #[pyo3(get)]
    channels: u32,
    /// On each channel.
    #[pyo3(get)]
    chips: u32,
    /// Dies per chip.
    #[pyo3(get)]
    dies: u32,
    /// Planes per die.
    #[pyo3(get)]
    planes: u32,
    loan: Mutex<Option<Loan>>,
}

impl Drive {
    fn of_sizes([channels, chips, dies, planes]: [u32; 4]) -> Drive {
        Drive { channels, chips, dies, planes, loan: Mutex::new(None) }
    }

    fn sizes(&self) -> [u32; 4] {
        [self.channels, self.chips, self.dies, self.planes]
    }

    fn loan(&self) -> MutexGuard<'_, Option<Loan>> {
        self.loan.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counting the load for each write would cost more than the write, so it is done on demand.
    fn lending<T>(&self, load: Option<&dyn Load>, call: impl FnOnce() -> T) -> T {
        struct Recall<'a>(&'a Drive);
        impl Drop for Recall<'_> {
            fn drop(&mut self) {
                *self.0.loan() = None;
            }
        }
        let _recall = Recall(self);
        #[expect(unsafe_code, reason = "a borrow that Python cannot express")]
        // SAFETY: `Recall` takes it back before the borrow ends, however this function is left.
        let load =
            unsafe { std::mem::transmute::<Option<&dyn Load>, Option<&'static dyn Load>>(load) };
        *self.loan() = Some(Loan(load));
        call()
    }

    fn load<'py>(&self, py: Python<'py>, level: Level) -> Array<'py> {
        let shape = &self.sizes()[..=level as usize];
        let idle = || vec![0; shape.iter().product::<u32>() as usize];
        let counts =
            self.loan().as_ref().map(|it| it.0.map_or_else(idle, |it| it.operations(level)));
        let late = || PyRuntimeError::new_err("a drive's load can be read only during allocate");
        array(py, counts.ok_or_else(late)?.into_iter().map(u64::from))?
            .call_method1("reshape", PyTuple::new(py, shape)?)
    }
}

#[pymethods]
impl Drive {
    /// The flash operations that run on, or wait for, each channel.
    #[getter]
    fn channel_load<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.load(py, Level::Channel)
    }

    /// The same, by `[channel, chip]`.
    #[getter]
    fn chip_load<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.load(py, Level::Way)
    }

    /// The same, by `[channel, chip, die]`.
    #[getter]
    fn die_load<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.load(py, Level::Die)
    }

    /// The same, by `[channel, chip, die, plane]`.
    #[getter]
    fn plane_load<'py>(&self, py: Python<'py>) -> Array<'py> {
        self.load(py, Level::Plane)
    }

    /// A policy that has kept its view can still be forked.
    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Drive {
        Drive::of_sizes(self.sizes())
    }
}
